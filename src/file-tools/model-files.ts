import { createHash } from "node:crypto";
import fs from "node:fs";
import type { ChatLog } from "../log/chat-log";
import type { History } from "../log/history";
import type { LogRecord } from "../log/records";
import { explain } from "../support/errors";
import { t } from "../support/l10n";
import { toLf, withEndingsOf } from "../support/lines";
import type { NoticeCode } from "../support/notice-codes";
import { type FileState, type PathChange } from "../workspace/path-state";
import { parseEditBlocks, type EditBlock } from "../edits/blocks";
import { takeChanges, type TakenChanges } from "./command-changes";
import type { Draft } from "../proposal/draft";
import { mergeCleanly } from "../support/merge";
import { withDiff } from "../proposal/review-notes";
import type { Overlay } from "../proposal/overlay";
import type { Proposal } from "../proposal/proposal";
import type { EditCall, Proposed, Proposing } from "../proposal/proposing";
import { readPicture, type Picture } from "./pictures";
import { callOf, draftBlocks, SecretNeeded } from "./reply-edits";
import { namesOf } from "../proposal/names";
import { locate, type FileAccess } from "./file-access";
import { UNCHANGED } from "./read-file";
import { Risks } from "./risks";
import { checkPlace, TreeView, type PrivateTree, type Reach } from "./tree-view";

/** Whoever watches over the model's use of files. */
export interface Supervisor {
  log: ChatLog;
  history: History;
  env: NodeJS.ProcessEnv;
  /** Asks whether the model may see a secret file. */
  allowsSecret(path: string, signal: AbortSignal): Promise<boolean>;
  /** Why a call may not run now, for an edit that came as no tool call. */
  refusal(call: EditCall, signal: AbortSignal): Promise<string | undefined>;
  autoApplies(): boolean;
  takesImages(): boolean;
  /** In step with the proposal. Undefined where no command has had one. */
  tree(): Promise<PrivateTree | undefined>;
  tell(note: string): void;
  warn(code: NoticeCode, text: string): void;
}

export interface TextChange {
  file: string;
  before: string;
  after: string;
}

const PATHS_IN: Record<string, string[]> = {
  edit_file: ["path"],
  delete_file: ["path"],
  move_file: ["source", "destination"],
};

const digest = (text: string): string => createHash("sha1").update(text).digest("base64");

/** The model's ways to the proposal, each behind the same guards: the file tools, blocks, renames and commands. */
export class ModelFiles implements FileAccess {
  /** For each file, digests of the texts that the model has read or written. */
  private readonly known = new Map<string, Set<string>>();
  /** The replacements of this turn. */
  private readonly made = new Set<string>();
  /** The secret files that the user has let the model see while this chat is open. */
  private readonly allowed = new Set<string>();
  private readonly risks: Risks;

  constructor(
    private readonly proposal: Proposal,
    private readonly supervisor: Supervisor,
  ) {
    this.risks = new Risks(proposal, { ...supervisor, filesRead: () => this.known.keys() });
  }

  overlay(): Overlay {
    return this.proposal.overlay();
  }

  view(input: string | undefined, reach: Reach): Promise<TreeView> {
    return TreeView.of(this.overlay(), this.supervisor, input, reach);
  }

  /** Asks first when the file is a secret. */
  async mayRead(file: string, signal: AbortSignal): Promise<boolean> {
    if (!this.isClosed(file)) return true;
    const { real, path, deniedBy } = this.proposal.workspace.resolve(file, "read");
    if (deniedBy) throw new Error(t("{0} is denied by {1}.", path, deniedBy));
    if (await this.supervisor.allowsSecret(path, signal)) {
      this.allowed.add(real);
      await this.proposal.workspace.secrets.reveal(real);
    }
    return this.allowed.has(real);
  }

