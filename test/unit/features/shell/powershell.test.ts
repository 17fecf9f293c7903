import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { chooseShell } from "../../../../src/workspace/processes/shells";
import { startOnRealFiles } from "../../../support/chat";
import { afterTest, scratchFolder } from "../../../support/scratch";
import { exists, needProgram, posixOnly, project, run } from "./support";

const env = { POWERSHELL_TELEMETRY_OPTOUT: "1", POWERSHELL_UPDATECHECK: "Off" };

describe("commands in PowerShell", () => {
  let pwsh: string;
  before(function () {
    pwsh = needProgram(this, "pwsh");
  });
  const start = (files = {}, more = {}) =>
    startOnRealFiles({ root: project(files), env, settings: { shell: pwsh }, answer: "yes", ...more });
  /** The output and the status alone. */
  const outcome = async (h, command: string) => (await run(h, command)).replace(/\[(exit \d+)[^]*/, "[$1]");

  it("keeps quotes, backslashes, Chinese and several lines as written", async () => {
    const h = await start({ "args.js": "console.log(JSON.stringify(process.argv.slice(2)))" });
    const command = `node args.js 'a "b"  c' "it's" 'C:\\d e\\' '$x' 中文 ''\n@'\n  "two"\n'@ # a comment`;
    assert.equal(
      await outcome(h, command),
      `["a \\"b\\"  c","it's","C:\\\\d e\\\\","$x","中文",""]\n  "two"\n[exit 0]`,
    );
  });

  for (const [command, expected] of [
    ["node -e 'console.error(1)' 2>&1", /^1\n\[exit 0\]$/],
    ["node -e 'process.exit(3)' | Select-Object -Last 1", /^\[exit 3\]$/],
    ["node -e 'process.exit(3)'; echo fine `", /^fine\n\[exit 0\]$/],
    ["node -e 0; Get-Item missing", /missing[^]*\[exit 1\]$/],
    ["Set-StrictMode -Version Latest; node -e 'process.exit(3)'", /^\[exit 3\]$/],
    ["using namespace System.IO; [Path]::GetExtension('a.b')", /^\.b\n\[exit 0\]$/],
    ["echo it's", /quote is not closed[^]*\[exit 1\]$/],
    ['echo "open', /quote is not closed[^]*\[exit 1\]$/],
    ["throw 'no'", /no\n\[exit 1\]$/],
    ["[pscustomobject]@{ Row = 'kept' }; node -e 'process.exit(4)'", /kept\s+\[exit 4\]$/],
  ] as const) {
    it(`gives the real status and all the output of ${command}`, async () => {
      assert.match(await outcome(await start(), command), expected);
    });
  }

  it("gives each check its own status", async () => {
    const h = await start({ "pkg/a.test.js": "process.exit(process.env.BAD ? 3 : 0)" });
    h.settings.checks = ["cd pkg; if ($?) { node a.test.js }", "$env:BAD = '1'; node pkg/a.test.js"];
    await h.send("/check");
    assert.deepEqual(
      h.state().verdict.checks.map(({ outcome }) => outcome),
      ["passed", "failed"],
    );
  });

  it("asks before what only looks like reading, and runs none of it on a no", async () => {
    const h = await start({ "a.txt": "one\n" }, { answer: "no" });
    const commands = ['echo "$(New-Item x)"', "Get-Content a.txt > x", "echo (New-Item x)", "Get-Content env:HOME"];
    for (const command of commands) await run(h, command);
    assert.deepEqual([h.questions.map(({ code }) => code), exists(h, "x")], [commands, false]);
  });

  // 5.1 runs only on Windows, so PowerShell 7 stands in for it under its name, and acts out what is documented.
  describe("5.1", () => {
    before(function () {
      posixOnly(this);
    });
    function startLegacy() {
      const script = `#!/bin/sh\nprintf '%s ' "$@" > "$0.args"\nexec "${pwsh}" "$@"\n`;
      return startOnRealFiles({
        root: project({ "bin/powershell": script }),
        env,
        answer: "yes",
      }).then((h) => {
        h.settings.shell = path.join(h.root, "bin/powershell");
        return h;
      });
    }

    it("passes a program that only wrote to a redirected stderr, and fails one that failed", async () => {
      const h = await startLegacy();
      // Each such line is an error with the id NativeCommandError, which makes $? false (PowerShell#13393).
      const native = `function cargo { [CmdletBinding()] param($code) $global:LASTEXITCODE = $code
        $PSCmdlet.WriteError([Management.Automation.ErrorRecord]::new([Exception]'Compiling', 'NativeCommandError', 0, $null)) }`;
      assert.match(await outcome(h, `${native}; cargo 0 2>&1`), /Compiling\n\[exit 0\]$/);
      assert.match(await outcome(h, `${native}; cargo 101 2>&1`), /Compiling\n\[exit 101\]$/);
      assert.match(await outcome(h, `${native}; cargo 0 2>&1; Get-Item missing`), /\[exit 1\]$/);
    });

    it("is allowed scripts such as npm.ps1, for that one process", async () => {
      const h = await startLegacy();
      await run(h, "echo hi");
      assert.match(h.read("bin/powershell.args"), /-ExecutionPolicy Bypass -Command /);
    });
  });
});

describe("a shell from the Microsoft Store", () => {
  it("is found, though its alias cannot be followed", () => {
    const apps = scratchFolder({ pwsh: "" });
    const { statSync } = fs;
    afterTest(() => (fs.statSync = statSync));
    // What Node does with such an alias (nodejs/node#36790).
    fs.statSync = (file, ...rest) => {
      if (String(file).startsWith(apps)) throw Object.assign(new Error("permission denied"), { code: "EACCES" });
      return statSync(file, ...rest);
    };
    assert.equal(chooseShell("pwsh", { PATH: apps }).file, path.join(apps, "pwsh"));
    assert.throws(() => chooseShell("zsh", { PATH: apps }), /zsh was not found/);
  });
});
