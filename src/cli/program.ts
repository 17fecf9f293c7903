import { Argument, Command, InvalidArgumentError, Option } from "commander";
import { MAX_BRANCHES } from "../loop/branches";
import { MAX_ATTEMPTS } from "../protocol/attempts";
import { PRESETS } from "../protocol/settings";
import { parseService } from "../support/endpoints";
import { t } from "../support/l10n";
import { VERSION } from "../support/version";
import type { ChatFlags } from "./options";
import { inert } from "./terminal/style";

// Each subcommand loads only its own code, so that --help and a first request both come quickly.
const conversing = (): Promise<typeof import("./converse")> => import("./converse");
const tasking = (): Promise<typeof import("./tasks")> => import("./tasks");
const reporting = (): Promise<typeof import("./reports")> => import("./reports");

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function readCheck(value: string, earlier?: string[]): string[] {
  if (value.trim()) return collect(value.trim(), earlier);
  throw new InvalidArgumentError(t("The command is empty."));
}

function readService(value: string, earlier?: string[]): string[] {
  try {
    return collect(parseService(value), earlier);
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message);
  }
}

function readBranches(value: string): number {
  const count = value === "off" ? 1 : Number(value);
  if (Number.isInteger(count) && count >= 1 && count <= MAX_BRANCHES) return count;
  throw new InvalidArgumentError(t("Give a number from 2 to {0}, or off.", MAX_BRANCHES));
}

function readAttempts(value: string): number {
  if (/^[1-9]$/.test(value) && Number(value) <= MAX_ATTEMPTS) return Number(value);
  throw new InvalidArgumentError(t("Give a number from 2 to {0}.", MAX_ATTEMPTS));
}

function readAmount(value: string): number {
  if (/^(\d+\.?\d*|\.\d+)$/.test(value)) return Number(value);
  throw new InvalidArgumentError(t("Give a number without a currency sign, such as 0.5."));
}

function withChatFlags(command: Command): Command {
  return command
    .addOption(
      new Option("--preset <name>", t("Set model, harvest and branches together")).choices(Object.keys(PRESETS)),
    )
    .option("--model <id>", t("Switch this chat's model"))
    .addOption(new Option("--effort <level>", t("Set how hard the model thinks")).choices(["low", "high", "max"]))
    .option("--harvest", t("Distil each turn's reasoning into a card"))
    .option("--no-harvest", t("No harvest, whatever the preset"))
    .option("--branch <n>", t("Sample each turn's first step N times, and keep the best"), readBranches)
    .option("--enable-thinking", t("Work out which guidelines apply before each answer"))
    .option("--mcp <spec>", t("Add an MCP server, as name=command or name=URL (repeatable)"), collect)
    .option(
      "--allow <command>",
      t("Let a command, such as 'npm test', or an MCP tool run without a question (repeatable)"),
      collect,
    )
    .option("--reach <service>", t("Let sandboxed commands reach a port, a host or a socket (repeatable)"), readService)
    .option("--trust", t("Run the project's hooks and MCP servers without a question"))
    .option("--no-trust", t("Go without the project's hooks, unless they are approved"))
    .option("--max-cost <amount>", t("Stop a turn at this cost, in your currency; 0 means never"), readAmount)
    .option("--sandbox", t("Run commands on the pending edits, confined; stop if that cannot be done"))
    .option("--no-sandbox", t("Run commands on the real files, asking first"))
    .addOption(
      new Option("--unconfined", t("Where there is no sandbox, run commands on a copy without asking")).conflicts(
        "sandbox",
      ),
    )
    .option("--auto-apply", t("Write edits without review"))
    .option("--transcript <file>", t("Append each message, with its usage and cost, to a file"))
    .option("--session <name>", t("Resume the chat of this name, or create it"))
    .option("--no-session", t("Store no chat"))
    .option("--new", t("Start a new chat, and keep this one"))
    .option("--no-config", t("Do not read config.json"));
}

function withRunFlags(command: Command): Command {
  return withChatFlags(command)
    .addArgument(new Argument("[-]", t("Wait for piped input, however late it begins")).choices(["-"]))
    .option("--off-peak", t("Wait until prices halve, and pause while they are at their peak"))
    .option("--attempts <n>", t("Make 2 to 4 independent attempts, and keep the best"), readAttempts)
    .addOption(
      new Option("--to-branch <name>", t("Commit the result to a new branch, and leave the files alone")).conflicts(
        "autoApply",
      ),
    )
    .addOption(
      new Option("--patch <file>", t("Write the result as a patch, and leave the files alone")).conflicts("autoApply"),
    )
    .option(
      "--check <command>",
      t("Judge the result by this command, and not the project's own checks (repeatable)"),
      readCheck,
    )
    .option("--json", t("Print one JSON object instead of the answer"));
}

