import * as vscode from "vscode";
import { escapeRegex } from "../../support/text";
import { symbolsIn } from "./servers";
import type { Source } from "./sources";

/** A name can stand in a comment or a string before it stands in code, so a few places are tried. */
const MAX_PLACES = 8;

export interface OutlineEntry {
  symbol: vscode.DocumentSymbol;
  depth: number;
  /** With its containers, such as `Users.findByEmail`. */
  fullName: string;
}

const { Function, Method, Constructor, Variable, Constant, Property, Field } = vscode.SymbolKind;
const HAS_LOCALS = new Set([Function, Method, Constructor, Variable, Constant, Property, Field]);

/** The declarations in file order, without the local variables of functions. */
export async function outlineOf(document: vscode.TextDocument): Promise<OutlineEntry[]> {
  const walk = (symbols: readonly vscode.DocumentSymbol[], parent?: OutlineEntry): OutlineEntry[] =>
    symbols
      .filter((symbol) => !parent || !HAS_LOCALS.has(parent.symbol.kind) || isLongFunction(symbol))
      .sort((a, b) => a.range.start.compareTo(b.range.start))
      .flatMap((symbol) => {
        const fullName = parent ? `${parent.fullName}.${symbol.name}` : symbol.name;
        const entry = { symbol, depth: parent ? parent.depth + 1 : 0, fullName };
        return [entry, ...walk(symbol.children ?? [], entry)];
      });
  return walk(await symbolsIn(document));
}

function isLongFunction({ kind, range }: vscode.DocumentSymbol): boolean {
  return (kind === Function || kind === Method) && !range.isSingleLine;
}

export function kindName(kind: vscode.SymbolKind): string {
  return vscode.SymbolKind[kind].toLowerCase();
}

export function lineSpan({ start, end }: vscode.Range): string {
  return start.line === end.line ? `${start.line + 1}` : `${start.line + 1}-${end.line + 1}`;
}

/** Where the file declares `symbol`, which may be qualified. */
export async function declarationsOf({ document }: Source, symbol: string): Promise<vscode.Position[]> {
  const named = (await outlineOf(document)).filter(({ fullName }) => `.${fullName}`.endsWith(`.${symbol}`));
  return named.flatMap(({ symbol: { selectionRange } }) => {
    return (
      wordsIn(document, symbol, selectionRange.start.line).find((at) => at.isAfterOrEqual(selectionRange.start)) ?? []
    );
  });
}

/** The places to ask about `symbol`, the likeliest first. `line` is one-based. */
export async function placesOf(source: Source, symbol: string, line?: number): Promise<vscode.Position[]> {
  const { document, path } = source;
  const anywhere = wordsIn(document, symbol);
  if (anywhere.length === 0) throw new Error(`"${symbol}" is not in ${path}. Try find_symbol.`);
  if (line === undefined) return [...(await declarationsOf(source, symbol)), ...anywhere].slice(0, MAX_PLACES);
  const onLine = line >= 1 && line <= document.lineCount ? wordsIn(document, symbol, line - 1) : [];
  if (onLine.length > 0) return onLine;
  throw new Error(`"${symbol}" is not on line ${line} of ${path}, but on ${lineList(anywhere)}.`);
}

export function lineList(positions: readonly vscode.Position[]): string {
  return [...new Set(positions.map(({ line }) => line + 1))].join(", ");
}

/** The first answer with something in it. */
export async function firstAnswer<Item>(
  places: readonly vscode.Position[],
  question: (place: vscode.Position) => Thenable<Item[] | undefined>,
): Promise<Item[]> {
  for (const place of places) {
    const answer = await question(place);
    if (answer?.length) return answer;
  }
  return [];
}

function wordsIn(document: vscode.TextDocument, symbol: string, line?: number): vscode.Position[] {
  const name = escapeRegex(symbol.slice(symbol.lastIndexOf(".") + 1));
  const range = line === undefined ? undefined : document.lineAt(line).range;
  const offset = range ? document.offsetAt(range.start) : 0;
  const word = new RegExp(`(?<![\\p{L}\\p{N}_$])${name}(?![\\p{L}\\p{N}_$])`, "gu");
  const places: vscode.Position[] = [];
  for (const match of name ? document.getText(range).matchAll(word) : []) {
    if (places.push(document.positionAt(offset + match.index)) === MAX_PLACES) break;
  }
  return places;
}
