// The model was trained with other agents' tools. A call in their words becomes one of ours here, before any guard
// sees it. What has no translation is left as it came, so that validation refuses it by name.
import { likeness, loosely } from "../support/spelling";
import { isObject } from "../support/user-files";
import type { ToolRegistry } from "./registry";
import { argumentNames, type Tool, type ToolArgs } from "./tool";

const EDITOR = ["strreplaceeditor", "strreplacebasededittool", "texteditor"];

/** Each of our names, then its other spellings as `loosely` gives them. */
const TOOL_NAMES: Record<string, string> = {
  run_command:
    "bash pwsh powershell shell sh terminal exec execcommand executecommand executebash runshellcommand runterminalcmd runinterminal shellcommand",
  read_file: "read view viewfile cat openfile readtextfile notebookread",
  write_file: "write createfile writetofile",
  edit_file: "edit multiedit strreplace replace searchreplace replacestringinfile notebookedit",
  search_content: "grep rg ripgrep grepsearch searchfilecontent searchtext",
  search_files: "glob find findfiles filesearch globfilesearch",
  list_directory: "ls list listdir listfiles",
  directory_tree: "tree",
  create_directory: "mkdir",
  move_file: "mv move rename renamefile",
  delete_file: "rm delete removefile",
  web_fetch: "fetch fetchurl",
  job_output: "bashoutput",
  stop_job: "jobkill killshell killbash",
  list_jobs: "joblist",
  submit_plan: "exitplanmode",
  run_skill: "skill",
};

/** A spelling counts only for a tool that has our argument, and no argument of that spelling. */
const ARGUMENT_NAMES: Record<string, string> = {
  path: "filepath file filename targetfile absolutepath notebookpath directory dir dirpath folder targetdirectory",
  search: "oldstring oldstr oldtext old find",
  replace: "newstring newstr newtext new replacement inserttext newsource",
  content: "filetext contents text",
  cell: "cellnumber",
  cell_mode: "editmode",
  offset: "startline line",
  limit: "headlimit maxresults maxlines",
  pattern: "query regex globpattern glob name",
  glob: "include includepattern filepattern",
  context: "c contextlines",
  before: "b beforecontext",
  after: "a aftercontext",
  include_deps: "includeignored noignore",
  maxDepth: "depth",
  command: "cmd",
  cwd: "workdir workingdirectory workingdir directory dir dirpath",
  timeoutSec: "timeoutseconds timeoutsecs",
  reason: "justification",
  source: "from src oldpath sourcepath",
  destination: "to dest dst newpath destinationpath",
  jobId: "id bashid shellid",
};

const PATCH = /^(apply)?(patch|diff)$/;

/** Tools of other agents that none of ours stands for: the tool to use, and how. */
const STAND_INS: [spellings: RegExp, tool: string, advice: string][] = [
  [/^(todo(write|read)?|updateplan)$/, "edit_file", "No list of tasks is needed: go on with the work."],
  [PATCH, "edit_file", "Send an edit_file(path, search, replace) for each change, all in one step."],
  [/^(task|agent|subagent)$/, "search_content", "There are no sub-agents: search and read by yourself."],
  [/^ask(user)?(question)?$/, "ask_choice", "Use ask_choice(question, options), or ask in your reply."],
];

export function adviceFor(name: string, tools: ToolRegistry): string | undefined {
  return STAND_INS.find(([spellings, tool]) => spellings.test(loosely(name)) && tools.get(tool)?.builtIn)?.[2];
}

const SLIP = 0.7;

/** Whether a call by this name was to change files, also where no tool has the name. */
export function meansEdit(name: string, tools: ToolRegistry): boolean {
  if (tools.has(name)) return tools.get(name)?.edits === true;
  const isSlipFor = (tool: Tool): boolean => likeness(loosely(name), loosely(tool.name)) >= SLIP;
  return tools.all().some((tool) => tool.edits && (PATCH.test(loosely(name)) || isSlipFor(tool)));
}

/** They say why a call is made, and ask for nothing. */
const LABELS = ["description", "explanation"];

function ourName(table: Record<string, string>, given: string, offered: readonly string[]): string | undefined {
  const spelling = loosely(given);
  const isSpelled = (name: string): boolean =>
    Object.hasOwn(table, name) && !!table[name]?.split(" ").includes(spelling);
  return offered.find((name) => loosely(name) === spelling) ?? offered.find(isSpelled);
}

