import assert from "node:assert/strict";
import { startChat } from "../../support/chat";

const REASONING = "The lookup compares strings exactly, so I should lower-case both sides first.";
const read = (path) => ({ calls: [{ name: "read_file", args: { path } }] });
const calls = (h) => h.log.records.filter((record) => record.type === "call");
const branchCard = (h) => h.items("card").find((card) => card.title.startsWith("Branch"));

describe("thinking", () => {
  it("streams native reasoning, folds it with its time and cost, and /think shows it", async () => {
    const h = await startChat();
    h.sim.reply({ reasoning: REASONING, text: "Done.", chunkSize: 5 });
    await h.send("go");
    assert.ok(h.events.some((event) => event.item?.kind === "think" && event.item.streaming));
    const [{ source, text, ms, cost }] = h.items("think");
    assert.deepEqual([source, text, typeof ms], ["native", REASONING, "number"]);
    assert.match(cost, /^\$0\.0000/);
    await h.send("/think");
    assert.equal(h.items("card").at(-1).markdown, REASONING);
  });

  it("guided: one unstreamed call that the main request extends", async () => {
    const h = await startChat({
      settings: { enableThinking: true },
      files: { "REASONIX.md": "## Guidelines\nNever edit a shipped migration." },
    });
    h.sim.reply("The migration rule applies.", "I will add a new one.");
    await h.send("change the migration");
    const [guided, main] = h.sim.requests;
    assert.deepEqual([guided.body.stream, main.body.stream, main.extendsPrevious], [false, true, true]);
    assert.deepEqual(guided.body.tools, main.body.tools);
    assert.match(h.sent(0), /Never edit a shipped migration/);
    assert.deepEqual(
      main.body.messages.slice(-2).map(({ role }) => role),
      ["assistant", "user"],
    );
    assert.equal(main.body.messages.at(-2).content, "The migration rule applies.");
    assert.ok(main.usage.prompt_cache_miss_tokens < 160);
    assert.deepEqual(
      h.items("think").map(({ source }) => source),
      ["guided"],
    );
    assert.deepEqual(
      h.items("reply").map(({ text }) => text),
      ["I will add a new one."],
    );
  });

  it("guided: is off by default, and on for one message by its toggle, without native reasoning too", async () => {
    const h = await startChat({ settings: { nativeThinking: false } });
    await h.chat.dispatch({ kind: "send", text: "one", guided: true });
    await h.send("two");
    assert.deepEqual(
      calls(h).map(({ purpose }) => purpose),
      ["guided", "reply", "reply"],
    );
    assert.deepEqual(h.sim.requests[0].body.thinking, { type: "disabled" });
  });

  for (const [name, reply] of [
    ["calls a tool", read("a")],
    ["fails", { fault: 400 }],
  ]) {
    it(`guided: the turn goes on, and says so, when it ${name}`, async () => {
      const h = await startChat({ settings: { enableThinking: true } });
      h.sim.reply(reply, "Answer.");
      await h.send("go");
      assert.ok(h.notices().includes("guided-failed"));
      assert.deepEqual([h.results(), h.sim.requests[1].lastText, h.items("reply")[0].text], [[], "go", "Answer."]);
    });
  }

  it("harvests the reasoning in JSON mode, apart from the chat", async () => {
    const h = await startChat();
    await h.send("/harvest on");
    h.sim.reply(
      { reasoning: REASONING, text: "Done." },
      JSON.stringify({ subgoals: ["lower-case"], rejectedPaths: ["a regex"] }),
    );
    await h.send("go");
    const { response_format, thinking, messages } = h.sim.requests[1].body;
    assert.deepEqual(
      [response_format.type, thinking.type, messages.at(-1).content],
      ["json_object", "disabled", REASONING],
    );
    assert.match(h.items("card")[0].markdown, /Subgoals.*lower-case.*Rejected paths.*a regex/s);
    await h.send("more");
    assert.equal(h.sim.requests[2].parent, 0);
  });

  it("never fails a turn for its harvest", async () => {
    const h = await startChat({ settings: { harvest: true } });
    h.sim.reply({ reasoning: REASONING, text: "Done." }, "   ");
    await h.send("go");
    assert.ok(h.notices().includes("harvest-failed"));
    assert.equal(h.log.last("turnEnd").outcome, "done");
  });
});

describe("branches", () => {
  it("goes on with the call that most agree on, and bills all", async () => {
    const h = await startChat({ files: { a: "A", b: "B" } });
    await h.send("/branch 3");
    h.sim.reply(read("a"), read("b"), read("b"), "Done.");
    await h.send("go");
    assert.deepEqual(h.results(), ["1: B"]);
    assert.deepEqual(
      calls(h).map(({ purpose }) => purpose),
      ["branch", "branch", "reply", "reply"],
    );
    assert.match(branchCard(h).title, /of 3 chosen: most agreement/);
    assert.match(branchCard(h).markdown, /"path":"a"/);
    assert.doesNotMatch(h.sim.requests[3].raw, /path\\":\\"a/);
    assert.ok(h.events.some((event) => /Sampling branches/.test(event.state?.activity?.text)));
  });

  it("sends one first over a cold prefix, so that the others hit", async () => {
    const h = await startChat({ settings: { branches: 3 } });
    await h.send("go");
    assert.deepEqual(
      h.sim.requests.map(({ usage }) => usage.prompt_cache_miss_tokens < 128),
      [false, true, true],
    );
  });

  it("samples all at once over a warm prefix", async () => {
    const h = await startChat();
    await h.send("warm");
    await h.send("/branch 2");
    h.sim.options.script = async () => (await h.sim.request(2)) && "Both had arrived.";
    await h.send("go");
    assert.equal(h.items("reply").at(-1).text, "Both had arrived.");
  });

  it("then prefers edits that match, and then fewer doubts", async () => {
    const h = await startChat({ files: { a: "one\n" }, settings: { branches: 2 } });
    const block = (search) => `a\n<<<<<<< SEARCH\n${search}\n=======\ntwo\n>>>>>>> REPLACE`;
    h.sim.reply(block("uno"), block("one"));
    await h.send("go");
    assert.match(branchCard(h).title, /2 of 2 chosen: its edits match/);
    h.sim.reply({ reasoning: "Maybe. I am not sure.", text: "Red" }, { reasoning: "Plainly so.", text: "Blue" });
    await h.send("which?");
    assert.equal(h.items("reply").at(-1).text, "Blue");
  });

  it("survives a sample that fails, and refuses a count out of range", async () => {
    const h = await startChat({ settings: { branches: 2 } });
    h.sim.reply("Good.", { fault: 400 });
    await h.send("go");
    assert.equal(h.items("reply")[0].text, "Good.");
    await h.send("/branch 9");
    assert.match(h.noticeAt(-1, "usage"), /\/branch 2…8\|off/);
  });
});
