import { createHash, randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import * as z from "zod/mini";
import { defineFeature, type Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { someOf } from "../../chat/questions";
import type { Section } from "../../protocol/part";
import { ownPath } from "../../support/home";
import { t } from "../../support/l10n";
import { isAlive } from "../../support/processes";
import { projectKey, realSpelling } from "../../support/project";
import { ensureFolder } from "../../support/storage";

type Needs = Services<"frontEnd" | "identity" | "proposal" | "view" | "title" | "briefing">;

const MAX_NAMED = 20;
/** Edits that a closed chat has left for longer are taken for abandoned. */
const LEFT_FOR_MS = 24 * 3_600_000;

/** What a chat has pending, by real paths, since chats can open one folder in several ways. */
const posting = z.object({
  version: z.literal(1),
  pid: z.number(),
  name: z.string(),
  title: z.string(),
  paths: z.array(z.string()),
  /** The log of an editor's chat. New Chat closes one, and its edits are still pending. */
  log: z.optional(z.string()),
});
type Posting = z.output<typeof posting>;

function stillHolds({ pid, log }: Posting): boolean {
  if (log === undefined) return isAlive(pid);
  const stats = fs.statSync(log, { throwIfNoEntry: false });
  return stats !== undefined && Date.now() - stats.mtimeMs < LEFT_FOR_MS;
}

/** Lets the chats on one folder, in any window or terminal, hear when they edit the same file. */
class Neighbours implements ChatPart {
  private readonly own: string;
  private isClosed = false;
  /** By real path, the name that this chat shows. */
  private posted = new Map<string, string>();
  private watcher: fs.FSWatcher | undefined;
  /** By the other chat's name, the paths that both have pending. */
  private shared = new Map<string, string[]>();

  constructor(private readonly chat: Needs) {
    // A stored chat takes its posting over, wherever it is opened next.
    const place = chat.identity.file && `${projectKey(chat.identity.roots[0] ?? "")}/${chat.identity.name}`;
    const id = place ? createHash("sha1").update(place).digest() : randomBytes(6);
    this.own = `${id.toString("hex", 0, 6)}.json`;
  }

  private get lastingLog(): string | undefined {
    return this.chat.frontEnd.can.stayOpen ? this.chat.identity.file : undefined;
  }

  private get folder(): string {
    return ownPath(this.chat.frontEnd.home, "working");
  }

  start(): void {
    const { proposal } = this.chat;
    if (!proposal) return;
    const { workspace } = proposal;
    const realRoots = new Map(workspace.roots.map((root) => [root, realSpelling(root)]));
    const real = (file: string): string => {
      const root = workspace.rootOf(file) ?? file;
      return path.join(realRoots.get(root) ?? root, path.relative(root, file));
    };
    const post = (): void => this.post(new Map(proposal.pending().map((change) => [real(change.file), change.path])));
    proposal.onChange(post);
    post();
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
    if (!this.lastingLog) this.post(new Map());
    this.isClosed = true;
    this.watcher?.close();
  }

  /** It is only a courtesy, so a folder that cannot be written stops no edit. */
  private post(pending: Map<string, string>): void {
    const paths = [...pending.keys()];
    if (this.isClosed || paths.join("\0") === [...this.posted.keys()].join("\0")) return;
    this.posted = pending;
    const { chat, folder } = this;
    try {
      if (paths.length === 0) {
        this.watcher?.close();
        this.watcher = undefined;
        fs.rmSync(path.join(folder, this.own), { force: true });
      } else {
        const own: Posting = {
          version: 1,
          pid: process.pid,
          name: chat.identity.name,
          title: chat.title.current(),
          paths,
          log: this.lastingLog,
        };
        ensureFolder(folder);
        fs.writeFileSync(path.join(folder, this.own), JSON.stringify(own));
        this.watcher ??= fs.watch(folder, { persistent: false }, () => this.compare()).on("error", () => {});
      }
    } catch {
      // The apply's merge still reports any clash.
    }
    this.compare();
  }

  private others(): Posting[] {
    const names = this.posted.size > 0 && fs.existsSync(this.folder) ? fs.readdirSync(this.folder) : [];
    return names.flatMap((name) => {
      const file = path.join(this.folder, name);
      try {
        const other = z.parse(posting, JSON.parse(fs.readFileSync(file, "utf8")));
        if (stillHolds(other)) return other.name === this.chat.identity.name ? [] : other;
        fs.rmSync(file);
      } catch {
        // It is being written or removed, and the watcher tells when that is done.
      }
      return [];
    });
  }

  private compare(): void {
    const { chat, shared: before } = this;
    this.shared = new Map();
    for (const { name, title, paths } of this.others()) {
      const both = paths.flatMap((each) => this.posted.get(each) ?? []);
      if (both.length === 0) continue;
      this.shared.set(name, both);
      if (both.join("\0") === before.get(name)?.join("\0")) continue;
      const text = t(
        'The chat "{0}" also has pending edits to {1}. Edits to different lines can both be applied.',
        someOf([title]),
        someOf(both),
      );
      chat.view.keepWhile(chat.view.show({ kind: "notice", level: "warning", text }, `neighbour-${name}`), () =>
        this.shared.has(name),
      );
    }
    if (JSON.stringify([...before]) !== JSON.stringify([...this.shared])) chat.briefing.changed();
  }
}

export const neighboursFeature = defineFeature({
  create: (chat: Needs) => ({ neighbours: new Neighbours(chat) }),
});
