import { LISTED_FILES, someOf } from "../../chat/questions";
import { taskOption } from "../../chat/permissions";
import type { FileChange } from "../../protocol/items";
import type { QuestionBody, QuestionOption } from "../../protocol/state";
import { t } from "../../support/l10n";
import { revealInvisible } from "../../support/terminal-text";
import { oneLine } from "../../support/text";
import type { Loss } from "./policy/dangers";
import { formatGrant, type Grant } from "./policy/grants";
import type { Verdict } from "./policy/judge";

/** What the user is asked about a command. */
export interface Asking {
  /** To run it on the real files; to let it read something private in the sandbox; or to let it out. */
  about: "run" | "read" | "network" | "direct";
  command: string;
  /** Where that is not the first root. */
  folder?: string;
  verdict: Verdict;
  /** The lines that say why it comes to a question. */
  why: (string | false | undefined)[];
  /** What "Always allow" would remember; empty where it is not offered. */
  grants: readonly Grant[];
  /** For a way out of the sandbox: whether it can be remembered, by `grants` or else as this very line. */
  remembers?: boolean;
  /** Nothing may change, so there is no way to the real files. */
  planMode?: boolean;
  pending: readonly FileChange[];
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

function warnings({ about, verdict, grants, pending, autoApply, atStake, display }: Asking): string[] {
  const paths = (kind: "secret" | "outside"): string[] => [
    ...new Set(verdict.problems.flatMap((problem) => (problem.kind === kind ? [problem.path] : []))),
  ];
  const [secret, outside] = [paths("secret"), paths("outside")];
  return [
    verdict.loss && lossWarning(verdict.loss, atStake),
    secret.length > 0 &&
      t("It names a file with secrets: {0}. Their values are masked in the output.", someOf(secret.map(display))),
    outside.length > 0 && t("It reaches outside the workspace: {0}", someOf(outside)),
    ...(about === "network" ? [] : applyWarnings(pending)),
    about === "run" &&
      autoApply &&
      grants.length > 0 &&
      t("Auto-apply is on, so a remembered command runs the model's code unseen."),
  ].filter((warning) => typeof warning === "string");
}

function onRealFiles({ grants, pending, verdict }: Asking): QuestionOption[] {
  const names = revealInvisible(grants.map(formatGrant).join(", "));
  const remembered = t("In this project. /permissions takes it back.");
  const always = (id: string, label: string): QuestionOption[] => (names ? [{ id, label, detail: remembered }] : []);
  const task = verdict.loss ? [] : [taskOption(t("Apply and run for this task"))];
  if (pending.length === 0)
    return [{ id: "run", label: t("Run"), role: "yes" }, ...always("always", t("Always allow {0}", names)), ...task];
  return [
    { id: "apply", label: t("Apply and run"), role: "yes" },
    ...task,
    ...always("apply-always", t("Apply, and always allow {0}", names)),
    { id: "run", label: t("Run without applying"), detail: t("It sees the files without the pending edits.") },
  ];
}

function waysOut({ about, grants, remembers, pending, planMode }: Asking): QuestionOption[] {
  const names = revealInvisible(grants.map(formatGrant).join(", ")) || t("this command");
  // A yes to the network applies nothing, so there the warning stands with the answers that do.
  const warning = (about === "network" && applyWarnings(pending).join("\n")) || undefined;
  const network: QuestionOption = {
    id: "network",
    label: t("Allow the network"),
    detail: t("It stays in the sandbox, and can send out whatever it can read."),
  };
  const direct: QuestionOption = {
    id: "direct",
    label: pending.length > 0 ? t("Apply and run for real") : t("Run for real"),
    detail: t("Outside the sandbox. /undo takes back what it changes in the project."),
    warning,
  };
  const always = {
    network: { id: "always-network", label: t("Always allow the network for {0}", names) },
    direct: {
      id: "always-direct",
      label: t("Always run {0} for real", names),
      detail: t("Pending edits are then applied unseen. /permissions takes it back."),
      warning,
    },
  };
  const [asked, other] = about === "network" ? [network, direct] : [direct, network];
  return [
    { ...asked, role: "yes" },
    ...(remembers ? [about === "network" ? always.network : always.direct] : []),
    ...(planMode ? [] : [other]),
    ...(remembers && !planMode && about === "network" ? [always.direct] : []),
  ];
}

export function commandQuestion(asking: Asking): QuestionBody {
  const { about, folder } = asking;
  const titles = {
    run: t("Run this command?"),
    read: t("Run this command?"),
    network: t("This command needs the network"),
    direct: t("This command needs to leave the sandbox"),
  };
  const confined: QuestionOption = { id: "sandbox", label: t("Run in the sandbox"), role: "yes" };
  const options = about === "run" ? onRealFiles(asking) : about === "read" ? [confined] : waysOut(asking);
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
