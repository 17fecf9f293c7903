import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { holdAfter } from "../../simulator";
import { startChat } from "../../support/chat";
import { builtPackage, scratchCli } from "../../support/cli";
import { storedFiles } from "../../support/stored";

const files = { "a.txt": "one\n" };
const EDIT = "Changing it.\n\na.txt\n<<<<<<< SEARCH\none\n=======\ntwo\n>>>>>>> REPLACE\n\nThat is all.";
const touch = (name) => ({ calls: [{ name: "run_command", args: { command: `touch ${name}` } }] });

describe("the CLI with piped input", () => {
  before(builtPackage);

  it("asks, shows the diff, applies in a later run, and goes on cached", async () => {
    const cli = await scratchCli({ files });
    cli.sim.reply({ calls: [{ name: "read_file", args: { path: "a.txt" } }] }, { text: EDIT, chunkSize: 4, paceMs: 5 });
    const first = await cli.run(["code"], ["make it two"]);
    assert.match(first.stdout, /● read_file a\.txt\nChanging it\.\n+That is all\.\n.*-one\n\+two.*\/apply writes/s);
    assert.doesNotMatch(first.stdout, /SEARCH/);
    assert.deepEqual([first.status, cli.read("a.txt")], [0, "one\n"]);
    const second = await cli.run(["code", cli.root], ["/apply", "thanks"]);
    assert.match(second.stdout, /Proposed a\.txt \+1 -1.*Applied a\.txt/s);
    assert.equal(cli.read("a.txt"), "two\n");
    assert.ok(cli.sim.requests[2].extendsPrevious && cli.sim.requests[2].usage.prompt_cache_hit_tokens > 0);
  });

  it("takes only y or n as an answer; any other line is no, and stays input", async () => {
    const cli = await scratchCli();
    cli.sim.reply(touch("a"), "Ran.", touch("b"), "Denied.", touch("c"), "Denied.", "Hello.", touch("d"));
    await cli.run(["code", "--no-sandbox"], ["first", "y", "second", "n", "third", "yes please", "fourth"]);
    assert.deepEqual(fs.readdirSync(cli.root), ["a"]);
    assert.equal(cli.sim.requests[6].lastText, "yes please");
  });

  it("goes on with a chat that holds only a command's output, or that /new began", async () => {
    const cli = await scratchCli();
    for (const line of ["!echo $((6 * 7))", "what was it?", "/new", "afresh"]) await cli.run(["code"], [line]);
    const [first, second] = cli.sim.requests.map(({ body }) => JSON.stringify(body.messages));
    assert.match(first, /\\n42/);
    assert.doesNotMatch(second, /what was it/);
  });

  it("never runs a task from stdin as a command", async () => {
    const cli = await scratchCli();
    await cli.run(["run", "-"], ["!touch made"]);
    assert.deepEqual([fs.readdirSync(cli.root), cli.sim.requests[0].lastText], [[], "!touch made\n"]);
  });

  it("fails when another window holds the chat", async () => {
    const cli = await scratchCli();
    const hold = holdAfter(1);
    cli.sim.reply({ text: "Slow.", hold });
    void (await startChat({ root: cli.root, home: cli.home, sim: cli.sim, name: "held" })).send("go");
    await hold.reached;
    assert.equal((await cli.run(["code", "--session", "held"], ["hello"])).status, 1);
  });

  it("lets --allow answer for a command, and stops reading at /exit", async () => {
    const cli = await scratchCli();
    cli.sim.reply(touch("a"));
    await cli.run(["code", "--no-sandbox", "--allow", "touch a"], ["go", "/exit", "never sent"]);
    assert.deepEqual([fs.readdirSync(cli.root), cli.sim.requests.length], [["a"], 2]);
  });

  it("shares a chat with the editor, both ways, cached", async () => {
    const cli = await scratchCli();
    await cli.run(["code", "--session", "both"], ["from the terminal"]);
    const editor = await startChat({ root: cli.root, home: cli.home, sim: cli.sim, name: "both" });
    await editor.send("from the editor");
    await cli.run(["code"], ["back again"]);
    assert.deepEqual(
      cli.sim.requests.map((request) => request.parent),
      [undefined, 0, 1],
    );
    assert.match((await cli.run(["sessions"])).stdout, /both .* from the terminal/);
  });

  it("chats without file tools by default, and stores nothing with --no-session", async () => {
    const cli = await scratchCli();
    await cli.run(["--no-session"], ["hi"]);
    await cli.run(["chat", "--no-session"], ["again"]);
    assert.doesNotMatch(cli.sim.requests[0].raw, /read_file/);
    assert.doesNotMatch(cli.sim.requests[1].raw, /"hi"/);
    assert.ok(!fs.existsSync(path.join(cli.home, "pair/chats")));
  });

  it("finds Reasonix's chat by --session", async () => {
    const cli = await scratchCli({
      homeFiles: { "sessions/old_one.jsonl": '{"role":"user","content":"from 0.11"}\n' },
    });
    await cli.run(["chat", "--session", "old one"], ["hi"]);
    assert.match(cli.sim.requests[0].raw, /from 0\.11/);
  });

  it("ranks flags over the config, and --no-config leaves it out", async () => {
    const cli = await scratchCli({ homeFiles: { "config.json": '{"preset":"max"}' } });
    for (const flags of [[], ["--no-config"], ["--model", "deepseek-chat"]]) await cli.run(["run", "hi", ...flags]);
    assert.deepEqual(
      cli.sim.requests.map(({ body }) => body.model),
      ["deepseek-v4-pro", "deepseek-flash", "deepseek-flash"],
    );
    const status = async (...flags) => (await cli.run(["code", "--new", ...flags], ["/status"])).stdout;
    assert.match(
      await status("--preset", "smart", "--branch", "2", "--enable-thinking"),
      /flash · max effort · harvest · 2 branches\n.*guided/,
    );
    assert.doesNotMatch(await status("--preset", "smart", "--no-harvest"), /harvest/);
  });

  it("run prints the answer to stdout and all else to stderr", async () => {
    const cli = await scratchCli({ files });
    cli.sim.reply({ reasoning: "Hm.", calls: [{ name: "read_file", args: { path: "a.txt" } }] }, "It says one.");
    const { stdout, stderr, status } = await cli.run(["run", "what is in a.txt?"]);
    assert.deepEqual([stdout, status], ["It says one.\n", 0]);
    assert.match(stderr, /read_file a\.txt.*\$0\.\d+/s);
  });

  it("run leaves no part of a stream that broke off in stdout", async () => {
    const cli = await scratchCli({ files });
    const hold = holdAfter(20);
    cli.sim.reply(
      { text: "A first try, which the network then cuts short.", fault: "cut", faultAfter: 30, hold },
      "Whole.",
    );
    const running = cli.run(["run", "say something"]);
    // Long enough for a frame of the reply to be drawn.
    await hold.reached.then(() => sleep(200));
    hold.release();
    assert.equal((await running).stdout, "Whole.\n");
  });

  it("run --json gives one object, and a failure is non-zero", async () => {
    const cli = await scratchCli({ files });
    cli.sim.reply(EDIT, { fault: 402 });
    const done = JSON.parse((await cli.run(["run", "-", "--json"], ["edit it"])).stdout);
    assert.deepEqual([done.outcome, done.pending, done.usage.calls], ["done", ["a.txt"], 1]);
    assert.ok(Math.abs(done.costUsd - cli.sim.costUsd) < 1e-12);
    const failed = await cli.run(["run", "hi", "--json"]);
    assert.deepEqual([failed.status, JSON.parse(failed.stdout).outcome], [1, "failed"]);
    const keyless = await cli.run(["run", "hi"], [], { DEEPSEEK_API_KEY: "" });
    assert.deepEqual([keyless.status, keyless.stdout], [1, ""]);
    assert.match(keyless.stderr, /no DeepSeek API key/);
  });

  it("names bad input and the way out", async () => {
    const cli = await scratchCli();
    for (const [args, message] of [
      [["code", "nowhere"], /nowhere is not a folder/],
      [["run", "x", "--branch", "99"], /from 2 to 8/],
      [["run", " "], /task is empty/],
      [["replay", "missing.jsonl"], /missing\.jsonl/],
      [["setup"], /needs a terminal/],
      [["cod"], /--help/],
    ]) {
      const { status, stderr } = await cli.run(args);
      assert.equal(status, 1);
      assert.match(stderr, message);
    }
  });

  it("colours a diff only where that is wanted, and lets no escape code through", async () => {
    const hostile = "\x1b]0;owned\x07\x1b[2J\x9b1A\rover";
    const cli = await scratchCli({
      files,
      script: ({ lastText }) =>
        lastText === "go"
          ? { text: `${hostile}\n${EDIT}`, calls: [{ name: "read_file", args: { path: hostile } }] }
          : "OK.",
    });
    const output = async (env) =>
      (await cli.run(["code", "--new"], ["go", "/sessions"], { FORCE_COLOR: "1", ...env })).stdout;
    assert.ok((await output({})).includes("\x1b[32m+two\x1b[0m"));
    for (const env of [{ NO_COLOR: "1" }, { REASONIX_UI: "plain" }])
      assert.doesNotMatch(await output(env), /[^\P{Cc}\n]/u);
  });

  it("writes a transcript that stats, replay and diff read without a key", async () => {
    const cli = await scratchCli();
    await cli.run(["run", "hi", "--transcript", "a.jsonl", "--enable-thinking"]);
    await cli.run(["run", "ho", "--transcript", "b.jsonl"]);
    const lines = cli
      .read("a.jsonl")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    assert.deepEqual(
      lines.filter((line) => line.usage && line.cost > 0 && line.prefixHash).map((line) => line.tag),
      ["THINK", undefined],
    );
    const keyless = async (...args) => (await cli.run(args, [], { DEEPSEEK_API_KEY: "" })).stdout;
    assert.match(await keyless("replay", "a.jsonl"), /<think>OK\.<\/think>/);
    assert.match(await keyless("stats", "a.jsonl"), /%/);
    assert.match(await keyless("stats"), /Today/);
    assert.match(await keyless("diff", "a.jsonl", "b.jsonl", "--md"), /\| --- \|/);
    await keyless("diff", "a.jsonl", "b.jsonl", "--md", "report.md");
    assert.match(cli.read("report.md"), /\| --- \|/);
  });

  it("lists the MCP catalogue, inspects a real server, and calls one by --mcp", async () => {
    const cli = await scratchCli();
    const spec = `all="${process.execPath}" "${path.resolve("node_modules/@modelcontextprotocol/server-everything/dist/index.js").replaceAll("\\", "/")}"`;
    assert.match((await cli.run(["mcp", "list"])).stdout, /filesystem/);
    assert.match((await cli.run(["mcp", "inspect", spec])).stdout, /echo/);
    cli.sim.reply({ calls: [{ name: "all_echo", args: { message: "ping" } }] });
    await cli.run(["run", "echo", "--mcp", spec, "--allow", "all_echo"]);
    assert.match(cli.sim.requests[1].lastText, /Echo: ping/);
  });

  it("after kill -9 during call 1 of 3, finished turns survive and each call has one result", async () => {
    const cli = await scratchCli();
    const calls = ["echo started; sleep 60", "touch b", "touch c"].map((command) => ({
      name: "run_command",
      args: { command },
    }));
    cli.sim.reply("A finished turn.", { calls });
    const running = cli.start(["code"]);
    running.child.stdin.write("one\ntwo\ny\n");
    await running.printed(/^started/m);
    running.child.kill("SIGKILL");
    await running.ended;
    assert.match((await cli.run(["code"], ["three"])).stdout, /did not finish/);
    assert.match(cli.sim.requests[2].raw, /A finished turn.*Outcome unknown.*Not run.*Not run/);
    assert.deepEqual([cli.sim.problems(), fs.readdirSync(cli.root)], [[], []]);
  });

  it("leaves no lock after Ctrl+C", async function () {
    if (process.platform === "win32") this.skip();
    const cli = await scratchCli();
    const hold = holdAfter(1);
    cli.sim.reply({ text: "Slow.", hold });
    const running = cli.start(["run", "hi"]);
    await hold.reached;
    running.child.kill("SIGINT");
    assert.notEqual((await running.ended).status, 0);
    assert.deepEqual(
      [...storedFiles(cli.home).keys()].filter((name) => name.endsWith(".lock")),
      [],
    );
  });

  it("loses no line when several processes write to one chat and one home", async () => {
    const cli = await scratchCli();
    const writers = ["a", "b", "c"].map((name) => Array.from({ length: 8 }, (_, n) => `${name}${n}`));
    const outputs = await Promise.all(writers.map((lines) => cli.run(["code", "--session", "shared"], lines)));
    const refused = outputs.flatMap(({ stdout }) => stdout.match(/busy in another/g) ?? []).length;
    const chat = await startChat({ root: cli.root, home: cli.home, sim: cli.sim, name: "shared" });
    assert.deepEqual([chat.items("user").length + refused, chat.notices()], [24, []]);
    assert.equal(cli.read(path.join(cli.home, "usage.jsonl")).trim().split("\n").length, cli.sim.requests.length);
    assert.ok(cli.sim.requests.every((request) => request.extendsPrevious));
  });

  it("names a full disk, and the chat goes on once there is room", async function () {
    if (process.platform === "win32") this.skip();
    const cli = await scratchCli();
    await cli.run(["run", "kept", "--session", "s"]);
    cli.sim.reply("word ".repeat(20_000));
    // A full disk sends no signal, and the lock's library would end the process for this one.
    const node = [process.execPath, "--import", 'data:text/javascript,process.on("SIGXFSZ", () => {})', cli.script];
    const limited = ["-c", 'ulimit -f 40; exec "$@"', "sh", ...node, "run", "long", "--session", "s"];
    const { stderr, status } = await cli.spawnIn("sh", limited, { NODE_COMPILE_CACHE: "" }).ended;
    assert.equal(status, 1);
    assert.match(stderr, /s\.jsonl could not be written/);
    assert.equal((await cli.run(["run", "on", "--session", "s"])).status, 0);
    assert.match(cli.sim.requests.at(-1).raw, /"kept".*"long".*"on"/);
  });
});
