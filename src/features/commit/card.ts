import type { FileChoice, QuestionBody, QuestionOption } from "../../protocol/state";
import { t } from "../../support/l10n";
import { revealInvisible } from "../../support/terminal-text";
import { describeConcern, type CommitCandidate, type Survey } from "./survey";

/** Holds the message until it is committed or the user cancels. */
export const MESSAGE_BOX = "commit";

export const UNTICKED_BOX = "commit-unticked";

export const cancel = (): QuestionOption => ({ id: "cancel", label: t("Cancel"), role: "no" });

/** What raises a concern goes in only where the user ticks it. */
export function isUsual({ concern, required }: CommitCandidate): boolean {
  return required || concern === undefined;
}

/** Whether `/commit "message"` could do something that the user does not expect. */
export function maySurprise({ entries, omissions }: Survey): boolean {
  const partlyStaged = entries.some(({ staged }) => staged) && entries.some(({ staged }) => !staged);
  return partlyStaged || omissions.length > 0 || entries.some(({ concern }) => concern);
}

interface Card {
  found: Survey;
  chosen: ReadonlySet<string>;
  /** The paths that this chat has changed. */
  own: ReadonlySet<string>;
  message: string;
  warnings: readonly string[];
}

export function commitCard({ found, chosen, own, message, warnings }: Card): QuestionBody {
  const { entries, omissions } = found;
  const staged = new Set(entries.flatMap((entry) => (entry.staged ? entry.path : [])));
  const rows = entries.map((entry): FileChoice["rows"][number] => ({
    id: entry.id,
    label: revealInvisible(entry.path).replaceAll("\n", "\\n"),
    letter: entry.letter,
    note: entry.staged
      ? t("staged")
      : staged.has(entry.path) && entry.concern !== "untracked"
        ? t("with what is not staged")
        : undefined,
    warning: entry.concern && describeConcern(entry.concern),
    chosen: entry.required || chosen.has(entry.id),
    required: entry.required,
  }));
  const set = (label: string, matches: (entry: CommitCandidate) => boolean): FileChoice["sets"] => {
    const ids = entries.flatMap((entry) => (entry.required || matches(entry) ? entry.id : []));
    return entries.some(matches) && ids.length < entries.length ? [{ label, ids }] : [];
  };
  const sets = [
    ...set(t("Only this chat's"), (entry) => own.has(entry.path) && isUsual(entry)),
    ...set(t("Only staged"), (entry) => entry.staged),
  ];
  return {
    topic: "confirm",
    title: t("Commit these files?"),
    warning: [...warnings, ...omissions].join("\n") || undefined,
    files: rows.length > 0 ? { rows, sets, keptAs: UNTICKED_BOX } : undefined,
    input: { value: message, placeholder: t("Commit message"), multiline: true, required: true },
    keptAs: MESSAGE_BOX,
    options: [{ id: "commit", label: t("Commit"), role: "yes" }, cancel()],
  };
}
