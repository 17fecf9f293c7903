import { takesImages } from "../deepseek/models";
import { factIn, type ChatLog } from "../log/chat-log";
import type { History } from "../log/history";
import { REVIEW } from "../log/review-events";
import { UndoConflict, type UndoResult } from "../proposal/applied";
import { parseEditBlocks } from "../edits/blocks";
import { ModelFiles } from "../file-tools/model-files";
import { BEFORE_ANY_TURN } from "../proposal/review-notes";
import type { Proposal } from "../proposal/proposal";
import { BlocksRefused } from "../file-tools/reply-edits";
import type { FileChange } from "../proposal/file-change";
import { gitPlace, namesOf } from "../proposal/names";
import { fileTools } from "../file-tools/file-tools";
import type { FrontEnd } from "../protocol/front-end";
import { commandAction } from "../protocol/intents";
import { noticeItem } from "../protocol/items";
import type { Section } from "../protocol/part";
import type { Settings } from "../protocol/settings";
import { explain, Failure, needsFolder } from "../support/errors";
import { t } from "../support/l10n";
import { oneLine } from "../support/text";
import type { Tool } from "../tools/tool";
import type { Workspace } from "../workspace/workspace";
import { refusalOf, type ChatPart } from "./part";
import type { ModelPermissions } from "./permissions";
import type { Questions } from "./questions";
import type { Briefing } from "./turns/briefing";
import type { View } from "./view/view";

interface Needs {
  frontEnd: FrontEnd;
  log: ChatLog;
  history: History;
  settings: () => Settings;
  parts: readonly ChatPart[];
  view: View;
  questions: Questions;
  briefing: Briefing;
  permissions: ModelPermissions;
}

/** How often in a row the model is asked to mend its blocks. */
const MAX_BLOCK_RETRIES = 3;
const CLASH =
  "clash with later changes on disk. Reads and commands no longer see them; make them again if they are needed.";

/** Joins a chat to its proposal: it asks the user, and tells the model. */
export class Review implements ChatPart {
  readonly files: ModelFiles;
  private readonly workspace: Workspace;
  private readonly fileTools: Tool[];
  private retries = 0;
  private inTurn = false;
  private unsaved = "";

  constructor(
    private readonly chat: Needs,
    readonly proposal: Proposal,
  ) {
    const { log, history, parts, permissions } = chat;
    this.workspace = proposal.workspace;
    this.files = new ModelFiles(this.proposal, {
      log,
      history,
      env: chat.frontEnd.env,
      allowsSecret: (path, signal) => this.allowsSecret(path, signal),
      refusal: ({ toolName, toolArgs }, signal) => refusalOf(parts, toolName, toolArgs, signal),
      autoApplies: () => permissions.now().autoApply || permissions.now().runsTask,
      takesImages: () => takesImages(history.choice?.model ?? ""),
      tree: async () => parts.find((part) => part.privateTree)?.privateTree?.(),
      tell: (note) => chat.briefing.tell(note),
      warn: (code, text) => chat.view.notice(code, text),
    });
    this.fileTools = fileTools(this.files);
    this.proposal.onProblem(({ code, text }) => chat.view.notice(code, text));
    this.proposal.onChange(() => this.showUnsaved());
    chat.briefing.onWillTell(() => this.tellNews());
    this.proposal.onWillDecide(async () => chat.frontEnd.handOverTyping?.());
  }

  async start(): Promise<void> {
    await this.proposal.open();
    this.showUnsaved();
  }

  tools(): readonly Tool[] {
    return this.fileTools;
  }

  sections(): Section[] {
    const { workspace, proposal } = this;
    const names = workspace.roots.map((root) => `${workspace.display(root)}/`).join(", ");
    const folder = this.chat.settings().writableFolder.trim();
    const unsaved = namesOf(workspace, proposal.applied.unsaved());
    const stale = proposal.pending().flatMap(({ file }) => (proposal.isStale(file) ? file : []));
    const clashes = stale.length === 0 ? "" : `Your pending edits to ${namesOf(workspace, stale)} ${CLASH}`;
    return [
      {
        key: "roots",
        pin: "project",
        text: workspace.roots.length > 1 ? `File paths start with a root: ${names}. Commands run in the first.` : "",
      },
      { key: "writableFolder", text: folder && `Only ${folder} can be edited.` },
      {
        key: "unsaved",
        text: unsaved && `${unsaved} is unsaved in the editor, so its last change is not yet on disk.`,
      },
      { key: "clashes", text: clashes, change: () => clashes },
    ];
  }

