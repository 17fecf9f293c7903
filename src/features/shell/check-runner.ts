// Runs the project's checks, as they are written, for the feature that judges by them.
import path from "node:path";
import { Mutex } from "async-mutex";
import {
  HAD_PRIVATE_FILES,
  type Check,
  type CheckLimits,
  type CheckRun,
  type CheckRunner,
  type CleanRun,
  type Site,
  type Surroundings,
} from "../../chat/checking";
import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { allPending, proposalOf } from "../../chat/review";
import { factKey } from "../../log/chat-log";
import { unsavedFiles } from "../../proposal/content";
import { isCachePath } from "../../run/cache-folders";
import { isFolder } from "../../run/files";
import type { Layer, Runner, RunOptions } from "../../run/runner";
import { t } from "../../support/l10n";
import { pathWithin } from "../../workspace/boundary";
import type { PathChange, PathState } from "../../workspace/path-state";
import { OutputBuffer } from "../../workspace/processes/output";
import { quoted, unattended } from "../../workspace/processes/shells";
import type { AssessedCommand, CommandReport, Controls } from "./command";
import type { Consent } from "./consent";
import type { Route } from "./decide";
import { installFor, namesDependencies, type Install } from "./dependencies";
import { runInShell } from "./output";
import type { Reached } from "./reached";
import type { Runners } from "./runners";
import { surroundingsOf, toolchainOf } from "./surroundings";

type Needs = Services<"frontEnd" | "log" | "review" | "parts" | "programs"> & {
  runners: Runners;
  consent: Consent;
  reached: Reached;
  assess(check: Check): Promise<AssessedCommand>;
  runningJobs(): number;
};

/** Set once anything but a check could write in the model's tree. Not all that it leaves can be listed, such as a link. */
const WORKED_IN = factKey<true>("sandboxWorkedIn");
const STAND_IN: PathState = { kind: "file", bytes: Buffer.from("\n") };
/** Any path that is looked up in the folder leads through it. */
const NO_FOLDER: PathState = { kind: "link", target: "left-out-of-this-run" };
const KEPT_OUTPUT = 1_000_000;
const INSTALL_FAILED = "reasonix-pair: the install failed";
/** Behind the wall, retries would only wait for a network that is not there. */
const NO_RETRIES = "npm_config_fetch_retries=0 npm_config_prefer_offline=true PIP_RETRIES=0 UV_HTTP_RETRIES=0";
/** Among what `isCachePath` takes, these hold code that a check runs. */
const PACKAGES =
  /^(.*?(^|\/)(node_modules|bower_components|\.?venv|(site|dist)-packages|\.bundle|\.yarn|\.[tn]ox)(\/(@[^/]+\/)?[^/]+)?)/;
const TOOL_CACHE =
  /(^|\/)(__pycache__|\.cache|\.vite(-temp)?|\.vitest|node-compile-cache|\.npm\/_(logs|update-notifier[\w-]*))(\/|$)/;

export class ChecksInShell implements ChatPart, CheckRunner {
  readonly checkRunner = this;
  /** The clean tree shows one change at a time. */
  private readonly cleanTree = new Mutex();
  /** A check has failed to rename a folder. */
  private renames = false;

  constructor(private readonly chat: Needs) {}

  hasSandbox(): Promise<boolean> {
    return this.chat.runners.hasSandbox();
  }

  isConfined(): boolean {
    return this.chat.runners.cleanTrees.traits.confined;
  }

  surroundings(): Surroundings {
    return surroundingsOf(this.chat);
  }

  toolchainOf(checks: readonly Check[]): string {
    return toolchainOf(checks, this.chat.frontEnd.env);
  }

  needInstall(changes: readonly PathChange[]): string[] {
    const needsAny = this.installsFor(changes).length > 0;
    return needsAny ? changes.map(({ file }) => file).filter(namesDependencies) : [];
  }

