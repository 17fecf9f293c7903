import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import { realSpelling } from "../../support/project";
import { didYouMean } from "../../support/schema";
import { checkPath } from "../../workspace/boundary";
import { homeRoots } from "../../workspace/load-text";
import { canBlock, NOTIFICATION_TYPES, PROJECT_REFERENCE, type Hook } from "./hook";
import { allNames, idleAlternatives, knownTools, type NamedTool } from "./matcher";
import { noHooks, readHooks, type HookFile, type Scope } from "./settings-file";

const MAX_SCRIPT_BYTES = 1024 * 1024;
const RUNS_SCRIPT =
  /(^|[\\/])(sh|bash|zsh|dash|source|\.|node|tsx|bun|deno|python[\d.]*|ruby|perl|php|pwsh|powershell)(\.exe)?$/;
const LEADS_UP = /^(-|\w+=|(run|env|exec|npx|call|cmd(\.exe)?|\/[cds])$)/i;

export interface HookSource extends HookFile {
  scope: Scope;
  file: string;
  /** The project that its hooks work in. */
  cwd: string;
}

function projectSource(root: string): HookSource {
  const file = path.join(root, ".reasonix", "settings.json");
  try {
    if (fs.existsSync(file)) checkPath([root], file);
    return { scope: "project", file, cwd: root, ...readHooks(file, "project") };
  } catch (error) {
    return { scope: "project", file, cwd: root, ...noHooks(explain(error)) };
  }
}

/** The projects' hooks, then the user's. */
export function loadHookSources(home: string, roots: readonly string[]): HookSource[] {
  const file = path.join(home, "settings.json");
  const user: HookSource = { scope: "user", file, cwd: roots[0] ?? path.dirname(home), ...readHooks(file) };
  const isUsers = (own: string): boolean =>
    fs.existsSync(own) ? realSpelling(own) === realSpelling(file) : own === file;
  return [...roots.map(projectSource).filter((source) => !isUsers(source.file)), user];
}

/** The words that a command runs as programs, or hands to an interpreter. */
function programsOf(command: string): string[] {
  return command.split(/[;&|\n()`]/).flatMap((part) => {
    const words = [...part.matchAll(/"([^"]*)"|'([^']*)'|[^\s"']+/g)].map(
      ([word, double, single]) => double ?? single ?? word,
    );
    const [program = "", script = ""] = words.filter((word) => !LEADS_UP.test(word));
    if (RUNS_SCRIPT.test(program))
      return [...new Set([script, ...words.filter((_, at) => /^-file$/i.test(words[at - 1] ?? ""))])];
    // cmd.exe finds a script without its ending.
    return process.platform === "win32" ? ["", ".cmd", ".bat"].map((ending) => program + ending) : [program];
  });
}

const PROJECT_FOLDER = new RegExp(`"?${PROJECT_REFERENCE}("(?=[\\\\/]))?`, "g");

/** The scripts within `boundary` that a hook starts. */
function scriptsOf(hook: Hook, root: string, boundary: readonly string[]): Buffer[] {
  // In "$VARIABLE"/x the quotes end before the path does, and in "$VARIABLE/x" they do not.
  const command = hook.command.replace(PROJECT_FOLDER, (all, closing) =>
    all.startsWith('"') && !closing ? '"\0' : "\0",
  );
  return programsOf(command).flatMap((program) => {
    try {
      const given = program.replace("\0", () => root).replace(/^\$\{?HOME\}?(?=\/)/, "~");
      const { file } = checkPath(boundary, given.startsWith("~/") ? given : path.resolve(root, hook.cwd ?? "", given));
      const stats = fs.statSync(file);
      return stats.isFile() && stats.size <= MAX_SCRIPT_BYTES ? [fs.readFileSync(file)] : [];
    } catch {
      return [];
    }
  });
}

function scriptHashes(hook: Hook, root: string): string[] {
  return scriptsOf(hook, root, [root]).map((bytes) => createHash("sha256").update(bytes).digest("hex"));
}

/** What the user approves: a project's hooks, and the scripts in the project that they start. */
export function fingerprintOf({ hooks, cwd: root }: HookSource): string {
  return JSON.stringify(
    hooks.map((hook) => [hook.event, hook.match, hook.command, hook.cwd, scriptHashes(hook, root)]),
  );
}

/** Our names for the fields that a hook written for Claude Code reads. */
const OUR_FIELDS = {
  tool_input: "toolArgs",
  tool_name: "toolName",
  tool_response: "toolResult",
  notification_type: "notificationType",
};

/** All that is wrong with a source, the guards that would pass everything without a word included. */
export function faultsOf(source: HookSource, home: string, tools: readonly NamedTool[]): string[] {
  const known = knownTools(tools);
  for (const hook of source.hooks) {
    const notifies = hook.event === "Notification";
    const names = notifies ? NOTIFICATION_TYPES.map((name) => ({ name })) : known;
    for (const idle of idleAlternatives(hook.matcher, names)) {
      const fault = notifies
        ? t("{0} matches neither {1} nor {2}.", idle, ...NOTIFICATION_TYPES)
        : t("{0} matches no tool that this chat has now.", idle);
      hook.place.at("match").warn(`${fault} ${didYouMean(idle, allNames(names))}`);
    }
    const code = [hook.command, ...scriptsOf(hook, source.cwd, [source.cwd, ...homeRoots(home)])].join("\n");
    const missing = Object.entries(OUR_FIELDS).find(([theirs]) => code.includes(theirs));
    if (missing && !Object.values(OUR_FIELDS).some((ours) => code.includes(ours))) {
      hook.place.warn(t("This hook reads {0}, which it is not given, so it sees nothing. Read {1}.", ...missing));
    }
  }
  return [...source.problems, ...guardsLeftBehind(source), ...hooksMisplaced(source)];
}

/** Claude Code reads this file beside its settings.json, and we do not. */
function hooksMisplaced({ file }: HookSource): string[] {
  const local = path.join(path.dirname(file), "settings.local.json");
  return readHooks(local).hooks.length > 0 ? [t("{0} is not read. What it says belongs in {1}.", local, file)] : [];
}

/** They are not run as they stand, since their scripts expect another envelope. */
function guardsLeftBehind({ file, declaresHooks }: HookSource): string[] {
  const theirs = ["settings.json", "settings.local.json"].map((name) => path.join(file, "../../.claude", name));
  return (declaresHooks ? [] : theirs)
    .flatMap((other) => {
      const { hooks, denies } = readHooks(other);
      return [
        hooks.some(({ event }) => canBlock(event)) &&
          t('The guards in {0} do not run here. Copy them to {1}, or put "hooks": {} there.', other, file),
        denies &&
          t(
            'Of the deny rules in {0}, only those on paths hold here. Write a PreToolUse hook in {1}, or put "hooks": {} there.',
            other,
            file,
          ),
      ];
    })
    .filter((warning) => warning !== false);
}
