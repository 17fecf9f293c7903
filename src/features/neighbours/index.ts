import { defineFeature, type Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { someOf } from "../../chat/questions";
import { noticeItem } from "../../protocol/items";
import type { Section } from "../../protocol/part";
import type { Unsubscribe } from "../../support/emitter";
import { t } from "../../support/l10n";

type Needs = Services<"proposal" | "otherChats" | "view" | "briefing">;

const MAX_NAMED = 20;

/** Lets the chats on one folder, in any window or terminal, hear when they edit the same file. */
class Neighbours implements ChatPart {
  /** By file, the name that this chat shows. */
  private pending = new Map<string, string>();
  /** By the other chat's name, the paths that both have pending. */
  private shared = new Map<string, string[]>();
  private stopWatching: Unsubscribe | undefined;
  private stopFollowing: Unsubscribe | undefined;

  constructor(private readonly chat: Needs) {}

  start(): void {
    this.stopFollowing = this.chat.proposal?.onChange(() => this.follow());
    this.follow();
  }

  sections(): Section[] {
    this.compare();
    const all = [...new Set([...this.shared.values()].flat())].sort();
    const paths = all.slice(0, MAX_NAMED).join(", ") + (all.length > MAX_NAMED ? ", and more" : "");
    const text =
      paths &&
      `Another chat also has pending edits to ${paths}. You cannot see them; keep yours there small, so that both can be applied.`;
    return [{ key: "neighbours", text, change: () => text }];
  }

  dispose(): void {
    this.stopFollowing?.();
    this.stopWatching?.();
  }

  private follow(): void {
    const { proposal, otherChats } = this.chat;
    const pending = new Map(proposal?.pending().map(({ file, path }) => [file, path]));
    const files = [...pending.keys()];
    if (files.join("\0") === [...this.pending.keys()].join("\0")) return;
    this.pending = pending;
    this.stopWatching?.();
    this.stopWatching = files.length > 0 ? otherChats.watch(files, () => this.compare()) : undefined;
    this.compare();
  }

  private compare(): void {
    const { otherChats, view, briefing } = this.chat;
    const before = this.shared;
    this.shared = new Map();
    for (const { name, title, files } of otherChats.editing([...this.pending.keys()])) {
      const both = files.flatMap((file) => this.pending.get(file) ?? []);
      this.shared.set(name, both);
      if (both.join("\0") === before.get(name)?.join("\0")) continue;
      const text = t(
        'The chat "{0}" also has pending edits to {1}. Edits to different lines can both be applied.',
        someOf([title]),
        someOf(both),
      );
      const id = view.show(noticeItem("neighbour-edits", text), `neighbour-${name}`);
      view.keepWhile(id, () => this.shared.has(name));
    }
    const said = (shared: Map<string, string[]>): string => JSON.stringify([...shared].sort());
    if (said(before) !== said(this.shared)) briefing.changed();
  }
}

export const neighboursFeature = defineFeature({ create: (chat: Needs) => ({ neighbours: new Neighbours(chat) }) });
