import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { formatClock, formatMoney } from "../../../../src/cost/format";
import { TASKS_AT_ONCE } from "../../../../src/host/task-runner";
import { holdAfter } from "../../../simulator";
import { scratchFolder } from "../../../support/scratch";
import { restoreSample, REVIEW_SAMPLES } from "../../release/stored-sample";
import { at, byTask, edit, read, run, startTasks } from "./support";

const proposed = async (h) => (await h.chat.query({ kind: "sides", file: path.join(h.root, "a.txt") })).after;
const REAL_FILES = { sandbox: false };

describe("a task", () => {
  it("has its own diff, over the history and the cache of its chat, without that chat's bills or edits", async () => {
    const script = byTask({ Hello: [edit("one", "mine")], Two: [edit("one", "two")], Three: [edit("one", "three")] });
    const h = await startTasks({ script });
    await h.send("Hello");
    const [own, before] = [h.sim.requests.at(-1).body.messages, h.sim.costUsd];
    await h.send("/task Two");
    await h.send("/later Three");
    await h.finished();
    assert.deepEqual([await h.states(), await proposed(h)], [{ Two: "ready", Three: "ready" }, "mine\n"]);
    for (const { body } of h.sim.requests.slice(2)) assert.deepEqual(body.messages.slice(0, own.length), own);
    const rows = await h.tasks();
    assert.ok(Math.abs(rows[0].costUsd + rows[1].costUsd - (h.sim.costUsd - before)) < 1e-9);
    await h.openTask("Two");
    assert.deepEqual([await proposed(h), h.items("edits").length, h.read("a.txt")], ["two\n", 1, "one\n"]);
    await h.send("/discard");
    await h.openTask("Three");
    assert.deepEqual([await proposed(h), await h.states()], ["three\n", { Two: "done", Three: "ready" }]);
  });

  it("starts without the history where that is asked, and is not the chat that the folder goes on with", async () => {
    const h = await startTasks();
    await h.send("Hello");
    await h.chat.dispatch({ kind: "send", text: "Alone", via: "task", fresh: true });
    await h.finished();
    assert.doesNotMatch(h.sent(), /Hello/);
    assert.equal(h.host.latest(), h.chat.name);
  });

  it("waits until prices halve, pauses for the next peak, and says what it saved", async () => {
    const h = await startTasks({ time: "10:00", script: byTask({ Fix: [() => (h.wakeAt("14:00"), read())] }) });
    await h.send("/later Fix");
    assert.equal(h.state().offPeak.startsAt, formatClock(at("12:00")));
    assert.deepEqual([h.notices(), (await h.row("Fix")).task.notBefore], [["task-waiting"], at("12:00")]);
    h.wakeAt("12:00");
    await h.reaches("Fix", ({ state, task }) => state === "waiting" && task.notBefore === at("18:00"));
    await h.openTask("Fix");
    assert.deepEqual([h.notices(), h.sim.requests.length], [["task-paused"], 1]);
    h.wakeAt("18:00");
    await h.finished();
    const { state, cost, saved, costUsd } = await h.row("Fix");
    assert.deepEqual([state, cost, saved], ["done", formatMoney(costUsd, "USD"), formatMoney(costUsd, "USD")]);
    await h.until(() => !h.state().task);
    assert.deepEqual([h.notices(), h.items("reply").length, h.sim.problems()], [["off-peak-saved"], 1, []]);
  });

  it("rides out an outage within one budget, and stays marked where it fails for good", async () => {
    let refusals = 9;
    const script = byTask({
      Lasts: [edit("one", "two"), () => (refusals-- > 0 ? { fault: 503 } : "Done.")],
      Fails: [{ fault: 402 }],
    });
    const h = await startTasks({ script });
    await Promise.all([h.add("Lasts"), h.add("Fails")]);
    await h.finished();
    assert.deepEqual(await h.states(), { Lasts: "ready", Fails: "failed" });
    await h.openTask("Lasts");
    assert.equal(h.log.records.filter(({ type, followsUp }) => type === "turnStart" && !followsUp).length, 1);
    await h.openTask("Fails");
    assert.match(h.noticeAt(-1, "failed"), /balance/i);
    h.sim.reply("Paid.");
    await h.chat.dispatch(h.items("notice").at(-1).actions[0].intent);
    await h.finished();
    assert.equal((await h.row("Fails")).state, "done");
  });

  it("is stopped alone, and keeps its text and its edits", async () => {
    const hold = holdAfter(2);
    const h = await startTasks({
      script: byTask({ First: [edit("one", "two"), { text: "Half of it", hold }], Second: [] }),
    });
    const name = await h.add("First");
    await hold.reached;
    assert.equal((await h.row("First")).state, "running");
    await assert.rejects(h.host.delete(name), /Stop it first/);
    await h.host.tasks.cancel(name);
    assert.equal((await h.row("First")).state, "failed");
    await h.add("Second");
    await h.finished();
    assert.doesNotMatch(h.sent(), /First/);
    const { state, pending, task } = await h.row("First");
    assert.deepEqual([state, pending, task.status, task.text], ["failed", ["a.txt"], "cancelled", "First"]);
  });

  it("can be edited, cancelled, taken up again and started at any price", async () => {
    const h = await startTasks({ time: "10:00" });
    for (const line of ["/later One", "/later Two", "/waiting edit 1 Uno", "/waiting cancel 2", "/waiting now 1"])
      await h.send(line);
    await h.finished();
    assert.deepEqual([await h.states(), h.sim.requests.length], [{ Uno: "done", Two: "failed" }, 1]);
    await h.send("/waiting now 1");
    assert.equal((await h.row("Two")).task.notBefore, at("12:00"));
    await h.send("/waiting now 7");
    assert.equal(h.notices().at(-1), "not-found");
  });

  it("is refused where another takes its name at the same moment", async () => {
    const h = await startTasks({ time: "10:00" });
    const results = await Promise.allSettled(["One", "Two"].map((text) => h.add(text, { name: "n", offPeak: true })));
    assert.deepEqual(results.map(({ reason }) => reason?.code).sort(), ["busy", undefined]);
    const [{ title, task }] = await h.tasks();
    const taken = results[0].status === "fulfilled" ? "One" : "Two";
    assert.deepEqual([title, task.text], [taken, taken]);
  });

  it("goes on after a message that was sent while it was paused", async () => {
    const h = await startTasks({ script: byTask({ Fix: [() => (h.wakeAt("14:00"), read())], Aside: [] }) });
    await h.add("Fix", { offPeak: true });
    await h.reaches("Fix", ({ state, task }) => state === "waiting" && task.notBefore);
    await h.openTask("Fix");
    await h.send("Aside");
    assert.deepEqual(h.notices(), ["task-paused"]);
    h.wakeAt("18:00");
    await h.finished();
    assert.match(h.sent(), /Aside[^]*Go on with this task: Fix/);
  });

  it("is suspended alone by a question, which is asked again when it is opened", async () => {
    const script = byTask({ Asks: [run("node -e \"require('fs').appendFileSync('ran', 'x')\"")], Other: [] });
    const h = await startTasks({ script, settings: REAL_FILES, answer: null });
    await Promise.all([h.add("Asks"), h.add("Other")]);
    await h.finished();
    assert.deepEqual(await h.states(), { Asks: "needs-you", Other: "done" });
    await h.openTask("Asks");
    await h.respond("yes", await h.question());
    await h.reaches("Asks", ({ state }) => state === "done");
    await h.finished();
    assert.equal(h.read("ran"), "x");
  });

  it("keeps the settings and the trust that it was given with, and applies nothing", async () => {
    const script = byTask({ Fix: [edit("one", "two"), run("echo hi")] });
    const h = await startTasks({ time: "10:00", script, trusted: false, settings: { effort: "low", autoApply: true } });
    await h.add("Fix", { offPeak: true });
    Object.assign(h, { trusted: true, settings: {} });
    fs.writeFileSync(path.join(h.home, "config.json"), JSON.stringify({ pair: { effort: "max", autoApply: true } }));
    h.wakeAt("12:00");
    await h.finished();
    assert.match(h.sent(), /untrusted|not trusted/i);
    assert.deepEqual([h.sim.requests[0].body.reasoning_effort, h.read("a.txt")], ["low", "one\n"]);
  });

  it("goes on at the next start, but not on another key", async () => {
    const h = await startTasks({ time: "10:00" });
    const name = await h.add("Fix", { offPeak: true });
    await h.runners[0].stop();
    h.wakeAt("12:00");
    h.env.DEEPSEEK_API_KEY = "sk-0123456789abcdef0123456789abcdef";
    assert.deepEqual([await h.host.tasks.resume(), h.runners.length], [[name], 1]);
    h.env.DEEPSEEK_API_KEY = h.sim.apiKey;
    await Promise.all([h.host.tasks.resume(), h.host.tasks.resume()]);
    await h.finished();
    assert.deepEqual([await h.states(), h.sim.requests.length], [{ Fix: "done" }, 1]);
  });

  it("keeps the edit blocks of a reply that a crash cut off from its end, and pays for no other", async () => {
    const h = await startTasks();
    h.sim.reply("a.txt\n<<<<<<< SEARCH\none\n=======\ntwo\n>>>>>>> REPLACE");
    const file = path.join(path.dirname(h.services.identity.file), `${await h.add("Fix")}.jsonl`);
    const ticket = fs.readFileSync(file.replace(/jsonl$/, "task"));
    await h.finished();
    const lines = fs.readFileSync(file, "utf8").split(/^/m);
    fs.writeFileSync(
      file,
      lines.slice(0, lines.findIndex((line) => line.startsWith('{"type":"assistant"')) + 1).join(""),
    );
    fs.writeFileSync(file.replace(/jsonl$/, "task"), ticket);
    await h.host.tasks.resume();
    await h.finished();
    await h.openTask("Fix");
    assert.deepEqual([await proposed(h), h.state().task, h.sim.requests.length], ["two\n", undefined, 1]);
  });

  it("runs beside a few others, while the rest wait", async () => {
    const holds = Array.from({ length: TASKS_AT_ONCE + 1 }, () => holdAfter(1));
    const h = await startTasks({
      script: byTask(Object.fromEntries(holds.map((hold, n) => [`T${n}`, [{ text: "Done.", hold }]]))),
    });
    for (const n of holds.keys()) await h.add(`T${n}`);
    await Promise.all(holds.slice(0, -1).map(({ reached }) => reached));
    assert.deepEqual([(await h.row(`T${TASKS_AT_ONCE}`)).state, h.runners.length], ["waiting", 1]);
    for (const hold of holds) hold.release();
    await h.finished();
    assert.equal(h.sim.requests.length, holds.length);
  });

  it("keeps its warnings for whoever opens it", async () => {
    const h = await startTasks({ script: () => "a.txt\n<<<<<<< SEARCH\nnone\n=======\ntwo\n>>>>>>> REPLACE" });
    await h.add("Fix");
    await h.finished();
    await h.openTask("Fix");
    assert.deepEqual(h.notices(), ["edits-given-up"]);
  });

  it("takes along what only the editor can attach", async () => {
    class Problems {
      beforeSend = async () => [{ key: "problems", label: "Problems", text: "a.txt:1 error: bad" }];
    }
    const h = await startTasks({ frontEnd: { parts: [Problems] } });
    await h.send("/task Fix @problems");
    await h.finished();
    assert.match(h.sent(), /a.txt:1 error: bad/);
  });

  it("is refused without a key, or where it is a command, and comes back to the input", async () => {
    const h = await startTasks();
    await h.send("/later /cost");
    delete h.env.DEEPSEEK_API_KEY;
    await h.send("/later Fix");
    assert.deepEqual([h.notices(), await h.tasks()], [["failed", "no-key"], []]);
    assert.equal(h.chat.draft().text, "/later Fix\n/later /cost");
  });

  it("that 0.2.0 left waiting runs once, over its chat's history", async () => {
    const h = await startTasks({ ...restoreSample(`${REVIEW_SAMPLES}/0.2.0`, scratchFolder()), files: {} });
    await Promise.all([h.host.tasks.resume(), h.host.tasks.resume()]);
    await h.finished();
    await h.reopen({ name: "sample" });
    assert.deepEqual([await h.states(), h.sim.requests.length], [{ "Tidy up": "done" }, 1]);
    assert.ok(h.sim.requests[0].body.messages.length > 20);
  });
});
