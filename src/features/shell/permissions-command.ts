import type { SlashCommand } from "../../chat/commands/slash";
import type { Services } from "../../chat/feature";
import { commandAction } from "../../protocol/intents";
import type { Row } from "../../protocol/items";
import { t } from "../../support/l10n";
import { revealInvisible } from "../../support/terminal-text";
import { Consent } from "./consent";
import { formatWayOut, type Permissions } from "./permissions";
import { formatGrant, parseGrant, type Grant } from "./policy/grants";
import { SandboxRunner } from "./sandboxed";

type Needs = Services<"view"> & { sandbox: SandboxRunner; consent: Consent };

function show(chat: Needs): void {
  const permissions = chat.consent.permissions;
  const { grants, waysOut, problems } = permissions.stored();
  const row = (grant: Grant, rest: Omit<Row, "label">): Row => ({
    label: revealInvisible(formatGrant(grant)),
    ...rest,
  });
  const confirm = [commandAction(t("Review"), "permissions", "import")];
  const rows = [
    ...grants.map((grant) =>
      row(grant, { actions: [commandAction(t("Revoke"), "permissions", `revoke ${formatGrant(grant)}`)] }),
    ),
    ...waysOut.map((way) => ({
      label: revealInvisible(way.line ?? formatWayOut(way)),
      detail: way.route === "direct" ? t("Applies the edits, and runs for real") : t("Has the network in the sandbox"),
      actions: [commandAction(t("Revoke"), "permissions", `revoke ${formatWayOut(way)}`)],
    })),
    ...permissions.fromFlags().map((grant) => row(grant, { detail: t("From --allow, for this run only") })),
    ...permissions
      .inherited()
      .map((grant) => row(grant, { detail: t("From Reasonix, not yet confirmed"), actions: confirm })),
    ...problems.map((detail) => ({ label: t("Problem"), detail })),
  ];
  const markdown =
    chat.sandbox.state()?.kind === "sandbox"
      ? t("In the sandbox, commands run without a question. Any that are listed here leave it without one.")
      : rows.length > 0
        ? t("Besides read-only commands, those that start with these words run without a question.")
        : t("Only read-only commands run without a question. Choose Always allow when asked, to add one.");
  chat.view.show({ kind: "card", title: t("Allowed commands in this project"), markdown, rows });
}

async function allow(permissions: Permissions, grant: Grant): Promise<void> {
  const why = await permissions.whyUseless(formatGrant(grant));
  if (why) throw new Error(why);
  await permissions.add([grant]);
}

async function revoke(permissions: Permissions, grant: Grant): Promise<void> {
  const matches = (shown: string): boolean => shown === formatGrant(grant);
  const { grants, waysOut } = permissions.stored();
  if (![...grants.map(formatGrant), ...waysOut.map(formatWayOut)].some(matches)) {
    throw new Error(t("{0} is not among the allowed commands. /permissions lists them.", formatGrant(grant)));
  }
  await permissions.revoke(matches);
}

export const permissionsCommand: SlashCommand<Needs> = {
  name: "permissions",
  usage: "[allow WORDS | revoke WORDS | clear | import]",
  description: () => t("List or revoke the commands that run without a question"),
  needsWorkspace: true,
  whileBusy: true,
  complete(chat, args) {
    const revocations = chat.consent.permissions.stored().grants.map((grant) => `revoke ${formatGrant(grant)}`);
    return [...revocations, "allow", "clear", "import"]
      .filter((text) => text.startsWith(args))
      .map((text) => ({ insert: text, label: text, kind: "argument" }));
  },
  async run(chat, args, signal) {
    const permissions = chat.consent.permissions;
    const [action = "list", ...words] = parseGrant(args);
    // In one pair of quotes, as `--allow` takes it. A path with a space stays one word.
    const grant = words.length === 1 && /^[^\s\\/]+\s/.test(words[0] ?? "") ? parseGrant(words[0] ?? "") : words;
    await permissions.warnOfUselessFlags();
    if (action === "allow" && grant.length > 0) await allow(permissions, grant);
    else if (action === "revoke" && grant.length > 0) await revoke(permissions, grant);
    else if (action === "clear") await permissions.revoke(() => true);
    else if (action === "import") await permissions.confirmInherited(signal);
    else if (action !== "list") throw new Error(t("Usage: {0}", `/permissions ${permissionsCommand.usage}`));
    show(chat);
    chat.consent.warnOfAutoApply();
  },
};
