import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { startChat } from "../../../support/chat";
import { bash, scratchRepository } from "../../../support/git";
import { scratchFolder } from "../../../support/scratch";
import { numbered, read, startReview } from "../../proposal/support";

/** Room for the line that only VS Code adds. */
const EDITOR_TOOLS_TOKENS = 150;
const manifest = JSON.stringify({ scripts: { test: "mocha" } });

describe("the note on the project", () => {
  it("names a branch without its upstream, and says where there is none", async () => {
    const root = scratchRepository();
    for (const [script, said] of [
      ["git branch base; git checkout -qb v1.2 --track base", "branch v1.2"],
      ["git checkout -q --detach", "detached HEAD"],
    ]) {
      bash(root, script);
      const h = await startChat({ root });
      await h.send("hi");
      assert.ok(h.sent().includes(`Git: ${said}; no changes`), h.sent());
    }
  });

  it("follows the prefix once, with path, branch, changes, folders and tests", async () => {
    const root = scratchFolder({ "package.json": manifest, "src/a.js": "", "node_modules/m/a.js": "" });
    execFileSync("git", ["init", "-qb", "topic"], { cwd: root });
    execFileSync("git", ["add", "src"], { cwd: root });
    const h = await startChat({ root });
    await h.send("hi");
    assert.ok(h.sent().includes(`Path: ${root}\nGit: branch topic; changed: A src/a.js`));
    assert.match(h.sent(), /Checks, .*: npm test \(mocha\)[^]*Folders: src\nFiles: package.json/);
    assert.ok(!h.sim.requests[0].body.messages[0].content.includes(root));
    h.write("lib/b.js", "");
    await h.reopen();
    await h.send("again");
    assert.equal(h.sent().split("The project, as").length, 2);
  });

  it("keeps the first request under 2,200 tokens in a crowded project, with either runner", async () => {
    const names = Array.from({ length: 60 }, (_, n) => [`some-package-${n}/index.ts`, `config-${n}.json`]).flat();
    const root = scratchFolder({ ...Object.fromEntries(names.map((name) => [name, ""])), "package.json": manifest });
    execFileSync("git", ["init", "-q"], { cwd: root });
    for (const sandbox of [false, true]) {
      const h = await startChat({ root, settings: { sandbox } });
      await h.send("hi");
      const tokens = h.sim.requests[0].usage.prompt_tokens;
      assert.ok(tokens + EDITOR_TOOLS_TOKENS < 2200, `${tokens} tokens`);
    }
  });
});

describe("a chat whose prefix offers read_file with a range", () => {
  it("keeps that prefix, and reads by range", async () => {
    const h = await startReview({ files: { a: numbered(5000), b: "one\n" } });
    await h.send("hi");
    const { system, tools, choice } = h.log.last("prefix");
    const parameters = { type: "object", properties: { path: { type: "string" }, range: { type: "string" } } };
    const old = { type: "function", function: { name: "read_file", description: "Read a file.", parameters } };
    h.log.append({ type: "prefix", system, choice, tools: [old, ...tools.slice(1)] });
    await h.reopen();
    const [whole, part, long] = await h.call(read("b"), read("a", { range: "2-3" }), read("a"));
    assert.deepEqual([whole, part], ["1: one", "[lines 2-3 of 5000]\n2: line 2\n3: line 3"]);
    assert.match(long, /go on at offset \d+/);
    assert.deepEqual(h.sim.requests.at(-1).body.tools[0], old);
  });
});
