import { signal } from "@preact/signals";
import type { Completion, Completions } from "../../src/protocol/state";

export interface Suggestions extends Completions {
  /** The input up to the cursor, which these complete. */
  text: string;
  /** -1 while none is chosen, so that Enter still sends. */
  active: number;
}

function canComplete(text: string): boolean {
  const line = text.slice(text.lastIndexOf("\n") + 1);
  return (line === text && text.startsWith("/")) || line.includes("@");
}

/** Asks the host for completions, and keeps only the answer to the latest request. */
export class Completer {
  readonly suggestions = signal<Suggestions | undefined>(undefined);
  private requests = 0;
  private awaited: { request: number; text: string; then?: () => void } | undefined;

  constructor(private readonly ask: (request: number, text: string) => void) {}

  update(text: string): void {
    if (!canComplete(text)) return this.close();
    this.awaited = { request: ++this.requests, text };
    this.ask(this.requests, text);
  }

  receive(request: number, { from, items }: Completions): void {
    if (request !== this.awaited?.request) return;
    const { text, then } = this.awaited;
    const typed = text.slice(from);
    const exact = items.findIndex((item) => item.insert.trim() === typed);
    const active = !/\S$/.test(typed) ? -1 : exact < 0 && !items[0]?.loose ? 0 : exact;
    this.awaited = undefined;
    this.suggestions.value = items.length > 0 ? { from, items, text, active } : undefined;
    then?.();
  }

  /** A fast typist's Enter must act on the list for what was typed, not on the one still on screen. */
  whenCurrent(act: () => void): void {
    if (this.awaited) this.awaited.then = act;
    else act();
  }

  move(step: 1 | -1): void {
    const shown = this.suggestions.peek();
    if (!shown) return;
    const count = shown.items.length;
    const active = shown.active < 0 && step < 0 ? count - 1 : (shown.active + step + count) % count;
    this.suggestions.value = { ...shown, active };
  }

  /** What Enter accepts: the chosen item, unless it is typed out already. */
  unfinished(): Completion | undefined {
    const shown = this.suggestions.peek();
    const item = shown?.items[shown.active];
    return shown && item?.insert.trim() !== shown.text.slice(shown.from) ? item : undefined;
  }

  close(): void {
    this.awaited = undefined;
    this.suggestions.value = undefined;
  }
}
