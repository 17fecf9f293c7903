import assert from "node:assert/strict";
import { DeepSeekClient } from "../../../src/deepseek/client";
import { holdAfter } from "../../simulator";
import { startChat } from "../../support/chat";
import { afterTest, scratchSimulator } from "../../support/scratch";

const QUICK = { maxAttempts: 3, initialBackoffMs: 1, maxBackoffMs: 2 };
const outcome = (h) => h.log.last("turnEnd").outcome;
const calls = (h) => h.log.records.filter((record) => record.type === "call");
const impatient = (patience) => ({ frontEnd: { patience: { retry: QUICK, ...patience } } });

describe("the network", () => {
  it("asks deepseek-flash at max effort by default, with thinking at the top level", async () => {
    const h = await startChat();
    await h.send("hi");
    const { model, thinking, reasoning_effort, stream } = h.sim.requests[0].body;
    assert.deepEqual([model, thinking, reasoning_effort, stream], ["deepseek-flash", { type: "enabled" }, "max", true]);
  });

  it("uses DeepSeek's own address by default, and sends none of the user's OpenAI settings", async () => {
    assert.equal(new DeepSeekClient({ apiKey: "k", baseUrl: "" }).baseUrl, "https://api.deepseek.com");
    Object.assign(process.env, { OPENAI_ORG_ID: "org-secret", OPENAI_CUSTOM_HEADERS: "x-team: secret" });
    afterTest(() => ["OPENAI_ORG_ID", "OPENAI_CUSTOM_HEADERS"].forEach((name) => delete process.env[name]));
    const h = await startChat();
    await h.send("hi");
    assert.doesNotMatch(JSON.stringify(h.sim.requests[0].headers), /secret/);
  });

  for (const fault of [429, 500, 503, "reset", "cut", "error"]) {
    it(`retries after ${fault}, with no doubled text or tool run`, async () => {
      const h = await startChat({ files: { "a.txt": "one\n" } });
      const reply = { text: "Let me read the file now.", calls: [{ name: "read_file", args: { path: "a.txt" } }] };
      h.sim.reply({ ...reply, fault, faultAfter: typeof fault === "number" ? 0 : 30 }, reply, "Done.");
      await h.send("read");
      assert.deepEqual(
        h.items("reply").map((item) => item.text),
        ["Let me read the file now.", "Done."],
      );
      assert.equal(h.results().length, 1);
      assert.equal(h.sim.requests[1].raw, h.sim.requests[0].raw);
    });
  }

  it("retries a reply that DeepSeek itself gave up on", async () => {
    const h = await startChat();
    h.sim.reply({ text: "Half", finish: "insufficient_system_resource" }, "Whole.");
    await h.send("hi");
    assert.deepEqual(
      h.items("reply").map((item) => item.text),
      ["Whole."],
    );
    assert.equal(calls(h).length, 2);
  });

  it("shows Retry-After as a countdown that Stop ends", async () => {
    const h = await startChat();
    h.sim.reply({ fault: 429, retryAfter: 120 });
    const turn = h.send("hi");
    const { until, text } = await h.until(() => h.state().activity?.until && h.state().activity);
    assert.ok(until - Date.now() > 60_000);
    assert.match(text, /429.* · Attempt 2 of/);
    await h.stop();
    await turn;
    assert.deepEqual([outcome(h), h.sim.requests.length], ["stopped", 1]);
  });

  for (const [fault, code, data] of [
    [402, "api-balance", /Top up/],
    [401, "api-key", /platform\.deepseek\.com/],
    [400, "api-request", /HTTP 400/],
    [422, "api-request", /HTTP 422/],
  ]) {
    it(`explains ${fault} without a retry, and keeps the prompt`, async () => {
      const h = await startChat();
      h.sim.reply({ fault });
      await h.send("my long prompt");
      assert.equal(h.sim.requests.length, 1);
      assert.match(h.noticesOf(code), data);
      assert.equal(h.items("user")[0].text, "my long prompt");
      await h.command("continue");
      assert.equal(h.sim.requests[1].raw, h.sim.requests[0].raw);
      assert.equal(outcome(h), "done");
    });
  }

  it("names an unreachable host and the way out", async () => {
    const gone = await scratchSimulator();
    await gone.close();
    const h = await startChat({ env: { DEEPSEEK_BASE_URL: gone.url } });
    await h.send("hi");
    assert.match(h.noticesOf("api-network"), /127\.0\.0\.1:\d+.*ECONNREFUSED/);
    assert.ok(h.events.some((event) => /Attempt 3 of 3/.test(event.state?.activity?.text)));
  });

  it("keeps trying a busy server whose message only sounds unreachable", async () => {
    const h = await startChat();
    h.sim.reply(...Array(3).fill({ fault: 503, message: "upstream: ECONNREFUSED" }));
    await h.send("hi");
    assert.deepEqual([h.sim.requests.length, outcome(h)], [4, "done"]);
  });

  it("gives up on a stream that stays silent, after bounded retries, and counts each as an estimate", async () => {
    const h = await startChat({
      script: () => ({ reasoning: "Let me think about this.", fault: "stall", faultAfter: 10 }),
      ...impatient({ timeoutMs: 700 }),
    });
    await h.send("hi");
    assert.equal(outcome(h), "failed");
    assert.ok(h.notices().includes("api-stalled"));
    assert.equal(h.sim.requests.length, 3);
    assert.ok(calls(h).length > 0 && calls(h).every((call) => call.estimated));
    assert.ok(h.events.some((event) => /gone quiet/.test(event.state?.activity?.text)));
  });

  it("bounds endless keep-alives", async () => {
    const h = await startChat({ script: () => ({ fault: "keep-alive" }), ...impatient({ queueTimeoutMs: 150 }) });
    await h.send("hi");
    assert.ok(h.notices().includes("api-stalled"));
  });

  it("does not cut a slow but live stream", async () => {
    const h = await startChat();
    await h.send("warm up the simulator");
    h.services.frontEnd.patience.timeoutMs = 1500;
    h.sim.reply({ text: "x".repeat(20), chunkSize: 1, paceMs: 100 });
    await h.send("hi");
    assert.deepEqual([h.sim.requests.length, outcome(h)], [2, "done"]);
  });

  it("Stop hangs up at once, keeps the text readable, and never sends it back", async () => {
    const h = await startChat();
    const hold = holdAfter(60);
    h.sim.reply({ text: "A sentence that the user did not care to read to its very end at all.", hold });
    const turn = h.send("hi");
    await h.until(() => h.items("reply").length);
    await h.stop();
    await turn;
    await h.sim.requests[0].closed;
    assert.ok(h.sim.requests[0].aborted);
    assert.match(h.items("reply")[0].text, /^A sen/);
    assert.equal(calls(h)[0].estimated, true);
    assert.equal(h.items("notice")[0].actions[0].intent.name, "continue");
    await h.send("again");
    assert.doesNotMatch(h.sent(), /A sentence/);
  });

  it("reads UTF-8 and events that are split anywhere, and several calls in one chunk", async () => {
    const h = await startChat({ files: { a: "1", b: "2" } });
    const reads = ["a", "b"].map((path) => ({ name: "read_file", args: { path } }));
    h.sim.reply({ calls: reads, callsInOneChunk: true }, { text: "好的😀", writeSize: 1, chunkSize: 2 });
    await h.send("hi");
    assert.deepEqual(h.results(), ["1: 1", "1: 2"]);
    assert.equal(h.items("reply")[0].text, "好的😀");
  });

  it("drops notes only when dropping the message was not enough", async () => {
    const h = await startChat({ simulator: { moderate: /forbidden/ } });
    for (const input of ["!echo forbidden", "harmless", "/drop", "/continue"]) await h.send(input);
    assert.match(h.sim.requests.at(-1).raw, /Today is/);
    for (const input of ["/drop", "/continue"]) await h.send(input);
    assert.equal(outcome(h), "done");
  });

  it("lets the user drop a message that moderation refuses", async () => {
    const h = await startChat({ simulator: { moderate: /forbidden/ } });
    await h.send("hello");
    await h.send("forbidden words");
    assert.equal(h.items("notice").at(-1).actions[0].intent.name, "drop");
    await h.command("drop");
    await h.send("something else");
    assert.equal(outcome(h), "done");
    assert.deepEqual(calls(h).at(-1).lineage.reason, "repair");
  });
});
