import fs from "node:fs";
import path from "node:path";
import type { JSONPath } from "jsonc-parser";
import type { Services } from "../../chat/feature";
import { projectSpellings } from "../../log/chat-folder";
import { configFile } from "../../support/config";
import { explain } from "../../support/errors";
import { objectsIn } from "../../support/json";
import { t } from "../../support/l10n";
import { PlaceInFile, readUserFile, unchecked } from "../../support/place";
import { anything, object, record } from "../../support/schema";
import { legalName } from "./client/names";
import { parseSpec } from "./client/spec";
import { serverEntry, type ServerEntry } from "./entry";

type Needs = Services<"frontEnd" | "config" | "workspace">;

const MAX_SERVERS = 50;
const MAX_SERVER_NAME = 32;
const SHARED_WITH_HOOKS = ".reasonix/settings.json";
const PROJECT_FILES = [SHARED_WITH_HOOKS, ".mcp.json", ".vscode/mcp.json", ".cursor/mcp.json"];

export interface ConfiguredServer extends ServerEntry {
  name: string;
  named: boolean;
  origin: "flag" | "config" | "project";
  /** It serves one project only: from that project's files, or from its entry in config.json. */
  forProject: boolean;
  /** The file that defines it. */
  file?: string;
  /** The folder that it runs in and that its variables refer to. */
  root?: string;
  /** How its source writes it: a spec, which has no variables, in the list at `keys`; or an object at `keys`. */
  written: { keys: JSONPath; spec?: string };
  /** The `inputs` of its file. */
  inputs: Record<string, unknown>[];
}

type Source = Pick<ConfiguredServer, "origin" | "forProject" | "file" | "root">;

export interface FoundServers {
  servers: ConfiguredServer[];
  /** Those whose name an earlier source has taken. */
  hidden: ConfiguredServer[];
  problems: string[];
}

const fileSchema = object(
  { mcpServers: anything, servers: anything, inputs: anything },
  { explain: () => t('Servers belong inside "mcpServers".') },
);

/**
 * Every configured server. Of two with one name the first wins: `--mcp`, config.json for this project, config.json
 * for all, the project's files.
 */
export function findServers(chat: Needs): FoundServers {
  const { frontEnd, workspace } = chat;
  const found: FoundServers = { servers: [], hidden: [], problems: [] };
  const report = (problem: string): void => void found.problems.push(problem);
  const [root] = workspace?.roots ?? [];
  addSpecs(found, frontEnd.flags?.mcp, PlaceInFile.in("--mcp", report), { origin: "flag", forProject: false, root });

  const config = chat.config();
  const source: Source = { origin: "config", forProject: false, file: configFile(frontEnd.home), root };
  const place = PlaceInFile.inJsonFile(configFile(frontEnd.home), report);
  for (const spelling of root !== undefined && config.projects ? projectSpellings(frontEnd.home, root) : []) {
    const [own = {}, at] = [config.projects?.[spelling], place.at("projects", spelling)];
    addSpecs(found, own.mcp, at.at("mcp"), { ...source, forProject: true });
    addEntries(found, own, at, { ...source, forProject: true });
  }
  addSpecs(found, config.mcp, place.at("mcp"), source);
  addEntries(found, config, place, source);

  for (const folder of workspace?.roots ?? []) {
    for (const name of PROJECT_FILES.filter((one) => fs.existsSync(path.join(folder, one)))) {
      const file = path.join(folder, name);
      try {
        workspace?.resolve(file, "read");
        const { value, place: top } = readUserFile(file, report);
        const json = fileSchema(value, name === SHARED_WITH_HOOKS ? unchecked() : top) ?? {};
        addEntries(found, json, top, { origin: "project", forProject: true, file, root: folder });
      } catch (error) {
        report(explain(error));
      }
    }
  }
  if (found.servers.length > MAX_SERVERS) {
    report(t("Only the first {0} MCP servers are used. Remove those that you do not need.", MAX_SERVERS));
  }
  return { ...found, servers: found.servers.slice(0, MAX_SERVERS) };
}

function addSpecs(found: FoundServers, specs: unknown, place: PlaceInFile, source: Source): void {
  for (const [index, text] of [specs ?? []].flat().entries()) {
    try {
      if (typeof text !== "string") throw new Error(t("Expected a string, as in NAME=COMMAND ARGS or NAME=URL."));
      const { name, named, spec } = parseSpec(text);
      if (found.servers.some(({ written }) => written.spec === text)) continue;
      const isTaken = found.servers.some((other) => other.name === name);
      const unique = !named && isTaken ? `${name}${found.servers.length + 1}` : name;
      const written = { keys: place.keys, spec: text };
      add(found, { ...source, name: unique, named, spec, written, inputs: [] }, place.at(index));
    } catch (error) {
      place.at(index).warn(explain(error));
    }
  }
}

function addEntries(found: FoundServers, json: Record<string, unknown>, place: PlaceInFile, source: Source): void {
  for (const section of ["mcpServers", "servers"]) {
    const entries = record(anything)(json[section] ?? {}, place.at(section)) ?? {};
    for (const key of Object.keys(entries).sort()) {
      const entry = serverEntry(entries[key], place.at(section, key));
      if (!entry) continue;
      const name = key.replace(/(?<=\w)[ ./](?=\w)/g, "_");
      const own = {
        name,
        named: true,
        written: { keys: [...place.keys, section, key] },
        inputs: objectsIn(json.inputs),
      };
      add(found, { ...source, ...entry, ...own }, place.at(section, key));
    }
  }
}

function add(found: FoundServers, given: ConfiguredServer, place: PlaceInFile): void {
  if (found.servers.length > MAX_SERVERS) return;
  const server = { ...given, name: legalName(given.name, MAX_SERVER_NAME) };
  const earlier = found.servers.find(({ name }) => name === server.name);
  if (!earlier) return void found.servers.push(server);
  const sameSource = earlier.file === server.file && earlier.forProject === server.forProject;
  if (sameSource || (server.origin === "project" && earlier.root !== server.root)) {
    place.warn(t("Another server is named {0}. Rename one of them.", server.name));
  } else found.hidden.push(server);
}

/** For whom a server is set up, and where. */
export function scopeOf({ origin, forProject, file = "" }: ConfiguredServer, shown: (file: string) => string): string {
  if (origin === "flag") return t("this run (--mcp)");
  return forProject ? t("this project ({0})", shown(file)) : t("all projects ({0})", shown(file));
}
