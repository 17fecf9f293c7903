import { parseTree, type JSONPath, type Node } from "jsonc-parser";
import { explain } from "./errors";
import { t } from "./l10n";
import { spelledBy } from "./spelling";
import { readIfPresent } from "./storage";
import { plainLine } from "./terminal-text";
import { decodeUserText, parseUserJson } from "./user-files";

export const MAX_WARNINGS_PER_FILE = 20;

/** A fault of the whole file has no `keys`. */
type Report = (problem: string, keys?: JSONPath) => void;

interface Origin {
  /** A file, or whatever else the user would look in, such as a flag. */
  name: string;
  report: Report;
  warnings: number;
  lineOf?(keys: JSONPath): number;
}

/** Where a value stands in something that the user wrote. A warning from it names the file, the line and the key. */
export class PlaceInFile {
  private constructor(
    private readonly origin: Origin,
    readonly keys: JSONPath,
  ) {}

  /** `json` gives the file's text. It is asked for only when there is something to warn of. */
  static in(name: string, report: Report, json?: () => string): PlaceInFile {
    let parsed: { text: string; tree?: Node } | undefined;
    const lineOf = (keys: JSONPath): number => {
      if (!parsed) {
        const text = json?.() ?? "";
        parsed = { text, tree: jsonTree(text) };
      }
      return lineAt(parsed.text, follow(parsed.tree, keys).node);
    };
    return new PlaceInFile({ name, report, warnings: 0, lineOf: json && lineOf }, []);
  }

  /** For values that were read from `file` earlier. */
  static inJsonFile(file: string, report: Report): PlaceInFile {
    return PlaceInFile.in(file, report, () => decodeUserText(readIfPresent(file) ?? Buffer.of()));
  }

  at(...keys: JSONPath): PlaceInFile {
    return new PlaceInFile(this.origin, [...this.keys, ...keys]);
  }

  /** Gives nothing, so that a reader can return it in place of a value. */
  warn(message: string): undefined {
    const { origin, keys } = this;
    if (++origin.warnings > MAX_WARNINGS_PER_FILE) {
      if (origin.warnings > MAX_WARNINGS_PER_FILE + 1) return;
      return void origin.report(t("{0} has more faults. Correct these to see the rest.", origin.name), keys);
    }
    const file = origin.lineOf ? t("{0}, line {1}", origin.name, origin.lineOf(keys)) : origin.name;
    const key = keys.length > 0 ? ` (${plainLine(keys.join("."), 120)})` : "";
    origin.report(`${file}${key}: ${plainLine(message, 600)}`, keys);
  }
}

/** For reading again what has been checked elsewhere. */
export function unchecked(): PlaceInFile {
  return PlaceInFile.in("", () => {});
}

export interface UserFile {
  /** What could be read; empty where the file is missing. */
  value: Record<string, unknown>;
  place: PlaceInFile;
}

/** After a syntax error the rest is still used, but its faults may be that error's, and are not named. */
export function parseUserFile(text: string, file: string, report: Report): UserFile {
  const { value, problem } = parseUserJson(text, file);
  if (problem) {
    report(problem);
    return { value, place: unchecked() };
  }
  const place = PlaceInFile.in(file, report, () => text);
  warnOfRepeats(jsonTree(text), place);
  return { value, place };
}

export function readUserFile(file: string, report: Report): UserFile {
  try {
    return parseUserFile(decodeUserText(readIfPresent(file) ?? Buffer.of()), file, report);
  } catch (error) {
    report(t("{0} could not be read: {1}", file, explain(error)));
    return { value: {}, place: unchecked() };
  }
}

function warnOfRepeats(node: Node | undefined, place: PlaceInFile): void {
  const seen = new Set<string>();
  for (const [index, child] of (node?.children ?? []).entries()) {
    const key = child.type === "property" ? keyOf(child) : undefined;
    if (key !== undefined && seen.has(key)) place.at(key).warn(t("It is set twice, and only this one counts."));
    if (key !== undefined) seen.add(key);
    warnOfRepeats(key === undefined ? child : child.children?.[1], place.at(key ?? index));
  }
}

export function jsonTree(text: string): Node | undefined {
  return parseTree(text, [], { allowTrailingComma: true });
}

export function keyOf(property: Node): string {
  return String(property.children?.[0]?.value);
}

export function lineAt(text: string, node: Node | undefined): number {
  return text.slice(0, node?.offset ?? 0).split("\n").length;
}

/** Follows `keys` as far as they lead, and gives them back as the file spells them. A path is matched exactly. */
export function follow(tree: Node | undefined, keys: Readonly<JSONPath>): { node?: Node; written: JSONPath } {
  const written = [...keys];
  let node = tree;
  for (const [index, key] of keys.entries()) {
    let next = typeof key === "number" && node?.type === "array" ? node.children?.[key] : undefined;
    if (typeof key === "string" && node?.type === "object") {
      const properties = node.children ?? [];
      const own = /[\\/]/.test(key) ? key : (spelledBy(key, properties.map(keyOf)) ?? key);
      written[index] = own;
      next = properties.findLast((property) => keyOf(property) === own)?.children?.[1];
    }
    if (!next) break;
    node = next;
  }
  return { node, written };
}
