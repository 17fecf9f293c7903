import type { Services } from "../../chat/feature";
import type { ChatPart, CheckUp } from "../../chat/part";
import { projectSpellings } from "../../log/chat-folder";
import { parseService } from "../../support/endpoints";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import { revealInvisible } from "../../support/terminal-text";
import { approvalsFile, approve, changeRules, isApproved, readRules } from "../../workspace/approvals";
import { chooseShell } from "../../workspace/processes/shells";
import type { Rule } from "./decide";
import { formatGrant, parseGrant } from "./policy/grants";
import { whyGrantCannotWork } from "./policy/questions";

type Needs = Services<"frontEnd" | "settings" | "config" | "workspace" | "view" | "questions" | "permissions">;

const INHERITED = "reasonix-grant";
/** `--allow` also takes an MCP tool's name, or `server_*`. */
const MCP_TOOLS = /^[\w-]+_(\*|[\w-]+)$/;

/** As the user would type it. */
export function formatRule({ words, line = "", place }: Pick<Rule, "words" | "line" | "place">): string {
  return formatGrant(words ?? (place ? [place] : parseGrant(line)));
}

/** The one list of what may run in this project without a question, wherever each rule comes from. */
export class Rules implements ChatPart {
  private readonly uselessFlags = new Set<string>();
  private forChat: Rule[] = [];

  constructor(private readonly chat: Needs) {}

  private get place(): [home: string, root: string] {
    return [this.chat.frontEnd.home, this.chat.workspace?.roots[0] ?? ""];
  }

  list(): Rule[] {
    const { frontEnd, config, permissions, view } = this.chat;
    const { rules, problems } = readRules(...this.place);
    problems.forEach(view.warnOnce);
    const named = (source: "flag" | "inherited", texts: readonly string[]): Rule[] =>
      texts.flatMap((text) => (text.trim() ? { source, allows: "run", words: parseGrant(text) } : []));
    // Reasonix 0.11's grants for this project, until the user has kept or dropped them.
    const { projects } = config();
    const inherited = projects ? projectSpellings(...this.place).flatMap((it) => projects[it]?.shellAllowed ?? []) : [];
    return [
      ...rules.map((rule): Rule => ({ source: "stored", ...rule })),
      ...named("flag", frontEnd.flags?.allow?.filter((text) => !this.uselessFlags.has(text)) ?? []),
      ...this.placesByFlag(),
      ...this.forChat,
      ...named("inherited", inherited).filter((rule) => !isApproved(...this.place, INHERITED, formatRule(rule))),
      ...(permissions.now().runsTask ? [{ source: "task" as const }] : []),
    ];
  }

  places(kind: "reach" | "registry"): string[] {
    return [...new Set(this.list().flatMap(({ allows, place }) => (allows === kind && place) || []))];
  }

  problems(): string[] {
    return readRules(...this.place).problems;
  }

  /** The first words of what runs on the real files without a question. */
  granted(): string {
    const rules = this.list().filter(({ allows }) => allows === "run");
    const from = (wanted: Rule["source"]): Rule[] => rules.filter(({ source }) => source === wanted);
    return [...from("flag"), ...from("stored")].map(formatRule).join(", ");
  }

  async add(rules: readonly Rule[]): Promise<void> {
    if (rules.some(({ source }) => source === "task")) this.chat.permissions.letTaskRun();
    this.forChat.push(...rules.filter(({ source }) => source === "chat"));
    const lasting = rules.flatMap(({ source, allows, ...names }) =>
      allows && source !== "chat" ? { allows, ...names } : [],
    );
    if (lasting.length > 0) await changeRules(...this.place, (stored) => [...stored, ...lasting]);
  }

  /** A rule that cannot be stored must not cost the user the command that they just approved. */
  addOrWarn(rules: readonly Rule[]): Promise<void> {
    const keep = (error: unknown): never => {
      this.forChat.push(...rules.flatMap((rule): Rule[] => (rule.place ? [{ ...rule, source: "chat" }] : [])));
      throw error;
    };
    return this.orWarn(this.add(rules).catch(keep));
  }

  revoke(matches: (shown: string) => boolean): Promise<void> {
    this.forChat = this.forChat.filter((rule) => !matches(formatRule(rule)));
    return changeRules(...this.place, (stored) => stored.filter((rule) => !matches(formatRule(rule))));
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

  async confirmInherited(signal: AbortSignal): Promise<void> {
    const rules = this.list().filter(({ source }) => source === "inherited");
    if (rules.length === 0) return;
    const { option } = await this.chat.questions.ask(
      {
        topic: "confirm",
        title: t("Keep the commands that you allowed in Reasonix?"),
        detail: t("In this project, commands that start with these words would run without a question."),
        code: revealInvisible(rules.map(formatRule).join("\n")),
        options: [
          { id: "keep", label: t("Keep them"), role: "yes" },
          { id: "drop", label: t("Drop them") },
          { id: "later", label: t("Not now"), role: "no" },
        ],
      },
      signal,
    );
    const settle = async (): Promise<void> => {
      if (option === "keep") await this.add(rules);
      for (const rule of rules) await approve(...this.place, INHERITED, formatRule(rule));
    };
    if (option === "keep" || option === "drop") await this.orWarn(settle());
  }

  /** A rule that was typed into its file has met no other check. */
  async checkUp(report: (problem: string) => void): Promise<CheckUp> {
    const title = t("Allowed commands in this project");
    const lines = (this.chat.frontEnd.flags?.allow ?? []).map((grant) => `${grant} · --allow`);
    if (!this.chat.workspace) return { title, lines };
    const [file, { rules, problems }] = [approvalsFile(...this.place), readRules(...this.place)];
    problems.forEach((problem) => report(problem));
    for (const text of rules.filter(({ allows }) => allows === "run").map(formatRule)) {
      lines.push(`${text} · ${file}`);
      const why = await this.whyUseless(text);
      if (why) report(`${file}: ${why}`);
    }
    return { title, lines };
  }

  private placesByFlag(): Rule[] {
    return (this.chat.frontEnd.flags?.reach ?? []).map((text) => ({
      source: "flag",
      allows: "reach",
      place: parseService(text),
    }));
  }

  private async orWarn(storing: Promise<void>): Promise<void> {
    await storing.catch((error: unknown) => {
      this.chat.view.notice("not-remembered", t("That could not be remembered: {0}", explain(error)));
    });
  }
}
