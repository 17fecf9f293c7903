import { isDeepStrictEqual } from "node:util";
import { Mutex } from "async-mutex";
import type { FrontEnd } from "../protocol/front-end";
import type { CardItem } from "../protocol/items";
import type { View } from "./view/view";

interface Needs {
  frontEnd: FrontEnd;
  view: View;
}

type Draw = () => CardItem | Promise<CardItem>;

/** Cards that follow what they list. A terminal cannot change what it has printed, so there they are shown once. */
export class LiveCards {
  private readonly cards = new Map<string, { shown: CardItem; draw: Draw }>();
  private readonly drawing = new Mutex();

  constructor(private readonly chat: Needs) {}

  async show(draw: Draw): Promise<void> {
    const shown = await draw();
    const id = this.chat.view.show(shown);
    if (this.chat.frontEnd.can.redraw) this.cards.set(id, { shown, draw });
  }

  /** Never rejects: a card that cannot be drawn stays as it was. */
  redraw(): Promise<void> {
    return this.drawing.runExclusive(() => this.drawAll()).catch(() => {});
  }

  private async drawAll(): Promise<void> {
    for (const [id, card] of this.cards) {
      const now = await card.draw();
      if (isDeepStrictEqual(now, card.shown)) continue;
      card.shown = now;
      // One that /clear or a rewind took away must not come back.
      if (this.chat.view.list.get(id)) this.chat.view.show(now, id);
      else this.cards.delete(id);
    }
  }
}
