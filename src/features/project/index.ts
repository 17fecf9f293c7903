// A new chat opens with a short note on the project, which saves the calls that would find these things out.
import path from "node:path";
import { defineFeature, type Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { factKey } from "../../log/chat-log";
import type { Section } from "../../protocol/part";
import { oneLine } from "../../support/text";
import { someOf } from "../../tools/output-cap";
import { pathWithin } from "../../workspace/boundary";
import { Repository } from "../../workspace/git/repository";
import { topAbove, usersSite } from "../../workspace/git/site";
import { branchIn } from "../../workspace/git/state";
import type { PathState } from "../../workspace/path-state";
import { existingRealPath } from "../../workspace/real-path";
import { survey, type SurveyEntry } from "../../workspace/walk";

type Needs = Services<"frontEnd" | "log" | "workspace" | "programs">;

const NOTE = factKey<string>("project");
const MAX_FOLDERS = 12;
const MAX_FILES = 10;
const MAX_CHANGES = 6;
const MAX_NAME_LENGTH = 60;
const MAX_ROOTS = 4;
/** The first message waits for this. */
const GIT_WAIT_MS = 2000;

const short = (name: string): string => oneLine(name, MAX_NAME_LENGTH);

async function describeGit(chat: Needs, root: string): Promise<string | undefined> {
  const real = await existingRealPath(root).catch(() => root);
  const top = topAbove(usersSite({}), real);
  if (top === undefined) return "Git: no repository";
  if (!chat.frontEnd.isTrusted()) return undefined;
  const { frozen } = chat.workspace ?? {};
  // What git says is of today's files, which are no longer the task's.
  if (frozen && frozen.drift.size > 0) return undefined;
  try {
    const repository = await Repository.at(top, chat.programs.environment(), AbortSignal.timeout(GIT_WAIT_MS));
    const { branch, changes } = await repository.status();
    const then = frozen?.git.get(repository.top);
    if (then && branchIn(then) !== (branch && `refs/heads/${branch}`)) return undefined;
    const changed = changes.flatMap(({ status, file }) => {
      const relative = pathWithin(real, file);
      return relative === undefined ? [] : `${status.trim()} ${short(relative)}`;
    });
    const state = changed.length > 0 ? `changed: ${someOf(changed, MAX_CHANGES)}` : "no changes";
    return `Git: ${branch ? `branch ${short(branch)}` : "detached HEAD"}; ${state}`;
  } catch {
    // The note then says nothing of git, and the model can ask it.
    return undefined;
  }
}

async function describeRoot(chat: Needs, root: string): Promise<string> {
  const [git, { entries }] = await Promise.all([describeGit(chat, root), survey({ root, folder: root }, 1)]);
  const drift = chat.workspace?.frozen?.drift ?? new Map<string, PathState | undefined>();
  const frozen = [...drift].flatMap(([file, state]): SurveyEntry[] =>
    state && path.dirname(file) === root ? [{ file, isFolder: state.kind === "folder" }] : [],
  );
  const shown = [...entries.filter(({ file }) => !drift.has(file)), ...frozen].filter(
    ({ file, skipped }) => skipped !== "ignored" && !path.basename(file).startsWith("."),
  );
  const named = (isFolder: boolean): string[] =>
    shown.filter((entry) => entry.isFolder === isFolder).map(({ file }) => short(path.basename(file)));
  const [folders, files] = [named(true), named(false)];
  const name = chat.workspace?.display(root);
  return [
    `Path: ${root}${name === "." ? "" : ` (as ${name}/ in paths)`}`,
    git,
    folders.length > 0 && `Folders: ${someOf(folders, MAX_FOLDERS)}`,
    files.length > 0 && `Files: ${someOf(files, MAX_FILES)}`,
  ]
    .filter(Boolean)
    .join("\n");
}

class ProjectNote implements ChatPart {
  private ahead: Promise<string[] | undefined> | undefined;

  constructor(private readonly chat: Needs) {}

  /** No question holds up a script's message, so git can work while the rest of the request is made. */
  async beforeMessage(): Promise<void> {
    if (this.chat.frontEnd.flags?.scripted) this.ahead = this.describe().catch(() => undefined);
  }

  /** It is written once, and kept in the log, so that it is never sent again but survives a summary. */
  async sections(): Promise<Section[]> {
    const { chat, ahead } = this;
    this.ahead = undefined;
    const described = (await ahead) ?? (await this.describe());
    if (described) chat.log.setFact(NOTE, ["The project, as this chat began:", ...described].join("\n"));
    return [{ key: "project", text: chat.log.fact(NOTE) ?? "" }];
  }

  /** Undefined where no note is due. */
  private async describe(): Promise<string[] | undefined> {
    const { chat } = this;
    if (!chat.workspace || chat.log.fact(NOTE) !== undefined || chat.log.last("assistant")) return undefined;
    return Promise.all(chat.workspace.roots.slice(0, MAX_ROOTS).map((root) => describeRoot(chat, root)));
  }
}

export const projectFeature = defineFeature({
  create: (chat: Needs) => ({ note: new ProjectNote(chat) }),
});
