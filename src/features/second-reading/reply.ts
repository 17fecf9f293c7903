// Takes a reading's reply apart. What does not fit the form that was asked for is kept as a remark, in its own words.
import { jsonrepair } from "jsonrepair";
import { parseJson } from "../../support/json";
import { isObject } from "../../support/user-files";
import { linesOf, type ReadFile } from "./request";

export interface Place {
  file: string;
  path: string;
  /** From 1, in the text that was read. */
  line?: number;
}

export interface Point {
  kind: "met" | "missing" | "fault" | "remark";
  what: string;
  why: string;
  places: Place[];
  /** What it cites that the change does not have. */
  unknown: string[];
}

const REFERENCE = /^(.*?)(?:(?::|#L|,? lines? )\s*(\d+)(?:\s*[-–:,]\s*L?\d+)*)?$/;
const IN_PROSE = /[\p{L}\p{N}_./@-]+:\d+/gu;

function placeOf(reference: string, files: readonly ReadFile[]): Place | undefined {
  const [, written = "", number] = REFERENCE.exec(reference.replaceAll("`", "").trim()) ?? [];
  const name = written.replaceAll("\\", "/");
  const names = [name, name.replace(/^(\.|a|b)\//, "")];
  const exact = names.flatMap((each) => files.filter(({ path, file }) => path === each || file === each));
  const byEnd = files.filter(({ path }) => path.endsWith(`/${name}`));
  const found = exact[0] ?? (byEnd.length === 1 ? byEnd[0] : undefined);
  const line = number === undefined ? undefined : Number(number);
  if (!found || (line !== undefined && linesOf(found.text ?? "")[line - 1] === undefined)) return undefined;
  return { file: found.file, path: found.path, line };
}

function textOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(textOf).filter(Boolean).join("; ");
  if (!isObject(value)) return String(value ?? "").trim();
  return textOf(Object.entries(value).map(([key, inner]) => textOf(inner) && `${key}: ${textOf(inner)}`));
}

function referencesIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(referencesIn);
  const { path, file, line } = isObject(value) ? value : {};
  return [(path ?? file) ? [path ?? file, line].map(textOf).filter(Boolean).join(":") : textOf(value)].filter(Boolean);
}

function pointOf(kind: Point["kind"] | "asked", value: unknown, files: readonly ReadFile[]): Point[] {
  const { what, why, met, at, path, file, line, ...rest } = isObject(value) ? value : { what: value };
  const said = /^(true|yes)$/i.test(textOf(met)) ? "met" : /^(false|no)$/i.test(textOf(met)) ? "missing" : undefined;
  const [first = "", ...more] = [what, why, said ? "" : { met }, rest].map(textOf).filter(Boolean);
  const cited = referencesIn([at, { path, file, line }]);
  if (!first && cited.length === 0) return [];
  const mentioned = cited.length > 0 ? [] : ([first, ...more].join(" ").match(IN_PROSE) ?? []);
  return [
    {
      kind: said ?? (kind === "asked" ? "remark" : kind),
      what: first,
      why: more.join("\n"),
      places: [...new Set([...cited, ...mentioned])].flatMap((reference) => placeOf(reference, files) ?? []),
      unknown: cited.filter((reference) => !placeOf(reference, files)),
    },
  ];
}

function mended(text: string): unknown {
  try {
    return JSON.parse(jsonrepair(text));
  } catch {
    return undefined;
  }
}

/** The JSON in a reply, and the prose around it. */
function split(reply: string): { json?: unknown; prose: string } {
  const start = reply.search(/(\[\s*)?\{\s*["']?(asked|faults|what)\b|^\{\s*"/m);
  if (start < 0) return { prose: reply };
  const fence = reply.slice(start).search(/^```\s*$/m);
  const limit = fence < 0 ? reply.length : start + fence;
  const closed = Math.max(reply.lastIndexOf("}", limit), reply.lastIndexOf("]", limit)) + 1;
  const exact = parseJson(reply.slice(start, closed));
  const ends = exact === undefined ? [limit, closed] : [closed];
  for (const end of ends) {
    const json = exact ?? mended(reply.slice(start, end));
    // The library makes a list of JSON that prose follows.
    if (reply[start] === "{" ? !isObject(json) : !Array.isArray(json)) continue;
    return { json, prose: `${reply.slice(0, start)}\n\n${reply.slice(end)}`.replace(/^```\w*\s*$/gm, "") };
  }
  return { prose: reply };
}

export function readReply(reply: string, files: readonly ReadFile[]): Point[] {
  const { json, prose } = split(reply);
  const all = (kind: Point["kind"] | "asked", list: unknown): Point[] =>
    [list].flat().flatMap((value) => pointOf(kind, value, files));
  const { asked, faults, ...rest } = isObject(json) && !("what" in json) ? json : { asked: json };
  const others = Object.entries(rest).flatMap(([key, list]) =>
    [list].flat().map((value) => (isObject(value) ? value : { [key]: value })),
  );
  const paragraphs = prose.split(/\n\s*\n|\n(?=(?:[-*]|\d+\.) )/);
  return [...all("asked", asked), ...all("fault", faults), ...all("remark", [...others, ...paragraphs])];
}
