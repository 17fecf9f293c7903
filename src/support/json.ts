import { isObject } from "./user-files";

export type JsonObject = Record<string, unknown>;

/** `undefined` where the text is no JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function objectsIn(list: unknown): JsonObject[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}

/** A count or a price; undefined for anything else. */
export function amountIn(value: unknown): number | undefined {
  return typeof value === "number" && Number.isFinite(value) && value >= 0 ? value : undefined;
}

export interface JsonLines {
  objects: JsonObject[];
  /** The numbers of the lines that hold no JSON object. */
  damaged: number[];
}

function parseObject(line: string): JsonObject | undefined {
  if (!line.startsWith("{") || !line.endsWith("}")) return undefined;
  const value = parseJson(line);
  return isObject(value) ? value : undefined;
}

/** Reads what it can, since a crash or an editor may have damaged any line. */
export function parseJsonLines(text: string): JsonLines {
  const result: JsonLines = { objects: [], damaged: [] };
  for (const [index, raw] of text.split("\n").entries()) {
    const line = raw.trim();
    if (line === "") continue;
    const object = parseObject(line);
    if (object) result.objects.push(object);
    else result.damaged.push(index + 1);
  }
  return result;
}
