/**
 * A double holds about 16 digits, and a rounded id names another record. So a longer number in JSON is carried as a
 * string of its digits behind an invisible mark, which any JSON library passes on, and is unmarked as it is written.
 */
import { parseJson } from "./json";

const MARK = "\u2063";
const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"?`;
const STRING_OR_NUMBER = new RegExp(String.raw`${STRING}|-?\d[\d.eE+-]*`, "g");
const MARKED = new RegExp(String.raw`^${MARK}-?\d+(\.\d+)?$`);

export function markLongNumbers(json: string): string {
  if (!/[\d.]{16}/.test(json)) return json;
  return json.replace(STRING_OR_NUMBER, (token) =>
    /^-?(?=.{16})\d+(\.\d+)?$/.test(token) && String(Number(token)) !== token ? `"${MARK}${token}"` : token,
  );
}

export function unmarkLongNumbers(json: string): string {
  if (!json.includes(MARK)) return json;
  return json.replace(STRING_OR_NUMBER, (token) => digitsOf(token.slice(1, -1)) ?? token);
}

export function parseExact(json: string): unknown {
  return parseJson(markLongNumbers(json));
}

export function stringifyExact(value: unknown, indent?: number): string {
  return unmarkLongNumbers(JSON.stringify(value, null, indent));
}

/** Where the value is a marked number. */
export function digitsOf(value: unknown): string | undefined {
  return typeof value === "string" && MARKED.test(value) ? value.slice(MARK.length) : undefined;
}

/** For whoever needs numbers to be numbers. */
export function rounded<Value>(value: Value): Value {
  const json = JSON.stringify(value) as string | undefined;
  return json?.includes(MARK) ? (JSON.parse(unmarkLongNumbers(json)) as Value) : value;
}
