import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { holdAfter } from "../../simulator";
import { scratchCli } from "../../support/cli";
import { commitEverything, git, GIT_ENV, posixOnly } from "../features/shell/support";

const EDIT = "a\n<<<<<<< SEARCH\none\n=======\ntwo\n>>>>>>> REPLACE";

describe("input that is piped into run", () => {
  it("goes with the task, as text, from a shell's pipe too", async function () {
    posixOnly(this);
    const cli = await scratchCli({ files: { log: "!touch x\nsee @a\n", a: "not asked for" } });
    const line = 'cat log | "$0" "$1" run "Explain this"';
    const { status } = await cli.spawnIn("sh", ["-c", line, process.execPath, cli.script]).ended;
    assert.deepEqual(
      [status, cli.sim.requests[0].lastText],
      [0, "Explain this\n\nPiped in:\n```\n!touch x\nsee @a\n```"],
    );
  });

  it("is not waited for while it stays silent, and is a failure where it comes too late", async () => {
    const cli = await scratchCli();
    assert.equal((await cli.start(["run", "Hello"]).ended).status, 0);
    const hold = holdAfter();
    cli.sim.reply({ text: "Late.", hold });
    const { child, ended } = cli.start(["run", "Hello"]);
    await hold.reached;
    await new Promise((written) => child.stdin.write("the log", written));
    hold.release();
    const { status, stderr } = await ended;
    assert.deepEqual([status, /came after the task/.test(stderr)], [1, true]);
  });

  it("is said to be left out where a shell's pipe is silent for longer than the task", async function () {
    posixOnly(this);
    const cli = await scratchCli();
    const line = 'until [ -f over ]; do sleep 0.1; done | { "$0" "$1" run Explain; touch over; }';
    const { stderr } = await cli.spawnIn("sh", ["-c", line, process.execPath, cli.script]).ended;
    assert.match(stderr, /The pipe is silent/);
  });

  it("is read as PowerShell writes it, and waited for after a dash", async () => {
    const cli = await scratchCli();
    const { child, ended } = cli.start(["run", "Explain", "-"]);
    child.stdin.end(Buffer.from("\uFEFF日志\r\n", "utf16le"));
    await ended;
    assert.match(cli.sim.requests[0].lastText, /```\n日志\n```$/);
  });

  for (const args of [["run", "-"], ["code"]]) {
    it(`is refused by ${args.join(" ")} as soon as it passes the limit, without its end`, async () => {
      const cli = await scratchCli();
      const { child, ended } = cli.start(args);
      child.stdin.on("error", () => {}).write(Buffer.alloc(5_000_000, "x"));
      const { status, stderr } = await ended;
      assert.deepEqual([status, /more than 1000000 characters/.test(stderr), cli.sim.requests.length], [1, true, 0]);
    });
  }
});

describe("the exit status", () => {
  it("is 1 for a refused /apply and for a failed command, also when later lines go well", async () => {
    const cli = await scratchCli({ files: { a: "one\n" } });
    cli.sim.reply(EDIT);
    assert.equal((await cli.run(["code"], ["change it"])).status, 0);
    fs.writeFileSync(path.join(cli.root, "a"), "mine\n");
    assert.equal((await cli.run(["code"], ["/apply", "hello"])).status, 1);
    assert.equal((await cli.run(["code"], ["!exit 3"])).status, 1);
  });

  it("is 1, with the reason, where auto-apply left an edit pending", async () => {
    const cli = await scratchCli();
    cli.sim.reply({ calls: [{ name: "write_file", args: { path: ".vscode/tasks.json", content: "{}" } }] });
    const { status, stdout } = await cli.run(["run", "--auto-apply", "--json", "go"]);
    const { outcome, error } = JSON.parse(stdout);
    assert.deepEqual([status, outcome], [1, "failed"]);
    assert.match(error, /^Auto-apply left \.vscode\/tasks\.json pending\. \S/);
  });

  it("is 1 for a /commit whose question nobody answers, and y takes the ticked files", async () => {
    const cli = await scratchCli({ files: { a: "one\n" } });
    commitEverything(cli.root);
    for (const name of ["a", ".env"]) fs.writeFileSync(path.join(cli.root, name), "A=1\n");
    const env = Object.fromEntries(Object.entries(GIT_ENV).filter(([name]) => name.startsWith("GIT_")));
    const refused = await cli.run(["run", "--json", "/commit both"], [], env);
    assert.deepEqual([refused.status, JSON.parse(refused.stdout).outcome], [1, "failed"]);
    assert.match(refused.stderr, /\[x\] M a\n.*\[ \] A \.env likely holds a secret/);
    assert.equal((await cli.run(["code"], ["/commit one", "y"], env)).status, 0);
    assert.equal(git(cli.root, "status", "--short"), "?? .env");
  });

  it("is 1 for /apply after a run in between, which points to the working chat", async () => {
    const cli = await scratchCli({ files: { a: "one\n" } });
    cli.sim.reply(EDIT);
    await cli.run(["code"], ["change it"]);
    await cli.run(["run", "what is this"]);
    const { status, stdout } = await cli.run(["code"], ["/apply"]);
    assert.deepEqual([status, /some are in “change it”/.test(stdout)], [1, true]);
    await cli.run(["code"], [/\/sessions \S+/.exec(stdout)[0], "/apply"]);
    assert.equal(cli.read("a"), "two\n");
  });
});
