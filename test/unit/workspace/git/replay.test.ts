import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { changeBetween, conflicts, reversed } from "../../../../src/workspace/git/change";
import { runGit } from "../../../../src/workspace/git/git";
import { isReplayed, replay, takeBack } from "../../../../src/workspace/git/replay";
import { readAhead } from "../../../../src/workspace/git/scratch";
import { inertOptions } from "../../../../src/workspace/git/settings";
import { Git, usersSite } from "../../../../src/workspace/git/site";
import { readGitState } from "../../../../src/workspace/git/state";
import { bash, GIT_ENV, gitView, needsGit, scratchRepository } from "../../../support/git";
import { scratchFolder } from "../../../support/scratch";

const site = usersSite(GIT_ENV);
const stateAt = (top) => readGitState(new Git(site, top));
const copyFiles = (from, to) =>
  bash(to, `find . -mindepth 1 -maxdepth 1 ! -name .git -exec rm -rf {} +; tar -C ${from} -c --exclude .git . | tar x`);

/** Runs the script on a copy, and returns what it did as a change to the original. */
async function onCopy(top, script) {
  const copy = scratchFolder();
  bash(top, `cp -a . ${copy}`);
  const base = await stateAt(copy);
  bash(copy, script);
  const change = await changeBetween(new Git(site, copy), base, await stateAt(copy));
  return { copy, change: change && { ...change, top } };
}

const SIDE = "git switch -qc side; echo side > a.txt; git commit -qam side; git switch -q main";
const CLASH = `${SIDE}; echo main > a.txt; git commit -qam main`;
const STASHES = "for n in 1 2 3; do echo $n >> a.txt; git stash push -qm s$n; done";
const CASES: Record<string, [before: string, script: string]> = {
  "commits, a branch and a tag": ["", "git switch -qc x; echo 2 > b; git add b; git commit -qm b; git tag -am v v1"],
  "a merge with two parents": [CLASH, "git merge side || true; echo both > a.txt; git commit -qam merged"],
  "the end of the user's merge": [`${CLASH}; git merge side || true`, "echo both > a.txt; git commit -qam merged"],
  "the user's merge, resolved and staged": [`${CLASH}; git merge side || true`, "echo both > a.txt; git add a.txt"],
  "the end of the user's rebase": [
    `${CLASH}; git rebase side || true`,
    "echo both > a.txt; git add a.txt; git rebase --continue",
  ],
  "the end of the user's cherry-pick": [`${CLASH}; git cherry-pick side || true`, "git cherry-pick --abort"],
  "a stash with untracked files": ["echo work >> a.txt; echo new > n", "git stash -qu"],
  "a stash dropped from the middle": [STASHES, "git stash drop -q stash@{1}"],
  "a detached HEAD": [SIDE, "git checkout -q --detach side; git commit -q --allow-empty -m loose"],
  "a branch in the place of a folder of branches": ["git branch x/y", "git branch -m x/y x"],
  "staging of every kind": [
    "touch empty b c; git add .; git commit -qm more; echo 2 >> a.txt; git add a.txt",
    String.raw`git restore --staged a.txt; git rm -q --cached b; echo n > n; git add -N n; touch e $'odd\n\xff"é'
      git add e odd*; git update-index --assume-unchanged c; git update-index --skip-worktree empty`,
  ],
};

