import assert from "node:assert/strict";
import fs from "node:fs";
import { MemoryFolder } from "../../../../src/features/memory/folder";
import { projectHash } from "../../../../src/support/home";
import { projectKey } from "../../../../src/support/project";
import { startChat } from "../../../support/chat";
import { scratchHome, shared } from "../../../support/folders";

const fact = (name, more = {}) => ({
  type: "project",
  scope: "project",
  name,
  description: `About ${name}`,
  content: "Details.",
  ...more,
});
const system = (h) => h.sim.requests.at(-1).body.messages[0].content;
const press = (h, actions, label) => h.chat.dispatch(actions.find((action) => action.label === label).intent);

async function call(h, name, args) {
  h.sim.reply({ calls: [{ name: "use_tool", args: { name, arguments: args } }] }, "Done.");
  await h.send("Go");
  return h.results().at(-1);
}

describe("memory", () => {
  it("a memory file edited between two runs is appended, and earlier messages stay as they were", async () => {
    const h = await startChat({
      homeFiles: { "memory/global/MEMORY.md": "- [style](style.md) — Short answers\n- [os](os.md) — Linux\n" },
    });
    await h.send("One");
    await h.send("Two");
    await h.chat.dispose();
    fs.writeFileSync(
      new MemoryFolder(h.home).indexFile,
      "\uFEFF- [style](style.md) — Long answers\r\n- [os](os.md) — Linux\r\n",
    );
    await h.reopen();
    await h.send("Three");
    const [, before, after] = h.sim.requests.map((request) => request.body);
    assert.equal(
      JSON.stringify([after.tools, after.messages.slice(0, before.messages.length)]),
      JSON.stringify([before.tools, before.messages]),
    );
    assert.deepEqual(after.messages.at(-2), {
      role: "user",
      content:
        "<note>Memory, scope global, removed:\n- style: Short answers\nMemory, scope global, added:\n- style: Long answers</note>",
    });
  });

  it("works from a Reasonix home on the first day", async function () {
    const home = scratchHome();
    fs.cpSync(shared(this, "reasonix-home"), home, { recursive: true });
    const h = await startChat({ home });
    fs.renameSync(
      new MemoryFolder(home, projectHash("/srv/demo")).folder,
      new MemoryFolder(home, projectKey(h.root)).folder,
    );
    assert.match(
      await call(h, "recall_memory", { scope: "project", name: "test_command" }),
      /Run `npm test` before every commit/,
    );
    assert.match(
      system(h),
      /reply_style: Style: short answers, 中文 is fine.*release-notes: Draft.*test_command: Run tests/s,
    );
    assert.deepEqual(h.notices(), []);
  });

  it("is written, recalled and forgotten by the model, and each change can be undone after a restart", async () => {
    const h = await startChat();
    const folder = new MemoryFolder(h.home, projectKey(h.root));
    assert.equal(await call(h, "remember", fact("tests", { content: `Key ${h.sim.apiKey}` })), "Saved.");
    assert.ok(!h.read(folder.fileOf("tests")).includes(h.sim.apiKey));
    await call(h, "remember", fact("tests", { content: "Newer." }));
    assert.equal(await call(h, "recall_memory", { scope: "project", name: "tests" }), "About tests\n\nNewer.");
    await call(h, "forget", { scope: "project", name: "tests" });
    assert.match(await call(h, "recall_memory", { scope: "project", name: "../../config" }), /No such memory/);
    assert.deepEqual([folder.names(), h.questions], [[], []]);
    assert.ok(h.sim.requests.every((request) => request.extendsPrevious));

    await h.reopen();
    const cards = h.items("card");
    assert.deepEqual(
      cards.map(({ title, actions }) => [title, actions?.length]),
      [
        ["Remembered project/tests (changed since)", undefined],
        ["Updated the memory project/tests (changed since)", undefined],
        ["Forgot project/tests", 1],
      ],
    );
    await press(h, cards[2].actions, "Undo");
    const saved = h.read(folder.fileOf("tests"));
    fs.writeFileSync(folder.fileOf("tests"), "Typed by hand");
    await press(h, h.items("card")[1].actions, "Undo");
    assert.equal(h.notices().at(-1), "memory-changed");
    fs.writeFileSync(folder.fileOf("tests"), saved);
    await h.send("/memory undo");
    assert.match(h.read(folder.fileOf("tests")), /Key /);
    await press(h, h.items("card")[0].actions, "Undo");
    assert.deepEqual(fs.readdirSync(folder.folder), []);
    assert.ok(h.items("card").every(({ title, actions }) => title.startsWith("Undid") && !actions));
  });

  it("leaves the cards that listed it when it is forgotten", async () => {
    const h = await startChat();
    await call(h, "remember", fact("tests"));
    for (const command of ["/memory", "/memory list", "/memory show tests"]) await h.send(command);
    const showing = () => h.items("card").filter((card) => JSON.stringify(card).includes("About tests")).length;
    assert.equal(showing(), 4);
    await call(h, "forget", { scope: "project", name: "tests" });
    assert.equal(showing(), 0);
    await h.send("/memory undo");
    assert.equal(showing(), 3);
  });

  it("asks first once the chat has read web or MCP content", async () => {
    const marks = [
      (log) => log.setFact("external", true),
      (log) => log.append({ ...log.last("toolResult"), external: true }),
    ];
    for (const mark of marks) {
      const h = await startChat();
      const folder = new MemoryFolder(h.home, projectKey(h.root));
      await call(h, "remember", fact("early"));
      mark(h.log);
      assert.match(await call(h, "remember", fact("late")), /declined/);
      assert.match(await call(h, "forget", { scope: "project", name: "early" }), /declined/);
      assert.deepEqual([folder.names(), h.questions[0].code], [["early"], "Details."]);
      h.answer = "yes";
      await call(h, "remember", fact("late"));
      assert.deepEqual(folder.names(), ["early", "late"]);
    }
  });

  it("is only global in chat mode, and wholly off with REASONIX_MEMORY=off", async () => {
    const code = await startChat({
      files: { "REASONIX.md": "Project rules" },
      homeFiles: { "REASONIX.md": "Own rules" },
    });
    await call(code, "remember", fact("local"));
    await call(code, "remember", fact("everywhere", { scope: "global" }));
    const { root, home } = code;

    const chat = await startChat({ root, home, mode: "chat" });
    assert.match(await call(chat, "remember", fact("other")), /only the scope global/);
    assert.deepEqual(system(chat).match(/About \w+|\w+ rules/g), ["Own rules", "About everywhere"]);

    const off = await startChat({ root, home, env: { REASONIX_MEMORY: "off" } });
    await call(off, "remember", fact("other"));
    assert.doesNotMatch(system(off), /About |Own rules|Project rules|remember\(/);
    assert.deepEqual(new MemoryFolder(home, projectKey(root)).names(), ["local"]);
  });

  it("pins no more of an index than its limit, and the rest can be recalled", async () => {
    const index = Array.from({ length: 200 }, (_, n) => `- [m${n}x](m${n}x.md) — ${"word ".repeat(10)}`).join("\n");
    const h = await startChat({ homeFiles: { "memory/global/MEMORY.md": index } });
    assert.match(await call(h, "recall_memory", { scope: "global", name: "MEMORY" }), /m199x/);
    assert.doesNotMatch(system(h), /m199x/);
    assert.match(h.noticeAt(0, "file-problem"), /4000/);
  });

  it("can forget a line that is still pinned after its file was deleted", async () => {
    const index = "# Mine\n- [gone](gone.md) — Old\n- [lost](lost.md) — Older\n";
    const h = await startChat({ homeFiles: { "memory/global/MEMORY.md": index } });
    const { indexFile } = new MemoryFolder(h.home);
    await h.send("/memory list");
    const { rows } = h.items("card").at(-1);
    assert.deepEqual(
      rows.map(({ label, actions }) => [label, actions.map((action) => action.label)]),
      [
        ["global/gone", ["Forget"]],
        ["global/lost", ["Forget"]],
      ],
    );
    await press(h, rows[0].actions, "Forget");
    await h.send("/memory clear global confirm");
    assert.equal(h.read(indexFile), "# Mine\n");
    await h.send("/memory undo");
    await h.send("/memory undo");
    assert.equal(h.read(indexFile), index);
  });

  it("says once in the terminal that a change was undone", async () => {
    const h = await startChat({ kind: "cli" });
    await call(h, "remember", fact("tests"));
    await h.send("/memory undo");
    assert.deepEqual([h.items("card").at(-1).title, h.notices()], ["Undid the change to project/tests", []]);
  });

  it("is listed, shown, opened, forgotten and cleared with /memory, which completes", async () => {
    const h = await startChat();
    const [own, project] = [new MemoryFolder(h.home), new MemoryFolder(h.home, projectKey(h.root))];
    for (const [folder, name] of [
      [own, "both"],
      [project, "both"],
      [project, "single"],
    ] as const)
      await folder.write(fact(name));
    const answer = async (command) => h.send(command).then(() => h.items().at(-1));
    const completed = async (text) => (await h.chat.complete(text)).items.map(({ insert }) => insert.trim());

    assert.match((await answer("/memory")).markdown, /- single: About single/);
    assert.match((await answer("/memory show single")).markdown, /Details/);
    assert.match((await answer("/memory show both")).text, /global\/both or project\/both/);
    assert.equal((await answer("/memory forget ../../config")).code, "not-found");
    assert.equal((await answer("/memory nonsense")).code, "usage");
    assert.deepEqual(await completed("/memory f"), ["forget"]);
    assert.deepEqual(await completed("/memory show sin"), ["show project/single"]);

    const { rows } = await answer("/memory list");
    assert.deepEqual(
      rows.map(({ label }) => label),
      ["global/both", "project/both", "project/single"],
    );
    await press(h, rows[0].actions, "Open");
    await press(h, rows[0].actions, "Forget");
    assert.deepEqual([h.opened, own.names()], [[{ kind: "file", path: own.fileOf("both") }], []]);

    assert.match((await answer("/memory clear project")).text, /2 in all/);
    assert.equal(project.names().length, 2);
    const cleared = await answer("/memory clear project confirm");
    assert.deepEqual(project.names(), []);
    await press(h, cleared.actions, "Undo");
    assert.deepEqual([project.names(), h.sim.requests], [["both", "single"], []]);
  });
});
