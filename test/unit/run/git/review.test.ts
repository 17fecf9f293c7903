import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { findProgram } from "../../../../src/workspace/processes/shells";
import { itAtLength } from "../../../support/at-length";
import { bash, scratchRepository } from "../../../support/git";
import { scratchFolder } from "../../../support/scratch";
import { describeOnLinux } from "../tree/support";
import { CLASH, SIDE, startGitChat, TWELVE_LINES } from "./support";

const COMMIT = "echo 2 >> a.txt; git commit -qam two";
const TWO_FILES = "echo 2 >> a.txt; echo b > b; git add .; git commit -qm two";
const TWO_HUNKS = "sed -i 's/line 2$/good/; s/line 11/bad/' a.txt";
const log = (h) => bash(h.top, "git log --format=%s").split("\n");
const file = (h, name = "a.txt") => path.join(h.root, name);

async function decideHunk(h, index, accept) {
  const hunks = await h.chat.query({ kind: "hunks", file: file(h) });
  await h.chat.dispatch({ kind: "decideHunk", file: file(h), hunk: hunks[index].id, accept });
}

describeOnLinux("reviewing what git did", () => {
  it("lists commits and effects on the card, also where no file differs", async () => {
    const h = await startGitChat({ before: "echo 2 >> a.txt; git branch old" });
    await h.run("git switch -qc topic; git commit -qam '<b>two</b>'; git branch -qD old");
    const id = h.card().git[0].commits[0].id;
    assert.deepEqual(h.card().files, []);
    assert.deepEqual(h.card().git, [
      {
        file: file(h, ".git"),
        commits: [{ id, subject: "<b>two</b>" }],
        more: 0,
        effects: [
          "Commits changes to a.txt",
          "Branch old is deleted",
          `New branch topic, at ${id.slice(0, 7)}`,
          "Switches to topic",
        ],
        status: "pending",
      },
    ]);
    await h.send("/apply");
    assert.equal(h.card().git[0].status, "applied");
    assert.match(await h.told(), /The user applied what you did with git\./);
  });

  it("drops the commits with Discard, and brings them back", async () => {
    const h = await startGitChat();
    await h.run(COMMIT);
    await h.send("/discard");
    assert.deepEqual([h.state().git, h.card().git[0].status], [[], "discarded"]);
    assert.match(await h.run("git status --short; echo $(git log --format=%s) ."), /^first \./m);
    await h.send("/restore");
    assert.match(await h.run("git status --short; echo $(git log --format=%s) ."), /^two first \./m);
    await h.send("/apply");
    assert.deepEqual(log(h), ["two", "first"]);
  });

  it("keeps a rebase that is half-way across a reload and a lost tree", async () => {
    const h = await startGitChat({ before: CLASH });
    await h.run("git rebase side");
    await h.reopen();
    await h.run("echo both > a.txt; git add a.txt");
    await h.loseTree();
    await h.run("git rebase --continue");
    await h.send("/apply");
    assert.deepEqual([log(h), h.read("a.txt")], [["main", "side", "first"], "both\n"]);
  });

  it("says so where the commits cannot be put back, and lets no stash go unseen", async () => {
    const h = await startGitChat({ before: "git commit -q --allow-empty -m second" });
    await h.run(COMMIT);
    bash(h.top, "git reset -q HEAD~; rm .git/ORIG_HEAD; git reflog expire --expire=now --all; git gc -q --prune=now");
    await h.loseTree();
    assert.match(await h.run("git stash"), /not a git repository[^]*git cannot be used in/);
    await h.send("/discard");
    assert.match(await h.run("git log --format=%s"), /^first/);
  });

  it("goes on where another process left off", async () => {
    const h = await startGitChat();
    await h.run("git tag one");
    const other = await startGitChat({ top: h.top, home: h.home, sim: h.sim, name: h.chat.name });
    await other.run("git tag two");
    await other.send("/discard");
    await h.run("git tag three");
    assert.deepEqual(h.state().git[0].effects, ["New tag three"]);
  });

  itAtLength("works in a project that is opened by a link, and after its folder is renamed", async () => {
    const [top, elsewhere] = [scratchRepository(), scratchFolder()];
    fs.symlinkSync(top, `${elsewhere}/link`);
    const h = await startGitChat({ top, root: `${elsewhere}/link` });
    await h.run(TWO_FILES);
    await h.send("/discard b");
    await h.send("/apply");
    assert.deepEqual(h.notices(), ["commits-withheld"]);
    await h.run("git commit -qa --amend -m amended");
    await h.chat.dispose();
    fs.renameSync(top, `${elsewhere}/moved`);
    const later = await startGitChat({ top: `${elsewhere}/moved`, home: h.home, name: h.chat.name });
    assert.match(await later.run("git log -1 --format=%s"), /^amended/);
    await later.send("/apply");
    assert.deepEqual([log(later), bash(later.top, "git status --short")], [["amended", "first"], ""]);
  });

  it("takes a job's commit", async () => {
    const h = await startGitChat();
    const args = { command: `${COMMIT}; echo ready; sleep 600` };
    h.sim.reply({ calls: [{ name: "run_background", args }] }, "Done.");
    await h.send("Start");
    await h.run("until git log --format=%s | grep -q two; do sleep 0.05; done; touch b");
    assert.deepEqual([h.subjects(), h.state().pending.length], [["two"], 2]);
  });

  it("takes no commit from a command whose files are refused", async () => {
    const h = await startGitChat({
      files: { "a.txt": "one\n", "open/b": "b\n" },
      settings: { writableFolder: "open" },
    });
    await h.run(COMMIT);
    assert.match(await h.run("git status --short; echo $(git log --format=%s) ."), /^first \./m);
    assert.deepEqual(h.state().git, []);
  });

  it("goes back to the commits of an earlier turn with a rewind", async () => {
    const h = await startGitChat();
    await h.run(COMMIT);
    const record = h.log.path.at(-1).id;
    await h.run("echo 3 >> a.txt; git commit -qam three");
    await h.services.review.rewind(record, false);
    assert.deepEqual(h.subjects(), ["two"]);
    assert.match(await h.run("git status --short; echo $(git log --format=%s) ."), /^two first \./m);
    await h.send("/apply");
    await h.services.review.rewind(record, true);
    assert.deepEqual([log(h), h.read("a.txt"), h.subjects()], [["first"], "one\n", ["two"]]);
  });

  it("lets the commits wait for the last file", async () => {
    const h = await startGitChat();
    await h.run(TWO_FILES);
    await h.send("/apply b");
    assert.deepEqual([log(h), h.subjects()], [["first"], ["two"]]);
    await h.send("/apply a.txt");
    assert.deepEqual([log(h), bash(h.top, "git status --short")], [["two", "first"], ""]);
  });

  it("brings a stash with the first file, so that discarding the rest loses nothing", async () => {
    const h = await startGitChat({ before: "echo work >> a.txt; echo new > b" });
    await h.run("git stash -qu");
    await h.send("/apply a.txt");
    await h.send("/discard");
    assert.equal(bash(h.top, "git show stash:a.txt"), "one\nwork");
  });

  it("puts a stash on top of one that the user has made meanwhile", async () => {
    const h = await startGitChat({ files: { "a.txt": "one\n", b: "b\n" }, before: "echo work >> a.txt" });
    await h.run("git stash push -qm chats");
    bash(h.top, "echo 2 >> b; git stash push -qm users b");
    await h.send("/apply");
    assert.equal(bash(h.top, "git stash list --format=%gs"), "On main: chats\nOn main: users");
  });

  it("opens, and applies nothing, where the stored change is damaged", async () => {
    const h = await startGitChat();
    await h.run(COMMIT);
    const { changes } = h.log.path.findLast(({ value }) => value?.git).value.git;
    bash(h.home, `find pair/chats -name ${changes} -delete`);
    await h.reopen();
    await h.send("/apply");
    assert.deepEqual([h.notices(), h.read("a.txt")], [["git-not-ready"], "one\n"]);
  });

  describe("when the user's branch has moved", () => {
    async function moved(script = COMMIT) {
      const h = await startGitChat();
      await h.run(script);
      bash(h.top, "echo u > users; git add users; git commit -qm users");
      return h;
    }

    for (const script of [COMMIT, `git switch -qc topic; ${COMMIT}`]) {
      it(`writes nothing until the model has rebased: ${script}`, async () => {
        const h = await moved(script);
        const was = h.view();
        await h.send("/apply");
        assert.match(
          h.noticeAt(-1, "git-moved"),
          /^Nothing was applied\. main has moved .* rebase, use \/apply --to-branch NAME/,
        );
        assert.deepEqual(h.view(), was);
        await h.run(/git rebase --autostash \w+/.exec(await h.run("git status"))[0]);
        await h.send("/apply");
        assert.deepEqual([log(h), bash(h.top, "git status --short")], [["two", "users", "first"], ""]);
      });
    }

    it("can put the commits on a branch", async () => {
      const h = await moved();
      await h.send("/apply --to-branch aside");
      assert.deepEqual([bash(h.top, "git log --format=%s aside"), h.read("a.txt")], ["two\nfirst", "one\n"]);
    });

    it("can apply the files alone", async () => {
      const h = await moved();
      await h.chat.dispatch({ kind: "discard", files: [], git: true });
      await h.send("/apply");
      assert.deepEqual([log(h), h.read("a.txt")], [["users", "first"], "one\n2\n"]);
    });

    it("does not move it back with Undo", async () => {
      const h = await startGitChat();
      await h.run(COMMIT);
      await h.send("/apply");
      bash(h.top, "git commit -q --allow-empty -m users");
      const was = h.view();
      await h.send("/undo");
      assert.equal(h.questions.at(-1).title, "Later changes to the git history stand in the way.");
      assert.deepEqual(h.view(), was);
    });
  });

  describe("all or nothing", () => {
    it("writes no file where the index is locked", async () => {
      const h = await startGitChat();
      await h.run(TWO_FILES);
      const was = h.view();
      h.write(".git/index.lock", "");
      await h.send("/apply");
      assert.match(h.items("notice").at(-1).text, /index\.lock/);
      assert.deepEqual([h.view(), h.subjects()], [was, ["two"]]);
    });

    it("takes files and refs back after a crash between the refs and the index", async () => {
      const h = await startGitChat();
      await h.run(TWO_FILES);
      const [was, bin] = [h.view(), scratchFolder()];
      const fatal = `case "$*" in *--index-info*) kill -9 $PPID; exit 1;; esac`;
      fs.writeFileSync(`${bin}/git`, `#!/bin/sh\n${fatal}\nexec ${findProgram("git", h.env)} "$@"\n`, { mode: 0o755 });
      const args = ["--import=tsx", path.join(__dirname, "applying.ts"), h.root, h.home, h.chat.name, bin];
      const error = await new Promise<{ signal?: string }>((resolve) => execFile(process.execPath, args, resolve));
      assert.deepEqual([error?.signal, log(h)], ["SIGKILL", ["two", "first"]]);
      fs.utimesSync(path.join(h.home, "pair", "journal", "apply.lock"), 0, 0);
      await h.reopen();
      assert.deepEqual([h.view(), h.subjects()], [was, ["two"]]);
    });
  });

  describe("a rejected change", () => {
    const files = { "a.txt": TWELVE_LINES };
    const WITHHELD = /^The commits were not applied, since they hold a change to a\.txt that you rejected/;
    const carriers = {
      "a commit": `${TWO_HUNKS}; git commit -qam both`,
      "the index": `${TWO_HUNKS}; git add a.txt`,
      "a stash": `${TWO_HUNKS}; git stash -q; git stash apply -q`,
      "another branch": `git switch -qc other; ${TWO_HUNKS}; git commit -qam both; git switch -q main; ${TWO_HUNKS}`,
      "a commit that holds a part of it": `${TWO_HUNKS}; git commit -qam both; sed -i 's/^bad/bad\\nworse/' a.txt`,
    };
    for (const [name, script] of Object.entries(carriers)) {
      it(`is not applied by way of ${name}`, async () => {
        const h = await startGitChat({ files });
        await h.run(script);
        await decideHunk(h, 1, false);
        await h.send("/apply");
        assert.match(h.noticeAt(-1, "commits-withheld"), /a\.txt/);
        assert.equal(h.read("a.txt"), TWELVE_LINES.replace("line 2\n", "good\n"));
        assert.equal(bash(h.top, "git log --all --format=%s; git diff --cached"), "first");
      });
    }

    it("lets the commits go once the model has amended them", async () => {
      const h = await startGitChat({ files });
      await h.run(carriers["a commit"]);
      await decideHunk(h, 1, false);
      await decideHunk(h, 0, true);
      assert.match(h.card().git[0].warning, WITHHELD);
      assert.match(await h.told(), /were not applied, since they hold what the user rejected of a\.txt\. Amend/);
      await h.run("git commit -qa --amend -m good");
      await h.send("/apply");
      assert.deepEqual([log(h), bash(h.top, "git status --short")], [["good", "first"], ""]);
    });

    it("is not applied where a later commit takes it back", async () => {
      const h = await startGitChat({ files });
      await h.run(carriers["a commit"]);
      await decideHunk(h, 1, false);
      await h.run("git commit -qam 'take it back'");
      await h.send("/apply");
      assert.deepEqual(log(h), ["first"]);
    });

    const wholeFiles = {
      "a new file": ["x", "echo x > x"],
      "a deletion": ["bin", "rm bin"],
      "a mode": ["bin", "chmod +x bin"],
      "a binary file": ["bin", "printf 'b\\0' > bin"],
    };
    for (const [name, [rejected, script]] of Object.entries(wholeFiles)) {
      it(`is not applied where it is ${name}`, async () => {
        const h = await startGitChat({ files: { "a.txt": "one\n", bin: "a\0" } });
        await h.run(`${script}; echo 2 >> a.txt; git add -A; git commit -qm both`);
        await h.send(`/discard ${rejected}`);
        await h.send("/apply");
        assert.deepEqual([log(h), h.read("a.txt")], [["first"], "one\n2\n"]);
      });
    }

    it("counts typing that removes a line, and not typing that adds one", async () => {
      for (const [typed, expected] of [
        ["one\nmine\n", ["first"]],
        ["one\n2\nmine\n", ["two", "first"]],
      ]) {
        const h = await startGitChat();
        await h.run(COMMIT);
        await h.chat.dispatch({ kind: "amend", file: file(h), text: typed });
        await h.send("/apply");
        assert.deepEqual([log(h), h.read("a.txt")], [expected, typed]);
      }
    });

    it("does not hold back commits that never had it", async () => {
      const h = await startGitChat({ files });
      await h.run(`sed -i 's/line 2$/good/' a.txt; git commit -qam good; ${TWO_HUNKS}; echo x > scratch`);
      await h.send("/discard scratch");
      await decideHunk(h, 1, false);
      await h.send("/apply");
      assert.deepEqual([log(h), bash(h.top, "git status --short")], [["good", "first"], ""]);
    });

    it("is left out of a branch too", async () => {
      const h = await startGitChat({ files });
      await h.run(carriers["a commit"]);
      await decideHunk(h, 1, false);
      await h.send("/apply --to-branch aside");
      assert.equal(bash(h.top, "git log -p main..aside | grep '^+[a-z]'"), "+good");
    });
  });

  describe("half-way", () => {
    for (const [operation, start, abort] of [
      ["rebase", "git rebase side", "git rebase --abort"],
      ["merge", "git merge side", "git merge --abort"],
      ["bisect", "git bisect start HEAD HEAD~3", "git bisect reset"],
    ]) {
      it(`through a ${operation} there is nothing to apply, and it can be aborted`, async () => {
        const h = await startGitChat({
          before: `${CLASH}; for n in 2 3; do echo $n > f$n; git add .; git commit -qm $n; done`,
        });
        const was = h.view();
        await h.run(`${start}; echo x >> a.txt`);
        const reason = `git is half-way through a ${operation}, so there is nothing to apply. Ask the model to finish or abort it.`;
        assert.equal(h.card().git[0].blocked, reason);
        for (const command of ["/apply", "/apply a.txt", "/apply --to-branch aside"]) await h.send(command);
        await decideHunk(h, 0, true);
        assert.deepEqual(h.notices(), Array(4).fill("git-not-ready"));
        await assert.rejects(h.chat.query({ kind: "patch" }), /half-way/);
        assert.deepEqual(h.view(), was);
        await h.run(`git checkout -q HEAD a.txt; ${abort}`);
        assert.deepEqual([h.state().pending, h.state().git], [[], []]);
      });
    }

    it("is not applied for a command on the real files", async () => {
      const h = await startGitChat({ before: CLASH, answer: "direct" });
      await h.run("git merge side");
      const was = h.view();
      h.sim.reply(
        { calls: [{ name: "run_command", args: { command: "touch real", needs: "direct", reason: "x" } }] },
        "Done.",
      );
      await h.send("Go on");
      assert.match(h.results().at(-1), /half-way through a merge/);
      assert.deepEqual(h.view(), was);
    });

    it("ends with its discard, which takes the half-made files along", async () => {
      const h = await startGitChat({ before: CLASH });
      await h.run("git rebase side");
      await h.chat.dispatch({ kind: "discard", files: [], git: true });
      assert.match(await h.run("git status"), /On branch main\nnothing to commit/);
    });
  });

  describe("under auto-apply", () => {
    const settings = { autoApply: true };

    it("takes new commits, on a new branch too", async () => {
      const h = await startGitChat({ settings });
      await h.run(COMMIT);
      await h.run("git switch -qc topic; echo 3 >> a.txt; git commit -qam three");
      assert.deepEqual(
        [log(h), bash(h.top, "git status -sb"), h.state().git],
        [["three", "two", "first"], "## topic", []],
      );
    });

    for (const script of [
      "git commit -q --amend -m other",
      "git stash -q",
      "git add -A; git commit -qm swept",
      "git switch -qf side",
      "git branch -qD side",
      "git update-ref refs/remotes/origin/main HEAD",
      "git commit -qam x; git merge side",
    ]) {
      it(`holds the files and the refs after ${script}`, async () => {
        const h = await startGitChat({ settings, before: `${SIDE}; echo work >> a.txt; echo A=1 > .env` });
        const was = h.view();
        assert.match(await h.run(`${script}; echo x > new`), /waits for the user's review/);
        assert.deepEqual(h.view(), was);
      });
    }
  });
});
