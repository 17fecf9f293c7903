import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { MAX_IMPORT_DEPTH } from "../../../../src/features/memory/notes-reader";
import { scratchFolder, writeFiles } from "../../../support/scratch";
import { block, read, startReview, write } from "../../proposal/support";

const system = (h) => h.sim.requests.at(-1).body.messages[0].content;
const rulesIn = (text) => text.match(/RULE-\w+/g) ?? [];
const skill = (description, more = "") => `---\ndescription: ${description}\n${more}\n---\nDo it.`;

async function afterHello(options) {
  const h = await startReview(options);
  await h.send("Hello");
  return h;
}

function inRepository(files, open = "packages/web") {
  const outside = scratchFolder({ "AGENTS.md": "RULE-outside" });
  writeFiles(path.join(outside, "repo"), { ".git/HEAD": "", ...files });
  return path.join(outside, "repo", open);
}

/** The files that the chat's one notice names. */
const announced = (h) => (assert.deepEqual(h.notices(), ["notes-given"]), h.noticesOf().match(/\S+(?=[,.](\s|$))/g));

describe("notes written for other agents", () => {
  for (const name of ["CLAUDE.md", "Agents.md", ".claude/CLAUDE.md", "CLAUDE.local.md"]) {
    it(`are followed in ${name}, and the chat says so once`, async () => {
      const h = await afterHello({ files: { [name]: "RULE-a" } });
      await h.reopen();
      await h.send("Again");
      assert.deepEqual([rulesIn(system(h)), announced(h)], [["RULE-a"], [name]]);
    });
  }

  it("are pinned from the repository's top down, with no path of this machine", async () => {
    const files = {
      "AGENTS.md": "RULE-top",
      "packages/CLAUDE.md": "RULE-between",
      "packages/web/AGENTS.md": "RULE-own",
    };
    const root = inRepository({ ...files, "packages/api/AGENTS.md": "RULE-sibling" });
    const h = await afterHello({ root });
    assert.deepEqual(rulesIn(system(h)), ["RULE-top", "RULE-between", "RULE-own"]);
    assert.deepEqual(announced(h), ["../../AGENTS.md", "../CLAUDE.md", "AGENTS.md"]);
    assert.deepEqual(rulesIn(system(await afterHello({ root, trusted: false }))), ["RULE-own"]);
  });

  it("are paid for once, as a copy, a link or an import of each other", async () => {
    const linked = scratchFolder({ "AGENTS.md": "RULE-a" });
    fs.symlinkSync("AGENTS.md", path.join(linked, "CLAUDE.md"));
    const others = ["RULE-a", "@AGENTS.md"].map((text) => scratchFolder({ "AGENTS.md": "RULE-a", "CLAUDE.md": text }));
    for (const root of [linked, ...others]) assert.deepEqual(rulesIn((await afterHello({ root })).sent()), ["RULE-a"]);
  });

  it("give way to a REASONIX.md, and the chat says so", async () => {
    const h = await afterHello({ files: { "REASONIX.md": "RULE-ours", "CLAUDE.md": "RULE-theirs" } });
    assert.deepEqual(rulesIn(system(h)), ["RULE-ours"]);
    assert.match(h.noticesOf("notes-given"), /REASONIX.md stands in for CLAUDE.md/);
  });

  it("are asked about once where they are in the user's home, with what they import", async () => {
    for (const [answer, given] of [
      ["yes", ["RULE-mine", "RULE-more"]],
      ["no", []],
    ]) {
      const files = { ".claude/CLAUDE.md": "RULE-mine @more.md", ".claude/more.md": "RULE-more" };
      const home = path.join(scratchFolder(files), ".reasonix");
      const script = await afterHello({ home, flags: { scripted: true } });
      assert.deepEqual([rulesIn(system(script)), script.questions], [[], []]);
      const [first, later] = [await afterHello({ home, answer }), await afterHello({ home })];
      assert.match(first.questions[0].detail, /CLAUDE\.md, .*more\.md/);
      assert.deepEqual([rulesIn(system(first)), rulesIn(system(later)), later.questions], [given, given, []]);
    }
  });

  it("can be opened from /memory, above the root and in the user's home too", async () => {
    const root = inRepository({ "AGENTS.md": "Top" });
    const h = await startReview({ root, homeFiles: { "REASONIX.md": "Mine" } });
    await h.send("/memory");
    for (const { actions } of h.items("card")[0].rows) await h.chat.dispatch(actions[0].intent);
    assert.deepEqual(
      h.opened.map((opened) => opened.path),
      [path.join(h.home, "REASONIX.md"), path.join(root, "../../AGENTS.md")],
    );
  });

  it("of a folder come once, when its files are first touched, without a cache miss", async () => {
    const files = {
      "web/AGENTS.md": "RULE-web",
      "web/ui/CLAUDE.md": "RULE-ui",
      "web/ui/a.js": "a\n",
      "api/AGENTS.md": "RULE-api",
    };
    const h = await afterHello({
      files: { ...files, "node_modules/x/AGENTS.md": "RULE-stranger", "node_modules/x/a.js": "a\n" },
    });
    assert.deepEqual(rulesIn(h.sent()), []);
    await h.call(read("web/ui/a.js"), read("node_modules/x/a.js"));
    assert.deepEqual(rulesIn(h.sent()), ["RULE-web", "RULE-ui"]);
    await h.reopen();
    await h.call(write("web/b.js", "b\n"));
    assert.deepEqual(rulesIn(h.sent()), ["RULE-web", "RULE-ui"]);
    assert.ok(h.sim.requests.slice(1).every((request) => request.extendsPrevious));
    assert.deepEqual(announced(h), ["web/AGENTS.md", "web/ui/CLAUDE.md"]);
  });

  it("of a folder come when its file is one of many that change at once", async () => {
    const h = await startReview({ files: { "api/AGENTS.md": "RULE-api", "api/b.js": "b\n" } });
    const many = Array.from({ length: 60 }, (_, n) => block(`new/${n}.js`, "", "x"));
    h.sim.reply([block("api/b.js", "b", "c"), ...many].join("\n"));
    await h.send("Change them");
    await h.send("And?");
    assert.deepEqual([h.state().pending.length, rulesIn(h.sent())], [61, ["RULE-api"]]);
  });

  it("of a folder come with a mention or a block too, and outlast a summary", async () => {
    const files = { "web/AGENTS.md": "RULE-web", "web/a.js": "a\n", "api/AGENTS.md": "RULE-api", "api/b.js": "b\n" };
    const h = await startReview({ files, answer: "yes" });
    h.sim.reply(block("api/b.js", "b", "c"));
    await h.send("Explain @web/a.js");
    assert.deepEqual(rulesIn(h.sent()), ["RULE-web"]);
    await h.send("And?");
    assert.deepEqual(rulesIn(h.sent()), ["RULE-web", "RULE-api"]);
    h.sim.reply("A summary.");
    await h.send("/compact summary");
    await h.send("Go on");
    assert.match(h.sent(), /A summary/);
    assert.deepEqual(rulesIn(h.sent()), ["RULE-web", "RULE-api"]);
  });

  it("bring in the files of their @ lines, and a change to one comes as a note", async () => {
    const files = {
      "AGENTS.md": "Ask @alice about @types/node.\n@docs/style.md",
      "docs/style.md": "RULE-style @more.md",
      "docs/more.md": "RULE-more @../AGENTS.md",
    };
    const h = await afterHello({ files });
    assert.deepEqual(rulesIn(system(h)), ["RULE-style", "RULE-more"]);
    assert.deepEqual(announced(h), ["AGENTS.md", "docs/style.md", "docs/more.md"]);
    h.write("docs/more.md", "RULE-changed");
    assert.match(await h.told(), /RULE-changed/);
    assert.ok(h.sim.requests.at(-1).extendsPrevious);
  });

  it("import nothing that is missing, outside, secret or too deep, and name each", async () => {
    const chain = Array.from({ length: MAX_IMPORT_DEPTH + 1 }, (_, n) => [
      `${n}.md`,
      n < MAX_IMPORT_DEPTH ? `@${n + 1}.md` : "RULE-deep",
    ]);
    const files = {
      "AGENTS.md": "@gone.md\n@../AGENTS.md\n@.env\n@0.md",
      ".env": "A=RULE-secret",
      ...Object.fromEntries(chain),
    };
    const h = await afterHello({ root: inRepository(files, ".") });
    assert.deepEqual(rulesIn(h.sent()), []);
    assert.match(
      h.noticesOf("file-problem"),
      /line 1: @gone.md .*\n.*line 2: .*outside the workspace.*\n.*may hold secrets.*\n.*levels deep/,
    );
  });

  it("are read in Windows-1252", async () => {
    const h = await afterHello({ files: { "AGENTS.md": Buffer.from("Respecte mes préférences.\r\n", "latin1") } });
    assert.match(system(h), /Respecte mes préférences\./);
  });

  it("are never changed by the model unseen, and no more are skills", async () => {
    const held = [
      "CLAUDE.md",
      "web/CLAUDE.local.md",
      ".claude/CLAUDE.md",
      ".agents/skills/a/SKILL.md",
      ".github/skills/a.md",
    ];
    const h = await startReview({ files: { "RULES.md": "Old" }, settings: { autoApply: true } });
    fs.symlinkSync("RULES.md", h.file("CLAUDE.local.md"));
    await h.call(read("RULES.md"), write("RULES.md", "New"));
    await h.call(write(".github/CODEOWNERS", "x"), ...held.map((name) => write(name, "x")));
    assert.deepEqual(
      h
        .state()
        .pending.map((change) => change.path)
        .sort(),
      [...held, "RULES.md"].sort(),
    );
  });
});