  async allowRead(file: string, signal: AbortSignal): Promise<void> {
    if (await this.mayRead(file, signal)) return;
    const { path } = this.proposal.workspace.resolve(file, "read");
    throw new Error(`${path} may hold secrets, and no approval was given to read it. Do not try another way.`);
  }

  picture(input: string, signal: AbortSignal): Promise<Picture | undefined> {
    const allowRead = (file: string): Promise<void> => this.allowRead(file, signal);
    const written = async (file: string): Promise<FileState | undefined> =>
      (await this.supervisor.tree())?.written(file);
    return readPicture({ overlay: this.overlay(), written, allowRead }, input);
  }

  takesImages(): boolean {
    return this.supervisor.takesImages();
  }

  wasJustRead(subject: string, text: string): boolean {
    const latest = this.supervisor.log.path.findLast((record) => {
      if (record.type !== "toolResult") return record.type === "break";
      return record.name === "read_file" && record.subject === subject && record.message.content !== UNCHANGED;
    });
    return latest?.type === "toolResult" && latest.message.content === text;
  }

  noteRead(file: string, text: string): void {
    this.known.set(file, (this.known.get(file) ?? new Set<string>()).add(digest(text)));
  }

  async checkUnchanged(input: string): Promise<void> {
    const overlay = this.overlay();
    const { file, path } = locate(overlay, input);
    const isKnown = this.known.has(file);
    const sawBeforeReload = (): boolean =>
      this.supervisor.log.path.flatMap(filesSeenIn).some((name) => name === input || name === path);
    const now =
      (isKnown || sawBeforeReload()) && (await overlay.kind(file)) === "file" ? await overlay.read(file) : undefined;
    if (now && !this.knows(file, now.text)) {
      const change = isKnown ? "has changed" : "may have changed";
      throw new Error(`${path} ${change} since you read it. Read it again, or use edit_file.`);
    }
  }

  async propose(call: EditCall, change: (draft: Draft) => Promise<void>, signal: AbortSignal): Promise<string> {
    if (await this.isRepeat(call)) return "That edit is made already.";
    const earlier = await this.madeByCommands([call]);
    const proposed = await this.draft(after(earlier, change), () => call, signal);
    const overlay = this.overlay();
    // No entry says that a file has gone which only the tree had.
    const gone = earlier.filter(({ file, before }) => !before && !overlay.isPending(file));
    if (gone.length > 0) await (await this.supervisor.tree())?.forget(gone.map(({ file }) => file));
    if (gone.length > 0 && proposed.changes.length === 0) return "Deleted. It was only in the sandbox.";
    this.made.add(identity(call));
    return this.settle(proposed);
  }

  /** Takes all of a reply's blocks, or throws with what the model must mend. Returns whether it had any. */
  async takeBlocks(reply: string, signal: AbortSignal): Promise<boolean> {
    const blocks: EditBlock[] = [];
    for (const block of parseEditBlocks(reply)) {
      if (block.problem || !(await this.isRepeat(callOf(block)).catch(() => false))) blocks.push(block);
    }
    if (blocks.length === 0) return false;
    const calls = await this.guard(blocks.filter(({ problem }) => !problem).map(callOf), signal);
    const change = after(await this.madeByCommands(blocks.map(callOf)), (draft) => draftBlocks(draft, blocks));
    await this.announce(await this.draft(change, calls, signal));
    for (const block of blocks) this.made.add(identity(callOf(block)));
    return true;
  }

  /** Adds changes of whole texts, such as a rename, through the guards of `edit_file`; all or nothing. */
  async takeTexts(changes: readonly TextChange[], signal: AbortSignal): Promise<void> {
    const { workspace } = this.proposal;
    const calls = changes.map(({ file, before, after }) => {
      return { toolName: "edit_file", toolArgs: { path: workspace.display(file), search: before, replace: after } };
    });
    const change = async (draft: Draft): Promise<void> => {
      for (const { file, before, after } of changes) {
        const resolved = workspace.resolve(file, "write");
        const seen = await draft.read(workspace.canonical(resolved));
        const text = seen && mergeCleanly(withEndingsOf(seen.text, before), withEndingsOf(seen.text, after), seen.text);
        if (text === undefined)
          throw new Error(`${resolved.path} has other changes on those lines. Apply or discard them first.`);
        await draft.write(file, text);
      }
      draft.rewritten.clear();
    };
    await this.announce(await this.draft(change, await this.guard(calls, signal), signal));
  }

