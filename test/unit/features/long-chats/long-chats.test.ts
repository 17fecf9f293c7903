import assert from "node:assert/strict";
import fc from "fast-check";
import { estimateTokens } from "../../../../src/deepseek/tokens";
import { quoteWithin } from "../../../../src/loop/summarized-history";
import { holdAfter } from "../../../simulator";
import { startChat } from "../../../support/chat";

const SIZE = 12_000;
const prose = (word, count = 500) => Array.from({ length: count }, (_, n) => `${word} said line ${n}.`).join("\n");
const isSummary = ({ lastText }) => /replaced by your summary/.test(lastText);
const summaries = (h) => h.sim.requests.filter(isSummary);
const call = (name, args) => ({ calls: [{ name, args }] });

function longChat({ summary = "SUMMARY of it all.", settings = {}, ...options } = {}) {
  const script = (request) => (isSummary(request) ? summary : undefined);
  return startChat({ script, settings: { summarizeAtTokens: SIZE, ...settings }, ...options });
}

/** One turn that takes the chat past the size. */
async function overfill(h, text = "Write a lot", word = "alpha") {
  h.sim.reply(prose(word, 2000));
  await h.send(text);
}

describe("a long chat", () => {
  it("is summarised between turns over its cache, and keeps recent turns, own words, plan, edits and notes", async () => {
    const h = await longChat({ answer: "approve", files: { "big.txt": prose("alpha", 900) } });
    const write = { name: "write_file", args: { path: "pending.txt", content: "x" } };
    h.sim.reply({ calls: [{ name: "submit_plan", args: { plan: "1. Mend the lookup" } }, write] }, prose("beta", 800));
    await h.send("Never touch vendor/, 好吗?");
    assert.equal(summaries(h).length, 0);
    h.sim.reply(call("read_file", { path: "big.txt" }), call("list_directory", { path: "." }), "The last answer.");
    await h.send("Read the big file");

    const [summary] = summaries(h);
    assert.deepEqual([summary.index, summary.extendsPrevious], [h.sim.requests.length - 1, true]);
    assert.ok(summary.usage.prompt_cache_miss_tokens < 300);
    await h.reopen();
    await h.send("Next");
    for (const kept of ["SUMMARY", "Never touch vendor/, 好吗?", "Read the big file", "The last answer."]) {
      assert.ok(h.sent().includes(kept), kept);
    }
    assert.match(h.sent(), /Mend the lookup.*pending\.txt|pending\.txt.*Mend the lookup/s);
    assert.match(h.sent(), /Today is/);
    assert.doesNotMatch(h.sent(), /(alpha|beta) said/);
    await h.send("And again");
    assert.deepEqual([h.sim.requests.at(-1).extendsPrevious, summaries(h).length, h.sim.problems()], [true, 1, []]);
    assert.ok(h.items("reply").some(({ text }) => text.includes("beta said")));
  });

  it("says a price and a number of requests that the bills bear out", async () => {
    const prices = { "deepseek-flash": { USD: { hit: 6, miss: 300, output: 1200 } } };
    const [short, whole] = [
      await longChat({ settings: { prices } }),
      await longChat({ settings: { prices, summarizeAtTokens: 0 } }),
    ];
    const paid = (h) => h.log.records.reduce((sum, record) => sum + (record.charge?.total.USD ?? 0), 0);
    for (const h of [short, whole]) await overfill(h);
    await short.reopen();
    const [, price, count] = /\$([\d.]+) once.* (\d+) requests/.exec(short.noticesOf("compaction-payback"));
    const step = () => Promise.all([short, whole].map((h) => h.send("Go")));
    await step();
    const extra = paid(short) - paid(whole);
    assert.ok(extra > 0 && extra < Number(price) * 1.1, `${extra} of ${price}`);
    for (let made = 1; made < Number(count); made++) await step();
    assert.ok(paid(short) < paid(whole));
    assert.equal(summaries(whole).length, 0);
  });

  it("keeps whole recent turns, and the user's first words through a second summary", async () => {
    const h = await longChat({ settings: { summarizeAtTokens: 0 } });
    await overfill(h, "Use tabs");
    h.settings.summarizeAtTokens = SIZE;
    await h.send("A recent question");
    await overfill(h, "More", "beta");
    const { messages } = summaries(h)[1].body;
    assert.deepEqual(
      messages.slice(2, 4).map(({ content }) => content),
      ["A recent question", "OK."],
    );
    await h.send("Next");
    assert.match(h.sent(), /Use tabs\n---\nA recent question.*More/s);
    assert.equal(h.sent().split("SUMMARY").length, 2);
  });

  it("lets the model search and read what was left behind, after a reload too", async () => {
    const h = await longChat();
    await overfill(h);
    await h.reopen();
    const use = (name, args) => call("use_tool", { name, args });
    h.sim.reply(use("search_history", { query: "ALPHA line 1500." }), use("search_history", { query: "(.*" }), "OK.");
    await h.send("What did you say?");
    assert.match(h.sent(), /search_history\(query\)/);
    const [found, none] = h.results();
    assert.match(none, /^No message holds/);
    const [, from, offset] = /^#(\d+) you, offset (\d+): .*alpha said line/.exec(found).map(Number);
    h.sim.reply(use("read_history", { from, offset }), use("read_history", { from: 9999 }), "OK.");
    await h.send("Read on");
    const [page, beyond] = h.results().slice(2);
    assert.match(page, /alpha said line 400\.\n.*\[go on at from=\d+, offset=\d+\]$/s);
    assert.match(beyond, /The history ends at/);
  });

  it("never brings back a message that was dropped", async () => {
    const h = await longChat({ simulator: { moderate: /forbidden/ } });
    for (const input of ["A forbidden thing", "/drop"]) await h.send(input);
    await overfill(h);
    h.sim.reply(call("search_history", { query: "thing" }), "Nothing.");
    await h.send("Next");
    assert.deepEqual([summaries(h).length, h.items("reply").at(-1).text], [1, "Nothing."]);
  });

  it("stays whole where no summary can be had, and tries again only once it has grown", async () => {
    const h = await longChat({ summary: { fault: 400, message: "Not today" } });
    await overfill(h);
    assert.match(h.noticeAt(-1, "not-summarised"), /Not today/);
    await h.send("Next");
    assert.deepEqual([h.sim.requests.at(-1).parent, summaries(h).length], [0, 1]);
    await overfill(h, "More", "beta");
    assert.equal(summaries(h).length, 2);
  });

  it("stays whole when the summary is stopped, and takes a message that was typed during one", async () => {
    for (const stops of [true, false]) {
      const hold = holdAfter(3);
      const h = await longChat({ summary: { text: "SUMMARY of it all.", hold } });
      const filled = overfill(h);
      await hold.reached;
      if (stops) await h.stop();
      else await h.send("Next").then(() => hold.release());
      await filled;
      if (stops) await h.send("Next");
      assert.deepEqual([/alpha said/.test(h.sent()), h.sim.requests.at(-1).lastText], [stops, "Next"]);
    }
  });

  it("is not summarised past a budget, nor again and again under a size that nothing could fit", async () => {
    const poor = await longChat({ settings: { chatBudget: 1e-6 } });
    await overfill(poor);
    assert.deepEqual([summaries(poor).length, poor.questions.length], [0, 1]);
    const tiny = await longChat({ settings: { summarizeAtTokens: 1000 } });
    await overfill(tiny);
    for (const input of ["One", "Two"]) await tiny.send(input);
    assert.equal(summaries(tiny).length, 1);
  });

  it("goes on from an overflow that names no window, where the latest step is what does not fit", async () => {
    const h = await startChat();
    await overfill(h);
    h.sim.options.script = ({ raw }) =>
      raw.includes("alpha said line 1000.") ? { fault: 400, message: "Input token exceed the limit" } : "Fits.";
    await h.send("Next");
    assert.equal(h.items("reply").at(-1).text, "Fits.");
  });
});

describe("the user's own words", () => {
  it("stay whole while they fit, and otherwise keep the first and the last within the room", () => {
    const messages = fc.array(fc.integer({ min: 1, max: 3000 }), { minLength: 1, maxLength: 40 });
    const property = fc.property(messages, fc.integer({ min: 300, max: 9000 }), (lengths, budget) => {
      const said = lengths.map((length, index) => `<${index}>`.padEnd(length, "x"));
      const quotes = quoteWithin(said, budget);
      if (estimateTokens(said.join("")) <= budget) return assert.deepEqual(quotes, said);
      assert.ok(estimateTokens(quotes.join("")) <= budget + 10);
      assert.ok(quotes[0].startsWith("<0>") && quotes.at(-1).startsWith(`<${said.length - 1}>`));
      const gone = Number(/^\[(\d+) messages left out/.exec(quotes[1] ?? "")?.[1] ?? 0);
      assert.equal(quotes.length - Math.sign(gone) + gone, said.length);
    });
    fc.assert(property, { seed: 15, numRuns: 200 });
  });
});
