import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { startChat } from "../../../support/chat";
import { untagged } from "../../../support/texts";
import { call, exists, isRunning, posixOnly, project, run, TREE, treePids, turn, until } from "../shell/support";

const PROJECT_FILE = ".reasonix/settings.json";
const settings = (hooks: object) => JSON.stringify({ hooks });
const withHooks = (hooks: object, files = {}, options = {}) =>
  startChat({
    root: project({ "a.txt": "one\n", ...files }),
    homeFiles: { "settings.json": settings(hooks) },
    ...options,
  });
const withProjectHooks = (hooks: object, options = {}) =>
  startChat({ files: { [PROJECT_FILE]: settings(hooks) }, ...options });
const envelopes = (h) =>
  h
    .read("log")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const warnings = (h) =>
  h
    .items("notice")
    .filter(({ level }) => level === "warning")
    .map(({ text }) => text);
const LOG = { command: "cat >> log" };
const BLOCK = "a.txt\n<<<<<<< SEARCH\none\n=======\ntwo\n>>>>>>> REPLACE";
const edit = call("edit_file", { path: "a.txt", search: "one", replace: "two" });

describe("hooks", () => {
  before(function () {
    posixOnly(this);
  });

  it("pins the envelope of each event", async () => {
    const h = await withHooks({ PreToolUse: [LOG], PostToolUse: [LOG], UserPromptSubmit: [LOG], Stop: [LOG] });
    const prompt = 'Say "$(touch x)"\n你好';
    h.sim.reply(call("use_tool", { name: "run_command", args: { command: "echo hi" } }), "Said.");
    await h.send(prompt);
    const tool = { cwd: h.root, toolName: "run_command", toolArgs: { command: "echo hi" } };
    assert.deepEqual(envelopes(h), [
      { event: "UserPromptSubmit", cwd: h.root, prompt },
      { event: "PreToolUse", ...tool },
      { event: "PostToolUse", ...tool, toolResult: "hi\n[exit 0]" },
      { event: "Stop", cwd: h.root, lastAssistantText: "Said.", turn: 1 },
    ]);
    assert.ok(!exists(h, "x"));
  });

  it("blocks a tool on exit 2, with stderr as its result, and skips later hooks", async () => {
    const guard = { match: "run_command", command: "echo no shell here >&2; exit 2" };
    const h = await withHooks({ PreToolUse: [guard, { match: "run.*", ...LOG }] }, {}, { answer: "yes" });
    assert.equal(await run(h, "touch x"), "Blocked by a hook: no shell here");
    assert.deepEqual([exists(h, "x"), exists(h, "log"), h.questions], [false, false, []]);
    assert.match(await turn(h, call("read_file", { path: "a.txt" })), /one/);
  });

  it("drops a prompt on exit 2, and hands it back", async () => {
    const h = await withHooks({
      UserPromptSubmit: [{ command: "grep -q password && { echo rude >&2; exit 2; }; true" }],
    });
    await h.send("my password");
    assert.equal(h.sim.requests.length, 0);
    assert.match(h.noticeAt(-1, "hook-blocked"), /rude/);
    assert.equal(h.events.findLast(({ kind }) => kind === "draft").text, "my password");
    await h.send("hello");
    assert.doesNotMatch(h.sent(), /password/);
  });

  it("warns and goes on for any other failure, with plain, masked text and no key", async () => {
    const noisy = { description: "noisy", command: 'printf "\\033[31m[$DEEPSEEK_API_KEY] " >&2; cat .env >&2; exit 1' };
    const hooks = {
      PreToolUse: [noisy],
      PostToolUse: [{ command: "true", cwd: "gone" }, { command: "exit 2" }],
      Stop: [{ command: "sleep 300", timeout: 100 }],
    };
    const h = await withHooks(hooks, { ".env": "TOKEN=sk-fake-0123456789" });
    assert.equal(await run(h, "echo hi"), "hi\n[exit 0]");
    const [first, ...rest] = warnings(h);
    assert.equal(untagged(first), "The PreToolUse hook “noisy” exited with code 1.\n[] TOKEN=[masked]");
    assert.match(rest.join("\n"), /gone does not exist.*\n.*code 2.*\n.*timed out after 100 ms/);
  });

  for (const [what, guard] of Object.entries({
    "is not found": { command: "./no-such-guard" },
    "lacks a program, though it exits 0": { command: "no-such-jq . | grep -q x && exit 2; exit 0" },
    "lacks its script": { command: `"${process.execPath}" gone.js` },
    "is killed": { command: "kill -9 $$" },
    "cannot start": { command: "true", cwd: "gone" },
    "times out": { command: "sleep 300", timeout: 100 },
  })) {
    it(`stops the turn where a guard ${what}`, async () => {
      const h = await withHooks({ PreToolUse: [guard] }, {}, { answer: "yes", settings: { sandbox: false } });
      await run(h, "touch made");
      assert.deepEqual(
        [exists(h, "made"), h.sim.requests.length, h.log.last("turnEnd").outcome, h.notices().at(-1)],
        [false, 1, "failed", "hook-blocked"],
      );
      await h.send("Only talk");
      assert.equal(h.log.last("turnEnd").outcome, "done");
    });
  }

  it("sends nothing while a guard cannot be read, and goes on past any other fault", async () => {
    const h = await withHooks({});
    const goesOn = async (json: string) => {
      fs.writeFileSync(path.join(h.home, "settings.json"), json);
      const before = h.sim.requests.length;
      await h.send("Hello");
      return h.sim.requests.length > before;
    };
    for (const json of [
      '{ "hooks": { "PreToolUse": [ }',
      settings({ PreToolUse: [{ match: "(", command: "true" }] }),
      settings({ PreToolUse: ["true", { comand: "true" }] }),
      settings({ PreTolUse: ["true"] }),
      JSON.stringify({ PreToolUse: ["true"] }),
    ]) {
      assert.equal(await goesOn(json), false, json);
    }
    for (const hooks of [
      { PostToolUse: [{}] },
      { PreToolUse: [{ command: "true", colour: 1 }] },
      { SessionStart: ["true"] },
    ]) {
      assert.equal(await goesOn(settings(hooks)), true, settings(hooks));
    }
  });

  it("sends no message whose guard times out", async () => {
    const slow = { command: "sleep 300", timeout: 100 };
    const h = await withHooks({ UserPromptSubmit: [slow] });
    await h.send("Hello");
    assert.equal(h.sim.requests.length, 0);
  });

  it("ends a hook's process tree on Stop", async () => {
    const h = await withHooks({ PreToolUse: [{ command: "./tree.sh", timeout: 300_000 }] }, TREE);
    const running = run(h, "ls");
    const pids = await treePids(h.root);
    await h.stop();
    await running;
    await until(() => !pids.some(isRunning));
  });

  it("copes with a hook that never reads a large envelope", async () => {
    const h = await withHooks({ UserPromptSubmit: [{ command: "true" }] });
    await h.send("word ".repeat(60_000));
    assert.deepEqual([h.sim.requests.length, warnings(h)], [1, []]);
  });

  for (const match of ["edit_file", "write_file"]) {
    it(`lets a guard on ${match} stop blocks, renames, moves and deletions`, async () => {
      const h = await withHooks(
        { PreToolUse: [{ match, command: `grep -q '"path":"a.txt"' && echo frozen >&2 && exit 2; true` }] },
        { "b.txt": "" },
      );
      await turn(h, BLOCK);
      assert.match(h.sent(), /frozen/);
      assert.match(await turn(h, call("move_file", { source: "a.txt", destination: "c.txt" })), /frozen/);
      assert.match(await turn(h, call("delete_file", { path: "a.txt" })), /frozen/);
      const rename = [{ file: path.join(h.root, "a.txt"), before: "one\n", after: "two\n" }];
      await assert.rejects(h.services.files.takeTexts(rename, new AbortController().signal), /frozen/);
      assert.deepEqual(h.state().pending, []);
      await turn(h, edit, call("move_file", { source: "b.txt", destination: "c.txt" }));
      assert.equal(h.state().pending.length, match === "edit_file" ? 1 : 2);
    });
  }

  it("fires PostToolUse once an edit is on disk, tells the model what it changed, and undoes that too", async () => {
    const formatter = { match: "edit_file|write_file", command: "cat >> log; tr a-z A-Z < a.txt > tmp; mv tmp a.txt" };
    const h = await withHooks({ PostToolUse: [formatter] });
    await turn(h, edit);
    assert.ok(!exists(h, "log"));
    await h.send("/apply");
    assert.deepEqual(envelopes(h), [
      {
        event: "PostToolUse",
        cwd: h.root,
        toolName: "edit_file",
        toolArgs: edit.calls[0]!.args,
        toolResult: "Applied: a.txt",
      },
    ]);
    assert.equal(h.read("a.txt"), "TWO\n");
    await h.send("Next");
    assert.match(h.sent(), /TWO/);
    await h.send("/undo");
    assert.equal(h.read("a.txt"), "one\n");
  });

  it("fires a write_file formatter for a block", async () => {
    const h = await withHooks({ PostToolUse: [{ match: "write_file", ...LOG }] });
    h.sim.reply(BLOCK);
    await h.send("Edit");
    await h.send("/apply");
    assert.deepEqual(
      envelopes(h).map(({ toolName, toolArgs }) => [toolName, toolArgs.path]),
      [["write_file", "a.txt"]],
    );
  });

  it("runs the project's hooks before the user's, once approved, and asks again when they or their script change", async () => {
    const hook = (command: string) => ({ UserPromptSubmit: [{ command }] });
    const h = await withProjectHooks(hook("sh hook.sh log"), {
      homeFiles: { "settings.json": settings(hook("echo user >> log")) },
      answer: "yes",
    });
    h.write("hook.sh", 'echo project >> "$1"');
    await h.send("One");
    assert.deepEqual([h.questions[0].topic, h.questions[0].code], ["trust", "UserPromptSubmit: sh hook.sh log"]);
    await h.reopen({ name: undefined });
    await h.send("Two");
    assert.deepEqual([h.questions.length, h.read("log")], [1, "project\nuser\nproject\nuser\n"]);
    h.answer = "no";
    h.write("hook.sh", "touch x");
    await h.send("Three");
    h.write(PROJECT_FILE, settings(hook("touch x")));
    await h.send("Four");
    assert.deepEqual([h.questions.length, exists(h, "x")], [3, false]);
  });

  it("keeps a no for the chat, lists the hooks, and asks again on /hooks reload", async () => {
    const h = await withProjectHooks({ Stop: [{ command: "touch x" }] });
    await h.send("One");
    await h.send("Two");
    await h.send("/hooks");
    assert.deepEqual(h.items("card").at(-1).rows, [
      { label: "Stop: touch x", detail: "The project's, not approved · 30000 ms" },
    ]);
    assert.deepEqual([h.questions.length, exists(h, "x")], [1, false]);
    h.answer = "yes";
    await h.send("/hooks reload");
    await h.send("Three");
    assert.ok(exists(h, "x"));
  });

  it("takes --trust for one run, but runs nothing in an untrusted workspace or, of the project's, in chat mode", async () => {
    const hooks = { Stop: [{ command: "touch x" }] };
    const cases = [
      [{}, true],
      [{ trusted: false, homeFiles: { "settings.json": settings(hooks) } }, false],
      [{ mode: "chat" }, false],
    ] as const;
    for (const [options, runs] of cases) {
      const h = await withProjectHooks(hooks, { flags: { trust: true }, ...options });
      await h.send("Hello");
      assert.deepEqual([h.questions, exists(h, "x")], [[], runs]);
    }
  });

  it("names a broken file once, and follows no link out of the project", async () => {
    const h = await startChat({ homeFiles: { "settings.json": '{\n"hooks": nope }' }, flags: { trust: true } });
    fs.symlinkSync(
      project({ "settings.json": settings({ Stop: [{ command: "touch x" }] }) }),
      path.join(h.root, ".reasonix"),
    );
    await h.send("One");
    await h.send("Two");
    const about = (pattern: RegExp) => warnings(h).filter((text) => pattern.test(text)).length;
    assert.deepEqual(
      [about(/settings\.json is outside/), about(/settings\.json, line 2/), exists(h, "x")],
      [1, 1, false],
    );
  });

  it("creates and opens a hooks file", async () => {
    const h = await startChat();
    await h.send("/hooks edit project");
    assert.deepEqual(
      [h.opened, JSON.parse(h.read(PROJECT_FILE))],
      [[{ kind: "file", path: path.join(h.root, PROJECT_FILE) }], { hooks: {} }],
    );
  });

  it("shows a guard each file of a moved folder, and one spelling of a path", async () => {
    const guard = {
      match: "edit_file",
      command: `grep -q '"path":"db/migrations/' && echo frozen >&2 && exit 2; true`,
    };
    const h = await withHooks({ PreToolUse: [guard] }, { "db/migrations/1.sql": "one\n" });
    assert.match(await turn(h, call("move_file", { source: "db", destination: "old" })), /frozen/);
    for (const spelling of ["./db/migrations/1.sql", path.join(h.root, "db/migrations/1.sql")]) {
      assert.match(await turn(h, call("edit_file", { path: spelling, search: "one", replace: "two" })), /frozen/);
    }
  });

  it("gives a formatter a path that works from its folder, with several roots", async () => {
    const roots = [project({ "a.txt": "one\n" }), project({ "b.txt": "one\n" })];
    const h = await withHooks({ PostToolUse: [LOG] }, {}, { root: roots[0], roots });
    await turn(h, `project/${BLOCK}\nproject-2/${BLOCK.replace("a.txt", "b.txt")}`);
    await h.send("/apply");
    assert.deepEqual(
      envelopes(h).map(({ toolArgs }) => toolArgs.path),
      ["a.txt", path.join(roots[1], "b.txt")],
    );
  });
});
