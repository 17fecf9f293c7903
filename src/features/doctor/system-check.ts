import type { Services } from "../../chat/feature";
import type { ChatPart, CheckUp } from "../../chat/part";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import { VERSION } from "../../support/version";
import { complaint, runGit } from "../../workspace/git/git";
import { Repository } from "../../workspace/git/repository";
import { orReport, type Report } from "../../workspace/load-text";
import { chooseShell } from "../../workspace/processes/shells";

type Needs = Services<"frontEnd" | "settings" | "workspace" | "apiKey">;

const KEY_CHECK_SECONDS = 10;

/** The key, the shell and git. Each gives its line, or throws what is wrong with it. */
export class SystemCheck implements ChatPart {
  constructor(private readonly chat: Needs) {}

  async checkUp(report: Report, signal: AbortSignal): Promise<CheckUp> {
    const checks: [name: string, check: () => string | Promise<string>][] = [
      [t("Key"), () => this.key(signal)],
      [t("Shell"), () => this.shell()],
      ["git", () => this.git(signal)],
    ];
    const lines = [`Reasonix Pair ${VERSION} · Node ${process.versions.node} · ${process.platform}`];
    for (const [name, check] of checks)
      lines.push(`${name}: ${(await orReport(report, check)) ?? t("see the warnings")}`);
    if (!this.chat.frontEnd.isTrusted()) {
      report(t("Nothing runs in an untrusted workspace. Trust this folder to run commands."));
    }
    return { title: t("System"), lines };
  }

  /** The check costs nothing. */
  private async key(signal: AbortSignal): Promise<string> {
    const { apiKey } = this.chat;
    await apiKey.reload();
    const client = apiKey.client();
    const source = apiKey.source() ?? "";
    const patience = AbortSignal.timeout(KEY_CHECK_SECONDS * 1000);
    try {
      await client.checkKey(AbortSignal.any([signal, patience]));
      return t("accepted, from {0}", source);
    } catch (error) {
      const silent = t("{0} did not answer within {1} s.", client.endpoint.host, KEY_CHECK_SECONDS);
      const cause = patience.aborted ? silent : explain(error);
      throw new Error(`${cause} ${t("The key came from {0}.", source)}`, { cause: error });
    }
  }

  private shell(): string {
    const { file, dialect } = chooseShell(this.chat.settings().shell, this.chat.frontEnd.env);
    return dialect === "other" ? t("{0}, whose syntax is not known, so each command asks", file) : file;
  }

  private async git(signal: AbortSignal): Promise<string> {
    const { frontEnd, workspace } = this.chat;
    const [root] = workspace?.roots ?? [];
    if (!frontEnd.isTrusted()) return t("not started: the workspace is not trusted");
    const result = await runGit(root ?? process.cwd(), frontEnd.env, ["--version"], { signal });
    if (result.code !== 0) throw new Error(complaint(result));
    const version = result.stdout
      .toString()
      .trim()
      .replace(/^git version /, "");
    if (root === undefined) return version;
    // A folder that is no repository is no fault.
    return `${version} · ${await Repository.open(root, frontEnd.env, signal).then(({ top }) => top, explain)}`;
  }
}
