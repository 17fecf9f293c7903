import type { CommandInfo } from "../../protocol/intents";
import type { Message } from "../../protocol/message";
import type { Completion, Completions } from "../../protocol/state";
import { Failure, needsFolder } from "../../support/errors";
import { t } from "../../support/l10n";
import type { Workspace } from "../../workspace/workspace";
import type { ChatPart } from "../part";
import type { Turns } from "../turns/turns";

interface Needs {
  workspace: Workspace | undefined;
  turns: Turns;
}

/** What the `send` intent says of the task that is made of its message. */
export interface TaskWay {
  fresh?: boolean;
  attempts?: number;
}

type Offered = readonly Completion[] | Promise<readonly Completion[]>;

/** As a feature defines it. `Given` is what it needs of its chat and its feature. */
export interface SlashCommand<Given> extends CommandInfo {
  complete?: (given: Given, args: string) => Offered;
  /** Takes a whole message, typed after this command or sent by way of it. If it throws, that is handed back. */
  take?: (given: Given, message: Message, way?: TaskWay) => Promise<void>;
  /** Arguments that are no message, and go to `run`. */
  words?: readonly string[];
  /** A thrown error is shown to the user. */
  run: (given: Given, args: string, signal: AbortSignal) => void | Promise<void>;
}

/** The same, bound to one chat. */
export interface ChatCommand extends CommandInfo {
  complete?: (args: string) => Offered;
  take?: (message: Message, way?: TaskWay) => Promise<void>;
  words?: readonly string[];
  run: (args: string, signal: AbortSignal) => void | Promise<void>;
}

function namesOf(command: CommandInfo): string[] {
  return [command.name, ...(command.aliases ?? [])];
}

/** Runs and completes a chat's slash commands. */
export class SlashCommands implements ChatPart {
  constructor(
    private readonly chat: Needs,
    private readonly all: readonly ChatCommand[],
  ) {}

  named(name: string): ChatCommand | undefined {
    return this.all.find((command) => namesOf(command).includes(name));
  }

  /** Those that help and completion offer in this chat. */
  offered(): ChatCommand[] {
    return this.all.filter(({ needsWorkspace }) => this.chat.workspace || !needsWorkspace);
  }

  async run(name: string, args: string, closing: AbortSignal): Promise<void> {
    const command = this.named(name);
    if (!command) {
      const near = this.offered().find((candidate) => candidate.name.startsWith(name.slice(0, 3)));
      const hint = near ? t("Did you mean /{0}?", near.name) : t("/help lists them all.");
      throw new Failure("unknown-command", `${t("There is no command /{0}.", name)} ${hint}`);
    }
    if (command.needsWorkspace && !this.chat.workspace) throw needsFolder();
    const onlyShows = this.chat.turns.busy && command.showsWith?.includes(splitWord(args)[0]);
    if (command.whileBusy || onlyShows) await command.run(args, closing);
    else await this.chat.turns.exclusively((signal) => command.run(args, signal));
  }

  /** Completes a command's name, and then its arguments. */
  async complete(text: string): Promise<Completions | undefined> {
    const [, typed, space] = /^\/([\w?-]*)( +|$)/.exec(text) ?? [];
    if (typed === undefined) return undefined;
    const commands = this.offered();
    if (space) {
      const from = 1 + typed.length + space.length;
      const command = commands.find((candidate) => namesOf(candidate).includes(typed));
      const items = (await command?.complete?.(text.slice(from))) ?? [];
      return items.length > 0 ? { from, items: [...items] } : undefined;
    }
    const matches = commands.flatMap((command) => {
      const name = namesOf(command).find((candidate) => candidate.startsWith(typed.toLowerCase()));
      return name === undefined ? [] : [{ name, command }];
    });
    const items = matches
      .sort((a, b) => Number(b.name === typed) - Number(a.name === typed))
      .map(({ name, command }) => ({
        insert: command.usage ? `/${name} ` : `/${name}`,
        label: `/${name} ${command.usage ?? ""}`.trim(),
        detail: command.description(),
        kind: "command" as const,
      }));
    return { from: 0, items };
  }
}

export function badUsage(name: string, usage: string = ""): Error {
  return new Failure("usage", t("Use it like this: /{0} {1}", name, usage));
}

/** `on`, `off`, or nothing to flip it. */
export function readSwitch(name: string, args: string, current: boolean): boolean {
  if (args === "") return !current;
  if (/^(on|off)$/i.test(args)) return args.toLowerCase() === "on";
  throw badUsage(name, "[on|off]");
}

export function completeWords(...words: string[]): (given: unknown, args: string) => Completion[] {
  return (_given, args) =>
    words.filter((word) => word.startsWith(args)).map((word) => ({ insert: word, label: word, kind: "argument" }));
}

/** The first word, and the rest as it was typed. */
export function splitWord(text: string): [word: string, rest: string] {
  const trimmed = text.trim();
  const end = trimmed.search(/\s/);
  return end < 0 ? [trimmed, ""] : [trimmed.slice(0, end), trimmed.slice(end).trim()];
}

/** The choices that go on from what was typed. Each stands for all of a command's arguments. */
export function completions(typed: string, choices: readonly { insert: string; detail?: string }[]): Completion[] {
  const [verb, rest] = splitWord(typed.toLowerCase());
  const hasVerb = /\S\s/.test(typed);
  return choices.flatMap(({ insert, detail }): Completion[] => {
    const [ownVerb, ownRest] = splitWord(insert.toLowerCase());
    const fits = hasVerb
      ? ownVerb === verb && ownRest !== "" && ownRest.includes(rest)
      : ownRest === "" && ownVerb.startsWith(verb);
    return fits ? [{ insert, label: insert.trim(), detail, kind: "argument" }] : [];
  });
}
