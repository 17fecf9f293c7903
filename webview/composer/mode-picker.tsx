import type { VNode } from "preact";
import type { ChatState } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { Menu, MenuItem } from "../controls/menu";
import { runCommand } from "../host";
import { draft, guidedOnce, setDraft } from "../store";

/** What becomes of the next message. The button says all that is on. */
export function ModePicker({ state }: { state: ChatState }): VNode {
  const { planMode, autoApply } = state.permitted;
  const guided = guidedOnce.value ?? state.guided;
  const inFolder = state.mode === "code";
  const on = [planMode && t("Plan"), autoApply && inFolder && t("Auto-apply"), guided && t("Guided")].filter(Boolean);
  return (
    <Menu
      label={t("Mode")}
      summary={on.join(" · ") || (inFolder ? t("Review") : t("Chat"))}
      tint={autoApply && inFolder ? "warning" : on.length > 0 ? "info" : undefined}
    >
      {inFolder && (
        <>
          <MenuItem
            radio
            label={t("Review edits")}
            detail={t("Nothing is written until you apply")}
            checked={!autoApply}
            onChoose={() => autoApply && runCommand("auto-apply", "off")}
          />
          <MenuItem
            radio
            label={t("Auto-apply")}
            detail={t("Written at once, with Undo")}
            checked={autoApply}
            onChoose={() => autoApply || runCommand("auto-apply", "on")}
          />
          <hr />
          <MenuItem
            label={t("Plan mode")}
            detail={t("You approve a plan first")}
            checked={planMode}
            onChoose={() => runCommand("plan", planMode ? "off" : "on")}
          />
        </>
      )}
      <MenuItem
        label={t("Guided thinking")}
        detail={t("One extra call works out which guidelines apply to the next message")}
        checked={guided}
        onChoose={() => setDraft(draft.value, !guided)}
      />
    </Menu>
  );
}
