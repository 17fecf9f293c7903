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
  /** The paths that others have pending too, and the notice that says so. */
  private shared: string[] = [];
  private said = "";
  private stopWatching: Unsubscribe | undefined;
  private stopFollowing: Unsubscribe | undefined;

  constructor(private readonly chat: Needs) {}

  start(): void {
    this.stopFollowing = this.chat.proposal?.onChange(() => this.follow());
    this.follow();
  }

  sections(): Section[] {
    this.compare();
    const paths = this.shared.slice(0, MAX_NAMED).join(", ") + (this.shared.length > MAX_NAMED ? ", and more" : "");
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
    const before = this.shared.join("\0");
    const others = otherChats.editing([...this.pending.keys()]);
    this.shared = [
      ...new Set(others.flatMap(({ files }) => files.flatMap((file) => this.pending.get(file) ?? []))),
    ].sort();
    const text = t(
      "Pending edits in {0} also touch {1}. Edits to different lines can all be applied.",
      someOf(others.map(({ title }) => `"${title}"`).sort()),
      someOf(this.shared),
    );
    if (others.length > 0 && text !== this.said) {
      view.keepWhile(view.show(noticeItem("neighbour-edits", text), "neighbours"), () => this.shared.length > 0);
    }
    this.said = text;
    if (before !== this.shared.join("\0")) briefing.changed();
  }
}

export const neighboursFeature = defineFeature({ create: (chat: Needs) => ({ neighbours: new Neighbours(chat) }) });
