import assert from "node:assert/strict";
import path from "node:path";
import { chooseShell, shellProgram } from "../../src/workspace/processes/shells";
import { scratchFolder } from "../support/scratch";
import { edit } from "../unit/proposal/support";
import { call, run, turn } from "../unit/features/shell/support";
import { namesIn, startOnWindows } from "./support";

describe("commands on the real files, on Windows", () => {
  it("applies the pending edits first, tracks what the command changed, and takes it all back", async () => {
    const files = { "a.txt": "one\r\n", "Gone.txt": "gone\r\n", "src/b.txt": "b\r\n" };
    const h = await startOnWindows({ files, answer: "yes" });
    const command = "type a.txt & del gone.txt & mkdir made & echo new>made\\c.txt & echo more>>SRC\\B.TXT";
    const result = await turn(h, { calls: [edit("a.txt", "one", "two")] }, call("run_command", { command }));
    assert.match(result, /^two\n/);
    for (const name of ["Gone.txt", "made/c.txt", "src/b.txt"]) assert.ok(result.includes(name), result);
    await h.reopen();
    await h.send("/undo turn");
    assert.deepEqual(namesIn(h.root), ["Gone.txt", "a.txt", "src", "src/b.txt"]);
    assert.deepEqual(
      Object.keys(files).map((name) => h.read(name)),
      Object.values(files),
    );
  });

  it("takes back a command's change of case alone", async () => {
    // By way of another name, since Wine takes a rename to the same name for nothing.
    const script = `const { renameSync } = require("fs");
      for (const name of ["Foo.ts", "Lib"]) renameSync(name, "x"), renameSync("x", name.toLowerCase());`;
    const h = await startOnWindows({ files: { "Foo.ts": "foo\n", "Lib/a.ts": "a\n", "x.js": script }, answer: "yes" });
    await run(h, "node x.js");
    assert.deepEqual(namesIn(h.root), ["foo.ts", "lib", "lib/a.ts", "x.js"]);
    await h.send("/undo");
    assert.deepEqual(namesIn(h.root), ["Foo.ts", "Lib", "Lib/a.ts", "x.js"], h.noticesOf());
  });

  it("says that WSL gives the sandbox", async () => {
    const h = await startOnWindows({ settings: { sandbox: true } });
    await h.send("/sandbox");
    assert.match(h.noticeAt(-1, "sandbox-off"), /WSL/);
    assert.match(h.state().shell.runner.problem, /WSL/);
  });

  it("offers Git Bash where it is installed, which one click chooses for good", async () => {
    const ProgramFiles = scratchFolder({ "Git/bin/bash.exe": "", "PowerShell/7/pwsh.exe": "" });
    const h = await startOnWindows({ settings: {}, env: { ProgramFiles } });
    const offers = () => h.items("notice").filter(({ code }) => code === "git-bash-found");
    await h.send("Hello");
    await h.send("Again");
    assert.deepEqual(
      offers().map(({ actions }) => actions.map(({ label }) => label)),
      [["Use Git Bash", "Keep pwsh"]],
    );
    await h.chat.dispatch(offers()[0].actions[0].intent);
    assert.ok(h.noticeAt(-1, "shell").includes(path.join(ProgramFiles, "Git/bin/bash.exe")));
    await h.reopen({ name: undefined });
    await h.send("Hello");
    assert.match(h.sent(), /Shell: bash on Windows/);
    assert.deepEqual(offers(), []);

    const { args, env } = shellProgram(chooseShell("git-bash", h.env), "echo '\\\\'", {});
    assert.deepEqual([args.join().includes("\\"), Object.values(env)], [false, ["echo '\\\\'"]]);
  });
});
