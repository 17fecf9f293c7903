import assert from "node:assert/strict";
import fs from "node:fs";
import { edit, move, numbered, remove, startReview, write } from "./support";

const tree = (h) => fs.readdirSync(h.root, { recursive: true }).sort();
const resend = (h, index, restoreFiles) =>
  h.chat.dispatch({ kind: "resend", item: h.items("user")[index].id, text: "Another way", restoreFiles });

describe("undo", () => {
  it("takes back one batch at a time, after a restart too", async () => {
    const binary = Buffer.of(0, 1, 2, 255);
    const h = await startReview({ files: { "a.ts": "0\n", "old/deep/logo.png": binary, "run.sh": "x" } });
    fs.chmodSync(h.file("run.sh"), 0o755);
    const original = tree(h);
    await h.call(edit("a.ts", "0", "1"), write("new/deep/b.ts", "b"), {
      name: "create_directory",
      args: { path: "empty" },
    });
    await h.send("/apply a.ts");
    await h.send("/apply");
    await h.call(edit("a.ts", "1", "2"), move("old", "assets"), remove("run.sh"));
    await h.send("/apply");
    assert.deepEqual([h.bytes("assets/deep/logo.png"), h.exists("old"), h.exists("empty")], [binary, false, true]);

    await h.reopen();
    await h.send("/undo");
    assert.deepEqual([h.read("a.ts"), h.bytes("old/deep/logo.png"), h.exists("new/deep/b.ts")], ["1\n", binary, true]);
    assert.equal(fs.statSync(h.file("run.sh")).mode & 0o777, 0o755);
    assert.match(h.noticeAt(-1, "undone"), /^\w+ a\.ts, old\/deep\/logo\.png, run\.sh\.$/);
    await h.reopen();
    await h.send("/undo");
    assert.deepEqual([h.read("a.ts"), tree(h)], ["0\n", original]);
    assert.ok(h.rows(0).every((row) => row.startsWith("undone")));
    await h.send("/undo");
    assert.equal(h.notices().at(-1), "nothing-to-undo");
  });

  it("undoes only the agent's change", async () => {
    const h = await startReview({ files: { "a.ts": "one\ntwo", "b.ts": "b\n", ".gitignore": "*.log\n" } });
    await h.call(edit("a.ts", "two", "2"), write("lib/c.ts", "c"), move("b.ts", "moved.ts"));
    await h.send("/apply");
    h.write("lib/mine.ts", "mine");
    h.write("out.log", "log");
    h.write("a.ts", "one\n2\nmine\n");
    h.write("moved.ts", "b\nmine\n");
    await h.send("/undo");
    assert.deepEqual(tree(h), [".gitignore", "a.ts", "b.ts", "lib", "lib/mine.ts", "out.log"]);
    assert.deepEqual([h.read("a.ts"), h.read("b.ts"), h.questions], ["one\ntwo\nmine\n", "b\nmine\n", []]);
  });

  it("asks first on a clash, and never overwrites", async () => {
    const h = await startReview({ files: { "a.ts": "a\n", "b.ts": "b\n" } });
    await h.call(edit("a.ts", "a", "A"), edit("b.ts", "b", "B"), write("c.ts", "c\n"));
    await h.send("/apply");
    h.write("a.ts", "mine\n");
    h.write("c.ts", "c\nmine\n");
    await h.send("/undo");
    assert.match(h.questions[0].title, /a\.ts, c\.ts/);
    assert.equal(h.read("b.ts"), "B\n");
    h.answer = "yes";
    await h.send("/undo");
    assert.deepEqual([h.read("a.ts"), h.read("b.ts"), h.read("c.ts")], ["mine\n", "b\n", "c\nmine\n"]);
    assert.deepEqual(
      h.rows().map((row) => row.split(" ")[0]),
      ["applied", "undone", "applied"],
    );
  });
});

describe("rewind", () => {
  async function threeTurns() {
    const h = await startReview({ files: { "a.ts": numbered(9), "b.ts": "b\n" } });
    await h.call(edit("a.ts", "line 1", "one"), write("early.ts", "early"));
    await h.send("/apply a.ts");
    await h.call(edit("a.ts", "line 5", "five"), edit("early.ts", "early", "late"));
    await h.send("/apply a.ts");
    await h.call(edit("b.ts", "b", "B"));
    return h;
  }

  it("restores the files and the proposal to how they were, keeping the user's changes", async () => {
    const h = await threeTurns();
    h.write("a.ts", `${h.read("a.ts")}mine\n`);
    await resend(h, 1, true);
    assert.equal(h.read("a.ts"), `${numbered(9).replace("line 1", "one")}mine\n`);
    assert.deepEqual(
      h.state().pending.map(({ path }) => path),
      ["early.ts"],
    );
    assert.equal((await h.review().sides(h.file("early.ts"))).after, "early");
    assert.match(h.noticeAt(-1, "undone"), /Restored a\.ts\./);
    assert.equal(
      h
        .sent()
        .match(/user applied|still applied/g)
        .join(),
      "user applied",
    );
    assert.equal(h.items("edits").length, 1);
  });

  it("leaves applied edits when asked to, tells the model, and can still undo them", async () => {
    const h = await threeTurns();
    await resend(h, 1, false);
    assert.match(h.read("a.ts"), /five/);
    assert.match(h.sent(), /still applied\. Read before editing: a\.ts[^]*Another way/);
    await h.reopen();
    await h.send("/undo");
    assert.equal(h.read("a.ts"), numbered(9).replace("line 1", "one"));
    assert.equal(h.items("edits").length, 1);
  });

  it("stays where it is when the user declines a clash", async () => {
    const h = await threeTurns();
    h.write("a.ts", h.read("a.ts").replace("five", "mine"));
    await resend(h, 1, true);
    assert.deepEqual([h.items("user").length, h.state().pending.length, h.notices().at(-1)], [3, 2, "not-restored"]);
  });

  it("drops on /retry what the last answer proposed", async () => {
    const h = await threeTurns();
    await h.send("/retry");
    assert.deepEqual(
      h.state().pending.map(({ path }) => path),
      ["early.ts"],
    );
  });
});
