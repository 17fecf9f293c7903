import type { MarkedToken, Token, Tokens } from "marked";
import type { ComponentChild, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import remend from "remend";
import { useDrawn } from "../controls/drawn";
import { Group, GROUP_SIZE } from "../controls/group";
import { BlockLexer } from "./block-lexer";
import { CodeBlock } from "./code-block";
import { renderInline } from "./inline";

const MENDING = { linkMode: "text-only", katex: false, htmlTags: false, comparisonOperators: false } as const;

// A growing table or list is lexed anew with each token, but its finished rows and items are drawn once.
function TableRow({ cells }: { cells: Tokens.TableCell[] }): VNode {
  const source = cells.map(({ align, text }) => `${align} ${text}`).join("\n");
  return useDrawn(
    () => (
      <tr>
        {cells.map((cell) => (
          <td data-align={cell.align}>{renderInline(cell.tokens)}</td>
        ))}
      </tr>
    ),
    [source],
  );
}

function ListItem({ item }: { item: Tokens.ListItem }): VNode {
  return useDrawn(() => <li class={item.task ? "task" : undefined}>{nested(item.tokens)}</li>, [item.raw, item.loose]);
}

function renderTable({ header, rows }: Tokens.Table): VNode {
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {header.map((cell) => (cell.text ? <th data-align={cell.align}>{renderInline(cell.tokens)}</th> : <td />))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells) => (
            <TableRow cells={cells} />
          ))}
        </tbody>
      </table>
    </div>
  );
}

function nested(tokens: Token[]): ComponentChild[] {
  return (tokens as MarkedToken[]).flatMap(renderBlock);
}

function renderBlock(token: MarkedToken): ComponentChild {
  switch (token.type) {
    case "space":
      return null;
    case "paragraph":
      return <p>{renderInline(token.tokens)}</p>;
    // The model's levels only set the size: in the page's outline, each heading is one step below its message.
    case "heading":
      return token.text && <h3 data-depth={token.depth}>{renderInline(token.tokens)}</h3>;
    case "code":
      return <CodeBlock code={token.text} info={token.lang} />;
    case "blockquote":
      return <blockquote>{nested(token.tokens)}</blockquote>;
    case "list": {
      const items = token.items.map((item) => <ListItem item={item} />);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "table":
      return renderTable(token);
    case "hr":
      return <hr />;
    case "html":
    case "def":
      return <p class="literal">{token.raw.trimEnd()}</p>;
    default:
      return renderInline([token]);
  }
}

function Block({ token }: { token: MarkedToken }): ComponentChild {
  return useDrawn(() => renderBlock(token), [token]);
}

/** Nodes are made from marked's tokens, so the text never passes through HTML. */
export function Markdown({ text, streaming = false }: { text: string; streaming?: boolean }): VNode {
  const beganStreaming = useRef(streaming).current;
  useKeptSelection(beganStreaming);
  const lexer = useMemo(() => new BlockLexer((open) => remend(open, MENDING)), []);
  return useDrawn(() => {
    const blocks = lexer.blocks(text, streaming);
    const groups = Array.from({ length: Math.ceil(blocks.length / GROUP_SIZE) }, (_, index) =>
      blocks.slice(index * GROUP_SIZE, (index + 1) * GROUP_SIZE),
    );
    return (
      <div class="markdown">
        {groups.map((members) => (
          <Group members={members} draw={(token) => <Block token={token} />} />
        ))}
      </div>
    );
  }, [text, streaming]);
}

/** Giving a text node its longer text drops a selection in it, so the selection is put back after each such redraw. */
function useKeptSelection(growing: boolean): void {
  const selection = growing ? document.getSelection() : null;
  const range = selection?.type === "Range" ? selection : undefined;
  const { anchorNode, anchorOffset = 0, focusNode, focusOffset = 0 } = range ?? {};
  useLayoutEffect(() => {
    if (!range || !holds(anchorNode, anchorOffset) || !holds(focusNode, focusOffset)) return;
    if (range.anchorOffset === anchorOffset && range.focusOffset === focusOffset) return;
    range.setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
  });
}

function holds(node: Node | null | undefined, offset: number): node is Node {
  return node?.isConnected === true && offset <= (node instanceof Text ? node.length : node.childNodes.length);
}