  /** Adds what a command wrote in the sandbox. */
  takeChanges(
    changes: readonly PathChange[],
    source: Pick<Proposing, "card" | "destroys" | "git">,
  ): Promise<TakenChanges> {
    const guards = { ...this.supervisor, risks: this.risks, settle: this.settle.bind(this) };
    return takeChanges(this.proposal, guards, changes, source);
  }

  endTurn(): void {
    this.made.clear();
    this.risks.endTurn();
  }

  /** A file that is only proposed holds nothing that the model did not write. */
  private isClosed(file: string): boolean {
    const { file: opened, real, secret } = this.proposal.workspace.resolve(file, "read");
    return secret && !this.allowed.has(real) && fs.existsSync(opened);
  }

  /** Edits that came as no tool call pass the same guards. Returns the call that stands for each file. */
  private async guard(calls: readonly EditCall[], signal: AbortSignal): Promise<(file: string) => EditCall> {
    const { workspace } = this.proposal;
    const byFile = new Map<string, EditCall>();
    for (const call of calls) {
      const refusal = await this.supervisor.refusal(call, signal);
      if (refusal !== undefined) throw new Error(refusal);
      byFile.set(workspace.canonical(workspace.resolve(String(call.toolArgs.path), "write")), call);
    }
    return (file) => byFile.get(file) ?? { toolName: "edit_file", toolArgs: {} };
  }

  /** A change builds on the files as the model sees them, so what commands made of those is proposed with it. */
  private async madeByCommands(calls: readonly EditCall[]): Promise<PathChange[]> {
    const earlier = new Map<string, PathChange>();
    for (const { toolName, toolArgs } of calls) {
      const made = toolName === "delete_file" ? undefined : (toolArgs.path ?? toolArgs.destination);
      if (typeof made === "string")
        await checkPlace(this.overlay(), this.supervisor, made, toolName === "create_directory");
      for (const name of PATHS_IN[toolName] ?? []) {
        // A bad path is for the change itself to refuse.
        const view = await this.view(String(toolArgs[name]), name === "source" ? {} : { depth: 0 }).catch(
          () => undefined,
        );
        for (const change of (await view?.changes()) ?? []) earlier.set(change.file, change);
      }
    }
    return [...earlier.values()];
  }

  private knows(file: string, text: string): boolean {
    return this.known.get(file)?.has(digest(text)) ?? false;
  }

  private async draft(
    change: Proposing["change"],
    callFor: Proposing["callFor"],
    signal: AbortSignal,
  ): Promise<Proposed> {
    const mayLoad = (file: string): void => {
      if (this.isClosed(file)) throw new SecretNeeded(file);
    };
    // The model knows the result of its own change, unless that holds a change of the user's that it has not read.
    const noting = async (draft: Draft): Promise<void> => {
      await change(draft);
      signal.throwIfAborted();
      const overlay = this.overlay();
      for (const { file, text } of draft.changed()) {
        const before = await overlay.read(file).catch(() => undefined);
        if (before && !this.known.has(file)) this.noteRead(file, before.text);
        if (!before || this.knows(file, before.text)) this.noteRead(file, text);
      }
    };
    for (;;) {
      try {
        return await this.risks.propose({ change: noting, callFor, mayLoad });
      } catch (error) {
        if (!(error instanceof SecretNeeded)) throw error;
        // Asked outside the proposal's step, so that the user can go on reviewing meanwhile.
        await this.allowRead(error.file, signal);
      }
    }
  }

