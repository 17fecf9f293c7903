import type { Services } from "../../chat/feature";
import { projectSpellings } from "../../log/chat-folder";
import { explain } from "../../support/errors";
import { ownPath } from "../../support/home";
import { t } from "../../support/l10n";
import { stringifyExact } from "../../support/long-numbers";
import { readUserFile } from "../../support/place";
import { anything, choice, each, object, text, type Reader } from "../../support/schema";
import { withFileLock, writePrivate } from "../../support/storage";
import { plainLine } from "../../support/terminal-text";
import type { Tool, ToolArgs } from "../../tools/tool";
import type { ToolInfo } from "./client/listing";
import { digest } from "./client/names";
import { describeSpec } from "./client/spec";
import { visible } from "./launch-plan";
import type { ConfiguredServer } from "./sources";

type Needs = Services<"frontEnd" | "view" | "questions">;

const GRANTS_FORMAT = 1;

export interface Grant {
  id: string;
  server: string;
  /** The name that the model calls. */
  tool: string;
  level: "allow" | "readOnly";
}

const fields = object({ id: text, server: text, tool: text, level: choice(["allow", "readOnly"]) }, { whole: true });

const grant: Reader<Grant> = (value, place) => {
  const read = fields(value, place);
  const { id, server, tool, level } = read ?? {};
  if (id && server && tool && level) return { id, server, tool, level };
  return read && place.warn(t("A permission needs id, server, tool and level. Remove it, and use /mcp allow."));
};

const schema = object({ version: anything, grants: each(grant) });

/**
 * A grant covers one tool of one command or URL, so a server that only takes the same name inherits nothing. There is
 * an id for each spelling of a project's path, and a new grant takes the first.
 */
function grantIds(home: string, server: ConfiguredServer, tool: string): string[] {
  const roots = server.forProject ? projectSpellings(home, server.root ?? "") : [""];
  return roots.map((root) => digest([root, server.name, describeSpec(server.spec), tool], 16));
}

export function levelLabel(level: Grant["level"]): string {
  return level === "allow" ? t("always allowed") : t("marked read-only");
}

export function grantsFile(home: string): string {
  return ownPath(home, "mcp-grants.json");
}

/** A file that is not whole JSON, or is newer than we are, grants nothing. */
export function readGrants(home: string): { grants: Grant[]; problems: string[] } {
  const file = grantsFile(home);
  const problems: string[] = [];
  const { value, place } = readUserFile(file, (problem) => problems.push(problem));
  if (problems.length > 0) return { grants: [], problems };
  if (Number(value.version) > GRANTS_FORMAT) {
    return { grants: [], problems: [t("{0} was written by a newer Reasonix Pair. Update to change it.", file)] };
  }
  return { grants: schema(value, place)?.grants ?? [], problems };
}

export async function changeGrants(home: string, change: (grants: Grant[]) => Grant[]): Promise<void> {
  const file = grantsFile(home);
  await withFileLock(file, async () => {
    const { grants, problems } = readGrants(home);
    // Writing would drop what could not be read.
    if (problems.length > 0) throw new Error(problems[0]);
    await writePrivate(file, `${JSON.stringify({ version: GRANTS_FORMAT, grants: change(grants) }, null, 2)}\n`);
  });
}

/** What a grant for a tool holds. */
export interface Identity extends Pick<Grant, "server" | "tool"> {
  ids: string[];
}

export function grantFor({ ids }: Identity, grants: readonly Grant[]): Grant | undefined {
  return grants.find(({ id }) => ids.includes(id));
}

export function saveGrant(home: string, { ids, server, tool }: Identity, level: Grant["level"]): Promise<void> {
  const added = { id: ids[0] ?? "", server, tool, level };
  return changeGrants(home, (grants) => [...grants.filter(({ id }) => !ids.includes(id)), added]);
}

export interface GuardedTool extends Tool {
  info: ToolInfo;
  identity: Identity;
}

/** The tool, behind the user's approval. */
export function guardTool(chat: Needs, tool: Tool, info: ToolInfo, server: ConfiguredServer): GuardedTool {
  const { home, flags } = chat.frontEnd;
  const identity = { ids: grantIds(home, server, info.name), server: server.name, tool: tool.name };
  const level = (): Grant["level"] | undefined => grantFor(identity, readGrants(home).grants)?.level;
  const allowedByFlag = flags?.allow?.some((entry) => entry === tool.name || entry === `${server.name}_*`);
  const guarded: GuardedTool = {
    ...tool,
    info,
    identity,
    access: () => (level() === "readOnly" ? "read" : "write"),
    async run(args, context) {
      if (!chat.frontEnd.isTrusted()) throw new Error("Not run: the workspace is not trusted.");
      if (!allowedByFlag && !level()) await askToRun(chat, guarded, args, context.signal);
      return tool.run(args, context);
    },
  };
  return guarded;
}

async function askToRun(chat: Needs, tool: GuardedTool, args: ToolArgs, signal: AbortSignal): Promise<void> {
  const claim = tool.info.readOnlyHint ? t("The server says that it only reads.") : "";
  const { option, text } = await chat.questions.ask(
    {
      topic: "mcp",
      title: t("Run {0} on the MCP server {1}?", tool.name, tool.identity.server),
      detail: [plainLine(tool.description, 200), claim].filter(Boolean).join("\n") || undefined,
      code: visible(stringifyExact(args, 2)),
      options: [
        { id: "once", label: t("Run once"), role: "yes" },
        { id: "allow", label: t("Always allow") },
        { id: "readOnly", label: t("Mark read-only"), detail: t("Always runs, in parallel and in plan mode too") },
        { id: "deny", label: t("Deny"), role: "no", asksText: t("Reason (optional)") },
      ],
    },
    signal,
  );
  if (option === "allow" || option === "readOnly") {
    await saveGrant(chat.frontEnd.home, tool.identity, option).catch((error: unknown) => {
      chat.view.notice(
        "not-remembered",
        t("It runs this once, but the permission was not stored. {0}", explain(error)),
      );
    });
  } else if (option !== "once") throw new Error(`The user denied this call. ${text ?? ""}`.trim());
}
