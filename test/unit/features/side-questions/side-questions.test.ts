import assert from "node:assert/strict";
import { holdAfter } from "../../../simulator";
import { startChat } from "../../../support/chat";
import { pngUrl } from "../../../support/images";

const cards = (h) => h.items("card").filter(({ title }) => title === "Side question");
const LONG = "A long first answer. ".repeat(200);

describe("/btw", () => {
  it("is answered over the cache, billed and kept on a card, and never enters the history", async () => {
    const h = await startChat();
    h.sim.reply(LONG, "It is a *monad*.");
    await h.send("Start");
    await h.send("/btw what <b>is</b> it?");
    await h.reopen();
    await h.send("Next");
    const [, side, next] = h.sim.requests;
    assert.deepEqual([side.parent, next.parent, h.sim.problems()], [0, 0, []]);
    for (const { usage } of [side, next]) assert.ok(usage.prompt_cache_miss_tokens < 300);
    assert.doesNotMatch(h.sent(), /monad|is it|side question/);
    assert.equal(cards(h)[0].markdown, "> what \\<b\\>is\\</b\\> it?\n\nIt is a *monad*.");
    assert.match(cards(h)[0].rows[0].detail, /^\$0\.\d+ · not added to the history/);
    assert.deepEqual(
      h.log.records.flatMap((record) => (record.type === "call" ? `${record.purpose} ${record.lineage.kind}` : [])),
      ["reply first", "aside extends", "reply extends"],
    );
  });

  it("takes the input's image and context along, and names them, in a new chat too", async () => {
    const h = await startChat();
    const selection = { key: "s", label: "a.ts:1", text: "Selected:\nthe chosen line", implicit: true };
    for (const _ of ["new", "with a history"]) {
      h.services.unsent.set({ images: [pngUrl(10, 10)] });
      await h.send("/btw what is this?", [selection]);
      assert.match(h.sim.requests.at(-1).raw, /the chosen line.*image_url/);
      assert.match(cards(h).at(-1).markdown.replaceAll("\\", ""), /^> what is this\? \(a.ts:1, Image 1\)/);
      assert.deepEqual(h.chat.draft().images, []);
      await h.send("Next");
      assert.doesNotMatch(h.sim.requests.at(-1).raw, /chosen line|image_url/);
    }
    assert.deepEqual(h.sim.problems(), []);
  });

  it("is answered while a reply streams, and leaves that reply whole", async () => {
    const h = await startChat();
    const hold = holdAfter(5);
    h.sim.reply({ text: "First half, second half.", hold }, "On the side.");
    const turn = h.send("Work");
    await hold.reached;
    await h.send("/btw why?");
    assert.deepEqual([h.state().busy, h.state().queued], [true, []]);
    assert.match(cards(h)[0].markdown, /On the side\.$/);
    hold.release();
    await turn;
    assert.deepEqual(
      h.items("reply").map(({ text }) => text),
      ["First half, second half."],
    );
  });

  it("is answered while a call waits for the user, and sees that call", async () => {
    const h = await startChat({ answer: null });
    h.sim.reply({ calls: [{ name: "submit_plan", args: { plan: "1. Drop the table" } }] }, "It is risky.", "Done.");
    const turn = h.send("Plan it");
    const question = await h.question();
    await h.send("/btw is that safe?");
    assert.match(h.sim.requests[1].raw, /Drop the table/);
    assert.equal(h.state().question.id, question.id);
    await Promise.all([h.respond("approve"), turn]);
    assert.doesNotMatch(h.sent(), /safe|risky|No result yet/);
    assert.deepEqual([h.sim.problems(), h.items("reply").at(-1).text], [[], "Done."]);
  });

  it("fails beside a turn with a warning of its own, and goes back into the input", async () => {
    const h = await startChat();
    const hold = holdAfter(1);
    h.sim.reply({ text: "Working on it.", hold }, { fault: 402 });
    const turn = h.send("Start");
    await hold.reached;
    await h.send("/btw why?");
    hold.release();
    await turn;
    const shown = h.items("notice").map(({ code, level }) => [code, level]);
    assert.deepEqual([shown, h.chat.draft().text], [[["api-balance", "warning"]], "/btw why?"]);
  });

  it("runs no tool and takes no edit", async () => {
    const h = await startChat({ files: { "a.txt": "one\n" } });
    const write = { calls: [{ name: "write_file", args: { path: "b.txt", content: "x" } }] };
    h.sim.reply("Hello.", write, "a.txt\n<<<<<<< SEARCH\none\n=======\ntwo\n>>>>>>> REPLACE\n", write, write);
    for (const input of ["Start", "/btw change it", "/btw do it"]) await h.send(input);
    assert.deepEqual([h.state().pending, h.results(), h.sim.problems(), cards(h).length], [[], [], [], 1]);
    assert.equal(h.notices().at(-1), "no-answer");
  });

  it("sees a mentioned file and what the user has just run, which the next message still carries", async () => {
    const h = await startChat({ files: { "a.txt": "the file's text" } });
    await h.send("Start");
    h.services.briefing.tell("The user ran: make\nerror 42");
    await h.send("/btw is @a.txt to blame?");
    assert.match(h.sent(), /error 42.*the file's text/s);
    await h.send("Fix @a.txt");
    assert.match(h.sent(), /error 42.*the file's text/s);
  });

  it("ends on Stop, and on its card's own button, which leaves a turn running", async () => {
    const h = await startChat();
    const holds = [holdAfter(4), holdAfter(4), holdAfter(4)];
    h.sim.reply(...holds.map((hold) => ({ text: "Half and the rest.", hold })));
    const idle = h.send("/btw one");
    await holds[0].reached;
    await Promise.all([h.stop(), idle]);
    const turn = h.send("Work");
    await holds[1].reached;
    const beside = h.send("/btw two");
    await holds[2].reached;
    await Promise.all([h.chat.dispatch(cards(h)[1].actions[0].intent), beside]);
    assert.deepEqual(
      cards(h).map(({ rows, actions }) => [rows[0].detail, actions]),
      Array(2).fill(["Stopped.", undefined]),
    );
    holds[1].release();
    await turn;
    assert.equal(h.items("reply").at(-1).text, "Half and the rest.");
  });

  it("keeps its question and its bill through a reload in mid-answer", async () => {
    const h = await startChat();
    const hold = holdAfter(4);
    h.sim.reply({ text: "Half and the rest.", hold });
    const asked = h.send("/btw still there?");
    await hold.reached;
    await Promise.all([h.reopen(), asked]);
    assert.match(cards(h)[0].markdown, /still there/);
    assert.equal(h.state().meter.calls, 1);
  });

  it("in an empty chat fixes no model, and says how to use it when it has no question", async () => {
    const h = await startChat();
    await h.send("/btw what is a monad?");
    assert.deepEqual([cards(h).length, h.services.history.prefix], [1, undefined]);
    await h.send("/btw");
    assert.match(h.noticeAt(-1, "usage"), /\/btw QUESTION/);
  });

  it("heeds a budget, and leaves no card behind when it fails", async () => {
    const h = await startChat();
    h.sim.reply("Hello.", { fault: 402 });
    await h.send("Start");
    await h.send("/btw one");
    assert.equal(h.notices().at(-1), "api-balance");
    h.settings.chatBudget = 1e-9;
    await h.send("/btw two");
    assert.deepEqual([h.sim.requests.length, h.questions.length, cards(h)], [2, 1, []]);
  });
});