  /** Models like to show an edit again as a block after making it, which would add its new lines twice. */
  private async isRepeat(call: EditCall): Promise<boolean> {
    if (call.toolName !== "edit_file" || !this.made.has(identity(call))) return false;
    const { path, search, replace, cell, insert_line: line } = call.toolArgs;
    // The text does not tell whether one of these was made.
    if ((cell ?? line) !== undefined || /^\s+$/.test(String(search))) return false;
    const overlay = this.overlay();
    const text = toLf((await overlay.read(locate(overlay, String(path)).file))?.text ?? "");
    const unmask = overlay.workspace.secrets.unmasker(text);
    const [old, wanted] = [unmask(toLf(String(search))), unmask(toLf(String(replace)))];
    return wanted.includes(old) ? text.includes(wanted) : !text.includes(old);
  }

  /** Applies what needs no look from the user, and says what became of the proposal. */
  private async settle(proposed: Proposed, withGit = false): Promise<string> {
    const { commits } = this.proposal;
    // What waited for git, as between a stash and its pop, waits no longer.
    const changes = withGit ? this.proposal.pendingOfTurn() : proposed.changes;
    const outcome = (status: string): string => [status, ...this.remarksOn(proposed)].join(" ");
    if (changes.length + commits.pending().length === 0) return outcome("No change is pending there.");
    if (!this.supervisor.autoApplies()) return outcome("Proposed.");
    if (!commits.onlyAdds()) return outcome("Proposed; with what git has done, it waits for the user's review.");
    if (changes.some(({ warning }) => warning !== undefined))
      return outcome("Proposed; this one waits for the user's review.");
    try {
      await this.proposal.apply(
        changes.map(({ file }) => file),
        { told: true },
      );
      return outcome(withGit && commits.pending().length > 0 ? "The commits wait for the user's review." : "Applied.");
    } catch (error) {
      this.supervisor.warn("not-auto-applied", explain(error));
      return outcome(`Proposed, but it could not be applied: ${explain(error)}`);
    }
  }

  private remarksOn({ dropped, risks }: Proposed): string[] {
    const { workspace } = this.proposal;
    return [
      ...[...risks].flatMap(([file, { placeholder, unread }]) => {
        const name = workspace.display(file);
        if (unread) return `It replaces lines of ${name} that you have not read.`;
        return placeholder
          ? `"${placeholder}" seems to stand for code that ${name} would lose. If so, write it out.`
          : [];
      }),
      ...dropped.map(({ file, comparison }) => {
        const start = `${workspace.display(file)} had changed, so your earlier pending edits to it are dropped`;
        return start + withDiff(workspace, file, comparison);
      }),
    ];
  }

  private async announce(proposed: Proposed): Promise<void> {
    const autoApply = this.supervisor.autoApplies();
    const text = await this.settle(proposed);
    const names = namesOf(
      this.proposal.workspace,
      proposed.changes.map(({ file }) => file),
    );
    if (names && (autoApply || this.remarksOn(proposed).length > 0))
      this.supervisor.tell(`Your edits to ${names}: ${text}`);
  }
}

function after(earlier: readonly PathChange[], change: Proposing["change"]): Proposing["change"] {
  return (draft) => draft.take(earlier).then(() => change(draft));
}

function identity({ toolName, toolArgs: { path, search, replace } }: EditCall): string {
  return JSON.stringify([toolName, ...[path, search, replace].map((text) => toLf(String(text)).trimEnd())]);
}

/** The files whose text a record gave the model or took from it, as they were spelled. */
export function filesSeenIn(record: LogRecord): string[] {
  const isUse = record.type === "toolResult" && !record.failed && /^(read|edit|write)_file$/.test(record.name);
  const subjects = isUse ? [record.subject] : record.type === "user" ? (record.attached ?? []) : [];
  return subjects.map((subject) => subject.replace(/:[\d-]+$| \(-\d+\)$/, ""));
}
