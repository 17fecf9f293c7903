import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { whyNoSandbox } from "../../support/machine";
import { edit, move, read, remove, startReview, write } from "../proposal/support";

describe("auto-apply", () => {
  const start = (files, more = {}) => startReview({ files, settings: { autoApply: true, ...more } });
  const pending = (h) => h.state().pending.map(({ operation, path }) => `${operation} ${path}`);

  const anew = {
    write_file: write("a.txt", "new\n"),
    "an empty search": edit("a.txt", "", "new\n"),
    "a move": move("other.txt", "a.txt"),
    "a command": { name: "run_command", args: { command: "echo new > a.txt" } },
  };
  for (const [way, call] of Object.entries(anew)) {
    it(`holds an unread file that is deleted and written anew by ${way}`, async function () {
      const sandbox = way === "a command";
      if (sandbox && whyNoSandbox(false)) this.skip();
      const h = await start({ "a.txt": "precious\n", "other.txt": "new\n" }, { sandbox });
      const results = await h.call(remove("a.txt"), call);
      assert.match(results[1], /waits for the user's review.* lines of a.txt that you have not read/);
      assert.deepEqual([h.read("a.txt"), pending(h).includes("edit a.txt")], ["precious\n", true]);
      assert.doesNotMatch(await h.told(), /undid/);
      await h.send("/apply");
      assert.equal(h.read("a.txt"), "new\n");
    });
  }

  it("applies a plain deletion, and a rewrite of what was read", async () => {
    const h = await start({ "a.txt": "precious\n", "b.txt": "unread\n" });
    await h.call(read("a.txt"));
    await h.call(remove("a.txt"), write("a.txt", "new\n"), remove("b.txt"));
    assert.deepEqual([h.read("a.txt"), h.exists("b.txt"), pending(h)], ["new\n", false, []]);
  });

  it("holds what agents, git and editors obey, by whatever way they come to it", async () => {
    const h = await start({
      "AGENTS.md": "See @docs/rules.md and @docs/later.md, ask @src, but not `@docs/code.md`.\n",
      "docs/rules.md": "x, and @deep/more.md\n",
      "docs/deep/more.md": "x\n",
      "pkg/CLAUDE.md": "@../docs/pkg.md\n",
      "pkg/a.ts": "a\n",
      "src/a.ts": "a\n",
      "shared.gitconfig": "# x\n",
      "scripts/check": "x\n",
    });
    const git = (...args) => execFileSync("git", args, { cwd: h.root });
    git("init", "-q");
    git("config", "core.hooksPath", "tools/hooks");
    git("config", "include.path", "../shared.gitconfig");
    h.write("shared.gitconfig", "[user]\n  name = x\n");
    const linked = process.platform === "win32" ? [] : ["scripts/check"];
    for (const name of linked) fs.symlinkSync(h.file(name), h.file(".git/hooks/pre-push"));
    const edited = ["docs/rules.md", "docs/deep/more.md", "shared.gitconfig", ...linked];
    const made = [
      ...["docs/later.md", "docs/pkg.md", "tools/hooks/pre-commit", ".husky/pre-commit", ".githooks/pre-push"],
      ...[".mcp.json", "lefthook.yml", ".pre-commit-config.yaml", ".github/copilot-instructions.md", ".cursorrules"],
    ];
    const plain = ["docs/code.md", "src/b.ts", "tools/other", "src/hooks/use.ts", "src/lefthook.ts"];
    await h.call(read("pkg/a.ts"));
    await h.call(
      ...edited.map((name) => edit(name, "x", "y")),
      ...[...made, ...plain].map((name) => write(name, "x\n")),
    );
    assert.deepEqual(
      h.state().pending.map(({ path }) => path),
      [...edited, ...made].sort(),
    );
  });
});
