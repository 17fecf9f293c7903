import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { findProgram } from "../../../../src/workspace/processes/shells";
import { bash, GIT_ENV, needsGit, scratchRepository } from "../../../support/git";
import { scratchFolder, SYSTEM_ENV } from "../../../support/scratch";
import { describeOnLinux } from "../tree/support";
import { CLASH, likePlainGit, startGitChat } from "./support";

const FILES = { "a.txt": "one\n", "far/b.txt": "b\n" };
const WORK = [
  "git switch -qc topic; echo 2 >> a.txt; git commit -qam two",
  "echo 3 >> a.txt; git stash -q; echo x > x; git add x",
];

describeOnLinux("git in the sandbox, in each kind of repository", () => {
  const clones = {
    shallow: "--depth 1",
    "partial and sparse": "--filter=blob:none --sparse",
    borrowing: "--shared",
  };
  for (const [kind, options] of Object.entries(clones)) {
    it(`works in a ${kind} clone`, async () => {
      const [source, top] = [scratchRepository(FILES), scratchFolder()];
      bash(source, "git commit -q --allow-empty -m second; git config uploadpack.allowFilter true");
      bash(top, `git clone -q ${options} ${kind === "borrowing" ? "" : "file://"}${source} .`);
      await likePlainGit(await startGitChat({ top }), WORK);
    });
  }

  it("works with SHA-256", async () => likePlainGit(await startGitChat({ init: "--object-format=sha256" }), WORK));

  it("works with a split index and packed refs", async () =>
    likePlainGit(await startGitChat({ before: "git update-index --split-index; git gc -q" }), [...WORK, "git gc -q"]));

  it("goes on with a rebase where the refs are in a reftable", async function () {
    needsGit(this, 2, 45);
    const h = await startGitChat({ init: "--ref-format=reftable", before: CLASH });
    await likePlainGit(h, ["git rebase side || true", "echo both > a.txt; git add a.txt", "git rebase --continue"]);
  });

  it("brings a shallow clone that was made inside", async () => {
    const source = scratchRepository(FILES);
    const h = await startGitChat({
      before: `git -C ${source} commit -q --allow-empty -m second; git clone -q --bare ${source} origin.git`,
    });
    await h.run("git clone -q --depth 1 file://$PWD/origin.git lib");
    await h.send("/apply");
    assert.equal(bash(h.top, "cd lib; git fsck --no-progress; git status --short; git log --format=%s"), "second");
  });

  it("runs the user's hooks inside, and none on Apply", async () => {
    const hook =
      "printf '#!/bin/sh\\necho hooked >> \"$1\"\\n' > .git/hooks/commit-msg; chmod +x .git/hooks/commit-msg";
    const h = await startGitChat({ before: hook });
    await likePlainGit(h, ["git commit -q --allow-empty -m two"]);
    assert.equal(bash(h.top, "git log -1 --format=%B"), "two\nhooked");
  });

  it("starts no git for a command that does not touch it", async () => {
    const [bin, marks] = [scratchFolder(), path.join(scratchFolder(), "started")];
    const shim = `#!/bin/sh\necho "$*" >> ${marks} 2> /dev/null\nexec ${findProgram("git", SYSTEM_ENV)} "$@"\n`;
    fs.writeFileSync(path.join(bin, "git"), shim, { mode: 0o755 });
    const h = await startGitChat({ env: { ...GIT_ENV, PATH: `${bin}:${SYSTEM_ENV.PATH}` } });
    await h.run("git commit -q --allow-empty -m two");
    await h.run("true");
    fs.writeFileSync(marks, "");
    await h.run("echo 2 >> a.txt");
    await h.run("cat a.txt");
    assert.equal(fs.readFileSync(marks, "utf8"), "");
  });
});
