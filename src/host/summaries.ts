// Each chat has one summary beside its log. Whoever has the chat open keeps it true, and everyone else reads it.
import fs from "node:fs";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { ChatIdentity } from "../chat/identity";
import { LogTally, type LogFacts } from "../chat/log-tally";
import type { OtherChat, OtherChats } from "../chat/other-chats";
import { attemptsOf, isSetAside } from "../log/attempts";
import { ChatFile, newHeader } from "../log/chat-file";
import { chatsIn, foldersFor, readTitle } from "../log/chat-folder";
import { readSummary, writeSummary, type Summary } from "../log/summary";
import { Ledger } from "../proposal/ledger";
import type { FrontEnd } from "../protocol/front-end";
import { resolveSettings, type Settings } from "../protocol/settings";
import type { ChatState } from "../protocol/state";
import { readConfig } from "../support/config";
import type { Unsubscribe } from "../support/emitter";
import { ownPath, projectHash } from "../support/home";
import { isAlive } from "../support/processes";
import { realSpelling } from "../support/project";
import { pathWithin, shownPath } from "../workspace/boundary";

/** Edits that a closed chat has left for longer are taken for abandoned. */
const LEFT_FOR_MS = 24 * 3_600_000;
/** A chat with no summary is read whole to make one, so only the latest are looked at. */
const RECENT_CHATS = 10;
const COST_EVERY_MS = 2000;

export function settingsOf({ home, env, settings }: FrontEnd): Settings {
  return resolveSettings(readConfig(home), settings(), env);
}

/** A chat that has none, as one of an older release, is read whole, once. */
export function summaryOf(file: string, roots: readonly string[], settings: () => Settings): Summary | undefined {
  const stored = readSummary(file);
  if (stored || !fs.existsSync(file)) return stored;
  try {
    const records = new ChatFile(file, newHeader("", [], "code")).readNew();
    const ledger = new Ledger((name) => name);
    for (const record of records) ledger.take(record);
    const pending = [...ledger.pending.keys()];
    const shown = pending.map((name) => shownPath(roots, name));
    const facts = new LogTally().read(records, settings());
    const summary = { pending, shown, commits: ledger.git && true, ...facts, reopens: false };
    writeSummary(file, summary);
    return summary;
  } catch {
    return undefined;
  }
}

export function hasPending(summary: Summary | undefined): boolean {
  return summary !== undefined && (summary.pending.length > 0 || summary.commits === true);
}

const described = ({ name, file }: { name: string; file: string }): OtherChat => ({
  name,
  title: readTitle(file) ?? name,
});

/** One open chat's own summary, and its view of the others'. */
export class Summaries implements OtherChats {
  private readonly realRoots: Map<string, string>;
  private written: Summary | undefined;
  private writtenAt = 0;

  constructor(
    private readonly frontEnd: FrontEnd,
    private readonly identity: ChatIdentity,
  ) {
    this.realRoots = new Map(identity.roots.map((root) => [root, realSpelling(root)]));
  }

  update({ pending, git, verdict, question, busy }: ChatState, facts: LogFacts, isOpen: boolean): void {
    const { file } = this.identity;
    if (!file) return;
    const summary: Summary = {
      pending: pending.map((change) => this.real(change.file)),
      shown: pending.map((change) => change.path),
      verdict: verdict && (verdict.standing === "current" ? verdict.kind : "stale"),
      ...facts,
      asking: facts.asking || (isOpen && question !== undefined),
      ...(git.length > 0 && { commits: true }),
      openIn: isOpen ? process.pid : undefined,
      reopens: this.frontEnd.can.stayOpen,
    };
    // Each step of a turn changes the cost, which alone is not worth a write for each.
    const { costUsd, cost, saved } = this.written ?? summary;
    const isRecent = busy && isOpen && performance.now() - this.writtenAt < COST_EVERY_MS;
    if (isDeepStrictEqual(isRecent ? { ...summary, costUsd, cost, saved } : summary, this.written)) return;
    if (!fs.existsSync(file)) return;
    [this.written, this.writtenAt] = [summary, performance.now()];
    try {
      writeSummary(file, summary);
    } catch {
      // The log has the truth.
    }
  }

  latestWithPending(): OtherChat | undefined {
    const recent = this.othersIn(foldersFor(this.frontEnd.home, this.identity.roots)).slice(0, RECENT_CHATS);
    const settings = (): Settings => settingsOf(this.frontEnd);
    const found = recent.find(({ file }) => hasPending(summaryOf(file, this.identity.roots, settings)));
    return found && described(found);
  }

  editing(files: readonly string[]): (OtherChat & { files: string[] })[] {
    const others = this.othersIn(this.foldersAround(files));
    const byRealPath = new Map(others.length > 0 ? files.map((file) => [this.real(file), file]) : []);
    return others.flatMap((chat) => {
      const summary = readSummary(chat.file);
      const shared = summary?.pending.flatMap((real) => byRealPath.get(real) ?? []) ?? [];
      if (!summary || shared.length === 0) return [];
      const { reopens, openIn } = summary;
      const isInUse = reopens ? Date.now() - chat.updatedAt < LEFT_FOR_MS : openIn !== undefined && isAlive(openIn);
      return isInUse ? { ...described(chat), files: shared } : [];
    });
  }

  watch(files: readonly string[], listener: () => void): Unsubscribe {
    const watchers = new Map<string, fs.FSWatcher>();
    const add = (folder: string, onChange: (name: string) => void): void => {
      try {
        if (watchers.has(folder)) return;
        const watcher = fs.watch(folder, { persistent: false }, (_, name) => onChange(name ?? ""));
        watchers.set(
          folder,
          watcher.on("error", () => {}),
        );
      } catch {
        // It is only a courtesy: the apply's merge still reports any clash.
      }
    };
    const own = `${this.identity.name}.summary`;
    const addProjects = (): void => {
      for (const folder of this.foldersAround(files))
        add(folder, (name) => name.endsWith(".summary") && name !== own && listener());
    };
    // A project's folder appears with its first chat.
    add(ownPath(this.frontEnd.home, "chats"), () => {
      addProjects();
      listener();
    });
    addProjects();
    return () => watchers.forEach((watcher) => watcher.close());
  }

  private othersIn(folders: readonly string[]): ReturnType<typeof chatsIn> {
    // No attempt hears of another, and only a task's result concerns the rest.
    const own = attemptsOf(this.identity.file)?.chats.map(({ file }) => file) ?? [this.identity.file];
    return chatsIn(folders).filter(({ file }) => !own.includes(file) && !isSetAside(file));
  }

  /** Where the chats are kept of each project that could hold one of `files`. */
  private foldersAround(files: readonly string[]): string[] {
    if (files.length === 0) return [];
    const above = new Set<string>();
    for (const file of new Map(files.map((it) => [path.dirname(it), it])).values()) {
      for (let folder = path.dirname(this.real(file)); !above.has(folder); folder = path.dirname(folder))
        above.add(folder);
    }
    const folders = [...this.realRoots.values(), ...above].map((real) =>
      ownPath(this.frontEnd.home, "chats", projectHash(real)),
    );
    return [...new Set(folders)].filter((folder) => fs.existsSync(folder));
  }

  private real(file: string): string {
    for (const [root, real] of this.realRoots) {
      const relative = pathWithin(root, file);
      if (relative !== undefined) return path.join(real, relative);
    }
    return file;
  }
}
