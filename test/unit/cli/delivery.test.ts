import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { itAtLength } from "../../support/at-length";
import { builtPackage, scratchCli } from "../../support/cli";
import { bash, GIT_ENV, gitView, workingFiles } from "../../support/git";
import { scratchFolder } from "../../support/scratch";
import { describeOnLinux } from "../run/tree/support";

const sh = (command) => ({ calls: [{ name: "run_command", args: { command } }] });
const EDIT = { calls: [{ name: "edit_file", args: { path: "a.txt", search: "one", replace: "two" } }] };

async function inRepository(files = { "a.txt": "one\n" } as object) {
  const cli = await scratchCli({ files });
  bash(cli.root, "git init -q -b main; git add -A; git commit -qm first");
  return cli;
}

(process.platform === "win32" ? describe.skip : describe)("run, delivering to a branch or a patch", () => {
  before(() => void builtPackage());

  it("commits plain edits to a new branch, with no sandbox", async () => {
    const cli = await inRepository();
    cli.sim.reply(EDIT, "Done.");
    const args = ["run", "--json", "--no-sandbox", "--no-session", "--to-branch", "fix/two", "Count on"];
    const { status, stdout } = await cli.run(args, [], GIT_ENV);
    assert.deepEqual([status, JSON.parse(stdout).branch, JSON.parse(stdout).pending], [0, "fix/two", []]);
    assert.equal(
      bash(cli.root, "git status -sb; git log -1 --format='%an: %s' fix/two; git show fix/two:a.txt"),
      "## main\nAda: Count on\ntwo",
    );
  });

  it("refuses what cannot be delivered before any request", async () => {
    const cli = await inRepository();
    const refusals = [
      [["--to-branch", "main"], /The branch main exists already/],
      [["--to-branch", "main/x"], /The branch main exists already/],
      [["--to-branch", "a b"], /git takes no branch named "a b"/],
      [["--patch", "nowhere/x.patch"], /nowhere does not exist/],
      [["--patch", "x.patch", "--auto-apply"], /cannot be used with/],
    ];
    for (const [flags, reason] of refusals) {
      const { status, stderr } = await cli.run(["run", ...flags, "Go"]);
      assert.deepEqual([status, reason.test(stderr), cli.sim.requests.length], [1, true, 0], stderr);
    }
  });

  it("writes a patch in a project with no repository, and keeps no chat", async () => {
    const cli = await scratchCli({ files: { "a.txt": "one\n" } });
    cli.sim.reply(EDIT, "Done.");
    const { status } = await cli.run(["run", "--no-sandbox", "--no-session", "--patch", "x.patch", "Go"]);
    assert.deepEqual([status, cli.read("a.txt")], [0, "one\n"]);
    bash(cli.root, "git apply x.patch");
    assert.equal(cli.read("a.txt"), "two\n");
  });

  describeOnLinux("in the sandbox", () => {
    for (const [what, mine, check, flag, verdict, test = itAtLength] of [
      ["needs an empty new file", "touch init.py", "test -f init.py", "--to-branch", "untested"],
      ["needs an uncommitted edit", "echo new > b.txt", "grep -q new b.txt", "--patch", "untested", it],
      ["needs a file gone", "rm b.txt", "! test -f b.txt", "--to-branch", "untested"],
      ["needs a line of the edited file", "echo mine >> a.txt", "grep -q mine a.txt", "--to-branch", "untested", it],
      ["needs none of it", "echo new > b.txt; touch notes", "test -f b.txt", "--to-branch", "proven"],
      ["needs none of it", "echo new > b.txt", "true", "--patch", "proven"],
    ]) {
      test(`calls ${flag} ${verdict} beside uncommitted work, where the check ${what}`, async () => {
        const cli = await inRepository({ "a.txt": "one\n1\n2\n3\n", "b.txt": "old\n" });
        bash(cli.root, mine);
        cli.sim.reply(EDIT, "Done.");
        const args = ["run", "--json", "--check", `grep -q two a.txt && ${check}`, flag, "result", "Go"];
        const { status, stdout, stderr } = await cli.run(args, [], GIT_ENV);
        assert.deepEqual([status, JSON.parse(stdout).verdict], [0, verdict], stderr);
        assert.match(stderr, /Proven[^]*run again/);
        assert.doesNotMatch(stderr, /had not run/);
      });
    }

    it("fails where an edit is not on the branch, and no chat keeps it", async () => {
      const cli = await inRepository({ ".gitignore": "*.gz\n", "a.txt": "one\n" });
      cli.sim.reply(sh("gzip a.txt"), "Done.");
      const { status, stderr } = await cli.run(["run", "--no-session", "--to-branch", "x", "Go"], [], GIT_ENV);
      assert.deepEqual([status, /a\.txt\.gz are not on the branch/.test(stderr)], [1, true], stderr);
    });

    it("fails where a command changed the repository outside the folder, but not for what that ignores", async () => {
      const cli = await inRepository({ ".gitignore": "dist/\n", lock: "1\n", "web/a.txt": "one\n" });
      cli.sim.reply(sh("echo 2 > ../lock; mkdir ../dist; touch ../dist/a; echo two > a.txt"), "Done.");
      const { child, ended } = cli.spawnIn("sh", [
        "-c",
        'cd web; "$0" "$1" run --json Go',
        process.execPath,
        cli.script,
      ]);
      child.stdin.end();
      const { status, stdout, stderr } = await ended;
      assert.deepEqual([status, JSON.parse(stdout).leftOut], [1, [path.join(cli.root, "lock")]]);
      assert.match(stderr, /outside the project\. Open a folder/);
    });

    it("writes a patch that makes the same files as the commands", async () => {
      const cli = await inRepository({
        ...{ "crlf.txt": "a\r\nb\r\n", "bin.dat": "\0\x01", "run.sh": "true\n", gone: "x\n", "old name": "moved\n" },
        ...{ "becomes-folder": "x\n", "no-end": "x", "latin.txt": Buffer.from("caf\xe9\n", "latin1") },
      });
      const script = String.raw`printf 'c\r\n' >> crlf.txt; printf '\0\377' >> bin.dat; chmod +x run.sh; rm gone
        mv 'old name' '新 "name"'; ln -s run.sh link; rm becomes-folder; mkdir becomes-folder; touch becomes-folder/empty
        printf y >> no-end; echo more >> latin.txt; echo x > $'tab\there'; echo '*.md text=auto' > .gitattributes`;
      const [copy, patch] = [scratchFolder(), path.join(scratchFolder(), "x.patch")];
      bash(cli.root, `cp -a . ${copy}; cd ${copy}; ${script}`);
      cli.sim.reply(sh(script), "Done.");
      assert.equal((await cli.run(["run", "--sandbox", "--patch", patch, "Go"])).status, 0);
      assert.match(fs.readFileSync(patch, "utf8"), /^rename from old name$/m);
      bash(cli.root, `git apply ${patch}`);
      assert.deepEqual(workingFiles(cli.root), workingFiles(copy));
      for (const top of [cli.root, copy]) bash(top, "git add -A");
      assert.equal(gitView(cli.root), gitView(copy));
    });

    it("lists the commits, in text and in JSON", async () => {
      const cli = await inRepository();
      cli.sim.reply(sh("git commit -q --allow-empty -m two"), "Done.");
      const { status, stdout, stderr } = await cli.run(["run", "--sandbox", "--json", "Go"], [], GIT_ENV);
      const [{ commits, effects, ...rest }] = JSON.parse(stdout).git;
      const id = commits[0].id.slice(0, 7);
      assert.deepEqual(
        [status, commits[0].subject, effects, rest],
        [0, "two", [`main moves on to ${id}`], { path: ".", blocked: null }],
      );
      assert.ok(stderr.includes(`Proposed git\n  ${id} two\n  main moves on to ${id}\n`), stderr);
      assert.match(stderr, new RegExp(`reasonix-pair code --session "${JSON.parse(stdout).session}", then /apply`));
      assert.doesNotMatch(stderr, /^\/apply writes/m);
    });

    it("fails, and writes nothing, where the task ends half-way", async () => {
      const cli = await inRepository();
      cli.sim.reply(sh("git bisect start"), "Done.", sh("git bisect start"), "Done.");
      for (const flags of [[], ["--patch", "x.patch"]]) {
        const { status, stdout } = await cli.run(["run", "--sandbox", "--json", ...flags, "Go"], [], GIT_ENV);
        assert.deepEqual(
          [status, JSON.parse(stdout).outcome, fs.readdirSync(cli.root)],
          [1, "failed", [".git", "a.txt"]],
        );
        assert.match(JSON.parse(stdout).error, /half-way through a bisect/);
      }
    });
  });
});
