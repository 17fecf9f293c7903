import { LISTED_FILES, someOf } from "../../chat/questions";
import { taskOption } from "../../chat/permissions";
import type { FileChange } from "../../protocol/items";
import type { QuestionBody, QuestionOption } from "../../protocol/state";
import { t } from "../../support/l10n";
import { revealInvisible } from "../../support/terminal-text";
import { oneLine } from "../../support/text";
import type { Loss } from "./policy/dangers";
import type { Ask, Option } from "./decide";
import { formatRule } from "./rules";

/** What the user is asked about a command. */
export interface Asking extends Ask {
  command: string;
  /** Where that is not the first root. */
  folder?: string;
  /** The lines that say why it comes to a question. */
  why: readonly string[];
  autoApply: boolean;
  /** The files whose uncommitted work is at stake. */
  atStake: readonly string[];
  display(file: string): string;
}

function lossWarning(loss: Loss, atStake: readonly string[]): string {
  if (loss === "history") return t("Commits or stashed work can be lost for good.");
  if (atStake.length === 0) return t("Any uncommitted work that this touches will be lost.");
  return t("Uncommitted work will be lost where this touches it: {0}", someOf(atStake));
}

function applyWarnings(pending: readonly FileChange[]): string[] {
  if (pending.length === 0) return [];
  const flagged = pending.filter(({ warning }) => warning).slice(0, LISTED_FILES);
  return [
    t("Applying runs the model's code, reviewed or not. Pending: {0}", someOf(pending.map(({ path }) => path))),
    ...flagged.map(({ path, warning }) => `${someOf([path])}: ${revealInvisible(warning ?? "")}`),
  ];
}

function warnings({ about, ask, assessment, pending, autoApply, atStake, display }: Asking): string[] {
  const paths = (kind: "secret" | "outside"): string[] => [
    ...new Set(assessment.problems.flatMap((problem) => (problem.kind === kind ? [problem.path] : []))),
  ];
  const [secret, outside] = [paths("secret"), paths("outside")];
  return [
    assessment.loss && lossWarning(assessment.loss, atStake),
    secret.length > 0 &&
      t("It names a file with secrets: {0}. Their values are masked in the output.", someOf(secret.map(display))),
    outside.length > 0 && t("It reaches outside the workspace: {0}", someOf(outside)),
    about === "unconfined" &&
      assessment.remote &&
      t("It reaches a git remote with your credentials, and can send commits that you have not reviewed."),
    ...(about === "network" ? [] : applyWarnings(pending)),
    about === "run" &&
      autoApply &&
      ask.some(({ id }) => id.endsWith("always")) &&
      t("Auto-apply is on, so a remembered command runs the model's code unseen."),
  ].filter((warning) => typeof warning === "string");
}

function wording({ id, adds = [] }: Option, { about, pending }: Asking): Omit<QuestionOption, "id"> {
  const names =
    revealInvisible(adds.flatMap((rule) => (rule.words ? formatRule(rule) : [])).join(", ")) || t("this command");
  const remembered = t("In this project. /permissions takes it back.");
  // A yes to the network applies nothing, so there the warning stands with the answers that do.
  const warning = (about === "network" && applyWarnings(pending).join("\n")) || undefined;
  switch (id) {
    case "run":
      return pending.length === 0
        ? { label: t("Run") }
        : { label: t("Run without applying"), detail: t("It sees the files without the pending edits.") };
    case "apply":
      return { label: t("Apply and run") };
    case "always":
      return { label: t("Always allow {0}", names), detail: remembered };
    case "apply-always":
      return { label: t("Apply, and always allow {0}", names), detail: remembered };
    case "task":
      return taskOption(t("Apply and run for this task"));
    case "sandbox":
      return { label: t("Run in the sandbox") };
    case "network":
      return {
        label: t("Allow the network"),
        detail: t("It stays in the sandbox, and can send out whatever it can read."),
      };
    case "always-network":
      return { label: t("Always allow the network for {0}", names) };
    case "direct":
      return {
        label: pending.length > 0 ? t("Apply and run for real") : t("Run for real"),
        detail: t("Outside the sandbox. /undo takes back what it changes in the project."),
        warning,
      };
    case "always-direct":
      return {
        label: t("Always run {0} for real", names),
        detail: t("Pending edits are then applied unseen. /permissions takes it back."),
        warning,
      };
  }
}

export function commandQuestion(asking: Asking): QuestionBody {
  const { about, folder } = asking;
  const titles = {
    run: t("Run this command?"),
    read: t("Run this command?"),
    unconfined: t("Run this command?"),
    network: t("This command needs the network"),
    direct: t("This command needs to leave the sandbox"),
  };
  const options = asking.ask.map((option, index): QuestionOption => {
    return { id: option.id, ...wording(option, asking), ...(index === 0 && { role: "yes" }) };
  });
  const lines = [folder && t("In the folder {0}", folder), ...asking.why];
  return {
    topic: "command",
    title: titles[about],
    code: revealInvisible(asking.command),
    detail: lines.flatMap((line) => (line ? revealInvisible(oneLine(line, 500)) : [])).join("\n") || undefined,
    warning: warnings(asking).join("\n") || undefined,
    options: [...options, { id: "deny", label: t("Deny"), role: "no", asksText: t("Tell the model why (optional)") }],
  };
}
