// A closed chat's verdict is of the files as they were. While the inbox is in sight, the tasks that are ready are opened
// in turn, which earns their verdicts again, and what each said counts until a file changes.
import { setTimeout as sleep } from "node:timers/promises";
import type { ChatHost } from "../../host/chat-host";
import type { Chat } from "../../protocol/chat";
import type { InboxRow } from "../../protocol/inbox";
import type { ChatState, ChatSummary } from "../../protocol/state";
import { followsLog, type Verdict } from "../../protocol/verdict";

/** The list is drawn first, and a checkout of many files comes to rest. */
const PAUSE_MS = 300;

export type Standing = Pick<InboxRow, "verdict" | "clashes" | "needsLook">;

export function standingOf({ verdict, pending, git }: ChatState): Standing {
  return {
    verdict: verdict && { kind: verdict.kind, standing: verdict.standing },
    clashes: pending.some(({ clash }) => clash),
    needsLook: pending.some(({ warning }) => warning) || git.some(({ blocked, warning }) => blocked ?? warning),
  };
}

interface Needs {
  host: ChatHost;
  withChat<Result>(name: string, work: (chat: Chat) => Promise<Result>): Promise<Result>;
  isInSight(): boolean;
  onChange(): void;
}

export class FreshVerdicts {
  /** With the log's time, since another process may go on with the chat. A change of files replaces the map. */
  private known = new Map<string, { standing: Standing; updatedAt?: number; verdict?: Verdict }>();
  private opening: string | undefined;
  private isWorking = false;

  constructor(private readonly needs: Needs) {}

  forget(): void {
    this.known = new Map();
  }

  follow(log: string): boolean {
    return [...this.known.values()].some(({ verdict }) => followsLog(verdict, log));
  }

  of(row: ChatSummary): Standing {
    if (row.state !== "ready") return {};
    const open = this.needs.host.find(row.name);
    // A chat that has just opened has yet to look at the files.
    const standing = open && this.opening !== row.name ? standingOf(open.state()) : this.recall(row);
    if (standing) return standing;
    const kind = row.verdict === "stale" ? "untested" : row.verdict;
    return { verdict: kind && { kind, standing: row.isTask ? "running" : "stale" } };
  }

  /** Goes on until each task that is ready has a verdict on today's files, or nobody looks. */
  async earn(): Promise<void> {
    if (this.isWorking) return;
    this.isWorking = true;
    try {
      for (let seen; this.needs.isInSight();) {
        if (seen !== (seen = this.known)) await sleep(PAUSE_MS, undefined, { ref: false });
        else if (!(await this.earnNext())) return;
      }
    } finally {
      this.isWorking = false;
    }
  }

  private async earnNext(): Promise<boolean> {
    const [{ host, withChat, onChange }, { known }] = [this.needs, this];
    const next = (await host.list()).find((row) => row.state === "ready" && row.isTask && !this.recall(row));
    if (!next) return known !== this.known;
    const { name } = next;
    this.opening = host.find(name) ? undefined : name;
    let verdict: Verdict | undefined;
    // Why a chat cannot be opened is said when the user opens it.
    const standing = await withChat(name, async (chat) => {
      await chat.decide({ kind: "lookAgain", files: chat.state().pending.map(({ file }) => file) });
      verdict = await chat.query({ kind: "verdict", wait: true });
      return standingOf(chat.state());
    }).catch((): Standing => ({ verdict: { kind: "untested", standing: "stale" } }));
    known.set(name, { standing, verdict, updatedAt: (await host.list()).find((row) => row.name === name)?.updatedAt });
    this.opening = undefined;
    onChange();
    return true;
  }

  private recall({ name, updatedAt }: ChatSummary): Standing | undefined {
    const known = this.known.get(name);
    return known?.updatedAt === updatedAt ? known.standing : undefined;
  }
}
