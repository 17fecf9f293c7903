// /commit settles pending edits and unsaved text, surveys the repository, shows the card unless there is nothing to
// decide, surveys again, and commits just what was shown and chosen.
import { randomBytes } from "node:crypto";
import path from "node:path";
import { defineFeature, type Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { someOf, type Reply } from "../../chat/questions";
import { allPending, applyAll } from "../../chat/review";
import { commandAction } from "../../protocol/intents";
import { noticeItem } from "../../protocol/items";
import type { QuestionBody, QuestionOption } from "../../protocol/state";
import { codeOf, explain, Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { revealInvisible } from "../../support/terminal-text";
import { oneLine } from "../../support/text";
import { pathWithin } from "../../workspace/boundary";
import { isUntracked, Repository } from "../../workspace/git/repository";
import { realPath } from "../../workspace/real-path";
import { cancel, commitCard, isUsual, maySurprise, MESSAGE_BOX, UNTICKED_BOX } from "./card";
import { draftCommitMessage, draftFor } from "./draft";
import { checkIdentity, commitEntries } from "./git-commit";
import { markConcerns, survey, type CommitCandidate, type Survey } from "./survey";

type Needs = Services<
  "redact" | "workspace" | "proposal" | "view" | "programs" | "unsent" | "questions" | "briefing" | "requests"
>;

/** By the quote that opens a text: its first quote inside, where that closes the first and so shows two quotations. */
const QUOTES: Record<string, { end: string; closesEarly: RegExp }> = {
  '"': { end: '"', closesEarly: /^[^"]*[^\s"([{=:]"/ },
  "'": { end: "'", closesEarly: /^(?:[^']|(?<=\p{L})'(?=\p{L}))*[^\s'([{=:]'(?!\p{L})/u },
  "“": { end: "”", closesEarly: /^[^“]*”/ },
};

/** Takes off git's `-m` and one pair of quotes around the whole message. All else stays as typed. */
function typedMessage(args: string): string {
  const text = args.trim().replace(/^(?:-a\s+)?(?:-a?m(?:\s+|(?=["'“]))|--message[\s=]+)/, "");
  const option = /^--?[a-z][\w-]*/i.exec(text)?.[0];
  if (option)
    throw new Failure("usage", t("/commit has no option {0}. If that starts your message, put it in quotes.", option));
  const [quotes, inner] = [QUOTES[text.charAt(0)], text.slice(1, -1)];
  return quotes && text.length > 1 && text.endsWith(quotes.end) && !quotes.closesEarly.test(inner)
    ? inner.trim()
    : text;
}

/** A question that nobody could answer, as in a script, is a failure; a no is not. */
async function ask(chat: Needs, question: QuestionBody, signal: AbortSignal): Promise<Reply> {
  const answer = await chat.questions.ask(question, signal);
  if (question.options.some(({ id }) => id === answer.option)) return answer;
  throw new Error(t("Nothing was committed, since “{0}” had no answer.", question.title));
}

/** As git names it; nothing for a file outside the repository. */
function pathIn({ top }: Repository, file: string): string[] {
  const name = pathWithin(top, path.join(realPath(path.dirname(file)), path.basename(file)));
  return name ? [name.split(path.sep).join("/")] : [];
}

/** With several roots, the repository that has changes; with several of those, the user's choice. */
async function chooseRepository(chat: Needs, signal: AbortSignal): Promise<Repository | undefined> {
  const env = chat.programs.environment();
  const results = await Promise.allSettled(chat.programs.roots().map((root) => Repository.open(root, env, signal)));
  const opened = results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
  if (opened.length === 0) throw (results[0] as PromiseRejectedResult).reason;
  if (opened.length === 1) return opened[0];
  const changed: Repository[] = [];
  for (const repository of opened) {
    if (changed.some(({ top }) => top === repository.top)) continue;
    if ((await repository.changes()).length > 0) changed.push(repository);
  }
  if (changed.length < 2) return changed[0] ?? opened[0];
  const choices = changed.map(({ top }, index): QuestionOption => ({
    id: top,
    label: top,
    role: index ? undefined : "yes",
  }));
  const title = t("Commit in which repository?");
  const { option } = await ask(chat, { topic: "choice", title, options: [...choices, cancel()] }, signal);
  return changed.find(({ top }) => top === option);
}

/** Work that git cannot see yet is taken in, or left out with the user's word. Resolves to false on Cancel. */
async function settle(
  chat: Needs,
  { title, names, take }: { title: string; names: readonly string[]; take: QuestionOption },
  takeIn: () => Promise<unknown> | undefined,
  signal: AbortSignal,
): Promise<boolean> {
  if (names.length === 0) return true;
  const options: QuestionOption[] = [{ id: "without", label: t("Commit without them"), role: "yes" }, take, cancel()];
  const { option } = await ask(chat, { topic: "confirm", title, detail: someOf(names), options }, signal);
  if (option === take.id) await takeIn();
  return option !== "cancel";
}

function settlePending(chat: Needs, signal: AbortSignal): Promise<boolean> {
  const { proposal } = chat;
  const names = proposal ? allPending(proposal).map((change) => change.path) : [];
  const take = { id: "apply", label: t("Apply them and commit") };
  return settle(
    chat,
    { title: t("Edits are still pending"), names, take },
    () => proposal && applyAll(proposal),
    signal,
  );
}

function settleUnsaved(chat: Needs, repository: Repository, signal: AbortSignal): Promise<boolean> {
  const documents = chat.workspace?.documents;
  const files = documents?.unsaved().filter((file) => pathIn(repository, file).length > 0) ?? [];
  const names = files.flatMap((file) => pathIn(repository, file));
  const take = { id: "save", label: t("Save them and commit") };
  const save = (): Promise<unknown> => Promise.all(files.map(async (file) => documents?.save(file)));
  return settle(chat, { title: t("Some changes are not saved"), names, take }, save, signal);
}

/** A commit that git refused. Only the button of the latest one works, and only once. */
interface Attempt {
  id: string;
  message: string;
  /** The paths that the user left out. */
  leftOut: string[];
  /** The paths that they chose. */
  taken: string[];
}

class Commits implements ChatPart {
  private refused: Attempt | undefined;

  constructor(private readonly chat: Needs) {}

  start(): void {
    const { chat } = this;
    if (!chat.unsent.box(MESSAGE_BOX)) return;
    const actions = [commandAction(t("Commit…"), "commit")];
    const id = chat.view.show(noticeItem("commit-message-kept", t("Your commit message is kept."), actions));
    chat.view.keepWhile(id, () => chat.unsent.box(MESSAGE_BOX) !== undefined && !chat.questions.shows(MESSAGE_BOX));
  }

  async tryAgain(id: string, signal: AbortSignal): Promise<void> {
    if (this.refused?.id === id) return this.run(this.refused.message, signal, this.refused);
    this.chat.view.notice("commit-gone", t("That commit is no longer waiting. /commit starts another."));
  }

  async run(typed: string, signal: AbortSignal, earlier?: Attempt): Promise<void> {
    const { chat } = this;
    this.refused = undefined;
    const repository = await chooseRepository(chat, signal);
    const settled =
      repository && (await settlePending(chat, signal)) && (await settleUnsaved(chat, repository, signal));
    const decided = settled && (await this.decide(repository, typed, signal, earlier));
    if (decided) await this.commit(repository, decided, signal);
    else chat.view.notice("commit-cancelled", t("Nothing was committed."));
  }

  private async look(repository: Repository): Promise<Survey> {
    const found = await survey(repository);
    if (found.entries.length === 0 && !found.concluding) {
      throw new Failure("nothing-to-commit", [t("There is nothing to commit."), ...found.omissions].join(" "));
    }
    await markConcerns(repository, found, this.chat.programs.roots());
    return found;
  }

  /** Asks until an answer is to the repository as it still is. Resolves to nothing on Cancel. */
  private async decide(
    repository: Repository,
    typed: string,
    signal: AbortSignal,
    earlier?: Attempt,
  ): Promise<Decided | undefined> {
    const { chat } = this;
    let found = await this.look(repository);
    await checkIdentity(repository);
    const unticked = new Set(chat.unsent.box(UNTICKED_BOX)?.split("\0"));
    const isLeftOut = ({ id, path }: CommitCandidate): boolean => unticked.has(id) || !!earlier?.leftOut.includes(path);
    let chosen = found.entries.filter((entry) => isUsual(entry) && !isLeftOut(entry));
    // What the refused attempt staged is no choice of the user's.
    const unstaged = found.entries.filter(
      (entry) => !entry.staged || entry.concern || !earlier?.taken.includes(entry.path),
    );
    const appeared = chosen.flatMap((entry) => (earlier && !earlier.taken.includes(entry.path) ? entry.path : []));
    const isAsBefore = appeared.length === 0 && !earlier?.leftOut.length && !found.entries.some(isLeftOut);
    if (typed && isAsBefore && !maySurprise({ ...found, entries: unstaged })) {
      return { entries: found.entries, chosen, message: typed };
    }

    let warnings = appeared.length > 0 ? [t("Not in the commit that was refused: {0}.", someOf(appeared))] : [];
    let message = typed || chat.unsent.box(MESSAGE_BOX) || "";
    chat.unsent.write(MESSAGE_BOX, message || undefined);
    if (!message && (chosen.length > 0 || found.concluding)) {
      message = await draftFor(chat, repository, chosen, { signal, staged: false }).catch((error: unknown) => {
        signal.throwIfAborted();
        warnings = [t("No message could be drafted: {0}", chat.redact(explain(error)))];
        return "";
      });
    }
    const own = new Set(chat.proposal?.applied.files().flatMap((file) => pathIn(repository, file)));
    for (;;) {
      const card = commitCard({ found, chosen: new Set(chosen.map(({ id }) => id)), own, message, warnings });
      const answer = await ask(chat, card, signal);
      if (answer.option !== "commit") return undefined;
      message = (answer.text ?? message).trim();
      if (!message) throw new Error(t("Nothing was committed, since the message is empty."));
      chat.unsent.write(MESSAGE_BOX, message);
      const ids = new Set(answer.files ?? chosen.map(({ id }) => id));
      const picked = found.entries.filter(({ id, required }) => required || ids.has(id));
      if (picked.length === 0 && !found.concluding) {
        throw new Error(t("Nothing was committed, since no file was chosen."));
      }

      const now = await this.look(repository);
      const stamps = new Map(now.entries.map(({ id, stamp }) => [id, stamp]));
      const changed = picked.filter(({ id, stamp }) => stamps.get(id) !== stamp);
      const unseen = now.entries.filter(({ id, required }) => required && !picked.some((entry) => entry.id === id));
      const names = [...new Set([...changed, ...unseen].map((entry) => entry.path))];
      if (names.length === 0 && now.base === found.base) return { entries: now.entries, chosen: picked, message };
      warnings = [
        names.length > 0
          ? t("Changed while this question waited: {0}. Look again.", someOf(names))
          : t("The branch has moved while this question waited. Look again."),
      ];
      found = now;
      chosen = now.entries.filter((entry) => (names.includes(entry.path) ? isUsual(entry) : ids.has(entry.id)));
    }
  }

  private async commit(repository: Repository, decided: Decided, signal: AbortSignal): Promise<void> {
    const { chat } = this;
    const { entries, chosen, message } = decided;
    const ids = new Set(chosen.map(({ id }) => id));
    const taken = new Set(chosen.map((entry) => entry.path));
    const left = entries.filter((entry) => (entry.staged ? !taken.has(entry.path) : !ids.has(entry.id)));
    const leftOut = [
      ...new Set(left.flatMap((entry) => (isUntracked(entry) && taken.has(entry.path) ? [] : entry.path))),
    ];
    chat.unsent.write(MESSAGE_BOX, message);
    try {
      const { id, subject, added } = await commitEntries(repository, decided, await chat.programs.mask());
      chat.unsent.write(MESSAGE_BOX);
      const lines = [
        t("Committed {0}: {1}", id, revealInvisible(oneLine(subject, 200))),
        leftOut.length > 0 && t("Left out: {0}", someOf(leftOut)),
        added.length > 0 && t("A git hook added: {0}", someOf(added)),
      ];
      chat.view.keep(noticeItem("committed", lines.filter(Boolean).join("\n")));
      const what = leftOut.length > 0 ? `the changes, except to ${someOf(leftOut)},` : "all changes";
      chat.briefing.tell(`The user committed ${what} as ${id}: ${oneLine(subject, 200)}`);
    } catch (error) {
      signal.throwIfAborted();
      const attempt = (this.refused = { id: randomBytes(2).toString("hex"), message, leftOut, taken: [...taken] });
      const intent = { kind: "retryCommit", attempt: attempt.id } as const;
      const actions = [{ label: t("Try again"), intent, typed: "/commit" }];
      const notice = chat.view.show(noticeItem(codeOf(error), chat.redact(explain(error)), actions));
      chat.view.keepWhile(notice, () => this.refused === attempt);
    }
  }
}

interface Decided {
  entries: readonly CommitCandidate[];
  chosen: readonly CommitCandidate[];
  message: string;
}

export const commitFeature = defineFeature({
  create: (chat: Needs) => ({ commits: new Commits(chat) }),
  commands: [
    {
      name: "commit",
      usage: '["message"]',
      description: () => t("Commit the changes; without a message, draft one and choose the files"),
      needsWorkspace: true,
      run: (chat, args, signal) => chat.commits.run(typedMessage(args), signal),
    },
  ],
  intents: {
    retryCommit: ({ commits, turns }, { attempt }) => turns.exclusively((signal) => commits.tryAgain(attempt, signal)),
  },
  queries: { commitMessage: (chat, { repository }, signal) => draftCommitMessage(chat, repository, signal) },
});
