import type { Services } from "../../chat/feature";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { safeSlice } from "../../support/text";
import { workingTreeDiff } from "../../workspace/git/diff";
import { isStaged, Repository, type Change } from "../../workspace/git/repository";

type Needs = Services<"programs" | "requests">;

const MAX_DRAFT_DIFF = 24_000;
const LISTED_FILES = 100;
const EXAMPLES = 8;
const EXAMPLE_LENGTH = 300;
const SYSTEM =
  "Write the git commit message for these changes, in the style and language of the recent commits. " +
  "A short subject; a body only if it adds the why. Reply with the message alone.";

/** Models like to wrap their answer in a fence or in quotes. */
function unwrapped(reply: string): string {
  return reply
    .trim()
    .replace(/^```\w*\n([^]*)\n```$/, "$1")
    .replace(/^(["`])([^"`]*)\1$/, "$2")
    .trim();
}

export async function draftFor(
  chat: Needs,
  repository: Repository,
  changes: readonly Change[],
  options: { signal: AbortSignal; staged: boolean },
): Promise<string> {
  const history = (await repository.tryRead(["log", `-${EXAMPLES}`, "--no-merges", "-z", "--format=%B"])) ?? "";
  const examples = history.split("\0").map((message) => safeSlice(message.trim(), 0, EXAMPLE_LENGTH));
  const files = changes.slice(0, LISTED_FILES).map(({ status, path }) => `${status} ${path}`);
  const diff = await workingTreeDiff(repository.folder, repository.env, { ...options, limit: MAX_DRAFT_DIFF });
  const prompt = `Recent commits:\n${examples.filter(Boolean).join("\n---\n") || "none"}\n\nFiles:\n${files.join("\n")}\n\n${diff}`;
  const message = unwrapped(await chat.requests.askAlone(SYSTEM, prompt, options.signal));
  if (!message) throw new Error(t("The model drafted no message. Try again, or write one."));
  return message;
}

/** A message in the repository's style: for what is staged or, where nothing is, for all changes. */
export async function draftCommitMessage(chat: Needs, root: string, signal: AbortSignal): Promise<string> {
  chat.programs.roots();
  const repository = await Repository.open(root, chat.programs.environment(), signal);
  const changes = await repository.changes();
  if (changes.length === 0) throw new Failure("nothing-to-commit", t("There is nothing to commit."));
  const staged = changes.some(isStaged);
  return draftFor(chat, repository, staged ? changes.filter(isStaged) : changes, { signal, staged });
}
