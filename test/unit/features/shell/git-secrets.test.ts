import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { judge } from "../../../../src/features/shell/policy/judge";
import { secretFilesOf } from "../../../../src/features/shell/policy/questions";
import { workingTreeDiff } from "../../../../src/workspace/git/diff";
import { findProgram } from "../../../../src/workspace/processes/shells";
import { isSecretPath, SecretFiles } from "../../../../src/workspace/secrets/files";
import { remotePasswords } from "../../../../src/workspace/secrets/values";
import { untilSettled } from "../../../../src/workspace/stamp";
import { untagged } from "../../../support/texts";
import { startOnRealFiles } from "../../../support/chat";
import { writeFiles } from "../../../support/scratch";
import { maskIn } from "../../workspace/secrets/support";
import { call, commitEverything, git, GIT_ENV, posixOnly, project, run, turn } from "./support";

describe("secrets in a repository", () => {
  before(function () {
    posixOnly(this);
  });

  it("shows no earlier value of a committed .env, however git prints it", async () => {
    const h = await startOnRealFiles({
      root: project({ ".env": "TOKEN=old-fake-1\n", "a.txt": "TOKEN\n" }),
      env: GIT_ENV,
    });
    commitEverything(h.root);
    h.write(".env", "TOKEN=new-fake-2\n");
    commitEverything(h.root, "Rotate");
    git(h.root, "config", "diff.mnemonicPrefix", "true");
    const output = await run(h, "git diff HEAD~1; git show --no-prefix; git log -p --graph; git grep TOKEN HEAD~1");
    assert.doesNotMatch(output, /fake/);
    for (const kept of [/^\| -TOKEN=\[masked:\w+\]$/m, /Start/, /^HEAD~1:a\.txt:TOKEN$/m]) assert.match(output, kept);
    assert.match(await run(h, "git diff --word-diff HEAD~1"), /denied/);
  });

  it("masks the password or token in a remote's URL, and asks before .git/config is read", async () => {
    const h = await startOnRealFiles({ root: project(), env: GIT_ENV });
    commitEverything(h.root);
    git(h.root, "remote", "add", "origin", "https://me:fake-password@example.com/a.git");
    git(h.root, "remote", "add", "other", "https://fake_token_0123456789abcdef@example.com/b.git");
    assert.match(await run(h, "git remote -v; git remote get-url other"), /me:\[masked:\w+\]@example\.com\/a\.git/);
    await turn(h, call("read_file", { path: ".git/config" }));
    assert.doesNotMatch(h.sent(), /fake/);
  });

  it("masks a remote's password in a linked worktree", async () => {
    const main = project();
    commitEverything(main);
    git(main, "remote", "add", "origin", "https://me:fake-password@example.com/a.git");
    git(main, "worktree", "add", "../linked");
    const h = await startOnRealFiles({ root: path.join(main, "../linked"), env: GIT_ENV });
    assert.match(await run(h, "git remote -v"), /me:\[masked:\w+\]@/);
  });

  it("finds the secrets of included, global, submodule and nested settings, and no others", async () => {
    const url = (name) => `[remote "${name}"]\n  url = https://me:fake-${name}@example.com/a.git\n`;
    const root = project({
      "../included": url("included"),
      "../global": '[url "https://me:fake-global@example.com/"]\n  insteadOf = ex:\n',
      "../store/config": url("elsewhere"),
    });
    commitEverything(root);
    git(root, "config", "include.path", "../../included");
    git(root, "config", "http.extraHeader", "Authorization: Bearer fake-header");
    git(root, "config", "credential.helper", "!f() { echo password=fake-helper; }; f");
    git(root, "config", "remote.plain.url", "ssh://git@example.com:22/a.git");
    writeFiles(root, {
      ".git/modules/libs/a/HEAD": "",
      ".git/modules/libs/a/config": url("module"),
      "vendor/b/.git/config": url("nested"),
      "c/.git": "gitdir: ../../store\n",
    });
    const [files, env] = [new SecretFiles([root]), { ...GIT_ENV, GIT_CONFIG_GLOBAL: path.join(root, "../global") }];
    await files.list();
    const found = await remotePasswords([root], env, files.latest.repositories);
    assert.deepEqual(
      [...new Set(found)].sort(),
      ["elsewhere", "global", "header", "helper", "included", "module", "nested"].map((name) => `fake-${name}`),
    );
    for (const file of [".git/modules/libs/a/config", ".git/worktrees/x/config.worktree", "bare.git/config"]) {
      assert.ok(isSecretPath(file), file);
    }
  });

  it("starts git again only when one of its settings files has changed or appeared", async () => {
    const realGit = findProgram("git", process.env);
    const root = project({ "../included": "", "../bin/git": `#!/bin/sh\necho >> ../starts\nexec "${realGit}" "$@"\n` });
    commitEverything(root);
    git(root, "config", "include.path", "../../included");
    const env = { ...GIT_ENV, PATH: path.join(root, "../bin"), GIT_CONFIG_GLOBAL: path.join(root, "../global") };
    const found = async (files: Record<string, string>) => {
      writeFiles(root, files);
      await untilSettled([fs.statSync(path.join(root, "../included"))]);
      return [...new Set(await remotePasswords([root], env, []))].sort().join();
    };
    const setting = (name) => `[remote "${name}"]\n  url = https://me:fake-${name}@example.com/a.git\n`;
    assert.equal(await found({ "../included": setting("a") }), "fake-a");
    assert.equal(await found({}), "fake-a");
    assert.equal(fs.readFileSync(path.join(root, "../starts"), "utf8"), "\n");
    assert.equal(await found({ "../included": setting("bb") }), "fake-bb");
    assert.equal(await found({ "../global": setting("c") }), "fake-bb,fake-c");
    git(root, "config", "includeIf.onbranch:other.path", "../../later");
    assert.equal(await found({ "../included": "" }), "fake-c");
    git(root, "switch", "-qc", "other");
    assert.equal(await found({ "../included": "" }), "fake-c");
    assert.equal(await found({ "../later": setting("d") }), "fake-c,fake-d");
  });

  it("keeps back a secret file that only the history has", async () => {
    const root = project({ "web/.env.local": "TOKEN=old-fake-1\n", "a.txt": "TOKEN\n" });
    commitEverything(root);
    fs.rmSync(path.join(root, "web/.env.local"));
    commitEverything(root, "Remove");
    assert.equal(
      await run(await startOnRealFiles({ root, env: GIT_ENV }), "git grep TOKEN @~"),
      "@~:a.txt:TOKEN\n[exit 0]",
    );
    const named = secretFilesOf(await judge("git show HEAD~1:web/.env.local", "bash", [root]));
    assert.equal(untagged((await maskIn([], GIT_ENV, named)).apply("is old-fake-1")), "is [masked]");
  });

  it("shows the other files of a working tree's diff beside a lockfile and a huge file", async () => {
    const root = project({ "a.json": "", "yarn.lock": "", "z.txt": "" });
    commitEverything(root);
    git(root, "remote", "add", "origin", "https://me:fake-password@example.com/a.git");
    writeFiles(root, {
      "a.json": `${"x".repeat(99)}\n`.repeat(50_000),
      "yarn.lock": "entry\n".repeat(500),
      "z.txt": "uses fake-password\n",
      "zz.txt": "new\n".repeat(5000),
    });
    const diff = await workingTreeDiff(root, GIT_ENV, { limit: 4000 });
    for (const part of [
      /a\.json\n\[\+50000 -0 /,
      /lock\n\[lockfile: \+500 /,
      /\+uses \[masked:/,
      /20000 bytes.*\n\+new/,
    ]) {
      assert.match(diff, part);
    }
  });
});
