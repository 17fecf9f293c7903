// A URL can carry data out, so it is fetched unasked only where the model cannot have made it up.
import fs from "node:fs";
import { messageText } from "../../deepseek/wire";
import { filesSeenIn } from "../../file-tools/model-files";
import type { LogRecord } from "../../log/records";
import type { Workspace } from "../../workspace/workspace";

const GOES_ON_BEFORE = /[\w.@-]/;
const ENDS_HERE = /^\/?(#|[.,;:!?]*($|[^\w.,;:!?/%&=~+@-]))/;
/** After any other tool, files and output may hold what the model has put together. */
const ONLY_LOOKS = /^(read_file|search_content|search_files|list_directory|directory_tree|web_search|web_fetch)$/;

/** How the URL may be written: without its scheme or final slash, with its escapes or without. */
function spellings(url: URL): string[] {
  const written = url.href.replace(/^https?:\/\//, "").replace(/\/$/, "");
  try {
    return [written, decodeURI(written)];
  } catch {
    return [written];
  }
}

function mentions(text: string, spelling: string): boolean {
  for (let at = text.indexOf(spelling); at >= 0; at = text.indexOf(spelling, at + spelling.length)) {
    const end = at + spelling.length;
    if (!GOES_ON_BEFORE.test(text[at - 1] ?? "") && ENDS_HERE.test(text.slice(end, end + 8))) return true;
  }
  return false;
}

/** The user's own text of a file that has not changed since `time`. */
function textSince(time: number, name: string, workspace: Workspace | undefined): string {
  try {
    const file = workspace?.resolve(name, "read").file ?? "";
    return fs.statSync(file).ctimeMs < time ? fs.readFileSync(file, "utf8") : "";
  } catch {
    return "";
  }
}

/**
 * Whether the user typed this very URL, or it came before the model wrote it: from the web, or from the project as
 * that was until the model first edited or ran anything.
 */
export function wasSupplied(url: URL, records: readonly LogRecord[], workspace: Workspace | undefined): boolean {
  const forms = spellings(url);
  const holds = (text: string): boolean => forms.some((form) => mentions(text, form));
  if (records.some((record) => record.type === "user" && holds(record.typed ?? ""))) return true;
  let actedAt: number | undefined;
  for (const record of records) {
    if (record.type === "toolStart" && !ONLY_LOOKS.test(record.name)) actedAt ??= record.at;
    if (record.type === "assistant") {
      const calls = record.message.tool_calls?.map((call) => call.function.arguments.replaceAll("\\/", "/")) ?? [];
      if (holds([record.message.content, ...calls].join("\n").replaceAll("\\n", "\n"))) return false;
      if (record.message.content.includes("<<<<<<<")) actedAt ??= record.at;
    } else if (record.type === "user" || (record.type === "toolResult" && !record.failed)) {
      if (!holds(messageText(record.message))) continue;
      if (actedAt === undefined || (record.type === "toolResult" && record.name.startsWith("web_"))) return true;
      const since = actedAt;
      if (filesSeenIn(record).some((name) => holds(textSince(since, name, workspace)))) return true;
    }
  }
  return false;
}
