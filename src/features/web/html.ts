import vm from "node:vm";

/** The little of the DOM that we use; the engine is compiled without the browser's types. */
export interface HtmlNode {
  readonly nodeName: string;
  readonly textContent: string | null;
  readonly innerHTML: string;
  getAttribute(name: string): string | null;
  setAttribute(name: string, value: string): void;
  removeAttribute(name: string): void;
  querySelector(selector: string): HtmlNode | null;
  querySelectorAll(selector: string): ArrayLike<HtmlNode> & Iterable<HtmlNode>;
  closest(selector: string): HtmlNode | null;
  remove(): void;
}

export type HtmlLibraries = typeof import("./html.vendor");

const MAX_TAGS = 30_000;
const DOM_TIME_LIMIT_MS = 3000;

const ATTRIBUTES = /[^<>"']*(?:(?:"[^"]*"|'[^']*')[^<>"']*){0,200}/.source;
const CODE = /<!--[^]*?(?:-->|$)|<(script|style|svg)(?=[\s>])[^]*?(?:<\/\1\s*>|$)/.source;
// Other tags are matched whole and put back, since an attribute may quote `<script>`. An empty drawing has no end tag.
const CODE_OR_TAG = new RegExp(`<svg${ATTRIBUTES}(?<=/)>|${CODE}|(<[a-z]${ATTRIBUTES}>)`, "gi");

/** Removes comments, scripts, styles and drawings in one pass. */
export function withoutCode(html: string): string {
  return html.replace(CODE_OR_TAG, "$2");
}

/**
 * Reads a page through its DOM. Gives nothing where that is too much work: the libraries take quadratic time or run
 * out of stack on some pages, and the editor waits meanwhile.
 */
export async function readHtml<Result>(
  html: string,
  read: (document: HtmlNode, libraries: HtmlLibraries) => Result,
): Promise<Result | undefined> {
  if ((html.match(/<[a-z]/gi)?.length ?? 0) > MAX_TAGS) return undefined;
  const libraries = await import("./html.vendor");
  const work = (): Result => {
    const { document } = libraries.parseHTML(withBody(html)) as unknown as { document: HtmlNode };
    return read(document, libraries);
  };
  try {
    // Not a sandbox: this is the one way to interrupt synchronous code.
    return vm.runInNewContext("work()", { work }, { timeout: DOM_TIME_LIMIT_MS }) as Result;
  } catch {
    return undefined;
  }
}

/** The parser does not supply the tags that HTML lets a page leave out. */
function withBody(html: string): string {
  if (/<html[\s>]/i.test(html) && /<body[\s>]/i.test(html)) return html;
  return `<html><body>${html.replace(/<\/?(html|head|body|!doctype)(?=[\s>])[^<>]*>/gi, "")}</body></html>`;
}
