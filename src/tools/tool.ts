import * as z from "zod/mini";
import type { JsonSchema } from "../deepseek/wire";

/**
 * - read: changes nothing, so it runs in parallel and in plan mode
 * - chat: changes only the chat or its memory, so it runs alone, in plan mode too
 * - write: anything else
 */
export type Access = "read" | "chat" | "write";

export type ToolArgs = Record<string, unknown>;

export type ToolProgress =
  | { kind: "output"; text: string }
  | { kind: "progress"; done: number; total?: number; message?: string };

export interface ToolContext {
  callId: string;
  signal: AbortSignal;
  report(progress: ToolProgress): void;
}

export interface ToolOutput {
  /** The whole result. The loop caps it, once, and keeps the rest readable. */
  text: string;
  /** What the user sees, where that is more than the model is sent. */
  display?: string;
  /** `text` lacks lines that `display` has, so the model is told how to read them. */
  folded?: boolean;
  /** A data URL. A chat shows it to the model in a user message, since few gateways take one in a result. */
  image?: string;
  failed?: boolean;
  /** The cap keeps the end as well, where a command prints its errors. */
  keepEnd?: boolean;
  /** The text only says that the result is the same as last time. */
  unchanged?: boolean;
  /** The turn ends after this step, as when the user cancels a plan. */
  endsTurn?: boolean;
}

export interface Tool<Args = ToolArgs> {
  name: string;
  description: string;
  parameters: JsonSchema;
  /**
   * - schema: in the prefix, in full
   * - signature: one line in the prefix; called through `use_tool` or by name
   * - none: its owner announces it, or it is kept for old habits only
   */
  listing: "schema" | "signature" | "none";
  /** One of ours: other agents' spellings reach it, and an argument that its schema lacks is refused. */
  builtIn?: boolean;
  /** Arguments that work, but take no room in the prefix. */
  unlisted?: readonly string[];
  /** It changes files. Once it has failed, the rest of the reply may only read and edit. */
  edits?: boolean;
  /** Its results come from the web or an MCP server. */
  external?: boolean;
  /** It is given a number that a double would round as a marked string: see long-numbers.ts. */
  keepsLongNumbers?: boolean;
  /** The same call can rightly give a new result, as when polling a job. */
  repeatable?: boolean;
  /** It only reads, whatever its arguments, so a call that lacks its last brace is safe to mend. */
  alwaysReads?: boolean;
  /** Brings other shapes of its arguments into the schema's, before they are validated. */
  reshape?(args: ToolArgs): ToolArgs;
  access(args: Args): Access | Promise<Access>;
  /** The call's subject for its row in the panel: a path, a pattern, a command. */
  subject(args: Args): string;
  /** A thrown error becomes a failed result, and its message is what the model reads. */
  run(args: Args, context: ToolContext): Promise<string | ToolOutput> | string | ToolOutput;
}

/** @internal */
type ZodToolDefinition<Shape extends z.ZodMiniObject> = Omit<Tool<z.output<Shape>>, "parameters" | "access"> & {
  args: Shape;
  access: Access | Tool<z.output<Shape>>["access"];
};

/**
 * Makes a tool's schema, validation and argument type from one definition.
 * @internal The library's types must not need zod.
 */
export function defineTool<Shape extends z.ZodMiniObject>(definition: ZodToolDefinition<Shape>): Tool {
  const { args: shape, access, ...rest } = definition;
  const { $schema, ...parameters } = z.toJSONSchema(shape, { io: "input" });
  const parse = (args: ToolArgs): z.output<Shape> => z.parse(shape, args);
  return {
    ...rest,
    parameters,
    builtIn: true,
    alwaysReads: access === "read",
    access: (args) => (typeof access === "string" ? access : access(parse(args))),
    subject: (args) => definition.subject(parse(args)),
    run: (args, context) => definition.run(parse(args), context),
  };
}

export function argumentNames({ properties }: JsonSchema): string[] {
  return Object.keys(properties ?? {});
}

/** A schema on one line, such as `move_file(source, destination)`. */
export function signature({ name, parameters, unlisted }: Pick<Tool, "name" | "parameters" | "unlisted">): string {
  const needed = new Set(Array.isArray(parameters.required) ? parameters.required : []);
  const listed = argumentNames(parameters).filter((argument) => !unlisted?.includes(argument));
  return `${name}(${listed.map((argument) => (needed.has(argument) ? argument : `${argument}?`)).join(", ")})`;
}
