import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { sampleOf } from "../../../support/at-length";
import { bash, gitView, needsGit, scratchRepository } from "../../../support/git";
import { scratchFolder } from "../../../support/scratch";
import { describeOnLinux } from "../tree/support";
import { CLASH, likePlainGit, SIDE, startGitChat } from "./support";

const RESOLVE = "echo both > a.txt; git add a.txt";
const FROM_FILES = "git -c protocol.file.allow=always";

describeOnLinux("git in the sandbox, against plain git", () => {
  const cases: Record<string, [before: string, ...scripts: string[]]> = {
    "splits the user's work into three commits": [
      "echo 2 >> a.txt; echo b > b; echo c > c",
      ...["a.txt", "b", "c"].map((name) => `git add ${name}; git commit -qm ${name}`),
    ],
    "merges, with both parents": [CLASH, "git merge side || true", RESOLVE, "git commit -q --no-edit"],
    "goes on with a rebase that stopped": [
      `${CLASH}; echo later > later; git add later; git commit -qm later`,
      "git rebase side || true",
      RESOLVE,
      "git rebase --continue",
    ],
    "concludes the user's merge": [`${CLASH}; git merge side || true`, RESOLVE, "git commit -q --no-edit"],
    "resolves the user's merge, and leaves the commit to them": [`${CLASH}; git merge side || true`, RESOLVE],
    "concludes the user's rebase": [`${CLASH}; git rebase side || true`, RESOLVE, "git rebase --continue"],
    "bisects, and reverts what it found": [
      "for n in 2 3 4; do echo $n > f$n; git add .; git commit -qm $n; done",
      "git bisect start HEAD HEAD~3",
      "git bisect run test ! -e f3; git tag bad refs/bisect/bad",
      "git bisect reset; git revert --no-edit bad",
    ],
    unstages: ["echo 2 >> a.txt; git add a.txt", "git restore --staged a.txt"],
    "switches, and goes back by the reflog": [SIDE, "git switch -q side", "git switch -qc third", "git switch -q -"],
    "pops the user's stash": ["echo work >> a.txt; git stash -q", "git stash pop -q"],
    "commits a file that was ignored": [
      "echo '*.log' > .gitignore",
      "echo x > x.log; touch -t 202001010000 x.log",
      "git add -f x.log; git commit -qm log",
    ],
    "stops tracking a file, and keeps it": [
      "",
      "echo a.txt > .gitignore; git rm -q --cached a.txt; git commit -qm out",
    ],
    "leaves a branch whose files it does not need": [
      "git switch -qc deep; mkdir -p d/e; echo x > d/e/x; git add d; git commit -qm d",
      "git switch -q main",
    ],
    "moves a folder": ["mkdir d; echo x > d/x; git add d; git commit -qm d", "git mv d e", "git commit -qm moved"],
  };
  for (const [name, [before, ...scripts]] of sampleOf(Object.entries(cases)))
    it(name, async () => likePlainGit(await startGitChat({ before }), scripts));

  for (const format of ["files", "reftable"]) {
    it(`leaves the user's uncommitted work in a stash (${format})`, async function () {
      if (format === "reftable") needsGit(this, 2, 45);
      const init = format === "reftable" ? "--ref-format=reftable" : "";
      const h = await startGitChat({ init, before: "echo work >> a.txt; echo new > untracked" });
      await likePlainGit(h, ["git stash -qu"]);
      bash(h.top, "git stash pop -q");
      assert.deepEqual([h.read("a.txt"), h.read("untracked")], ["one\nwork\n", "new\n"]);
    });
  }

  it("commits in a project that is a subfolder of its repository", async () => {
    const h = await startGitChat({ files: { "app/a.txt": "one\n", "other/b.txt": "b\n" }, folder: "app" });
    await likePlainGit(h, ["echo 2 >> a.txt", "git commit -qam two"]);
  });

  it("applies nothing where git also changed files above the project", async () => {
    const h = await startGitChat({ files: { "app/b": "b\n", "a.txt": "one\n" }, folder: "app", before: SIDE });
    const was = h.view();
    assert.match(await h.run("git switch -q side"), /outside the project/);
    await h.send("/apply");
    assert.match(h.noticeAt(-1, "git-not-ready"), /^Nothing was applied\. git also changed .*a\.txt, which is outside/);
    assert.deepEqual(h.view(), was);
  });

  it("commits in a project that is a linked worktree", async () => {
    const [main, top] = [scratchRepository(), path.join(scratchFolder(), "linked")];
    bash(main, `git worktree add -q ${top}`);
    const h = await startGitChat({ top });
    await h.run("echo 2 >> a.txt; git commit -qam two");
    await h.send("/apply");
    assert.equal(bash(main, "git log --format=%s linked; git log --format=%s main"), "two\nfirst\nfirst");
    assert.equal(bash(top, "git status --short"), "");
  });

  it("commits in each of several roots", async () => {
    const roots = [scratchRepository(), scratchRepository()];
    const h = await startGitChat({ top: roots[0], roots });
    await h.run(`for root in ${roots.join(" ")}; do cd $root; echo 2 >> a.txt; git commit -qam two; done`);
    assert.deepEqual(new Set(h.card().git.map((git) => git.path)), new Set(roots.map((root) => path.basename(root))));
    await h.send("/apply");
    for (const root of roots) assert.equal(bash(root, "git status --short; git log --format=%s"), "two\nfirst");
  });

  it("commits in a nested repository", async () => {
    const before = "git init -q -b main lib; cd lib; echo x > x; git add x; git commit -qm x";
    await likePlainGit(await startGitChat({ before }), ["cd lib; echo y > x; git commit -qam y"], ["lib"]);
  });

  it("makes a repository where there was none", async () => {
    const h = await startGitChat({ top: scratchFolder({ "a.txt": "one\n" }) });
    await likePlainGit(h, ["git init -q -b trunk", "git add .; git commit -qm first"]);
  });

  it("brings a clone's history, without its settings", async () => {
    const h = await startGitChat({ before: `git clone -q --bare ${scratchRepository({ x: "x\n" })} origin.git` });
    await h.run(
      "git clone -q origin.git lib; cd lib; git config alias.x '!touch x'; git commit -q --allow-empty -m more",
    );
    await h.send("/apply");
    assert.equal(bash(h.top, "cd lib; git status --short; git log --format=%s"), "more\nfirst");
    assert.doesNotMatch(h.read("lib/.git/config"), /alias|origin/);
    await h.send("/undo");
    assert.ok(!fs.existsSync(path.join(h.top, "lib")));
  });

  it("adds a worktree in the project", async () => {
    const h = await startGitChat();
    await likePlainGit(h, ["git worktree add -q wt", "cd wt; echo 2 >> a.txt; git commit -qam two"], ["wt"]);
    assert.equal(bash(h.top, "git worktree list --porcelain | grep -c '^worktree'; git worktree prune -nv"), "2");
  });

  it("brings the branch of a worktree outside the project", async () => {
    const h = await startGitChat();
    await h.run("git worktree add -q ~/aside");
    await h.run("cd ~/aside; echo 2 >> a.txt; git commit -qam two");
    await h.send("/apply");
    assert.equal(bash(h.top, "git log --format=%s aside; git worktree list | wc -l"), "two\nfirst\n1");
  });

  describe("with a submodule", () => {
    const source = () =>
      `git clone -q --bare ${scratchRepository({ x: "x\n" })} origin.git; echo origin.git > .git/info/exclude`;
    const add = `${FROM_FILES} submodule add -q ./origin.git lib`;
    const added = () => `${source()}; ${add}; git commit -qm lib`;

    async function assertWorks(h) {
      assert.match(bash(h.top, "git submodule status"), /^ [0-9a-f]{40} lib/);
      assert.equal(bash(h.top, "cd lib; git status --short; git remote get-url origin"), `${h.top}/origin.git`);
      assert.equal(h.read("lib/.git"), "gitdir: ../.git/modules/lib\n");
    }

    it("adds one", async () => {
      const h = await startGitChat({ before: source() });
      const settings = h.read(".git/config");
      await likePlainGit(h, [add, "git commit -qm lib"], ["lib"]);
      await assertWorks(h);
      await h.send("/undo");
      assert.deepEqual([h.read(".git/config"), fs.existsSync(path.join(h.top, ".git/modules"))], [settings, false]);
    });

    it("checks one out", async () => {
      const h = await startGitChat({ before: `${added()}; git submodule -q deinit lib; rm -rf .git/modules` });
      await likePlainGit(h, [`${FROM_FILES} submodule -q update --init`], ["lib"]);
      await assertWorks(h);
    });

    it("commits in it and above it", async () => {
      const h = await startGitChat({ before: added() });
      await h.run("cd lib; echo y > x; git commit -qam y");
      await h.run("git commit -qam bump");
      await h.send("/apply");
      assert.equal(
        bash(h.top, "git status --short; git -C lib log --format=%s; git log -1 --format=%s"),
        "y\nfirst\nbump",
      );
    });
  });

  it("keeps hooks and settings inside, and tells the model", async () => {
    const h = await startGitChat();
    const settings = h.read(".git/config");
    const result = await h.run(
      "git config core.fsmonitor 'touch ran'; echo 'touch ran' > .git/hooks/pre-commit; git tag v1",
    );
    assert.match(result, /settings, remotes and hooks written in .* stay in the sandbox/);
    assert.match(await h.run("git config core.fsmonitor"), /touch ran/);
    await h.send("/apply");
    assert.deepEqual(
      [h.read(".git/config"), bash(h.top, "git tag; ls; ls .git/hooks | grep -c -v sample || true")],
      [settings, "v1\na.txt\n0"],
    );
  });

  it("does not let the user's repository be replaced", async () => {
    const h = await startGitChat();
    const was = gitView(h.top);
    assert.match(await h.run("rm -rf .git; git init -q"), /cannot be deleted or replaced/);
    assert.match(await h.run("git log --format=%s"), /first/);
    assert.deepEqual([h.state().git, gitView(h.top)], [[], was]);
  });

  it("follows the user's commits, branches and settings", async () => {
    const h = await startGitChat();
    await h.run("git tag chats");
    bash(h.top, "git switch -qc other; echo 2 >> a.txt; git commit -qam users; git config user.note hello");
    const result = await h.run("git status -sb; git log -1 --format=%s; git tag; git config user.note");
    assert.match(result, /## other\nusers\nchats\nhello/);
    assert.deepEqual(h.state().git[0].effects, ["New tag chats"]);
  });
});
