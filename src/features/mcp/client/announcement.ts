import * as z from "zod/mini";
import { estimateTokens } from "../../../deepseek/tokens";
import { plainLine } from "../../../support/terminal-text";
import { defineTool, signature, type Tool } from "../../../tools/tool";

/** By `estimateTokens`, which runs low on identifiers; the real count stays under 2,000. */
const ANNOUNCEMENT_TOKENS = 1200;
export const FIND_TOOLS = "find_mcp_tools";
const MAX_FOUND = 20;

const HEADING = `# MCP tools\nCall them with use_tool. ${FIND_TOOLS}(query) searches their full descriptions.`;

export interface ServerTools {
  name: string;
  instructions: string;
  tools: readonly Tool[];
}

function shortSignature(tool: Tool): string {
  return plainLine(signature(tool), 300);
}

function summary(tool: Tool, length: number): string {
  const description = plainLine(tool.description, length);
  return description ? `${shortSignature(tool)}: ${description}` : shortSignature(tool);
}

/** From the fullest to the shortest. */
const FORMS: ((server: ServerTools) => string[])[] = [
  ({ tools }) => tools.map((tool) => summary(tool, 80)),
  ({ tools }) => tools.map(shortSignature),
  ({ tools }) => tools.map((tool) => tool.name),
  ({ name, tools }) => (tools.length > 0 ? [`${name} (server): ${tools.length} tools`] : []),
];

/** The lines that stand for each server. Past the budget, the server that takes most room is shortened first. */
export function announcedLines(servers: readonly ServerTools[]): string[][] {
  const describe = (
    server: ServerTools,
    form: number,
  ): { server: ServerTools; form: number; lines: string[]; tokens: number } => {
    const lines = FORMS[form]?.(server) ?? [];
    return { server, form, lines, tokens: estimateTokens(lines.join("\n")) };
  };
  const entries = servers.map((server) => describe(server, 0));
  while (entries.reduce((sum, { tokens }) => sum + tokens, 0) > ANNOUNCEMENT_TOKENS) {
    const [largest] = entries.filter(({ form }) => form < FORMS.length - 1).sort((a, b) => b.tokens - a.tokens);
    if (!largest) break;
    Object.assign(largest, describe(largest.server, largest.form + 1));
  }
  return entries.map(({ lines }) => lines);
}

export function announcement(servers: readonly ServerTools[]): string {
  const lines = announcedLines(servers).flat();
  return lines.length > 0 ? [HEADING, ...lines].join("\n") : "";
}

/** What to tell a model that was told `before`. Empty where only the order differs. */
export function describeChange(before: string, now: string): string {
  if (!before || !now) return now || (before && "No MCP tools are available any more.");
  const linesOf = (text: string): string[] => text.split("\n").slice(2);
  const nameOf = (line: string): string => /^[\w-]*( \(server\))?/.exec(line)?.[0] ?? "";
  const known = new Set(linesOf(before));
  const names = new Set(linesOf(now).map(nameOf));
  const added = linesOf(now).filter((line) => !known.has(line));
  const gone = [...known].map(nameOf).filter((name) => !names.has(name));
  const change = [
    ...(added.length > 0 ? ["New or changed MCP tools:", ...added] : []),
    ...(gone.length > 0 ? [`No longer listed: ${gone.join(", ")}`] : []),
  ].join("\n");
  return change.length < now.length ? change : `${now}\nThis replaces the earlier list.`;
}

export function findToolsTool(servers: () => readonly ServerTools[]): Tool {
  return defineTool({
    name: FIND_TOOLS,
    description: "Search MCP tools by keywords or server name",
    args: z.object({ query: z.string(), page: z.optional(z.number()) }),
    listing: "none",
    external: true,
    access: "read",
    subject: ({ query }) => query,
    run({ query, page = 1 }) {
      const words = [
        ...new Set(
          query
            .trim()
            .toLowerCase()
            .split(/[\s,]+/),
        ),
      ].slice(0, 20);
      const score = (text: string): number => words.filter((word) => text.toLowerCase().includes(word)).length;
      const found = servers()
        .flatMap(({ name, tools }) =>
          tools.map((tool) => ({ tool, rank: 3 * score(`${name} ${tool.name}`) + score(tool.description) })),
        )
        .filter(({ rank }) => rank > 0)
        .sort((a, b) => b.rank - a.rank);
      const end = Math.max(1, Math.floor(page)) * MAX_FOUND;
      const lines = found.slice(end - MAX_FOUND, end).map(({ tool }) => summary(tool, 200));
      if (found.length > end)
        lines.push(`[${found.length - end} more: narrow the query, or pass page=${end / MAX_FOUND + 1}]`);
      const named = servers().find(({ name }) => name.toLowerCase() === query.trim().toLowerCase());
      if (named?.instructions && page === 1) lines.push(`The server's own notes:\n${named.instructions}`);
      return lines.join("\n") || "No tool matches.";
    },
  });
}
