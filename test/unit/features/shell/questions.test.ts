import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { gunzipSync } from "node:zlib";
import { judge } from "../../../../src/features/shell/policy/judge";
import { askDuringTask, askInSandbox } from "../../../../src/features/shell/policy/questions";
import type { Dialect } from "../../../../src/workspace/processes/shells";
import { scratchFolder } from "../../../support/scratch";
import { posixOnly } from "./support";

const RUNS = path.resolve(__dirname, "../../../../../shared/recorded/runs");
const lines = (text: string) => text.trim().split(/\n\s*/);

describe("what still asks when commands run by themselves", () => {
  let top: string, root: string, env: Record<string, string>;
  beforeEach(function () {
    posixOnly(this);
    const files = `home/app/.env home/app/a.txt home/app/src/b.py home/notes.txt home/other/c.txt home/.ssh/id_rsa
      home/.cargo/credentials.toml home/.cargo/registry/d.rs home/tools/bin/x temp/scratch.txt`;
    top = scratchFolder(Object.fromEntries(files.split(/\s+/).map((name) => [name, "x"])));
    root = path.join(top, "home/app");
    env = { HOME: path.join(top, "home"), TMPDIR: path.join(top, "temp"), PATH: path.join(top, "home/tools/bin") };
    fs.symlinkSync("../../notes.txt", path.join(root, "src/innocent"));
  });

  async function asked(ask, commands: string[], dialect: Dialect = "bash") {
    const verdicts = await Promise.all(commands.map((command) => judge(command, dialect, [root], env)));
    return commands.filter((_, index) => ask(verdicts[index]));
  }

  const SECRET_OR_PRIVATE = [
    "cat <<E > x\nit's text\nE\ncat .env",
    "bash <<E\ncat .env\nE",
    `cat > x <<'E'\n${"a long script\n".repeat(1000)}E\ncat ~/notes.txt`,
    ...lines(String.raw`
      cat .env
      cat .e* > x
      source .env && npm start
      wc -l < .env
      cd src && cat ../.env &
      echo "$(cat .env)"
      export $(grep -v '#' .env | xargs)
      bash -c 'cat .env'
      git show HEAD:old/.env.local
      cat ~/.ssh/id_rsa
      cat "$HOME/notes.txt"
      cat ~/*.txt
      ls ~
      cd; ls
      cat ~/.cargo/credentials.toml
      cp ../other/c.txt .
      make -C../other
      (cd src && ls); cat ../notes.txt
      for n in 1 2; do cat ../notes.txt; done
      cat src/innocent
      grep -R x src
      grep -r password /
      echo x >> ~/notes.txt`),
  ];
  const HARMLESS = [
    "cat > fix.py << 'EOF'\nprint(self.key, '~/notes.txt')\n/ .env\ngit reset --hard\nEOF\npython fix.py",
    'python -c "\nimport os\nprint(os.env, 1 / 2)"',
    ...lines(String.raw`
      npm test 2>&1 | tail -5 > out.log
      rm -rf build && ./script.sh $(ls src)
      sed -i '/^import/d' src/b.py
      awk '/usage/ {print}' a.txt
      grep -rn /usr/bin src > found
      echo .env >> .gitignore
      ls -la .env; make
      /usr/bin/env python a.py >/dev/null
      git add -A && git commit -m "Read ~/notes.txt and .env"
      what ((( "is this`),
  ];
  const ONLY_FOR_REAL = lines(String.raw`
    cat /etc/hosts /usr/include/stdio.h
    find / -name x
    cat ~/.cargo/registry/d.rs
    ls ~/tools/bin
    cat ~/missing.txt
    cp a.txt /tmp/a.txt
    cat $TMPDIR/scratch.txt
    cd /tmp && touch x
    mkdir /no-such-folder
    cp a.txt .env.local
    git checkout a.txt
    git stash && timeout 5 git clean -fd
    sh -c "git reset --hard"`);

  it("asks in the sandbox for a secret file or a private one, however the line is written", async () => {
    assert.deepEqual(
      await asked(askInSandbox, [...SECRET_OR_PRIVATE, ...HARMLESS, ...ONLY_FOR_REAL]),
      SECRET_OR_PRIVATE,
    );
  });

  it("asks during a task for those, for any outside path, and for git that destroys work", async () => {
    const asking = [...SECRET_OR_PRIVATE, ...ONLY_FOR_REAL];
    assert.deepEqual(await asked(askDuringTask, [...asking, ...HARMLESS]), asking);
  });

  it("gives only the reasons that hold", async () => {
    const verdict = await judge("git reset --hard; cat /etc/hosts ../notes.txt", "bash", [root], env);
    const reasons = ({ problems, loss }) => [...problems.map((problem) => problem.path), loss];
    assert.deepEqual(reasons(askInSandbox(verdict)!), ["../notes.txt", undefined]);
    assert.deepEqual(reasons(askDuringTask(verdict)!), ["/etc/hosts", "../notes.txt", "uncommitted"]);
  });

  it("reads PowerShell and shells that it cannot parse", async () => {
    const asking = ["Get-Content $env:HOME/notes.txt", "if ($a) { git reset --hard }", "npm test; type .env"];
    const quiet = ["npm test 2>$null", "@'\n.env\n'@ | Set-Content a.txt"];
    assert.deepEqual(await asked(askDuringTask, [...asking, ...quiet], "powershell"), asking);
    assert.deepEqual(await asked(askDuringTask, ["npm test", "cat .env"], "other"), ["cat .env"]);
  });

  it("asks nothing in the sandbox during the recorded marshmallow runs", async function () {
    if (!fs.existsSync(RUNS)) {
      console.log("Skipped: the recorded DeepSeek runs are not in ../shared/recorded.");
      this.skip();
    }
    const commands = fs
      .readdirSync(RUNS)
      .filter((name) => /^marshmallow.*\.json\.gz$/.test(name))
      .flatMap((name) => JSON.parse(gunzipSync(fs.readFileSync(path.join(RUNS, name))).toString()).messages)
      .flatMap((message) => message.tool_calls ?? [])
      .map((call) => JSON.parse(call.function.arguments).command.replaceAll("/testbed", root));
    assert.ok(commands.length > 300);
    assert.deepEqual(await asked(askInSandbox, commands), []);
  });
});
