import assert from "node:assert/strict";
import { bash } from "../../../support/git";
import { describeOnLinux, itWith } from "../tree/support";
import { startGitChat } from "./support";

const WITH_LFS =
  "git lfs install --local; git lfs track '*.bin'; for n in 0 1; do echo $n > x.bin; git add -A; git commit -qm $n; done";
const VERSIONS = "for n in 3 2 1 0; do git cat-file --filters HEAD~$n:x.bin; done";

describeOnLinux("in a repository with git-lfs", () => {
  itWith(["git-lfs"], "the user's old versions can be read, and each new commit's comes with Apply", async () => {
    const h = await startGitChat({ before: WITH_LFS });
    await h.run("for n in 2 3; do echo $n > x.bin; git commit -qam $n; done");
    await h.loseTree();
    assert.match(await h.run(VERSIONS), /^0\n1\n2\n3\n/);
    await h.send("/apply");
    assert.equal(bash(h.top, VERSIONS), "0\n1\n2\n3");
  });
});
