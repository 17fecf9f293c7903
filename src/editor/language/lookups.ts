import path from "node:path";
import * as vscode from "vscode";
import { oneLine, safeSlice } from "../../support/text";
import type { Workspace } from "../../workspace/workspace";
import { findDocument } from "../review/buffers";
import { describeProblem, isAskedOutright, problemsIn, problemsSettled, published } from "./problems";
import { ask, hasServer } from "./servers";
import { loadSource, openSource, visiblePath, type Source } from "./sources";
import { firstAnswer, kindName, lineSpan, outlineOf, placesOf } from "./symbols";

const MAX_OUTLINE_ENTRIES = 300;
export const MAX_RESULTS = 60;
const MAX_DEFINITION_LINES = 150;
const MAX_DEFINITIONS = 3;
const MAX_HOVER_LENGTH = 2000;
const MAX_LINE_LENGTH = 160;

/** What the model reads, and the files that it is about: all of them where that is not given. */
export interface Finding {
  text: string;
  files?: readonly string[];
}

export interface SymbolArgs {
  path: string;
  symbol: string;
  line?: number;
}

export function nothingFound({ document, path, file }: Source, what: string): Finding {
  const text = hasServer(document)
    ? `No ${what} found in ${path}.`
    : `No language server for ${document.languageId} files. Use search_content or read_file.`;
  return { text, files: [file] };
}

export function listed(lines: readonly string[], limit: number, total = lines.length): string {
  return [...lines.slice(0, limit), ...(total > limit ? [`… ${total - limit} more`] : [])].join("\n");
}

export async function outline(workspace: Workspace, input: string): Promise<Finding> {
  const source = await openSource(workspace, input);
  const lines = (await outlineOf(source.document)).map(
    ({ symbol, depth }) =>
      `${" ".repeat(depth)}${lineSpan(symbol.range)} ${kindName(symbol.kind)} ${oneLine(symbol.name, MAX_LINE_LENGTH)}`,
  );
  if (lines.length === 0) return nothingFound(source, "symbols");
  return { text: listed(lines, MAX_OUTLINE_ENTRIES), files: [source.file] };
}

export async function definition(workspace: Workspace, args: SymbolArgs): Promise<Finding> {
  const source = await openSource(workspace, args.path);
  const targets = await firstAnswer(await placesOf(source, args.symbol, args.line), (place) =>
    ask<(vscode.Location | vscode.LocationLink)[]>("DefinitionProvider", source.document.uri, place),
  );
  if (targets.length === 0) return nothingFound(source, `definition of ${args.symbol}`);
  const files = [source.file];
  const texts = new Set<string>();
  for (const target of targets.slice(0, MAX_DEFINITIONS)) {
    const { uri, range } = "targetUri" in target ? { uri: target.targetUri, range: target.targetRange } : target;
    const found = visiblePath(workspace, uri);
    if (found) files.push(found.file);
    texts.add(
      found
        ? await declarationAt(await loadSource(workspace, found.file), range)
        : `Defined in ${path.posix.basename(uri.path)}, which these tools may not read. Try hover.`,
    );
  }
  return { text: [...texts].join("\n\n"), files };
}

/** Some servers point at the name alone, so the range grows to the declaration that starts there. */
async function declarationAt({ document, path }: Source, target: vscode.Range): Promise<string> {
  const declared = (await outlineOf(document)).findLast(
    ({ symbol }) => symbol.range.contains(target) && symbol.selectionRange.start.line === target.start.line,
  );
  const range = document.validateRange(declared?.symbol.range ?? target);
  const last = Math.min(range.end.line, range.start.line + MAX_DEFINITION_LINES - 1);
  const text = document.getText(document.lineAt(range.start.line).range.union(document.lineAt(last).range));
  const rest = last < range.end.line ? `\n… read_file gives lines ${last + 2}-${range.end.line + 1}` : "";
  return `${path}:${lineSpan(range)}\n${text.replaceAll("\r\n", "\n")}${rest}`;
}

export async function references(workspace: Workspace, args: SymbolArgs): Promise<Finding> {
  const source = await openSource(workspace, args.path);
  const all = await firstAnswer(await placesOf(source, args.symbol, args.line), (place) =>
    ask<vscode.Location[]>("ReferenceProvider", source.document.uri, place),
  );
  if (all.length === 0) return nothingFound(source, `references to ${args.symbol}`);
  const lines = new Set<string>();
  const visible = visibleOnly(workspace, all, ({ uri }) => uri);
  const loaded = new Map<string, Source | undefined>();
  for (const { item, file, path } of visible.slice(0, MAX_RESULTS)) {
    if (!loaded.has(file)) loaded.set(file, await loadSource(workspace, file).catch(() => undefined));
    const { line } = item.range.start;
    const text = loaded.get(file)?.document.getText(new vscode.Range(line, 0, line + 1, 0)) ?? "";
    lines.add(`${path}:${line + 1} ${oneLine(text, MAX_LINE_LENGTH)}`);
  }
  return { text: listed([...lines], MAX_RESULTS, visible.length) || "Used only outside the workspace." };
}

