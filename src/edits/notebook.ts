// A Jupyter notebook as cells: read without its pictures, and edited so that no other byte of the JSON changes.
import { findNodeAtLocation, parseTree, type Node } from "jsonc-parser";
import { parseJson, type JsonObject } from "../support/json";
import { toLf, wholeLines } from "../support/lines";
import { stripControls } from "../support/terminal-text";
import { safeSlice } from "../support/text";
import { isObject } from "../support/user-files";
import { describeMiss } from "./miss";
import { EditRefused, nextMatch, replaceEvery, replaceOnce, type Replaced, type Replacement } from "./replace";

const MAX_OUTPUT_CHARACTERS = 2000;

export interface CellChange {
  /** From 1. An insertion goes after it, so 0 is the top. */
  cell: number;
  mode: "replace" | "insert" | "delete";
  type?: "code" | "markdown" | "raw";
  source: string;
}

const joined = (value: unknown): string => (Array.isArray(value) ? value.join("") : String(value ?? ""));

function showOutput(output: JsonObject): string {
  const { "text/plain": plain, ...others } = isObject(output.data) ? output.data : {};
  const trace = Array.isArray(output.traceback) ? output.traceback.join("\n") : "";
  const error = output.ename === undefined ? undefined : trace || `${joined(output.ename)}: ${joined(output.evalue)}`;
  const text = stripControls(toLf(joined(error ?? output.text ?? plain))).trimEnd();
  const half = MAX_OUTPUT_CHARACTERS / 2;
  const cut = `${safeSlice(text, 0, half)}\n[${text.length - 2 * half} characters left out]\n${safeSlice(text, text.length - half)}`;
  const kinds = Object.keys(others).join(", ");
  const title = kinds ? `[output; not shown: ${kinds}]` : "[output]";
  return `${title}\n${text.length > MAX_OUTPUT_CHARACTERS ? cut : text}`.trimEnd();
}

export class Notebook {
  private constructor(
    private readonly json: string,
    private readonly cells: readonly JsonObject[],
    /** From format 4.5 on, a cell needs an id. */
    private readonly hasIds: boolean,
  ) {}

  /** Undefined for any other file, and for a damaged notebook, which can only be mended as text. */
  static open(file: string, text: string): Notebook | undefined {
    const root = isNotebook(file) ? parseJson(text) : undefined;
    if (!isObject(root) || !Array.isArray(root.cells)) return undefined;
    const cells: unknown[] = root.cells;
    if (!cells.every((cell): cell is JsonObject => isObject(cell) && "source" in cell)) return undefined;
    return new Notebook(text, cells, Number(root.nbformat_minor) >= 5);
  }

  show(): string {
    const parts = this.cells.flatMap((cell, index) => [
      `[cell ${index + 1}: ${joined(cell.cell_type)}]`,
      toLf(joined(cell.source)).replace(/\n$/, ""),
      ...(Array.isArray(cell.outputs) ? cell.outputs.filter(isObject).map(showOutput) : []),
    ]);
    return `${parts.join("\n") || "[no cells]"}\n`;
  }

  /** SEARCH is the text of a cell as `show` gives it or, failing that, the file's own JSON. */
  replace(replacement: Replacement, name: string, { all, cell }: { all?: boolean; cell?: number } = {}): Replaced {
    const search = toLf(replacement.search);
    const sources = this.cells.map(({ source }) => joined(source));
    const matching = [...sources.keys()].filter((index) => {
      return nextMatch(toLf(sources[index] ?? ""), search, 0, replacement.wholeWord) >= 0;
    });
    const chosen = cell === undefined ? matching : [this.indexOf(cell, 1, name)];
    if (chosen.length === 0) return this.replaceInJson(replacement, name, all);
    if (chosen.length > 1 && !all) {
      const summary = `SEARCH matches ${name} in cells ${chosen.map((index) => index + 1).join(", ")}.`;
      throw new EditRefused(
        "ambiguous",
        summary,
        " Add lines around it, or call edit_file with cell: N or replace_all.",
      );
    }
    const nodes = this.cellList().children ?? [];
    const result: Replaced = { text: this.json, count: 0, cutWords: [] };
    for (const index of chosen.toReversed()) {
      const edited = replaceIn(sources[index] ?? "", replacement, `cell ${index + 1} of ${name}`, all);
      const node = findNodeAtLocation(nodes[index] as Node, ["source"]) as Node;
      if (edited.text !== sources[index]) {
        result.text = this.rewritten(result.text, node, node.type === "string" ? edited.text : wholeLines(edited.text));
      }
      result.count += edited.count;
      result.cutWords.push(...edited.cutWords);
    }
    return result;
  }

