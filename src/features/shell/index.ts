import { badUsage, type SlashCommand } from "../../chat/commands/slash";
import { defineFeature, type Services } from "../../chat/feature";
import { someOf } from "../../chat/questions";
import { reviewOf } from "../../chat/review";
import { commandAction } from "../../protocol/intents";
import type { Row } from "../../protocol/items";
import { t } from "../../support/l10n";
import { revealInvisible, unfoldRedraws } from "../../support/terminal-text";
import { oneLine } from "../../support/text";
import { ChecksInShell } from "./check-runner";
import { GitBashOffer, shellCommand } from "./choose-shell";
import { Consent } from "./consent";
import { Execution } from "./execution";
import { Gatekeeper } from "./gatekeeper";
import { Installs } from "./installs";
import { Intake } from "./intake";
import type { Job } from "./jobs";
import { permissionsCommand } from "./permissions-command";
import { previewCommand, Previews } from "./preview";
import { Reached } from "./reached";
import { Rules } from "./rules";
import { MAX_TIMEOUT_SECONDS } from "./run-command";
import { Runners } from "./runners";
import { sandboxCommand } from "./sandbox-command";
import { showCommand } from "./show";
import { Commands, USER_COMMAND_SECONDS } from "./shell";
import type { Withholding } from "./withholding";

type Parts = {
  runners: Runners;
  withholding: Withholding;
  intake: Intake;
  reached: Reached;
  execution: Execution;
  shell: Commands;
  consent: Consent;
  checks: ChecksInShell;
  installs: Installs;
  previews: Previews;
  rules: Rules;
  gatekeeper: Gatekeeper;
  offer: GitBashOffer;
};
type Needs = Services<"frontEnd" | "review" | "view" | "briefing"> & Parts;

function row({ id, command, ending }: Job, previews: Previews): Row {
  const output = commandAction(t("Show output"), "jobs", `output ${id}`);
  const preview = previews
    .state()
    .flatMap(({ job }) => (job === id ? commandAction(t("Preview"), "preview", `${id}`) : []));
  const label = `${id}: ${revealInvisible(oneLine(command, 200))}`;
  if (!ending)
    return {
      label,
      detail: t("Running"),
      actions: [...preview, output, commandAction(t("Stop"), "jobs", `stop ${id}`)],
    };
  return {
    label,
    detail: ending.kind === "exit" ? t("Exited with code {0}", ending.code) : t("Stopped"),
    actions: [output],
  };
}

async function stop(chat: Needs, jobs: readonly Job[]): Promise<void> {
  const running = jobs.filter((job) => !job.ending);
  await Promise.all(running.map((job) => job.stop()));
  for (const { id } of running) chat.briefing.tell(`The user stopped job ${id}.`);
  await chat.shell.jobCards.redraw();
  const names = someOf(running.map(({ command }) => oneLine(command, 80)));
  chat.view.notice("jobs-stopped", names ? t("Stopped: {0}", names) : t("There is nothing to stop."));
}

export const jobsCommand: SlashCommand<Needs> = {
  name: "jobs",
  usage: "[output ID | stop ID | stop all]",
  description: () => t("List, read or stop background commands"),
  needsWorkspace: true,
  whileBusy: true,
  complete(chat, args) {
    const jobs = chat.shell.jobs.list();
    return jobs
      .flatMap(({ id, command, ending }) =>
        (ending ? ["output"] : ["output", "stop"]).map((action) => ({ text: `${action} ${id}`, command })),
      )
      .filter(({ text }) => text.startsWith(args))
      .map(({ text, command }) => ({ insert: text, label: text, detail: oneLine(command, 80), kind: "argument" }));
  },
  async run(chat, args) {
    const { jobs, jobCards } = chat.shell;
    const [, action, id] = /^(output|stop)\s+(\d+|(?<=stop\s)all)$/.exec(args.trim()) ?? [];
    if (action === "output") {
      const job = jobs.get(Number(id));
      return chat.frontEnd.open({ kind: "text", title: t("Job {0}", job.id), text: unfoldRedraws(job.output.text()) });
    }
    if (action === "stop") return stop(chat, id === "all" ? jobs.list() : [jobs.get(Number(id))]);
    if (args.trim()) throw badUsage("jobs", jobsCommand.usage);
    if (jobs.list().length === 0) return chat.view.notice("no-jobs", t("No command has run in the background."));
    await jobCards.show(() => ({
      kind: "card",
      title: t("Background commands"),
      rows: jobs.list().map((job) => row(job, chat.previews)),
    }));
  },
};

