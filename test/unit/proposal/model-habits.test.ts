import assert from "node:assert/strict";
import { block, edit, read, startReview, write } from "./support";

async function reply(h, text) {
  h.sim.reply(text);
  await h.send("Edit");
  await h.send("/apply");
}

describe("the habits of a model", () => {
  it("refuses a block that would put new lines at the wrong depth", async () => {
    const h = await startReview({ files: { "a.py": "def f():\n    return 0\n" } });
    h.sim.reply(block("a.py", "return 0", "log()\nreturn 0"), block("a.py", "return 0", "log()\n    return 0"));
    await h.send("Edit");
    assert.match(h.sent(), /the file has 4 spaces, SEARCH has none/);
    await h.send("/apply");
    assert.equal(h.read("a.py"), "def f():\n    log()\n    return 0\n");
  });

  it("removes a line with its indentation, and counts no match inside a word", async () => {
    const h = await startReview({ files: { "a.py": "max = 10\r\nif a:\r\n    log()\r\n    x = 1\r\n" } });
    await reply(h, `a.py\n<<<<<<< SEARCH\nlog()\n=======\n>>>>>>> REPLACE\n${block("a.py", "x = 1", "x = 2")}`);
    assert.equal(h.read("a.py"), "max = 10\r\nif a:\r\n    x = 2\r\n");
  });

  it("passes over a block that changes nothing, and creates a file from a blank SEARCH", async () => {
    const h = await startReview({ files: { "a.ts": "a\n" } });
    await reply(h, `${block("a.ts", "a", "a")}\n${block("b.ts", " \n", "b")}`);
    assert.deepEqual([h.sim.requests.length, h.read("b.ts")], [1, "b\n"]);
  });

  it("makes an edit once when the reply shows it again", async () => {
    const h = await startReview({ files: { "a.ts": "import a\nold\n" } });
    const edits = [
      ["a.ts", "import a", "import a\nimport b"],
      ["a.ts", "old", "new"],
    ];
    h.sim.reply({ calls: edits.map((each) => edit(...each)) });
    await reply(h, `I changed:\n\n${edits.map((each) => block(...each)).join("\n")}`);
    assert.deepEqual([h.sim.requests.length, h.read("a.ts")], [2, "import a\nimport b\nnew\n"]);
  });

  it("takes the same edit again after the model took it back", async () => {
    const h = await startReview({ files: { "a.ts": "one two\n" } });
    await h.call(edit("a.ts", "one two", "one"), edit("a.ts", "one", "one two"), edit("a.ts", "one two", "one"));
    assert.equal((await h.review().sides(h.file("a.ts"))).after, "one\n");
  });

  const learning = {
    "its own edit": (h) => h.call(read("a.ts"), edit("a.ts", "a", "b")),
    "its own rewrite": (h) => h.call(write("a.ts", "b\n")),
    "a mention": (h) => h.send("See @a.ts"),
  };
  for (const [name, learn] of Object.entries(learning)) {
    it(`refuses a rewrite from memory of ${name} over the user's later change`, async () => {
      const h = await startReview({ files: { "a.ts": "a\n" }, settings: { autoApply: true } });
      await learn(h);
      h.write("a.ts", `${h.read("a.ts")}mine\n`);
      assert.match((await h.call(write("a.ts", "c\n")))[0], /has changed since you read it/);
      assert.deepEqual((await h.call(read("a.ts"), write("a.ts", "c\nmine\n")))[1], "Applied.");
    });
  }

  it("lets the model rewrite a file after the user discarded its edit", async () => {
    const h = await startReview({ files: { "a.ts": "a\n" } });
    await h.call(write("a.ts", "b\n"));
    await h.send("/discard");
    assert.deepEqual(await h.call(write("a.ts", "c\n")), ["Proposed."]);
  });

  it("has the model read a file again before it rewrites it after a reload", async () => {
    const h = await startReview({ files: { "a.ts": "a\n" } });
    await h.call(read("a.ts"));
    await h.reopen();
    h.write("a.ts", "a\nmine\n");
    assert.match((await h.call(write("a.ts", "c\n")))[0], /may have changed since you read it/);
  });
});
