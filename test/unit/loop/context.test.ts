import assert from "node:assert/strict";
import { startChat } from "../../support/chat";

const lines = (count, word = "line") =>
  Array.from({ length: count }, (_, n) => `${word} number ${n} of the file`).join("\n");
const read = (path) => ({ calls: [{ name: "read_file", args: { path } }] });
const summarising = ({ lastText }) =>
  /replaced by your summary/.test(lastText) ? "SUMMARY: we fix the lookup." : undefined;
const breaks = (h) => h.log.path.filter((record) => record.type === "break");

describe("the context", () => {
  it("/context names the parts and the largest items", async () => {
    const h = await startChat({ files: { "big.txt": lines(900) } });
    h.sim.reply(read("big.txt"), "Read.");
    await h.send("go");
    await h.send("/context");
    const { title, markdown } = h.items("card").at(-1);
    assert.match(title, /of 1,048,576 tokens/);
    assert.match(markdown, /System prompt.*Tools.*History.*Largest items \| Tokens \|\n.*?\n\| read\\_file big\.txt/s);
    assert.ok(Math.abs(h.state().context.used - h.sim.requests[1].usage.prompt_tokens) < 20);
  });

  it("/compact shrinks long results as a declared break, and says when it pays", async () => {
    const h = await startChat({ files: { "big.txt": lines(900), "small.txt": "small" } });
    h.sim.reply(read("big.txt"), read("small.txt"), "Read.");
    await h.send("go");
    await h.send("/compact 500");
    assert.match(h.noticeAt(-1, "compaction-payback"), /after \d+ requests/);
    await h.reopen();
    await h.send("next");
    const [big, small] = h.sim.requests.at(-1).body.messages.filter(({ role }) => role === "tool");
    assert.ok(big.content.length < 2000 && /read_output/.test(big.content));
    assert.equal(small.content, "1: small");
    assert.equal(h.log.last("call").lineage.reason, "compaction");
    await h.send("/compact");
    assert.match(h.noticeAt(-1, "nothing-to-shorten"), /4,000/);
  });

  it("shrinks results by itself near the window's end", async () => {
    const files = Object.fromEntries([..."abcdef"].map((name) => [name, lines(1100, name)]));
    const h = await startChat({ files, simulator: { contextWindow: 52_000 } });
    h.sim.reply(...Object.keys(files).map(read), "Read.");
    await h.send("go");
    assert.equal(h.items("reply").at(-1).text, "Read.");
    assert.ok(breaks(h)[0].replace);
  });

  it("summarises over the cached prefix when history and max_tokens no longer fit, and keeps task, plan and edits", async () => {
    const h = await startChat({ script: summarising, answer: "approve" });
    const write = { name: "write_file", args: { path: "pending.txt", content: "x" } };
    h.sim.reply({ calls: [{ name: "submit_plan", args: { plan: "1. Mend the lookup" } }, write] }, lines(1500));
    await h.send("start");
    h.sim.options.contextWindow = 16_000;
    h.sim.reply({
      fault: 400,
      message: "This model's maximum context length is 16000 tokens. However, you requested more.",
    });
    await h.send("the task at hand");
    const summary = h.sim.requests.find((request) => summarising(request));
    assert.equal(summary.status, 200);
    assert.ok(summary.usage.prompt_cache_hit_tokens > 10_000);
    assert.ok(h.notices().includes("summarised"));
    for (const kept of ["SUMMARY", "the task at hand", "Mend the lookup", "pending.txt", "Today is"])
      assert.ok(h.sent().includes(kept), kept);
    assert.ok(h.sim.requests.at(-1).usage.prompt_tokens < 3000);
    assert.equal(h.log.last("turnEnd").outcome, "done");
  });

  it("goes on even when the history is far beyond the window", async () => {
    const h = await startChat();
    h.sim.reply(lines(6000));
    await h.send("the first task");
    h.sim.options.contextWindow = 12_000;
    await h.send("next");
    assert.equal(h.log.last("turnEnd").outcome, "done");
    assert.match(h.sent(), /the first task/);
  });

  it("/compact summary replaces the history on request", async () => {
    const h = await startChat({ script: summarising });
    h.sim.reply("An early answer.");
    await h.send("an early message");
    await h.send("a later message");
    await h.send("/compact summary");
    await h.send("next");
    assert.doesNotMatch(h.sent(), /An early answer/);
    assert.match(h.sent(), /SUMMARY.*an early message/s);
  });
});