export async function hover(workspace: Workspace, args: SymbolArgs): Promise<Finding> {
  const source = await openSource(workspace, args.path);
  const hovers = await firstAnswer(await placesOf(source, args.symbol, args.line), (place) =>
    ask<vscode.Hover[]>("HoverProvider", source.document.uri, place),
  );
  const text = hovers
    .flatMap(({ contents }) => contents.map((part) => (typeof part === "string" ? part : part.value)))
    .join("\n")
    .split("\n")
    .filter((line) => line.trim() && !line.startsWith("```"))
    .join("\n");
  if (!text) return nothingFound(source, `information on ${args.symbol}`);
  return { text: safeSlice(text, 0, MAX_HOVER_LENGTH), files: [source.file] };
}

export async function findSymbol(workspace: Workspace, query: string): Promise<Finding> {
  const search = async (): Promise<string[]> => {
    const symbols = (await ask<vscode.SymbolInformation[]>("WorkspaceSymbolProvider", query)) ?? [];
    return visibleOnly(workspace, symbols, ({ location }) => location.uri)
      .sort((a, b) => Number(b.item.name.startsWith(query)) - Number(a.item.name.startsWith(query)))
      .map(({ item, path }) => `${path}:${lineSpan(item.location.range)} ${kindName(item.kind)} ${item.name}`);
  };
  let lines = await search();
  if (lines.length === 0 && (await wakeServers(workspace))) lines = await search();
  const none = `No language server knows a symbol "${query}". Use search_content.`;
  return { text: listed(lines, MAX_RESULTS) || none };
}

/** A server starts, and learns of a project, only when one of its files is opened. */
async function wakeServers(workspace: Workspace): Promise<boolean> {
  const sources = "{ts,tsx,js,jsx,py,go,rs,java,cs,cpp,c,rb,php}";
  const find = (glob: string): Thenable<vscode.Uri[]> => vscode.workspace.findFiles(glob, "**/node_modules/**", 1);
  const [inSource] = await find(`**/src/**/*.${sources}`);
  const uri = inSource ?? (await find(`**/*.${sources}`))[0];
  return uri !== undefined && (await openSource(workspace, uri.fsPath).catch(() => undefined)) !== undefined;
}

export async function diagnostics(workspace: Workspace, input: string | undefined): Promise<Finding> {
  if (input === undefined) {
    const lines = visibleOnly(workspace, vscode.languages.getDiagnostics(), ([uri]) => uri)
      .flatMap(({ item: [, found], path }) => published(found).map((problem) => ({ problem, path })))
      .sort((a, b) => a.problem.severity.localeCompare(b.problem.severity))
      .map(({ problem, path }) => describeProblem(path, problem));
    const scope = "Most servers check only open files; give a path to check another.";
    return { text: `${listed(lines, MAX_RESULTS) || "No problems reported."}\n${scope}` };
  }
  const wasOpen = findDocument(vscode.Uri.file(workspace.resolve(input, "read").file)) !== undefined;
  const source = await openSource(workspace, input);
  if (!wasOpen && hasServer(source.document) && !isAskedOutright(source.document)) await problemsSettled();
  const problems = await problemsIn(source.document);
  if (!problems) throw new Error(`The language server could not check ${source.path}. Run the compiler instead.`);
  const lines = problems.map((problem) => describeProblem(source.path, problem));
  if (lines.length === 0) return nothingFound(source, "problems");
  return { text: listed(lines, MAX_RESULTS), files: [source.file] };
}

/** Drops what lies outside the workspace or in a secret file, checking each file once. */
function visibleOnly<Item>(
  workspace: Workspace,
  items: readonly Item[],
  uriOf: (item: Item) => vscode.Uri,
): { item: Item; file: string; path: string }[] {
  const checked = new Map<string, ReturnType<typeof visiblePath>>();
  return items.flatMap((item) => {
    const key = uriOf(item).toString();
    if (!checked.has(key)) checked.set(key, visiblePath(workspace, uriOf(item)));
    const found = checked.get(key);
    return found ? [{ item, file: found.file, path: found.path }] : [];
  });
}
