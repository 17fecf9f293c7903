import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { rgPath } from "@vscode/ripgrep";
import fc from "fast-check";
import { IgnoreRules, isDependencyFolder } from "../../../src/workspace/ignore";
import { listFiles } from "../../../src/workspace/ripgrep";
import { walk } from "../../../src/workspace/walk";
import { shareOf } from "../../support/at-length";
import { runCleanUps, scratchFolder, SYSTEM_ENV, writeFiles } from "../../support/scratch";

function home(files = {}) {
  const folder = scratchFolder(files);
  const env = { ...SYSTEM_ENV, HOME: folder, GIT_CONFIG_NOSYSTEM: "1" };
  const git = (where, ...args) =>
    execFileSync("git", args, { cwd: path.join(folder, where), env, stdio: "pipe" }).toString();
  const kept = (root, names, copy?) => {
    const rules = IgnoreRules.at(path.join(folder, root), { env, copy: copy && path.join(folder, copy) });
    return names.filter((name) => !rules.ignores(name, false));
  };
  return { folder, git, kept };
}

describe("ignore rules", () => {
  it("keep just the files that git does, from a repository's top and from a subfolder", async function () {
    this.timeout(60_000);
    const folder = fc.array(fc.constantFrom("a", "b", "Out", "[x]"), { maxLength: 3 });
    const file = fc
      .tuple(folder, fc.constantFrom("f.js", "G.log", "h i", "#c", "中.o"))
      .map((parts) => parts.flat().join("/"));
    const piece = fc.constantFrom(
      "a",
      "b",
      "out",
      "Out",
      "\\[x]",
      "*",
      "**",
      "*.log",
      "g.*",
      "f.js",
      "h?i",
      "\\#c",
      "*.[oa]",
    );
    const rule = fc
      .tuple(
        fc.constantFrom("", "", "!"),
        fc.constantFrom("", "", "/"),
        fc.array(piece, { minLength: 1, maxLength: 2 }),
        fc.constantFrom("", "", "/", " ", "\r"),
      )
      .map(([not, start, pieces, end]) => not + start + pieces.join("/") + end);
    const list = fc.array(rule, { maxLength: 3 }).map((rules) => `${rules.join("\n")}\n`);
    const project = fc.record({
      files: fc.uniqueArray(file, { minLength: 10, maxLength: 25 }),
      lists: fc.dictionary(fc.constantFrom("", "a/", "b/", "a/b/", "a/Out/"), list),
      exclude: list,
      global: list,
      ignoreCase: fc.boolean(),
      tracked: fc.nat(3),
    });
    const property = fc.asyncProperty(project, async ({ files, lists, exclude, global, ignoreCase, tracked }) => {
      const h = home({ mine: global, "p/a/f.js": "", ...Object.fromEntries(files.map((name) => [`p/${name}`, ""])) });
      h.git("p", "init", "--template=");
      writeFiles(h.folder, {
        ".gitconfig": `[core]\nexcludesFile = ~/mine\n`,
        "p/.git/info/exclude": exclude,
        ...Object.fromEntries(Object.entries(lists).map(([where, text]) => [`p/${where}.gitignore`, text])),
      });
      fs.appendFileSync(path.join(h.folder, "p/.git/config"), `[core]\nignoreCase = ${ignoreCase}\n`);
      h.git("p", "--literal-pathspecs", "add", "--force", "--", ...files.slice(0, tracked));
      const listed = h.git("p", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0");
      const expected = files.filter((name) => listed.includes(name));
      assert.deepEqual(h.kept("p", files), expected);

      // Where git keeps an untracked file of the subfolder, it does not ignore the subfolder itself.
      const below = (names) => names.filter((name) => name.startsWith("a/")).map((name) => name.slice(2));
      if (below(expected.filter((name) => files.indexOf(name) >= tracked)).length > 0) {
        assert.deepEqual(h.kept("p/a", below(files)), below(expected));
      }
    });
    await fc.assert(property.afterEach(runCleanUps), { seed: 20, numRuns: shareOf(60) });
  });

  it("start afresh in a nested repository, unless it is ignored", () => {
    const h = home({ "p/.gitignore": "*.log\ngone", "p/lib/.gitignore": "*.o", "p/lib/kept.o": "", "p/gone/a": "" });
    for (const where of ["p", "p/lib", "p/gone"]) h.git(where, "init");
    h.git("p/lib", "add", "--force", "kept.o");
    const names = ["a.log", "a.o", "lib/a.log", "lib/a.o", "lib/kept.o", "gone/a"];
    assert.deepEqual(h.kept("p", names), ["a.o", "lib/a.log", "lib/kept.o"]);
  });

  it("see a file once it is tracked", () => {
    const h = home({ "p/.gitignore": "out", "p/out/a": "" });
    h.git("p", "init");
    assert.deepEqual(h.kept("p", ["out/a"]), []);
    h.git("p", "add", "--force", "out/a");
    assert.deepEqual(h.kept("p", ["out/a", "out/b"]), ["out/a"]);
  });

  it("read a copy's ignore files, with the repository's index and the files above the project", () => {
    const h = home({ "r/.gitignore": "*.log", "r/p/.gitignore": "old", "r/p/kept.o": "", "copy/.gitignore": "*.o" });
    h.git("r", "init");
    h.git("r", "add", "p/kept.o");
    assert.deepEqual(h.kept("r/p", ["a.log", "old", "a.o", "kept.o"], "copy"), ["old", "kept.o"]);
  });

  it("leave out dependencies and caches, unless a rule takes them in", () => {
    const h = home({ "p/.gitignore": "!.tox", "p/env/pyvenv.cfg": "" });
    assert.deepEqual(h.kept("p", ["a/node_modules/b", "x.egg-info/c", ".tox/d"]), [".tox/d"]);
    assert.deepEqual(
      ["env", "node_modules", "src"].map((name) => isDependencyFolder(path.join(h.folder, "p", name))),
      [true, true, false],
    );
  });

  it("pass over a repository of dotfiles that lets every folder in, but no file", () => {
    const h = home({ ".gitignore": "*\n!*/", "p/a": "" });
    h.git(".", "init");
    assert.deepEqual(h.kept("p", ["a"]), ["a"]);
  });

  for (const isRepository of [false, true]) {
    it(`hide no project under a home that ignores everything, and is ${isRepository ? "a" : "no"} repository`, async () => {
      const h = home({ ".gitignore": "*", "p/.gitignore": "*.log", "p/src/a": "", "p/src/b.log": "" });
      if (isRepository) h.git(".", "init");
      assert.deepEqual(h.kept("p", ["src/a", "src/b.log"]), ["src/a"]);
      const root = path.join(h.folder, "p");
      const scope = { root, folder: path.join(root, "src") };
      assert.deepEqual((await listFiles([rgPath], { root, folder: root })).sort(), [".gitignore", "src/a"]);
      assert.deepEqual(await listFiles([rgPath], scope), ["a"]);
      for await (const { file } of walk(scope)) assert.equal(path.basename(file), "a");
    });
  }
});
