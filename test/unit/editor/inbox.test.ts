import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { Inbox } from "../../../src/editor/inbox/inbox";
import { newsSince } from "../../../src/editor/inbox/task-news";
import { ChatHost } from "../../../src/host/chat-host";
import { afterTest } from "../../support/scratch";
import { PROJECT } from "../features/checks/support";
import { byTask, edit, startTasks } from "../features/tasks/support";
import { describeOnLinux } from "../run/tree/support";

/** A window's inbox, whose chats stay open only while it needs them. */
function inboxOf(h) {
  const host = new ChatHost({
    ...{ home: h.home, roots: () => [h.root], frontEndFor: () => h.frontEnd },
    isInUse: (chat) => inbox.uses(chat),
    onFailure: assert.ifError,
  });
  const sight = { isIn: true };
  const inbox = new Inbox(host, () => sight.isIn, assert.ifError);
  afterTest(() => ((sight.isIn = false), inbox.dispose(), host.closeAll()));
  const page = (more = []) => inbox.page({ query: "", more });
  const mark = ({ clashes, verdict }) =>
    clashes ? "clash" : verdict?.standing === "current" ? verdict.kind : verdict?.standing;
  const marks = async () =>
    Object.fromEntries((await page()).groups.flatMap(({ rows }) => rows.map((row) => [row.title, mark(row)])));
  const settled = async () => {
    for (;;) {
      const changed = new Promise((resolve) => inbox.onChange(resolve));
      const now = await marks();
      if (host.all().length === 0 && !Object.values(now).includes("running")) return now;
      await changed;
    }
  };
  return { inbox, host, sight, page, marks, settled };
}

describeOnLinux("the inbox's verdicts", () => {
  it("are earned again on today's files, and are never green before that", async () => {
    const script = byTask({ Fix: [edit("broken", "fixed")], Note: [edit("one", "two", "c.txt")] });
    const h = await startTasks({
      time: "now",
      files: { ...PROJECT, "c.txt": "one\n", ".gitignore": "*.log\n", "dev.log": "1\n" },
      script,
    });
    await Promise.all([h.add("Fix"), h.add("Note")]);
    await h.finished();
    const { inbox, marks, settled } = inboxOf(h);
    assert.deepEqual(await marks(), { Fix: "running", Note: "running" });
    assert.deepEqual(await settled(), { Fix: "passed", Note: "passed" });

    inbox.filesChanged(path.join(h.root, "dev.log"));
    assert.deepEqual(await marks(), { Fix: "passed", Note: "passed" });

    const sent = h.sim.requests.length;
    h.write("b.txt", "bad\n");
    h.write("c.txt", "mine\n");
    inbox.filesChanged(path.join(h.root, "new.log"));
    assert.deepEqual(await marks(), { Fix: "running", Note: "running" });
    assert.deepEqual(await settled(), { Fix: "failed", Note: "clash" });
    assert.equal(h.sim.requests.length, sent);
  });
});

describe("the inbox", () => {
  it("sends a page of each stage, and more when asked", async () => {
    const h = await startTasks({ time: "now" });
    h.sim.reply(edit("one", "two"), "Done.");
    await h.send("Pending");
    for (let index = 0; index < 30; index++) {
      const file = path.join(path.dirname(h.services.identity.file), `old-${index}`);
      fs.writeFileSync(`${file}.jsonl`, fs.readFileSync(h.services.identity.file, "utf8").split("\n")[0] + "\n");
      fs.writeFileSync(`${file}.title`, `Old ${index}`);
    }
    const { page, marks, host } = inboxOf(h);
    const sizes = async (more) =>
      (await page(more)).groups.map(({ stage, count, rows }) => [stage, count, rows.length]);
    assert.deepEqual(await sizes([]), [
      ["ready", 1, 1],
      ["done", 30, 20],
    ]);
    assert.deepEqual((await sizes(["done"]))[1], ["done", 30, 30]);
    // An ordinary chat may have been left for good, so nothing is run for it.
    assert.deepEqual([(await marks()).Pending, host.all()], ["stale", []]);
  });

  it("marks a waiting task that was given with another key", async () => {
    const h = await startTasks({ time: "11:00" });
    await h.add("Later", { offPeak: true });
    for (const runner of h.runners) runner.stop();
    await h.finished();
    h.env.DEEPSEEK_API_KEY = "sk-00000000000000000000000000000000";
    const { inbox, page } = inboxOf(h);
    while (!(await page()).groups[0].rows[0].isStranded) await new Promise((resolve) => inbox.onChange(resolve));
  });

  it("reads no other chat again for a draft that is being typed", async () => {
    const h = await startTasks({ time: "now" });
    await h.send("Earlier");
    await h.chat.dispose();
    const { inbox, host } = inboxOf(h);
    const [earlier] = await host.list();
    const fresh = await host.open({});
    await fresh.dispatch({ kind: "draft", text: "Half a thought" });
    await host.close(fresh);
    while ((await host.list()).length < 2) await new Promise((resolve) => inbox.onChange(resolve));
    assert.equal((await host.list())[1], earlier);
  });

  it("does one thing at a time on a row", async () => {
    const { inbox } = inboxOf(await startTasks({ time: "now" }));
    let presses = 0;
    await Promise.all([1, 2].map(() => inbox.once("row", async () => void presses++)));
    assert.equal(presses, 1);
  });

  it("tells once of each task that ends, fails or asks, and not of what the user did", () => {
    let told = {};
    const news = (state, status?) => {
      const found = newsSince(told, [{ name: "a", isTask: true, state, task: status && { status } }]);
      told = found.told;
      return found.news.length > 0;
    };
    const steps = [
      ["waiting", "waiting", false],
      ["needs-you", "asking", true],
      ["needs-you", "asking", false],
      ["running", "waiting", false],
      ["failed", "failed", true],
      ["failed", "cancelled", false],
      ["running", "waiting", false],
      ["running", undefined, false],
      ["ready", undefined, true],
      ["running", undefined, false],
      ["ready", undefined, false],
      ["done", undefined, false],
    ];
    for (const [state, status, isNews] of steps) assert.equal(news(state, status), isNews, `${state} ${status}`);
    told = {};
    assert.equal(news("done"), false);
    told = {};
    assert.equal(news("ready"), true);
  });
});
