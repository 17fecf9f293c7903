import { messageText } from "../deepseek/wire";
import type { ChatFile } from "../log/chat-file";
import { ChatLog } from "../log/chat-log";
import type { ReasonixChat } from "../log/reasonix-chats";
import { resolveCall, subjectOf } from "../loop/resolve-call";
import { writePrivate } from "../support/storage";
import { capText, OUTPUT_LIMIT } from "../tools/output-cap";
import { ToolRegistry } from "../tools/registry";

/** Reasonix's tools that stay on the machine. Any other result came from the web or an MCP server. */
const LOCAL_TOOLS = new Set(
  `read_file list_directory directory_tree search_files search_content semantic_search get_file_info write_file edit_file
  create_directory move_file run_command run_background job_output stop_job list_jobs submit_plan mark_step_complete
  revise_plan ask_choice remember forget recall_memory`.split(/\s+/),
);

/** Copies a Reasonix chat into our format, whole or not at all. */
export async function copyReasonixChat(
  { messages }: ReasonixChat,
  target: ChatFile,
  addFacts: (log: ChatLog) => void,
): Promise<void> {
  const log = new ChatLog();
  // Reasonix's call ids repeat across turns, which DeepSeek refuses.
  const calls = new Map<string, { id: string; name: string; subject: string }>();
  const noTools = new ToolRegistry();
  let count = 0;
  for (const message of messages) {
    if (message.role === "user") log.append({ type: "user", typed: messageText(message), message });
    else if (message.role === "assistant") {
      for (const call of message.tool_calls ?? []) {
        const id = `imported_${++count}`;
        calls.set(call.id, { id, name: call.function.name, subject: subjectOf(resolveCall(call.function, noTools)) });
        call.id = id;
      }
      log.append({ type: "assistant", message });
    } else {
      const call = calls.get(message.tool_call_id);
      if (!call) continue;
      const blob = message.content.length > OUTPUT_LIMIT ? target.blobs.put(message.content) : undefined;
      const result = { ...message, tool_call_id: call.id, content: capText(message.content, { keepEnd: true, blob }) };
      const external = LOCAL_TOOLS.has(call.name) ? undefined : true;
      log.append({ type: "toolResult", name: call.name, subject: call.subject, external, blob, message: result });
    }
  }
  addFacts(log);
  log.append({ type: "break", reason: "import", tokens: 0 });
  await writePrivate(target.file, [target.header, ...log.records].map((line) => `${JSON.stringify(line)}\n`).join(""));
}

/** The edits that were waiting in Reasonix, as the reply that would propose them. */
export function pendingAsBlocks({ pending }: ReasonixChat): string {
  const lines = (text: string): string[] => (text ? [text] : []);
  return pending
    .flatMap(({ path, search, replace }) => {
      return [path, "<<<<<<< SEARCH", ...lines(search), "=======", ...lines(replace), ">>>>>>> REPLACE", ""];
    })
    .join("\n");
}
