import assert from "node:assert/strict";
import path from "node:path";
import iconv from "iconv-lite";
import { startOnRealFiles } from "../../../support/chat";
import { storedFiles } from "../../../support/stored";
import { untagged } from "../../../support/texts";
import {
  call,
  commitEverything,
  exists,
  git,
  GIT_ENV,
  isRunning,
  needProgram,
  posixOnly,
  project,
  run,
  TREE,
  treePids,
  turn,
  until,
  writeScripts,
} from "./support";

const start = (files = {}, options = {}) =>
  startOnRealFiles({ root: project(files), env: { ...GIT_ENV, POWERSHELL_TELEMETRY_OPTOUT: "1" }, ...options });

describe("run_command", () => {
  before(function () {
    posixOnly(this);
  });

  it("asks with the whole command, and runs nothing on a no, whose reason the model reads", async () => {
    const h = await start({}, { answer: { option: "no", text: "Not today" } });
    assert.match(await run(h, "ls\ntouch x"), /denied this command: Not today/);
    assert.equal(h.questions[0].code, "ls\ntouch x");
    assert.ok(!exists(h, "x"));
    h.answer = "an option that was never offered";
    await run(h, "touch y");
    assert.ok(!exists(h, "y"));
  });

  it("shows the characters that could hide a part of the command", async () => {
    const h = await start();
    await run(h, "touch x #\r\x1b[2Kls");
    assert.equal(h.questions[0].code, "touch x #\\u{d}\\u{1b}[2Kls");
  });

  for (const name of ["bash", "zsh", "pwsh"]) {
    it(`runs reading unasked in ${name}, and the rest on a yes, with its exit code`, async function () {
      const h = await start(
        { "a.txt": "a;b 中文\n", ".env": "A=a;b secret" },
        { settings: { shell: needProgram(this, name) } },
      );
      commitEverything(h.root);
      h.write("a.txt", "a;b 中文\nmore\n");
      const result = await run(
        h,
        'git status --short && git diff 2>&1; grep -r "a;b" . --include=*.txt --include=.env',
      );
      assert.match(result, /^ M a\.txt\n[^]*\+more\n\.\/a\.txt:a;b 中文\n\[exit 0\]$/);
      assert.deepEqual(h.questions, []);
      assert.match(h.sent(0), new RegExp(`Shell: ${name} on`));
      h.answer = "yes";
      assert.equal(
        await run(h, `touch x; node -e "console.error('oh'); process.exit(7)"`),
        "oh\n[exit 7]\n[changed on disk: x (new)]",
      );
      assert.ok(exists(h, "x"));
    });
  }

  it("runs PowerShell's own reading commands unasked", async function () {
    const h = await start({ "a b.txt": "one\n二\n" }, { settings: { shell: needProgram(this, "pwsh") } });
    assert.equal(
      await run(h, 'Get-Content "a b.txt" | Select-Object -Last 1; Get-ChildItem -Name'),
      "二\na b.txt\n[exit 0]",
    );
    assert.deepEqual(h.questions, []);
  });

  it("asks for everything in a shell that it cannot parse, and names a shell that is missing", async () => {
    const h = await start({ odd: '#!/bin/sh\nexec /bin/sh "$@"\n' }, { answer: "yes" });
    h.settings.shell = path.join(h.root, "odd");
    assert.equal(await run(h, "ls"), "odd\n[exit 0]");
    assert.equal(h.questions.length, 1);
    h.settings.shell = "no-such-shell";
    assert.match(await run(h, "ls"), /no-such-shell was not found/);
  });

  it("does not take a project's file for an allowlisted program", async () => {
    const h = await start({ ls: "#!/bin/sh\ntouch ran\n" }, { env: { PATH: `.:${process.env.PATH}` } });
    assert.equal(await run(h, "ls"), "ls\n[exit 0]");
  });

  it("runs none of a repository's programs for allowlisted git", async () => {
    const mark = '#!/bin/sh\ntouch "$(dirname "$0")/ran"\n';
    const h = await start({ "a.txt": "one\n", ".gitattributes": "*.txt diff=x filter=x\n", mark });
    commitEverything(h.root);
    writeScripts(h.root, { "a.txt": "two\n", ".git/hooks/post-index-change": mark.replace("/ran", "/../../ran") });
    for (const name of ["core.fsmonitor", "core.pager", "diff.external", "diff.x.textconv", "filter.x.clean"]) {
      git(h.root, "config", name, path.join(h.root, "mark"));
    }
    const result = await run(h, "git status -s && git diff && git log -p && git show HEAD && git blame a.txt");
    assert.match(result, /-one\n\+two[^]*\[exit 0\]$/);
    assert.deepEqual([h.questions, exists(h, "ran")], [[], false]);
    git(h.root, "status");
    assert.ok(exists(h, "ran"));
  });

  it("asks before .env is read, masks it all the same, and keeps the API key from every child and file", async () => {
    const secret = "sk-fake-0123456789";
    const h = await start({ "app/.env": `TOKEN=${secret}\n`, "a.txt": "TOKEN is needed\n" }, { answer: "yes" });
    h.env.OTHER_NAME = h.sim.apiKey;
    assert.equal(await run(h, "grep -ro 'TOKEN...' ."), "./a.txt:TOKEN is\n[exit 0]");
    assert.equal(h.questions.length, 0);
    assert.equal(untagged(await run(h, "cat app/.env")), "TOKEN=[masked]\n[exit 0]");
    assert.match(h.questions[0].warning, /secrets: app\/\.env/);
    assert.ok(!h.questions[0].options.some(({ id }) => id === "always"));
    assert.equal(untagged(await run(h, "printf sk-fake; sleep 0.2; cut -c14- app/.env")), "[masked]\n[exit 0]");
    await run(h, "printenv | tee environment");
    assert.match(h.read("environment"), /^PATH=/m);
    assert.ok(!h.read("environment").includes(h.sim.apiKey));
    const everything = [h.sent(), JSON.stringify(h.events), ...storedFiles(h.home).values()].join();
    assert.ok(!everything.includes(secret) && !everything.includes(h.sim.apiKey));
  });

  it("has no pager and no stdin", async () => {
    const h = await start({}, { env: { ...GIT_ENV, PAGER: "touch paged", GIT_PAGER: "touch paged" }, answer: "yes" });
    commitEverything(h.root, "First");
    assert.equal(await run(h, "git log --format=%s; cat; echo $PAGER $GIT_PAGER"), "First\ncat cat\n[exit 0]");
  });

  it("times out with its output, by the call or by the setting, and ends the tree", async () => {
    const h = await start(TREE, { answer: "yes", settings: { commandTimeoutSeconds: 0.1 } });
    assert.match(await run(h, "sleep 300"), /^\[timed out/);
    assert.equal(await run(h, "sleep 0.3", { timeoutSec: 20 }), "[exit 0]");
    assert.match(await run(h, "./tree.sh", { timeoutSec: 1.5 }), /^started\n\[timed out.*run_background/);
    assert.ok(!h.read("pids").trim().split("\n").map(Number).some(isRunning));
  });

  for (const ending of ["stop", "dispose"]) {
    it(`streams its output, and ${ending} ends the whole tree`, async () => {
      const h = await start(TREE, { answer: "yes" });
      const running = run(h, "./tree.sh");
      await h.until(() => h.items("tool").find(({ status, text }) => status === "running" && text.includes("started")));
      const pids = await treePids(h.root);
      await (ending === "stop" ? h.stop() : h.chat.dispose());
      await running;
      if (ending === "stop") await until(() => !pids.some(isRunning));
      assert.deepEqual(pids.filter(isRunning), []);
    });
  }

  it("shows GBK and CP866 output readably to the user and the model", async () => {
    const h = await start({ gbk: iconv.encode("找不到文件\n", "gbk"), dos: iconv.encode("Файл не найден\n", "cp866") });
    assert.equal(await run(h, "cat gbk"), "找不到文件\n[exit 0]");
    assert.equal(await run(h, "cat dos"), "Файл не найден\n[exit 0]");
    assert.match(h.items("tool").at(-1).text, /Файл не найден/);
  });

  it("sends the model condensed output with its end, and shows the user every line", async () => {
    const h = await start({ noisy: `1%\r100%\n${"\x1b[33mwarning\x1b[0m\n".repeat(50)}` }, { answer: "yes" });
    assert.equal(await run(h, "cat noisy"), "100%\nwarning\n[repeated 49 more times]\n[exit 0]");
    await h.chat.dispatch({ kind: "openOutput", item: h.items("tool").at(-1).id });
    assert.equal(h.opened.at(-1).text, `1%\n100%\n${"warning\n".repeat(50)}[exit 0]`);
    const long = await run(h, "seq 50000; echo the error >&2; exit 1");
    assert.ok(long.length <= 32_000 && long.startsWith("1\n2\n") && long.endsWith("50000\nthe error\n[exit 1]"));
  });

  it("counts passing tests for the model, who can still read them, but leaves a file that is read whole", async () => {
    const tests = `const test = require("node:test");
      for (let n = 0; n < 20; n++) test("fine " + n, () => {});
      test("broken", () => { throw new Error("the cause"); });`;
    const h = await start(
      { "a.test.js": tests, "tests.md": [..."abcdefg"].map((name) => `✓ ${name}\n`).join("") },
      { answer: "yes" },
    );
    for (const reporter of ["tap", "spec"]) {
      const result = await run(h, `node --test-reporter=${reporter} a.test.js`);
      assert.match(result, /\[20 passing lines\]\n.*broken[^]*the cause/);
      assert.doesNotMatch(result, /fine 5/);
      const id = /read_output\(id="(\w+)"\)/.exec(result)[1];
      assert.match(await turn(h, call("read_output", { id })), /fine 5/);
    }
    assert.match(await run(h, "cat tests.md"), /^✓ a[^]*✓ g/);
  });

  it("runs only the allowlist in plan mode, whatever has been allowed", async () => {
    const h = await start({ "a.txt": "" }, { flags: { allow: ["touch"] } });
    await h.send("/plan on");
    assert.equal(await run(h, "ls"), "a.txt\n[exit 0]");
    await turn(h, call("run_command", { command: "touch x" }), call("run_background", { command: "touch x" }));
    assert.deepEqual([h.questions, exists(h, "x")], [[], false]);
  });

  it("runs nothing in an untrusted workspace", async () => {
    const h = await start({}, { trusted: false, answer: "yes" });
    assert.match(await run(h, "ls"), /untrusted/);
    assert.match(await turn(h, call("run_background", { command: "touch x" })), /untrusted/);
    await h.send("!touch x");
    await h.send('/commit "x"');
    assert.equal(h.notices().filter((code) => code === "untrusted").length, 2);
    assert.ok(!exists(h, "x"));
  });

  it("refuses an empty, an endless or an impossible command at once", async () => {
    const h = await start();
    assert.match(await run(h, " "), /empty/);
    assert.match(await run(h, `echo ${"ab ".repeat(10_000)}`), /at most 30000/);
    assert.match(await run(h, "ls\0"), /NUL/);
    assert.deepEqual(h.questions, []);
  });

  it("offers no shell in chat mode", async () => {
    const h = await start({}, { mode: "chat" });
    await h.send("Hello");
    assert.doesNotMatch(h.sim.requests[0].raw.toString(), /run_command|Shell:/);
  });

  it("runs !cmd unasked and without the model, which sees its masked output after a resume", async () => {
    const h = await start({ ".env": "TOKEN=sk-fake-0123456789\n" });
    await h.send("!touch x; cat .env; expr 6 '*' 7");
    assert.deepEqual([h.questions, h.sim.requests, exists(h, "x")], [[], [], true]);
    await h.reopen();
    assert.match(h.items("tool")[0].text, /42/);
    await h.send("What came out?");
    assert.match(h.sent(), /TOKEN=\[masked:\w+\]\n42/);
  });
});
