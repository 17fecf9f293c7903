import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { t } from "../../src/support/l10n";
import { Icon } from "../controls/icon";
import { onEscape } from "../controls/keys";
import { TextBox } from "../controls/text-box";
import { runCommand } from "../host";
import { transcript } from "../store";

/** The chat's title, which a click renames. */
export function TitleBar({ title }: { title: string }): VNode | null {
  const [typed, setTyped] = useState<string>();
  if (transcript.isEmpty.value) return null;
  const close = (): void => setTyped(undefined);
  const save = (): void => {
    if (typed?.trim() && typed !== title) runCommand("rename", typed.trim());
    close();
  };
  return (
    <div class="title-bar" onKeyDown={typed === undefined ? undefined : onEscape(close)}>
      {typed === undefined ? (
        <button type="button" aria-label={t("Rename {0}", title)} title={title} onClick={() => setTyped(title)}>
          <span class="clip">{title}</span>
          <Icon name="edit" />
        </button>
      ) : (
        <TextBox label={t("Title")} value={typed} takesFocus onInput={setTyped} onSubmit={save} />
      )}
    </div>
  );
}
