import assert from "node:assert/strict";
import http from "node:http";
import fc from "fast-check";
import { DeepSeekClient } from "../../../src/deepseek/client";
import { fromRefusal } from "../../../src/deepseek/errors";
import { readSearchReply } from "../../../src/deepseek/search";
import { startChat } from "../../support/chat";
import { scratchSimulator } from "../../support/scratch";
import { listen } from "../../support/servers";

const choice = { model: "deepseek-flash", effort: "high", thinking: true };
const wrapped = (raw) => ({ error: { code: 400, message: "Provider returned error", metadata: { raw } } });

async function failureOf(sim, reply, stream = true) {
  sim.reply(reply);
  const client = new DeepSeekClient({ apiKey: sim.apiKey, baseUrl: sim.url });
  return client.complete({ choice, stream, messages: [{ role: "user", content: "hi" }] }).catch((error) => error);
}

/** What comes of a server that answers each request for a reply with this body, and has no list of models. */
async function outcomeOf(type, body, { stream = true, path = "" } = {}) {
  const urls = [];
  const server = http.createServer((request, response) => {
    urls.push(request.url);
    response.writeHead(request.method === "GET" ? 501 : 200, { "content-type": type }).end(body);
  });
  const client = new DeepSeekClient({
    apiKey: "key",
    baseUrl: `http://127.0.0.1:${await listen(server)}${path}`,
    gateway: true,
  });
  const outcome = await client.complete({ choice, stream, messages: [] }).catch((error) => error);
  return Object.assign(outcome, { urls });
}

describe("a response with status 200", () => {
  const whole = JSON.stringify({ choices: [{ message: { content: "Hi" }, finish_reason: "stop" }] });
  const events = (...deltas) =>
    [...deltas.map((delta) => ({ delta })), { finish_reason: "stop" }]
      .map((piece) => `data: ${JSON.stringify({ choices: [piece] })}\n\n`)
      .join("");

  it("that is a web page or an error says so, and is not retried", async () => {
    for (const stream of [true, false]) {
      const page = await outcomeOf("text/html", "\n<!doctype html><title>Console</title>", { stream });
      assert.match(page.message, /answered with a web page.*ends in \/v1/);
      const poor = await outcomeOf("application/json", '{"error":{"message":"Insufficient Balance"}}', { stream });
      const odd = await outcomeOf("application/json", '{"code":400,"msg":"Odd field"}', { stream });
      assert.match(odd.message, /HTTP 400\): Odd field$/);
      assert.deepEqual([page.retryable, poor.kind, odd.retryable], [false, "balance", false]);
    }
  });

  it("is taken whole or as a stream, whatever was asked for and however it is labelled", async () => {
    assert.equal((await outcomeOf("application/json", whole)).text, "Hi");
    assert.equal((await outcomeOf("application/json", `\ufeff${whole}`, { stream: false })).text, "Hi");
    assert.equal((await outcomeOf("text/plain", whole, { stream: false })).text, "Hi");
    assert.equal((await outcomeOf("application/json", events({ content: "Hi" }))).text, "Hi");
    assert.equal((await outcomeOf("application/json", whole.slice(0, 20))).kind, "cut");
  });

  it("may send the pieces of its calls without an index", async () => {
    const pieces = [
      { id: "1", function: { name: "a", arguments: '{"x"' } },
      { function: { arguments: ":1" } },
      { id: "1", function: { arguments: "}" } },
      { id: "2", function: { name: "b", arguments: "{}" } },
    ];
    const { calls } = await outcomeOf("text/event-stream", events(...pieces.map((piece) => ({ tool_calls: [piece] }))));
    assert.deepEqual(
      calls.map((call) => Object.values(call.function).join()),
      ['a,{"x":1}', "b,{}"],
    );
  });

  it("comes from an address with a query, which each request keeps", async () => {
    const { urls } = await outcomeOf("application/json", whole, { path: "/v1/chat/completions?api-version=1#top" });
    assert.deepEqual(urls, ["/v1/models?api-version=1", "/v1/chat/completions?api-version=1"]);
  });
});

