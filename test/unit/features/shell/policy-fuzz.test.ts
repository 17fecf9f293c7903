import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { judge } from "../../../../src/features/shell/policy/judge";
import { MAX_PARSED_LENGTH, parseScript } from "../../../../src/features/shell/policy/parse";
import { chooseShell, shellArguments } from "../../../../src/workspace/processes/shells";
import { itAtLength } from "../../../support/at-length";
import { needProgram, project } from "./support";

const SEED = 20261225;
const SYNTAX = [
  ..."'\"\\;&|<>(){}[]$`#!*?~=^%@,: \t\n-",
  " ",
  " ",
  "\\\n",
  "&&",
  "2>&1",
  "$?",
  "''",
  '""',
  "@{u}",
  "中",
  "😀",
  "’",
  "<<",
];
const soup = (words: string[], maxLength: number) =>
  fc.array(fc.constantFrom(...SYNTAX, ...words), { maxLength, size: "max" }).map((pieces) => pieces.join(""));

describe("command policy, fuzzed", () => {
  it("gives a verdict on any text", async () => {
    const root = project({ "a.txt": "a" });
    const text = fc.oneof(
      soup(["ls ", "git ", "find ", "cd ", "dir ", "a.txt", "..", "/", "if ", "case ", "\0"], 30),
      fc.string({ unit: "binary" }),
    );
    await fc.assert(
      fc.asyncProperty(text, fc.constantFrom("bash", "zsh", "powershell" as const), async (command, dialect) => {
        const { readOnly, steps } = await judge(command, dialect, [root]);
        assert.ok(!readOnly || (steps.length > 0 && steps.every(({ reading }) => reading)));
      }),
      { seed: SEED, numRuns: 1000 },
    );
  });

  itAtLength("finishes on the longest and deepest lines, and is still sound afterwards", async () => {
    const root = project({ "a/a/a/a.txt": "a" });
    for (const dialect of ["bash", "powershell"] as const) {
      for (const unit of [
        "(",
        "$(",
        "${",
        '"',
        "<<a ",
        "a|",
        "ls && ",
        "cd a;",
        "*a",
        "*/",
        "../",
        "\\",
        "git ",
        "$(a ",
        "a=(",
        "$[",
        "{",
      ]) {
        const line = `ls ${unit.repeat((MAX_PARSED_LENGTH - 20) / unit.length)}`;
        assert.equal((await judge(`${line}; touch x`, dialect, [root])).readOnly, false);
        assert.equal((await judge(line.repeat(100), dialect, [root])).readOnly, false);
      }
      assert.equal((await judge("git status", dialect, [root])).readOnly, true);
    }
  });

  for (const name of ["bash", "zsh"]) {
    it(`reads each line that it calls plain as ${name} does`, async function () {
      const shell = chooseShell(needProgram(this, name), process.env);
      const root = project({ "bin/show": '#!/bin/sh\nprintf "%s\\0" show "$@" >> "$LOG"\n' });
      const log = path.join(root, "log");
      const expected = new Map<string, string>();
      for (const tail of fc.sample(soup(["a", "b", "show ", "; show ", ".{a,b}"], 7), { seed: SEED, numRuns: 4000 })) {
        if (expected.size === 80 || !/['"\\\n#]/.test(tail)) continue;
        const { plain, commands } = await parseScript(`show ${tail}`, shell.dialect);
        const words = commands.flatMap((command) => command.words);
        const isComparable = commands.every(
          (command) => command.words[0]?.text === "show" && !command.feedsPipe && command.inputs.length === 0,
        );
        // zsh refuses a word of equals signs, so nothing runs.
        if (!plain || !isComparable || tail.includes("||") || words.some(({ glob, text }) => glob || /^==/.test(text)))
          continue;
        expected.set(`show ${tail}`, words.map(({ text }) => `${text}\0`).join(""));
      }
      assert.equal(expected.size, 80);
      for (const [command, words] of expected) {
        fs.writeFileSync(log, "");
        spawnSync(shell.file, shellArguments(shell, command), {
          cwd: root,
          env: { PATH: path.join(root, "bin"), LOG: log },
          stdio: "ignore",
        });
        assert.equal(fs.readFileSync(log, "utf8"), words, JSON.stringify(command));
      }
      assert.deepEqual(fs.readdirSync(root).sort(), ["bin", "log"]);
    });
  }

  it("reads each line that it calls plain as PowerShell's own parser does", async function () {
    const pwsh = needProgram(this, "pwsh");
    const expected = new Map<string, string>();
    const sample = fc.sample(soup(["a", "b", "1", ".", "--", " a", " b", " 'a b'", ' "a"', "; show "], 6), {
      seed: SEED,
      numRuns: 2500,
    });
    for (const line of sample.map((tail) => `show ${tail}`)) {
      const { plain, commands } = await parseScript(line, "powershell");
      if (plain) expected.set(line, commands.map(({ words }) => words.map(({ text }) => text).join("¦")).join("‖"));
    }
    const script = `[Console]::InputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new()
      ConvertTo-Json @([Console]::In.ReadToEnd() | ConvertFrom-Json | ForEach-Object {
        $errors = $null
        $tree = [Management.Automation.Language.Parser]::ParseInput($_, [ref]$null, [ref]$errors)
        if ($errors) { return "refused" }
        @($tree.FindAll({ param($node) $node.GetType().Name -eq "CommandAst" }, $true)).ForEach({
          @($_.CommandElements).ForEach({
            if ($_.GetType().Name -eq "StringConstantExpressionAst") { $_.Value }
            elseif ($_.GetType().Name -in "ConstantExpressionAst", "CommandParameterAst") { $_.Extent.Text }
            else { "an expression" }
          }) -join "¦"
        }) -join "‖"
      })`;
    const input = JSON.stringify([...expected.keys()]);
    const env = { PATH: process.env.PATH, HOME: project(), POWERSHELL_TELEMETRY_OPTOUT: "1" };
    const read = JSON.parse(
      spawnSync(pwsh, ["-NoProfile", "-Command", script], { input, env, encoding: "utf8" }).stdout,
    );
    assert.ok(expected.size > 100);
    assert.deepEqual(
      [...expected].flatMap(([line, words], index) =>
        read[index] === words || read[index] === "refused" ? [] : [[line, words, read[index]]],
      ),
      [],
    );
  });
});
