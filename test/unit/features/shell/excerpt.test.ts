import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { pick, seeded } from "../../../../benchmarks/support/random";
import { excerpt } from "../../../../src/features/shell/excerpt";
import { scratchFolder } from "../../../support/scratch";
import { needProgram, posixOnly } from "./support";

const isCheck = (command) => /^(\w+=\S* )*check\b/.test(command);
const cut = (line, dialect = "posix") => excerpt(line, dialect, isCheck)?.line;

describe("cutting a command out of its line", () => {
  for (const [line, expected] of [
    ["sed -i s/a/b/ x && check -q 2>&1 | tail -3", "check -q"],
    ["cd web || exit; edit; check > log.txt 2>&1 # why", "cd web && check"],
    ["export P=$(pwd)/src; Q=1; edit; check $(cat list) < in", "export P=$(pwd)/src && Q=1 && check $(cat list) < in"],
    [`edit; check '$HOME' "my dir"/*.py {a,b}`, `check '$HOME' "my dir"/*.py {a,b}`],
    ["(cd sub && edit); check", "check"],
    ["(cd a && check) && (cd b && check) | tail", "(cd a && check) && (cd b && check) | tail"],
    ["cat > x <<E\ncheck\nE\ncheck x", "check x"],
    ["for d in a b; do edit; check $d; done", undefined],
    ["test -d a && cd a; check", undefined],
    ["edit; check a || check b", undefined],
    ["edit | check", undefined],
    ["edit; check > out-$(date +%s).log", undefined],
  ]) {
    it(`gives ${expected ?? "nothing"} for ${JSON.stringify(line)}`, () => assert.equal(cut(line), expected));
  }

  it("keeps PowerShell's variables and backslashes", () => {
    assert.equal(cut("$env:CI = 1; edit; check .\\a *> log", "powershell"), "$env:CI = 1; check .\\a");
  });

  it("gives PowerShell no && that it did not take before, since 5.1 has none", () => {
    for (const [line, expected] of [
      ["cd a; edit; check", "cd a; check"],
      ["cd a; if ($?) { edit; if($?){check} }", "cd a; if ($?) { check }"],
      ["check a; check 'b && c'", "check a; if ($?) { check 'b && c' }"],
      ["cd a && edit && check", "cd a && check"],
      ["if (Test-Path a) { cd a }; edit; check", undefined],
    ]) {
      assert.equal(cut(line, "powershell"), expected);
    }
  });

  it("gives a line that bash runs as it ran those commands, and that does nothing else", function () {
    posixOnly(this);
    const bash = needProgram(this, "bash");
    const random = seeded("excerpt");
    const some = (most, make) => Array.from({ length: Math.floor(random() * (most + 1)) }, make);
    const WORDS = String.raw`-q·a\ b·'$V'·"$V"·$V·'it'\''s'·"x; edit"·*.py·"s p"/*·[ab].py·{1,2}·~·'~'·''·$(echo $V)·"$(pwd)"·'a > b'·é`;
    const OTHERS = `edit·edit·cd sub·cd ..·export V=1·V='2 3'·V=$(pwd)/x·unset V·(cd sub; edit)·false && cd sub·true || V=4·cd sub | cat·for V in 5 6; do edit; done·if false; then cd sub; fi·edit <<E\ncheck\nE\ntrue`;
    const ENDS = ["", "", " 2>&1", " > /dev/null", " 2>&1 | cat", " < /dev/null", " >log"];
    const check = () =>
      [pick(random, ["check", "V=7 check"]), ...some(3, () => pick(random, WORDS.split("·")))].join(" ") +
      pick(random, ENDS);
    const other = () => pick(random, OTHERS.split("·"));
    const lines = Array.from({ length: 150 }, () =>
      [...some(3, other), check(), ...some(1, other), ...some(1, check)].reduce(
        (line, command) => line + pick(random, [" && ", "; ", "\n"]) + command,
      ),
    );
    const pairs = lines.flatMap((line) => (cut(line) ? [[line, cut(line)]] : []));
    assert.ok(pairs.length > 50, `only ${pairs.length} lines could be cut`);

    const cwd = scratchFolder({ "a.py": "", "s p/b.py": "" });
    const script = `check() { printf '<%s>' "$PWD" "$V" "$@" >&3; echo >&3; }; edit() { echo edit >&3; }
      cd() { PWD=$PWD/$1; }; pwd() { echo $PWD; }
      while IFS= read -r -d '' line; do (eval "$line") 3>&1 >/dev/null </dev/null; printf '\\0'; done`;
    const input = pairs.flat().join("\0") + "\0";
    const ran = execFileSync(bash, ["-c", script], { cwd, input, encoding: "utf8" }).split("\0");
    pairs.forEach(([line, part], index) => {
      const [whole, alone] = [ran[2 * index].replaceAll("edit\n", ""), ran[2 * index + 1]];
      // Behind a `false &&`, a check did not run at all.
      if (whole.split("\n").length >= alone.split("\n").length || alone.includes("edit\n"))
        assert.equal(alone, whole, `${line}\n→ ${part}`);
    });
  });
});
