import assert from "node:assert/strict";
import path from "node:path";
import { COMMIT_ALL, describeOnLinux, project, snapshot } from "./support";

const FILES = { a: "a", b: "b", "sub/a": "a", "sub/b": "b" };
const PLACES = {
  "a repository": ({ real }) => void real(COMMIT_ALL),
  "a linked worktree": ({ real, base }) => {
    real(`${COMMIT_ALL}; git worktree add -q ${base}/linked`);
    return { roots: [`${base}/linked`] };
  },
  "a subfolder of a repository": ({ real, top }) => {
    real(`${COMMIT_ALL}; echo dirty > b`);
    return { roots: [path.join(top, "sub")] };
  },
};

describeOnLinux("sandbox: git", () => {
  for (const [place, arrange] of Object.entries(PLACES)) {
    it(`reads, stashes and restores in ${place}, and reports a commit that did not last`, async () => {
      const p = project(FILES, arrange);
      const before = snapshot(p.top);
      p.edit("a", "edit");
      const stashed = await p.ok("git diff --relative --name-only; git stash -q; cat a; git stash pop -q; cat a");
      assert.deepEqual([stashed.output, stashed.changes, stashed.git, stashed.leftOut], ["a\naedit", [], [], []]);

      const left = await p.ok("git stash -q");
      assert.deepEqual([left.changes, left.git, left.undone], [[], ["stash"], true]);

      const committed = await p.ok("echo more > b; git commit -qam second");
      assert.deepEqual([Object.keys(committed.changed), committed.git, committed.undone], [["b"], ["commit"], false]);
      assert.equal(await p.says("git log --format=%s; git stash list"), "first");

      const restored = await p.ok("git checkout -q a; git restore b");
      assert.deepEqual([restored.changed, restored.git], [{ a: ["edit", "a"], b: ["more\n", "b"] }, []]);
      assert.deepEqual(snapshot(p.top), before);
    });
  }

  it("takes none of another branch's files", async () => {
    const p = project(FILES);
    p.real(`${COMMIT_ALL}; git checkout -qb other; git rm -q b; git commit -qm other; git checkout -q main`);
    const { changes, git, undone } = await p.ok("git checkout -q other");
    assert.deepEqual([changes, git, undone], [[], ["switch"], true]);
    assert.deepEqual((await p.ok("git checkout -q other; git checkout -q main")).git, []);
  });

  it("reports whatever else did not last", async () => {
    const p = project(FILES);
    p.real(`${COMMIT_ALL}; git branch old; git clone -q . ~/sibling`);
    const effects = {
      "git status; git log": [],
      "echo x > c; git add c": ["staging"],
      "git rm -q --cached a": ["staging"],
      [`git worktree add -q --detach ${p.base}/other`]: ["repository"],
      "git tag v1": ["refs"],
      "git branch -D old": ["refs"],
      "git config user.name Other": ["config"],
      "git init -q nested": ["repository"],
      "rm -rf .git; true": ["repository"],
      "cd ~/sibling; git commit -q --allow-empty -m x": ["commit"],
      [`git init -q ${p.base}/scratch`]: [],
    };
    for (const [script, git] of Object.entries(effects)) assert.deepEqual((await p.ok(script)).git, git, script);
    assert.equal(await p.says("git -C ~/sibling log --format=%s; git tag; git diff --cached"), "first");
  });

  it("names a change beside a root that is a subfolder, and keeps output there", async () => {
    const p = project({ ...FILES, ".gitignore": "*.o" }, PLACES["a subfolder of a repository"]);
    const { changes, left } = await p.ok("echo x > ../a; touch ../x.o y.o");
    assert.deepEqual([changes, left], [[], [{ name: "../a", reason: "outside", kept: false }]]);
    assert.equal(await p.says("cat ../a ../x.o y.o"), "a");
  });

  it("reviews a project that a repository around it ignores", async () => {
    const p = project({}, ({ real }) => void real("cd ~; git init -q; echo '*' > .gitignore"));
    assert.deepEqual(Object.keys((await p.ok("touch a")).changed), ["a"]);
  });
});
