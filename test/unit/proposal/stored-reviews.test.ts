import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { mock } from "node:test";
import { ticketsIn } from "../../../src/log/task";
import { afterTest, scratchFolder } from "../../support/scratch";
import { storedFiles } from "../../support/stored";
import { assertResumes, restoreSample, REVIEW_SAMPLES } from "../release/stored-sample";
import { lines, numbered, startReview } from "./support";

const filesIn = (h) =>
  fs
    .readdirSync(h.root, { recursive: true })
    .map((name) => name.replaceAll(path.sep, "/"))
    .sort();

describe("a review that 0.1.0 stored", () => {
  const open = (sample) => {
    const folders = restoreSample(`${REVIEW_SAMPLES}/0.1.0/${sample}`, scratchFolder());
    return startReview({ ...folders, name: "sample", answer: "yes" });
  };
  const nine = numbered(9);

  it("shows every card, and tells the model only of the typing that it had not heard of", async () => {
    const h = await open("reviewed");
    assert.deepEqual([0, 1, 2, 3].map(h.rows), [
      [
        "applied folder empty +0 -0",
        "applied delete gone.txt +0 -1",
        "applied create made/new.txt +1 -0",
        "applied move new/deep/moved.txt +1 -1",
        "discarded edit no.txt +1 -1",
      ],
      ["applied edit kept.txt +1 -1", "undone edit undone.txt +1 -1"],
      [
        "pending edit half.txt +1 -1",
        "applied move half.txt +1 -1",
        "pending edit parts.txt +1 -1",
        "applied edit parts.txt +1 -1",
      ],
      ["pending edit amended.txt +2 -2", "pending move arriving.txt +0 -0", "pending edit stale.txt +1 -1"],
    ]);
    assert.equal(h.items("edits")[0].files[3].movedFrom, "old/moved.txt");
    assert.deepEqual((await h.told()).match(/The user .*|^\+\w+/gm), [
      "The user changed your edit to amended.txt:",
      "+typed",
    ]);
    assert.match(h.state().pending.find(({ path: name }) => name === "stale.txt").warning, /changed at line 1/);
  });

  it("applies what was pending, with the amendment and without the rejected hunk", async () => {
    const h = await open("reviewed");
    for (const command of ["/discard stale.txt", "/apply"]) await h.send(command);
    const ends = nine.replace("line 1", "one").replace("line 9", "nine");
    assert.deepEqual(
      ["parts.txt", "half.txt", "amended.txt", "arriving.txt"].map((name) => h.read(name)),
      [ends, ends, nine.replace("line 1", "one").replace("line 8", "typed"), nine],
    );
  });

  it("undoes and redoes every batch, and leaves the file that was kept", async () => {
    const h = await open("reviewed");
    const applied = filesIn(h);
    await h.send("/undo");
    assert.match(h.noticeAt(-1, "undone"), /^\w+ parts\.txt, half-moved\.txt\.$/);
    await h.send("/undo");
    assert.deepEqual(
      ["parts.txt", "half-moved.txt", "old/moved.txt", "gone.txt", "kept.txt"].map((name) => h.read(name)),
      [nine, nine, nine, "gone\n", "mine\n"],
    );
    assert.deepEqual(["new", "made", "half.txt"].filter(h.exists), []);
    await h.reopen();
    for (const _ of ["first", "third", "second"]) await h.send("/redo");
    assert.deepEqual([filesIn(h), h.read("undone.txt"), h.questions], [[...applied, "empty"].sort(), "after\n", []]);
  });

  it("takes back a batch that a crash left half written", async () => {
    const h = await open("half-written");
    assert.equal(h.notices()[0], "write-interrupted");
    assert.deepEqual(
      [filesIn(h), h.read("a.txt"), h.state().pending.length],
      [["a.txt", "b.txt", "gone.txt"], "a old\n", 4],
    );
  });

  it("records a batch that was written whole before a crash, and can undo it", async () => {
    const h = await open("written");
    assert.deepEqual([h.notices(), h.state().pending, h.read("b.txt")], [[], [], "b new\n"]);
    assert.match(await h.told(), /applied your edits to a\.txt, lib\/deep\/c\.txt, b\.txt, gone\.txt\./);
    await h.send("/undo");
    assert.deepEqual([filesIn(h), h.read("b.txt")], [["a.txt", "b.txt", "gone.txt"], "b old\n"]);
  });
});

