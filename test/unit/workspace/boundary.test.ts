import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { pathWithin } from "../../../src/workspace/boundary";
import { isSecretPath } from "../../../src/workspace/secrets/files";
import { Workspace } from "../../../src/workspace/workspace";
import { scratchFolder } from "../../support/scratch";

describe("the workspace's boundary", () => {
  it("finds the way down to a path as Node does, however the two are spelled", () => {
    const spelling = fc.string({ unit: fc.constantFrom("/", "/", "a", "b", ".", ".."), maxLength: 6 });
    const property = fc.property(spelling, spelling, (folder, rest) => {
      const way = path.posix.relative(folder, folder + rest);
      assert.equal(pathWithin(folder, folder + rest, path.posix), /^\.\.(\/|$)/.test(way) ? undefined : way);
    });
    fc.assert(property, { seed: 1, numRuns: 3000 });
  });

  it("refuses every way out, naming the real path", () => {
    const base = scratchFolder({ "app/a.ts": "", "app-secrets/key": "" });
    const root = path.join(base, "app");
    fs.symlinkSync("../app-secrets", path.join(root, "link"));
    fs.symlinkSync("../app-secrets/new", path.join(root, "dangling"));
    const workspace = new Workspace({ roots: [root] });
    for (const input of [
      "../app-secrets/key",
      path.join(base, "app-secrets/key"),
      "link/key",
      "link/new/deep",
      "dangling",
    ]) {
      assert.throws(() => workspace.resolve(input, "read"), /real path is .*app-secrets/, input);
    }
    assert.throws(() => workspace.resolve("~/a.ts", "write"), /outside the workspace/);
    assert.throws(() => workspace.resolve("a\0b", "read"), /not a valid file name/);
    assert.throws(() => workspace.resolve("a/".repeat(3000), "read"), /at most 4096/);
    assert.equal(workspace.resolve("..two dots/../中 文.ts", "write").path, "中 文.ts");
  });

  it("works in a root that is itself a link, and judges a link by its target too", () => {
    const base = scratchFolder({ "real/.env": "", "real/.git/config": "" });
    const root = path.join(base, "opened");
    fs.symlinkSync("real", root);
    fs.symlinkSync(".env", path.join(root, "notes"));
    fs.symlinkSync(".git", path.join(root, "meta"));
    const workspace = new Workspace({ roots: [root] });
    assert.equal(workspace.resolve(path.join(base, "real/a.ts"), "read").file, path.join(root, "a.ts"));
    assert.equal(workspace.resolve("notes", "read").secret, true);
    assert.equal(workspace.resolve("meta/config", "write").protected, true);
    assert.equal(workspace.canonical(workspace.resolve("notes", "read")), path.join(root, ".env"));
  });

  it("tells apart roots of one name, and reads back every path that it shows", () => {
    const base = scratchFolder({ "a/app/app/x": "", "b/app/x": "" });
    const workspace = new Workspace({ roots: [path.join(base, "a/app"), path.join(base, "b/app")] });
    const files = ["a/app/app/x", "b/app/x", "b/app"].map((name) => path.join(base, name));
    const shown = files.map((file) => workspace.display(file));
    assert.deepEqual(shown, ["app/app/x", "app-2/x", "app-2"]);
    assert.deepEqual(
      shown.map((name) => workspace.resolve(name, "read").file),
      files,
    );
  });

  describe("on Windows", () => {
    const looked = [];
    const rules = { paths: path.win32, realPath: (file) => (looked.push(file), file) };
    const workspace = new Workspace({ roots: ["c:\\My App"], rules, writableFolder: () => "SRC" });

    it("takes either separator, and any case of drive and folder", () => {
      for (const input of ["src\\a.ts", "src/a.ts", "C:\\my app\\src\\a.ts", "C:/My App/src/a.ts"]) {
        const { file, path: shown } = workspace.resolve(input, "write");
        assert.deepEqual([file, shown], ["c:\\My App\\src\\a.ts", "src/a.ts"]);
      }
      assert.equal(workspace.resolve(".GIT\\config", "read").protected, true);
      assert.throws(() => workspace.resolve("srcs\\a.ts", "write"), /read-only/);
    });

    it("refuses other drives and shares, without looking at a share", () => {
      for (const input of ["D:\\My App\\a.ts", "..\\a.ts", "c:\\My App 2\\a.ts", "\\\\server\\share\\a.ts"]) {
        assert.throws(() => workspace.resolve(input, "read"), /outside the workspace/, input);
      }
      assert.ok(!looked.some((file) => file.includes("server")));
    });

    it("refuses devices, streams, and names that Windows would shorten", () => {
      for (const input of ["NUL", "src\\con.txt", ".env::$DATA", ".git.\\config", ".env "]) {
        assert.throws(() => workspace.resolve(input, "read"), /not a valid file name/, input);
      }
    });
  });

  it("knows secrets from their harmless neighbours", () => {
    const secrets = [
      ".env",
      "a/.env.local",
      "prod.env",
      "A\\.ENV",
      "id_ed25519",
      "tls/server.key",
      ".npmrc",
      ".aws/credentials",
    ];
    const harmless = [".env.example", "env.ts", "id_rsa.pub", "keys.ts", ".environment.md", "src/credentials"];
    assert.deepEqual([...secrets, ...harmless].filter(isSecretPath), secrets);
  });
});
