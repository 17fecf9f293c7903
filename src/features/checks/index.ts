// The host proves a change by the project's checks. declared.ts says which they are; subject.ts, what tree Apply would
// leave; prove.ts turns their runs into a finding; and verdicts.ts keeps that true as things change.
//
// The model gets one line that names the checks, and a note when they fail. Both extend the request.
import { badUsage, type SlashCommand } from "../../chat/commands/slash";
import { defineFeature, type Services } from "../../chat/feature";
import { commandAction } from "../../protocol/intents";
import { describeResult, describeVerdict, type Verdict } from "../../protocol/verdict";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { revealInvisible, unfoldRedraws } from "../../support/terminal-text";
import { BranchWatch } from "./branch-watch";
import { DeclaredChecks } from "./declared";
import { Feedback } from "./feedback";
import { Verdicts } from "./verdicts";

type Needs = Services<"frontEnd" | "log" | "view" | "turns" | "programs" | "briefing"> & {
  declared: DeclaredChecks;
  verdicts: Verdicts;
};

type PartNeeds = Services<
  | "frontEnd"
  | "log"
  | "settings"
  | "workspace"
  | "proposal"
  | "review"
  | "parts"
  | "view"
  | "turns"
  | "permissions"
  | "briefing"
  | "questions"
>;

const USAGE = "[add COMMAND | remove COMMAND | list | output | stop]";

function list({ declared, verdicts, view }: Needs): void {
  const checks = verdicts.checks().map((check) => revealInvisible(declared.show(check)));
  if (checks.length > 0) view.notice("checks", t("The checks are: {0}", checks.join("; ")));
  else view.notice("no-checks", t("The project declares no check. /check add COMMAND names one."));
}

/** Where the chat has changed nothing, no card of edits can show it. */
function showWithoutCard({ view }: Needs, verdict: Verdict): void {
  const { title, detail } = describeVerdict(verdict);
  const rows = verdict.checks.map((check) => ({
    label: revealInvisible(check.command),
    detail: describeResult(check),
  }));
  const actions = rows.length > 0 ? [commandAction(t("Show output"), "check", "output")] : [];
  view.show({ kind: "card", title, rows: verdict.reason ? [{ label: detail }, ...rows] : rows, actions });
}

async function showOutput({ verdicts, log, frontEnd }: Needs): Promise<void> {
  const checks = verdicts.state()?.checks ?? [];
  if (checks.length === 0) throw new Failure("not-found", t("The checks have not run on this change."));
  const failuresFirst = checks.toSorted((a, b) => Number(a.outcome === "passed") - Number(b.outcome === "passed"));
  const texts = failuresFirst.map(({ command, output = "" }) => `$ ${command}\n${log.blobs.get(output) ?? ""}`);
  await frontEnd.open({ kind: "text", title: t("Checks"), text: unfoldRedraws(texts.join("\n")) });
}

async function change(chat: Needs, action: string, command: string): Promise<void> {
  const { declared, verdicts, briefing } = chat;
  await declared.choose(({ added }) => {
    if (action === "add") return { added: [...new Set([...added, command])] };
    if (added.includes(command)) return { added: added.filter((each) => each !== command) };
    throw new Failure(
      "not-found",
      t("{0} was not added with /check add. The checks setting replaces the others.", command),
    );
  });
  briefing.changed();
  await verdicts.refresh(true);
  list(chat);
}

const checkCommand: SlashCommand<Needs> = {
  name: "check",
  usage: USAGE,
  description: () => t("Run the project's checks on the change, or say which they are"),
  needsWorkspace: true,
  whileBusy: true,
  complete: ({ declared }, args) =>
    ["add ", "list", "output", "stop", ...declared.choices().added.map((command) => `remove ${command}`)]
      .filter((text) => args !== "" && text.startsWith(args))
      .map((text) => ({ insert: text, label: text, kind: "argument" })),
  async run(chat, args) {
    const [, action = args.trim(), command] = /^(add|remove)\s+([^\0]+)$/.exec(args.trim()) ?? [];
    if (command) return change(chat, action, command);
    if (action === "list") return list(chat);
    if (action === "output") return showOutput(chat);
    if (action === "stop") return chat.verdicts.stop();
    if (action) throw badUsage("check", USAGE);
    chat.programs.roots();
    if (chat.turns.inTurn) throw new Failure("busy", t("The checks run when this turn ends."));
    await chat.verdicts.runNow();
    const verdict = chat.verdicts.state();
    if (verdict?.reason?.code === "no-checks") list(chat);
    else if (verdict && !verdict.card && chat.frontEnd.can.redraw) showWithoutCard(chat, verdict);
  },
};

export const checksFeature = defineFeature({
  create(chat: PartNeeds) {
    const declared = new DeclaredChecks(chat);
    const feedback = new Feedback({ ...chat, declared });
    return { declared, verdicts: new Verdicts({ ...chat, declared, feedback }), branches: new BranchWatch(chat) };
  },
  commands: [checkCommand],
  slice: { key: "verdict", read: ({ verdicts }) => verdicts.state() },
  queries: { verdict: ({ verdicts }, { wait }) => (wait ? verdicts.settled() : verdicts.verdict()) },
});
