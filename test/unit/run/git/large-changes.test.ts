import assert from "node:assert/strict";
import fs from "node:fs";
import { itAtLength } from "../../../support/at-length";
import { bash } from "../../../support/git";
import { describeOnLinux } from "../tree/support";
import { likePlainGit, startGitChat } from "./support";

const make = (name, word = "x") => `echo ${word} > ${name}; truncate -s 17M ${name}`;
const sums = (h) => bash(h.top, "cksum *");

describeOnLinux("a file too large to be held in memory", () => {
  it("is made, changed, moved and deleted, outlasts its tree, and comes back with Undo", async () => {
    const h = await startGitChat({ before: ["changed", "moved", "gone"].map((name) => make(name, name)).join(";") });
    const was = sums(h);
    await h.run(`${make("made")}; echo more >> changed; mv moved elsewhere; rm gone`);
    const operations = h.state().pending.map(({ operation, path }) => `${operation} ${path}`);
    assert.deepEqual(operations.sort(), ["create made", "delete gone", "edit changed", "move elsewhere"]);
    const seen = (await h.run("cksum *")).split("[")[0];
    await h.loseTree();
    assert.equal((await h.run("cksum *")).split("[")[0], seen);
    await h.send("/apply");
    assert.equal(sums(h).trim(), seen.trim());
    await h.send("/undo");
    assert.deepEqual([sums(h), h.notices()], [was, ["undone"]]);
  });

  it("is kept from an ignored name, but never written over a later one of the user's", async () => {
    const h = await startGitChat({ before: `echo '*.db' > .gitignore; ${make("dev.db")}` });
    await h.run("echo more >> dev.db");
    await h.send("/keep dev.db");
    bash(h.top, make("dev.db", "y"));
    await h.send("/apply");
    assert.deepEqual(h.notices(), ["stale-edit"]);
    bash(h.top, make("dev.db"));
    await h.send("/apply");
    assert.equal(bash(h.top, "tail -c 5 dev.db").trim(), "more");
  });

  it("is not applied from a stored copy that is damaged", async () => {
    const h = await startGitChat();
    await h.run(make("made"));
    bash(h.home, "for f in $(find . -path '*blobs/*' -size +16M); do echo y 1<> $f; done");
    await h.send("/apply");
    assert.deepEqual([h.notices().length, fs.existsSync(`${h.top}/made`), h.state().pending.length], [1, false, 1]);
  });

  it("is refused where it holds the DeepSeek key, which no stored copy may", async () => {
    const h = await startGitChat();
    bash(h.top, make("dump", h.sim.env.DEEPSEEK_API_KEY));
    assert.match(await h.run("cp dump copy"), /refused.*copy holds your DeepSeek key/);
    assert.deepEqual(h.state().pending, []);
  });

  itAtLength("goes to the user in a commit, whose pack is as large", async () => {
    const h = await startGitChat();
    await h.run("git config core.compression 0; head -c 100M /dev/urandom > big; git add big; git commit -qm big");
    await h.loseTree();
    assert.match(await h.run("git fsck && git log -1 --format=%s"), /^big\n/);
    await h.send("/apply");
    assert.deepEqual([h.notices(), bash(h.top, "git fsck; git status -s; git log -1 --format=%s").trim()], [[], "big"]);
  });
});

describeOnLinux("a change to many files", () => {
  itAtLength("is delivered whole: 1,500 are formatted, and their folder is moved", async () => {
    const h = await startGitChat({ before: "mkdir src; for n in $(seq 1500); do echo x=$n > src/$n; done" });
    await likePlainGit(h, ["sed -i 's/=/ = /' src/1*", "mv src lib"]);
  });
});
