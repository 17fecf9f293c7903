import assert from "node:assert/strict";
import path from "node:path";
import { mock } from "node:test";
import { formatClock, formatMoney } from "../../../../src/cost/format";
import { waitingChats } from "../../../../src/host/summaries";
import { holdAfter } from "../../../simulator";
import { startChat } from "../../../support/chat";
import { scratchCli } from "../../../support/cli";
import { afterTest, scratchFolder } from "../../../support/scratch";

/** A Tuesday, in Beijing: the peak is from 9 to 12 and from 14 to 18. */
const at = (time: string) => Date.parse(`2026-12-29T${time}:00+08:00`);
const read = { name: "read_file", args: { path: "a.txt" } };

describe("off-peak tasks", () => {
  let now, looks;
  beforeEach(() => {
    now = at("10:00");
    looks = new Map();
    const { setTimeout: real, clearTimeout: clear } = globalThis;
    // The schedule's own timer is held, and fired by the test.
    const mocks = [
      mock.method(Date, "now", () => now),
      mock.method(globalThis, "setTimeout", (work, ms, ...rest) => {
        const timer = real(work, ms === 15_000 ? 2 ** 30 : ms, ...rest);
        if (ms === 15_000) looks.set(timer, work);
        return timer;
      }),
      mock.method(globalThis, "clearTimeout", (timer) => (looks.delete(timer), clear(timer))),
    ];
    afterTest(() => mocks.forEach((each) => each.mock.restore()));
  });

  /** As after a sleep: the clock has moved, and no timer has run meanwhile. */
  function wakeAt(time: string) {
    now = at(time);
    for (const look of [...looks.values()]) look();
  }
  const start = (options = {}) => startChat({ files: { "a.txt": "one\n" }, simulator: { now: () => now }, ...options });
  const waiting = (h) => h.state().offPeak.waiting.map(({ text, paused }) => (paused ? "(paused)" : text));
  const ends = (h) => h.events.filter(({ kind }) => kind === "turnEnd").length;
  const turnsEnded = (h, count = 1) => h.until(() => ends(h) >= count && !h.state().busy);

  it("wait until prices halve, say what must be running, and then say what was saved", async () => {
    const h = await start();
    await h.send("/later Fix it");
    assert.deepEqual(
      [h.state().offPeak.startsAt, waiting(h), h.state().title],
      [formatClock(at("12:00")), ["Fix it"], "Fix it"],
    );
    assert.match(h.noticesOf("task-waiting"), /VS Code must be running/);
    wakeAt("11:59");
    assert.equal(h.sim.requests.length, 0);
    wakeAt("12:00");
    await turnsEnded(h);
    const cost = formatMoney(h.sim.costUsd, "USD");
    assert.deepEqual([h.notices(), waiting(h)], [["off-peak-saved"], []]);
    assert.deepEqual(h.noticesOf().match(/\$\d+\.\d+/g), [cost, cost]);
    assert.deepEqual(waitingChats(h.home, [h.root]), []);
  });

  it("survive a reload whole, and have their context read when they are sent", async () => {
    const h = await start();
    const file = path.join(h.root, "a.txt");
    const attachment = { key: "a", label: "a.txt", text: "a.txt\none", kind: "file", source: { file } };
    await h.chat.dispatch({ kind: "send", text: "Explain", via: "later" }, [attachment]);
    assert.deepEqual(waitingChats(h.home, [h.root]), [h.chat.name]);
    await h.chat.dispose();
    h.write("a.txt", "changed since\n");
    now = at("19:00");
    await h.reopen();
    await turnsEnded(h);
    assert.match(h.sent(), /changed since/);
  });

  it("start once with two windows open", async () => {
    const one = await start();
    await one.send("/later Fix it");
    const two = await start({ root: one.root, home: one.home, sim: one.sim, name: one.chat.name });
    await new Promise((resolve) => setTimeout(resolve));
    assert.equal(looks.size, 2);
    wakeAt("12:00");
    await Promise.race([turnsEnded(one), turnsEnded(two)]);
    wakeAt("12:01");
    await Promise.all([one.send("/waiting"), two.send("/waiting")]);
    assert.deepEqual([one.sim.requests.length, waiting(one), waiting(two)], [1, [], []]);
  });

  it("pause when the peak returns, and go on after it with the cache, through a reload", async () => {
    const h = await start();
    const hold = holdAfter(1);
    h.sim.reply({ text: "Reading.", calls: [read], hold }, "Done.");
    await h.send("/later Fix it");
    wakeAt("13:59");
    await hold.reached;
    now = at("14:00");
    hold.release();
    await turnsEnded(h);
    assert.deepEqual([h.sim.requests.length, waiting(h)], [1, ["(paused)"]]);
    assert.ok(h.notices().includes("task-paused"));
    await h.chat.dispose();
    now = at("18:00");
    await h.reopen();
    await turnsEnded(h, 2);
    const [first, second] = h.sim.requests;
    assert.ok(second.extendsPrevious && second.usage.prompt_cache_hit_tokens > 0.8 * first.usage.prompt_tokens);
    assert.equal(h.notices().at(-1), "off-peak-saved");
  });

  /** A chat whose second task the peak has paused. */
  async function pausedChat() {
    const h = await start();
    await h.send("Hello");
    const hold = holdAfter(1);
    h.sim.reply({ text: "Reading.", calls: [read], hold });
    await h.send("/later Fix it");
    wakeAt("13:59");
    await hold.reached;
    now = at("14:00");
    hold.release();
    await turnsEnded(h, 2);
    return h;
  }

  it("are shown as paused after a reload, by their own words, and with no offer to go on at the peak", async () => {
    const h = await pausedChat();
    await h.reopen();
    assert.equal(h.state().offPeak.waiting[0].text, "Fix it");
    assert.deepEqual(h.notices(), ["task-paused"]);
  });

  it("say so when a message takes a paused one's place, and can be set waiting again", async () => {
    const h = await pausedChat();
    await h.send("How far did you get?");
    const [notice, ...others] = h.items("notice");
    assert.equal(notice.code, "task-replaced");
    assert.deepEqual([others, waiting(h)], [[], []]);
    await h.chat.dispatch(notice.actions[0].intent);
    assert.deepEqual(waiting(h), ["Go on with the task that was paused."]);
    assert.ok(!h.notices().includes("task-replaced"));
  });

  it("share one notice, which follows the list and the clock", async () => {
    const h = await start();
    for (const text of ["First", "Second", "Third"]) await h.send(`/later ${text}`);
    await h.send("/waiting cancel 3");
    await h.send("/waiting edit 1 Better");
    assert.deepEqual([h.notices().length, h.state().title], [1, "Better"]);
    await h.reopen();
    assert.match(h.noticesOf("task-waiting"), /\b1 more/);
    await new Promise((resolve) => setTimeout(resolve));
    wakeAt("15:00");
    assert.match(h.noticeAt(0, "task-waiting"), new RegExp(formatClock(at("18:00"))));
  });

  it("take the editor's selection along when typed after /later, and refuse a command", async () => {
    const h = await start();
    const selection = { key: "s", label: "a.txt:1", text: "Selected:\nthe chosen line", implicit: true };
    await h.send("/later /commit");
    assert.deepEqual([waiting(h), h.chat.draft().text], [[], "/later /commit"]);
    await h.send("/later Explain this", [selection]);
    await h.send("/waiting now 1");
    assert.match(h.sent(), /Explain this\n\nSelected:\nthe chosen line/);
  });

  it("are offered within a minute of waking into the peak", async () => {
    now = at("07:30") - 20;
    const h = await start();
    await h.send("Hello");
    now = at("10:00") - 20;
    await h.until(() => h.events.some(({ state }) => state?.offPeak.startsAt));
  });

  it("go on by themselves after a reload in mid-turn, but not after Stop", async () => {
    const h = await start();
    const holds = [holdAfter(1), holdAfter(1)];
    h.sim.reply(...holds.map((hold) => ({ text: "Working.", hold })));
    await h.send("/later Fix it");
    wakeAt("12:00");
    await holds[0].reached;
    await h.reopen();
    await holds[1].reached;
    await h.stop();
    assert.deepEqual(waiting(h), []);
  });

  it("ask again after a reload at the peak, and then wait for its end", async () => {
    const h = await start({ answer: null, settings: { sandbox: false } });
    await h.send("/later Fix it");
    h.sim.reply({ calls: [{ name: "run_command", args: { command: "echo x > new.txt" } }] });
    wakeAt("12:00");
    await h.question();
    now = at("14:10");
    await h.reopen();
    await h.respond("yes", await h.question());
    await turnsEnded(h);
    assert.deepEqual([waiting(h), h.sim.requests.length, h.read("new.txt").trim()], [["(paused)"], 1, "x"]);
    wakeAt("18:00");
    await turnsEnded(h, 2);
    assert.ok(h.notices().includes("off-peak-saved"));
  });

  it("can be edited, cancelled and started now, each once, and wait while they are being edited", async () => {
    const h = await start();
    for (const text of ["First", "Second", "Third"]) await h.send(`/later ${text}`);
    const [first, second, third] = h.state().offPeak.waiting.map(({ id }) => id);
    await h.send("/waiting edit 1 First,\nbetter");
    const buttons = [
      { kind: "editWaiting", id: second, text: "" },
      { kind: "startWaiting", id: third },
    ];
    for (const twice of buttons) for (const _ of "12") await h.chat.dispatch(twice);
    assert.deepEqual([waiting(h), h.items("user").map(({ text }) => text)], [["First,\nbetter"], ["Third"]]);
    assert.doesNotMatch(h.notices().join(), /off-peak-saved|task-paused|limit|loop|budget-reached/);
    await h.chat.dispatch({ kind: "write", box: `later:${first}`, text: "First, best" });
    wakeAt("12:00");
    assert.equal(h.state().busy, false);
    await h.chat.dispatch({ kind: "editWaiting", id: first, text: "First, best" });
    wakeAt("12:01");
    await turnsEnded(h, 2);
    assert.equal(h.items("user").at(-1).text, "First, best");
  });

  it("start at once outside the peak, and are not offered where prices have no peak", async () => {
    const price = { USD: { hit: 1, miss: 1, output: 1 }, CNY: { hit: 1, miss: 1, output: 1 } };
    const h = await start({ settings: { prices: { "deepseek-flash": price } } });
    assert.equal(h.state().offPeak.startsAt, undefined);
    await h.send("/later Fix it");
    assert.deepEqual([h.sim.requests.length, h.notices().length], [1, 1]);
  });

  it("are refused at once without a key, and come back to the input", async () => {
    const h = await start({ env: { DEEPSEEK_API_KEY: undefined } });
    await h.chat.dispatch({ kind: "send", text: "Fix it", via: "later" });
    assert.deepEqual([waiting(h), h.chat.draft().text], [[], "Fix it"]);
  });

  it("are listed from any chat of the folder, and left alone by a script", async () => {
    const h = await start();
    await h.send("/later Fix it");
    const { name } = h.chat;
    await h.reopen({ name: undefined });
    await h.send("/waiting");
    assert.deepEqual(
      h.items("card")[0].rows.map(({ label }) => label),
      ["Fix it"],
    );
    now = at("12:00");
    const script = await start({ root: h.root, home: h.home, sim: h.sim, name, flags: { scripted: true } });
    await new Promise((resolve) => setTimeout(resolve));
    assert.deepEqual([waiting(script), script.state().busy], [["Fix it"], false]);
  });
});

describe("run --off-peak", () => {
  it("waits in its process, does the task, and gives its result", async () => {
    const cli = await scratchCli({ now: () => at("12:00") });
    // The process's clock stands just before noon until it has said that it waits.
    const clock = `let now = ${at("12:00") - 50}; Date.now = () => now;
      const write = process.stderr.write.bind(process.stderr);
      process.stderr.write = (text) => (/halve/.test(text) && (now += 50), write(text));`;
    const preload = path.join(scratchFolder({ "clock.cjs": clock }), "clock.cjs");
    cli.sim.reply("Done late.");
    const { stdout, stderr, status } = await cli.run(["run", "--off-peak", "--no-sandbox", "--json", "Fix it"], [], {
      NODE_OPTIONS: `-r ${preload}`,
    });
    assert.match(stderr, /Without the sandbox[^]*It starts at[^]*saved/);
    assert.deepEqual([status, JSON.parse(stdout).answer, waitingChats(cli.home, [cli.root])], [0, "Done late.", []]);
  });
});
