import assert from "node:assert/strict";
import { mock } from "node:test";
import fc from "fast-check";
import { addPiece } from "../../../src/deepseek/call-pieces";
import { DeepSeekClient } from "../../../src/deepseek/client";
import { GATEWAYS, holdAfter } from "../../simulator";
import { startChat } from "../../support/chat";
import { afterTest, scratchSimulator } from "../../support/scratch";
import { gatewayChat } from "./gateway-chat";

const files = { "a.txt": "one", "b.txt": "two" };
const read = (args) => ({ name: "read_file", args });
const outcome = (h) => h.log.last("turnEnd").outcome;
const choice = { model: "deepseek-flash", effort: "max", thinking: true };
const messages = [{ role: "user", content: "hi" }];

function assembled(pieces) {
  const calls = [];
  for (const piece of pieces) addPiece(calls, piece);
  return calls.map((call) => call.function);
}

describe("streamed calls", () => {
  const INDEXES = { own: (call) => call, zero: () => 0, none: () => undefined, fromOne: (call) => call + 1 };
  const IDS = {
    once: (call, piece) => (piece === 0 ? `id${call}` : undefined),
    always: (call) => `id${call}`,
    fresh: (call, piece) => `id${call}.${piece}`,
  };

  it("come apart again, however a server numbers, names and cuts them", () => {
    const call = fc.record({ name: fc.constantFrom("a", "b"), arguments: fc.json().map((json) => `{"x":${json}}`) });
    const style = fc.record({
      index: fc.constantFrom(...Object.values(INDEXES)),
      id: fc.constantFrom(...Object.values(IDS)),
      size: fc.constantFrom(1, 7, 10_000),
    });
    const property = fc.property(fc.array(call, { maxLength: 4 }), style, (calls, { index, id, size }) => {
      const pieces = calls.flatMap(({ name, arguments: json }, at) =>
        json.match(new RegExp(`[^]{1,${size}}`, "g")).map((text, piece) => ({
          index: index(at),
          id: id(at, piece),
          function: { name: piece === 0 ? name : "", arguments: text },
        })),
      );
      assert.equal(JSON.stringify(assembled(pieces)), JSON.stringify(calls));
    });
    fc.assert(property, { seed: 1 });
  });

  const piece = (index, id, name, json) => ({ index, id, function: { name, arguments: json } });
  const [x, y] = ['{"x":1}', '{"y":2}'];
  for (const [how, pieces, expected] of [
    ["with no ids, all at index 0", [piece(0, "", "a", x), piece(0, "", "a", y)], [x, y]],
    ["with one id for all", [piece(0, "c", "a", x), piece(1, "c", "a", x)], [x, x]],
    ["interleaved", [piece(0, "c", "a", "{"), piece(1, "d", "a", y), piece(0, null, null, '"x":1}')], [x, y]],
    ["with the name in each piece", [piece(0, "c", "a", '{"x"'), piece(0, "c", "a", ":1}")], [x]],
    ["with an index that counts pieces", [piece(0, "c", "a", '{"x"'), piece(1, null, null, ":1}")], [x]],
    ["with arguments as an object", [piece(0, "c", "a", { x: 1 })], [x]],
    [
      "opened by empty braces, and repeated whole",
      [piece(0, "c", "a", "{}"), piece(0, "", "", x), piece(0, "c", "a", x)],
      [x],
    ],
  ]) {
    it(`are read ${how}`, () => {
      assert.deepEqual(
        assembled(pieces),
        expected.map((json) => ({ name: "a", arguments: json })),
      );
    });
  }

  it("run with their arguments inside one more object", async () => {
    const h = await startChat({ files });
    const path = { path: "a.txt" };
    const wrapped = [{ arguments: path }, { input: JSON.stringify(path) }, { name: "read_file", parameters: path }];
    const viaUseTool = { name: "use_tool", args: { arguments: { name: "read_file", input: path } } };
    for (const call of [...wrapped.map(read), viaUseTool, read({ input: path, limit: 1 })]) {
      h.sim.reply({ calls: [call] }, "Done.");
      await h.send("Read");
    }
    assert.deepEqual(h.results().slice(0, 4), Array(4).fill("1: one"));
    assert.match(h.results()[4], /^Not run/);
  });
});