  /** Comes before each request: looks at the files again where a turn begins, and tells the model what is new. */
  async catchUp(): Promise<void> {
    const { chat, proposal } = this;
    if (!this.inTurn) await chat.view.warnOnFailure(() => proposal.takeInTyping());
    if (!this.inTurn || proposal.applied.unsaved().length > 0)
      await chat.view.warnOnFailure(() => proposal.refresh(this.inTurn ? [] : undefined));
    this.inTurn = true;
    this.tellNews();
  }

  private tellNews(): void {
    this.proposal.notes.deliver((note) => this.chat.briefing.tell(note));
  }

  /** Proposes a finished reply's blocks. Returns what the model must mend. */
  async takeBlocks(reply: string, signal: AbortSignal): Promise<string | undefined> {
    const { chat } = this;
    try {
      if (await this.files.takeBlocks(reply, signal)) this.retries = 0;
      return undefined;
    } catch (error) {
      signal.throwIfAborted();
      const reason = `No block of that reply was taken. ${explain(error)}`;
      const summary = oneLine(error instanceof BlocksRefused ? error.summary : explain(error), 300);
      if (++this.retries <= MAX_BLOCK_RETRIES) {
        chat.view.notice("edit-refused", t("An edit was refused, and the model was told why. {0}", summary));
        return parseEditBlocks(reply).length > 1 ? `${reason}\n\nSend all blocks again, corrected.` : reason;
      }
      chat.briefing.tell(reason);
      const text = t("The model's edit was refused {0} times, so nothing was proposed. {1}", this.retries, summary);
      chat.view.notice("edits-given-up", text);
      return undefined;
    }
  }

  afterTurn(): void {
    this.files.endTurn();
    this.retries = 0;
    this.inTurn = false;
  }

  /** Runs an undo or a redo. Where later changes stand in the way, it asks first. */
  async askingOnClash<Result>(work: (keep: string[]) => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    try {
      return await work([]);
    } catch (error) {
      if (!(error instanceof UndoConflict)) throw error;
      const question = {
        title: t("Later changes to {0} stand in the way.", namesOf(this.workspace, error.files)),
        detail: t("Those files can stay as they are now while everything else is restored."),
        yes: t("Keep them, restore the rest"),
        no: t("Cancel"),
      };
      if (await this.chat.questions.confirm(question, signal)) return work(error.files);
      throw new Failure("not-restored", t("Nothing was restored."), { cause: error });
    }
  }

  /** Only an editor tells the user's own saves from what a command on the real files wrote at the same time. */
  sayUndone(result: UndoResult): void {
    const { log, view } = this.chat;
    const events = log.records.flatMap((record) => factIn(record, REVIEW) ?? []);
    const undone = events.findLast((event) => event.kind === "undone");
    const ids = new Set(undone?.kind === "undone" ? undone.decisions.map((id) => id.split(".")[0]) : []);
    const isUnsure = result.files.length > 0 && events.some(({ kind, id }) => kind === "tracked" && ids.has(id));
    const text = describeUndo(this.workspace, result);
    if (!isUnsure) return view.notice(text ? "undone" : "nothing-to-undo", text || t("There is nothing to undo."));
    const warning = t(
      "That took back all that changed while the command ran. If you saved one of them then in another program, /redo brings it back, and /revert FILE takes back one file.",
    );
    view.notice("undone", `${text} ${warning}`, [commandAction(t("Redo"), "redo")]);
  }

