import assert from "node:assert/strict";
import { bash } from "../../../support/git";
import { scratchFolder } from "../../../support/scratch";
import { describeOnLinux, itWith } from "../tree/support";
import { startGitChat } from "./support";

async function startSigning() {
  const keys = scratchFolder();
  bash(keys, `ssh-keygen -q -t ed25519 -N '' -f key; echo "ada@example.com $(cat key.pub)" > signers`);
  const settings = {
    "commit.gpgsign": 1,
    "tag.gpgsign": "true",
    "gpg.format": "ssh",
    "user.signingkey": `${keys}/key`,
    "gpg.ssh.allowedSignersFile": `${keys}/signers`,
  };
  const h = await startGitChat({
    before: Object.entries(settings)
      .map((pair) => `git config ${pair.join(" ")}`)
      .join("\n"),
  });
  return Object.assign(h, {
    keys,
    signed: (ref = "HEAD") => bash(h.top, `git log --format='%G? %an %s' ${ref}`).split("\n"),
  });
}

describeOnLinux("where the user's git signs", () => {
  itWith(["ssh-keygen"], "Apply signs the commits and tags, or changes nothing", async () => {
    const h = await startSigning();
    const was = h.view();
    await h.run(
      "echo 2 > a.txt; git commit -qam two --author 'Zoë <z@x>'; echo 3 > a.txt; git commit -qam three; git tag -am note v1",
    );
    bash(h.keys, "mkdir away; mv key* away");
    await h.send("/apply");
    bash(h.keys, "mv away/* .");
    assert.deepEqual([h.notices(), h.view()], [["not-signed"], was]);
    await h.send("/apply");
    assert.deepEqual(h.signed("v1"), ["G Ada three", "G Zoë two", "N Ada first"]);
    assert.equal(bash(h.top, "git verify-tag v1; git status -s; git describe"), "v1");
    assert.ok((await h.run("git status -s; git rev-parse HEAD")).startsWith(bash(h.top, "git rev-parse HEAD")));
    await h.send("/undo");
    assert.deepEqual(h.view(), was);
  });

  itWith(["ssh-keygen"], "a new branch is signed too, and another's unsigned commit is told of", async () => {
    const h = await startSigning();
    await h.run("echo 2 > a.txt; GIT_COMMITTER_EMAIL=z@x git commit -qam two; echo 3 > a.txt");
    await h.send("/apply --to-branch topic");
    assert.deepEqual(
      [h.signed("topic").map((line) => line[0]), h.notices()],
      [
        ["G", "N", "N"],
        ["not-signed", "branch-made"],
      ],
    );
  });
});