(process.platform === "win32" ? describe.skip : describe)("replaying what git did", () => {
  for (const format of ["files", "reftable"]) {
    for (const [name, [before, script]] of Object.entries(CASES)) {
      it(`brings and takes back ${name} (${format})`, async function () {
        if (format === "reftable") needsGit(this, 2, 45);
        if (process.platform === "darwin" && script.includes("xff")) return this.skip();
        const top = scratchRepository(undefined, format === "files" ? "" : "--ref-format=reftable");
        bash(top, before);
        const [was, files] = [gitView(top), scratchFolder()];
        copyFiles(top, files);
        const { copy, change } = await onCopy(top, script);
        assert.equal(change.halfway, undefined);
        copyFiles(copy, top);
        await replay(site, [change]);
        assert.equal(gitView(top), gitView(copy));
        assert.ok(await isReplayed(site, [change]));
        copyFiles(files, top);
        await replay(site, reversed([change]));
        assert.equal(gitView(top), was);
      });
    }
  }

  it("finds no change where commands cancel out", async () => {
    const top = scratchRepository();
    bash(top, CLASH);
    const script =
      "echo 2 >> a.txt; git stash -q; git stash pop -q; git checkout -q .; git rebase side || git rebase --abort";
    assert.equal((await onCopy(top, script)).change, undefined);
  });

  it("reads many versions with one start of git", async () => {
    const top = scratchRepository();
    const texts = ["", "a\n", "no end", "1 blob 2\n\n\n"];
    const store = (text, index) => {
      fs.writeFileSync(path.join(top, `${index}`), text);
      return { mode: "100644", id: bash(top, `git hash-object -w ${index}`).trim() };
    };
    const [git, versions] = [new Git(usersSite(GIT_ENV), top), texts.map(store)];
    const read = await readAhead(git, [{ mode: "100644", id: "1".repeat(40) }, ...versions]);
    fs.rmSync(path.join(top, ".git"), { recursive: true });
    assert.deepEqual((await Promise.all(versions.map(read))).map(String), texts);
  });

  it("lists the new commits, and says which refs lose some", async () => {
    const top = scratchRepository();
    const { change } = await onCopy(top, "git commit -q --amend -m 改; git commit -q --allow-empty -m next");
    assert.deepEqual(
      change.commits.listed.map(({ subject }) => subject),
      ["next", "改"],
    );
    assert.deepEqual(change.rewritten, ["refs/heads/main", "HEAD"]);
  });

  it("carries a rebase that is half-way, so that it can go on elsewhere", async () => {
    const top = scratchRepository();
    bash(top, CLASH);
    const { copy, change } = await onCopy(top, "git rebase side || true");
    assert.equal(change.halfway, "rebase");
    copyFiles(copy, top);
    await replay(site, [change]);
    for (const folder of [top, copy]) bash(folder, "echo both > a.txt; git add a.txt; git rebase --continue");
    assert.equal(gitView(top), gitView(copy));
  });

  it("moves no ref when one of them has moved meanwhile", async () => {
    const top = scratchRepository();
    const { change } = await onCopy(top, "git commit -q --allow-empty -m chat; git tag v1");
    bash(top, "git commit -q --allow-empty -m user");
    const was = gitView(top);
    assert.deepEqual(conflicts(change, await stateAt(top)), ["refs/heads/main"]);
    await assert.rejects(replay(site, [change]));
    assert.equal(gitView(top), was);
  });

  it("takes back a replay that failed at the index", async () => {
    const top = scratchRepository();
    bash(top, STASHES);
    const was = gitView(top);
    const { change } = await onCopy(
      top,
      "git stash drop -q stash@{2}; git switch -qc x; git mv a.txt b; git commit -qm b",
    );
    fs.writeFileSync(path.join(top, ".git/index.lock"), "");
    await assert.rejects(replay(site, [change]), /index\.lock/);
    await takeBack(site, [change]);
    assert.equal(gitView(top), was);
  });

  it("waits for another git that holds the index for a moment", async () => {
    const top = scratchRepository();
    const { change } = await onCopy(top, "git rm -q --cached a.txt");
    const lock = path.join(top, ".git/index.lock");
    fs.writeFileSync(lock, "");
    const runGitAndUnlock = async (...given) => {
      const result = await site.runGit(...given);
      if (result.stderr.includes("index.lock")) fs.rmSync(lock);
      return result;
    };
    await replay({ ...site, runGit: runGitAndUnlock }, [change]);
    assert.equal(bash(top, "git ls-files"), "");
  });

  it("refuses a pack that lacks an object, before any ref moves", async () => {
    const top = scratchRepository();
    const was = gitView(top);
    const { change } = await onCopy(top, "git commit -q --allow-empty -m chat");
    await assert.rejects(replay(site, [{ ...change, pack: undefined }]));
    assert.equal(gitView(top), was);
  });

  it("runs no hook, filter or monitor of the repository", async () => {
    const top = scratchRepository({ "a.txt": "one\n", ".gitattributes": "* filter=mark\n" });
    const { copy, change } = await onCopy(top, "git switch -qc x; echo 2 > a.txt; git commit -qam two");
    const mark = path.join(scratchFolder(), "ran");
    bash(
      top,
      `mkdir -p .git/hooks; cd .git/hooks; printf '#!/bin/sh\ntouch ${mark}\n' > mark; chmod +x mark
      cp mark reference-transaction; cp mark post-index-change
      for key in core.fsmonitor filter.mark.clean hook.mark.command; do git config $key $PWD/mark; done
      git config hook.mark.event reference-transaction; git config --add hook.mark.event post-index-change`,
    );
    copyFiles(copy, top);
    await replay(site, [change]);
    assert.ok(await isReplayed(site, [change]));
    assert.ok(!fs.existsSync(mark));
  });

  it("keeps a hook that the settings name from running under a plain git diff", async function () {
    needsGit(this, 2, 54);
    const top = scratchRepository();
    bash(
      top,
      "git config hook.x.command 'touch ran'; git config hook.x.event post-index-change; touch -t 202001010000 a.txt",
    );
    await runGit(top, GIT_ENV, [...(await inertOptions(top, GIT_ENV)), "diff"]);
    assert.ok(!fs.existsSync(path.join(top, "ran")));
  });
});