/** The tool that a name means. A tool of exactly that name always wins, and only our own have other names. */
export function toolNamed(name: string, tools: ToolRegistry, args: ToolArgs = {}): Tool | undefined {
  if (tools.has(name)) return tools.get(name);
  const own = tools.all().flatMap((tool) => (tool.builtIn ? tool.name : []));
  const byCommand = args.command === "view" ? "read_file" : args.command === "create" ? "write_file" : "edit_file";
  return tools.get(ourName(TOOL_NAMES, EDITOR.includes(loosely(name)) ? byCommand : name, own) ?? "");
}

/** Throws, for the model, where a call asks for what none of our tools does. */
export function translate(name: string, given: ToolArgs, tools: ToolRegistry): [Tool, ToolArgs] | undefined {
  let tool = toolNamed(name, tools, given);
  if (!tool?.builtIn) return tool && [tool, given];
  let args = EDITOR.includes(loosely(name)) ? fromEditor(given) : given;
  if (tool.name === "run_command" || tool.name === "run_background") {
    const [background, rest] = take(args, "runinbackground", "isbackground", "background");
    if (isTrue(background)) tool = tools.get("run_background") ?? tool;
    args = fromShell(isTrue(background) && tool.name === "run_command" ? args : rest, tool);
  }
  if (tool.name === "job_output") args = fromJobOutput(args);
  if (tool.name === "stop_job") args = take(args, "reason")[1];
  if (tool.name === "read_file") args = fromRead(args);
  if (tool.name === "search_content") args = fromGrep(respell(tool, args));
  if (tool.name === "edit_file") args = fromEdits(args);
  // These carry no old text: they name their place by a line or a cell.
  if (
    tool.name === "edit_file" &&
    (args.insert_line != null || args.cell != null || loosely(name) === "notebookedit")
  ) {
    args = { search: "", ...respell(tool, args) };
    if (args.cell_mode === "delete") args.replace ??= "";
  }
  args = respell(tool, args);
  return [tool, tool.reshape?.(args) ?? args];
}

function respell(tool: Tool, args: ToolArgs): ToolArgs {
  const names = argumentNames(tool.parameters);
  const ours = new Map(Object.entries(args).filter(([key]) => names.includes(key)));
  for (const [key, value] of Object.entries(args)) {
    if (names.includes(key) || value === null || LABELS.includes(key)) continue;
    const name = ourName(ARGUMENT_NAMES, key, names) ?? key;
    ours.set((ours.get(name) ?? value) === value ? name : key, value);
  }
  return Object.fromEntries(ours);
}

/** The value of the first argument that has one of these spellings, and the other arguments. */
function take(args: ToolArgs, ...spellings: string[]): [unknown, ToolArgs] {
  const key = Object.keys(args).find((name) => spellings.includes(loosely(name)));
  if (key === undefined) return [undefined, args];
  const { [key]: value, ...rest } = args;
  return [value ?? undefined, rest];
}

/** Turns one argument into ours. It stays as it is where `change` has no answer, or would overwrite another. */
function convert(args: ToolArgs, spellings: string[], change: (value: unknown) => ToolArgs | undefined): ToolArgs {
  const [value, rest] = take(args, ...spellings);
  const changed = value === undefined ? undefined : change(value);
  return changed && Object.keys(changed).every((key) => (rest[key] ?? changed[key]) === changed[key])
    ? { ...rest, ...changed }
    : args;
}

function isTrue(value: unknown): boolean {
  return value === true || value === "true";
}

function fromEditor({ command, ...args }: ToolArgs): ToolArgs {
  if (command === "view" || command === "create") return args;
  if (command === "str_replace") {
    const hasNew = Object.keys(args).some((key) => args[key] != null && ourName(ARGUMENT_NAMES, key, ["replace"]));
    return hasNew ? args : { ...args, new_str: "" };
  }
  if (command !== "insert") throw new Error("command must be view, create, str_replace or insert.");
  if (args.insert_line == null) throw new Error("insert needs insert_line: the line to insert after, or 0.");
  return args;
}

/** Hooks read one search and one replace, so a list of edits cannot pass as one call. */
function fromEdits(args: ToolArgs): ToolArgs {
  const { edits, ...rest } = args;
  if (!Array.isArray(edits)) return args;
  const [only] = edits as unknown[];
  if (edits.length === 1 && isObject(only) && Object.keys(only).every((key) => !(key in rest)))
    return { ...rest, ...only };
  throw new Error(
    "edit_file has no argument edits. Send an edit_file(path, search, replace) for each, all in one step.",
  );
}

