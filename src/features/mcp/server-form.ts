import type { Services } from "../../chat/feature";
import { scopeFields, showForm } from "../../chat/forms";
import type { FormValues } from "../../protocol/items";
import { t } from "../../support/l10n";
import { saveServer, type AddNeeds } from "./add-server";
import { catalogue } from "./client/catalogue";
import { parseSpec } from "./client/spec";

type Needs = Services<"view" | "redact" | "workspace">;

export function showServerForm(chat: Needs): void {
  const known = catalogue().map(({ name, description, spec, needsFolder }) => {
    const target = spec.slice(name.length + 1) + (needsFolder ? " ." : "");
    return { value: name, label: `${name}: ${description}`, fills: { name, target } };
  });
  const options = [{ value: "", label: t("Your own") }, ...known];
  showForm(chat, t("Add an MCP server"), {
    name: "mcp",
    submit: t("Add server"),
    fields: [
      { id: "known", label: t("Server"), type: "select", options },
      { id: "target", label: t("Command or URL"), type: "text", placeholder: "npx -y @playwright/mcp" },
      { id: "name", label: t("Name"), type: "text", placeholder: t("Optional") },
      {
        id: "variables",
        label: t("Environment variables, or headers for a URL"),
        type: "document",
        placeholder: "API_KEY=${env:MY_KEY}",
        hint: t("Optional, one a line. They are kept in config.json."),
      },
      ...scopeFields(chat),
    ],
  });
}

/** As a .env file or an HTTP request has them. A line may hold a token, so only its number is named. */
function variablesIn(text: string): Record<string, string> {
  const entries = text.split(/\r?\n/).flatMap((line, index): [string, string][] => {
    if (/^\s*(#|$)/.test(line)) return [];
    const [, name, value = ""] = /^\s*(?:export\s+)?([\w-]+)\s*[=:](.*)$/.exec(line) ?? [];
    if (!name) throw new Error(t("Line {0} of the variables is not NAME=VALUE.", index + 1));
    return [[name, value.trim().replace(/^(["'])(.*)\1$/, "$2")]];
  });
  return Object.fromEntries(entries);
}

export async function addFromForm(chat: AddNeeds, values: FormValues): Promise<void> {
  const [name, target] = [values.name?.trim() ?? "", values.target?.trim() ?? ""];
  if (!target) throw new Error(t("Enter the command that starts the server, or its URL."));
  if (/^[{"]\s*"?\w+"\s*:/.test(target))
    throw new Error(
      t("This is JSON. Enter only its command with the arguments, or save it as .mcp.json in the project."),
    );
  if (/^\w+=/.test(target))
    throw new Error(t("Start with the command. A name and variables have fields of their own."));
  if (!/^([A-Za-z_][\w-]{0,31})?$/.test(name))
    throw new Error(t("A name has up to 32 letters, digits, _ or -, and starts with a letter."));
  const variables = variablesIn(values.variables ?? "");
  await saveServer(
    chat,
    `${name || parseSpec(target).name.replace(/^\d/, "_$&")}=${target}`,
    values.scope === "global",
    variables,
  );
}
