import type { VNode } from "preact";
import type { ChatState } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { Icon } from "../controls/icon";
import { openTarget } from "../host";
import { Button } from "../toolkit";

function Hints(): VNode {
  const hints = [
    ["@", t("adds a file, a symbol or the git diff")],
    ["/", t("lists the commands")],
    ["!", t("runs a shell command")],
  ];
  return (
    <ul class="hints muted">
      {hints.map(([key, hint]) => (
        <li>
          <kbd>{key}</kbd> {hint}
        </li>
      ))}
    </ul>
  );
}

export function Welcome({ state }: { state: ChatState }): VNode {
  const inFolder = state.mode === "code";
  return (
    <div class="welcome">
      <Icon name="comment-discussion" />
      <h2>Reasonix Pair</h2>
      <p class="muted">
        {!inFolder
          ? t("This is chat mode, without files or commands. To work on code, start a new chat in an open folder.")
          : state.permitted.autoApply
            ? t("Ask about your code or describe a change. Auto-apply is on, so edits are written at once.")
            : t("Ask about your code or describe a change. No edit reaches a file until you apply it.")}
      </p>
      {state.demo && (
        <p class="demo">{t("This is a scripted demo: the replies come from a simulator, not from DeepSeek.")}</p>
      )}
      {inFolder ? (
        state.key.status === "present" && <Hints />
      ) : (
        <Button primary onClick={() => openTarget({ kind: "folderPicker" })}>
          {t("Open Folder")}
        </Button>
      )}
      <p class="muted small">{t("Version {0}", state.version)}</p>
    </div>
  );
}
