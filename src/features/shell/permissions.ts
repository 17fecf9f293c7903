import type { Services } from "../../chat/feature";
import { projectSpellings } from "../../log/chat-folder";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import { revealInvisible } from "../../support/terminal-text";
import { approve, changeGrants, changeWaysOut, isApproved, readGrants, type WayOut } from "../../workspace/approvals";
import { chooseShell } from "../../workspace/processes/shells";
import { covers, formatGrant, parseGrant, type Grant } from "./policy/grants";
import { whyGrantCannotWork } from "./policy/questions";
import type { SimpleCommand } from "./policy/script";

type Needs = Services<"frontEnd" | "settings" | "config" | "workspace" | "view" | "questions">;

const INHERITED = "reasonix-grant";
/** `--allow` also takes an MCP tool's name, or `server_*`. */
const MCP_TOOLS = /^[\w-]+_(\*|[\w-]+)$/;

/** The commands that may run in this project without a question. */
export class Permissions {
  private postponed = false;
  private readonly uselessFlags = new Set<string>();

  constructor(private readonly chat: Needs) {}

  private get place(): [home: string, root: string] {
    return [this.chat.frontEnd.home, this.chat.workspace?.roots[0] ?? ""];
  }

  stored(): { grants: Grant[]; waysOut: WayOut[]; problems: string[] } {
    const stored = readGrants(...this.place);
    stored.problems.forEach(this.chat.view.warnOnce);
    return stored;
  }

  fromFlags(): Grant[] {
    return (this.chat.frontEnd.flags?.allow ?? []).filter((text) => !this.uselessFlags.has(text)).map(parseGrant);
  }

  /** Why these words, as they were typed, would never let a command run. */
  async whyUseless(text: string): Promise<string | undefined> {
    const { dialect } = chooseShell(this.chat.settings().shell, this.chat.frontEnd.env);
    const why = await whyGrantCannotWork(text, dialect, this.chat.workspace?.roots ?? []);
    return why && revealInvisible(why);
  }

  async warnOfUselessFlags(): Promise<void> {
    const texts = this.chat.workspace ? (this.chat.frontEnd.flags?.allow ?? []) : [];
    for (const text of texts.filter((entry) => !MCP_TOOLS.test(entry))) {
      // The first command reports a missing shell.
      const why = await this.whyUseless(text).catch(() => undefined);
      if (!why) continue;
      this.uselessFlags.add(text);
      this.chat.view.warnOnce(why);
    }
  }

  /** Reasonix 0.11's grants for this project that the user has yet to keep or drop. */
  inherited(): Grant[] {
    const { projects } = this.chat.config();
    return projectSpellings(...this.place)
      .flatMap((spelling) => projects?.[spelling]?.shellAllowed ?? [])
      .flatMap((text) => (text.trim() ? [parseGrant(text)] : []))
      .filter((grant) => !isApproved(...this.place, INHERITED, formatGrant(grant)));
  }

  all(): Grant[] {
    return [...this.fromFlags(), ...this.stored().grants];
  }

  allows(command: SimpleCommand): boolean {
    return this.all().some((grant) => covers(grant, command));
  }

  /** A grant that cannot be stored must not cost the user the command that they just approved. */
  remember(grants: readonly Grant[]): Promise<void> {
    return this.orWarn(this.add(grants));
  }

  /** Without grants, it is remembered for exactly this line. */
  rememberWayOut(route: WayOut["route"], grants: readonly Grant[], line: string): Promise<void> {
    const ways = grants.length > 0 ? grants.map((words) => ({ route, words: [...words] })) : [{ route, line }];
    return this.orWarn(changeWaysOut(...this.place, (stored) => [...stored, ...ways]));
  }

  add(grants: readonly Grant[]): Promise<void> {
    return changeGrants(...this.place, (stored) => [...stored, ...grants.map((grant) => [...grant])]);
  }

  /** `matches` is given each grant and each way out of the sandbox as it is shown. */
  async revoke(matches: (shown: string) => boolean): Promise<void> {
    await changeGrants(...this.place, (stored) => stored.filter((grant) => !matches(formatGrant(grant))));
    await changeWaysOut(...this.place, (stored) => stored.filter((way) => !matches(formatWayOut(way))));
  }

  /** Asks about the inherited grants the first time that one of them would matter. */
  async confirmInheritedFor(commands: readonly SimpleCommand[], signal: AbortSignal): Promise<void> {
    const matters = (grant: Grant): boolean => commands.some((command) => covers(grant, command));
    if (!this.postponed && this.inherited().some(matters)) await this.confirmInherited(signal);
  }

  async confirmInherited(signal: AbortSignal): Promise<void> {
    const grants = this.inherited();
    if (grants.length === 0) return;
    const { option } = await this.chat.questions.ask(
      {
        topic: "confirm",
        title: t("Keep the commands that you allowed in Reasonix?"),
        detail: t("In this project, commands that start with these words would run without a question."),
        code: revealInvisible(grants.map(formatGrant).join("\n")),
        options: [
          { id: "keep", label: t("Keep them"), role: "yes" },
          { id: "drop", label: t("Drop them") },
          { id: "later", label: t("Not now"), role: "no" },
        ],
      },
      signal,
    );
    this.postponed = true;
    if (option !== "keep" && option !== "drop") return;
    try {
      if (option === "keep") await this.add(grants);
      for (const grant of grants) await approve(...this.place, INHERITED, formatGrant(grant));
    } catch (error) {
      this.chat.view.notice("warning", t("That could not be remembered: {0}", explain(error)));
    }
  }

  private async orWarn(storing: Promise<void>): Promise<void> {
    await storing.catch((error: unknown) => {
      this.chat.view.notice("warning", t("That could not be remembered: {0}", explain(error)));
    });
  }
}

export function formatWayOut({ words, line = "" }: WayOut): string {
  return formatGrant(words ?? parseGrant(line));
}
