import assert from "node:assert/strict";
import fs from "node:fs";
import { COPY_LIMITS } from "../../../../src/run/tree/copy/size";
import { needing } from "../../../support/pairings";
import { scratchFolder, SYSTEM_ENV } from "../../../support/scratch";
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

  it("a write that reaches the real project is named, and can be undone", async () => {
    const h = await start({ "a.txt": "one\n" }, { env: NO_WALL, flags: { unconfined: true } });
    const [result] = await h.turn(
      sh(`echo two > "$(echo ${Buffer.from(h.root).toString("base64")} | base64 -d)/a.txt"`),
    );
    assert.match(result, /changed on disk: a.txt/);
    assert.match(h.noticesOf("reached-project"), /a\.txt/);
    await h.send("/undo");
    assert.equal(h.read("a.txt"), "one\n");
  });

  it("a check that may have run the original is no test", async () => {
    const root = scratchFolder();
    const Makefile = `test:\n\t@ls "$$(echo ${Buffer.from(root).toString("base64")} | base64 -d)/a.txt"\n`;
    const h = await start({ "a.txt": "one\n", Makefile }, { root, env: NO_WALL, flags: { unconfined: true } });
    await h.turn(edit("a.txt", "one", "two"));
    const { kind, reason } = await h.chat.query({ kind: "verdict", wait: true });
    assert.deepEqual([kind, reason], ["untested", { code: "wrong-code", about: `${root}/a.txt` }]);
  });

  it("a project that is too large to copy stays on the real files, which ask", async () => {
    const h = await start({ data: "" }, { env: NO_WALL, flags: { unconfined: true } });
    fs.truncateSync(`${h.root}/data`, COPY_LIMITS.bytes + 1);
    await h.turn(sh("touch x"));
    assert.deepEqual(await h.turn(sh("touch x")), ["The user denied this command."]);
    assert.match(h.noticesOf("sandbox-failed"), /^[^\n]*too large[^\n]*$/);
  });
});
