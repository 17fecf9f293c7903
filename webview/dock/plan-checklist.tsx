import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { PlanState } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { Disclosure, IconButton } from "../controls/buttons";
import { Icon } from "../controls/icon";
import { runCommand } from "../host";

/** It folds while a question needs the room. */
export function PlanChecklist({ plan, asking }: { plan: PlanState; asking: boolean }): VNode {
  const [chosen, setChosen] = useState<boolean>();
  const next = plan.steps.find((step) => !step.done);
  const open = chosen ?? (next !== undefined && !asking);
  return (
    <section class="box plan" aria-label={t("Plan")}>
      <div class="box-title">
        <Disclosure open={open} title={plan.title} onToggle={setChosen}>
          <Icon name="checklist" />
          <span class="clip">{plan.title}</span>{" "}
          <span class="muted small">
            {plan.steps.filter((step) => step.done).length}/{plan.steps.length}
          </span>
        </Disclosure>
        <IconButton icon="close" label={t("Close the checklist")} onClick={() => runCommand("plan", "close")} />
      </div>
      {open && (
        <ol class="scroll box-body">
          {plan.steps.map((step) => (
            <li key={step.id} class={step.done ? "muted" : undefined} aria-current={step === next ? "step" : undefined}>
              <Icon name={step.done ? "pass-filled" : "circle-large"} label={step.done ? t("Done") : t("To do")} />
              <span>{step.title}</span>
            </li>
          ))}
        </ol>
      )}
    </section>
  );
}
