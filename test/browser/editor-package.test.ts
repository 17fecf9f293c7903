import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { listFiles, PackageManager } from "@vscode/vsce";
import { packageExtension } from "../harness/build.mjs";
import { npm, run } from "../harness/system.mjs";

describe("the packages", () => {
  let vsix: string, folder: string;
  const built = (under: string) => fs.readdirSync(path.join(folder, under)).map((name) => `${under}/${name}`);

  before(async () => {
    vsix = await packageExtension();
    folder = path.dirname(vsix);
  });

  it("make a VSIX of at most 3.5 MB, with all that the extension loads and no sources", async () => {
    assert.ok(fs.statSync(vsix).size <= 3_500_000, `${fs.statSync(vsix).size} bytes`);
    const files = await listFiles({ cwd: folder, packageManager: PackageManager.None });
    const needed = [
      "dist/extension.js",
      "dist/panel.js",
      "dist/THIRD-PARTY-NOTICES.txt",
      "package.nls.zh-cn.json",
      "LICENSE",
    ];
    const vendors = fs.readFileSync(path.join(folder, "dist/extension.js"), "utf8").match(/vendor\/[\w-]+\.js/g);
    const loaded = [
      ...needed,
      ...vendors.map((file) => `dist/${file}`),
      "dist/gate.js",
      "dist/seatbelt.js",
      "dist/task-runner.js",
      ...built("dist/wasm"),
      ...built("media/walkthrough"),
      ...built("media/schemas"),
    ];
    assert.deepEqual(
      loaded.filter((file) => !files.includes(file)),
      [],
    );
    assert.deepEqual(
      files.filter((file) => /^(src|test|webview|benchmarks)\/|screenshot|cli\.js/.test(file)),
      [],
    );
  });

  it("load the parser of commands where another extension has left an AMD loader", async () => {
    const script =
      "globalThis.define = Object.assign(() => {}, { amd: {} }); typeof require('./dist/wasm/tree-sitter.js').Parser";
    assert.equal((await run(process.execPath, ["-p", script], { cwd: folder, quiet: true })).trim(), "function");
  });

  it("carry the licence of each bundled package, and of no build tool", () => {
    const notices = fs.readFileSync(path.join(folder, "dist/THIRD-PARTY-NOTICES.txt"), "utf8");
    for (const name of [
      "openai",
      "preact",
      "zod",
      "@vscode/codicons",
      "@vscode/tree-sitter-wasm",
      "@modelcontextprotocol/sdk",
    ]) {
      assert.match(notices, new RegExp(`^${name} \\d[^\\n]*\\n\\n[^-]`, "m"));
    }
    assert.doesNotMatch(notices, /^(mocha|esbuild|typescript) \d/m);
  });

  it("make an npm package with the CLI and the library, and without the panel", async () => {
    const output = await run(...npm("pack", "--dry-run", "--json", "--ignore-scripts", "--silent"), {
      cwd: folder,
      quiet: true,
    });
    const files = JSON.parse(output.slice(output.search(/^\[$/m)))[0].files.map((file) => file.path);
    const needed = [
      ...["dist/cli.js", "dist/cli-main.js"],
      "dist/index.js",
      "dist/THIRD-PARTY-NOTICES.txt",
      ...built("dist/vendor"),
      "dist/gate.js",
      "dist/seatbelt.js",
      "dist/task-runner.js",
      ...built("dist/wasm"),
    ];
    assert.deepEqual(
      needed.filter((file) => !files.includes(file)),
      [],
    );
    assert.deepEqual(
      files.filter((file) => /^(src|test|webview|out)\/|panel|\.vsix$/.test(file)),
      [],
    );
  });
});
