import type * as TreeSitter from "@vscode/tree-sitter-wasm";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { revealInvisible } from "../../../support/terminal-text";
import { withLateOptimizing } from "../../../support/wasm";
import type { Dialect } from "../../../workspace/processes/shells";
import { bashGrammar } from "./bash-syntax";
import { powershellGrammar } from "./powershell-syntax";
import type { Script } from "./script";
import { readScript, type Grammar } from "./syntax";

/** A longer command, or one with more pipes, is not parsed, so it asks. */
export const MAX_PARSED_LENGTH = 8000;
const MAX_PIPES = 500;
const LONGEST_NESTED = 300;

let runtime: Promise<{ library: typeof TreeSitter; folder: string }> | undefined;
const parsers = new Map<Grammar, Promise<TreeSitter.Parser>>();

async function loadRuntime(): Promise<{ library: typeof TreeSitter; folder: string }> {
  const load = createRequire(__filename);
  const bundled = path.join(__dirname, "wasm", "tree-sitter.js");
  const file = fs.existsSync(bundled) ? bundled : load.resolve("@vscode/tree-sitter-wasm");
  const folder = path.dirname(file);
  const library = load(file) as typeof TreeSitter;
  await library.Parser.init({ locateFile: (name: string) => path.join(folder, name) });
  return { library, folder };
}

async function loadParser(grammar: Grammar): Promise<TreeSitter.Parser> {
  const { library, folder } = await (runtime ??= loadRuntime());
  const bytes = await fs.promises.readFile(path.join(folder, grammar.file));
  const language = await withLateOptimizing(() => library.Language.load(bytes));
  return new library.Parser().setLanguage(language);
}

/** Unclosed brackets can take the parsers quadratic time. Outside quotes they make a line ask, whatever they hold. */
function withoutNesting(source: string): string {
  return source.length > LONGEST_NESTED ? source.replace(/[({[]/g, "_") : source;
}

export async function parseScript(source: string, dialect: Dialect): Promise<Script> {
  const unread = { plain: false, commands: [] };
  if (dialect === "other" || source.length > MAX_PARSED_LENGTH || source.split("|").length > MAX_PIPES) return unread;
  if (revealInvisible(source) !== source || !source.isWellFormed()) return unread;
  const grammar = dialect === "powershell" ? powershellGrammar : bashGrammar;
  const parser = parsers.get(grammar) ?? loadParser(grammar);
  parsers.set(grammar, parser);
  const tree = (await parser).parse(grammar.prepare(withoutNesting(source)));
  if (!tree) return unread;
  try {
    return readScript(tree.rootNode, source, grammar);
  } finally {
    tree.delete();
  }
}
