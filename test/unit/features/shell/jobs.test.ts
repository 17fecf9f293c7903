import assert from "node:assert/strict";
import { Jobs, MAX_RUNNING_JOBS } from "../../../../src/features/shell/jobs";
import { runInShell } from "../../../../src/features/shell/output";
import { runChild } from "../../../../src/workspace/processes/child";
import { chooseShell } from "../../../../src/workspace/processes/shells";
import { Mask } from "../../../../src/workspace/secrets/mask";
import { startOnRealFiles } from "../../../support/chat";
import { afterTest } from "../../../support/scratch";
import { call, exists, isRunning, posixOnly, project, TREE, treePids, turn, until } from "./support";

const SERVER = `const server = require("http").createServer((request, response) => { console.log("GET " + request.url); response.end("hi"); });
server.listen(0, "127.0.0.1", () => console.log("http://127.0.0.1:" + server.address().port));`;

describe("background jobs", () => {
  before(function () {
    posixOnly(this);
  });

  it("starts a dev server, reads what is new, and stops it", async () => {
    const h = await startOnRealFiles({ files: { "server.js": SERVER }, answer: "yes" });
    const started = await turn(h, call("run_background", { command: "node server.js", waitSec: 100 }));
    assert.match(started, /\[job 1: running\]\nTools: job_output/);
    const url = started.split("\n")[0]!;
    assert.equal(await (await fetch(`${url}/page`)).text(), "hi");
    assert.equal(await turn(h, call("job_output", { jobId: 1 })), "GET /page\n[job 1: running]");
    assert.equal(await turn(h, call("job_output", { jobId: 1 })), "[job 1: running]");
    assert.match(await turn(h, call("job_output", { jobId: 1, since: 0, tailLines: 1 })), /^GET \/page\n.*all 2 lines/);
    assert.equal(await turn(h, call("list_jobs", {})), "job 1: running: node server.js");
    assert.equal(await turn(h, call("stop_job", { jobId: 1 })), "[job 1: stopped]");
    await assert.rejects(fetch(url));
    assert.match(await turn(h, call("job_output", { jobId: 9 })), /no job 9/);
  });

  it("waits for a job's end when asked to, in other agents' words too", async () => {
    const h = await startOnRealFiles({ answer: "yes" });
    for (const [index, wait] of [{ waitSec: 100 }, { wait: true, timeout_ms: 100_000 }, { block: true }].entries()) {
      await turn(h, call("run_background", { command: `sleep 0.5; echo built ${index}`, waitSec: 0 }));
      assert.match(await turn(h, call("job_output", { job_id: index + 1, ...wait })), /\[job \d: exit 0/);
    }
  });

  it("asks like any command, and reports a job that fails at once", async () => {
    const h = await startOnRealFiles();
    await turn(h, call("run_background", { command: "touch x" }));
    assert.ok(!exists(h, "x"));
    h.answer = "yes";
    assert.equal(
      await turn(h, call("run_background", { command: "echo no; exit 3", waitSec: 100 })),
      "no\n[job 1: exit 3]",
    );
  });

  it("lists, shows and stops jobs with /jobs, and tells the model", async () => {
    const h = await startOnRealFiles({ root: project(TREE), answer: "yes" });
    await turn(h, call("run_background", { command: "./tree.sh", waitSec: 0 }));
    const pids = await treePids(h.root);
    await h.send("/jobs");
    const [row] = h.items("card").at(-1).rows;
    assert.deepEqual([row.label, row.detail], ["1: ./tree.sh", "Running"]);
    assert.equal(h.state().shell.runningJobs, 1);
    for (const { intent } of row.actions) await h.chat.dispatch(intent);
    assert.deepEqual(
      [h.items("card").map(({ rows }) => rows[0].detail), h.state().shell.runningJobs],
      [["Stopped"], 0],
    );
    assert.equal(h.opened.at(-1).text, "started\n");
    assert.deepEqual(pids.filter(isRunning), []);
    await h.send("And now?");
    assert.match(h.sent(), /The user stopped job 1/);
  });

  it("Stop ends the jobs of its turn, and closing the chat ends the rest", async () => {
    const h = await startOnRealFiles({ root: project(TREE), answer: "yes" });
    await turn(h, call("run_background", { command: "./tree.sh", waitSec: 0 }));
    const earlier = await treePids(h.root);
    h.sim.reply(
      call("run_background", { command: "echo $$ > pid; sleep 300", waitSec: 0 }),
      call("run_command", { command: "sleep 300" }),
    );
    const running = h.send("Another");
    await h.until(() => h.items("tool").length === 3);
    const pid = Number(await until(() => exists(h, "pid") && h.read("pid")));
    await h.stop();
    await running;
    assert.deepEqual([isRunning(pid), earlier.every(isRunning)], [false, true]);
    await h.chat.dispose();
    assert.deepEqual(earlier.filter(isRunning), []);
  });

  it("refuses a job past the limit", () => {
    const jobs = new Jobs();
    afterTest(() => jobs.stopAfter());
    const launch = {
      shell: chooseShell("sh", process.env),
      command: "sleep 300",
      cwd: "/",
      env: { PATH: process.env.PATH! },
      mask: new Mask(),
    };
    const permit = { run: async (options) => ({ ending: await runInShell(launch, options, runChild), remarks: [] }) };
    for (let count = 0; count < MAX_RUNNING_JOBS; count++) jobs.start("sleep", permit);
    assert.throws(() => jobs.start("sleep", permit), /16 jobs are running/);
  });
});
