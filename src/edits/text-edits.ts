// What one edit or one rewrite makes of a file's text, whichever way it names its place. Errors are for the model.
import { hasMixedEndings, toLf, withEndingsOf } from "../support/lines";
import { someOf } from "../tools/output-cap";
import { isNotebook, Notebook, type CellChange } from "./notebook";
import { insertLines, replaceEvery, replaceOnce, type Replaced, type Replacement } from "./replace";

export interface Edit extends Replacement {
  all?: boolean;
  /** With no SEARCH, REPLACE goes after this line. */
  insertLine?: number;
  /** With no SEARCH, the whole of this cell is meant. */
  cell?: number;
  cellMode?: CellChange["mode"];
  cellType?: CellChange["type"];
}

export interface Edited {
  text: string;
  /** What the model should know of the result. */
  remark: string;
}

const TO_CRLF = 'call edit_file with search "\\n", replace "\\r\\n" and replace_all';
const TO_LF = 'call edit_file with search "\\r\\n", replace "\\n" and replace_all';

const isCrlf = (text: string): boolean => text.includes("\r\n") && !hasMixedEndings(text);

/** With `onRefusal`, the edits after a refused one are still tried. */
export function editText(
  original: string,
  edits: readonly Edit[],
  name: string,
  onRefusal?: (error: unknown, index: number) => void,
): Edited {
  const ending = edits.length === 1 && edits[0] ? wantedEnding(edits[0]) : undefined;
  if (ending) return converted(original, ending, name);
  // Taking CRLF lines apart for each of many blocks would take seconds in a long file.
  const wasCrlf = isCrlf(original);
  let result: Edited = { text: wasCrlf ? toLf(original) : original, remark: "" };
  for (const [index, edit] of edits.entries()) {
    try {
      result = edited(result.text, edit, name);
    } catch (error) {
      if (!onRefusal) throw error;
      onRefusal(error, index);
    }
  }
  return wasCrlf ? { ...result, text: result.text.replaceAll("\n", "\r\n") } : result;
}

/** The model reads no line endings, so the file keeps its own, unless they are all that the content changes. */
export function rewriteText(old: string, content: string, name: string): Edited {
  if (isNotebook(name) && content.trim() !== "" && !Notebook.open(name, content.replace(/^\uFEFF/, ""))) {
    throw new Error(`That is not a notebook's JSON. To change cells of ${name}, use edit_file.`);
  }
  if (old === "") return { text: content, remark: "" };
  const given = content.replace(/^\uFEFF/, "");
  const text = withEndingsOf(old, given);
  if (isCrlf(given) && !isCrlf(text)) {
    if (text === old) return converted(old, "\r\n", name);
    return { text, remark: `The file keeps its line endings. To convert them, ${TO_CRLF}.` };
  }
  if (text !== old) return { text, remark: "" };
  if (given !== old) return { text, remark: `The file keeps its line endings. To convert them, ${TO_LF}.` };
  return { text, remark: given === content ? "" : "The file keeps its encoding. A command can add a byte order mark." };
}

/** Replacing every line break by another kind is the one edit that is about line endings. */
function wantedEnding({ search, replace, all }: Edit): string | undefined {
  if (!all) return undefined;
  if (search === "\r" && replace === "") return "\n";
  return search !== replace && toLf(search) === "\n" && toLf(replace) === "\n" ? replace : undefined;
}

function converted(original: string, ending: string, name: string): Edited {
  const text = toLf(original).replaceAll("\n", ending);
  const kind = ending.replace("\r", "CR").replace("\n", "LF");
  if (text === original) throw new Error(`This changes nothing: ${name} has no line ending but ${kind}.`);
  return { text, remark: `Its lines end in ${kind}.` };
}

function edited(text: string, edit: Edit, name: string): Edited {
  const { search, replace, block, all, insertLine, cell, cellMode, cellType } = edit;
  const notebook = Notebook.open(name, text);
  const byText = search !== "" && (text !== "" || search.trim() !== "");
  if (!notebook && (cell ?? cellMode ?? cellType) !== undefined)
    throw new Error(`${name} is no notebook, so it has no cell.`);
  if ((cellMode ?? cellType) !== undefined && (byText || cell === undefined)) {
    throw new Error("cell_mode and cell_type need cell, counted from 1, and an empty search.");
  }
  if (insertLine !== undefined) {
    if (byText) throw new Error("Give search or insert_line, not both.");
    if (notebook) throw new Error('A notebook takes no insert_line. Give cell: N and cell_mode: "insert".');
    return { text: insertLines(text, insertLine, replace, name), remark: "" };
  }
  if (notebook && cell !== undefined && !byText) {
    const mode = cellMode ?? "replace";
    const remark = mode === "replace" ? "" : "The cells after it have other numbers.";
    return { text: notebook.change({ cell, mode, type: cellType, source: replace }, name), remark };
  }
  if (!byText) {
    if (text) throw new Error(`${name} exists, so SEARCH cannot be empty. Quote its lines, or use write_file.`);
    return rewriteText("", block && !block.removesLines ? `${replace}\n` : replace, name);
  }
  const result =
    notebook?.replace(edit, name, edit) ??
    (all ? replaceEvery(text, edit, name) : { text: replaceOnce(text, edit, name), count: 1, cutWords: [] });
  if (result.text !== text) return { text: result.text, remark: all ? describeCount(result) : "" };
  const how = replace.includes("\r") ? TO_CRLF : TO_LF;
  const why = search === replace ? "" : ` An edit keeps the file's line endings. To convert them, ${how}.`;
  throw new Error(`This changes nothing in ${name}.${why}`);
}

function describeCount({ count, cutWords }: Replaced): string {
  const inWords = cutWords.length > 0 ? `, also inside ${someOf(cutWords)}` : "";
  return `Replaced ${count} ${count === 1 ? "match" : "matches"}${inWords}.`;
}
