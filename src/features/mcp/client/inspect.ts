import { explain } from "../../../support/errors";
import { t } from "../../../support/l10n";
import { plainLine } from "../../../support/terminal-text";
import { escapeMarkdown } from "../../../support/text";
import { signature } from "../../../tools/tool";
import { connectToSpec, type McpServerOptions } from "./bridge";
import { listPrompts, listResources, promptSignature } from "./listing";
import { parseSpec } from "./spec";

type DescribedName = [label: string, description: string];

async function section(title: string, entries: Promise<DescribedName[]>): Promise<string> {
  const text = (value: string): string => escapeMarkdown(plainLine(value, 300));
  try {
    const lines = (await entries).map(([label, description]) => `- **${text(label)}** ${text(description)}`.trim());
    return [`## ${title} (${lines.length})`, lines.join("\n")].join("\n\n").trim();
  } catch (error) {
    return `## ${title}\n\n${text(explain(error))}`;
  }
}

/** Connects once, and describes the server's tools, resources and prompts in Markdown. */
export async function inspectServer(spec: string, options: McpServerOptions = {}): Promise<string> {
  const server = parseSpec(spec);
  const connection = await connectToSpec(server, options);
  try {
    const { tools = [], skipped = [] } = connection.listing ?? {};
    const resources = listResources(connection, options.signal);
    const prompts = listPrompts(connection, options.signal);
    const [toolPart, ...otherParts] = await Promise.all([
      section(t("Tools"), Promise.resolve(tools.map((tool) => [signature(tool), tool.description]))),
      section(
        t("Resources"),
        resources.then((all) => all.map(({ uri, description }) => [uri, description])),
      ),
      section(
        t("Prompts"),
        prompts.then((all) => all.map((prompt) => [promptSignature(prompt), prompt.description])),
      ),
    ]);
    return [`# ${escapeMarkdown(server.name)}`, toolPart, ...skipped.map(escapeMarkdown), ...otherParts].join("\n\n");
  } finally {
    await connection.close();
  }
}
