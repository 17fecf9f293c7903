import fs from "node:fs";
import path from "node:path";
import OpenAI from "openai";
import { openChat } from "../../src/host/open-chat";
import type { Tool } from "../../src/tools/tool";
import { bareFrontEnd } from "../support/front-end";
import { charge, TIMEOUT_MS, TOOL, witness, type ChatPlace, type Conversation } from "./story";

/** The chat of the editor and the CLI, with shorter waits and one more tool. */
async function pair(place: ChatPlace): Promise<Conversation> {
  const tool: Tool = {
    ...TOOL,
    listing: "schema",
    access: () => "write",
    subject: ({ ticket }) => String(ticket),
    run: ({ ticket }) => charge(place, ticket),
  };
  const env = { DEEPSEEK_API_KEY: place.apiKey, DEEPSEEK_BASE_URL: place.url };
  const frontEnd = bareFrontEnd(path.join(place.folder, ".reasonix"), env, {
    patience: { timeoutMs: TIMEOUT_MS, queueTimeoutMs: TIMEOUT_MS, retry: { initialBackoffMs: 20 } },
    parts: [
      class {
        tools = () => [tool];
      },
    ],
  });
  const root = path.join(place.folder, "project");
  fs.mkdirSync(root, { recursive: true });
  const chat = await openChat({ frontEnd, roots: [root], name: place.name });
  chat.onEvent((event) => {
    const done = event.kind === "turnEnd" && event.outcome === "done";
    if (done) witness(place, "shown", chat.services.log.last("assistant")?.message.content ?? "");
  });
  return {
    asked: () => chat.services.log.path.flatMap((record) => (record.type === "user" && record.typed) || []),
    unfinished() {
      const last = chat.services.log.path.findLast(({ type }) => type === "turnEnd" || type === "user");
      return last !== undefined && !(last.type === "turnEnd" && last.outcome === "done");
    },
    send: (text) => chat.dispatch(text ? { kind: "send", text } : { kind: "command", name: "continue" }),
  };
}

/** The usual tool loop on `openai`, with that client's own retries, a timeout, and its history in a JSON file. */
function plain(saves: "message" | "turn") {
  return async (place: ChatPlace): Promise<Conversation> => {
    const client = new OpenAI({ apiKey: place.apiKey, baseURL: place.url, timeout: TIMEOUT_MS });
    const file = path.join(place.folder, `${place.name}.json`);
    const messages: OpenAI.ChatCompletionMessageParam[] = fs.existsSync(file)
      ? JSON.parse(fs.readFileSync(file, "utf8"))
      : [];
    const save = () => {
      fs.writeFileSync(`${file}.tmp`, JSON.stringify(messages));
      fs.renameSync(`${file}.tmp`, file);
    };
    const push = (message: OpenAI.ChatCompletionMessageParam) => {
      messages.push(message);
      if (saves === "message") save();
    };

    async function turn(): Promise<void> {
      for (;;) {
        const body = { model: "deepseek-flash", messages, tools: [{ type: "function" as const, function: TOOL }] };
        const completion = await client.chat.completions.create(body, { signal: AbortSignal.timeout(3 * TIMEOUT_MS) });
        const { message } = completion.choices[0]!;
        push(message);
        if (!message.tool_calls) return;
        for (const call of message.tool_calls as OpenAI.ChatCompletionMessageFunctionToolCall[]) {
          const run = async () => charge(place, JSON.parse(call.function.arguments).ticket);
          push({ role: "tool", tool_call_id: call.id, content: await run().catch(String) });
        }
      }
    }

    return {
      asked: () => messages.flatMap(({ role, content }) => (role === "user" ? String(content) : [])),
      unfinished: () =>
        messages.length > 0 && (messages.at(-1)!.role !== "assistant" || "tool_calls" in messages.at(-1)!),
      async send(text) {
        if (text) push({ role: "user", content: text });
        try {
          await turn();
          save();
          witness(place, "shown", String(messages.at(-1)!.content));
        } catch {
          // The user sees the error, and tries again.
        }
      },
    };
  };
}

export const LOOPS: Record<string, (place: ChatPlace) => Promise<Conversation>> = {
  "Reasonix Pair": pair,
  "openai loop, saving each message": plain("message"),
  "openai loop, saving each turn": plain("turn"),
};