/** The model's own shell lasts from call to call. Here such a command would pass, and the next run in the wrong place. */
const ONLY_SETS_STATE =
  /^\s*(?:(?:cd |pushd |set-location |export \w+=)[^;&|<>`(\n]+|(?:source|\.) [^\s;&|]*activate)[;\s]*$/i;
export const NEW_SHELL =
  "each call is a new shell, so this would not last. Give cwd with each command, or put this before it with &&.";

const DEFAULT_JOB_WAIT_SECONDS = 30;

function fromJobOutput(given: ToolArgs): ToolArgs {
  const [waits, rest] = take(given, "wait", "block");
  if (waits !== undefined && !isTrue(waits)) return take(rest, "timeoutms", "timeout")[1];
  const args = convert(rest, ["timeoutms", "timeout"], (ms) =>
    Number(ms) >= 0 ? { waitSec: Number(ms) / 1000 } : undefined,
  );
  return waits === undefined ? args : { waitSec: DEFAULT_JOB_WAIT_SECONDS, ...args };
}

function fromShell(given: ToolArgs, tool: Tool): ToolArgs {
  const limit = Object.keys(given).find((key) => loosely(key).startsWith("timeout") && given[key] !== null);
  if (limit && tool.name === "run_background")
    throw new Error(`a background job has no time limit. Leave out ${limit}.`);
  const seconds = (value: number): ToolArgs | undefined => (value >= 0 ? { timeoutSec: value } : undefined);
  let args = convert(given, ["timeoutms"], (value) => seconds(Number(value) / 1000));
  // Some agents count `timeout` in seconds, and others in milliseconds.
  args = convert(args, ["timeout"], (value) => seconds(Number(value) / (Number(value) >= 1000 ? 1000 : 1)));
  args = convert(args, ["command"], (words) => {
    const isScript = Array.isArray(words) && words.length === 3 && /^(ba)?sh -l?c$/.test(words.slice(0, 2).join(" "));
    return isScript ? { command: words[2] } : undefined;
  });
  if (ONLY_SETS_STATE.test(String(args.command ?? args.cmd))) throw new Error(NEW_SHELL);
  const [permissions, rest] = take(args, "sandboxpermissions");
  const asked = loosely(String(permissions ?? ""));
  // Every command may do this much, so there is nothing to justify.
  if (["", "usedefault", "readonly", "workspacewrite"].includes(asked)) {
    return rest.needs === undefined ? take(rest, "justification")[1] : rest;
  }
  return convert(args, ["sandboxpermissions"], () => ({ needs: asked.includes("network") ? "network" : "direct" }));
}

function fromRead(given: ToolArgs): ToolArgs {
  const span = (first: unknown, last: unknown): ToolArgs => ({ range: `${first}-${Number(last) < 0 ? "" : last}` });
  const args = convert(given, ["viewrange", "lines"], (value) => {
    if (Array.isArray(value) && value.length === 0) return {};
    const [first, last, ...more] = JSON.stringify(value).match(/(?<!\d)-?\d+/g) ?? [];
    return last !== undefined && more.length === 0 ? span(first, last) : undefined;
  });
  const [last, withoutLast] = take(args, "endline");
  const [first = 1, rest] = take(withoutLast, "startline", "offset");
  return last === undefined || "range" in args ? args : { ...rest, ...span(first, last) };
}

/** ripgrep's commonest types. Any other is refused, since its endings would be a guess. */
const FILE_TYPES: Record<string, string> = {
  ts: "*.{ts,tsx,mts,cts}",
  js: "*.{js,jsx,mjs,cjs,vue}",
  py: "*.{py,pyi}",
  rust: "*.rs",
  go: "*.go",
  java: "*.java",
  json: "*.json",
  md: "*.{md,mdx,markdown}",
};

/** Each way to choose files becomes `glob`. */
function withGlob(given: ToolArgs): ToolArgs {
  const listed = (globs: unknown): unknown => (Array.isArray(globs) ? globs.join(",") : globs);
  let args = convert(given, ["glob"], (globs) => ({ glob: listed(globs) }));
  args = convert(args, ["type"], (type) =>
    Object.hasOwn(FILE_TYPES, String(type)) ? { glob: FILE_TYPES[String(type)] } : undefined,
  );
  args = convert(args, ["exclude", "excludepattern"], (globs) => ({ glob: `!${listed(globs)}` }));
  return convert(args, ["path"], (path) => {
    const [, folder] = /^((?:[^*{]*\/)?).*\*/.exec(String(path)) ?? [];
    return folder === undefined ? undefined : { path: folder, glob: path };
  });
}

function fromGrep(given: ToolArgs): ToolArgs {
  const args = convert(withGlob(given), ["i", "ignorecase", "caseinsensitive"], (value) => ({
    case_sensitive: !isTrue(value),
  }));
  return convert(args, ["n", "linenumbers"], (value) => (isTrue(value) ? {} : undefined));
}
