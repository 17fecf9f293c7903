import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { InboxAction, InboxRow } from "../../src/protocol/inbox";
import { t } from "../../src/support/l10n";
import { IconButton } from "../controls/buttons";
import { onEscape } from "../controls/keys";
import { TextBox } from "../controls/text-box";
import { keepTyping, keptTyping, post } from "../host";
import { chat } from "../store";
import { Button } from "../toolkit";
import { startLabel } from "./task-words";

export function act(action: InboxAction): void {
  post({ kind: "inbox", action });
}

interface BoxProps {
  row: InboxRow;
  text: string;
  write(text?: string): void;
}

/** It stays open until the row shows that its text was taken, so that a refusal loses nothing. */
function RowBox({ row: { name, task, isActing }, text, write }: BoxProps): VNode {
  const startsAt = chat.value?.offPeak.startsAt;
  const disabled = isActing || !text.trim();
  const send = (offPeak: boolean): void => {
    if (task?.text === text.trim()) return write();
    if (disabled) return;
    keepTyping(name, undefined);
    act({ name, text: text.trim(), ...(task ? { kind: "edit" } : { kind: "askForChanges", offPeak }) });
  };
  const label = task ? t("Waiting task") : t("What should be different?");
  return (
    <div class="row-buttons stack" onKeyDown={onEscape(write)}>
      <TextBox
        label={label}
        placeholder={label}
        type="multiline"
        value={text}
        takesFocus
        onInput={write}
        onSubmit={() => send(false)}
      />
      <div class="buttons">
        <Button primary disabled={disabled} onClick={() => send(false)}>
          {task ? t("Save") : t("Send")}
        </Button>
        {!task && startsAt && (
          <Button disabled={disabled} title={t("at {0}, half the price", startsAt)} onClick={() => send(true)}>
            {t("Send off-peak")}
          </Button>
        )}
        <Button onClick={() => write()}>{t("Cancel")}</Button>
      </div>
    </div>
  );
}

/** What can be done next in the row's stage. */
export function RowButtons({ row }: { row: InboxRow }): VNode | null {
  const { name, state, task, clashes, needsLook } = row;
  const [typed, setTyped] = useState(() => keptTyping(name));
  const write = (text?: string): void => {
    setTyped(text);
    keepTyping(name, text);
  };
  useEffect(() => {
    if (task && task.text === typed?.trim()) write();
  }, [task?.text]);
  const canEdit = task !== undefined && !task.begun && state !== "running";
  if (typed !== undefined && !task?.begun) return <RowBox row={row} text={typed} write={write} />;
  const on = (kind: "open" | "review" | "apply" | "toBranch" | "discard" | "start" | "stop") => () =>
    act({ kind, name });
  const button = (label: string, onClick: () => void): VNode => <Button onClick={onClick}>{label}</Button>;
  const icon = (codicon: string, label: string, onClick: () => void): VNode => (
    <IconButton icon={codicon} label={label} onClick={onClick} />
  );
  if (state === "ready") {
    return (
      <div class="row-buttons buttons">
        {button(clashes ? t("Resolve") : t("Review"), on("review"))}
        {!needsLook && button(t("Apply"), on("apply"))}
        <div class="icons">
          {icon("comment", t("Ask for changes"), () => write(""))}
          {!clashes && icon("git-branch", t("Save as a branch"), on("toBranch"))}
          {icon("discard", t("Discard the edits"), on("discard"))}
        </div>
      </div>
    );
  }
  if (!task || state === "done") return null;
  const start = startLabel(row);
  return (
    <div class="row-buttons buttons">
      {state === "needs-you" && button(t("Answer"), on("open"))}
      {start && button(start, on("start"))}
      {state !== "failed" && button(t("Stop"), on("stop"))}
      {task.status === "failed" && button(t("Dismiss"), on("stop"))}
      {canEdit && button(t("Edit"), () => write(task.text))}
    </div>
  );
}
