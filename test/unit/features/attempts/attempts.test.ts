import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { attemptsAt } from "../../../../src/log/attempts";
import { locateChat } from "../../../../src/log/chat-folder";
import { holdAfter } from "../../../simulator";
import { itAtLength } from "../../../support/at-length";
import { describeOnLinux } from "../../run/tree/support";
import { FIX, PROJECT, sh, TEST } from "../checks/support";
import { startTasks } from "../tasks/support";
import { CAREFUL, inTurn, SLOPPY } from "./support";

async function start(plays, options = {}) {
  const h = await startTasks({ time: "now", files: PROJECT, script: inTurn(...plays), ...options });
  return Object.assign(h, {
    stored: (name) => attemptsAt(locateChat(h.home, [h.root], name)),
    async ended(more = {}) {
      const name = await h.add("Fix", { attempts: plays.length, ...more });
      await h.finished();
      return name;
    },
  });
}

describeOnLinux("attempts at a task", () => {
  it("are one row, whose result is the one that passes the others' tests, and the user can take another", async () => {
    const h = await start([SLOPPY, CAREFUL]);
    await h.chat.dispatch({ kind: "send", text: "Fix", via: "task", attempts: 2 });
    await h.finished();
    const [row, ...others] = await h.tasks();
    assert.deepEqual(
      [row.state, row.verdict, row.pending.includes("notes.txt"), others],
      ["ready", "proven", true, []],
    );
    assert.ok(Math.abs(row.costUsd - h.sim.costUsd) < 1e-9, `${row.costUsd} of ${h.sim.costUsd}`);
    assert.doesNotMatch(JSON.stringify(h.sim.requests.map(({ body }) => body)), /Another chat|ttempt/);
    const { chosen } = h.stored(row.name);
    assert.equal(chosen.by, "tests");

    await h.send(`/sessions ${row.name}`);
    await h.reopen({ name: h.opened.at(-1).name });
    const [card] = h.items("card");
    assert.match(card.markdown, /others' tests/);
    assert.match(card.rows[2 - chosen.attempt].detail, new RegExp(`fails the tests of ${chosen.attempt}`));
    await h.send("/attempts diff");
    assert.match(h.opened.at(-1).text, /^\+fixed badly$/m);
    await h.send("/attempts take 3");
    assert.equal(h.notices().at(-1), "usage");
    await h.chat.dispatch(card.rows[2 - chosen.attempt].actions.at(-1).intent);
    const taken = await h.host.open({ name: row.name });
    assert.equal(taken.name, h.opened.at(-1).name);
    await taken.decide({ kind: "apply" });
    assert.deepEqual([h.read("a.txt"), (await h.tasks()).map(({ state }) => state)], ["fixed badly\n", ["done"]]);

    await h.reopen({ name: undefined });
    await h.host.delete(row.name);
    assert.deepEqual([await h.tasks(), h.stored(row.name)], [[], undefined]);
  });

  it("apply only the best, also where it ends first, and none reaches memory or the real files", async () => {
    const hold = holdAfter(1);
    const remember = {
      name: "remember",
      args: { type: "project", scope: "project", name: "n", description: "d", content: "c" },
    };
    const second = {
      calls: [remember, sh("touch real", { needs: "direct", reason: "To." })],
      text: "Let me see.",
      hold,
    };
    const h = await start([[FIX, TEST], second], { flags: { allow: ["touch real"] } });
    const name = await h.add("Fix", { attempts: 2, delivery: { apply: true } });
    await h.reaches("Fix", () => h.stored(name).results.some(Boolean));
    assert.deepEqual([h.read("a.txt"), (await h.row("Fix")).verdict], ["broken\n", undefined]);
    assert.equal((await h.row("Fix")).task.status, "waiting");
    hold.release();
    await h.finished();
    assert.deepEqual([h.read("a.txt"), fs.existsSync(path.join(h.root, "real"))], ["fixed\n", false]);
    assert.deepEqual([h.sent().match(/Not done/g).length, await h.states()], [2, { Fix: "done" }]);
  });

  it("share one budget", async () => {
    const dear = { calls: [{ name: "read_file", args: { path: "a.txt" } }], text: "word ".repeat(3000) };
    const h = await start([dear, dear, dear, dear, dear]);
    await h.send("Fix");
    h.settings.turnBudget = h.sim.costUsd * 2;
    await h.add("Fix it", { attempts: 4 });
    await h.finished();
    assert.deepEqual([h.sim.requests.length, (await h.row("Fix it")).state], [6, "needs-you"]);
  });

  itAtLength("go on without one that fails, and deliver the other's patch", async () => {
    const h = await start([[FIX], { fault: 400 }]);
    const patch = path.join(h.home, "out.patch");
    const name = await h.ended({ delivery: { patch } });
    assert.deepEqual([h.stored(name).chosen.by, await h.states()], ["verdict", { Fix: "ready" }]);
    assert.match(fs.readFileSync(patch, "utf8"), /^\+fixed$/m);
  });

  itAtLength("are chosen among after a restart in the middle of that, at no further request", async () => {
    const slow = "if grep -q badly a.txt && test -f tests/exact.sh; then sleep 2; fi\n";
    const h = await start([SLOPPY, CAREFUL], { files: { ...PROJECT, "tests/aa.sh": slow } });
    const name = await h.add("Fix", { attempts: 2, delivery: { patch: path.join(h.home, "out.patch") } });
    await h.reaches("Fix", () => h.stored(name).results.every(Boolean));
    await h.runners[0].stop();
    assert.deepEqual([h.stored(name).chosen, await h.states()], [undefined, { Fix: "waiting" }]);
    await h.host.tasks.resume();
    await h.finished();
    assert.deepEqual([h.stored(name).chosen.by, h.sim.requests.length], ["tests", 4]);
    assert.match(fs.readFileSync(path.join(h.home, "out.patch"), "utf8"), /notes\.txt/);
  });

  it("are edited, cancelled and started together, and refuse a name that is taken", async () => {
    const h = await start(["Done.", "Done, at greater length."], { time: "10:00" });
    const name = await h.add("Fx", { attempts: 2, offPeak: true, name: "mine" });
    await assert.rejects(h.add("Again", { attempts: 2, name }), { code: "name-taken" });
    await h.host.tasks.edit(name, "Fix");
    await h.host.tasks.cancel(name);
    await h.finished();
    assert.deepEqual([await h.states(), h.sim.requests.length], [{ Fix: "failed" }, 0]);
    h.wakeAt("13:00");
    await h.host.tasks.start(name);
    await h.finished();
    assert.deepEqual([await h.states(), h.stored(name).chosen.by], [{ Fix: "done" }, "output"]);
  });

  it("send nothing where they would share the real files", async () => {
    const h = await start(["Done.", "Done."], { settings: { sandbox: false } });
    await h.ended();
    assert.deepEqual([await h.states(), h.sim.requests.length], [{ Fix: "failed" }, 0]);
    assert.match((await h.row("Fix")).task.detail, /private checkout/);
  });
});
