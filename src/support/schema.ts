/**
 * The one way to check what a user wrote. A schema is made of readers, which take a value wherever its meaning is
 * plain, and otherwise warn at its place and give nothing.
 */
import { t } from "./l10n";
import type { PlaceInFile } from "./place";
import { loosely, nearest, spelledBy } from "./spelling";
import { oneLine } from "./text";
import { isObject } from "./user-files";

export type Reader<Value> = (value: unknown, place: PlaceInFile) => Value | undefined;

function isScalar(value: unknown): value is string | number | boolean {
  return ["string", "number", "boolean"].includes(typeof value);
}

function refuse(value: unknown, place: PlaceInFile, expected: string, hint = ""): undefined {
  // A list or an object may hold a token, so it is never quoted.
  const other = Array.isArray(value) ? t("a list") : value === null ? "null" : t("an object");
  const given = isScalar(value) ? oneLine(JSON.stringify(value), 40) : other;
  return place.warn(`${t("Expected {0}, not {1}, so it is not used.", expected, given)} ${hint}`);
}

export function didYouMean(given: string, names: readonly string[]): string {
  const near = nearest(given, names);
  return near === undefined ? "" : t("Did you mean {0}?", near);
}

/** Left to a later reader. */
export const anything: Reader<unknown> = (value) => value;

export const text: Reader<string> = (value, place) =>
  isScalar(value) ? String(value) : refuse(value, place, t("text in quotes"));

/** For a command, which no number stands for. */
export const quoted: Reader<string> = (value, place) =>
  typeof value === "string" ? value : refuse(value, place, t("text in quotes"));

export const flag: Reader<boolean> = (value, place) => {
  const word = isScalar(value) ? String(value).trim() : "";
  if (/^(true|yes|y|on|1|enabled?)$/i.test(word)) return true;
  return /^(false|no|n|off|0|disabled?)$/i.test(word) ? false : refuse(value, place, t("true or false"));
};

export function number({ min, max, whole }: { min: number; max?: number; whole?: boolean }): Reader<number> {
  return (value, place) => {
    const given =
      typeof value === "string" && /^\s*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\s*$/i.test(value) ? +value : value;
    const fits = typeof given === "number" && given >= min && given <= (max ?? Number.MAX_VALUE);
    if (fits && (!whole || Number.isInteger(given))) return given;
    const kind = whole ? t("a whole number") : t("a number");
    const range = max === undefined ? t("{0} from {1} up", kind, min) : t("{0} from {1} to {2}", kind, min, max);
    return refuse(value, place, range);
  };
}

export function choice<const Word extends string>(words: readonly Word[]): Reader<Word> {
  return (value, place) => {
    const given = isScalar(value) ? String(value) : "";
    return spelledBy(given, words) ?? refuse(value, place, words.join(" | "), didYouMean(given, words));
  };
}

/** Each item that can be used. One alone needs no brackets. */
export function each<Item>(item: Reader<Item>): (value: unknown, place: PlaceInFile) => Item[] {
  return (value, place) => {
    const items = Array.isArray(value) ? value.map((one, index) => item(one, place.at(index))) : [item(value, place)];
    return items.filter((one) => one !== undefined);
  };
}

/** All items or none, where a list with a gap would mean something else. */
export function list<Item>(item: Reader<Item>): Reader<Item[]> {
  return (value, place) => {
    const items = each(item)(value, place);
    return items.length === (Array.isArray(value) ? value.length : 1) ? items : undefined;
  };
}

/** An object whose keys are the user's own. */
export function record<Item>(item: Reader<Item>): Reader<Record<string, Item>> {
  return (value, place) => {
    if (!isObject(value)) return refuseAsObject(place);
    const entries = Object.entries(value).flatMap(([key, given]) => {
      const read = given === null ? undefined : item(given, place.at(key));
      return read === undefined ? [] : [[key, read] as const];
    });
    return Object.fromEntries(entries);
  };
}

function refuseAsObject(place: PlaceInFile): undefined {
  return place.warn(t("Expected an object in braces, so it is not used."));
}

type Fields = Record<string, Reader<unknown>>;
export type Read<Shape extends Fields> = { [Key in keyof Shape]?: Exclude<ReturnType<Shape[Key]>, undefined> };

export interface ObjectRules<Key> {
  /** Other agents' names for a key. */
  aliases?: Record<string, Key>;
  /** Keys that change nothing here, and need no word. */
  harmless?: readonly string[];
  /** What to say of a key that we know to belong elsewhere. */
  explain?(key: string): string | undefined;
  /** One unusable value makes all of it unusable. */
  whole?: boolean;
}

const COMMENT = /^(\$schema|\/\/.*|#.*|[_$]?comments?)$/i;

function isEmpty(value: unknown): boolean {
  return value === "" || (typeof value === "object" && Object.keys(value ?? {}).length === 0);
}

/** An object with known keys, each optional. `null` means that a key is not set. */
export function object<Shape extends Fields>(
  fields: Shape,
  { aliases = {}, harmless = [], explain, whole }: ObjectRules<keyof Shape & string> = {},
): Reader<Read<Shape>> {
  const keys = Object.keys(fields);
  const names = [...keys, ...Object.keys(aliases)];
  const meanings = new Map(
    [...Object.entries(aliases), ...keys.map((key) => [key, key])].map(([name = "", key = ""]) => [loosely(name), key]),
  );
  const rank = (given: string): number => (names.includes(given) ? names.indexOf(given) : names.length);
  return (value, place) => {
    if (!isObject(value)) return refuseAsObject(place);
    const read: Record<string, unknown> = {};
    const spelled = new Map<string, string>();
    const given = Object.keys(value).filter((name) => value[name] != null);
    const keyOf = (name: string): string => meanings.get(loosely(name)) ?? "";
    for (const name of given.toSorted((a, b) => rank(b) - rank(a))) spelled.set(keyOf(name), name);
    let usable = true;
    for (const name of given) {
      const key = keyOf(name);
      const reader = fields[key];
      if (!reader) {
        if (COMMENT.test(name) || isEmpty(value[name]) || spelledBy(name, harmless)) continue;
        const hint = explain?.(name) ?? (didYouMean(name, keys) || t("The keys here are {0}.", keys.join(", ")));
        place.at(name).warn(`${t("This key is not used.")} ${hint}`);
      } else if (spelled.get(key) !== name) {
        place.at(name).warn(t("{0} is set too, and only that one counts.", spelled.get(key) ?? key));
      } else {
        const result = reader(value[name], place.at(name));
        if (result === undefined) usable = false;
        else read[key] = result;
      }
    }
    return usable || !whole ? (read as Read<Shape>) : undefined;
  };
}
