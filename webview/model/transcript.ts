import { computed, signal, type Signal } from "@preact/signals";
import type { Item, ItemBody, Page } from "../../src/protocol/items";

/** How much of a running tool's output is kept on screen. The rest is behind "Open full output". */
export const MAX_LIVE_OUTPUT = 16_000;

/** One signal for each item, so that a streamed token redraws only its own. */
export interface TranscriptRow {
  readonly id: string;
  /** Rises along the chat, and stays the same when items are added at either end. */
  readonly position: number;
  readonly kind: ItemBody["kind"];
  readonly item: Signal<Item>;
}

function entryOf(item: Item, position: number): TranscriptRow {
  return { id: item.id, position, kind: item.kind, item: signal(item) };
}

export class Transcript {
  readonly entries = signal<readonly TranscriptRow[]>([]);
  readonly hasOlder = signal(false);
  private readonly byId = new Map<string, TranscriptRow>();

  /** The cost line that ends the latest turn. */
  readonly lastTurnEnd = computed(() => {
    const last = this.entries.value.findLast(({ kind }) => kind === "cost" || kind === "user");
    return last?.kind === "cost" ? last.id : undefined;
  });

  readonly isEmpty = computed(() => !this.entries.value.some(({ kind }) => kind === "user") && !this.hasOlder.value);

  /** The latest turn has changed something. */
  readonly endsWithEdits = computed(
    () => this.entries.value.findLast(({ kind }) => kind === "edits" || kind === "user")?.kind === "edits",
  );

  get(id: string): Item | undefined {
    return this.byId.get(id)?.item.peek();
  }

  reset(page: Page): void {
    this.byId.clear();
    this.entries.value = [];
    this.prepend(page);
  }

  /** An old item that changed before its page was loaded stands at the end, and now moves to its place. */
  prepend(page: Page): void {
    const first = (this.entries.peek()[0]?.position ?? page.items.length) - page.items.length;
    const older = page.items.map((item, index) => entryOf(item, first + index));
    for (const entry of older) this.byId.set(entry.id, entry);
    this.entries.value = [...older, ...this.entries.peek().filter((entry) => this.byId.get(entry.id) === entry)];
    this.hasOlder.value = page.hasOlder;
  }

  put(item: Item): void {
    const known = this.byId.get(item.id);
    if (known?.kind === item.kind) {
      known.item.value = item;
      return;
    }
    const entries = this.entries.peek();
    const entry = entryOf(item, known?.position ?? (entries.at(-1)?.position ?? -1) + 1);
    this.byId.set(item.id, entry);
    this.entries.value = known ? entries.with(entries.indexOf(known), entry) : [...entries, entry];
  }

  append(id: string, delta: string): void {
    const item = this.get(id);
    if (!item || !("text" in item)) return;
    const text = item.text + delta;
    const overflows = item.kind === "tool" && text.length > MAX_LIVE_OUTPUT;
    this.put(overflows ? { ...item, text: text.slice(-MAX_LIVE_OUTPUT), clipped: true } : { ...item, text });
  }

  remove(id: string): void {
    if (this.byId.delete(id)) this.entries.value = this.entries.peek().filter((entry) => entry.id !== id);
  }

  /** The Markdown of the replies in the turn that ends at the item `id`. */
  repliesBefore(id: string): string {
    const entries = this.entries.peek();
    const end = entries.findIndex((entry) => entry.id === id);
    const start = entries.findLastIndex(({ kind }, index) => index < end && (kind === "user" || kind === "cost"));
    return entries
      .slice(start + 1, end)
      .map((entry) => entry.item.peek())
      .flatMap((item) => (item.kind === "reply" && item.text ? [item.text] : []))
      .join("\n\n");
  }
}
