import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { holdAfter } from "../../simulator";
import { builtPackage, scratchCli } from "../../support/cli";
import { scratchFolder } from "../../support/scratch";
import { commitEverything, git, GIT_ENV } from "../features/shell/support";

/** The CLI on a real pseudo-terminal, by way of util-linux's `script`. */
function onTerminal(cli, args, env = {}) {
  const running = cli.spawnIn(
    "script",
    ["-qefc", `stty cols 100; "${process.execPath}" "${cli.script}" ${args}`, "/dev/null"],
    { TERM: "xterm", ...env },
  );
  return { ...running, type: (text) => running.child.stdin.write(text) };
}

/** An environment in which `Date.now` moves only when the test says so. */
function clock() {
  const folder = scratchFolder({
    passed: "0",
    // Through a handle that stays open, since the library that locks files asks the time whenever one is closed.
    "clock.cjs": `const fs = require("fs"), start = Date.now(), file = fs.openSync(__dirname + "/passed"), bytes = Buffer.alloc(20);
      Date.now = () => start + Number(bytes.toString("utf8", 0, fs.readSync(file, bytes, 0, 20, 0)));`,
  });
  const advance = (ms) => fs.writeFileSync(path.join(folder, "passed"), String(ms));
  return { env: { NODE_OPTIONS: `--require ${folder}/clock.cjs` }, advance };
}

