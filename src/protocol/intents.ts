import * as z from "zod/mini";
import { MAX_ATTEMPTS } from "./attempts";
import { message } from "./message";
import { reviewIntent } from "./review";

export const answer = z.object({
  option: z.string(),
  text: z.optional(z.string()),
  /** The ids of the chosen rows of the question's `files`. Without it, those that were chosen at first. */
  files: z.optional(z.array(z.string())),
});
export type Answer = z.output<typeof answer>;

/** What a front end can be asked to show. Paths from a model are checked against the workspace first. */
export const target = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("file"), path: z.string(), line: z.optional(z.number()) }),
  /** One pending file in the diff editor, or all of them. */
  z.object({ kind: z.literal("diff"), file: z.optional(z.string()), line: z.optional(z.number()) }),
  /** What one turn or the whole chat has applied, to one file or to all. */
  z.object({ kind: z.literal("applied"), card: z.optional(z.string()), file: z.optional(z.string()) }),
  z.object({ kind: z.literal("url"), url: z.string() }),
  z.object({ kind: z.literal("settings"), setting: z.optional(z.string()) }),
  z.object({ kind: z.literal("folderPicker") }),
]);
export type Target = z.output<typeof target>;

/** What no slash command names. Each has its entry in the `intents` of a feature. */
const featureIntent = z.discriminatedUnion("kind", [
  /** What `!command` does. */
  z.object({ kind: z.literal("runShell"), command: z.string() }),
  /** Makes the ignored files at or under a path pending edits. */
  z.object({ kind: z.literal("keep"), path: z.string() }),
  /** Opens a line that a second reading cites. `text` is the blob of the file as it was read. */
  z.object({ kind: z.literal("showFinding"), file: z.string(), line: z.optional(z.number()), text: z.string() }),
  /** Sends the form of a card. Without `values`, it closes the form. */
  z.object({ kind: z.literal("submitForm"), item: z.string(), values: z.optional(z.record(z.string(), z.string())) }),
  z.object({ kind: z.literal("retryCommit"), attempt: z.string() }),
  z.object({ kind: z.literal("stopSideQuestion"), item: z.string() }),
  /** What `Tasks` does by these names, to this chat's own task. */
  z.object({ kind: z.literal("startTask") }),
  z.object({ kind: z.literal("cancelTask") }),
  z.object({ kind: z.literal("editTask"), text: z.string() }),
  /** Runs that task in this process, until it ends or has to wait. */
  z.object({ kind: z.literal("runTask") }),
]);
export type FeatureIntent = z.output<typeof featureIntent>;

/** Everything that a user can ask of a chat. */
export const intent = z.discriminatedUnion("kind", [
  /** Typed input: a message, a `/command` or a `!command`. */
  z.object({
    kind: z.literal("send"),
    text: z.string(),
    /** Data URLs. */
    images: z.optional(z.array(z.string())),
    /** Guided thinking for this message, whatever the setting. */
    guided: z.optional(z.boolean()),
    /** Someone else's text, which is a message even where it looks like a command. */
    literal: z.optional(z.boolean()),
    /** The command that takes this message in a turn's place, such as `later`. */
    via: z.optional(z.string()),
    /** The task that `via` makes of it starts without this chat's history. */
    fresh: z.optional(z.boolean()),
    /** How many attempts that task gets. */
    attempts: z.optional(z.int().check(z.gte(1), z.lte(MAX_ATTEMPTS))),
  }),
  /** A slash command from a button or the palette. */
  z.object({ kind: z.literal("command"), name: z.string(), args: z.optional(z.string()) }),
  z.object({ kind: z.literal("stop") }),
  z.object({ kind: z.literal("answer"), question: z.string(), answer }),
  z.object({
    kind: z.literal("resend"),
    item: z.string(),
    text: z.string(),
    restoreFiles: z.boolean(),
    /** The labels of the context to leave out. */
    without: z.optional(z.array(z.string())),
    withoutImages: z.optional(z.boolean()),
  }),
  /** Asks, and then takes the chat back to before this message, which returns to the input. */
  z.object({ kind: z.literal("goBack"), item: z.string() }),
  /** Changes these parts of the message in the input, at once, and also after the chat has closed. */
  z.extend(z.partial(message), { kind: z.literal("draft") }),
  /** What stands in a text box other than the input. Without `text`, the box was closed. */
  z.object({ kind: z.literal("write"), box: z.string(), text: z.optional(z.string()) }),
  /** Changes a queued message; empty text removes it. */
  z.object({ kind: z.literal("editQueued"), id: z.string(), text: z.string() }),
  z.object({ kind: z.literal("setKey"), key: z.string() }),
  z.object({ kind: z.literal("open"), target }),
  /** Shows a tool row's whole output. */
  z.object({ kind: z.literal("openOutput"), item: z.string() }),
  /** Opens a question's `document` for the user to change. */
  z.object({ kind: z.literal("editDocument"), question: z.string() }),
  /** The front end's settings, such as flags, outrank the model options that a resumed chat had chosen. */
  z.object({ kind: z.literal("adoptSettings") }),
  reviewIntent,
  featureIntent,
]);
export type Intent = z.output<typeof intent>;

export interface Action {
  label: string;
  intent: Intent;
  primary?: boolean;
  /** What to type instead where there are no buttons, if the intent is no slash command. */
  typed?: string;
}

/** A button that runs a slash command. */
export function commandAction(label: string, name: string, args?: string): Action {
  return { label, intent: { kind: "command", name, args } };
}

/** A slash command, as help, completion and the palette show it. */
export interface CommandInfo {
  name: string;
  aliases?: readonly string[];
  /** The arguments, such as `[on|off]`. */
  usage?: string;
  /** A function, since the language is known only at run time. */
  description(): string;
  /** It may run during a turn. Other commands hold the chat, and Stop ends their `signal`. */
  whileBusy?: boolean;
  /** With one of these as its first word, it only shows something, and so may run during a turn too. */
  showsWith?: readonly string[];
  needsWorkspace?: boolean;
}

/** `/name args` or `!command`. A message that starts with a path (`/etc/hosts`) or a Markdown image is none. */
export function splitCommand(text: string): { name: string; args: string } | undefined {
  if (/^!(?!\[\S|$)/.test(text)) return { name: "!", args: text.slice(1).trim() };
  const name = /^\/([a-z][\w-]*|\?)(?=\s|$)/i.exec(text)?.[1];
  return name === undefined ? undefined : { name: name.toLowerCase(), args: text.slice(name.length + 1).trim() };
}
