import type { VNode } from "preact";
import type { ChatState } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { IconButton } from "../controls/buttons";
import { Icon } from "../controls/icon";
import { dispatch, post } from "../host";
import { formatTokens } from "../model/format";
import { chips, focusInput, images } from "../store";
import { AddMenu } from "./add-menu";
import { attachmentProblem } from "./attachments";
import { MessageBox } from "./message-box";
import { ModePicker } from "./mode-picker";
import { ModelPicker } from "./model-picker";
import { canSend, sendDraft } from "./send";
import { canSendTask, SendMenu, sendTask } from "./send-menu";

function placeholderFor({ busy, permitted, mode, question }: ChatState): string {
  const asked = question?.options.find(({ takesMessage }) => takesMessage)?.asksText;
  if (asked) return asked;
  if (question) return t("Shift+Tab goes to the question");
  if (busy) return t("Add to the running task");
  if (permitted.planMode) return t("Describe what to plan");
  return mode === "chat" ? t("Ask anything, / for commands") : t("Ask or describe a change");
}

function SendButtons({ state }: { state: ChatState }): VNode {
  const { busy } = state;
  const send = (): void => {
    sendDraft();
    focusInput();
  };
  const stop = (): void => {
    dispatch({ kind: "stop" });
    focusInput();
  };
  return (
    <div class="icons end">
      {(!busy || canSend()) && <IconButton icon="send" label={t("Send")} disabled={!canSend()} onClick={send} />}
      {(!busy || canSend()) && <SendMenu state={state} />}
      {busy && <IconButton icon="stop-circle" label={t("Stop")} onClick={stop} />}
    </div>
  );
}

function SendOffPeak({ at }: { at: string }): VNode | null {
  if (!canSendTask()) return null;
  const send = (): void => {
    sendTask("later");
    focusInput();
  };
  return (
    <button
      type="button"
      class="quiet off-peak small"
      title={t("In a chat of its own, also once VS Code is closed")}
      onClick={send}
    >
      <Icon name="watch" />
      {t("Send off-peak")} <span class="muted clip">{t("at {0}, half the price", at)}</span>
    </button>
  );
}

export function Composer({ state }: { state: ChatState }): VNode {
  return (
    <div class="composer">
      <ChipList />
      {attachmentProblem.value && (
        <p class="caution small" role="alert">
          <Icon name="warning" />
          <span>{attachmentProblem.value}</span>
        </p>
      )}
      <MessageBox placeholder={placeholderFor(state)} />
      <div class="composer-tools">
        <div class="modes">
          <AddMenu state={state} />
          <ModePicker state={state} />
          <ModelPicker state={state} />
        </div>
        <SendButtons state={state} />
      </div>
      {state.offPeak.startsAt && !state.temporary && <SendOffPeak at={state.offPeak.startsAt} />}
    </div>
  );
}

const ICONS = { file: "file", selection: "selection", folder: "folder", terminal: "terminal", context: "attach" };

function removeImage(index: number): void {
  images.value = images.value.toSpliced(index, 1);
  post({ kind: "removeImage", index });
  focusInput();
}

function ChipList(): VNode | null {
  if (chips.value.length === 0 && images.value.length === 0) return null;
  return (
    <ul class="chips scroll" aria-label={t("Context")}>
      {chips.value.map(({ key, label, kind, tokens }) => (
        <li key={key} class="chip" title={t("{0}: about {1} tokens", label, tokens)}>
          <Icon name={ICONS[kind]} />
          <span class="clip">{label}</span> <span class="muted">{t("{0} tokens", formatTokens(tokens))}</span>
          <IconButton icon="close" label={t("Remove {0}", label)} onClick={() => post({ kind: "removeChip", key })} />
        </li>
      ))}
      {images.value.map((url, index) => {
        const label = t("Image {0}", index + 1);
        return (
          <li class="thumbnail" title={label}>
            <img src={url} alt="" />
            <span class="visually-hidden">{label}</span>
            <IconButton icon="close" label={t("Remove {0}", label)} onClick={() => removeImage(index)} />
          </li>
        );
      })}
    </ul>
  );
}