export function buildProgram(): Command {
  const titles: Record<string, string> = {
    "Usage:": t("Usage:"),
    "Options:": t("Options:"),
    "Commands:": t("Commands:"),
  };
  const program = new Command("reasonix-pair")
    .description(t("A coding agent made for DeepSeek"))
    .version(VERSION, undefined, t("Show the version"))
    .helpOption(undefined, t("Show this help"))
    .configureHelp({ styleTitle: (title) => titles[title] ?? title })
    .showHelpAfterError(t("Run reasonix-pair --help to see what it takes."));
  const add = (usage: string, description: string): Command => program.command(usage).description(description);

  withChatFlags(program.command("chat", { isDefault: true }))
    .description(t("Chat without file or shell tools (the default)"))
    .allowExcessArguments()
    .action(async (flags: ChatFlags, chat: Command) => {
      if (chat.args.length > 0)
        chat.error(
          t('{0} is no subcommand. To give a task, use reasonix-pair run "TASK".', inert(chat.args.join(" "))),
        );
      await (await conversing()).converse([], flags);
    });
  withChatFlags(add("code [path]", t("Work in a folder, going on with its last chat"))).action(
    async (folder: string | undefined, flags: ChatFlags) => {
      const { converse, folderAt } = await conversing();
      await converse([folderAt(folder ?? ".")], flags);
    },
  );
  withRunFlags(add("run <task>", t("Do one task in this folder; - reads it from stdin"))).action(
    async (task: string, dash: string | undefined, flags: ChatFlags) =>
      (await conversing()).runTask(task, dash !== undefined, flags),
  );

  const task = add("task", t("Hand over tasks, which run with no window or terminal open"));
  withRunFlags(task.command("add <task>").description(t("Hand over a task in this folder, and print its name"))).action(
    async (text: string, dash: string | undefined, flags: ChatFlags) =>
      (await tasking()).addTask(text, dash !== undefined, flags),
  );
  task
    .command("list", { isDefault: true })
    .description(t("List this folder's tasks, with their outcomes"))
    .option("--json", t("Print them as a JSON array"))
    .action(async ({ json }: { json?: true }) => (await tasking()).listTasks(json === true));
  task
    .command("wait")
    .description(t("Return when no task is waiting or running"))
    .action(async () => (await tasking()).waitForTasks());
  task
    .command("cancel <name>")
    .description(t("Stop a task. Its text and its edits stay"))
    .action(async (name: string) => (await tasking()).cancelTask(name));

  add("setup", t("Set the key, a preset and MCP servers")).action(async () => (await conversing()).setUp());
  add("sessions [path]", t("List a folder's chats")).action(async (folder: string | undefined) => {
    await (await tasking()).printSessions((await conversing()).folderAt(folder ?? "."));
  });
  add("doctor [path]", t("Show what is loaded for a folder, and what is wrong")).action(
    async (folder: string | undefined) => {
      await (await import("./doctor")).printCheckUp((await conversing()).folderAt(folder ?? "."));
    },
  );
  add("stats [transcript]", t("Show usage and cost, overall or of a transcript")).action(async (file?: string) => {
    await (await reporting()).printStats(file);
  });
  add("replay <file>", t("Show a transcript, with each call's usage and cost")).action(async (file: string) => {
    (await reporting()).printReplay(file);
  });
  add("diff <a> <b>", t("Compare two transcripts"))
    .option("--md [file]", t("Write the report as Markdown"))
    .action(async (a: string, b: string, { md }: { md?: string | true }) => (await reporting()).printDiff(a, b, md));

  const mcp = add("mcp", t("Find and inspect MCP servers"));
  mcp
    .command("list", { isDefault: true })
    .description(t("Show the catalogue"))
    .action(async () => (await reporting()).printCatalogue());
  mcp
    .command("inspect <spec>")
    .description(t("Connect once, and print a server's tools, resources and prompts"))
    .action(async (spec: string) => (await reporting()).printServer(spec));

  add("update", t("Check for a newer release"))
    .option("--dry-run", t("Only say what would be installed"))
    .action(async ({ dryRun }: { dryRun?: true }) => (await import("./reports")).update(dryRun === true));
  for (const parent of [program, task, mcp]) parent.helpCommand("help [command]", t("Show a command's help"));
  return program;
}
