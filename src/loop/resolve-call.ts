import type { ToolCall } from "../deepseek/wire";
import { explain } from "../support/errors";
import { parseExact, rounded, stringifyExact } from "../support/long-numbers";
import { nearestNames } from "../support/spelling";
import { oneLine } from "../support/text";
import { isObject } from "../support/user-files";
import { adviceFor, toolNamed, translate } from "../tools/dialects";
import { USE_TOOL, type ToolRegistry } from "../tools/registry";
import { signature, type Tool, type ToolArgs, type ToolOutput } from "../tools/tool";
import { coerce, findProblem, findUnknown } from "../tools/validate";
import type { Repair } from "./events";
import { readArguments } from "./repair/arguments";

export interface RunnableCall {
  name: string;
  args: ToolArgs;
  tool: Tool;
  repairs: Repair[];
}

/** A call that has its answer without running anything. */
export interface AnsweredCall {
  name: string;
  args: ToolArgs;
  output: ToolOutput;
}

/** Finds the tool that a call means, also through `use_tool` or by another agent's name, and gives it valid arguments. */
export function resolveCall(call: ToolCall["function"], tools: ToolRegistry): RunnableCall | AnsweredCall {
  const sent = argumentsIn(call.arguments);
  const shownName = toolNamed(call.name, tools)?.name ?? call.name;
  if (!sent) return failure(shownName, {}, "Not run: the arguments were not a whole JSON object.");
  if (call.name !== USE_TOOL || tools.has(USE_TOOL)) return resolveDirect(call.name, sent, tools);

  const outer = "name" in sent ? sent : unwrapped(sent, call.name, []);
  const { name, args: nested, arguments: spelledOut, ...beside } = outer;
  if (typeof name !== "string") return failure(USE_TOOL, outer, `Not run: ${USE_TOOL} needs the tool's name, as name.`);
  const tool = toolNamed(name, tools);
  if (!tool) return unknownTool(name, outer, tools);
  const strays = Object.keys(beside);
  const given = nested ?? spelledOut ?? (strays.length > 0 ? beside : undefined);
  if (given === undefined) return { name: USE_TOOL, args: { name }, output: { text: schemaOf(tool, tools) } };
  const args = typeof given === "string" ? argumentsIn(given) : given;
  if (!isObject(args)) {
    return failure(tool.name, outer, `Not run: args must be a whole JSON object. Schema: ${schemaOf(tool, tools)}`);
  }
  if (nested != null && spelledOut != null) strays.push("arguments");
  if (given !== beside && strays.length > 0) {
    return failure(tool.name, args, `Not run: put ${strays.join(", ")} inside args.`);
  }
  return resolveDirect(name, args, tools);
}

function resolveDirect(name: string, given: ToolArgs, tools: ToolRegistry): RunnableCall | AnsweredCall {
  try {
    const own = toolNamed(name, tools)?.parameters.properties;
    // A tool that lists no arguments may take any.
    const args = isObject(own) ? unwrapped(given, name, Object.keys(own)) : given;
    const translated = translate(name, args, tools);
    if (!translated) return unknownTool(name, given, tools);
    return validated(...translated, tools, args === given ? [] : [{ kind: "arguments", tool: translated[0].name }]);
  } catch (error) {
    return failure(toolNamed(name, tools, given)?.name ?? name, given, `Not run: ${explain(error)}`);
  }
}

const WRAPPERS = ["arguments", "args", "input", "parameters", "params"];

/** Models and gateways put the arguments inside one more object, at times as text, or beside the tool's name. */
function unwrapped(given: ToolArgs, tool: string, own: readonly string[]): ToolArgs {
  const [key = "", ...others] = Object.keys(given).filter((one) => one !== "name" || given.name !== tool);
  if (others.length > 0 || !WRAPPERS.includes(key) || own.includes(key)) return given;
  const inner = typeof given[key] === "string" ? parseExact(given[key]) : given[key];
  return isObject(inner) ? unwrapped(inner, tool, own) : given;
}

function validated(tool: Tool, given: ToolArgs, tools: ToolRegistry, repairs: Repair[]): RunnableCall | AnsweredCall {
  const { name, parameters } = tool;
  const flat = tools.flattened(tool);
  let args = flat?.nest(given) ?? given;
  if (flat && Object.keys(given).some((key) => !(key in args))) repairs.push({ kind: "flatten", tool: name });
  if (findProblem(parameters, args) !== undefined) {
    args = coerce(parameters, args) as ToolArgs;
    repairs.push({ kind: "arguments", tool: name });
  }
  const unknown = findUnknown(parameters, args, tool.builtIn === true);
  const problem = unknown.length > 0 ? `${name} has no argument ${unknown.join(", ")}.` : findProblem(parameters, args);
  if (problem === undefined) return { name, args: tool.keepsLongNumbers ? args : rounded(args), tool, repairs };
  const expected = tool.listing === "schema" ? `Expected: ${signature(tool)}` : `Schema: ${schemaOf(tool, tools)}`;
  return failure(name, args, `Not run: ${problem} ${expected}`);
}

function schemaOf(tool: Tool, tools: ToolRegistry): string {
  return stringifyExact(tools.specOf(tool).function);
}

function argumentsIn(json: string): ToolArgs | undefined {
  const read = readArguments(json);
  return read.status === "intact" || read.status === "mended" ? read.args : undefined;
}

function failure(name: string, args: ToolArgs, text: string): AnsweredCall {
  return { name, args, output: { text, failed: true } };
}

const MAX_SIMILAR = 5;
const MAX_OFFERED = 30;

/** With signatures, so that the next call can be right. */
function unknownTool(name: string, args: ToolArgs, tools: ToolRegistry): AnsweredCall {
  const all = tools.all();
  const names = all.map((tool) => tool.name);
  const similar = nearestNames(name, names).flatMap((near) => tools.get(near) ?? []);
  const offered = all.filter((tool) => tool.listing !== "none").slice(0, MAX_OFFERED);
  const help =
    similar.length > 0
      ? `Similar: ${similar.slice(0, MAX_SIMILAR).map(signature).join(", ")}`
      : `The tools: ${offered.map((tool) => tool.name).join(", ") || "none"}`;
  return failure(name, args, `There is no tool named ${name}. ${adviceFor(name, tools) ?? `${help}.`}`);
}

/** What a call is about, for its row. */
export function subjectOf(call: RunnableCall | AnsweredCall): string {
  const fallback = Object.values(call.args).find((value) => typeof value === "string") ?? "";
  try {
    return oneLine("tool" in call ? call.tool.subject(call.args) : fallback, 300);
  } catch {
    return oneLine(fallback, 300);
  }
}