  async inCleanTree(
    check: Check,
    changes: readonly PathChange[],
    limits: CheckLimits,
    how: CleanRun = {},
  ): Promise<CheckRun> {
    const installs = this.installsFor(changes);
    const first = installs.map(({ cwd, command }) => {
      return `(cd${quoted([cwd], "bash")} && export ${NO_RETRIES} && ${command}) || { echo "${INSTALL_FAILED}"; exit 1; }\n`;
    });
    const layer = new Map(changes.map(({ file, after }) => [file, after]));
    for (const file of how.standIns ?? []) layer.set(file, isFolder(file) ? NO_FOLDER : STAND_IN);
    const more = { ...how, watched: () => how.standIns ?? [], thorough: how.thorough || this.renames };
    const trees = this.chat.runners[how.withheld ? "withheldTrees" : "cleanTrees"];
    const run = await this.cleanTree.runExclusive(() => this.run(trees, check, layer, limits, first.join(""), more));
    if (run.couldNotRename && !more.thorough) {
      this.renames = true;
      return this.inCleanTree(check, changes, limits, how);
    }
    const hasFailed = installs.length > 0 && run.output.includes(INSTALL_FAILED);
    return hasFailed ? { ...run, failedInstall: installs.map(({ command }) => command).join("; ") } : run;
  }

  expect(): void {
    const { runners } = this.chat;
    const getReady = (isThere: boolean): void =>
      void (isThere && runners.cleanTrees.expect(proposalOf(this.chat).commits.pending()));
    runners.hasSandbox().then(getReady, () => {});
  }

  async extras(): Promise<string[]> {
    const { sandbox } = this.chat.runners;
    const { workspace } = proposalOf(this.chat);
    const written = [...(await sandbox.ignoredFiles()), ...(await sandbox.strayFiles())].map(({ file }) => file);
    const names = written.flatMap((file) => {
      const root = workspace.roots.find((each) => pathWithin(each, file) !== undefined);
      const name = root ? workspace.display(file) : file;
      if (TOOL_CACHE.test(name)) return [];
      return PACKAGES.exec(name)?.[1] ?? (root && isCachePath(path.relative(root, file)) ? [] : name);
    });
    const typedIn = [...unsavedFiles(workspace).keys()].map((file) =>
      t("the unsaved typing in {0}", workspace.display(file)),
    );
    const jobs = this.chat.runningJobs() > 0 ? [t("a command that runs in the background")] : [];
    // What is in the project comes first, as the likelier cause.
    const sorted = [...new Set(names)].sort((a, b) => Number(path.isAbsolute(a)) - Number(path.isAbsolute(b)));
    const named = [...typedIn, ...jobs, ...sorted];
    return named.length === 0 && this.chat.log.lastingFact(WORKED_IN)
      ? [t("what commands left in the sandbox")]
      : named;
  }

  async inModelsTree(check: Check, limits: CheckLimits): Promise<CheckRun> {
    const layer = await proposalOf(this.chat).overlay().layer();
    return this.run(this.chat.runners.sandbox, check, layer, limits, "", { withheld: true });
  }

  async mayRunOnRealFiles(check: Check, asking?: AbortSignal): Promise<boolean> {
    const { frontEnd, consent } = this.chat;
    if (frontEnd.flags?.sandbox) return false;
    const isGiven = frontEnd.flags?.checks?.includes(check.command) && allPending(proposalOf(this.chat)).length === 0;
    return isGiven || consent.allowsCheck(await this.chat.assess(check), asking);
  }

  onRealFiles(check: Check, limits: CheckLimits): Promise<CheckRun> {
    return this.run(this.chat.runners.realFiles, check, new Map(), limits);
  }

