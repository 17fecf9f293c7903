import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import fc from "fast-check";
import { listChats } from "../../../src/log/stored-chats";
import { holdAfter } from "../../simulator";
import { shareOf } from "../../support/at-length";
import { startChat } from "../../support/chat";
import { runCleanUps, scratchFolder } from "../../support/scratch";

const READ = { name: "read_file", args: { path: "a.txt" } };

async function chatWithHistory() {
  const h = await startChat({ files: { "a.txt": "one\n" } });
  h.sim.reply({ reasoning: "Look.", calls: [READ, { name: "list_directory", args: {} }] }, "It says one.");
  await h.send("first message");
  await h.send("second message");
  await h.chat.dispose();
  return h;
}

function rewrite(h, change) {
  const text = change(fs.readFileSync(h.services.identity.file, "utf8"));
  fs.writeFileSync(h.services.identity.file, text);
  return text;
}

describe("a chat's file", () => {
  it("is versioned JSON Lines, for its owner only, made with the first message", async () => {
    const h = await startChat();
    assert.ok(!fs.existsSync(h.services.identity.file));
    await h.send("hi");
    const [header] = fs
      .readFileSync(h.services.identity.file, "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    assert.equal(header.format, 3);
    if (process.platform !== "win32") assert.equal(fs.statSync(h.services.identity.file).mode & 0o777, 0o600);
  });

  it("is listed per folder, also where two folders have one name", async () => {
    const a = await startChat();
    const b = await startChat({ home: a.home });
    await a.send("about a");
    await b.send("about b");
    assert.equal(path.basename(a.root), path.basename(b.root));
    assert.deepEqual(
      (await listChats(a.home, [a.root])).map(({ title }) => title),
      ["about a"],
    );
  });

  it("is not written for a temporary chat", async () => {
    const h = await startChat({ temporary: true });
    await h.send("hi");
    assert.ok(!fs.existsSync(path.join(h.home, "pair", "chats")));
  });

  it("heals a lost result as a declared break, and keeps the damaged bytes", async () => {
    const h = await chatWithHistory();
    const damaged = rewrite(h, (text) => text.replace('{"type":"toolResult"', "\0\0garbage"));
    await h.reopen();
    assert.match(h.noticesOf("damaged-lines"), /\(1\)/);
    await h.send("third");
    assert.deepEqual(h.sim.problems(), []);
    assert.match(h.sent(), /Outcome unknown/);
    assert.equal(h.log.last("call").lineage.reason, "repair");
    assert.ok(fs.readFileSync(h.services.identity.file, "utf8").startsWith(damaged));
  });

  it("goes on with half an emoji in it", async () => {
    const h = await chatWithHistory();
    rewrite(h, (text) => text.replaceAll("It says one.", "It says \\ud83d"));
    await h.reopen();
    await h.send("and half of one here: \ud83d");
    assert.equal(h.sim.requests.at(-1).status, 200);
  });

  it("steps past a line that a crash left unfinished, and reads a BOM and CRLF", async () => {
    const h = await chatWithHistory();
    rewrite(h, (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}{"type":"user","mess`);
    await h.reopen();
    await h.send("third");
    await h.reopen();
    assert.equal(h.items("user").length, 3);
    assert.ok(h.sim.requests.at(-1).extendsPrevious);
  });

  it("opens with a fact of the wrong shape", async () => {
    const h = await chatWithHistory();
    rewrite(
      h,
      (text) => `${text}{"type":"fact","key":"harvest","value":{"subgoals":7},"id":"x","parent":null,"at":1}\n`,
    );
    await h.reopen();
    assert.equal(h.items("user").length, 2);
  });

  it("refuses a newer format untouched", async () => {
    const h = await chatWithHistory();
    const newer = rewrite(h, (text) => text.replace('"format":3', '"format":4'));
    await assert.rejects(h.reopen(), /newer Reasonix Pair/);
    assert.equal(fs.readFileSync(h.services.identity.file, "utf8"), newer);
  });

  it("goes on after any lines are lost, doubled, swapped or mangled", async function () {
    this.timeout(120_000);
    const source = await startChat({ files: { "a.txt": "one\n" }, answer: "yes" });
    const plan = { name: "submit_plan", args: { plan: "1. One" } };
    source.sim.reply({ calls: [READ, plan, { name: "write_file", args: { path: "b", content: "b" } }] }, "Done.");
    for (const input of ["first", "/apply", "!echo hi", "/harvest on", "second"]) await source.send(input);
    const lines = fs.readFileSync(source.chat.services.identity.file, "utf8").trim().split("\n");
    const edit = fc.tuple(
      fc.constantFrom("lose", "double", "swap", "cut", "value"),
      fc.nat(),
      fc.nat(),
      fc.constantFrom(null, 7, "x", [], {}),
    );
    const property = fc.asyncProperty(fc.array(edit, { minLength: 1, maxLength: 5 }), async (edits) => {
      const text = [...lines];
      for (const [kind, a, b, junk] of edits) {
        const [i, j] = [a % text.length, b % text.length];
        if (kind === "lose") text.splice(i, 1);
        if (kind === "double") text.splice(j, 0, text[i]);
        if (kind === "swap") [text[i], text[j]] = [text[j], text[i]];
        if (kind === "cut") text[i] = text[i].slice(0, b % (text[i].length + 1));
        if (kind === "value" && lines.includes(text[i])) {
          const record = JSON.parse(text[i]);
          const keys = Object.keys(record).filter((name) => name !== "format" && name !== "crc");
          text[i] = JSON.stringify({ ...record, [keys[b % keys.length]]: junk });
        }
      }
      const h = await startChat({ name: "damaged" });
      fs.mkdirSync(path.dirname(h.services.identity.file), { recursive: true });
      fs.writeFileSync(h.services.identity.file, `${text.join("\n")}\n`);
      await h.reopen();
      await h.send("go on");
      assert.equal(h.sim.requests.find((request) => request.body.stream)?.status, 200, h.noticesOf());
      assert.equal(h.items("reply").at(-1).text, "OK.");
    });
    await fc.assert(property.afterEach(runCleanUps), { seed: 20261225, numRuns: shareOf(120), endOnFailure: true });
  });

  it("lets two windows take turns on one chat, one at a time", async () => {
    const a = await startChat({ name: "shared" });
    const b = await startChat({ name: "shared", root: a.root, home: a.home, sim: a.sim });
    const hold = holdAfter(1);
    a.sim.reply({ text: "Slow answer.", hold });
    const turn = a.send("from a");
    await hold.reached;
    await b.send("too early");
    assert.equal(b.notices().at(-1), "busy-elsewhere");
    assert.deepEqual(
      b.events.filter(({ kind }) => kind === "draft").map(({ text }) => text),
      ["too early"],
    );
    hold.release();
    await turn;
    await b.send("from b");
    await a.send("from a again");
    assert.deepEqual(
      a.items("user").map(({ text }) => text),
      ["from a", "from b", "from a again"],
    );
    assert.ok(a.sim.requests.every((request) => request.extendsPrevious));
  });

  it("takes over a dead process's lock at once", async () => {
    const h = await chatWithHistory();
    fs.writeFileSync(h.services.identity.file.replace(/jsonl$/, "lock"), `${2 ** 22 + 1}@${os.hostname()}`);
    await h.reopen();
    await h.send("third");
    assert.equal(h.sim.requests.at(-1).lastText, "third");
  });

  it("names the cause, and hands the text back, when the home cannot be written", async () => {
    const h = await startChat({ home: path.join(scratchFolder({ blocked: "a file" }), "blocked") });
    await h.send("keep me");
    assert.match(h.noticesOf("failed"), /blocked/);
    assert.equal(h.events.find(({ kind }) => kind === "draft").text, "keep me");
  });
});