  change({ cell, mode, type, source }: CellChange, name: string): string {
    const index = this.indexOf(cell, mode === "insert" ? 0 : 1, name);
    const list = this.cellList();
    const nodes = list.children ?? [];
    const [previous, own, next] = [nodes[index - 1], nodes[index], nodes[index + 1]];
    const cut = (from: number, to: number, text = ""): string => this.json.slice(0, from) + text + this.json.slice(to);
    if (mode === "delete" && own) {
      if (next) return cut(own.offset, next.offset);
      return previous ? cut(endOf(previous), endOf(own)) : this.rewritten(this.json, list, []);
    }
    const old = this.cells[index];
    if (mode === "replace" && own && old) {
      if (type && type !== old.cell_type) return this.rewritten(this.json, own, this.newCell(type, source, old));
      return this.rewritten(this.json, findNodeAtLocation(own, ["source"]) as Node, wholeLines(source));
    }
    const added = this.newCell(type ?? "code", source);
    const neighbour = own ?? next;
    if (!neighbour) return this.rewritten(this.json, list, [added]);
    const [text, gap] = [this.serialize(added, neighbour), `,${this.breakBefore(neighbour)}`];
    return own ? cut(endOf(own), endOf(own), gap + text) : cut(neighbour.offset, neighbour.offset, text + gap);
  }

  private replaceInJson(replacement: Replacement, name: string, all?: boolean): Replaced {
    const search = toLf(replacement.search);
    const shown = this.show();
    if (shown.includes(search) || !toLf(this.json).includes(search)) {
      const help = shown.includes(search) ? " Quote one cell's source, without headings or outputs." : undefined;
      throw new EditRefused("missing", `SEARCH is in no cell of ${name}.`, help ?? describeMiss(shown, search));
    }
    const edited = replaceIn(this.json, replacement, name, all);
    if (parseJson(edited.text) !== undefined) return edited;
    throw new Error(`That would leave ${name} no valid notebook. Quote a cell's text as read_file shows it.`);
  }

  private indexOf(cell: number, least: number, name: string): number {
    if (Number.isInteger(cell) && cell >= least && cell <= this.cells.length) return cell - 1;
    throw new Error(`${name} has ${this.cells.length} cells, counted from 1, and no cell ${cell}.`);
  }

  private newCell(type: string, source: string, old?: JsonObject): JsonObject {
    let number = this.cells.length + 1;
    while (this.cells.some(({ id }) => id === `cell-${number}`)) number++;
    const ifCode = <Value>(value: Value): Value | undefined => (type === "code" ? value : undefined);
    return {
      cell_type: type,
      execution_count: ifCode(null),
      id: old?.id ?? (this.hasIds ? `cell-${number}` : undefined),
      metadata: old?.metadata ?? {},
      outputs: ifCode([]),
      source: wholeLines(source),
    };
  }

  private cellList(): Node {
    return findNodeAtLocation(parseTree(this.json) as Node, ["cells"]) as Node;
  }

  /** The line break and indentation before the line on which a node starts. */
  private breakBefore({ offset }: Node): string {
    const start = this.json.lastIndexOf("\n", offset);
    const ending = this.json[start - 1] === "\r" ? "\r\n" : "\n";
    return start < 0 ? "" : ending + (/^[ \t]*/.exec(this.json.slice(start + 1, offset))?.[0] ?? "");
  }

  /** In the file's own layout, for the place of `node`. */
  private serialize(value: unknown, node: Node): string {
    const step = /^\s*\{\r?\n([ \t]+)/.exec(this.json)?.[1];
    return JSON.stringify(value, null, step).replaceAll("\n", this.breakBefore(node));
  }

  private rewritten(json: string, node: Node, value: unknown): string {
    return json.slice(0, node.offset) + this.serialize(value, node) + json.slice(endOf(node));
  }
}

export function isNotebook(file: string): boolean {
  return /\.ipynb$/i.test(file);
}

function endOf({ offset, length }: Node): number {
  return offset + length;
}

function replaceIn(text: string, replacement: Replacement, name: string, all?: boolean): Replaced {
  if (all) return replaceEvery(text, replacement, name);
  return { text: replaceOnce(text, replacement, name), count: 1, cutWords: [] };
}
