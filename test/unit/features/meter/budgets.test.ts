import assert from "node:assert/strict";
import { startChat } from "../../../support/chat";
import { moveToZone, travelTo } from "../../../support/clock";

const prices = { "deepseek-flash": { USD: { hit: 0, miss: 1000, output: 0 } } };
const costing = (dollars, reply: object = { text: "OK." }) => ({
  ...reply,
  usage: { hit: 0, miss: dollars * 1000, output: 0 },
});
const step = (dollars, path) => costing(dollars, { calls: [{ name: "list_directory", args: { path } }] });
const files = { "a/x": "", "b/x": "", "c/x": "" };

describe("budgets", () => {
  it("a cap passed in mid-task pauses before the next request, and the user can go on", async () => {
    const h = await startChat({ files, settings: { prices, turnBudget: 0, chatBudget: 10 }, answer: null });
    h.sim.reply(step(8, "a"), step(3, "b"), step(1, "c"), costing(1));
    const sent = h.send("Work");
    assert.equal((await h.question()).title, "Chat budget reached: $11.00 of $10.00 spent. Go on?");
    assert.deepEqual([h.sim.requests.length, h.notices()], [2, ["budget-near"]]);
    assert.match(h.noticesOf(), /^Chat .*80%.*\$8\.00 .*\$10\.00/);
    assert.match(h.state().meter.hint, /^Chat budget: 110% used/);
    await Promise.all([h.respond("no"), sent]);
    assert.deepEqual([h.sim.requests.length, h.log.last("turnEnd").outcome], [2, "paused"]);

    h.answer = "yes";
    await h.chat.dispatch(h.items("notice").at(-1).actions[0].intent);
    assert.deepEqual([h.sim.requests.length, h.questions.length, h.items("reply").at(-1).text], [4, 2, "OK."]);
    assert.ok(h.sim.requests.every((request) => request.extendsPrevious));

    await h.reopen();
    h.sim.reply(costing(8));
    await h.send("Within the second allowance");
    assert.equal(h.questions.length, 2);
    await h.send("Past it");
    assert.match(h.questions[2].title, /\$21.00 of \$21.00/);
  });

  it("start afresh for each turn, and hold in a second allowance", async () => {
    const h = await startChat({ files, settings: { prices, turnBudget: 5 }, answer: "yes" });
    h.sim.reply(step(5, "a"), step(4, "b"), costing(3), step(4, "c"), costing(4));
    await h.send("One");
    await h.send("Two");
    await h.services.requests.askAlone("Be brief.", "Name it", new AbortController().signal);
    assert.deepEqual(
      h.questions.map(({ title }) => title),
      ["Turn budget reached: $5.00 of $5.00 spent. Go on?"],
    );
  });

  it("remember the leave to go on after a retry", async () => {
    const h = await startChat({ settings: { prices, chatBudget: 5 }, answer: "yes" });
    h.sim.reply(costing(6), costing(1), costing(1));
    for (const input of ["One", "Two", "/retry"]) await h.send(input);
    assert.deepEqual([h.sim.requests.length, h.questions.length], [3, 1]);
  });

  it("ask again when the limit or the spending has moved past what the question showed", async () => {
    const settings = { prices, dayBudget: 5 };
    const h = await startChat({ settings, answer: null });
    const other = await startChat({ settings: { prices }, home: h.home });
    h.sim.reply(costing(6));
    other.sim.reply(costing(7));
    await h.send("Spend");
    const sent = h.send("More");
    const answered = async (meanwhile) => {
      const { id, title } = await h.question();
      await meanwhile();
      await h.respond("yes");
      await h.until(() => h.state().question?.id !== id);
      return /\$.* of \S+/.exec(title)[0];
    };
    assert.equal(await answered(() => other.send("Spend elsewhere")), "$6.00 of $5.00");
    assert.equal(await answered(() => (h.settings.dayBudget = 2)), "$13.00 of $11.00");
    assert.equal(await answered(() => assert.equal(h.sim.requests.length, 1)), "$13.00 of $2.00");
    await sent;
    assert.equal(h.sim.requests.length, 2);
  });

  it("share the day's leave with every chat, until it is spent or the day ends", async () => {
    moveToZone("Asia/Shanghai");
    travelTo("2026-12-22T15:00Z");
    const settings = { prices, dayBudget: 5 };
    const one = await startChat({ settings, answer: "yes" });
    one.sim.reply(costing(6), costing(1));
    await one.send("Spend");
    await one.send("Go past it");
    const two = await startChat({ settings, home: one.home });
    two.sim.reply(costing(4), costing(6));
    await two.send("Within the leave");
    await two.send("Past it");
    travelTo("2026-12-22T16:00:01Z");
    await two.send("/continue");
    await two.send("Past the next day's");
    assert.deepEqual(
      two.questions.map(({ title }) => /\$.* of \S+/.exec(title)[0]),
      ["$11.00 of $11.00", "$6.00 of $5.00"],
    );
  });

  it("are $2 or ¥14 a turn unless set, and none where set to 0", async () => {
    const both = { "deepseek-flash": { ...prices["deepseek-flash"], CNY: { hit: 0, miss: 7000, output: 0 } } };
    for (const [more, asked] of [
      [{}, ["$2.00"]],
      [{ currency: "CNY" }, ["¥14.00"]],
      [{ turnBudget: 0 }, []],
    ]) {
      const h = await startChat({ files, settings: { prices: both, ...more } });
      h.sim.reply(step(1, "a"), step(1.5, "b"), costing(1));
      await h.send("Work");
      assert.deepEqual(
        h.questions.map(({ title }) => /of (\S+)/.exec(title)[1]),
        asked,
      );
    }
  });

  it("that the user set ask once before a turn goes on uncounted, and the default one where it may be spent", async () => {
    for (const [more, asked, output = 0] of [
      [{ turnBudget: 2 }, 1],
      [{}, 0],
      [{}, 1, 4_000_000],
      [{ turnBudget: 0 }, 0, 4_000_000],
    ]) {
      const simulator = { extraModels: ["deepseek-v9"] };
      const h = await startChat({ files, settings: { model: "deepseek-v9", ...more }, simulator, answer: "yes" });
      h.sim.reply(step(1, "a"), { ...step(1, "b"), usage: { hit: 0, miss: 1000, output } }, costing(1));
      await h.send("Work");
      assert.deepEqual([h.questions.length, h.sim.requests.length], [asked, 3]);
    }
  });

  it("stop the work where they cannot be read", async () => {
    const config = (json) => ({ homeFiles: { "config.json": json } });
    for (const options of [
      config('{ "pair": { "turnBudget": "$1" } }'),
      config('{ "pair": { "chatBuget": 1 } }'),
      config('{ "dayBudget": 1 }'),
      config('{ "pair": { "model" "x", "turnBudget": 1 } }'),
      { homeFiles: { "config.json/is-a-folder": "" } },
      { settings: { turnBudget: "one" } },
      { settings: { dayBudget: 1 }, homeFiles: { "usage.jsonl/is-a-folder": "" } },
    ]) {
      const h = await startChat(options);
      await h.send("Work");
      const seen = [h.sim.requests.length, h.log.last("turnEnd").outcome, h.notices().at(-1)];
      assert.deepEqual(seen, [0, "failed", "budget-unchecked"], JSON.stringify(options));
    }
  });

  it("say so when the model has a price in the other currency only", async () => {
    const own = { "deepseek-v9": prices["deepseek-flash"] };
    const settings = { model: "deepseek-v9", prices: own, currency: "CNY", chatBudget: 1 };
    const h = await startChat({ settings, simulator: { extraModels: ["deepseek-v9"] } });
    await h.send("Go");
    assert.match(h.noticesOf("budget-unpriced"), /CNY/);
  });

  it("count a day across chats, until local midnight", async () => {
    moveToZone("Asia/Shanghai");
    travelTo("2026-12-22T15:00Z");
    const settings = { prices, dayBudget: 5 };
    const one = await startChat({ settings });
    const two = await startChat({ settings, home: one.home });
    one.sim.reply(costing(6));
    await one.send("Spend");
    await two.send("Blocked");
    await assert.rejects(
      two.chat.services.requests.askAlone("Be brief.", "Name it", new AbortController().signal),
      /budget/,
    );
    assert.deepEqual(
      [two.sim.requests.length, two.questions[0].title],
      [0, "Day budget reached: $6.00 of $5.00 spent. Go on?"],
    );
    travelTo("2026-12-22T16:00:01Z");
    await two.send("/continue");
    assert.deepEqual([two.sim.requests.length, two.questions.length], [1, 2]);
  });
});