describe("skills written for other agents", () => {
  it("are found in their folders and groups, up to the repository's top and in the user's home", async () => {
    const root = inRepository({
      ".agents/skills/top/SKILL.md": skill("RULE-top"),
      ".agents/skills/near/SKILL.md": skill("RULE-far"),
      "packages/web/.claude/skills/near/skill.md": skill("RULE-near"),
      "packages/web/.github/skills/team/backend/deep/SKILL.md": skill("RULE-deep"),
    });
    const home = path.join(scratchFolder({ ".codex/skills/mine/SKILL.md": skill("RULE-mine") }), ".reasonix");
    const h = await afterHello({ root, home });
    assert.deepEqual(
      [rulesIn(system(h)).sort(), h.notices()],
      [["RULE-deep", "RULE-mine", "RULE-near", "RULE-top"], []],
    );
  });

  it("are kept from the model by a switch however it is spelled, and by one that cannot be read", async () => {
    const switches = [
      "disable-model-invocation: yes",
      'disable_model_invocation: "True"',
      "disableModelInvocation: on",
      "enabled: no",
      "disable-model-invocation: maybe",
    ];
    const files = switches.map((line, n) => [`.agents/skills/s${n}/SKILL.md`, skill("RULE-off", line)]);
    const on = skill("RULE-on", "disable-model-invocation: no\nallowed-tools: Read\nlicense: MIT");
    const h = await afterHello({ files: { ...Object.fromEntries(files), ".agents/skills/on/SKILL.md": on } });
    assert.deepEqual(rulesIn(system(h)), ["RULE-on"]);
    assert.match(h.noticesOf("file-problem"), /^.*s4.SKILL.md.* Expected true or false, not "maybe".*$/);
    assert.match((await h.call({ name: "run_skill", args: { name: "s0" } }))[0], /Only the user can start/);
  });

  it("are named where their folder has no SKILL.md", async () => {
    const h = await afterHello({ files: { ".agents/skills/ship/SKILL.md.txt": skill("x") } });
    assert.match(h.noticesOf("file-problem"), /ship .*SKILL.md/);
  });
});
