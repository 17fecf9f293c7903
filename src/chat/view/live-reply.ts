import { withoutEditBlocks } from "../../edits/blocks";
import type { ChatEvent } from "../../protocol/state";
import type { ItemList } from "./item-list";

/** Hiding edit blocks reads the whole reply, so it is done for each frame rather than each token. */
const FRAME_MS = 30;
/** A frame costs host and panel more as the reply grows, so a very long one gets fewer of them. */
const CHARACTERS_PER_MS = 600;
/** Up to three lines that are each a path or a fence, and the start of a marker. */
const MAYBE_OPENING = /(?:\n[\w./\\@*`:-]+){1,3}(?:\n(?:<+ ?[A-Z]*)?)?$/;
const OPENING_LENGTH = 300;

/** The reply that is streaming in. Its record later takes over these ids, so nothing jumps. */
export class LiveReply {
  text = "";
  private reasoning = "";
  private shown = "";
  private timer: NodeJS.Timeout | undefined;
  private readonly startedAt = Date.now();
  private thinking = true;

  constructor(
    readonly thinkId: string,
    readonly replyId: string,
    private readonly list: ItemList,
    private readonly emit: (event: ChatEvent) => void,
  ) {}

  addReasoning(delta: string): void {
    const known = this.reasoning !== "";
    this.reasoning += delta;
    this.list.put({ kind: "think", id: this.thinkId, source: "native", text: this.reasoning, streaming: true }, known);
    if (known) this.emit({ kind: "delta", id: this.thinkId, text: delta });
  }

  addText(delta: string): void {
    this.endThinking();
    this.text += delta;
    this.timer ??= setTimeout(
      () => this.flush(),
      this.shown ? Math.max(FRAME_MS, this.text.length / CHARACTERS_PER_MS) : 0,
    );
  }

  endThinking(): void {
    const item = this.thinking ? this.list.get(this.thinkId) : undefined;
    this.thinking = false;
    if (item?.kind === "think") this.list.put({ ...item, streaming: false, ms: Date.now() - this.startedAt });
  }

  close(): void {
    clearTimeout(this.timer);
  }

  /** All but the last lines, while they could still turn out to open an edit block. */
  private settledText(): string {
    const tail = this.text.length > OPENING_LENGTH ? this.text.slice(-OPENING_LENGTH) : `\n${this.text}`;
    return this.text.slice(0, Math.max(0, this.text.length - (MAYBE_OPENING.exec(tail)?.[0].length ?? 0)));
  }

  private flush(): void {
    this.timer = undefined;
    const visible = withoutEditBlocks(this.settledText());
    if (visible === this.shown || !visible.trim()) return;
    const grew = this.shown !== "" && visible.startsWith(this.shown);
    this.list.put({ kind: "reply", id: this.replyId, text: visible, streaming: true }, grew);
    if (grew) this.emit({ kind: "delta", id: this.replyId, text: visible.slice(this.shown.length) });
    this.shown = visible;
  }
}
