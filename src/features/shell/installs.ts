import path from "node:path";
import { Mutex } from "async-mutex";
import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { someOf } from "../../chat/questions";
import { factKey } from "../../log/chat-log";
import type { AppliedFile } from "../../proposal/deciding";
import { commandAction } from "../../protocol/intents";
import { noticeItem } from "../../protocol/items";
import { t } from "../../support/l10n";
import { commandSubject, type CommandRequest } from "./command";
import { installFor, lockfileOf, namesDependencies, type AppliedText, type Install } from "./dependencies";

type Needs = Services<"frontEnd" | "log" | "proposal" | "view">;

/** The packages that the user has installed at our offer, or said that they do not need. */
const SETTLED = factKey<string[]>("settledPackages");
const NOTICE = "install";

/** Offers to install what the applied manifests and lockfiles ask for, for as long as the project lacks it. */
export class Installs implements ChatPart {
  private offered = "";
  private readonly working = new Mutex();

  constructor(private readonly chat: Needs) {}

  async start(): Promise<void> {
    const { proposal, frontEnd, view } = this.chat;
    let known = frontEnd.flags?.scripted ? this.manifests().join() : "";
    const follow = async (): Promise<void> => {
      const was = known;
      known = this.manifests().join();
      if (this.offered || known !== was) await view.warnOnFailure(async () => void (await this.offer()));
    };
    proposal?.onChange(() => void follow());
    await follow();
  }

  async beforeMessage(): Promise<void> {
    if (this.offered) await this.offer();
  }

  async afterApply(files: readonly AppliedFile[]): Promise<void> {
    const { proposal, log, view } = this.chat;
    const named = files.map(({ file }) => file).filter(namesDependencies);
    if (!proposal || named.length === 0) return;
    if (log.lastingFact(SETTLED)?.length) log.setFact(SETTLED, []);
    const { workspace } = proposal;
    for (const applied of await this.appliedTexts(named)) {
      const isPending = (file: string): boolean => proposal.overlay().isPending(file);
      const lockfile = lockfileOf(applied, this.rootOf(applied.file), isPending);
      const isBehind = (): boolean =>
        lockfile !== undefined &&
        proposal.applied.files().includes(applied.file) &&
        (isPending(lockfile) || !proposal.applied.files().includes(lockfile));
      if (!lockfile || !isBehind()) continue;
      const [manifest, lock] = [workspace.display(applied.file), workspace.display(lockfile)];
      const text = t("The dependencies in {0} were applied, but {1} was not, so the two may disagree.", manifest, lock);
      view.keepWhile(view.show(noticeItem("lockfile-behind", text), `lockfile-${manifest}`), isBehind);
    }
    await this.offer();
  }

  /** Runs only what has been shown. `run` gives whether the command failed. */
  async install(wanted: boolean, run: (request: CommandRequest) => Promise<boolean>): Promise<void> {
    const { log, view, frontEnd } = this.chat;
    const shown = this.offered;
    const installs = await this.offer();
    if (installs.length === 0) return view.notice("nothing-to-install", t("The applied edits need nothing installed."));
    if (shown !== this.offered && !frontEnd.flags?.scripted) return;
    for (const install of installs) {
      if (wanted && (await run(this.requestFor(install)))) break;
      log.setFact(SETTLED, [...(log.lastingFact(SETTLED) ?? []), ...install.packages]);
    }
    await this.offer();
  }

  private async offer(): Promise<Install[]> {
    const { view } = this.chat;
    const installs = await this.working.runExclusive(() => this.needed());
    const packages = someOf([...new Set(installs.flatMap((install) => install.packages))]);
    const lines = installs.map((install) => someOf([commandSubject(this.requestFor(install))])).join("; ");
    const text =
      lines && t("The applied edits need packages that are not installed: {0}. To get them: {1}", packages, lines);
    if (text === this.offered) return installs;
    this.offered = text;
    const actions = [commandAction(t("Install them"), "install"), commandAction(t("Not needed"), "install", "no")];
    if (text) view.keepWhile(view.show(noticeItem("install-needed", text, actions), NOTICE), () => !!this.offered);
    view.redraw();
    return installs;
  }

  /** One for each command and folder. */
  private async needed(): Promise<Install[]> {
    const { frontEnd, log } = this.chat;
    const settled = log.lastingFact(SETTLED) ?? [];
    const installs = new Map<string, Install>();
    for (const applied of await this.appliedTexts(this.manifests())) {
      const install = installFor(applied, this.rootOf(applied.file), frontEnd.env);
      if (!install || install.packages.every((name) => settled.includes(name))) continue;
      const key = `${install.cwd}\0${install.command}`;
      installs.set(key, { ...install, packages: [...(installs.get(key)?.packages ?? []), ...install.packages] });
    }
    return [...installs.values()];
  }

  /** And lockfiles. */
  private manifests(): string[] {
    return this.chat.proposal?.applied.files().filter(namesDependencies) ?? [];
  }

  private async appliedTexts(files: readonly string[]): Promise<AppliedText[]> {
    const diffs = await Promise.all(files.map(async (file) => this.chat.proposal?.applied.diffs(undefined, file)));
    return diffs
      .flatMap((each) => each ?? [])
      .map(({ change, before, after }) => ({ file: change.file, before, after, isMoved: change.operation === "move" }));
  }

  private rootOf(file: string): string {
    return this.chat.proposal?.workspace.rootOf(file) ?? path.dirname(file);
  }

  private requestFor({ command, cwd }: Install): CommandRequest {
    const workspace = this.chat.proposal?.workspace;
    return { command, cwd: cwd === workspace?.roots[0] ? undefined : workspace?.display(cwd) };
  }
}