const tryCommand: SlashCommand<Needs> = {
  name: "try",
  usage: "COMMAND",
  description: () => t("Run your own command on the pending edits, in the sandbox"),
  needsWorkspace: true,
  async run(chat, args, signal) {
    if (!args.trim()) throw badUsage("try", "COMMAND");
    await chat.runners.settle(signal);
    await chat.runners.demandSandbox();
    await reviewOf(chat).proposal.takeInTyping();
    const commands = chat.shell;
    const request = { command: args.trim() };
    const route = await chat.consent.routeInSandbox(await commands.assess(request));
    await commands.runForUser(request, route, MAX_TIMEOUT_SECONDS, signal);
  },
};

const installCommand: SlashCommand<Needs> = {
  name: "install",
  description: () => t("Install the packages that the applied edits need"),
  usage: "[no]",
  needsWorkspace: true,
  async run(chat, args, signal) {
    if (!/^(no)?$/i.test(args.trim())) throw badUsage("install", "[no]");
    await chat.installs.install(!args.trim(), (request) =>
      chat.shell.runForUser(request, "direct", MAX_TIMEOUT_SECONDS, signal),
    );
  },
};

const keepCommand: SlashCommand<Needs> = {
  name: "keep",
  usage: "PATH",
  description: () => t("Add an ignored file or folder that a command wrote to the pending edits"),
  needsWorkspace: true,
  complete: (chat, args) =>
    chat.intake
      .rows()
      .filter(({ path }) => path.startsWith(args))
      .map(({ path }) => ({ insert: path, label: path, kind: "argument" })),
  async run(chat, args) {
    if (!args.trim()) throw badUsage("keep", "PATH");
    await chat.intake.keep(args.trim().replace(/^(["'])(.*)\1$/, "$2"));
  },
};

type PartNeeds = Services<
  | "frontEnd"
  | "identity"
  | "log"
  | "settings"
  | "redact"
  | "workspace"
  | "proposal"
  | "review"
  | "view"
  | "programs"
  | "briefing"
  | "permissions"
  | "config"
  | "questions"
  | "turns"
  | "parts"
>;

function createParts(chat: PartNeeds): Parts {
  const rules = new Rules(chat);
  const gatekeeper = new Gatekeeper({ ...chat, rules });
  const runners = new Runners({ ...chat, gatekeeper });
  const intake = new Intake({ ...chat, runners });
  const reached = new Reached({ ...chat, runners });
  const execution = new Execution({ ...chat, runners, intake, reached });
  const consent = new Consent({ ...chat, runners, rules, execution });
  const checks = new ChecksInShell({
    ...{ ...chat, runners, consent, reached },
    assess: ({ command, folder }) => shell.assess({ command, cwd: folder }),
    runningJobs: () => shell.runningJobs(),
  });
  const shell: Commands = new Commands({ ...chat, runners, intake, execution, consent, checks, gatekeeper });
  const [installs, offer] = [new Installs(chat), new GitBashOffer(chat)];
  return {
    runners,
    withholding: runners.withholding,
    intake,
    reached,
    execution,
    shell,
    consent,
    checks,
    installs,
    rules,
    gatekeeper,
    offer,
    previews: new Previews({ ...chat, runners }, shell.jobs),
  };
}

export const shellFeature = defineFeature({
  create: createParts,
  commands: [
    tryCommand,
    installCommand,
    keepCommand,
    sandboxCommand,
    shellCommand,
    jobsCommand,
    previewCommand,
    permissionsCommand,
    showCommand,
  ],
  slice: {
    key: "shell",
    read: ({ runners, previews, intake, shell }) => ({
      runner: runners.state(),
      ignored: intake.rows(),
      previews: previews.state(),
      runningJobs: shell.runningJobs(),
    }),
  },
  intents: {
    keep: ({ turns, intake }, { path }) => turns.exclusively(() => intake.keep(path)),
    runShell({ review, turns, shell }, { command }) {
      reviewOf({ review });
      return turns.exclusively(async (signal) => {
        await shell.runForUser({ command }, "direct", USER_COMMAND_SECONDS, signal);
      });
    },
  },
  queries: {
    leftOut: ({ intake }) => intake.leftOut(),
    sandbox: ({ runners }) => runners.demandSandbox(),
  },
});
