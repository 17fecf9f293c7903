import type { ComponentChildren, VNode } from "preact";
import { laterBox, queuedBox } from "../../src/protocol/message";
import type { ChatState, WaitingTask } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { useBox } from "../controls/box";
import { IconButton } from "../controls/buttons";
import { Icon } from "../controls/icon";
import { TextBox } from "../controls/text-box";
import { dispatch } from "../host";
import { imagesLabel } from "../model/format";
import { chat, focusInput } from "../store";

interface RowProps extends Pick<WaitingTask, "text" | "attached" | "images"> {
  box: string;
  /** When it goes, and in more words. */
  when: string;
  hint?: string;
  paused?: boolean;
  labels: { box: string; edit: string; remove: string };
  /** Missing for what cannot be edited. */
  onSave?(text: string): void;
  onRemove(): void;
  children?: ComponentChildren;
}

function UnsentRow(props: RowProps): VNode {
  const { box, text, attached, images, when, hint, paused, labels, onSave, onRemove, children } = props;
  const { text: edited, write: setEdited, leave } = useBox(box);
  const extras = [...attached, ...(images > 0 ? [imagesLabel(images)] : [])].join(", ");
  const close = (): void => {
    setEdited(undefined);
    focusInput();
  };
  const finish = (act: () => void): void => {
    act();
    leave();
    focusInput();
  };
  if (edited !== undefined) {
    const save = (): void => finish(() => onSave?.(edited));
    return (
      <li class="editing">
        <TextBox
          label={labels.box}
          type="multiline"
          value={edited}
          takesFocus
          onInput={setEdited}
          onSubmit={save}
          onCancel={close}
        />
        {/* True only once the host has heard of the edit. */}
        <span class="muted small">{box in (chat.value?.boxes ?? {}) && t("Waits until you save or cancel")}</span>
        <IconButton icon="check" label={t("Save")} onClick={save} />
        <IconButton icon="discard" label={t("Cancel")} onClick={close} />
      </li>
    );
  }
  return (
    <li title={[text, hint].filter(Boolean).join("\n\n")}>
      {paused ? <Icon name="debug-pause" label={t("Paused")} /> : <Icon name="watch" />}
      <span class="muted small">{when}</span>
      <span class="text">{text}</span>
      {extras && (
        <span class="muted" title={extras}>
          <Icon name="attach" label={extras} />
        </span>
      )}
      <div class="icons end">
        {children}
        {onSave && <IconButton icon="edit" label={labels.edit} onClick={() => setEdited(text)} />}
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

export function WaitingTasks({ state: { offPeak, busy } }: { state: ChatState }): VNode | null {
  const { waiting, startsAt } = offPeak;
  if (waiting.length === 0) return null;
  const labels = { box: t("Waiting task"), edit: t("Edit waiting task"), remove: t("Cancel waiting task") };
  return (
    <ul class="box queue scroll" aria-label={t("Waiting tasks")}>
      {waiting.map(({ id, paused, ...task }) => (
        <UnsentRow
          {...task}
          key={id}
          box={laterBox(id)}
          when={startsAt ?? t("Next")}
          paused={paused}
          hint={startsAt && t("It waits until {0}. VS Code must be running then.", startsAt)}
          labels={labels}
          onSave={paused ? undefined : (text) => dispatch({ kind: "editWaiting", id, text })}
          onRemove={() => dispatch({ kind: "editWaiting", id, text: "" })}
        >
          <IconButton
            icon="play"
            label={t("Start now")}
            disabled={busy}
            onClick={() => dispatch({ kind: "startWaiting", id })}
          />
        </UnsentRow>
      ))}
    </ul>
  );
}
