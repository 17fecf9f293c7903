import type { JsonSchema } from "../../../deepseek/wire";
import { explain } from "../../../support/errors";
import { objectsIn, type JsonObject } from "../../../support/json";
import { t } from "../../../support/l10n";
import { digitsOf } from "../../../support/long-numbers";
import { plainLine, withoutControls } from "../../../support/terminal-text";
import { safeSlice } from "../../../support/text";
import { isObject } from "../../../support/user-files";

const MAX_LIST_ITEMS = 5000;
const MAX_LIST_PAGES = 1000;
const MAX_DESCRIPTION_CHARS = 4000;

export interface Requester {
  request(method: string, params: JsonObject, options?: { signal?: AbortSignal }): Promise<JsonObject>;
}

export interface ToolInfo {
  /** As the server spells it. */
  name: string;
  description: string;
  parameters: JsonSchema;
  /** The server's own claim, which is shown and never trusted. */
  readOnlyHint: boolean;
  needsTask: boolean;
}

export interface ToolListing {
  tools: ToolInfo[];
  /** A line for each tool that had to be left out. */
  skipped: string[];
  instructions: string;
}

export interface ResourceInfo {
  uri: string;
  template: boolean;
  description: string;
}

export interface PromptInfo {
  name: string;
  description: string;
  arguments: { name: string; description: string; required: boolean }[];
}

const METHOD_NOT_FOUND = -32601;

export function longText(value: unknown): string {
  return typeof value === "string" ? withoutControls(safeSlice(value, 0, MAX_DESCRIPTION_CHARS)).trim() : "";
}

/** Reads a paged list to its end. A page may be empty, and an empty string is a cursor like any other. */
async function listAll(server: Requester, method: string, key: string, signal?: AbortSignal): Promise<JsonObject[]> {
  const items: JsonObject[] = [];
  const cursors = new Set<string>();
  for (let cursor: string | undefined; ;) {
    const page = await server
      .request(method, cursor === undefined ? {} : { cursor }, { signal })
      .catch((error: unknown): JsonObject => {
        // Some servers mean the end by "", and refuse it when it comes back.
        if (cursor === "" || (cursor === undefined && isObject(error) && error.code === METHOD_NOT_FOUND)) return {};
        throw error;
      });
    const fresh = objectsIn(page[key]);
    if (items.length + fresh.length > MAX_LIST_ITEMS || cursors.size >= MAX_LIST_PAGES) {
      throw new Error(t("{0} has more than {1} entries or {2} pages.", method, MAX_LIST_ITEMS, MAX_LIST_PAGES));
    }
    items.push(...fresh);
    if (typeof page.nextCursor !== "string" || cursors.has(page.nextCursor)) return items;
    cursors.add((cursor = page.nextCursor));
  }
}

/** One entry for each name, in an order that does not depend on the server's. */
function sortedBy(key: string, items: JsonObject[]): [string, JsonObject][] {
  const named = items.flatMap((item): [string, JsonObject][] =>
    typeof item[key] === "string" && item[key] ? [[item[key], item]] : [],
  );
  return [...new Map(named)].sort(([a], [b]) => (a < b ? -1 : 1));
}

// The SDK's own `listTools` rejects the whole list over one loose schema.
export async function listTools(server: Requester): Promise<Omit<ToolListing, "instructions">> {
  const tools: ToolInfo[] = [];
  const skipped: string[] = [];
  for (const [name, tool] of sortedBy("name", await listAll(server, "tools/list", "tools"))) {
    try {
      tools.push({
        name,
        description: longText(tool.description ?? tool.title),
        parameters: mendSchema(tool.inputSchema),
        readOnlyHint: isObject(tool.annotations) && tool.annotations.readOnlyHint === true,
        needsTask: isObject(tool.execution) && tool.execution.taskSupport === "required",
      });
    } catch (error) {
      skipped.push(t("The tool {0} is left out: {1}.", plainLine(name, 100), explain(error)));
    }
  }
  return { tools, skipped };
}

export async function listResources(server: Requester, signal?: AbortSignal): Promise<ResourceInfo[]> {
  const [resources, templates] = await Promise.all([
    listAll(server, "resources/list", "resources", signal),
    listAll(server, "resources/templates/list", "resourceTemplates", signal),
  ]);
  return [...sortedBy("uri", resources), ...sortedBy("uriTemplate", templates)].map(([uri, item]) => ({
    uri,
    template: item.uri === undefined,
    description: plainLine(item.description ?? item.title ?? item.name, 200),
  }));
}

export async function listPrompts(server: Requester, signal?: AbortSignal): Promise<PromptInfo[]> {
  return sortedBy("name", await listAll(server, "prompts/list", "prompts", signal)).map(([name, prompt]) => ({
    name,
    description: plainLine(prompt.description ?? prompt.title, 200),
    arguments: objectsIn(prompt.arguments).flatMap(({ name, description, required }) =>
      typeof name === "string" ? [{ name, description: plainLine(description, 200), required: required === true }] : [],
    ),
  }));
}