  /** Takes the chat back to the record `id`, with its pending edits and, if wanted, its files. */
  async rewind(id: string | null, restoreFiles: boolean): Promise<void> {
    const { chat, workspace } = this;
    const rewound = await this.askingOnClash((keep) =>
      this.proposal.rewind(id ?? "", restoreFiles ? { keep } : undefined),
    );
    chat.log.rewindTo(id);
    const { restored, kept, typedIn } = rewound;
    if (restored.length + kept.length > 0) this.sayUndone({ files: restored, kept });
    if (typedIn.length === 0) return;
    const text = t("The dropped edits to {0} held your own typing.", namesOf(workspace, typedIn));
    chat.view.notice("typing-dropped", text, [commandAction(t("Bring them back"), "restore")]);
  }

  recap(): string | undefined {
    const { workspace, proposal } = this;
    const [applied, pending] = [proposal.applied.files(), proposal.pending().map(({ file }) => file)];
    const lines = [
      applied.length > 0 && `Edits applied so far: ${namesOf(workspace, applied)}.`,
      pending.length > 0 && `Edits pending review, which your reads show: ${namesOf(workspace, pending)}.`,
      proposal.commits.summaries().length > 0 && "What you did with git is pending review too.",
    ];
    return lines.filter(Boolean).join("\n") || undefined;
  }

  private allowsSecret(path: string, signal: AbortSignal): Promise<boolean> {
    const question = {
      title: t("Let the model read {0}?", path),
      warning: t("It may hold keys or passwords. Its text would be sent to DeepSeek and stored in this chat."),
    };
    return this.chat.questions.confirm({ ...question, yes: t("Allow"), no: t("Deny") }, signal);
  }

  private showUnsaved(): void {
    const { chat, proposal } = this;
    chat.view.redraw();
    const files = proposal.applied.unsaved();
    if (files.join("\n") === this.unsaved) return;
    this.unsaved = files.join("\n");
    chat.briefing.changed();
    for (const file of files) {
      const name = this.workspace.display(file);
      const text = t("{0} holds your unsaved typing, so the edit is in the editor and not yet on disk.", name);
      const item = noticeItem("edit-unsaved", text, [{ label: t("Save"), intent: { kind: "save", file } }]);
      chat.view.keepWhile(chat.view.show(item, `unsaved-${file}`), () => proposal.applied.unsaved().includes(file));
    }
  }
}

/** What a question must name before all is applied: the files, and a row for what git did. */
export function allPending(proposal: Proposal): FileChange[] {
  const { workspace, commits } = proposal;
  const git = commits.summaries();
  if (git.length === 0) return proposal.pending();
  const file = gitPlace(workspace);
  const warning = commits.onlyAdds() ? undefined : git.flatMap(({ blocked, effects }) => blocked ?? effects).join("; ");
  const row = { file, path: namesOf(workspace, [file]), added: 0, removed: 0, warning };
  return [...proposal.pending(), { ...row, operation: "edit", status: "pending" }];
}

/** For a caller that goes on to work on the real files, and so needs all of it there. */
export async function applyAll(proposal: Proposal): Promise<void> {
  await proposal.apply();
  const withheld = proposal.commits.summaries().find(({ warning }) => warning)?.warning;
  if (withheld !== undefined) throw new Error(withheld);
}

export function describeUndo(workspace: Workspace, { files, kept }: UndoResult): string {
  const sentences = [
    files.length > 0 && t("Restored {0}.", namesOf(workspace, files)),
    kept.length > 0 && t("The applied edits to {0} stay.", namesOf(workspace, kept)),
  ];
  return sentences.filter(Boolean).join(" ");
}

/** For a command or a part that cannot work in chat mode. */
export function reviewOf({ review }: { review: Review | undefined }): Review {
  if (!review) throw needsFolder();
  return review;
}

export function proposalOf(chat: { review: Review | undefined }): Proposal {
  return reviewOf(chat).proposal;
}

/** A card is named after its turn's first reply, which every rewind into that turn leaves behind. */
export function currentCard({ path }: ChatLog): string {
  const start = path.findLastIndex(({ type }) => type === "turnStart");
  return path.slice(Math.max(0, start)).find(({ type }) => type === "assistant")?.id ?? BEFORE_ANY_TURN;
}
