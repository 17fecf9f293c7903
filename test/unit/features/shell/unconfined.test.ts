import assert from "node:assert/strict";
import fs from "node:fs";
import { removeFolder } from "../../../../src/run/files";
import { COPY_LIMITS } from "../../../../src/run/tree/copy/size";
import { standInFor, treesFolder } from "../../../../src/run/tree/store";
import { MAX_HELD_BYTES } from "../../../../src/support/bytes";
import { itAtLength } from "../../../support/at-length";
import { asIfLarge, comeToRest } from "../../../support/large";
import { needing } from "../../../support/pairings";
import { afterTest, scratchFolder, SYSTEM_ENV } from "../../../support/scratch";
import { LIKE_UBUNTU, standIn } from "../../run/wall/support";
import { edit, MAKEFILE, sh, start } from "./sandbox-chat";

const NO_WALL = { REASONIX_PAIR_WALL: "none" };

function envWith(scripts) {
  const env = { PATH: SYSTEM_ENV.PATH };
  standIn({ base: scratchFolder(), env }, scripts);
  return env;
}

needing("an overlay").describe("where there is no overlay", () => {
  it("commands get a copy behind plain bubblewrap, with no question", async () => {
    const h = await start({ "a.txt": "one\n" }, { env: envWith(LIKE_UBUNTU) });
    const [, seen] = await h.turn(edit("a.txt", "one", "two"), sh("cat a.txt; pwd -P"));
    assert.deepEqual([seen, h.questions], [`two\n${h.root}\n[exit 0]`, []]);
    assert.deepEqual(h.state().shell.runner, { kind: "sandbox", isCopy: true });
  });

  it("with no wall either, a project is asked about once, and its checks prove a change", async () => {
    const files = { "a.txt": "broken\n", Makefile: MAKEFILE };
    const h = await start(files, {
      env: { ...envWith({ bwrap: "exit 1" }), GH_TOKEN: "not-for-commands" },
      answer: "yes",
    });
    const [, seen] = await h.turn(edit("a.txt", "broken", "fixed"), sh("cat a.txt; pwd; echo $GH_TOKEN; touch b"));
    assert.match(seen, new RegExp(`^fixed\n${h.root}\n\\[masked\\]\n\\[exit 0\\]`));
    assert.match(h.sent(), /Nothing confines them/);
    assert.deepEqual(
      [await h.verdict(), h.read("a.txt"), h.pending()],
      ["proven", "broken\n", ["edit a.txt", "create b"]],
    );
    await h.reopen({ name: undefined });
    await h.turn(sh("touch c"));
    assert.deepEqual([h.questions.length, h.state().shell.runner.kind], [1, "copy"]);
    assert.doesNotMatch(h.sent(0) + h.sent(), /Commands run on the real files/);

    await h.send("/sandbox real");
    await h.turn(sh("touch d"));
    assert.deepEqual([h.questions.length, h.state().shell.runner.kind, h.read("d")], [2, "direct", ""]);
  });

  it("a script needs --unconfined for that, and --sandbox still demands a wall", async () => {
    const outcomes = [];
    for (const flags of [{}, { unconfined: true }, { sandbox: true }]) {
      const h = await start({}, { env: NO_WALL, flags: { scripted: true, ...flags } });
      await h.turn(sh("touch x"));
      outcomes.push([h.pending(), h.questions.map(({ topic }) => topic), h.notices().includes("no-sandbox")]);
    }
    assert.deepEqual(outcomes, [
      [[], ["command"], false],
      [["create x"], [], false],
      [[], [], true],
    ]);
  });

  for (const command of ["/sandbox real", "/permissions clear"]) {
    it(`${command} takes back the word for a copy, though a flag gave it`, async () => {
      const h = await start({}, { env: NO_WALL, flags: { unconfined: true } });
      await h.send(command);
      assert.deepEqual(await h.turn(sh("touch x")), ["The user denied this command."]);
    });
  }

  const hidden = (root) => `"$(echo ${Buffer.from(root).toString("base64")} | base64 -d)"`;
  const unconfined = (files, more = {}) => start(files, { env: NO_WALL, flags: { unconfined: true }, ...more });

  it("a write that reaches the real project is named and can be put back, in ignored files too", async () => {
    const files = { "a.txt": "one\n", ".gitignore": ".env\ndata\n", ".env": "A=1\n", "data/db": "rows" };
    const h = await unconfined({ ...files, "data/large": "" });
    fs.truncateSync(`${h.root}/data/large`, MAX_HELD_BYTES + 1);
    h.write("run.sh", `echo mine > .env; cd ${hidden(h.root)}; echo two | tee a.txt .env data/large; rm data/db`);
    const [result] = await h.turn(sh("sh run.sh"));
    assert.match(result, /the user's own .*a\.txt/);
    assert.match(h.noticesOf("reached-project"), /\.env, a\.txt, data\/db/);
    await h.reopen();
    await h.send("/sandbox undo");
    assert.deepEqual(
      Object.keys(files).map((name) => h.read(name)),
      Object.values(files),
    );
    assert.equal(fs.statSync(`${h.root}/data/large`).size, MAX_HELD_BYTES + 1);
  });

  it("so is one that reaches the user's repository, packages or logs, but not what their programs keep adding", async () => {
    const deep = "node_modules/z/lib/a.js";
    const many = Array.from({ length: 120 }, (_, n) => [`node_modules/p${n % 3}/${n}.js`, ""]);
    const files = { ".gitignore": "*.log\n", "dev.log": "one\n", [deep]: "1", ...Object.fromEntries(many) };
    const h = await unconfined(files);
    for (const args of ["init -qb main", "add -A", "commit -qm one", "branch old"]) h.git(...args.split(" "));
    const inProject = (text) => h.turn(sh(`cd ${hidden(h.root)}; ${text}; true > /dev/null`));
    await inProject(
      "echo two >> dev.log; mkdir node_modules/.cache; touch .git/index node_modules/.cache/a; git status",
    );
    assert.equal(h.noticesOf("reached-project"), "");
    const state = () => [
      h.git("status", "-sb", "--ignored"),
      h.git("branch"),
      h.read(deep),
      h.read("dev.log"),
      fs.readdirSync(`${h.root}/node_modules`),
      fs.existsSync(`${h.root}/.git/hooks/a`),
    ];
    const before = state();
    for (const [text, named] of [
      ["git branch -qD old; git switch -qc new; git rm -q --cached .gitignore; touch .git/hooks/a", /\.git\/HEAD/],
      [`echo 2 > ${deep}`, /z\/lib\/a\.js/],
      ["rm -r node_modules/p1; mkdir node_modules/new; touch node_modules/new/a", /node_modules\/new/],
      ["true > dev.log", /dev\.log/],
    ]) {
      await inProject(text);
      assert.match(h.noticesOf("reached-project"), named);
      await h.send("/sandbox undo");
      assert.deepEqual(state(), before);
    }
  });

  it("a large copy follows each save, though one search serves it and the watch on the project", async () => {
    asIfLarge();
    const h = await unconfined({ ".gitignore": ".idea", ".idea/a": "1", "d/during": "1", "d/between": "1" });
    await h.turn(sh("touch x"));
    await comeToRest(() => h.turn(sh("touch x")));
    await h.turn(sh(`echo 2 > ${hidden(h.root)}/d/during; sleep 0.1`));
    for (const name of [".idea/a", "d/between"]) h.write(name, "2\n");
    assert.deepEqual(await h.turn(sh("cat .idea/a d/* | tee /dev/null; touch x")), ["2\n2\n2\n[exit 0]"]);
  });

  it("what the user saves during a command is no applied edit, so /undo leaves it", async () => {
    const h = await unconfined({ "a.txt": "one\n", "mine.txt": "old\n" });
    const running = h.turn(
      sh(`echo two > a.txt; echo begun; until grep -q saved ${hidden(h.root)}/mine.txt; do sleep 0.02; done`),
    );
    await h.until(() => h.items("tool").at(-1)?.text?.includes("begun"));
    h.write("mine.txt", "saved\n");
    await running;
    for (const line of ["/apply", "/undo turn", "/undo"]) await h.send(line);
    assert.deepEqual([h.read("a.txt"), h.read("mine.txt")], ["one\n", "saved\n"]);
  });

  it("a check that may have run the original is no test", async () => {
    const root = scratchFolder();
    const Makefile = `test:\n\t@ls "$$(echo ${Buffer.from(root).toString("base64")} | base64 -d)/a.txt"\n`;
    const h = await start({ "a.txt": "one\n", Makefile }, { root, env: NO_WALL, flags: { unconfined: true } });
    await h.turn(edit("a.txt", "one", "two"));
    const { kind, reason } = await h.chat.query({ kind: "verdict", wait: true });
    assert.deepEqual([kind, reason], ["untested", { code: "wrong-code", about: `${root}/a.txt` }]);
  });

  it("a pass counts only where the check is shown to read the copy, in each package", async () => {
    const [root, outside] = [scratchFolder(), scratchFolder()];
    fs.writeFileSync(`${outside}/check`, `cd ${hidden(root)} && sh lib/b.sh`);
    const files = { "a.sh": "true", "lib/b.sh": "true", "lib/package.json": "{}" };
    const h = await unconfined(
      { ...files, Makefile: `test:\n\t@cp a.sh ${outside}; sh a.sh && sh ${outside}/check\n` },
      { root },
    );
    await h.turn(edit("a.sh", "true", "true # the same"));
    assert.equal(await h.verdict(), "passed");
    assert.equal(fs.readFileSync(`${outside}/a.sh`, "utf8"), "true # the same");
    await h.turn(edit("lib/b.sh", "true", "false"));
    const { kind, reason } = await h.chat.query({ kind: "verdict", wait: true });
    assert.deepEqual([kind, reason], ["untested", { code: "unseen", about: "lib/b.sh" }]);
  });

  it("a check is no test where it leads to a script outside that names the project, though it reads the copy too", async () => {
    const [root, outside] = [scratchFolder(), scratchFolder()];
    fs.writeFileSync(`${outside}/check`, `cd ${root} && sh b.sh`);
    const files = { "a.sh": "false", "b.sh": "true", "ci/all.sh": `sh a.sh && sh ${outside}/check` };
    const h = await unconfined({ ...files, Makefile: "test:\n\t@sh ci/all.sh\n" }, { root });
    await h.turn(edit("a.sh", "false", "true"), edit("b.sh", "true", "false"));
    const { kind, reason } = await h.chat.query({ kind: "verdict", wait: true });
    assert.deepEqual([kind, reason], ["untested", { code: "wrong-code", about: `${outside}/check` }]);
  });

  for (const [test, verb, sign] of [
    [it, "writes", ">"],
    [itAtLength, "keeps adding", ">>"],
  ])
    test(`what a check ${verb} in the real project can be put back, which does not set it off again`, async () => {
      const root = scratchFolder();
      const Makefile = `test:\n\t@echo lost ${sign} $${hidden(root).slice(1, -1)}/data; grep -q two a.txt\n`;
      const h = await unconfined({ "a.txt": "one\n", ".gitignore": "data", data: "rows", Makefile }, { root });
      await h.turn(edit("a.txt", "one", "two"));
      await h.verdict();
      assert.match(h.noticesOf("reached-project"), /: data\./);
      await h.send("/sandbox undo");
      await h.send("/check");
      assert.match((await h.chat.query({ kind: "verdict", wait: true })).reason.about, /next message/);
      assert.equal(h.read("data"), "rows");
    });

  it("a copy lies outside a home whose path would need quotes where the project's does not", async () => {
    const home = `${scratchFolder()}/Jo Doe/.reasonix`;
    const outside = () => standInFor(treesFolder(home));
    afterTest(() => removeFolder(outside()));
    const h = await unconfined({ "a.txt": "one\n" }, { home });
    const [, seen] = await h.turn(edit("a.txt", "one", "two"), sh(`cat ${h.root}/a.txt; sh -c 'cat $PWD/a.txt'`));
    assert.deepEqual([seen, fs.statSync(outside()).mode & 0o777], ["two\ntwo\n[exit 0]", 0o700]);
  });

  it("a project that is too large to copy stays on the real files, which ask", async () => {
    const h = await start({ data: "" }, { env: NO_WALL, flags: { unconfined: true } });
    fs.truncateSync(`${h.root}/data`, COPY_LIMITS.bytes + 1);
    await h.turn(sh("touch x"));
    assert.deepEqual(await h.turn(sh("touch x")), ["The user denied this command."]);
    assert.match(h.noticesOf("sandbox-failed"), /^[^\n]*too large[^\n]*$/);
  });
});
