import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { globMatcher, parseRule } from "../../../../src/features/memory/rules";
import { RULE_FOLDERS } from "../../../../src/workspace/rule-files";
import { startChat } from "../../../support/chat";
import { scratchFolder, writeFiles } from "../../../support/scratch";

const rule = (matter, body) => `---\n${matter}\n---\n${body}\n`;
const rulesIn = (text) => text.match(/RULE-\w+/g) ?? [];
const pinned = (h) => h.sim.requests.at(-1).body.messages[0].content;

async function read(h, file) {
  h.sim.reply({ calls: [{ name: "read_file", args: { path: file } }] }, "Done.");
  await h.send("Read");
  return rulesIn(h.sent());
}

describe("rules for Cursor, Copilot and Claude Code", () => {
  it("are pinned where they always hold, offered where they are described, and else left to the user", async () => {
    const h = await startChat({
      files: {
        "AGENTS.md": "RULE-overridden",
        "AGENTS.override.md": "RULE-override",
        ".github/copilot-instructions.md": "RULE-copilot",
        ".cursorrules": "RULE-legacy",
        ".claude/rules/deep/a.md": "RULE-claude",
        ".cursor/rules/always.mdc": rule("globs: *.py\nalwaysApply: true", "RULE-cursor"),
        ".cursor/rules/copy.mdc": rule("alwaysApply: true", "RULE-claude"),
        ".cursor/rules/db.mdc": rule("description: For migrations\nglobs:\nalwaysApply: false", "RULE-described"),
        ".cursor/rules/manual.mdc": rule("description:\nglobs: []", "RULE-manual"),
        ".cursor/rules/offered.mdc": rule("description: For all", "RULE-all"),
        ".cursor/rules/plain.md": rule("alwaysApply: true", "RULE-md"),
        ".github/instructions/all.instructions.md": rule('applyTo: "**"', "RULE-all"),
      },
    });
    await h.send("Hello");
    const expected = ["override", "copilot", "legacy", "claude", "cursor", "md", "all"];
    assert.deepEqual(
      rulesIn(pinned(h)),
      expected.map((name) => `RULE-${name}`),
    );
    assert.match(pinned(h), /db\.mdc\)\n.*For migrations/);
    await h.send("/memory");
    assert.match(
      h
        .items("card")
        .at(-1)
        .rows.find(({ label }) => label.endsWith("manual.mdc")).detail,
      /mention/,
    );
  });

  it("come once, as a note, when a matching file is first touched, and cost no cache miss", async () => {
    const h = await startChat({
      files: {
        "REASONIX.md": "Ours.",
        ".cursor/rules/ts.mdc": rule("globs: *.ts,*.tsx", "RULE-ts"),
        ".claude/rules/api.md": rule('paths:\n  - "src/api/**"', "RULE-api @../../docs/api.md"),
        "docs/api.md": "RULE-imported",
        "web/.cursor/rules/css.mdc": rule("globs: styles/*.css", "RULE-css"),
        ...Object.fromEntries(
          ["a.py", "src/a.ts", "src/b.ts", "src/api/c.py", "web/styles/d.css"].map((name) => [name, "x"]),
        ),
      },
    });
    assert.deepEqual(await read(h, "a.py"), []);
    assert.deepEqual(await read(h, "src/a.ts"), ["RULE-ts"]);
    await h.reopen();
    assert.deepEqual(await read(h, "src/b.ts"), ["RULE-ts"]);
    await h.send("See @src/api/c.py");
    assert.deepEqual(rulesIn(h.sent()), ["RULE-ts", "RULE-api", "RULE-imported"]);
    assert.equal((await read(h, "web/styles/d.css")).at(-1), "RULE-css");
    fs.rmSync(path.join(h.root, ".cursor/rules/ts.mdc"));
    await h.send("Again");
    assert.match(h.sent(), /ts\.mdc no longer apply/);
    assert.ok(h.sim.requests.every(({ extendsPrevious }) => extendsPrevious));
    assert.match(h.noticesOf("notes-given"), /ts\.mdc[^]*api\.md[^]*css\.mdc/);
  });

  it("are masked, stay inside the project, and from the home need the user's word", async () => {
    const token = `ghp_${"a1B2".repeat(9)}`;
    for (const answer of ["no", "yes"]) {
      const files = { "a.ts": "x", ".cursor/rules/a.mdc": rule("globs: *.ts", `RULE-own ${token}`) };
      const h = await startChat({ files, answer });
      writeFiles(h.env.HOME, { ".claude/rules/mine.md": rule("paths: *.ts", "RULE-home") });
      fs.mkdirSync(path.join(h.root, ".claude"));
      fs.symlinkSync(scratchFolder({ "a.md": "RULE-outside" }), path.join(h.root, ".claude/rules"), "junction");
      assert.deepEqual(await read(h, "a.ts"), answer === "yes" ? ["RULE-home", "RULE-own"] : ["RULE-own"]);
      assert.deepEqual([h.sent().includes(token), h.questions.length], [false, 1]);
    }
  });

  it("hold back an edit to what they import", async () => {
    const files = { ".claude/rules/a.md": "@../../style.md", "style.md": "one\n" };
    const h = await startChat({ files, settings: { autoApply: true } });
    h.sim.reply({ calls: [{ name: "edit_file", args: { path: "style.md", search: "one", replace: "two" } }] }, "Done.");
    await h.send("Change it");
    assert.equal(h.read("style.md"), "one\n");
  });

  for (const matter of [
    "globs: src/**/*.{ts,tsx}, *.css",
    "globs: src/**/*.{ ts, tsx } *.css",
    "globs: src/**/*.{ts,tsx}; *.css;",
    'globs: "src/**/*.{ts,tsx},*.css" # the front end',
    "Globs: ['src/**/*.{ts,tsx}', \"*.css\"]",
    'paths: [\n  "src/**/*.{ts,tsx}",\n  "*.css",\n]',
    "paths:\n- src/**/*.{ts,tsx}\n# styles\n- '*.css'",
    "applyTo: >-\n  src/**/*.{ts,tsx},\n  *.css",
  ]) {
    it(`give their globs as ${JSON.stringify(matter)}`, async () => {
      const { globs } = await parseRule(rule(matter, "Do."), "a.mdc", RULE_FOLDERS[1], assert.fail);
      assert.deepEqual(globs, ["src/**/*.{ts,tsx}", "*.css"]);
    });
  }

  it("keep the prose after an opening horizontal line", async () => {
    const ruled = await parseRule(rule("Use tabs.", "Do."), "a.md", { folder: ".claude/rules" }, assert.fail);
    assert.match(ruled.body, /Use tabs[^]*Do/);
  });

  it("keep a space in a folder's name", async () => {
    const { globs } = await parseRule(rule("globs: **/My App/*.cs", "Do."), "a.mdc", RULE_FOLDERS[1], assert.fail);
    assert.deepEqual(globs, ["**/My App/*.cs"]);
  });

  it("match as people mean their globs", () => {
    for (const [globs, yes, no] of [
      ["*.ts", "a/.b/c.ts", "a.tsx"],
      ["/src/*.ts", "src/a.ts", "lib/src/a.ts"],
      ["./src/api/", "src/api/v1/a.ts", "src/apis/a.ts"],
      ["src\\**\\*.cs", "src/a/b.cs", "a.cs"],
      ["src/**.py", "src/a/b.py", "src/a/b.js"],
      ["app/(shop)/[id]/*", "app/(shop)/[id]/page.tsx", "app/shop/[id]/page.tsx"],
      ["**/*.(ts|tsx)", "a/b.tsx", "a/b.js"],
      ["src/@(a|b)/*.+(c|h)", "src/b/x.h", "src/c/x.h"],
      ["app/[...slug]/*", "app/[...slug]/page.tsx", "app/other/page.tsx"],
      ["app/[[...all]]/*", "app/[[...all]]/page.tsx", "app/a/page.tsx"],
      ["*.ts !*.test.ts", "a.ts", "a.test.ts"],
    ]) {
      assert.deepEqual([yes, no].map(globMatcher(globs.split(" "))), [true, false], globs);
    }
  });
});
