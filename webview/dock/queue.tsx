import type { VNode } from "preact";
import { queuedBox, TASK_BOX } from "../../src/protocol/message";
import type { ChatState } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { useBox } from "../controls/box";
import { IconButton } from "../controls/buttons";
import { Icon } from "../controls/icon";
import { onEscape } from "../controls/keys";
import { TextBox } from "../controls/text-box";
import { dispatch } from "../host";
import { imagesLabel } from "../model/format";
import { chat } from "../store";

interface RowProps extends Pick<ChatState["queued"][number], "text" | "attached" | "images"> {
  box: string;
  /** When it goes, and in more words. */
  when: string;
  hint?: string;
  labels: { box: string; edit: string; remove: string };
  onSave(text: string): void;
  onRemove(): void;
}

function UnsentRow(props: RowProps): VNode {
  const { box, text, attached, images, when, hint, labels, onSave, onRemove } = props;
  const { text: edited, write: setEdited, leave } = useBox(box);
  const extras = [...attached, ...(images > 0 ? [imagesLabel(images)] : [])].join(", ");
  const close = (): void => setEdited(undefined);
  const finish = (act: () => void): void => {
    act();
    leave();
  };
  if (edited !== undefined) {
    const save = (): void => finish(() => onSave(edited));
    return (
      <li class="editing" onKeyDown={onEscape(close)}>
        <TextBox label={labels.box} type="multiline" value={edited} takesFocus onInput={setEdited} onSubmit={save} />
        {/* True only once the host has heard of the edit. */}
        <span class="muted small">{box in (chat.value?.boxes ?? {}) && t("Waits until you save or cancel")}</span>
        <IconButton icon="check" label={t("Save")} onClick={save} />
        <IconButton icon="discard" label={t("Cancel")} onClick={close} />
      </li>
    );
  }
  return (
    <li title={[text, hint].filter(Boolean).join("\n\n")}>
      <Icon name="watch" />
      <span class="muted small">{when}</span>
      <span class="text">{text}</span>
      {extras && (
        <span class="muted" title={extras}>
          <Icon name="attach" label={extras} />
        </span>
      )}
      <div class="icons end">
        <IconButton icon="edit" label={labels.edit} onClick={() => setEdited(text)} />
        <IconButton icon="close" label={labels.remove} onClick={() => finish(onRemove)} />
      </div>
    </li>
  );
}

export function Queue({ messages }: { messages: ChatState["queued"] }): VNode {
  const labels = { box: t("Queued message"), edit: t("Edit queued message"), remove: t("Remove queued message") };
  return (
    <ul class="box queue scroll" aria-label={t("Queued messages")}>
      {messages.map(({ id, ...message }) => (
        <UnsentRow
          {...message}
          key={id}
          box={queuedBox(id)}
          when={t("Queued")}
          hint={t("Joins the chat at the next step")}
          labels={labels}
          onSave={(text) => dispatch({ kind: "editQueued", id, text })}
          onRemove={() => dispatch({ kind: "editQueued", id, text: "" })}
        />
      ))}
    </ul>
  );
}

/** This chat's own task, until its message is sent, and while another process runs it. */
export function WaitingTask({ state: { task, busy } }: { state: ChatState }): VNode | null {
  if (task?.status === "waiting" && task.running && !busy) {
    return (
      <div class="box" role="status">
        <div class="box-title">
          <Icon name="loading" />
          <span class="clip">{t("Running in the background")}</span>
          <button type="button" class="quiet end" onClick={() => dispatch({ kind: "cancelTask" })}>
            <Icon name="stop-circle" />
            {t("Stop")}
          </button>
        </div>
      </div>
    );
  }
  if (task?.status !== "waiting" || task.begun) return null;
  return (
    <ul class="box queue scroll" aria-label={t("Waiting task")}>
      <UnsentRow
        {...{ text: task.text, attached: [], images: 0, box: TASK_BOX, when: t("Waiting") }}
        labels={{ box: t("Waiting task"), edit: t("Edit waiting task"), remove: t("Cancel waiting task") }}
        onSave={(text) => dispatch({ kind: "editTask", text })}
        onRemove={() => dispatch({ kind: "cancelTask" })}
      />
    </ul>
  );
}
