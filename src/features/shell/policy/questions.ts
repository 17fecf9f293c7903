// What still needs the user's word when commands otherwise run by themselves. Each `ask` function gives
// undefined for "run it", or the assessment with only the reasons to ask, ready for the question.
import { t } from "../../../support/l10n";
import type { Dialect } from "../../../workspace/processes/shells";
import type { StoredFile } from "../../../workspace/secrets/in-git";
import { covers, parseGrant } from "./grants";
import { judge, type Assessment } from "./judge";

/** The sandbox changes nothing real, so only what the model would get to read matters. */
export function askInSandbox(assessment: Assessment): Assessment | undefined {
  const problems = (assessment.reach ?? []).filter((reach) => reach.private);
  return problems.length > 0 ? { ...assessment, problems, loss: undefined } : undefined;
}

/** On a copy with no wall, what a command does outside it is real. */
export function askUnconfined(assessment: Assessment): Assessment | undefined {
  const problems = (assessment.reach ?? []).filter((reach) => reach.private || reach.vacant);
  return problems.length > 0 || assessment.remote ? { ...assessment, problems, loss: undefined } : undefined;
}

/** Under "apply and run the rest of this task": secrets, paths outside the workspace, and git that destroys work. */
export function askDuringTask(assessment: Assessment): Assessment | undefined {
  const problems = assessment.reach ?? [];
  return problems.length > 0 || assessment.loss ? { ...assessment, problems } : undefined;
}

/** The secret files that a command names, on disk and in git, for the mask over its output. */
export function secretFilesOf({ problems, reach = [] }: Assessment): (string | StoredFile)[] {
  return [...problems, ...reach].flatMap((problem) =>
    problem.kind === "secret" ? [problem.path, ...(problem.stored ? [problem.stored] : [])] : [],
  );
}

/** Why a grant, as the user typed it, would never let a command run; undefined for one that works. */
export async function whyGrantCannotWork(
  text: string,
  dialect: Dialect,
  roots: readonly string[],
): Promise<string | undefined> {
  if (dialect === "other") {
    return t(
      "{0} cannot be allowed: commands in this shell always ask. Set the shell to bash, zsh or PowerShell.",
      text,
    );
  }
  const grant = parseGrant(text);
  const { steps, problems, loss } = await judge(text.replace(/(?<=\S)\s+\*\s*$/, ""), dialect, roots);
  const [step, second] = steps;
  if (second) return t("{0} cannot be allowed: it is several commands. Allow each one by itself.", text);
  if (step ? step.command.words.some(({ glob }) => glob) : /^\S*[*?]\S*$/.test(text.trim())) {
    return t(
      "{0} cannot be allowed: wildcards do not work here. Give a command's first words, such as npm test.",
      text,
    );
  }
  if (loss) return t("{0} cannot be allowed: git that can destroy work always asks.", text);
  const named = problems.find((problem) => problem.kind !== "unproved");
  if (named?.kind === "secret")
    return t("{0} cannot be allowed: a command that names a secret file always asks.", text);
  if (named) return t("{0} cannot be allowed: a command that reaches outside the workspace always asks.", text);
  if (step && covers(grant, step.command)) return undefined;
  return t(
    "{0} cannot be allowed: give a command's first words, such as npm test, with no $, ~, backslash or redirection.",
    text,
  );
}
