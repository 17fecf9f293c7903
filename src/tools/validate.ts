import { Validator } from "@cfworker/json-schema";
import type { JsonSchema } from "../deepseek/wire";
import { digitsOf, parseExact, rounded } from "../support/long-numbers";
import { nearestNames } from "../support/spelling";
import { isObject } from "../support/user-files";

const validators = new WeakMap<JsonSchema, Validator>();

/** What is wrong with the arguments, for the model. A schema that we cannot use is left to its tool to enforce. */
export function findProblem(schema: JsonSchema, args: unknown): string | undefined {
  try {
    // The validator writes into its schema.
    const validator = validators.get(schema) ?? new Validator(structuredClone(rounded(schema)));
    validators.set(schema, validator);
    const last = validator.validate(rounded(args)).errors.at(-1);
    if (!last) return undefined;
    const where = last.instanceLocation.slice(2).replaceAll("/", ".");
    return where ? `${where}: ${last.error}` : last.error;
  } catch {
    return undefined;
  }
}

/** The arguments, at any depth, that a schema has no place for. Unless `closed`, only a schema that says so counts. */
export function findUnknown(schema: unknown, value: unknown, closed: boolean, prefix = ""): string[] {
  if (!isObject(schema)) return [];
  if (Array.isArray(value))
    return [...new Set(value.flatMap((item) => findUnknown(schema.items, item, closed, prefix)))];
  const { properties, additionalProperties = !closed, patternProperties } = schema;
  if (!isObject(value) || !isObject(properties)) return [];
  return Object.entries(value).flatMap(([name, item]) => {
    if (Object.hasOwn(properties, name)) return findUnknown(properties[name], item, closed, `${prefix}${name}.`);
    if (additionalProperties !== false || patternProperties) return [];
    const absent = Object.keys(properties).filter((known) => !(known in value));
    const [near] = nearestNames(name, absent);
    return near === undefined ? prefix + name : `${prefix}${name} (did you mean ${near}?)`;
  });
}

/**
 * Mends slips that leave no doubt: "5" for 5, JSON in a string, null for an argument that was not wanted.
 * A value that fits its schema is never touched.
 */
export function coerce(schema: unknown, value: unknown): unknown {
  if (!isObject(schema)) return value;
  const typed = typeof value === "string" ? fromText(schema.type, value) : value;
  if (schema.type === "string") return typeof typed === "number" ? String(typed) : (digitsOf(typed) ?? typed);
  if (Array.isArray(typed)) return typed.map((item) => coerce(schema.items, item));
  const { properties, required } = schema;
  if (!isObject(typed) || !isObject(properties)) return typed;
  const isNeeded = (name: string): boolean => Array.isArray(required) && required.includes(name);
  const refusesNull = (own: unknown): boolean => isObject(own) && findProblem(own, null) !== undefined;
  const entries = Object.entries(typed).filter(
    ([name, item]) => item !== null || isNeeded(name) || !refusesNull(properties[name]),
  );
  return Object.fromEntries(entries.map(([name, item]) => [name, coerce(properties[name], item)]));
}

function fromText(type: unknown, text: string): unknown {
  if (!["number", "integer", "boolean", "object", "array"].includes(type as string)) return text;
  const parsed = parseExact(text);
  return parsed === undefined ? text : parsed;
}