export function promptSignature(prompt: PromptInfo): string {
  const names = prompt.arguments.map(({ name, required }) => (required ? name : `${name}?`));
  return plainLine(`${prompt.name}(${names.join(", ")})`, 300);
}

const MAX_SCHEMA_DEPTH = 32;
const MAX_SCHEMA_CHARS = 200_000;

const TYPES = new Set<unknown>(["object", "array", "string", "number", "integer", "boolean", "null"]);
const ONE_SCHEMA = new Set(["items", "additionalProperties"]);
const SCHEMA_LIST = new Set(["anyOf", "oneOf", "allOf", "prefixItems"]);
const SCHEMA_MAP = new Set(["properties", "$defs", "definitions"]);
const NUMBER = /^((min|max)(imum|Length|Items|Properties)|exclusive(Min|Max)imum|multipleOf)$/;

/**
 * A tool's input schema, reduced to what DeepSeek and our validator accept. The server checks its own input, so a
 * doubtful rule is dropped rather than enforced. Throws where nothing usable is left.
 */
export function mendSchema(schema: unknown): JsonSchema {
  const given = schema ?? {};
  const types: unknown[] = isObject(given) ? [given.type ?? "object"].flat() : [];
  if (!isObject(given) || !types.includes("object")) throw new Error(t("its input schema is not an object"));
  const { type, properties = {}, ...rest } = mend(given, given, 0);
  const mended = { type: "object", properties, ...rest };
  if (JSON.stringify(mended).length <= MAX_SCHEMA_CHARS) return mended;
  throw new Error(t("its input schema is longer than {0} characters", MAX_SCHEMA_CHARS));
}

function mend(schema: unknown, root: JsonSchema, depth: number): JsonSchema {
  if (depth > MAX_SCHEMA_DEPTH)
    throw new Error(t("its input schema is nested deeper than {0} levels", MAX_SCHEMA_DEPTH));
  if (!isObject(schema)) return {};
  const child = (value: unknown): JsonSchema => mend(value, root, depth + 1);
  const mended: JsonSchema = {};
  for (const key of Object.keys(schema).sort()) {
    const value = key === "$ref" ? localReference(schema[key], root) : mendKeyword(key, schema[key], child);
    // With rules dropped, two branches of a oneOf could both match.
    if (value !== undefined) mended[key === "oneOf" ? "anyOf" : key] = value;
  }
  // Regular expressions differ between languages, and one from a server could hang us. The model still reads it.
  const hints = ["pattern", "format"].filter((key) => typeof schema[key] === "string");
  if (hints.length > 0) {
    mended.description = [mended.description, ...hints.map((key) => `(${key}: ${String(schema[key])})`)]
      .join(" ")
      .trim();
  }
  if (schema.patternProperties) delete mended.additionalProperties;
  if (schema.nullable === true && mended.type) mended.type = [...new Set([mended.type, "null"].flat())];
  return mended;
}

function mendKeyword(key: string, value: unknown, child: (value: unknown) => JsonSchema): unknown {
  if (ONE_SCHEMA.has(key)) return typeof value === "boolean" ? value : isObject(value) ? child(value) : undefined;
  if (SCHEMA_LIST.has(key)) return Array.isArray(value) && value.length > 0 ? value.map(child) : undefined;
  if (SCHEMA_MAP.has(key)) {
    return isObject(value)
      ? Object.fromEntries(Object.entries(value).map(([name, one]) => [name, child(one)]))
      : undefined;
  }
  if (NUMBER.test(key)) return typeof value === "number" || digitsOf(value) ? value : undefined;
  switch (key) {
    case "type":
      return [value].flat().length > 0 && [value].flat().every((type) => TYPES.has(type)) ? value : undefined;
    case "required":
      return Array.isArray(value) ? [...new Set(value.filter((name) => typeof name === "string"))] : undefined;
    case "enum":
      return Array.isArray(value) && value.length > 0 ? value : undefined;
    case "description":
      return typeof value === "string" ? value : undefined;
    case "const":
    case "default":
      return value;
    default:
      return undefined;
  }
}

/** Keeps a reference to one of the schema's own definitions, unless that is only another reference. */
function localReference(reference: unknown, root: JsonSchema): string | undefined {
  if (typeof reference !== "string") return undefined;
  const [whole, section = "", name = ""] = /^#\/(\$defs|definitions)\/([\w.-]+)$/.exec(reference) ?? [];
  const definitions = root[section];
  const target = isObject(definitions) && Object.hasOwn(definitions, name) ? definitions[name] : undefined;
  return isObject(target) && target.$ref === undefined ? whole : undefined;
}
