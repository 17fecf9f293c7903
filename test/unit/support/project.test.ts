import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { projectHash } from "../../../src/support/home";
import { projectKey, withDriveCases } from "../../../src/support/project";
import { approve } from "../../../src/workspace/approvals";
import { loadText } from "../../../src/workspace/load-text";
import { afterTest, scratchFolder } from "../../support/scratch";
import { callTools, scriptedServer, settled, toolsNamed } from "../features/mcp/servers";
import { restoreSample, SAMPLES } from "../release/stored-sample";
import { edit, startReview } from "../proposal/support";

const json = JSON.stringify;
const always = ({ options }) => options.find(({ id }) => id === "allow")?.id ?? "yes";

function linkTo(folder) {
  const link = path.join(scratchFolder(), "link");
  fs.symlinkSync(folder, link, "junction");
  return link;
}

/** What the first release left of a project that was opened through a link: only its chats are under the real path. */
function releasedThroughLink() {
  const folder = scratchFolder();
  const real = scratchFolder();
  fs.symlinkSync(real, path.join(folder, "project"), "junction");
  const { root: link, home } = restoreSample(`${SAMPLES}/0.1.0`, folder);
  const chats = path.join(home, "pair/chats");
  fs.renameSync(path.join(chats, projectHash(link)), path.join(chats, projectHash(real)));
  return { real, link, home };
}

