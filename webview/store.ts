import { computed, effect, signal } from "@preact/signals";
import type { InboxPage } from "../src/protocol/inbox";
import { withReturned } from "../src/protocol/message";
import type { Chip } from "../src/protocol/panel";
import type { ChatState } from "../src/protocol/state";
import { post } from "./host";
import { Completer } from "./model/completer";
import { InputHistory } from "./model/input-history";
import { Transcript } from "./model/transcript";

/** The item at the top of the view, and how many pixels of it are scrolled away. No anchor means the end. */
export interface ScrollPosition {
  anchor?: string;
  offset: number;
}

export const chat = signal<ChatState | undefined>(undefined);
/** Items read these rather than `chat`, so that a change of state does not redraw them all. */
export const busy = computed(() => chat.value?.busy ?? false);
export const thinkBlocks = computed(() => chat.value?.thinkBlocks);
export const transcript = new Transcript();
export const chips = signal<readonly Chip[]>([]);
/** Set while the inbox covers the chat. */
export const inbox = signal<InboxPage | undefined>(undefined);

export const draft = signal("");
/** Guided thinking for the next message, where the user chose otherwise than the setting. */
export const guidedOnce = signal<boolean | undefined>(undefined);
export const images = signal<readonly string[]>([]);
/** The data URLs of the tool rows' images, by name. */
export const rowImages = signal<Readonly<Record<string, string | undefined>>>({});
export const inputHistory = new InputHistory();
export const completer = new Completer((request, text) => post({ kind: "complete", request, text }));

/** Each new value moves the view there. */
export const wantedPlace = signal<ScrollPosition>({ offset: 0 });
/** Each new value moves the focus to the input. */
export const focusRequests = signal(0);

let place: ScrollPosition = { offset: 0 };
/** How often the host has handed text back since it opened the chat. */
let returned = 0;

let draftWhenIdle = "";
effect(() => {
  if (!busy.value) draftWhenIdle = draft.value;
});

export function typedWhileBusy(): boolean {
  return draft.peek() !== "" && draft.peek() !== draftWhenIdle;
}

export function focusInput(): void {
  inbox.value = undefined;
  focusRequests.value++;
}

export function setDraft(text: string, guided = guidedOnce.peek()): void {
  draft.value = text;
  guidedOnce.value = guided;
  post({ kind: "typed", chat: chat.peek()?.name ?? "", text, guided, returned });
}

/** A command goes in front, where it is one; anything else at the end. */
export function addToDraft(text: string): void {
  const typed = draft.value;
  setDraft(text.startsWith("/") ? text + typed : typed + (/\S$/.test(typed) ? " " : "") + text);
  completer.update(draft.value);
}

export function openDraft(text: string, guided: boolean | undefined): void {
  draft.value = text;
  guidedOnce.value = guided;
  images.value = [];
  returned = 0;
}

/** The host has done the same to its copy. */
export function takeBack(text: string, guided: boolean | undefined): void {
  draft.value = withReturned(draft.peek(), text);
  guidedOnce.value = guided;
  returned++;
}

export function rememberPlace(next: ScrollPosition): void {
  if (next.anchor === place.anchor && next.offset === place.offset) return;
  place = next;
  post({ kind: "remember", ...place });
}

export function restorePlace(stored: ScrollPosition): void {
  place = stored;
  wantedPlace.value = stored;
}

export function scrollToEnd(): void {
  wantedPlace.value = { offset: 0 };
}
