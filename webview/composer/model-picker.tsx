import type { VNode } from "preact";
import { modelNote } from "../../src/protocol/efforts";
import type { ChatState } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { Menu, MenuItem } from "../controls/menu";
import { runCommand } from "../host";
import { modelChoices, tuningChoices } from "../model/model-choices";

/** A menu may hold only items, so a screen reader gets this as its group's description. */
function Note({ id, text }: { id: string; text: string }): VNode {
  return (
    <p id={id} class="note muted" aria-hidden="true">
      {text}
    </p>
  );
}

function Choices({ state }: { state: ChatState }): VNode {
  return (
    <>
      <div role="group" aria-describedby={state.atGateway ? undefined : "model-note"}>
        {modelChoices(state).map(({ label, chosen, command, args }) => (
          <MenuItem radio label={label} checked={chosen} onChoose={() => runCommand(command, args)} />
        ))}
        <MenuItem label={t("All models…")} onChoose={() => runCommand("models")} />
        {!state.atGateway && <Note id="model-note" text={modelNote()} />}
      </div>
      <hr />
      {tuningChoices(state).map(({ label, choices, note }, index) => (
        <>
          <div class="tuning" role="group" aria-label={label} aria-describedby={note && `tuning-note-${index}`}>
            <span aria-hidden="true">{label}</span>
            {choices.map(({ label, hint, cost, chosen, command, args }) => (
              <button
                type="button"
                role="menuitemradio"
                aria-checked={chosen}
                title={hint}
                onClick={() => runCommand(command, args)}
              >
                <span class="clip">{label}</span>
                {cost && <span class="cost">{cost}</span>}
              </button>
            ))}
          </div>
          {note && <Note id={`tuning-note-${index}`} text={note} />}
        </>
      ))}
    </>
  );
}

export function ModelPicker({ state }: { state: ChatState }): VNode {
  const summary = [
    state.model.replace(/^deepseek-/, ""),
    state.thinking ? state.effort : t("no thinking"),
    state.harvest && t("harvest"),
    state.branches > 1 && `×${state.branches}`,
  ];
  return (
    <Menu label={t("Model")} summary={summary.filter(Boolean).join(" · ")}>
      {state.busy && <Note id="busy-note" text={t("These can be changed once the turn has ended.")} />}
      <Choices state={state} />
    </Menu>
  );
}