describe("a project under two spellings", () => {
  for (const [title, order] of Object.entries({
    "a link, then by its real path": [1, 0],
    "its real path, then by a link": [0, 1],
  })) {
    it(`applies and undoes the edits of a chat that was opened by ${title}`, async () => {
      const real = scratchFolder({ "a.txt": "one\n", "b.txt": "one\n" });
      const [first, second] = order.map((index) => [real, linkTo(real)][index]);
      const h = await startReview({ root: first });
      await h.call(edit("b.txt", "one", "two"));
      await h.send("/apply");
      await h.call(edit("a.txt", "one", "two"));
      await h.reopen({ roots: [second] });
      await h.call(edit("a.txt", "two", "three"));
      await h.send("/apply");
      assert.deepEqual([h.read("a.txt"), h.read("b.txt")], ["three\n", "two\n"]);
      await h.send("/undo");
      await h.send("/undo");
      assert.deepEqual([h.read("a.txt"), h.read("b.txt")], ["one\n", "one\n"]);
      assert.ok(h.sim.requests.slice(1).every((request) => request.extendsPrevious));
    });
  }

  it("applies a chat's edits and reads its attached files once the link that it was opened by is gone", async () => {
    const { real, link, home } = releasedThroughLink();
    fs.unlinkSync(link);
    const h = await startReview({ root: real, home, name: "sample", answer: "yes" });
    await h.send("/apply");
    await h.send("Look", [{ key: "a", label: "a.txt", text: "", source: { file: path.join(link, "a.txt") } }]);
    assert.equal(h.read("a.txt"), "three\n");
    assert.match(h.sent(), /a\.txt\n```\nthree\n/);
  });

  it("has one memory, one set of grants and one set of approvals", async () => {
    const mcpServers = { s: scriptedServer({ tools: toolsNamed("a") }).entry };
    const real = scratchFolder({ ".reasonix/settings.json": json({ hooks: { Stop: ["exit 0"] }, mcpServers }) });
    const h = await startReview({ root: linkTo(real), answer: always });
    await h.call({
      name: "remember",
      args: { type: "user", scope: "project", name: "tabs", description: "Likes tabs", content: "Tabs." },
    });
    await settled(h);
    await callTools(h, ["s_a"]);
    await h.send("/permissions allow npm test");
    assert.equal(h.questions.splice(0).length, 3);
    await h.reopen({ name: undefined, roots: [real] });
    await settled(h);
    assert.deepEqual([await callTools(h, ["s_a"]), h.questions], [["a got {}"], []]);
    assert.match(h.sent(), /Likes tabs/);
    await h.send("/permissions");
    assert.equal(h.items("card").at(-1).rows[0].label, "npm test");
  });

  it("finds the memory, the grants, the crash journal and the pending edit that the first release stored", async () => {
    const { real, home } = releasedThroughLink();
    const h = await startReview({ root: real, home, name: "sample", answer: "yes" });
    await h.send("/apply");
    assert.deepEqual([h.read("a.txt"), h.read("half.txt")], ["three\n", "before\n"]);
    await h.reopen({ name: undefined });
    await h.send("/permissions");
    assert.match(h.items("card").at(-1).rows[0].label, /^git init/);
    await h.send("Hello");
    assert.match(h.sent(), /Prefers tabs/);
  });

  it("keeps the approvals of hooks and servers as the first release hashed them", async () => {
    const hooks = { Stop: [{ command: "exit 0" }], PreToolUse: [{ match: "*", command: "exit 0", cwd: "." }] };
    const mcpServers = { s: { env: { B: "1", A: 2 }, command: "no-such-mcp-command", callTimeoutMs: "5" } };
    const h = await startReview({ files: { ".reasonix/settings.json": json({ hooks, mcpServers }) } });
    const server = { s: { command: "no-such-mcp-command", args: [], env: { A: "2", B: "1" }, callTimeoutMs: 5 } };
    await approve(h.home, h.root, "mcp", json(server, null, 2));
    await approve(h.home, h.root, "hooks", '[["Stop",null,"exit 0",null,[]],["PreToolUse","*","exit 0",".",[]]]');
    await h.send("Hello");
    assert.deepEqual(h.questions, []);
  });

  it("revokes and forgets under every spelling", async () => {
    const { real, link, home } = releasedThroughLink();
    const h = await startReview({ root: real, home });
    await h.send("/permissions");
    await h.chat.dispatch(h.items("card").at(-1).rows[0].actions[0].intent);
    await h.send("/memory forget tabs");
    await h.reopen({ name: undefined, roots: [link] });
    await h.send("/permissions");
    assert.deepEqual(h.items("card").at(-1).rows, []);
    await h.send("Hello");
    assert.doesNotMatch(h.sent(), /Prefers tabs/);
  });

  it("takes nothing from a link that has since been pointed at another project", async () => {
    const { real, link, home } = releasedThroughLink();
    fs.unlinkSync(link);
    fs.symlinkSync(scratchFolder(), link, "junction");
    const h = await startReview({ root: real, home });
    await h.send("Hello");
    assert.doesNotMatch(h.sent(), /Prefers tabs/);
  });

  it("has one key with a trailing slash or a detour, and is looked for under both cases of a drive letter", () => {
    const root = scratchFolder({ "a/b": "" });
    assert.deepEqual([projectKey(root + path.sep), projectKey(`${root}/a/..`)], [projectKey(root), projectKey(root)]);
    assert.deepEqual([withDriveCases("c:\\p"), withDriveCases("/p")], [["C:\\p", "c:\\p"], ["/p"]]);
  });

  it("is read by the path that it was opened by, where the editor refuses the real one", () => {
    const real = scratchFolder({ "AGENTS.md": "Rules" });
    const drive = linkTo(real);
    const { readFileSync } = fs;
    afterTest(() => (fs.readFileSync = readFileSync));
    // As VS Code refuses the network share behind a mapped drive.
    fs.readFileSync = (file, options) =>
      String(file).startsWith(real) ? assert.fail("Refused") : readFileSync(file, options);
    assert.equal(loadText([drive], path.join(drive, "AGENTS.md")), "Rules");
  });

  it("says that a command is not tracked, and how to mend that, where the editor refuses a link's share", async () => {
    const real = scratchFolder();
    const h = await startReview({ root: linkTo(real), answer: "yes", settings: { sandbox: false } });
    const refusal = Object.assign(new Error("UNC host 'nas' access is not allowed"), {
      code: "ERR_UNC_HOST_NOT_ALLOWED",
    });
    for (const name of ["lstatSync", "readdirSync"]) {
      const original = fs[name];
      afterTest(() => (fs[name] = original));
      fs[name] = (file, options) => (String(file).startsWith(real) ? assert.fail(refusal) : original(file, options));
    }
    await h.call({ name: "run_command", args: { command: "echo new > a.txt" } });
    assert.match(json(h.items()), /not tracked.*'nas'.*security\.allowedUNCHosts/);
  });

  it("asks before a secret is read, where the editor denies that its real path exists", async () => {
    const real = scratchFolder({ ".env": "TOKEN=fake-123456789\n" });
    const h = await startReview({ root: linkTo(real) });
    const { existsSync } = fs;
    afterTest(() => (fs.existsSync = existsSync));
    fs.existsSync = (file) => !String(file).startsWith(real) && existsSync(file);
    await h.call({ name: "read_file", args: { path: ".env" } });
    assert.deepEqual(
      h.questions.map(({ title }) => title),
      ["Let the model read .env?"],
    );
  });
});
