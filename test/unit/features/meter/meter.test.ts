import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { readTranscript, transcriptTotals } from "../../../../src/cost/transcript";
import { recordTranscript } from "../../../../src/cost/transcript-writer";
import { usageFile } from "../../../../src/cost/usage-log";
import { holdAfter } from "../../../simulator";
import { startChat } from "../../../support/chat";
import { scratchFolder } from "../../../support/scratch";
import { moveToZone, travelTo } from "../../../support/clock";

const PEAK = "2026-12-22T02:00Z";
const NIGHT = "2026-12-22T14:00Z";
const small = { text: "OK.", usage: { hit: 900, miss: 100, output: 50 } };
const large = { text: "OK.", usage: { hit: 0, miss: 100_000, output: 0 } };
const jsonLines = (file) =>
  fs
    .readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const usageLines = (h) => jsonLines(usageFile(h.home));
const details = (h) => Object.fromEntries(h.state().meter.details);
const close = (a, b) => assert.ok(Math.abs(a - b) < 1e-12, `${a} is not ${b}`);

async function card(h, command) {
  await h.send(command);
  return h.items("card").at(-1);
}

describe("the meter", () => {
  for (const [input, cost] of [
    ["/continue", "$0.00019"],
    ["Something else", "$0.000095"],
  ]) {
    it(`after a reload in mid-turn, the line under "${input}" has all that its turn cost`, async () => {
      travelTo(PEAK);
      const h = await startChat();
      h.sim.reply(small, small);
      await h.send("Begin");
      await h.chat.dispose();
      const { file } = h.services.identity;
      const lines = fs.readFileSync(file, "utf8").split("\n");
      fs.writeFileSync(
        file,
        `${lines
          .slice(
            0,
            lines.findIndex((line) => line.includes('"turnEnd"')),
          )
          .join("\n")}\n`,
      );
      await h.reopen();
      await h.send(input);
      assert.deepEqual(
        h.items("cost").map(({ text }) => text.split(" ")[0]),
        [cost],
      );
    });
  }

  it("shows one line for a turn and its follow-up, at the end", async () => {
    travelTo(PEAK);
    const h = await startChat();
    h.sim.reply(small, small);
    await h.send("Begin");
    await h.services.turns.followUp(() => true);
    assert.deepEqual([h.items("cost").length, h.items().at(-1).text.split(" ")[0]], [1, "$0.00019"]);
  });

  it("prices hits, misses and output once each", async () => {
    travelTo(PEAK);
    const h = await startChat();
    h.sim.reply(small);
    await h.send("A private question");
    const { chatCost, turnCost, hitRate } = h.state().meter;
    assert.deepEqual([chatCost, turnCost, hitRate], ["$0.000095", "$0.000095", 0.9]);
    assert.deepEqual([details(h)["Cached tokens"], details(h)["On Claude Sonnet 4.6"]], ["900", "$0.0037"]);
    assert.equal(h.items("cost")[0].text, "$0.000095 · 90.0% cached");
    const [{ ts, turn, costUsd, costCny, ...line }, ...more] = usageLines(h);
    assert.deepEqual([typeof ts, typeof turn, more], ["number", "string", []]);
    close(costUsd, (900 * 0.006 + 100 * 0.3 + 50 * 1.2) / 1e6);
    close(costCny, (900 * 0.04 + 100 * 2 + 50 * 8) / 1e6);
    const tokens = { promptTokens: 1000, completionTokens: 50, cacheHitTokens: 900, cacheMissTokens: 100 };
    assert.deepEqual(line, {
      session: h.chat.name,
      model: "deepseek-flash",
      ...tokens,
      claudeEquivUsd: 0.00375,
      v: 1,
      purpose: "reply",
    });
    assert.doesNotMatch(h.chat.name, /private/i);
  });

  it("splits the turn and the chat into cached, new, thinking and answer", async () => {
    const prices = { "deepseek-flash": { USD: { hit: 1000, miss: 10_000, output: 100_000 } } };
    const h = await startChat({ settings: { prices } });
    const billed = (hit, miss, reasoning, answer) => ({
      reasoning: "Hm.",
      text: "OK.",
      wireUsage: {
        prompt_tokens: hit + miss,
        prompt_cache_hit_tokens: hit,
        completion_tokens: reasoning + answer,
        completion_tokens_details: { reasoning_tokens: reasoning },
      },
    });
    h.sim.reply(billed(0, 1000, 50, 10), billed(1000, 200, 30, 40));
    await h.send("One");
    await h.send("Two");
    assert.deepEqual(h.state().meter.details.slice(0, 6), [
      ["This turn", "$10.00"],
      ["This chat", "$26.00"],
      ["Cached", "$1.00 turn · $1.00 chat"],
      ["New input", "$2.00 turn · $12.00 chat"],
      ["Thinking", "$3.00 turn · $8.00 chat"],
      ["Answer", "$4.00 turn · $5.00 chat"],
    ]);
  });

  it("says what each effort would cost, for this model and at this hour", async () => {
    const h = await startChat();
    const costs = async () => (await card(h, "/effort")).rows.map(({ label, detail }) => `${label} ${detail}`);
    travelTo("2026-12-22T02:00Z");
    assert.deepEqual(await costs(), ["low <$0.10", "high ~$0.10", "max (in use) ~$0.17"]);
    travelTo("2026-12-22T12:00Z");
    await h.send("/model deepseek-v4-pro");
    assert.equal((await costs())[2], "max (in use) ~$0.28");
    assert.match((await card(h, "/models")).markdown, /flash above pro/);
  });

  it("prices each turn at its own time, and never again", async () => {
    moveToZone("Asia/Shanghai");
    const h = await startChat({ script: () => large });
    const seen = [];
    for (const time of [PEAK, NIGHT, "2026-12-26T02:00Z"]) {
      travelTo(time);
      await h.send("Go");
      seen.push([h.state().meter.turnCost, h.state().meter.peak]);
    }
    assert.deepEqual(seen, [
      ["$0.0300", "Peak hours: prices halve at 12:00."],
      ["$0.0150", undefined],
      ["$0.0150", undefined],
    ]);
    const lines = h.items("cost");
    travelTo("2027-03-02T02:00Z");
    moveToZone("America/Los_Angeles");
    h.settings.prices = { "deepseek-flash": { USD: { hit: 9, miss: 9, output: 9 } } };
    await h.reopen();
    assert.deepEqual([h.state().meter.chatCost, h.items("cost")], ["$0.0600", lines]);
    await h.send("Go");
    assert.equal(h.state().meter.chatCost, "$0.9600");
  });

  it("shows CNY from its own price list", async () => {
    travelTo(PEAK);
    const h = await startChat({ homeFiles: { "config.json": '{ "mine": 1 }' }, script: () => large });
    await h.send("Go");
    await h.send("/currency cny");
    assert.equal(h.state().meter.chatCost, "¥0.2000");
    assert.deepEqual(JSON.parse(h.read(`${h.home}/config.json`)), { mine: 1, pair: { currency: "CNY" } });
    assert.match((await card(h, "/stats")).details, /\| Cost \| ¥0.2000 /);
    await h.send("/currency EUR");
    h.settings.currency = "CNY";
    await h.send("/currency USD");
    assert.match(h.noticeAt(-2, "usage"), /\/currency USD\|CNY$/);
    assert.match(h.noticeAt(-1, "setting-overrides"), /CNY/);
  });

  it("counts branches, side calls and retried answers as DeepSeek bills them", async () => {
    travelTo(NIGHT);
    const script = ({ body }) =>
      body.response_format ? '{"subgoals":["a"]}' : { reasoning: "Let me think about it. ".repeat(4), text: "OK." };
    const h = await startChat({
      script,
      settings: { branches: 3, harvest: true, enableThinking: true },
      simulator: { now: () => Date.now() },
    });
    await h.send("Go");
    await h.send("/retry");
    const turnCost = h.state().meter.turnCost;
    await h.services.requests.askAlone("Be brief.", "Name it", new AbortController().signal);
    const lines = usageLines(h);
    assert.equal(lines.length, h.sim.requests.length);
    assert.deepEqual(
      new Set(lines.map((line) => line.purpose)),
      new Set(["guided", "branch", "reply", "harvest", "aside"]),
    );
    close(
      lines.reduce((sum, line) => sum + line.costUsd, 0),
      h.sim.costUsd,
    );
    assert.equal(h.state().meter.turnCost, turnCost);
    const stats = await card(h, "/stats");
    assert.ok(stats.details.includes(`| Turns | 2 | 2 |\n| Calls | ${lines.length} |`), stats.details);
    assert.ok(stats.details.includes(`| Cost | ${h.state().meter.chatCost} |`));
    assert.deepEqual(stats.charts[0].series, ["deepseek-flash"]);
    close(stats.charts[0].bars.at(-1).values[0], h.sim.costUsd);
    assert.ok(stats.markdown.startsWith(`You have spent **${h.state().meter.chatCost}** today`), stats.markdown);
    assert.equal(stats.charts[0].bars.length, 7);
  });

  it("marks a stopped call as an estimate", async () => {
    const h = await startChat();
    const hold = holdAfter(5);
    h.sim.reply({ text: "A long answer that never ends", hold });
    const sent = h.send("Go");
    await hold.reached;
    await Promise.all([h.stop(), sent]);
    assert.match(h.state().meter.chatCost, /^~\$0\.0+[1-9]/);
    assert.match(h.items("cost")[0].detail, /estimated: 1/);
    assert.equal(usageLines(h)[0].estimated, true);
  });

  it("shows an unknown model's cost as unknown, and names faulty prices", async () => {
    const settings = { model: "deepseek-v9", chatBudget: 1, prices: { "deepseek-v9": { USD: { hit: 1 } } } };
    const h = await startChat({ settings, simulator: { extraModels: ["deepseek-v9"] } });
    await h.send("Go");
    assert.equal(h.state().meter.chatCost, "unknown");
    assert.match(h.noticesOf("file-problem"), /deepseek-v9.USD/);
    assert.equal(h.notices().at(-1), "budget-unpriced");
    assert.equal((await card(h, "/cost")).charts[0].title, "Tokens of each request");
    assert.match((await card(h, "/stats")).details, /\| Cost \| unknown /);
  });

  it("writes a call once when two windows have the chat open, and no name for a temporary chat", async () => {
    const one = await startChat();
    await one.send("First");
    const { root, home, sim } = one;
    const two = await startChat({ root, home, sim, name: one.chat.name });
    await one.send("Second");
    await two.send("Third");
    await (await startChat({ root, home, sim, temporary: true })).send("Fourth");
    assert.deepEqual(
      usageLines(one).map((line) => line.session),
      [one.chat.name, one.chat.name, one.chat.name, null],
    );
    assert.equal((await card(two, "/cost")).charts[0].bars.length, 3);
  });

  it("goes on when usage cannot be saved, says so once, and saves it later", async () => {
    const h = await startChat();
    fs.mkdirSync(usageFile(h.home), { recursive: true });
    await h.send("One");
    await h.send("Two");
    assert.match(h.noticesOf("usage-not-saved"), /^.*usage.jsonl.*$/);
    fs.rmdirSync(usageFile(h.home));
    await h.send("Three");
    assert.equal(usageLines(h).length, 3);
  });

  it("shows the balance, which the terminal fetches only when asked", async () => {
    const simulator = { balance: { currency: "CNY", total: 12.5 } };
    const editor = await startChat({ simulator });
    await editor.send("Go");
    assert.equal(await editor.until(() => details(editor).Balance), "¥12.50");
    const cli = await startChat({ simulator, kind: "cli" });
    await cli.send("Go");
    assert.deepEqual((await card(cli, "/balance")).rows, [
      { label: "¥12.50", detail: "¥12.50 topped up, ¥0.00 granted" },
    ]);
    assert.equal(cli.sim.gets.filter((url) => url.endsWith("/balance")).length, 1);
  });
});

