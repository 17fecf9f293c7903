import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { holdAfter } from "../../simulator";
import { scratchCli } from "../../support/cli";
import { endRunnersAfterTest, runnersOf, untilNoRunner } from "../../support/runners";
import { scratchFolder } from "../../support/scratch";
import { storedFiles } from "../../support/stored";
import { at, byTask, edit, run } from "../features/tasks/support";

async function start(plays) {
  const cli = await scratchCli({ files: { "a.txt": "one\n" }, script: byTask(plays) });
  endRunnersAfterTest(cli.home);
  const add = async (...args) => (await cli.run(["task", "add", ...args])).stdout.trim();
  const list = async () => JSON.parse((await cli.run(["task", "list", "--json"])).stdout);
  return { ...cli, add, list };
}

describe("tasks in the terminal", () => {
  it("outlive the command and a killed runner, which has the key in no argument, variable or file", async () => {
    const hold = holdAfter(2);
    const replies = [{ text: "Half of it", hold }, "Done."];
    const cli = await start({ Fix: [edit("one", "two"), () => replies.shift()] });
    const name = await cli.add("Fix");
    await hold.reached;
    assert.equal((await cli.list())[0].state, "running");
    const [pid] = runnersOf(cli.home);
    const files = storedFiles(cli.home);
    for (const name of process.platform === "linux" ? ["environ", "cmdline"] : [])
      files.set(name, fs.readFileSync(`/proc/${pid}/${name}`, "latin1"));
    assert.deepEqual(
      [...files.keys()].filter((file) => files.get(file).includes(cli.sim.apiKey)),
      [],
    );
    process.kill(pid, "SIGKILL");
    assert.equal((await cli.run(["task", "wait"])).status, 0);
    const [{ costUsd, ...row }] = await cli.list();
    assert.deepEqual(row, {
      name,
      state: "ready",
      verdict: "untested",
      pending: ["a.txt"],
      title: "Fix",
      detail: null,
    });
    assert.ok(costUsd > 0);
    await untilNoRunner(cli.home);
    assert.match((await cli.run(["sessions"])).stdout, /Ready to review[^]*Not tested[^]*\$0\./);
    await cli.run(["code", "--session", name], ["/apply"]);
    assert.deepEqual([cli.read("a.txt"), (await cli.list())[0].state], ["two\n", "done"]);
  });

  it("take the flags of run, and wait for an answer until one is given", async () => {
    const cli = await start({ Fix: [run("node -p 6*7"), edit("one", "two")] });
    const name = await cli.add("--no-sandbox", "--effort", "low", "--patch", "out.patch", "--session", "mine", "Fix");
    await cli.run(["task", "wait"]);
    await cli.run(["code", "--session", name], ["/cost"]);
    assert.deepEqual([name, (await cli.list())[0].state], ["mine", "needs-you"]);
    await cli.run(["code", "--session", name], ["y"]);
    assert.match(cli.read("out.patch"), /^\+two$/m);
    assert.deepEqual(
      cli.sim.requests.map(({ body }) => body.reasoning_effort),
      ["low", "low", "low"],
    );
    await untilNoRunner(cli.home);
  });

  it("are not listed as green once another's apply has outdated that", async () => {
    const cli = await start({ One: [edit("one", "two")], Two: [edit("one", "two too")] });
    await Promise.all(["One", "Two"].map((it) => cli.add("--check", "grep -q two a.txt", "--session", it, it)));
    await cli.run(["task", "wait"]);
    const verdict = async () => (await cli.list()).find(({ name }) => name === "Two").verdict;
    assert.equal(await verdict(), "proven");
    await cli.run(["code", "--session", "One"], ["/apply"]);
    assert.equal(await verdict(), "untested");
  });

  it("are not listed as green once the user has changed a file", async () => {
    const cli = await start({ One: [edit("one", "two")] });
    await cli.add("--check", "grep -q two a.txt && test ! -e b.txt", "One");
    await cli.run(["task", "wait"]);
    assert.equal((await cli.list())[0].verdict, "proven");
    fs.writeFileSync(`${cli.root}/b.txt`, "");
    assert.equal((await cli.list())[0].verdict, "untested");
  });

  it("refuse what cannot be a task, or is none", async () => {
    const cli = await start({});
    const attempts = [
      ["add", "/cost"],
      ["add", "--no-session", "Fix"],
      ["cancel", "nothing"],
    ];
    const results = await Promise.all(attempts.map((args) => cli.run(["task", ...args])));
    assert.deepEqual(
      results.map(({ status, stdout }) => [status, stdout]),
      attempts.map(() => [1, ""]),
    );
    assert.deepEqual(await cli.list(), []);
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
    assert.deepEqual([status, JSON.parse(stdout).answer, runnersOf(cli.home)], [0, "Done late.", []]);
  });
});