describe("a review that 0.2.0 stored", () => {
  let folder;
  const open = () => {
    // In the peak hours, so that its task goes on waiting.
    const [realNow, shift] = [Date.now, Date.parse("2026-12-29T10:00:00+08:00") - Date.now()];
    const clock = mock.method(Date, "now", () => realNow() + shift);
    afterTest(() => clock.mock.restore());
    folder = scratchFolder();
    return startReview({ ...restoreSample(`${REVIEW_SAMPLES}/0.2.0`, folder), name: "sample", answer: "yes" });
  };
  const allRows = (h) => h.items("edits").map((_, index) => h.rows(index));
  const changed = lines({ 2: "changed 2" });

  it("shows every card of edits", async () => {
    assert.deepEqual(allRows(await open()), [
      [
        "applied edit back.txt +1 -1",
        "applied folder empty +0 -0",
        "applied edit formatted.txt +1 -1",
        "applied delete gone.txt +0 -12",
        "applied create made/new.txt +1 -0",
        "applied move new/deep/moved.txt +1 -1",
        "discarded edit no.txt +1 -1",
      ],
      ["applied edit kept.txt +1 -1", "undone edit undone.txt +1 -1"],
      ["applied edit redone.txt +1 -1", "applied edit reverted.txt +1 -1", "reverted edit reverted.txt +1 -1"],
      ["undone edit buffer.txt +1 -1", "undone edit lost.txt +1 -1"],
      ["applied edit auto.txt +1 -1"],
      ["applied create direct.txt +1 -0"],
      ["applied create real.txt +1 -0"],
      [
        "pending edit amended.txt +3 -3",
        "pending move arriving.txt +0 -0",
        "pending edit parts.txt +1 -1",
        "applied edit parts.txt +1 -1",
        "discarded edit parts.txt +1 -1",
        "dropped edit stale.txt +1 -1",
      ],
      [
        "pending edit both.txt +2 -2",
        "pending create data.bin +1 -0",
        "pending create link +0 -0",
        "pending edit run.sh +0 -0",
        "pending edit sed.txt +1 -1",
        "pending edit stale.txt +1 -1",
      ],
    ]);
  });

  it("keeps comments, checks, unsent input and the waiting task", async () => {
    const h = await open();
    const verdict = await h.chat.query({ kind: "verdict" });
    const { boxes, permitted } = h.state();
    assert.match(h.noticeAt(0, "comment"), / no\.txt: Not this one\.$/);
    assert.match(h.noticeAt(1, "comment"), / parts\.txt: Leave line 6\.$/);
    assert.deepEqual(
      [
        verdict.checks.map(({ command, outcome }) => `${command}: ${outcome}`),
        ticketsIn(path.dirname(h.services.identity.file)).map(({ text }) => text),
        permitted.autoApply,
      ],
      [["make test: passed"], ["Tidy up"], false],
    );
    const { text, attachments } = h.chat.draft();
    assert.deepEqual(
      [text, attachments.map(({ label }) => label), Object.values(boxes)],
      ["half a thought", ["A note"], ["whole files, reworded"]],
    );
  });

  it("has a card whose button still works", async () => {
    const h = await open();
    const [undo] = h.items("card").find(({ title }) => title === "Remembered project/tabs").actions;
    await h.chat.dispatch(undo.intent);
    assert.ok(![...storedFiles(h.home).keys()].some((name) => name.endsWith("tabs.md")));
  });

  it("resumes without a cache miss, and tells the model only what it had not heard", async () => {
    const h = await open();
    await assertResumes(h, folder);
    const { messages } = h.sim.requests.at(-1).body;
    const news = messages.slice(messages.findLastIndex(({ role }) => role === "assistant")).map((it) => it.content);
    assert.deepEqual(news.join("\n").match(/The user .*|^\+\w+/gm), [
      "The user changed your edit to amended.txt:",
      "+untold",
    ]);
  });

  it("applies what was pending, and brings back what was discarded or undone", async () => {
    const h = await open();
    if (process.platform === "win32") await h.send("/discard link");
    for (const command of ["/restore no.txt", "/apply", "/redo"]) await h.send(command);
    assert.deepEqual(
      ["amended.txt", "parts.txt", "both.txt", "arriving.txt", "no.txt", "data.bin"].map((name) => h.read(name)),
      [
        lines({ 2: "changed 2", 8: "typed", 11: "untold" }),
        lines({ 2: "changed 2", 10: "changed 10" }),
        lines({ 2: "changed 2", 9: "changed 9" }),
        lines(),
        changed,
        "\0\x01",
      ],
    );
    assert.equal(h.read("buffer.txt"), lines({ 2: "changed 2", 11: "more", 12: "typed" }));
  });

  it("undoes all that was applied, a formatter's change included", async () => {
    const h = await open();
    for (let batches = 0; batches < 10; batches++) await h.send("/undo");
    for (const name of ["back", "formatted", "gone", "old/moved", "redone", "reverted", "auto", "parts"])
      assert.equal(h.read(`${name}.txt`), lines(), name);
    assert.deepEqual([["made", "new", "real.txt", "direct.txt"].filter(h.exists), h.questions], [[], []]);
  });

  it("goes on in today's format behind a header that 0.2.0 refuses, and keeps its old bytes", async () => {
    const h = await open();
    const old = fs.readFileSync(h.services.identity.file, "utf8");
    for (const command of ["/apply parts.txt", "/discard sed.txt", "/undo"]) await h.send(command);
    const rows = allRows(h);
    await h.reopen();
    assert.deepEqual(allRows(h), rows);
    const now = fs.readFileSync(h.services.identity.file, "utf8");
    assert.ok(now.startsWith(old));
    assert.deepEqual(now.match(/(?<="type":"header","format":)\d+/g), ["2", "3"]);
    assert.ok(now.indexOf('"format":3') < now.indexOf('"kind":"applied"'));
  });
});
