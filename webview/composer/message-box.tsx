import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Completion } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { Icon } from "../controls/icon";
import { consume, hasModifier, isComposing } from "../controls/keys";
import type { Suggestions } from "../model/completer";
import { completer, draft, focusRequests, inputHistory, setDraft } from "../store";
import { attachmentProblem, pasteImages } from "./attachments";
import { sendDraft } from "./send";

function onInput(box: HTMLTextAreaElement): void {
  attachmentProblem.value = undefined;
  setDraft(box.value);
  completer.update(box.value.slice(0, box.selectionStart));
}

function accept(box: HTMLTextAreaElement, item: Completion | undefined): void {
  const shown = completer.suggestions.value;
  if (!shown || !item) return;
  completer.close();
  box.setRangeText(item.insert, shown.from, box.selectionStart, "end");
  onInput(box);
}

/** Returns whether the open list used the key. */
function steerSuggestions(box: HTMLTextAreaElement, key: string): boolean {
  switch (key) {
    case "ArrowUp":
    case "ArrowDown":
      completer.move(key === "ArrowUp" ? -1 : 1);
      return true;
    case "Escape":
      completer.close();
      return true;
    case "Tab":
      completer.whenCurrent(() => {
        const shown = completer.suggestions.value;
        accept(box, shown?.items[Math.max(shown.active, 0)]);
      });
      return true;
    case "Enter":
      completer.whenCurrent(() => (completer.unfinished() ? accept(box, completer.unfinished()) : sendDraft()));
      return true;
    default:
      return false;
  }
}

/** ↑ and ↓ leave the text only where they could not move the cursor within it, or while it is a recalled one. */
function recall(box: HTMLTextAreaElement, up: boolean): string | undefined {
  const { value, selectionStart, selectionEnd } = box;
  const oneLine = box.scrollHeight < 2 * parseFloat(getComputedStyle(box).lineHeight);
  const atEnd = selectionStart === value.length;
  const atEdge = up ? selectionEnd === 0 || (atEnd && inputHistory.isShowing(value)) : atEnd;
  if (!oneLine && !atEdge) return undefined;
  return up ? inputHistory.older(value) : inputHistory.newer(value);
}

function onKeyDown(box: HTMLTextAreaElement, event: KeyboardEvent): void {
  if (isComposing(event)) return;
  const { key } = event;
  if (key === "Tab" && event.shiftKey) {
    const question = document.getElementById("question");
    if (question) consume(event);
    question?.focus();
  } else if (completer.suggestions.value && !hasModifier(event) && steerSuggestions(box, key)) {
    consume(event);
  } else if (key === "Enter" && !event.shiftKey) {
    consume(event);
    sendDraft();
  } else if ((key === "ArrowUp" || key === "ArrowDown") && !hasModifier(event)) {
    const text = recall(box, key === "ArrowUp");
    if (text === undefined) return;
    consume(event);
    // The host goes on holding what was being written, until a recalled text is changed or sent.
    if (inputHistory.isShowing(text)) draft.value = text;
    else setDraft(text);
  } else if (["ArrowLeft", "ArrowRight", "Home", "End", "Escape"].includes(key)) {
    completer.close();
  }
}

export function MessageBox({ placeholder }: { placeholder: string }): VNode {
  const box = useRef<HTMLTextAreaElement>(null);
  const shown = completer.suggestions.value;
  const requests = focusRequests.value;
  useLayoutEffect(() => {
    if (requests > 0) box.current?.focus();
  }, [requests]);

  return (
    <>
      {shown && <SuggestionList shown={shown} onAccept={(item) => box.current && accept(box.current, item)} />}
      <textarea
        ref={box}
        id="message"
        aria-label={t("Message")}
        aria-autocomplete="list"
        aria-controls={shown && "suggestions"}
        aria-activedescendant={shown && shown.active >= 0 ? suggestionId(shown.active) : undefined}
        placeholder={placeholder}
        rows={draft.value.split("\n", 10).length}
        value={draft.value}
        onInput={(event) => onInput(event.currentTarget)}
        onKeyDown={(event) => onKeyDown(event.currentTarget, event)}
        onPaste={pasteImages}
        onPointerDown={() => completer.close()}
        onBlur={() => completer.close()}
      />
    </>
  );
}

const ICONS = { command: "", argument: "", file: "file", folder: "folder", symbol: "symbol-method", context: "attach" };

function suggestionId(index: number): string {
  return `suggestion-${index}`;
}

function SuggestionList({ shown, onAccept }: { shown: Suggestions; onAccept(item: Completion): void }): VNode {
  useLayoutEffect(() => {
    document.getElementById(suggestionId(Math.max(shown.active, 0)))?.scrollIntoView({ block: "nearest" });
  }, [shown]);
  return (
    <ul
      id="suggestions"
      class="popup suggestions"
      role="listbox"
      aria-label={t("Suggestions")}
      tabIndex={-1}
      onMouseDown={(event) => event.preventDefault()}
    >
      {shown.items.map((item, index) => (
        <li
          id={suggestionId(index)}
          role="option"
          aria-selected={index === shown.active}
          title={item.detail}
          onClick={() => onAccept(item)}
        >
          {ICONS[item.kind] && <Icon name={ICONS[item.kind]} />}
          <span class="name clip">{item.label}</span> <span class="detail clip small">{item.detail}</span>
        </li>
      ))}
    </ul>
  );
}