  /** Runs a command of the model's or the user's, which may happen to be a check. */
  async watch(
    assessed: AssessedCommand,
    route: Route,
    controls: Controls,
    run: (controls: Controls) => Promise<CommandReport>,
  ): Promise<CommandReport> {
    const { log, parts } = this.chat;
    if (assessed.assessment.readOnly) return run(controls);
    const judge = parts.find((part) => part.isCheck);
    const command = { command: assessed.command.trim(), folder: assessed.folder };
    const mayCount = !assessed.background && (route === "direct" || !log.lastingFact(WORKED_IN));
    if (!mayCount || !judge?.isCheck?.(command)) {
      if (route !== "direct" && !log.lastingFact(WORKED_IN)) log.setFact(WORKED_IN, true);
      const report = await run(controls);
      if (!assessed.background && !report.changedFiles) judge?.afterCommand?.(command, report.ending);
      return report;
    }
    const site = await this.siteOf(assessed, route);
    const after = site && (await judge.beforeCheck?.(command, site));
    const output = new OutputBuffer(KEPT_OUTPUT);
    const onText = (text: string): void => {
      output.add(text);
      controls.onText(text);
    };
    const report = await run({ ...controls, onText });
    if (!report.changedFiles)
      await after?.({ ending: report.ending, output: output.text(), obstacle: report.obstacle, doubt: report.doubt });
    return report;
  }

  /** Undefined unless it sees just what Apply would leave. */
  private async siteOf({ assessment }: AssessedCommand, route: Route): Promise<Site | undefined> {
    if (route === "direct") return allPending(proposalOf(this.chat)).length === 0 ? "real" : undefined;
    if (route !== "sandbox" || assessment.reach?.length) return undefined;
    if (await this.chat.runners.withholding.isAtWork()) return undefined;
    return (await this.extras()).length === 0 ? "sandbox" : undefined;
  }

  private installsFor(changes: readonly PathChange[]): Install[] {
    const { workspace } = proposalOf(this.chat);
    const textOf = (state: PathState | undefined): string => (state?.kind === "file" ? state.bytes.toString() : "");
    const installs = changes.flatMap(({ file, before, after }) => {
      if (!namesDependencies(file)) return [];
      const texts = { file, before: textOf(before), after: textOf(after) };
      return installFor(texts, workspace.rootOf(file) ?? path.dirname(file), this.chat.frontEnd.env) ?? [];
    });
    return [...new Map(installs.map((install) => [`${install.cwd}\0${install.command}`, install])).values()];
  }

  private async run(
    runner: Pick<Runner, "traits" | "run">,
    check: Check,
    layer: Layer,
    limits: CheckLimits,
    first = "",
    more: CleanRun & Pick<RunOptions, "watched"> = {},
  ): Promise<CheckRun & { couldNotRename?: boolean }> {
    const { programs, consent } = this.chat;
    const assessed = await this.chat.assess(check);
    const { privateTree } = runner.traits;
    const options: Omit<RunOptions, "onData"> = {
      // On the real files, what the user does meanwhile would pass for the check's doing.
      writes: privateTree ? "drop" : "none",
      git: proposalOf(this.chat).commits.pending(),
      ...more,
      network: privateTree && (await consent.routeInSandbox(assessed)) === "network",
    };
    const { withholding } = this.chat.runners;
    const env = unattended(programs.environment(), false);
    const launch = {
      shell: assessed.shell,
      cwd: check.folder,
      command: first + check.command,
      env: more.withheld ? withholding.environment(env, false) : env,
      mask: await programs.mask(),
    };
    const output = new OutputBuffer(KEPT_OUTPUT);
    const warning = privateTree && !more.withheld && (await withholding.isAtWork()) ? HAD_PRIVATE_FILES : "";
    const { ending, obstacle, doubt, unread } = await runInShell(
      launch,
      { ...limits, onText: (text) => output.add(text) },
      ({ file, args, cwd, env: variables, ...given }) =>
        this.chat.reached.watching(runner, options, (more) =>
          runner.run({ file, args, cwd, env: variables }, layer, { ...given, ...options, ...more }),
        ),
    );
    return {
      ending,
      output: warning + output.text(),
      obstacle: obstacle?.evidence,
      doubt,
      unread,
      couldNotRename: obstacle?.kind === "rename",
    };
  }
}
