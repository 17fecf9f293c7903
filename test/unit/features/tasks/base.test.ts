import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { ChatFile, newHeader } from "../../../../src/log/chat-file";
import { ChatLog } from "../../../../src/log/chat-log";
import { setTaskStatus } from "../../../../src/log/task";
import { bash, GIT_ENV, scratchRepository } from "../../../support/git";
import { afterTest } from "../../../support/scratch";
import { byTask, edit, read, run, startTasks } from "./support";

const call = (name, args) => ({ calls: [{ name, args }] });
const FILES = { "a.txt": "one\n1\n2\n3\n", "lib/b.txt": "bee\n", ".gitignore": "*.log\n" };

describe("the files that a task stands on", () => {
  it("are those that it was given, for every file tool, and its edits then fit today's", async () => {
    const steps = [
      read(),
      read("lib/b.txt"),
      read("new/c.txt"),
      read("out.log"),
      call("search_content", { pattern: "one|bee|typed" }),
      call("search_files", { pattern: ".txt" }),
      call("list_directory", {}),
      edit("one", "two"),
    ];
    const h = await startTasks({ time: "10:00", files: FILES, script: byTask({ Fix: steps }) });
    const name = await h.add("Fix", { offPeak: true });
    bash(h.root, "echo typed >> a.txt; rm -r lib; mkdir new; echo typed > new/c.txt; echo live > out.log");
    h.wakeAt("12:00");
    await h.finished();
    await h.openTask("Fix");
    const [a, b, c, ignored, ...others] = h.results();
    assert.deepEqual([/one/.test(a), /bee/.test(b), /live/.test(ignored)], [true, true, true]);
    assert.doesNotMatch([a, ...others].join("\n"), /typed|new\//);
    assert.match(c, /does not exist\./);
    assert.match(h.sent(0), /Folders: lib\n/);
    for (const result of others.slice(0, 3)) assert.match(result, /lib\//);
    await h.send("/apply");
    assert.equal(h.read("a.txt"), "two\n1\n2\n3\ntyped\n");
    assert.ok(!fs.existsSync(path.join(path.dirname(h.services.identity.file), `${name}.frozen`)));
  });

  it("hold what was typed and not saved", async () => {
    const document = { text: "unsaved\n", dirty: true, encoding: "utf8" };
    const documents = { unsaved: () => [path.join(h.root, "a.txt")], get: () => document };
    const h = await startTasks({ script: byTask({ Fix: [read()] }) });
    h.frontEnd.documents = documents;
    await h.add("Fix");
    await h.finished();
    assert.match(h.sent(), /unsaved/);
  });

  async function runInRepository(stepsIn) {
    const check = "grep -q two a.txt && test -f lib/b.txt && ! test -e half.txt\n";
    const root = scratchRepository({ ...FILES, "check.sh": check });
    const [settings, script] = [{ checks: ["sh check.sh"] }, byTask({ Fix: stepsIn(root) })];
    const h = await startTasks({ time: "now", root, files: {}, env: GIT_ENV, settings, script });
    await h.add("Fix");
    await h.finished();
    return h;
  }

  it("are those of its branch for commands, git and the checks, whatever the user checks out", async () => {
    const h = await runInRepository((root) => [
      run("touch ready.log"),
      () => {
        bash(root, "git checkout -qb other; git rm -rq lib; echo else > a.txt; git commit -qam 2; echo x > half.txt");
        return run("cat a.txt lib/b.txt; ls; git status -sb; git log --format=%s; echo two > a.txt");
      },
    ]);
    assert.match(h.sent(), /one\n1\n2\n3\nbee\na.txt\ncheck.sh\nlib\nready.log\n## main\nfirst\n/);
    const { verdict, pending } = await h.row("Fix");
    assert.deepEqual([verdict, pending], ["proven", ["a.txt"]]);
    await h.openTask("Fix");
    await h.send("/apply");
    assert.match(h.questions[0].detail, /main/);
  });

  it("are what a command changes, though the user saves the same file while it runs", async () => {
    const server = net.createServer((socket) => (h.write("a.txt", "one\n1\n2\n3\ntyped\n"), socket.end("\n")));
    await once(server.listen(0, "127.0.0.1"), "listening");
    afterTest(() => server.close());
    const { port } = server.address();
    const command = `read -r _ < /dev/tcp/127.0.0.1/${port}; printf 'two\\n1\\n2\\n3\\n' > a.txt`;
    const script = byTask({ Fix: [run(command)] });
    const h = await startTasks({ time: "now", files: FILES, flags: { reach: [String(port)] }, script });
    await h.add("Fix");
    await h.finished();
    await h.openTask("Fix");
    await h.send("/apply");
    assert.equal(h.read("a.txt"), "two\n1\n2\n3\ntyped\n");
  });

  it("are where a branch that it was asked for starts", async () => {
    const root = scratchRepository();
    const h = await startTasks({
      time: "10:00",
      root,
      files: {},
      env: GIT_ENV,
      script: byTask({ Fix: [edit("one", "two")] }),
    });
    await h.add("Fix", { offPeak: true, delivery: { toBranch: "fix" } });
    bash(root, "git checkout -qb other; echo else > a.txt; git commit -qam other");
    h.wakeAt("12:00");
    await h.finished();
    assert.equal(bash(root, "git log --format=%s fix; git show fix:a.txt"), "Fix\nfirst\ntwo");
  });

  it("give the verdict that its row keeps once the edits are on a branch, unless that lacks what was checked", async () => {
    const root = scratchRepository({ ...FILES, "check.sh": "grep -q two a.txt && ! grep -q bee lib/b.txt\n" });
    const script = byTask({ Good: [edit("one", "two"), edit("bee", "b", "lib/b.txt")], Leans: [edit("one", "two")] });
    const settings = { checks: ["sh check.sh"] };
    const h = await startTasks({ time: "now", root, files: {}, env: GIT_ENV, settings, script });
    await h.add("Good", { delivery: { toBranch: "good" } });
    await h.finished();
    h.write("lib/b.txt", "uncommitted\n");
    await h.add("Leans", { delivery: { toBranch: "leans" } });
    await h.finished();
    assert.deepEqual([(await h.row("Good")).verdict, (await h.row("Leans")).verdict], ["proven", "untested"]);
  });

  it("are named in a warning where its patch passes only with the user's uncommitted work", async () => {
    const root = scratchRepository(FILES);
    const [settings, script] = [{ checks: ["grep -q mine lib/b.txt"] }, byTask({ Fix: [edit("one", "two")] })];
    const h = await startTasks({ time: "now", root, files: { "lib/b.txt": "mine\n" }, env: GIT_ENV, settings, script });
    await h.add("Fix", { delivery: { patch: path.join(root, "patch.log") } });
    await h.finished();
    await h.openTask("Fix");
    assert.ok(h.notices().includes("delivery-untested"));
  });

  it("give one branch and one patch, though a crash comes between their delivery and its end", async () => {
    const [root, script] = [scratchRepository(FILES), byTask({ Fix: [edit("one", "two")] })];
    const h = await startTasks({ time: "now", root, files: {}, env: GIT_ENV, script });
    const name = await h.add("Fix", { delivery: { toBranch: "fix", patch: path.join(root, "patch.log") } });
    await h.finished();
    const file = path.join(path.dirname(h.services.identity.file), `${name}.jsonl`);
    setTaskStatus(file, new ChatLog(new ChatFile(file, newHeader(name, [root], "code"))), { kind: "waiting" });
    await h.host.tasks.resume();
    await h.finished();
    assert.deepEqual([await h.states(), h.runners.length], [{ Fix: "done" }, 2]);
    assert.match(h.read("patch.log"), /^\+two$/m);
  });

  it("leave a verdict that still holds where the user has changed nothing", async () => {
    const h = await runInRepository(() => [edit("one", "two")]);
    await h.openTask("Fix");
    const { kind, standing } = await h.chat.query({ kind: "verdict", wait: true });
    assert.deepEqual(
      [kind, standing, h.log.records.filter(({ key }) => key === "verdict").length],
      ["proven", "current", 1],
    );
  });
});
