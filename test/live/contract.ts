import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { countTokens } from "../simulator";
import { ADD_TOOL, chunksOf, complete, get, joined, post, user, type Endpoint } from "./api";

export const ASK_TO_ADD = "Use the add tool to add 2 and 3.";

const NO_THINKING = { thinking: { type: "disabled" }, max_tokens: 32 };
const CALL = { id: "call_1", type: "function", function: { name: "add", arguments: '{"a":2,"b":3}' } };
const calling = (more = {}) => ({ role: "assistant", content: "", reasoning_content: "", tool_calls: [CALL], ...more });
const result = { role: "tool", tool_call_id: CALL.id, content: "5" };
const history = (...messages) => ({ tools: [ADD_TOOL], messages: [user(ASK_TO_ADD), ...messages] });

const REFUSED: [what: string, body: object, message: RegExp][] = [
  ["missing reasoning", history(calling({ reasoning_content: undefined }), result), /must be passed back/],
  ["a call without its result", history(calling(), user("Well?")), /must be followed by tool messages/],
  ["a result without its call", history(result), /must be a response to a preceding message/],
  ["a repeated call id", history(calling({ tool_calls: [CALL, CALL] }), result, result), /./],
  ["an empty list of calls", history(calling({ tool_calls: [] }), user("Well?")), /empty array/],
  ["no content and no calls", history({ role: "assistant", content: null }, user("Well?")), /content or tool_calls/],
  ["a forced tool while thinking", { ...history(), tool_choice: "required" }, /does not support this tool_choice/],
  ["JSON mode without the word", { response_format: { type: "json_object" } }, /must contain the word 'json'/],
  ["two choices", { n: 2 }, /only n = 1/],
  ["a lone surrogate", { messages: [user("a\ud83d")] }, /messages\[0\]\.content: .*hex escape/],
  ["an unknown model", { model: "no-such-model" }, /supported API model names/],
  ["stream options without a stream", { stream_options: { include_usage: true } }, /stream/],
  ["the developer role", { messages: [{ role: "developer", content: "Hi" }] }, /developer/],
  ["a dot in a tool's name", { tools: [{ type: "function", function: { name: "a.b" } }] }, /name/],
  ["two tools with one name", { tools: [ADD_TOOL, ADD_TOOL] }, /unique/i],
];

/** Text that no cache has seen. */
function freshText(): string {
  const lines = Array.from({ length: 60 }, (_, line) => `Shelf ${line} of the storeroom holds ${line * 7} boxes.`);
  return [randomUUID(), ...lines].join("\n");
}

/** What the product and the simulator assume about DeepSeek. `settleMs` is the time its cache needs for a write. */
export function contract(endpoint: () => Endpoint, settleMs: number): void {
  it("refuses a wrong key with 401", async () => {
    const response = await post({ ...endpoint(), apiKey: "sk-wrong" }, {});
    assert.equal(response.status, 401);
    assert.match((await response.json()).error.message, /Authentication/i);
  });

  it("lists its models, with and without /v1", async () => {
    for (const path of ["/models", "/v1/models"]) {
      const ids = (await (await get(endpoint(), path)).json()).data.map((model) => model.id);
      assert.ok(ids.includes("deepseek-flash") && ids.includes("deepseek-v4-pro"), ids.join());
    }
  });

  it("gives the balance as strings", async () => {
    const balance = await (await get(endpoint(), "/user/balance")).json();
    assert.equal(balance.is_available, true);
    assert.match(balance.balance_infos[0].total_balance, /^\d+\.\d+$/);
  });

  for (const [what, body, message] of REFUSED) {
    it(`refuses ${what}`, async () => {
      const response = await post(endpoint(), body);
      assert.ok([400, 422].includes(response.status), `status ${response.status}`);
      assert.match((await response.json()).error.message, message);
    });
  }

  it("accepts empty reasoning and empty content", async () => {
    const { finish } = await complete(endpoint(), history(calling(), result));
    assert.equal(finish, "stop");
  });

  it("streams reasoning, then text, with usage on the finish chunk", async () => {
    const stream = await (await post(endpoint(), { stream: true, messages: [user("What is 17 * 23?")] })).text();
    const chunks = chunksOf(stream);
    const { choices, usage } = chunks.at(-1);
    assert.equal(chunks[0].choices[0].delta.role, "assistant");
    assert.ok(joined(chunks, "reasoning_content") && joined(chunks, "content"));
    assert.equal(choices[0].finish_reason, "stop");
    assert.equal(usage.prompt_tokens, usage.prompt_cache_hit_tokens + usage.prompt_cache_miss_tokens);
    assert.equal(usage.total_tokens, usage.prompt_tokens + usage.completion_tokens);
    assert.ok(usage.completion_tokens > usage.completion_tokens_details.reasoning_tokens);
    assert.ok(stream.trimEnd().endsWith("data: [DONE]"));
  });

  it("opens a streamed call with its id and name, then sends only arguments", async () => {
    const chunks = chunksOf(await (await post(endpoint(), { ...history(), stream: true })).text());
    const [first, ...rest] = chunks.flatMap((chunk) => chunk.choices[0].delta.tool_calls ?? []);
    assert.match(first.id, /^call_00_/);
    assert.equal(first.function.name, "add");
    assert.ok(rest.every((piece) => piece.index === 0 && !piece.id));
    assert.deepEqual(JSON.parse([first, ...rest].map((piece) => piece.function.arguments).join("")), { a: 2, b: 3 });
    assert.equal(chunks.at(-1).choices[0].finish_reason, "tool_calls");
  });

  it("sends no reasoning when thinking is off", async () => {
    const { message } = await complete(endpoint(), NO_THINKING);
    assert.ok(message.content && !message.reasoning_content);
  });

  it("searches the web, for a query of up to 128 characters", async () => {
    const { url, apiKey } = endpoint();
    const search = (query: string) =>
      fetch(`${url.replace(/\/v1$/, "")}/v1/tools/search`, {
        method: "POST",
        headers: { authorization: `Bearer ${apiKey}`, "content-type": "application/json" },
        body: JSON.stringify({ query, count: 2, need_content: false }),
      });
    const { results } = await (await search("Node.js test runner")).json();
    assert.ok(results.length <= 2 && results.every((hit) => hit.url && hit.title));
    assert.ok([400, 422].includes((await search("x".repeat(129))).status));
  });

  it("counts tokens within 2% of the bundled tokenizer", async () => {
    const text = freshText();
    const empty = await complete(endpoint(), { ...NO_THINKING, messages: [user("")] });
    const full = await complete(endpoint(), { ...NO_THINKING, messages: [user(text)] });
    const ratio = (full.usage.prompt_tokens - empty.usage.prompt_tokens) / countTokens(text);
    assert.ok(Math.abs(ratio - 1) < 0.02, String(ratio));
  });

  it("serves an extended request from the cache in blocks of 128, but not at another effort", async () => {
    const first = { tools: [ADD_TOOL], reasoning_effort: "high", messages: [user(`${freshText()}\nSay OK.`)] };
    const { message, usage } = await complete(endpoint(), first);
    await sleep(settleMs);
    const second = { ...first, messages: [...first.messages, message, user("Say OK again.")] };
    const hit = (await complete(endpoint(), second)).usage.prompt_cache_hit_tokens;
    assert.equal(hit % 128, 0);
    assert.ok(hit > usage.prompt_tokens - 130, `${hit} of ${usage.prompt_tokens}`);
    const other = await complete(endpoint(), { ...second, reasoning_effort: "max" });
    assert.ok(other.usage.prompt_cache_hit_tokens < hit / 2);
  });
}
