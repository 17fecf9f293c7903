import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { MAX_PINNED_SKILLS_LENGTH } from "../../../../src/features/skills";
import { SkillShelf } from "../../../../src/features/skills/shelf";
import { startChat } from "../../../support/chat";
import { scratchFolder } from "../../../support/scratch";
import { scratchHome } from "../../../support/folders";

const skill = (description, body, more = "") => `---\ndescription: ${description}\n${more}---\n${body}\n`;
const system = (h) => h.sim.requests.at(-1).body.messages[0].content;

async function runSkill(h, args) {
  h.sim.reply({ calls: [{ name: "run_skill", args }] }, "Done.");
  await h.send("Go");
  return h.results().at(-1);
}

describe("skills", () => {
  it("pin names and descriptions, the project's winning, and load bodies and files on demand", async () => {
    const h = await startChat({
      files: {
        ".reasonix/skills/review/SKILL.md": skill(">-\n  Review for\n  this project", "Check $ARGUMENTS twice."),
        ".reasonix/skills/review/lists/check.md": "Tests?",
        ".reasonix/skills/review/.env": "TOKEN=1",
        "outside.txt": "Not bundled",
      },
      homeFiles: {
        "skills/review.md": skill("Review anywhere", "Mine."),
        "skills/plain.md": "# Just a body\nText.",
        "skills/README.md": "No skill.",
      },
    });
    assert.match(
      await runSkill(h, { name: "review", arguments: "$& a.ts" }),
      /Check \$& a.ts twice.\n\nIts files.*: lists\/check.md$/,
    );
    assert.deepEqual(system(h).match(/^- (review|plain|README):.*/gm), [
      "- plain: Just a body",
      "- review: Review for this project",
    ]);
    assert.doesNotMatch(system(h), /twice/);
    assert.equal(await runSkill(h, { name: "review", file: "lists/check.md" }), "Tests?");
    assert.match(await runSkill(h, { name: "review", file: "../../../outside.txt" }), /outside the workspace/);
    assert.match(await runSkill(h, { name: "review", file: ".env" }), /may hold secrets/);
    assert.match(await runSkill(h, { name: "../review" }), /No such skill. Skills: review, plain/);
  });

  it("reach a running chat as a note, and a broken one is named while the rest work", async () => {
    const h = await startChat();
    await h.send("One");
    assert.doesNotMatch(system(h), /skill/i);
    h.write(".reasonix/skills/late.md", skill("Came late", "First."));
    h.write(".reasonix/skills/broken.md", "---\ndescription: Half\nnot a key\n---\nStill works.");
    h.write(".reasonix/skills/binary.md", "\0\0");
    assert.match(await runSkill(h, { name: "broken" }), /Still works/);
    assert.match(h.sent(), /<note># Project skills .*run_skill.*\n- broken: Half\n- late: Came late/);
    h.write(".reasonix/skills/late.md", skill("Came late", "The second."));
    assert.match(await runSkill(h, { name: "late" }), /The second/);
    assert.match(h.noticesOf("file-problem"), /^\S*binary.md was not read[^\n]*\n\S*broken.md, line 3[^\n]*$/);
    assert.ok(h.sim.requests.every((request) => request.extendsPrevious));
  });

  it("have Claude Code's placeholders filled in, and lose no argument", async () => {
    const body = "${CLAUDE_SKILL_DIR}/go.sh $ARGUMENTS[1] $0 $issue $5 \\$1 $HOME in ${CLAUDE_PROJECT_DIR}";
    const files = {
      ".claude/skills/fix/SKILL.md": skill("Fix", body, "arguments: [issue]\n"),
      ".reasonix/skills/sum.md": skill("Sum", "awk '{print $1}' $ARGUMENTS[0]; !`date`"),
    };
    const h = await startChat({ files });
    assert.equal(
      await runSkill(h, { name: "fix", arguments: '12 "a $0"' }),
      `# Skill: fix\n\n${path.join(h.root, ".claude/skills/fix")}/go.sh a $0 12 12 $5 $1 $HOME in ${h.root}`,
    );
    assert.match(
      await runSkill(h, { name: "sum", arguments: "x y" }),
      /{print \$1}' x;[^]*not been run[^]*Arguments: x y$/,
    );
  });

  it("outlast a summary, whole where they fit and by name where they do not", async () => {
    const homeFiles = {
      "skills/short.md": skill("Short", "Always SHOUT $ARGUMENTS.", "disable-model-invocation: true\n"),
      "skills/long.md": skill("Long", "Many words. ".repeat(1000)),
    };
    const h = await startChat({ homeFiles, answer: "yes" });
    await h.send("/skill short twice");
    await runSkill(h, { name: "long" });
    await h.send("Next");
    await h.reopen();
    await h.send("/compact summary");
    await h.send("Go on");
    assert.match(h.log.last("break").summary.text, /# Skill: long\nIf it still applies[^]*Always SHOUT twice/);
  });

  it("may be linked in by the user, but not by a project", async () => {
    const elsewhere = scratchFolder({ "SKILL.md": skill("Linked", "Body.", "name: own-name\n") });
    const [home, root] = [scratchHome({ "skills/.keep": "" }), scratchFolder({ ".reasonix/skills/.keep": "" })];
    fs.symlinkSync(elsewhere, path.join(home, "skills/mine"));
    fs.symlinkSync(elsewhere, path.join(root, ".reasonix/skills/theirs"));
    const problems = [];
    const skills = await new SkillShelf(home, [root]).list((problem) => problems.push(problem));
    assert.deepEqual(
      skills.map(({ name, owner }) => [name, owner]),
      [["own-name", "user"]],
    );
    assert.match(problems.join(), /theirs.*outside the workspace/);
  });

  it("stay within their share of the prefix without losing a name", async () => {
    const homeFiles = Object.fromEntries(
      Array.from({ length: 60 }, (_, n) => [`skills/s${n}.md`, skill("word ".repeat(200), "Body.")]),
    );
    const h = await startChat({ homeFiles });
    await h.send("Hi");
    const lines = system(h).match(/^- s\d+: word.*/gm);
    assert.equal(lines.length, 60);
    assert.ok(lines.join("\n").length <= MAX_PINNED_SKILLS_LENGTH);
  });

  it("are listed, shown, completed and sent as the user's turn with /skill", async () => {
    const h = await startChat({
      homeFiles: { "skills/deploy.md": skill("Ship it", "Run the release.", "disable-model-invocation: true\n") },
    });
    await h.send("/skill");
    await h.send("/skill show deploy");
    await h.send("/skill missing");
    const [list, shown] = h.items("card");
    assert.deepEqual([list.rows[0].label, list.rows[0].detail], ["deploy", "Ship it"]);
    assert.match(shown.markdown, /Run the release/);
    assert.match(h.noticeAt(0, "not-found"), /missing/);
    assert.deepEqual(
      (await h.chat.complete("/skill de")).items.map(({ insert }) => insert.trim()),
      ["deploy"],
    );
    assert.deepEqual((await h.chat.complete("/skill deploy to")).items, []);

    await h.send("/skill deploy to  staging");
    assert.equal(h.sim.requests[0].lastText, "# Skill: deploy\n\nRun the release.\n\nArguments: to  staging");
    assert.equal(h.items("user")[0].text, "/skill deploy to  staging");
    for (const { intent } of list.rows[0].actions) await h.chat.dispatch(intent);
    assert.deepEqual([h.sim.requests.length, h.opened[0].path], [2, path.join(h.home, "skills/deploy.md")]);
    assert.match(await runSkill(h, { name: "deploy" }), /Only the user/);
    assert.doesNotMatch(system(h), /Ship it/);
  });
});
