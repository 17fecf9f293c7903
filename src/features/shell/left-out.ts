// What the user and the model are told of writes that could not join the proposal.
import path from "node:path";
import type { Services } from "../../chat/feature";
import { namesOf } from "../../proposal/names";
import { isCachePath } from "../../run/cache-folders";
import { CHANGE_LIMITS, type LeftOut } from "../../run/runner";
import { t } from "../../support/l10n";
import { pathWithin } from "../../workspace/boundary";
import { IgnoreRules, repositoryTop } from "../../workspace/ignore";
import type { Workspace } from "../../workspace/workspace";

type Reason = LeftOut["reason"];

/** For the model. */
export const LEFT_OUT: Record<Reason, string> = {
  large: "too large",
  many: "too many files",
  special: "no ordinary file",
  outside: "outside the project",
  raced: "the user saved it meanwhile",
  overtaken: "a later edit clashes with it",
  ignored: "it was ignored before",
  case: "renamed by case alone",
  bound: "holds the path of the checkout",
};

/** Outside the project: whether someone would miss it, unlike a tool's settings or what a repository ignores. */
export function isUsersWork(file: string, programs: Services<"programs">["programs"]): boolean {
  const env = programs.environment();
  const top = repositoryTop(path.dirname(file));
  const name = top && pathWithin(top, file);
  if (!top || !name || top === env.HOME) return !/[\\/]\./.test(file) && !isCachePath(file);
  const rules = IgnoreRules.at(top, { env });
  return !rules.ignores(name, false) && !rules.ignores(name, true);
}

function causeOf(reason: Reason): string {
  switch (reason) {
    case "large":
      return t(
        "A file may have {0} MB. To get it, run the command yourself, with !COMMAND.",
        CHANGE_LIMITS.fileBytes / 2 ** 20,
      );
    case "many":
      return t(
        "One command may change {0} files or {1} MB. Ask for a part at a time, or run it yourself, with !COMMAND.",
        CHANGE_LIMITS.files,
        CHANGE_LIMITS.bytes / 2 ** 20,
      );
    case "special":
      return t("That is no ordinary file.");
    case "case":
      return t("This disk takes the two names for one. Rename it yourself.");
    case "bound":
      return t("That was built for the copy's own path. Apply, and build it yourself, with !COMMAND.");
    case "outside":
      return t(
        "That is outside the project. Open a folder that holds both, or run the command yourself, with !COMMAND.",
      );
    case "raced":
    case "overtaken":
    case "ignored":
      return t("That was changed in another way too. Ask for the command again.");
  }
}

/** One for each cause. */
export function warningsOf(leftOut: readonly LeftOut[], workspace: Workspace): string[] {
  return [...new Set(leftOut.map(({ reason }) => reason))].map((reason) => {
    const files = leftOut.flatMap((each) => (each.reason === reason ? each.file : []));
    const start = files.every((file) => workspace.roots.includes(file))
      ? t("A command's changes could not join the proposal.")
      : t("What a command did to {0} could not join the proposal.", namesOf(workspace, files));
    return `${start} ${causeOf(reason)}`;
  });
}