describe("the CLI on a terminal", () => {
  before(function () {
    if (/util-linux/.test(spawnSync("script", ["--version"], { encoding: "utf8" }).stdout)) return builtPackage();
    console.log("Skipped: the terminal tests need util-linux's `script`.");
    this.skip();
  });

  it("runs commands in the sandbox unless told not to, and rings for a question but not for a short turn", async () => {
    const cli = await scratchCli();
    const touch = { calls: [{ name: "run_command", args: { command: "touch made" } }] };
    cli.sim.reply(touch, "All done.", touch);
    const confined = onTerminal(cli, "code", clock().env);
    await confined.printed(/›/);
    confined.type("go\r");
    await confined.printed(/All done.*\$\d/s);
    confined.type("/exit\r");
    const { stdout } = await confined.ended;
    assert.deepEqual(
      [/Your choice/.test(stdout), stdout.includes("\x07"), fs.readdirSync(cli.root)],
      [false, false, []],
    );
    const direct = onTerminal(cli, "code --new --no-sandbox");
    await direct.printed(/›/);
    direct.type("go\r");
    await direct.printed(/Your choice/);
    assert.ok(direct.seen.stdout.includes("\x07"));
  });

  it("gives the prompt back while the checks run, and prints the verdict when it comes", async () => {
    const cli = await scratchCli({ files: { Makefile: "test:\n\t@sleep 0.3; test -e made\n" } });
    cli.sim.reply({ calls: [{ name: "write_file", args: { path: "made", content: "" } }] }, "All done.");
    const terminal = onTerminal(cli, "code");
    await terminal.printed(/›/);
    terminal.type("go\r");
    await terminal.printed(/Checking….*\/apply writes.*Proven/s);
  });

  it("shows a clash as the chat opens, and merges it in $EDITOR", async () => {
    const cli = await scratchCli({ files: { "a.txt": "one\n" } });
    cli.sim.reply({ calls: [{ name: "edit_file", args: { path: "a.txt", search: "one", replace: "two" } }] }, "Done.");
    await cli.run(["run", "--session", "work", "go"]);
    fs.writeFileSync(path.join(cli.root, "a.txt"), "mine\n");
    const { type, printed } = onTerminal(cli, "code --session work", { EDITOR: "test -f a.txt && sed -i '/^[<=>]/d'" });
    await printed(/a\.txt has changed at line 1.*\/merge.*›/s);
    type("/merge\r");
    await printed(/a\.txt is merged.*›/s);
    type("/apply\r");
    await printed(/\/apply\r.*Applied/s);
    assert.equal(cli.read("a.txt"), "mine\ntwo\n");
  });

  it("rings when a long turn ends", async () => {
    const [cli, hold, { env, advance }] = [await scratchCli(), holdAfter(2), clock()];
    cli.sim.reply({ text: "That took a while.", hold });
    const { type, printed, seen } = onTerminal(cli, "code", env);
    await printed(/›/);
    type("go\r");
    await hold.reached;
    assert.ok(!seen.stdout.includes("\x07"));
    advance(31_000);
    hold.release();
    await printed({ test: (text) => text.includes("\x07") });
  });

  it("completes with Tab, takes a paste as one message, stops on Esc and leaves on /exit", async () => {
    const cli = await scratchCli();
    const hold = holdAfter(2);
    cli.sim.reply({ text: "Never ends.", hold });
    const { type, printed, ended } = onTerminal(cli, "code");
    await printed(/Reasonix Pair \d.*›/s);
    type("/statu\t");
    await printed(/\/status/);
    type("\r");
    await printed(/Pending files/);
    type("\x1b[200~line one\rline two\x1b[201~\r");
    await hold.reached;
    assert.equal(cli.sim.requests[0].lastText, "line one\nline two");
    type("\x1b");
    await printed(/Stopped\./);
    type("/exit\r");
    assert.equal((await ended).status, 0);
  });

  it("keeps `yes 1` a message while an approval waits for its y", async () => {
    const cli = await scratchCli();
    cli.sim.reply({ calls: [{ name: "run_command", args: { command: "touch made" } }] }, "All done.");
    const { type, printed } = onTerminal(cli, "code --no-sandbox");
    await printed(/›/);
    type("go\r");
    await printed(/Your choice/);
    type("yes 1\r");
    await printed(/yes 1.*Your choice/s);
    assert.deepEqual(fs.readdirSync(cli.root), []);
    type("y\r");
    await printed(/All done/);
    assert.deepEqual([fs.readdirSync(cli.root), cli.sim.requests[1].lastText], [["made"], "yes 1"]);
  });

  it("lets files be ticked off a commit by their numbers", async () => {
    const cli = await scratchCli({ files: { a: "" } });
    commitEverything(cli.root);
    for (const name of ["b", "c"]) fs.writeFileSync(path.join(cli.root, name), "");
    const env = Object.fromEntries(Object.entries(GIT_ENV).filter(([name]) => name.startsWith("GIT_")));
    const { type, printed } = onTerminal(cli, "code", env);
    type("/commit\r");
    await printed(/Numbers tick or untick/);
    type("1\r");
    await printed(/1 \[ \] A b.*Numbers tick/s);
    type("\r");
    await printed(/Enter keeps it/);
    type("Only c\r");
    await printed(/Left out: b/);
    assert.equal(git(cli.root, "show", "--format=%s", "--name-only"), "Only c\n\nc");
  });

  it("drops half of a key on Esc, and keeps what was typed before the first prompt", async () => {
    const cli = await scratchCli();
    const { type, printed, ended } = onTerminal(cli, "code");
    type("/setup\r");
    await printed(/Enter alone skips/);
    type("sk-half\x1b");
    await printed(/Enter alone skips.*\n.*›/s);
    type("/exit\r");
    assert.ok(!(await ended).stdout.includes("sk-half"));
  });

  it("prints a command's output as it is", async () => {
    const cli = await scratchCli({ files: { notes: "a `b` **c**\n" } });
    const { type, printed } = onTerminal(cli, "code");
    await printed(/›/);
    type("!cat notes\r");
    await printed(/a `b` \*\*c\*\*/);
  });

  it("goes on after Ctrl+Z and fg", async () => {
    const cli = await scratchCli();
    const env = { TERM: "xterm", PS1: "shell> " };
    const { child, printed } = cli.spawnIn("script", ["-qefc", "bash --norc -i", "/dev/null"], env);
    const steps = [
      [/shell> /, `"${process.execPath}" "${cli.script}" code\r`],
      [/›/, "\x1a"],
      [/Stopped.*shell> /s, "fg\r"],
      [/Stopped.*›/s, "/status\r"],
      [/Pending files/, "/exit\r"],
      [/Pending files.*shell> /s, "exit\r"],
    ];
    for (const [pattern, keys] of steps) {
      await printed(pattern);
      child.stdin.write(keys);
    }
  });

  it("setup checks the key without echoing it, and stores it for its owner only", async () => {
    const cli = await scratchCli();
    const { type, printed, ended } = onTerminal(cli, "setup", { DEEPSEEK_API_KEY: "" });
    await printed(/Enter alone skips/);
    type(`${cli.sim.apiKey}\r`);
    await printed(/Your choice/);
    type("2\r");
    assert.ok(!(await ended).stdout.includes(cli.sim.apiKey));
    const file = path.join(cli.home, "config.json");
    assert.deepEqual(JSON.parse(cli.read(file)), {
      apiKey: cli.sim.apiKey,
      pair: { model: "deepseek-flash", harvest: true, branches: 1 },
    });
    assert.equal(fs.statSync(file).mode & 0o777, 0o600);
  });
});