describe("/cost", () => {
  const tokensOf = (doctor, label) =>
    Number(new RegExp(`\\| ${label} \\| ([\\d,]+)`).exec(doctor.details)?.[1].replace(",", "") ?? 0);

  it("charts each call, tells the causes of its misses apart, and names what cost most", async () => {
    travelTo(PEAK);
    const h = await startChat({ answer: "yes", files: { "big_[1].txt": "some words in a line\n".repeat(1200) } });
    h.sim.reply({ calls: [{ name: "read_file", args: { path: "big_[1].txt", range: "1-1200" } }] }, "Read.");
    await h.send("Read it");
    assert.equal(tokensOf(await card(h, "/cost"), "Sent again: the cache had lost it"), 0);
    h.sim.reply({ text: "Evicted.", fault: "evict" });
    await h.send("Again");
    await h.send("/effort high");
    await h.send("And again");
    assert.deepEqual(
      h.items("cost").map(({ text }) => text.split(" · ")[3]),
      [undefined, "cache miss: the cache had lost it", "cache miss: effort change"],
    );

    const doctor = await card(h, "/cost");
    assert.deepEqual(
      doctor.charts[0].bars.map((bar) => bar.label),
      ["Request 1", "Request 2", "Request 3", "Request 4 · effort change"],
    );
    assert.ok(
      tokensOf(doctor, "Sent again: the cache had lost it") > 5000 &&
        tokensOf(doctor, "Sent again: effort change") > 5000,
    );
    assert.equal(tokensOf(doctor, "Sent again: a fault of ours"), 0);
    assert.ok(doctor.details.includes("| --- |\n| read\\_file big\\_\\[1\\].txt"), doctor.details);
    assert.match(doctor.rows.map((row) => row.label).join("\n"), /Off-peak hours would have saved/);
    await h.chat.dispatch(doctor.rows.find((row) => /Large tool results/.test(row.label)).actions[0].intent);
    assert.equal(h.log.last("break").reason, "compaction");
  });

  it("answers first, with no line of zeros, shares that are the bill's, and a round axis", async () => {
    travelTo(PEAK);
    const h = await startChat();
    h.sim.search({ hits: [{ url: "https://one.example/", title: "One" }] });
    const calls = [{ name: "web_search", args: { query: "a" } }];
    h.sim.reply(
      { calls, usage: { hit: 0, miss: 2500, output: 0 } },
      { text: "OK.", usage: { hit: 2500, miss: 0, output: 1250 } },
    );
    await h.send("Look");
    const { markdown, charts } = await card(h, "/cost");
    assert.match(markdown, /^This chat has cost \*\*\$0.0030\*\*. 50% of its input/);
    assert.deepEqual(markdown.match(/(?<=\| )[A-Z][^|]+\| <?\d+%/g), [
      "Answers and edits | 50%",
      "New input | 25%",
      "Web searches | 25%",
      "Cached history | <1%",
    ]);
    assert.deepEqual(charts[0].series, ["Cached history", "New input", "Output", "Web searches"]);
    assert.deepEqual(charts[0].scale.ticks, ["$0", "$0.001", "$0.002"]);
    const usage = (await card(h, "/stats")).markdown;
    assert.match(usage, /Thinking and answers \| 50%[^]*Searches and other prices \| 25%[^]*- 75% was spent at peak/);
  });

  it("counts a request's tokens as new only once, however many branches send it", async () => {
    const h = await startChat();
    h.sim.options.script = () => ({ text: "OK.", usage: { hit: 0, miss: 1280, output: 0 } });
    await h.send("One");
    await h.send("/branch 3");
    h.sim.options.script = () => ({ text: "OK.", usage: { hit: 1280, miss: 640, output: 0 } });
    await h.send("Two");
    const doctor = await card(h, "/cost");
    assert.deepEqual(
      [tokensOf(doctor, "New input"), tokensOf(doctor, "Sent again: the cache had lost it")],
      [1920, 1280],
    );
  });

  it("blames a break for one miss, and not for a retry that hit", async () => {
    const h = await startChat({ answer: "yes" });
    for (const input of ["One", "/model deepseek-v4-pro", "Two", "/retry"]) await h.send(input);
    assert.deepEqual(h.items("cost").at(-1).text.split(" · ").slice(3), []);
    const doctor = await card(h, "/cost");
    assert.ok(tokensOf(doctor, "Sent again: model change") > 500);
    // The prefix was most of what the break sent again, although that call is now off the path.
    const costOf = (label) =>
      Number(new RegExp(`\\| ${label}[^|]*\\| [\\d,]+ \\| \\$([\\d.]+)`).exec(doctor.details)[1]);
    assert.ok(costOf("System prompt") > costOf("Sent again") * 0.8, doctor.details);
  });

  it("calls a request that did not extend its parent avoidable", async () => {
    const h = await startChat();
    await h.send("One");
    const { system, tools, choice } = h.log.last("prefix");
    h.log.append({ type: "prefix", system: `Changed. ${system}`, tools, choice });
    await h.send("Two");
    assert.match((await card(h, "/cost")).rows[0].label, /^A fault of ours cost \$/);
  });
});

