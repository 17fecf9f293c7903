import * as z from "zod/mini";
import type { Part, PartHost, Section } from "../../protocol/part";
import { defineTool, signature, type Tool, type ToolContext } from "../../tools/tool";
import type { Workspace } from "../../workspace/workspace";
import { workspaceOf } from "../chat-workspace";
import { definition, diagnostics, findSymbol, hover, outline, references, type Finding } from "./lookups";
import { rename } from "./rename";

const MAX_ANSWER_MS = 60_000;
const MAX_FILES_NAMED = 5;

const name = z.string().check(z.minLength(1), z.maxLength(500));
const symbolArgs = z.object({ path: z.string(), symbol: name, line: z.optional(z.int()) });

/** The editor's language features as tools. A note announces them, so the prefix stays the CLI's. */
export class LanguageTools implements Part {
  private readonly defined: readonly Tool[];

  constructor(private readonly chat: PartHost) {
    const workspace = workspaceOf(chat);
    this.defined = workspace ? this.define(workspace) : [];
  }

  tools(): readonly Tool[] {
    return this.defined;
  }

  sections(): Section[] {
    const list = this.tools().map(signature).join(", ");
    const text = list && `# Editor tools\nBy use_tool, cheaper than whole files (definition gives the source): ${list}`;
    return [{ key: "editorTools", text }];
  }

  private define(workspace: Workspace): Tool[] {
    const reading = { listing: "none", access: "read" } as const;
    const aboutSymbol = (tool: string, description: string, lookUp: typeof definition): Tool =>
      defineTool({
        ...reading,
        name: tool,
        description,
        args: symbolArgs,
        subject: ({ symbol }) => symbol,
        run: (args, context) => this.answer(context, () => lookUp(workspace, args)),
      });
    return [
      defineTool({
        ...reading,
        name: "outline",
        description: "A file's symbols with their lines",
        args: z.object({ path: z.string() }),
        subject: ({ path }) => path,
        run: ({ path }, context) => this.answer(context, () => outline(workspace, path)),
      }),
      aboutSymbol("definition", "The source of a symbol that the file uses or declares", definition),
      aboutSymbol("references", "Where a symbol is used", references),
      aboutSymbol("hover", "A symbol's type and documentation", hover),
      defineTool({
        ...reading,
        name: "find_symbol",
        description: "Declarations in the workspace by name",
        args: z.object({ query: name }),
        subject: ({ query }) => query,
        run: ({ query }, context) => this.answer(context, () => findSymbol(workspace, query)),
      }),
      defineTool({
        ...reading,
        name: "diagnostics",
        description: "Errors and warnings",
        repeatable: true,
        args: z.object({ path: z.optional(z.string()) }),
        subject: ({ path }) => path ?? "",
        run: ({ path }, context) => this.answer(context, () => diagnostics(workspace, path)),
      }),
      defineTool({
        listing: "none",
        access: "write",
        edits: true,
        name: "rename_symbol",
        description: "Rename a symbol everywhere",
        args: z.object({ path: z.string(), symbol: name, new_name: name, line: z.optional(z.int()) }),
        subject: ({ symbol, new_name }) => `${symbol} → ${new_name}`,
        run: (args, context) => this.answer(context, (signal) => rename(workspace, this.chat, args, signal)),
      }),
    ];
  }

  /** A language server cannot be cancelled through the API, so Stop and the time limit leave it behind. */
  private async answer(context: ToolContext, lookUp: (signal: AbortSignal) => Promise<Finding>): Promise<string> {
    const late = AbortSignal.timeout(MAX_ANSWER_MS);
    const signal = AbortSignal.any([context.signal, late]);
    signal.throwIfAborted();
    const { text, files } = await new Promise<Finding>((resolve, reject) => {
      const giveUp = (): void =>
        reject(late.aborted ? new Error("The language server did not answer.") : signal.reason);
      signal.addEventListener("abort", giveUp);
      void lookUp(signal)
        .then(resolve, reject)
        .finally(() => signal.removeEventListener("abort", giveUp));
    });
    const unseen = this.chat
      .state()
      .pending.filter(({ file, operation }) => operation !== "folder" && (files?.includes(file) ?? true))
      .map(({ path }) => path);
    if (unseen.length === 0) return text;
    const named = unseen.length > MAX_FILES_NAMED ? `${unseen.length} files` : unseen.join(", ");
    return `${text}\n(This is the editor's text, without your pending edits to ${named}.)`;
  }
}