describe("a reply with no finish reason", () => {
  it("is taken once its stream or its body has ended as it should", async () => {
    const sim = await scratchSimulator({ writeSize: 5 });
    const client = new DeepSeekClient({ apiKey: sim.apiKey, baseUrl: sim.url });
    for (const stream of [true, false]) {
      sim.reply({ text: "Hi", noFinishReason: true }, { calls: [read({})], noFinishReason: true });
      const finish = async () => (await client.complete({ choice, stream, messages })).finish;
      assert.deepEqual([await finish(), await finish()], ["stop", "tool_calls"]);
    }
    sim.reply({ text: "data: [DONE]\n\nand more", fault: "cut" }, { reasoning: "Hm", noFinishReason: true });
    await assert.rejects(client.complete({ choice, stream: true, messages }), { kind: "cut" });
    await assert.rejects(client.complete({ choice, stream: true, messages }), { kind: "cut" });
  });
});

describe("a strict gateway", () => {
  it("is asked again without each field that it refuses, once, and the user is told", async () => {
    const h = await gatewayChat("relay");
    h.sim.options.refusedFields = ["thinking", "stream_options"];
    await h.send("One");
    await h.reopen();
    await h.send("Two");
    assert.deepEqual(
      h.sim.requests.map(({ status }) => status),
      [400, 400, 200, 200],
    );
    assert.deepEqual([outcome(h), h.notices().filter((code) => code === "field-left-out").length], ["done", 1]);
    assert.match(h.noticesOf("field-left-out"), /thinking, stream_options/);
  });

  it("gets high where it knows no max, and loses no field over a refusal that has another cause", async () => {
    const h = await gatewayChat("ollama");
    const refusal = (message) => ({ fault: 400, message });
    h.sim.reply(refusal("No thinking today"), refusal("No thinking today"));
    await h.send("One");
    assert.deepEqual(h.notices(), ["api-request"]);
    h.sim.reply(refusal(`invalid reasoning value: 'max' (must be "high", "medium", "low", or "none")`));
    await h.send("/continue");
    const efforts = h.sim.requests.map(({ raw }) => JSON.parse(raw).reasoning_effort);
    assert.deepEqual([efforts, outcome(h)], [["max", undefined, "max", "high"], "done"]);
  });
});

describe("Ollama", () => {
  it("has both of two calls run, though each is at index 0", async () => {
    const h = await gatewayChat("ollama", { files });
    h.sim.reply({ calls: [read({ path: "a.txt" }), read({ path: "b.txt" })] }, "Done.");
    await h.send("Read both");
    assert.deepEqual(h.results(), ["1: one", "1: two"]);
  });

  it("may stay silent for minutes while it loads a model", async () => {
    const sim = await scratchSimulator({ gateway: "ollama" });
    const real = setTimeout;
    // Every wait of one to four minutes is over at once.
    const timers = mock.method(globalThis, "setTimeout", (run, ms, ...rest) =>
      real(run, ms >= 60_000 && ms <= 240_000 ? 0 : ms, ...rest),
    );
    afterTest(() => timers.mock.restore());
    const hold = holdAfter(0);
    sim.reply({ text: "Loaded", hold });
    void hold.reached.then(() => real(hold.release, 1));
    const client = new DeepSeekClient({ apiKey: sim.apiKey, baseUrl: sim.baseUrl });
    const reply = await client.complete({
      choice: { ...choice, model: GATEWAYS.ollama.model },
      stream: true,
      messages,
    });
    assert.equal(reply.text, "Loaded");
  });

  it("is found out, once, when it drops the oldest messages", async () => {
    const h = await gatewayChat("ollama");
    await h.send("The task. ".repeat(300));
    await h.send("Go on");
    assert.equal(h.noticesOf("history-dropped"), "");
    h.sim.options.contextWindow = h.sim.requests[1].usage.prompt_tokens;
    await h.send("And on. ".repeat(20));
    await h.send("And on");
    assert.doesNotMatch(h.sent(), /The task\./);
    assert.match(h.noticesOf("history-dropped"), /^.*OLLAMA_CONTEXT_LENGTH.*$/);
  });
});
