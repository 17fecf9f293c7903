import * as vscode from "vscode";
import { mentionAtEnd, mentionOf } from "../../features/mentions/syntax";
import type { Attachment } from "../../protocol/message";
import type { Part, PartHost } from "../../protocol/part";
import type { Completion, Completions } from "../../protocol/state";
import { t } from "../../support/l10n";
import { fenced, oneLine } from "../../support/text";
import { MAX_DIFF_CHARACTERS, workingTreeDiff } from "../../workspace/git/diff";
import type { Workspace } from "../../workspace/workspace";
import { workspaceOf } from "../chat-workspace";
import { shareablePath } from "./editor-items";

/** `@problems`, `@git-diff` and `@#symbol`. */
export class EditorMentions implements Part {
  constructor(private readonly chat: PartHost) {}

  async complete(text: string): Promise<Completions | undefined> {
    const workspace = workspaceOf(this.chat);
    const typed = text.startsWith("!") ? undefined : mentionAtEnd(text);
    if (!workspace || !typed) return undefined;
    const { from, query } = typed;
    if (query.startsWith("#")) return { from, items: await completeSymbols(workspace, query.slice(1)) };
    const offers: Completion[] = [
      { kind: "context", insert: "@problems ", label: "problems", detail: t("Errors and warnings in the editor") },
      { kind: "context", insert: "@git-diff ", label: "git-diff", detail: t("Uncommitted changes") },
      { kind: "symbol", insert: "@#", label: "#symbol", detail: t("A function, class or other symbol") },
    ];
    const items = offers
      .filter(({ label }) => label.includes(query.toLowerCase()))
      .map((offer) => ({ ...offer, loose: !offer.label.startsWith(query) }));
    return items.length > 0 ? { from, items } : undefined;
  }

  async beforeSend(text: string, signal: AbortSignal): Promise<Attachment[]> {
    const workspace = workspaceOf(this.chat);
    if (!workspace) return [];
    const attachments: Attachment[] = [];
    if (mentions(text, "problems")) {
      attachments.push({ key: "problems", label: t("Problems"), text: describeProblems(workspace) });
    }
    if (mentions(text, "git-diff")) {
      attachments.push({
        key: "git-diff",
        label: t("Git diff"),
        text: await describeGitDiff(workspace, signal),
      });
    }
    return attachments;
  }
}

/** `@problems.` at a sentence's end counts; `@problems.md` and `@problems/` name files. */
function mentions(text: string, name: string): boolean {
  return new RegExp(`(?<![\\w@])@${name}(?![\\w/-]|\\.\\w)`).test(text);
}

/** The uncommitted changes of each root that is in a repository, for the model. */
async function describeGitDiff(workspace: Workspace, signal: AbortSignal): Promise<string> {
  if (!vscode.workspace.isTrusted) throw new Error(t("@git-diff runs git, so it needs a trusted workspace."));
  const limit = Math.floor(MAX_DIFF_CHARACTERS / workspace.roots.length);
  const results = await Promise.allSettled(
    workspace.roots.map(async (root) => {
      const diff = await workingTreeDiff(root, process.env, { signal, limit });
      const heading = `Uncommitted changes${workspace.roots.length > 1 ? ` in ${workspace.display(root)}` : ""}:`;
      return diff ? `${heading}\n${fenced(diff.trimEnd(), "diff")}` : `${heading} none.`;
    }),
  );
  const diffs = results.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
  const failure = results.find((result) => result.status === "rejected");
  if (failure && diffs.length === 0) throw failure.reason;
  return diffs.join("\n");
}

const MAX_PROBLEMS = 100;
const MESSAGE_LENGTH = 300;

/** The workspace's errors, then its warnings, one to a line, for the model. */
function describeProblems(workspace: Workspace): string {
  const problems = vscode.languages.getDiagnostics().flatMap(([uri, diagnostics]) => {
    const serious = diagnostics.filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning);
    const path = serious.length > 0 && shareablePath(workspace, uri);
    return path ? serious.map((diagnostic) => ({ path, diagnostic })) : [];
  });
  if (problems.length === 0) return "The editor shows no errors or warnings.";
  const lines = problems
    .sort((a, b) => a.diagnostic.severity - b.diagnostic.severity)
    .slice(0, MAX_PROBLEMS)
    .map(({ path, diagnostic: { range, severity, message } }) => {
      const level = severity === vscode.DiagnosticSeverity.Error ? "error" : "warning";
      return `${path}:${range.start.line + 1} ${level}: ${oneLine(message, MESSAGE_LENGTH)}`;
    });
  if (problems.length > MAX_PROBLEMS) lines.push(`(${problems.length - MAX_PROBLEMS} more)`);
  return `Problems in the editor:\n${lines.join("\n")}`;
}

const MAX_SYMBOLS = 15;

/** The symbols that match, each as a mention of its lines. */
async function completeSymbols(workspace: Workspace, query: string): Promise<Completion[]> {
  const found: [vscode.SymbolInformation, string][] = [];
  for (const symbol of await (query ? inWorkspace(query) : inVisibleFiles())) {
    const path = shareablePath(workspace, symbol.location.uri);
    if (path && found.push([symbol, path]) === MAX_SYMBOLS) break;
  }
  return Promise.all(
    found.map(async ([symbol, path]) => {
      const { start, end } = await wholeRange(symbol);
      const insert = `${mentionOf(path)}:${start.line + 1}-${end.line + 1} `;
      return { kind: "symbol", label: symbol.name, detail: `${path}:${start.line + 1}`, insert } as const;
    }),
  );
}

async function ask<Result>(command: string, argument: unknown): Promise<Result[]> {
  const answer = vscode.commands.executeCommand<Result[] | undefined>(command, argument);
  return (await answer.then(undefined, () => undefined)) ?? [];
}

function inWorkspace(query: string): Promise<vscode.SymbolInformation[]> {
  return ask("vscode.executeWorkspaceSymbolProvider", query);
}

/** VS Code answers with objects that are of both kinds at once. */
function outline(uri: vscode.Uri): Promise<(vscode.SymbolInformation & vscode.DocumentSymbol)[]> {
  return ask("vscode.executeDocumentSymbolProvider", uri);
}

async function inVisibleFiles(): Promise<vscode.SymbolInformation[]> {
  return (await Promise.all(vscode.window.visibleTextEditors.map(({ document }) => outline(document.uri)))).flat();
}

/** Many language servers locate only a symbol's name; its file's outline has the body too. */
async function wholeRange({ location: { uri, range } }: vscode.SymbolInformation): Promise<vscode.Range> {
  if (!range.isSingleLine) return range;
  let level: vscode.DocumentSymbol[] | undefined = await outline(uri);
  while (level) {
    const around: vscode.DocumentSymbol | undefined = level.find((symbol) => symbol.range.contains(range.start));
    if (around?.selectionRange.contains(range.start)) return around.range;
    level = around?.children;
  }
  return range;
}
