import { badUsage, type SlashCommand } from "../../chat/commands/slash";
import type { Services } from "../../chat/feature";
import { commandAction } from "../../protocol/intents";
import type { Row } from "../../protocol/items";
import { parseService } from "../../support/endpoints";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { revealInvisible } from "../../support/terminal-text";
import type { Consent } from "./consent";
import type { Rule } from "./decide";
import { formatGrant, parseGrant, type Grant } from "./policy/grants";
import { formatRule, type Rules } from "./rules";
import type { Runners } from "./runners";

type Needs = Services<"view" | "briefing"> & { runners: Runners; rules: Rules; consent: Consent };

function rowFor(rule: Rule): Row[] {
  const label = revealInvisible(rule.line ?? formatRule(rule));
  switch (rule.source) {
    case "chat":
    case "stored": {
      const ways = {
        direct: t("Applies the edits, and runs for real"),
        network: t("Has the network in the sandbox"),
        reach: rule.source === "chat" ? t("Commands reach it, in this chat") : t("Commands reach it"),
        registry: t("Packages download from it"),
      };
      const actions = [commandAction(t("Revoke"), "permissions", `revoke ${formatRule(rule)}`)];
      return [{ label, ...(rule.allows !== "run" && { detail: ways[rule.allows] }), actions }];
    }
    case "flag":
      return [
        { label, detail: rule.place ? t("From --reach, for this run only") : t("From --allow, for this run only") },
      ];
    case "inherited": {
      const actions = [commandAction(t("Review"), "permissions", "import")];
      return [{ label, detail: t("From Reasonix, not yet confirmed"), actions }];
    }
    case "task":
      return [];
  }
}

const storedIn = (rules: Rules): string[] => [
  ...new Set(
    rules.list().flatMap((rule) => (rule.source === "stored" || rule.source === "chat" ? formatRule(rule) : [])),
  ),
];

function show(chat: Needs): void {
  const problems = chat.rules.problems().map((detail) => ({ label: t("Problem"), detail }));
  const kind = chat.runners.state()?.kind;
  const onCopy = {
    label: t("Unconfined copy"),
    detail: t("Commands run on it without a question."),
    actions: [commandAction(t("Revoke"), "sandbox", "real")],
  };
  const rows = [...(kind === "copy" ? [onCopy] : []), ...chat.rules.list().flatMap(rowFor), ...problems];
  const markdown =
    kind === "copy"
      ? chat.runners.describe()
      : kind === "sandbox"
        ? t("In the sandbox, commands run without a question. Any that are listed here leave it without one.")
        : rows.length > 0
          ? t("Besides read-only commands, those that start with these words run without a question.")
          : t("Only read-only commands run without a question. Choose Always allow when asked, to add one.");
  chat.view.show({ kind: "card", title: t("Allowed commands in this project"), markdown, rows });
}

async function allow(rules: Rules, grant: Grant): Promise<void> {
  const why = await rules.whyUseless(formatGrant(grant));
  if (why) throw new Failure("not-allowable", why);
  await rules.add([{ source: "stored", allows: "run", words: grant }]);
}

async function revoke(rules: Rules, grant: Grant): Promise<void> {
  const matches = (shown: string): boolean => shown === formatGrant(grant);
  if (!storedIn(rules).some(matches)) {
    throw new Error(t("{0} is not among the allowed commands. /permissions lists them.", formatGrant(grant)));
  }
  await rules.revoke(matches);
}

async function revokeAll({ rules, runners }: Needs): Promise<void> {
  await rules.revoke(() => true);
  if (runners.unconfined.isAllowed) await runners.unconfined.set(false);
}

export const permissionsCommand: SlashCommand<Needs> = {
  name: "permissions",
  usage: "[allow WORDS | reach SERVICE | revoke WORDS | clear | import]",
  description: () => t("List or revoke the commands that run without a question"),
  needsWorkspace: true,
  whileBusy: true,
  complete(chat, args) {
    const revocations = storedIn(chat.rules).map((shown) => `revoke ${shown}`);
    return [...revocations, "allow", "reach", "clear", "import"]
      .filter((text) => text.startsWith(args))
      .map((text) => ({ insert: text, label: text, kind: "argument" }));
  },
  async run(chat, args, signal) {
    const { rules } = chat;
    const [action = "list", ...words] = parseGrant(args);
    // In one pair of quotes, as `--allow` takes it. A path with a space stays one word.
    const grant = words.length === 1 && /^[^\s\\/]+\s/.test(words[0] ?? "") ? parseGrant(words[0] ?? "") : words;
    await rules.warnOfUselessFlags();
    if (action === "allow" && grant.length > 0) await allow(rules, grant);
    else if (action === "reach" && words.length > 0)
      await rules.add([{ source: "stored", allows: "reach", place: parseService(words.join(" ")) }]);
    else if (action === "revoke" && grant.length > 0) await revoke(rules, grant);
    else if (action === "clear") await revokeAll(chat);
    else if (action === "import") await rules.confirmInherited(signal);
    else if (action !== "list") throw badUsage("permissions", permissionsCommand.usage);
    chat.briefing.changed();
    await chat.runners.hasSandbox();
    show(chat);
    chat.consent.warnOfAutoApply();
  },
};
