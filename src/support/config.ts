import fs from "node:fs";
import path from "node:path";
import { applyEdits, modify, type JSONPath } from "jsonc-parser";
import { t } from "./l10n";
import { follow, jsonTree, keyOf, lineAt, readUserFile, unchecked, type PlaceInFile } from "./place";
import { anything, didYouMean, each, flag, object, quoted, record, text, type Read } from "./schema";
import { readIfPresent, withFileLock, writePrivate } from "./storage";
import { decodeUserText, parseUserJson } from "./user-files";

export function configFile(home: string): string {
  return path.join(home, "config.json");
}

/** What is left open here is checked by the settings' own schema, or by that of MCP servers. */
const FIELDS = {
  apiKey: text,
  // Kept so that the key beside it goes to no other address.
  baseUrl(value: unknown, place: PlaceInFile) {
    place.warn(t('This only says whose key apiKey is. To use that address, set baseUrl inside "pair".'));
    return text(value, place);
  },
  preset: anything,
  reasoningEffort: anything,
  search: flag,
  session: (value: unknown, place: PlaceInFile) => (value === false ? null : text(value, place)),
  mcp: anything,
  mcpServers: anything,
  inputs: anything,
  projects: record(object({ shellAllowed: each(quoted), mcp: anything, mcpServers: anything })),
  pair: anything,
};

export type Config = Read<typeof FIELDS>;

const schema = object(FIELDS, {
  aliases: { DEEPSEEK_API_KEY: "apiKey" },
  harmless: ["editMode", "editModeHintShown", "setupCompleted"],
  explain(key) {
    if (/^hooks$/i.test(key)) return t("Hooks belong in settings.json, beside this file.");
    const near = key.includes(".") ? "" : didYouMean(key, Object.keys(FIELDS));
    return near || t('Settings belong inside "pair", as in { "pair": { "turnBudget": 1 } }.');
  },
});

function checked(value: Record<string, unknown>, place: PlaceInFile): Config {
  // To Reasonix a null session is not a missing one: it means that nothing is stored.
  return { ...schema(value, place), ...(value.session === null && { session: null }) };
}

/** Reasonix's config.json, with its keys as we spell them. */
export function readConfig(home: string, report: (problem: string) => void = () => {}): Config {
  const { value, place } = readUserFile(configFile(home), report);
  return checked(value, place);
}

/** Changes one value and keeps every other key and comment. `undefined` removes the key, and the index -1 appends. */
export async function updateConfig(
  home: string,
  keys: readonly (string | number)[],
  change: (config: Config) => unknown,
): Promise<void> {
  const file = configFile(home);
  await withFileLock(file, async () => {
    const json = decodeUserText(readIfPresent(file) ?? Buffer.from("{}\n"));
    const { value, problem } = parseUserJson(json, file);
    if (problem) throw new Error(problem);
    const { written } = follow(jsonTree(json), keys);
    checkWay(json, written, file);
    const formattingOptions = { insertSpaces: true, tabSize: 2 };
    const edits = modify(json, written, change(checked(value, unchecked())), { formattingOptions });
    await writePrivate(file, applyEdits(json, edits));
  });
}

/** A change would be lost under a repeated key, where reading takes the last and editing the first. */
function checkWay(json: string, keys: JSONPath, file: string): void {
  let node = jsonTree(json);
  for (const key of keys) {
    if (!node || typeof key === "number") return;
    if (node.type !== "object")
      throw new Error(t("{0}, line {1}: expected a JSON object in braces.", file, lineAt(json, node)));
    const [first, second] = node.children?.filter((property) => keyOf(property) === key) ?? [];
    if (second) throw new Error(t("{0}, line {1}: {2} is set twice. Remove one.", file, lineAt(json, second), key));
    node = first?.children?.[1];
  }
}

/** config.json, read again only when it changes, since every redraw asks for it. */
export class StoredConfig {
  private read: Config = {};
  private stamp: string | undefined;

  constructor(
    private readonly home: string,
    private readonly onProblem: (problem: string) => void,
  ) {}

  value(): Config {
    const stamp = this.stampNow();
    if (stamp === this.stamp) return this.read;
    this.stamp = stamp;
    return (this.read = readConfig(this.home, this.onProblem));
  }

  private stampNow(): string {
    try {
      const stats = fs.statSync(configFile(this.home), { throwIfNoEntry: false });
      return `${stats?.mtimeMs} ${stats?.size} ${stats?.ino}`;
    } catch {
      return "unreadable";
    }
  }
}
