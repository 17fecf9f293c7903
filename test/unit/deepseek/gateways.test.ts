import assert from "node:assert/strict";
import { readTranscript, transcriptTotals } from "../../../src/cost/transcript";
import { recordTranscript } from "../../../src/cost/transcript-writer";
import { hitRate } from "../../../src/cost/totals";
import { CacheFirstLoop, DeepSeekClient, ImmutablePrefix } from "../../../src";
import { GATEWAYS, OPENROUTER_RATE } from "../../simulator";
import { startChat } from "../../support/chat";
import { builtPackage, scratchCli } from "../../support/cli";
import { scratchSimulator } from "../../support/scratch";
import { gatewayChat } from "./gateway-chat";

const calls = (h) => h.log.records.filter((record) => record.type === "call");
const outcome = (h) => h.log.last("turnEnd").outcome;
const details = (h) => Object.fromEntries(h.state().meter.details);
const usageLine = (h) => JSON.parse(h.read(`${h.home}/usage.jsonl`).split("\n")[0]);
const THOUGHT = "The file should be read before anything else is said about it.";

async function card(h, command) {
  await h.send(command);
  return h.items("card").at(-1);
}

for (const [name, { model }] of Object.entries(GATEWAYS)) {
  describe(`a chat through ${name}`, () => {
    it("thinks, calls tools, sends its reasoning back and makes side calls, all on the gateway's own id", async () => {
      const h = await gatewayChat(name, { files: { "a.txt": "one" }, settings: { harvest: true } });
      const read = { reasoning: THOUGHT, calls: [{ name: "read_file", args: { path: "a.txt" } }] };
      h.sim.reply(read, "Done.", '{"subgoals":["Read it"]}', "A title");
      await h.send("Read it");
      assert.equal(await h.services.requests.askAlone("Be brief.", "Name it", new AbortController().signal), "A title");
      assert.deepEqual([outcome(h), h.results(), h.sim.problems(), h.notices()], ["done", ["1: one"], [], []]);
      assert.equal(h.sim.requests[1].body.messages.at(-2).reasoning_content, THOUGHT);
      assert.ok(h.sim.requests[1].extendsPrevious);
      assert.deepEqual(
        h.sim.requests.map(({ body }) => body.reasoning_effort),
        ["max", "max", "none", "none"],
      );
      assert.deepEqual(
        calls(h).map((call) => [call.model, call.estimated, call.usage.hit + call.usage.miss]),
        h.sim.requests.map(({ usage }) => [model, undefined, usage.prompt_tokens]),
      );
    });

    it("starts a task that would wait for off-peak hours at once, and says why", async () => {
      const h = await gatewayChat(name);
      await h.send("/later Hello");
      await Promise.all(h.runners.map(async ({ ended }) => ended));
      assert.deepEqual([h.notices(), h.sim.requests.length], [["no-off-peak-price"], 1]);
    });

    it("keeps its model under a preset, and takes any effort or none", async () => {
      const h = await gatewayChat(name, { answer: "yes", settings: { branches: 2 } });
      for (const input of ["/preset fast", "/effort low", "One", "/thinking off", "Two"]) await h.send(input);
      assert.deepEqual([h.state().model, h.sim.problems()], [model, []]);
      assert.deepEqual(
        h.sim.requests.map(({ body }) => /^(low|high)$/.test(body.reasoning_effort) || body.reasoning_effort),
        [true, "none"],
      );
    });

    it("explains each refusal in the gateway's name, with its own words", async () => {
      const h = await gatewayChat(name, { answer: "yes" });
      const said = async (code, ...inputs) => {
        for (const input of inputs) await h.send(input);
        return h.noticeAt(-1, code);
      };
      h.sim.reply({ fault: 402 }, { fault: 400, message: "Odd field" }, { fault: 401 });
      assert.match(await said("api-balance", "hi"), / at \S+ /);
      assert.doesNotMatch(JSON.stringify(h.items("notice")), /Top up"/);
      assert.match(await said("api-request", "/continue"), /\(HTTP 400\): Odd field$/);
      assert.match(await said("api-key", "/continue"), /its own key with \/setup/);
      await said("api-model", "/model nope", "/continue");
      await said("no-balance", "/balance");
      assert.doesNotMatch(h.noticesOf(), /platform\.deepseek|no body/);
      assert.doesNotMatch(h.sim.gets.join(), /balance/);
    });

    it("goes on after an error inside a stream, and after an overflow", async () => {
      const h = await gatewayChat(name);
      h.sim.reply({ text: "Half of it", fault: "error", faultAfter: 4 }, "Whole. ".repeat(3000));
      await h.send("One");
      await h.send("And?");
      if (!GATEWAYS[name].overflow) return assert.equal(outcome(h), "done");
      h.sim.options.contextWindow = h.sim.requests[1].usage.total_tokens - 100;
      await h.send("Two");
      assert.deepEqual([outcome(h), h.log.last("break")?.reason], ["done", "compaction"]);
    });
  });
}

describe("figures at a gateway", () => {
  const thinking = { reasoning: THOUGHT, text: "OK.", usage: { hit: 900, miss: 100, output: 50 } };
  const priced = (model, hit) => ({ [model]: { USD: { hit, miss: 1000, output: 2000 } } });

  it("are unknown wherever they were not sent, though the id is one of DeepSeek's", async () => {
    const h = await gatewayChat("vllm");
    const stop = recordTranscript(h.log, `${h.home}/t.jsonl`, { source: "test" });
    h.sim.reply(thinking);
    await h.send("hi");
    stop();
    assert.equal(h.state().meter.hitRate, undefined);
    assert.deepEqual(h.state().efforts.costs, { low: "<0.6×", high: "~0.6×", max: "1×" });
    assert.deepEqual(details(h), {
      "This turn": "unknown",
      "This chat": "unknown",
      "Turn budget": "unknown of $2.00",
      "Input, cached or new": "1,000 tokens turn · 1,000 tokens chat",
      "Thinking and answer": "50 tokens turn · 50 tokens chat",
      "Least possible": "unknown",
      "Cache hit": "unknown",
      "Cached tokens": "unknown",
      "Missed tokens": "unknown",
      "Output tokens": "50",
      "On Claude Sonnet 4.6": "$0.0037",
      "On Claude, with its cache": "unknown",
    });
    assert.equal(h.items("cost")[0].text, "unknown · cache hit unknown");
    assert.doesNotMatch((await card(h, "/cost")).markdown, /\d%|\$\d|Sent again/);
    assert.doesNotMatch((await card(h, "/stats")).markdown.split("\n\n", 2).join(), /\d%|\$\d/);
    assert.doesNotMatch((await card(h, "/models")).rows[0].detail, /\$/);
    assert.deepEqual([usageLine(h).cacheUnknown, usageLine(h).usdUnknown], [true, true]);
    assert.equal(hitRate(transcriptTotals(readTranscript(`${h.home}/t.jsonl`))), undefined);
  });

  it("are not shown as zero in a budget or in the chart", async () => {
    const h = await gatewayChat("vllm", { settings: { chatBudget: 1 } });
    await h.send("hi");
    assert.equal(details(h)["Chat budget"], "unknown of $1.00");
    assert.deepEqual((await card(h, "/cost")).charts[0].series, ["Input, cached or new", "Output"]);
  });

  it("come from the user's prices, which need the hits unless a hit costs the same", async () => {
    for (const [name, hit, cost, warning] of [
      ["siliconflow", 100, "$0.2900", /^$/],
      ["vllm", 1000, "$1.10", /^$/],
      ["vllm", 100, "unknown", /give hit and miss the same price/],
    ]) {
      const h = await gatewayChat(name, { settings: { prices: priced(GATEWAYS[name].model, hit), chatBudget: 9 } });
      h.sim.reply(thinking);
      await h.send("hi");
      assert.equal(h.state().meter.chatCost, cost);
      assert.match(h.noticesOf(), warning);
    }
  });

  it("come from OpenRouter's own total, which budgets count and nothing breaks down", async () => {
    const h = await gatewayChat("openrouter", { settings: { chatBudget: 1 } });
    const ownKey = { prompt_tokens: 9, completion_tokens: 1, cost: 0.25, is_byok: true };
    h.sim.reply(thinking, { text: "OK.", wireUsage: { ...ownKey, cost_details: { upstream_inference_cost: 1 } } });
    await h.send("One");
    assert.deepEqual([usageLine(h).costUsd, h.notices()], [1050 * OPENROUTER_RATE, []]);
    assert.equal(h.items("cost")[0].text, "$0.0021 · 90.0% cached");
    assert.equal(details(h).Cached, "900 tokens turn · 900 tokens chat");
    await h.send("Two");
    await h.send("Three");
    assert.match(h.questions[0].title, /\$1.25 of \$1.00/);
    assert.equal(h.state().meter.hitRate, 0.9);
  });

  it("are not taken from DeepSeek's list when a supposed proxy answers like a gateway", async () => {
    for (const wireUsage of [null, {}, { prompt_tokens: 10, completion_tokens: 2 }]) {
      const h = await startChat();
      h.sim.reply({ text: "OK.", wireUsage });
      await h.send("hi");
      assert.deepEqual([h.state().meter.chatCost, h.state().meter.hitRate], ["unknown", undefined]);
    }
  });
});

describe("an address", () => {
  it("in DEEPSEEK_BASE_URL is asked what it is when the id is not one of today's", async () => {
    for (const [gateway, sent, isPriced] of [
      [undefined, "deepseek-flash", true],
      ["vllm", "deepseek-v4-flash", false],
    ]) {
      const h = await startChat({ simulator: { gateway } });
      await h.send("/model deepseek-v4-flash");
      await h.send("hi");
      assert.deepEqual(
        [JSON.parse(h.sim.requests[0].raw).model, outcome(h), calls(h)[0].charge !== undefined],
        [sent, "done", isPriced],
      );
    }
  });

  it("in the setting may be a plain proxy, with DeepSeek's prices and balance", async () => {
    const h = await gatewayChat(undefined);
    await h.send("hi");
    assert.match(h.state().meter.chatCost, /^\$0\.0/);
    assert.equal((await card(h, "/balance")).rows[0].label, "$10.00");
  });

  it("that changes takes neither the prices nor the window of the last one along", async () => {
    const h = await startChat({ answer: "yes" });
    const [own, small] = [h.sim.url, await scratchSimulator({ gateway: "vllm", contextWindow: 32_768 })];
    await h.send("One");
    h.settings.baseUrl = h.env.DEEPSEEK_BASE_URL = small.baseUrl;
    await h.reopen();
    assert.deepEqual([h.state().atGateway, h.state().efforts.priced], [true, false]);
    small.reply({ fault: 400, message: "This model's maximum context length is 32768 tokens." });
    for (const input of [`/model ${GATEWAYS.vllm.model}`, "Two"]) await h.send(input);
    assert.equal(h.state().context.window, 32_768);
    [h.settings.baseUrl, h.env.DEEPSEEK_BASE_URL] = ["", own];
    for (const input of ["/model deepseek-flash", "Three"]) await h.send(input);
    assert.deepEqual(
      [h.state().atGateway, h.state().context.window, h.sim.requests[1].body.max_tokens],
      [false, 1_048_576, undefined],
    );
  });

  it("may be pasted with the path of the call, and one without its /v1 is named", async () => {
    const h = await gatewayChat("vllm");
    h.settings.baseUrl = `${h.sim.baseUrl}/chat/completions/`;
    await h.send("One");
    assert.equal(outcome(h), "done");
    h.settings.baseUrl = h.sim.url;
    await h.send("Two");
    assert.match(h.noticeAt(-1, "api-request"), /\/v1/);
  });

  it("is named when /setup asks for its key, and keeps its model under the preset chosen there", async () => {
    const h = await gatewayChat("openrouter", { answer: ({ topic }) => (topic === "choice" ? "smart" : "skip") });
    await h.send("/setup");
    assert.equal(h.questions[0].title, "Your API key for openrouter.ai");
    assert.deepEqual([h.state().model, h.services.config().pair.model], [GATEWAYS.openrouter.model, undefined]);
  });

  it("lists only DeepSeek's models", async () => {
    const { rows } = await card(await gatewayChat("openrouter"), "/models");
    assert.deepEqual(
      rows.map(({ label }) => label),
      ["deepseek/deepseek-v4-flash (in use)"],
    );
  });
});

describe("the library at a gateway", () => {
  it("sends the gateway's own id, though DeepSeek has retired it", async () => {
    const sim = await scratchSimulator({ gateway: "vllm" });
    const client = new DeepSeekClient({ apiKey: sim.apiKey, baseUrl: sim.baseUrl });
    const { model } = GATEWAYS.vllm;
    await client.chat({ model, messages: [{ role: "user", content: "hi" }] });
    await new CacheFirstLoop({ client, model, prefix: new ImmutablePrefix({ system: "Be brief." }) }).run("hi");
    assert.deepEqual(
      sim.requests.map(({ raw }) => JSON.parse(raw).model),
      [model, model],
    );
  });

  it("gives NaN for what it was not sent, and a cost from the program's prices", async () => {
    const sim = await scratchSimulator({ gateway: "vllm" });
    const client = new DeepSeekClient({ apiKey: sim.apiKey, baseUrl: sim.baseUrl });
    const { model } = GATEWAYS.vllm;
    const counted = { text: "OK.", usage: { hit: 900, miss: 100, output: 50 } };
    sim.reply(counted, { text: "OK.", wireUsage: null }, counted);
    const usage = async () => (await client.chat({ model, messages: [{ role: "user", content: "hi" }] })).usage;
    assert.deepEqual(Object.values(await usage()), [1000, 50, 1050, NaN, NaN, NaN]);
    assert.ok(Object.values(await usage()).every(Number.isNaN));
    const prices = { [model]: { USD: { hit: 1000, miss: 1000, output: 20_000 } } };
    const loop = new CacheFirstLoop({ client, model, prices, prefix: new ImmutablePrefix({ system: "Be brief." }) });
    await loop.run("hi");
    assert.deepEqual([loop.stats.summary().cacheHitRatio, loop.stats.summary().totalCostUsd], [NaN, 2]);
  });
});

describe("run --json at a gateway", () => {
  before(builtPackage);

  it("gives null for each figure that the server did not send", async () => {
    const cli = await scratchCli({ gateway: "vllm" });
    const env = { DEEPSEEK_BASE_URL: cli.sim.baseUrl };
    const { stdout } = await cli.run(["run", "hi", "--json", "--model", GATEWAYS.vllm.model], [], env);
    const { answer, usage, costUsd } = JSON.parse(stdout);
    assert.deepEqual(
      [answer, usage.cacheHitTokens, usage.cacheMissTokens, usage.cacheHitRatio, costUsd],
      ["OK.", null, null, null, null],
    );
  });
});