describe("a refusal", () => {
  it("that may pass is retried, though it speaks of a quota or a context", () => {
    for (const [status, error] of [
      [429, { message: "You exceeded your current quota", code: "insufficient_quota" }],
      [500, { message: "Failed to allocate the cache for context size 131072" }],
    ]) {
      assert.equal(fromRefusal({ status, body: { error }, apiKey: "key" }).kind, "busy");
    }
  });

  it("ends a stream that is not labelled as one, and is still open", async () => {
    const server = http.createServer((_, response) => response.write('data: {"error":{"code":503}}\n\n'));
    const client = new DeepSeekClient({ apiKey: "key", baseUrl: `http://127.0.0.1:${await listen(server)}` });
    await assert.rejects(client.complete({ choice, stream: true, messages: [] }), { kind: "busy" });
  });

  it("for want of a provider does not blame the address", () => {
    const body = { error: { message: "No endpoints found that support image input" } };
    assert.match(fromRefusal({ status: 404, body, gateway: "openrouter.ai", apiKey: "key" }).message, /image input$/);
  });

  it("is an overflow in each server's words, with the window where it is named", async () => {
    const sim = await scratchSimulator();
    for (const [errorBody, window] of [
      [{ error: { message: "Input token exceed the limit (request id: 1)", code: "quota_limit_reached" } }],
      [{ error: { message: "Too long.", code: "context_length_exceeded" } }],
      [{ error: { message: "Too long.", code: 400, metadata: { error_type: "context_length_exceeded" } } }],
      [wrapped('{"error":{"message":"This model\'s maximum context length is 65536 tokens."}}'), 65_536],
      [{ code: 20015, message: "number of input tokens (9000) has exceeded max_seq_len (8192) limit." }, 8192],
      [{ object: "error", message: "The prompt is longer than the maximum model length of 4096." }, 4096],
      [{ message: "Input length (265330) exceeds model's maximum context length (262144)." }, 262_144],
      [{ message: "max_tokens must be at least 1, got -2119." }],
      [{ message: "The input (281421 tokens) is longer than the model's context length (204800 tokens)." }, 204_800],
      [{ message: "Requested token count exceeds the model's maximum context length of 131072 tokens." }, 131_072],
      [{ message: "request (42947 tokens) exceeds the available context size (8192 tokens)" }, 8192],
      [{ message: "prompt is too long: 150000 tokens > 128000 maximum" }, 128_000],
      [{ message: "This endpoint's maximum context length is 163,840 tokens." }, 163_840],
      [{ message: "The input exceeds the context window of 128K tokens" }],
      [{ message: "Requested context length 150000, but the maximum context length is 131072" }, 131_072],
    ]) {
      for (const [fault, stream] of [
        [400, true],
        ["error", true],
        ["error", false],
      ]) {
        const { kind, details } = await failureOf(sim, { fault, errorBody }, stream);
        assert.deepEqual([kind, details.window], ["overflow", window], `${fault} ${JSON.stringify(errorBody)}`);
      }
    }
    assert.equal(
      (await failureOf(sim, { fault: 429, message: "Input tokens exceed the limit a minute" })).kind,
      "busy",
    );
  });

  it("that names no window still makes the chat compact and go on", async () => {
    const h = await startChat();
    await h.send("One");
    h.sim.reply({ fault: 400, message: "Input token exceed the limit" }, "A summary.", "Done.");
    await h.send("Two");
    assert.deepEqual([h.log.last("break").reason, h.items("reply").at(-1).text], ["compaction", "Done."]);
  });

  it("is quoted whatever its shape, without the key", async () => {
    const sim = await scratchSimulator();
    const text = `Odd field for ${sim.apiKey}`;
    for (const errorBody of [text, { error: text }, { message: text }, { detail: [{ msg: text }] }, wrapped(text)]) {
      assert.match((await failureOf(sim, { fault: 400, errorBody })).message, /Odd field for \[key\]/);
    }
  });

  it("inside a stream is retried only if its own status says so", async () => {
    const sim = await scratchSimulator();
    const kindFor = async (code) => (await failureOf(sim, { fault: "error", errorBody: { error: { code } } })).kind;
    assert.deepEqual([await kindFor(402), await kindFor(400), await kindFor(502)], ["balance", "request", "busy"]);
    assert.equal(await kindFor("400"), "request");
    for (const finish of ["error", "abort", "repetition"]) {
      assert.equal((await failureOf(sim, { text: "Half", finish })).kind, "cut");
    }
  });

  it("and a search's reply can be any JSON", () => {
    const key = fc.constantFrom("error", "message", "metadata", "raw", "code", "type", "content", "usage", "url");
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        fc.constantFrom(null, 400, "web_search_tool_result", "web_search_result", ""),
        fc.array(tie("value"), { maxLength: 2 }),
        fc.dictionary(key, tie("value"), { maxKeys: 4 }),
      ),
    }));
    const property = fc.property(value, (body) => {
      assert.doesNotMatch(fromRefusal({ status: 400, body, apiKey: "secret" }).message, /undefined|\[object/);
      assert.ok(readSearchReply({ results: [body].flat() }).every(({ url }) => url));
    });
    fc.assert(property, { seed: 16, numRuns: 300 });
  });
});
