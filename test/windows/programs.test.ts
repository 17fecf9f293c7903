import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { fingerprintOf } from "../../src/features/hooks/sources";
import { RealFiles } from "../../src/run/real-files";
import { isAlive } from "../../src/support/processes";
import { runChild } from "../../src/workspace/processes/child";
import { chooseShell } from "../../src/workspace/processes/shells";
import { afterTest, scratchFolder, SYSTEM_ENV } from "../support/scratch";
import { callTools, settled, toolsNamed } from "../unit/features/mcp/servers";
import { call, run, turn, until } from "../unit/features/shell/support";
import { ended, startOnWindows } from "./support";

/** Starts a child that Node's own job object does not hold, and tells both ids. */
const TREE = `const child = require("child_process").spawn(process.execPath, ["-e", "setInterval(() => {}, 1000)"], { detached: true });
  require("fs").writeFileSync("pids", JSON.stringify([process.pid, child.pid]) + "\\n");`;

async function treeIn(h): Promise<number[]> {
  await until(() => h.exists("pids") && h.read("pids").endsWith("\n"));
  const pids = JSON.parse(h.read("pids"));
  assert.ok(pids.every(isAlive));
  return pids;
}

describe("programs on Windows", () => {
  it("runs a command in cmd.exe on a yes, with its quotes, its output and its exit code", async () => {
    const files = { "my tool.js": "console.log(process.argv.slice(2).join('|')); process.exitCode = 7;" };
    const h = await startOnWindows({ files, answer: "yes" });
    assert.match(await run(h, 'echo one&& node "my tool.js" "a & b" 中文'), /^one\na & b\|中文\n\[exit 7/);
    assert.equal(h.questions.length, 1);
    assert.match(h.sent(0), /Shell: cmd on Windows/);
    assert.match(await run(h, "echo one\necho two"), /only the first line/);
  });

  it("ends a command's whole tree on Stop", async () => {
    const h = await startOnWindows({ files: { "tree.js": TREE }, answer: "yes" });
    const running = run(h, "node tree.js");
    const pids = await treeIn(h);
    await h.stop();
    await running;
    await ended(pids);
  });

  it("ends a job's whole tree when the chat closes", async () => {
    const h = await startOnWindows({ files: { "tree.js": `${TREE} console.log("ready");` }, answer: "yes" });
    await turn(h, call("run_background", { command: "node tree.js" }));
    const pids = await treeIn(h);
    await h.chat.dispose();
    await ended(pids);
  });

  it("still ends the command itself where taskkill refuses", async () => {
    const stopper = new AbortController();
    const { SystemRoot } = process.env;
    const refusing = scratchFolder({ "System32/.keep": "" });
    // Given taskkill's arguments, this program fails.
    fs.copyFileSync(path.join(SystemRoot, "System32/reg.exe"), path.join(refusing, "System32/taskkill.exe"));
    afterTest(() => (process.env.SystemRoot = SystemRoot));
    const ending = await runChild({
      file: process.execPath,
      args: ["-e", "console.log(1); setInterval(() => {}, 1000)"],
      cwd: ".",
      env: SYSTEM_ENV,
      signal: stopper.signal,
      onData() {
        process.env.SystemRoot = refusing;
        stopper.abort();
      },
    });
    assert.deepEqual(ending, { kind: "stopped" });
  });

  it("lets a hook block a call", async () => {
    const hooks = { PreToolUse: [{ command: 'echo "not today" 1>&2 & exit 2', timeout: 120_000 }] };
    const h = await startOnWindows({ homeFiles: { "settings.json": JSON.stringify({ hooks }) } });
    assert.match(await turn(h, call("read_file", { path: "a.txt" })), /not today/);
  });

  it("gives a guard its project's folder, and a file in the disk's case", async () => {
    const guard = `const { path } = JSON.parse(require("fs").readFileSync(0, "utf8")).toolArgs;
      console.error("Frozen: " + path); process.exit(2);`;
    const hooks = { PreToolUse: [{ command: 'node "$CLAUDE_PROJECT_DIR/guard.js"', timeout: 120_000 }] };
    const files = { "guard.js": guard, "migrations/a.sql": "" };
    const h = await startOnWindows({ files, homeFiles: { "settings.json": JSON.stringify({ hooks }) } });
    assert.match(await turn(h, call("read_file", { path: "Migrations\\A.SQL" })), /Frozen: migrations\/a\.sql/);
  });

  it("runs every line of a guard, and leaves a variable to a shell that it starts", async () => {
    const command = 'echo checking\r\n\n# why\necho bash -c "$CLAUDE_PROJECT_DIR" 1>&2\nexit 2';
    const hooks = { PreToolUse: [{ command, timeout: 120_000 }] };
    const h = await startOnWindows({ homeFiles: { "settings.json": JSON.stringify({ hooks }) } });
    assert.match(await turn(h, call("read_file", { path: "a.txt" })), /bash -c "\$CLAUDE_PROJECT_DIR"/);
  });

  it("runs no command in cmd.exe in a network folder", async () => {
    const command = { file: chooseShell("cmd", SYSTEM_ENV).file, args: [], cwd: "\\\\.\\no-such-share\\p", env: {} };
    await assert.rejects(new RealFiles({ roots: [] }).run(command, new Map(), {}), /Map it to a drive letter/);
  });

  it("covers a hook's script by its approval, however it is started", () => {
    const root = scratchFolder({ "s/g.cmd": "", "s/g.ps1": "" });
    for (const command of [
      "s\\g",
      "pwsh s\\g.ps1 -File rules.txt",
      "call s\\g.cmd",
      "cmd /c s\\g",
      "pwsh -ExecutionPolicy Bypass -File s\\g.ps1",
    ]) {
      const source = { cwd: root, hooks: [{ event: "Stop", command }] };
      const before = fingerprintOf(source);
      for (const name of ["s/g.cmd", "s/g.ps1"]) fs.appendFileSync(path.join(root, name), "x");
      assert.notEqual(fingerprintOf(source), before, command);
    }
  });

  it("starts an MCP server behind a .cmd shim, with its arguments whole, and ends it and its helper", async () => {
    const bin = path.join(scratchFolder(), "npm bin");
    const script = path.join(bin, "script.json");
    fs.mkdirSync(bin);
    fs.writeFileSync(script, JSON.stringify({ tools: toolsNamed("env"), stubborn: true }));
    fs.copyFileSync("test/unit/features/mcp/scripted-server.mjs", path.join(bin, "server.mjs"));
    fs.writeFileSync(path.join(bin, "serve.cmd"), '@echo off\r\nnode "%~dp0server.mjs" %*\r\n');
    const server = { command: "serve", args: [script, "a b", "中文"], startupTimeoutMs: 120_000 };
    const h = await startOnWindows({
      homeFiles: { "config.json": JSON.stringify({ mcpServers: { s: server } }) },
      env: { PATH: `${bin};${SYSTEM_ENV.PATH}` },
      answer: "yes",
    });
    await settled(h);
    assert.match((await callTools(h, ["s_env"]))[0], /"argv":\["a b","中文"\]/);
    const pids = [...fs.readFileSync(`${script}.log`, "utf8").matchAll(/"pid":(\d+)/g)].map(([, pid]) => +pid);
    assert.equal(pids.filter(isAlive).length, 2);
    await h.chat.dispose();
    await ended(pids);
  });

  describe("the shell", () => {
    /** Finds a shell on a machine that has only these programs. */
    function find(setting: string, programs: string[], onPath: string[] = []) {
      const drive = scratchFolder(Object.fromEntries(programs.map((name) => [name, ""])));
      const at = (name: string) => path.join(drive, name);
      const env = {
        Path: onPath.map((folder) => `"${at(folder)}"`).join(";"),
        SystemRoot: at("Windows"),
        ProgramFiles: at("Program Files"),
        LocalAppData: at("Local"),
      };
      return path.relative(drive, chooseShell(setting.replace("DRIVE", drive), env).file).replaceAll("\\", "/");
    }
    const LEGACY = "Windows/System32/WindowsPowerShell/v1.0/powershell.exe";
    const WSL = "Windows/System32/bash.exe";

    it("is PowerShell 7, or else 5.1, also where PATH lacks them", () => {
      assert.equal(find("", [LEGACY, "Apps/pwsh.exe"], ["Apps"]), "Apps/pwsh.exe");
      assert.equal(find("", [LEGACY, "Program Files/PowerShell/7/pwsh.exe"]), "Program Files/PowerShell/7/pwsh.exe");
      assert.equal(find("", [LEGACY]), LEGACY);
    });

    it("is Git's bash by any of its names and in any of its places, and never the way into WSL", () => {
      for (const git of ["Program Files/Git", "Local/Programs/Git", "Tools/Git"]) {
        const programs = [WSL, `${git}/bin/bash.exe`, `${git}/cmd/git.exe`];
        const onPath = ["Windows/System32", "Tools/Git/cmd"];
        for (const name of ["bash", "Git Bash", "git-bash", `"DRIVE/${git}/git-bash.exe"`]) {
          assert.equal(find(name, programs, onPath), `${git}/bin/bash.exe`);
        }
      }
      assert.throws(() => find("bash", [WSL], ["Windows/System32"]), /bash was not found/);
    });
  });
});
