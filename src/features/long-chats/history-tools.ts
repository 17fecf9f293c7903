import * as z from "zod/mini";
import { messageText } from "../../deepseek/wire";
import type { ChatLog } from "../../log/chat-log";
import type { LogRecord } from "../../log/records";
import { repairedPath } from "../../loop/summarized-history";
import { escapeRegex, oneLine, safeSlice } from "../../support/text";
import { defineTool, type Tool } from "../../tools/tool";

const SEARCH = "search_history";
const READ = "read_history";
const MOST_HITS = 20;
const AROUND_HIT = 120;
/** What is read is carried by every later request, so a page is short. */
const PAGE = 12_000;

/** These tools are in no prefix: a summary names them. */
export const HISTORY_TOOLS_NOTE = `All earlier messages and results are still stored. For a detail that this lacks, call ${SEARCH}(query), then ${READ}(from), through use_tool.`;

interface Passage {
  /** Its record's place on the path, which later records do not change. */
  number: number;
  heading: string;
  text: string;
}

function passageOf(record: LogRecord): Omit<Passage, "number"> | undefined {
  if (record.type === "user") {
    return { heading: record.typed === undefined ? "note" : "user", text: messageText(record.message) };
  }
  if (record.type === "assistant") {
    const { reasoning_content: thought, content, tool_calls: calls = [] } = record.message;
    const asked = calls.map(({ function: call }) => `${call.name} ${call.arguments}`);
    const own = asked.filter((call) => !call.includes(SEARCH) && !call.includes(READ));
    return { heading: "you", text: [thought && `(thinking) ${thought}`, content, ...own].filter(Boolean).join("\n") };
  }
  // What these tools gave is only a copy.
  if (record.type !== "toolResult" || record.name === SEARCH || record.name === READ) return undefined;
  return { heading: `result of ${oneLine(`${record.name} ${record.subject}`, 100)}`, text: record.message.content };
}

function passagesOf(log: ChatLog): Passage[] {
  return repairedPath(log).flatMap((record, number) => {
    const passage = passageOf(record);
    return passage?.text ? { ...passage, number } : [];
  });
}

function search(passages: readonly Passage[], query: string): string {
  const words = query.split(/\s+/).filter(Boolean);
  if (words.length === 0) throw new Error("The query is empty.");
  const literally = (text: string): RegExp => new RegExp(escapeRegex(text), "i");
  const [phrase, each] = [literally(query.trim()), words.map(literally)];
  const found = passages.filter(({ heading, text }) => each.every((word) => word.test(text) || word.test(heading)));
  const lines = found.slice(-MOST_HITS).map(({ number, heading, text }) => {
    const at = [phrase, ...each].map((pattern) => text.search(pattern)).find((index) => index >= 0) ?? 0;
    const offset = Math.max(0, at - AROUND_HIT);
    const excerpt = oneLine(safeSlice(text, offset, at + 2 * AROUND_HIT), 3 * AROUND_HIT);
    return `#${number} ${heading}, offset ${offset}: ${excerpt}`;
  });
  if (found.length === 0) {
    return "No message holds all of these words. They are matched as plain text, and not in what a capped result left out.";
  }
  const older = found.length - lines.length;
  const more = older > 0 ? [`[${older} older ones; add words, or pass before=${found[older]?.number}]`] : [];
  return [...more, ...lines].join("\n");
}

function read(passages: readonly Passage[], from: number, offset: number): string {
  const wanted = passages.filter(({ number }) => number >= from);
  if (wanted.length === 0) throw new Error(`The history ends at #${passages.at(-1)?.number ?? 0}.`);
  let page = "";
  for (const { number, heading, text } of wanted) {
    const start = page ? 0 : offset;
    if (start >= text.length) throw new Error(`#${number} has only ${text.length} characters.`);
    if (page && page.length + text.length > PAGE) return `${page}[go on at from=${number}]`;
    const piece = safeSlice(text, start, start + PAGE);
    page += `#${number} ${heading}:\n${piece}\n`;
    if (start + PAGE < text.length) return `${page}[go on at from=${number}, offset=${start + piece.length}]`;
  }
  return page.trimEnd();
}

/** Let the model find and read what a summary left behind. */
export function historyTools(log: ChatLog): Tool[] {
  return [
    defineTool({
      name: SEARCH,
      description: "Find this chat's earlier messages and results that hold all the words.",
      listing: "none",
      access: "read",
      args: z.object({ query: z.string(), before: z.optional(z.number()) }),
      subject: ({ query }) => query,
      run({ query, before = Infinity }) {
        // The reply that asks has the words in its own reasoning.
        const asking = log.path.findLastIndex(({ type }) => type === "assistant");
        const earlier = passagesOf(log).filter(({ number }) => number < Math.min(before, asking));
        return search(earlier, query);
      },
    }),
    defineTool({
      name: READ,
      description: "Read this chat's history from the message with that number on.",
      listing: "none",
      access: "read",
      args: z.object({ from: z.number(), offset: z.optional(z.number()) }),
      subject: ({ from }) => `#${from}`,
      run: ({ from, offset = 0 }) => read(passagesOf(log), from, Math.max(0, Math.floor(offset))),
    }),
  ];
}