describe("a recorded transcript", () => {
  it("has every call's usage, cost and prefix, the tool calls and the guided thinking", async () => {
    const h = await startChat({ files: { "a.txt": "one\n" }, settings: { enableThinking: true, branches: 2 } });
    const file = path.join(scratchFolder(), "runs", "t.jsonl");
    const stop = recordTranscript(h.log, file, { source: "test" });
    const read = { calls: [{ name: "read_file", args: { path: "a.txt" } }] };
    h.sim.reply("No rule applies.", read, read, "It says one.");
    await h.send(`Read it with ${h.sim.apiKey}`);
    stop();
    await h.send("Not recorded");

    const [head, ...lines] = jsonLines(file);
    assert.deepEqual([head.role, head.meta.version, head.meta.source], ["_meta", 1, "test"]);
    assert.deepEqual(
      lines.map((line) => [line.role, line.tag ?? line.purpose ?? line.args].join(" ").trim()),
      [
        "user",
        "assistant_final THINK",
        "assistant_final branch",
        "assistant_final",
        'tool {"path":"a.txt"}',
        "assistant_final",
        "done",
      ],
    );
    assert.equal(lines[1].content, "<think>No rule applies.</think>");
    assert.equal(new Set(lines.filter((line) => line.usage).map((line) => line.prefixHash)).size, 1);
    assert.ok(!fs.readFileSync(file, "utf8").includes(h.sim.apiKey));
    const billed = usageLines(h).slice(0, 4);
    close(
      transcriptTotals(readTranscript(file)).cost.USD,
      billed.reduce((sum, line) => sum + line.costUsd, 0),
    );
  });

  it("ends, and lets the chat go on, when it can no longer be written", async () => {
    const h = await startChat();
    const file = path.join(scratchFolder(), "t.jsonl");
    const errors = [];
    recordTranscript(h.log, file, { source: "test" }, (error) => errors.push(error));
    fs.rmSync(file);
    fs.mkdirSync(file);
    await h.send("Go");
    assert.deepEqual([errors.length, h.items("reply").length], [1, 1]);
    assert.throws(() => recordTranscript(h.log, file, { source: "test" }));
  });
});
