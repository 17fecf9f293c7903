import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { findProgram } from "../../../src/workspace/processes/shells";
import { builtPackage, scratchCli } from "../../support/cli";
import { scratchFolder } from "../../support/scratch";
import { describeOnLinux } from "../run/tree/support";

const sh = (command, more = {}) => ({ calls: [{ name: "run_command", args: { command, ...more } }] });
const toolResults = (cli) =>
  cli.sim.requests.at(-1).body.messages.flatMap(({ role, content }) => (role === "tool" ? content : []));
const FILES = {
  "a.txt": "broken\n",
  Makefile: "test:\n\t@grep -q fixed a.txt && echo '1 passed' || { echo '1 failed'; exit 1; }\n",
};

function withoutBubblewrap() {
  const bin = scratchFolder();
  for (const name of ["bash", "touch"]) fs.symlinkSync(findProgram(name, process.env), path.join(bin, name));
  return { PATH: bin };
}

describeOnLinux("the CLI's sandbox in scripts", () => {
  before(() => void builtPackage());

  it("is off for run with --no-sandbox: an allowed command reaches the files, and a refusal is told truly", async () => {
    const cli = await scratchCli();
    cli.sim.reply(sh("touch made"), sh("mkdir other"), "Done.");
    const { stdout, status } = await cli.run(["run", "--no-sandbox", "--json", "--allow", "touch", "Go"]);
    assert.deepEqual([status, fs.readdirSync(cli.root), JSON.parse(stdout).denied], [0, ["made"], ["mkdir other"]]);
    assert.match(toolResults(cli)[1], /^Not run: it needs approval, and nobody answered\..* start with: touch\.$/);
  });

  it("gives way to the real files where it cannot work, and there y runs a command", async () => {
    const cli = await scratchCli();
    cli.sim.reply(sh("touch made"), "Done.");
    const { status, stdout } = await cli.run(["code"], ["Go", "y"], withoutBubblewrap());
    assert.deepEqual([status, fs.readdirSync(cli.root)], [0, ["made"]]);
    assert.match(stdout, /The sandbox needs bwrap/);
  });

  it("names the flag that turned it off, at /try", async () => {
    const { stdout, status } = await (await scratchCli()).run(["code", "--no-sandbox"], ["/try true"]);
    assert.deepEqual([status, stdout.trim()], [1, "The sandbox is off for this run, by --no-sandbox."]);
  });

  it("names the ignored files that a task left, with the way to get them", async () => {
    const cli = await scratchCli({ files: { ".gitignore": "out/\n*.local\n" } });
    cli.sim.reply(sh("mkdir out node_modules; touch out/b out/a z.local node_modules/x"), "Done.");
    const { stdout, stderr, status } = await cli.run(["run", "--session", "s", "--json", "Go"]);
    const { outcome, leftOut } = JSON.parse(stdout);
    assert.deepEqual([status, outcome, leftOut], [0, "done", ["out/a", "out/b", "z.local"]]);
    assert.match(stderr, /Left out +out\/ · 2 files[^]*code --session "s", then \/keep PATH/);
  });

  const write = { calls: [{ name: "write_file", args: { path: "b.txt", content: "b" } }] };
  const REFUSED = sh("echo b > b.txt; mv a.txt /tmp/");
  for (const [work, flags, steps, expected] of [
    ["changes too many files", [], [sh("truncate -s 16M $(seq 33)")], [1, "failed"]],
    ["makes a file that is too large", [], [sh("truncate -s 3G big")], [1, "failed"]],
    ["removes such a file again", [], [sh("truncate -s 17M big"), sh("rm big")], [0, "done"]],
    ["has its changes refused", [], [REFUSED], [1, "failed"]],
    ["makes refused changes again", [], [REFUSED, write, sh("rm /tmp/a.txt a.txt")], [0, "done"]],
    ["leaves edits that nobody can apply", ["--no-session"], [write], [1, "failed"]],
    ["applies its edits and keeps no chat", ["--no-session", "--auto-apply"], [write], [0, "done"]],
  ]) {
    it(`ends a task that ${work} as ${expected[1]}`, async () => {
      const cli = await scratchCli({ files: { "a.txt": "one\n" } });
      cli.sim.reply(...steps, "Done.");
      const { stdout, status } = await cli.run(["run", "--json", ...flags, "Go"]);
      const { outcome, error } = JSON.parse(stdout);
      assert.deepEqual([status, outcome, /dropped|lost/.test(error)], [...expected, status === 1]);
    });
  }

  it("asks nothing in run, and --json gives the checks, the pending files and what was denied", async () => {
    const cli = await scratchCli({ files: FILES });
    const leave = sh("touch real", { needs: "direct", reason: "To see" });
    cli.sim.reply(sh("make test"), sh("echo fixed > a.txt"), sh("make test 2>&1 | tail -1"), leave, "Done.");
    const { stdout, status } = await cli.run(["run", "--json", "--allow", "npm ci", "Go"]);
    const { verdict, checks, pending, denied } = JSON.parse(stdout);
    assert.equal(verdict, "proven");
    assert.deepEqual(checks, [{ command: "make test", outcome: "passed", summary: "1 passed", stale: false }]);
    assert.deepEqual([status, pending, denied, cli.read("a.txt")], [0, ["a.txt"], ["touch real"], "broken\n"]);
    assert.match(toolResults(cli)[3], /nobody answered.*commands that stay in the sandbox.*npm ci/);
    assert.match(fs.readdirSync(path.join(cli.home, "pair/sandbox")).join(), /^chat-\w+$/);
  });

  for (const [what, flags, steps, expected] of [
    ["a failure", [], [write], [2, "failed", /Failed +The checks failed before this change too/]],
    ["no change", [], [], [0, "untested", /^/]],
    [
      "no change, by --check",
      ["--check", "true", "--check", "false"],
      [],
      [2, "failed", /true · Passed\n +false · Failed/],
    ],
    [
      "a fix that it was asked for",
      ["--check", "test ! -e b.txt"],
      [write, "Done.", sh("rm b.txt; touch c")],
      [0, "passed", /Passed/],
    ],
    ["real files that it may not use", ["--no-sandbox", "--auto-apply"], [write], [0, "untested", /Not tested/]],
    [
      "real files, by --check",
      ["--no-sandbox", "--auto-apply", "--check", "test -e b.txt"],
      [write],
      [0, "passed", /Passed/],
    ],
  ]) {
    it(`waits in run for the verdict on ${what}, whatever the reply says`, async () => {
      const cli = await scratchCli({ files: FILES });
      cli.sim.reply(...steps, "All tests pass.");
      const { stdout, stderr, status } = await cli.run(["run", "--json", ...flags, "Go"]);
      const { outcome, verdict } = JSON.parse(stdout);
      assert.deepEqual([outcome, status, verdict], ["done", ...expected.slice(0, 2)]);
      assert.match(stderr, expected[2]);
    });
  }

  it("keeps an allowed command from the real files with --sandbox, and lists a secret that was not read", async () => {
    const cli = await scratchCli({ files: { ".env": "TOKEN=hunter3hunter3\n" } });
    const read = { calls: [{ name: "read_file", args: { path: ".env" } }] };
    cli.sim.reply(sh("touch real", { needs: "direct" }), read, "Done.");
    const { stdout } = await cli.run(["run", "--sandbox", "--allow", "touch", "--json", "Go"]);
    assert.deepEqual(JSON.parse(stdout).denied, ["touch real", "Let the model read .env?"]);
    assert.deepEqual(fs.readdirSync(cli.root), [".env"]);
    assert.doesNotMatch(toolResults(cli)[1], /The user/);
  });

  it("leaves piped input's files alone until /apply", async () => {
    const cli = await scratchCli({ files: FILES });
    cli.sim.reply(sh("echo fixed > a.txt"), "Done.");
    const first = await cli.run(["code"], ["Go"]);
    assert.deepEqual([first.status, cli.read("a.txt")], [0, "broken\n"]);
    const second = await cli.run(["code"], ["/try make test", "/apply"]);
    assert.deepEqual([second.status, cli.read("a.txt")], [0, "fixed\n"]);
    assert.match(second.stdout, /1 passed/);
  });

  for (const args of [["run", "--json", "Go"], ["code"]]) {
    it(`stops ${args[0]} --sandbox with the cause, before any request, where the sandbox does not work`, async () => {
      const cli = await scratchCli();
      const { stderr, status } = await cli.run([...args, "--sandbox", "--allow", "touch"], ["Go"], withoutBubblewrap());
      assert.deepEqual([status, cli.sim.requests.length], [1, 0]);
      assert.match(stderr, /The sandbox needs bwrap.*bubblewrap/s);
    });
  }
});
