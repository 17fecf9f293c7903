import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { holdAfter } from "../../simulator";
import { startChat, startOnRealFiles } from "../../support/chat";
import { storedFiles } from "../../support/stored";

const LIST = { name: "list_directory", args: {} };
const drafts = (h) => h.events.filter(({ kind }) => kind === "draft").map(({ text }) => text);
const typed = (h) => h.items("user").map(({ text }) => text);

async function heldTurn(h, reply) {
  const hold = holdAfter(1);
  h.sim.reply({ ...reply, hold });
  const turn = h.send("first");
  await hold.reached;
  return { turn, hold };
}

describe("turns", () => {
  it("queues a message typed meanwhile, lets it be edited, and sends it at the next step", async () => {
    const h = await startChat();
    const { turn, hold } = await heldTurn(h, { text: "Looking.", calls: [LIST] });
    await h.send("use spaces");
    await h.send("never mind");
    const [keep, drop] = h.state().queued;
    await h.chat.dispatch({ kind: "editQueued", id: keep.id, text: "use tabs" });
    await h.chat.dispatch({ kind: "editQueued", id: drop.id, text: "" });
    hold.release();
    await turn;
    assert.deepEqual(
      h.sim.requests[1].body.messages.slice(-2).map(({ role }) => role),
      ["tool", "user"],
    );
    assert.deepEqual([h.sim.requests.length, typed(h)], [2, ["first", "use tabs"]]);
  });

  it("starts a new turn for a message that came after the last step, and hands it back on Stop", async () => {
    const h = await startChat();
    const { turn, hold } = await heldTurn(h, { text: "Done." });
    await h.send("second");
    hold.release();
    await turn;
    assert.equal(h.sim.requests[1].lastText, "second");
    const slow = await heldTurn(h, { text: "Slow." });
    await h.send("third");
    await h.stop();
    await slow.turn;
    assert.deepEqual(drafts(h), ["third"]);
  });

  it("a message typed while a question waits stays a message", async () => {
    const h = await startOnRealFiles({ answer: null });
    h.sim.reply({ calls: [{ name: "run_command", args: { command: "touch x" } }] });
    const turn = h.send("go");
    const question = await h.question();
    await h.send("y");
    assert.deepEqual([h.state().question, h.state().queued[0].text], [question, "y"]);
    await h.respond("no");
    await turn;
    assert.deepEqual(fs.readdirSync(h.root), []);
  });

  it("offers Continue after a reload in mid-turn, with the proposal back", async () => {
    const h = await startChat();
    h.sim.reply({ calls: [{ name: "write_file", args: { path: "b", content: "b" } }] });
    await heldTurn(h, { text: "Half." });
    await h.reopen();
    const offer = h.items("notice").at(-1);
    assert.deepEqual([offer.actions[0].label, h.state().pending.length, h.state().busy], ["Continue", 1, false]);
    await h.chat.dispatch(offer.actions[0].intent);
    assert.equal(h.sim.requests[2].raw, h.sim.requests[1].raw);
  });

  it("brings an open question back after a reload, and runs its command once", async () => {
    const h = await startOnRealFiles({ answer: null });
    h.sim.reply({ calls: [{ name: "run_command", args: { command: "echo ran >> log" } }] });
    void h.send("go");
    await h.question();
    await h.reopen();
    assert.equal((await h.question()).code, "echo ran >> log");
    await h.respond("yes");
    await h.until(() => h.log.last("turnEnd"));
    assert.deepEqual([h.read("log"), h.sim.problems()], ["ran\n", []]);
  });

  it("still refuses a cut-off call after a reload", async () => {
    const h = await startOnRealFiles({ answer: null });
    const asks = { name: "run_command", args: { command: "touch x" } };
    h.sim.reply({ calls: [asks, { name: "list_directory", args: '{"path":"sr' }] });
    void h.send("go");
    await h.question();
    h.answer = "no";
    await h.reopen();
    await h.until(() => h.log.last("turnEnd"));
    assert.match(h.results()[1], /cut off/);
  });

  it("never runs an interrupted command again", async () => {
    const h = await startOnRealFiles({ answer: "yes" });
    h.sim.reply({ calls: [{ name: "run_command", args: { command: "echo ran | tee -a log; sleep 60" } }] });
    void h.send("go");
    await h.until(() => h.items("tool")[0]?.text.includes("ran") && fs.existsSync(path.join(h.root, "log")));
    await h.reopen();
    await h.command("continue");
    assert.match(h.results()[0], /^Outcome unknown/);
    assert.equal(h.questions.length, 1);
  });

  for (const restoreFiles of [true, false]) {
    it(`resends an earlier message ${restoreFiles ? "with" : "without"} restoring files, on the cached prefix`, async () => {
      const h = await startChat({ files: { a: "one\n" } });
      await h.send("hello");
      h.sim.reply("a\n<<<<<<< SEARCH\none\n=======\ntwo\n>>>>>>> REPLACE");
      for (const input of ["make it two", "/apply", "thanks"]) await h.send(input);
      await h.chat.dispatch({ kind: "resend", item: h.items("user")[1].id, text: "make it three", restoreFiles });
      assert.deepEqual([typed(h), h.read("a")], [["hello", "make it three"], restoreFiles ? "one\n" : "two\n"]);
      assert.doesNotMatch(h.sent(), /make it two|thanks/);
      assert.equal(h.sim.requests.at(-1).parent, 0);
      await h.reopen();
      assert.deepEqual(typed(h), ["hello", "make it three"]);
    });
  }

  it("sends an attachment only when it changed", async () => {
    const h = await startChat();
    for (const text of ["Selection A", "Selection A", "Selection B"])
      await h.send("see", [{ key: "selection", label: "a.ts", text }]);
    assert.deepEqual(h.sent().match(/Selection \w/g), ["Selection A", "Selection B"]);
  });

  it("refuses an oversized message at once, and hands it back", async () => {
    const h = await startChat();
    await h.send("x".repeat(1_000_001));
    assert.match(h.noticeAt(0, "message-too-long"), /1000000/);
    assert.deepEqual([h.sim.requests.length, drafts(h)[0].length], [0, 1_000_001]);
  });

  it("pages a long chat", async () => {
    const h = await startChat();
    for (let n = 0; n < 120; n++) h.chat.notice("comment", `notice ${n}`);
    const latest = h.chat.page();
    assert.deepEqual([latest.items.length, latest.hasOlder], [50, true]);
    assert.equal(h.chat.page({ before: latest.items[0].id }).items.at(-1).text, "notice 69");
    assert.equal(h.chat.page({ reaching: h.items()[3].id }).items[0].text, "notice 3");
  });
});

describe("the key", () => {
  it("is asked for, checked and kept, with the typed text handed back meanwhile", async () => {
    const h = await startChat({ env: { DEEPSEEK_API_KEY: undefined } });
    await h.send("my question");
    assert.deepEqual([h.state().key.status, drafts(h)], ["missing", ["my question"]]);
    await h.chat.dispatch({ kind: "setKey", key: "sk-wrong" });
    assert.match(h.state().key.problem, /did not accept/);
    assert.equal(h.secrets.size, 0);
    await h.chat.dispatch({ kind: "setKey", key: ` ${h.sim.apiKey}\n` });
    await h.reopen();
    assert.deepEqual([h.state().key.status, h.secrets.get("apiKey")], ["present", h.sim.apiKey]);
  });

  it("comes from config.json, unless the environment has one", async () => {
    const h = await startChat({
      homeFiles: { "config.json": '\uFEFF{\r\n// mine\r\n"apiKey": "sk-from-config",\r\n}' },
    });
    await h.send("one");
    delete h.env.DEEPSEEK_API_KEY;
    await h.send("two");
    assert.deepEqual(
      h.sim.requests.map(({ headers }) => headers.authorization),
      [`Bearer ${h.sim.apiKey}`, "Bearer sk-from-config"],
    );
    assert.match(h.noticeAt(-1, "api-key"), /config\.json/);
    await h.chat.dispatch({ kind: "setKey", key: h.sim.apiKey });
    assert.deepEqual([h.sim.requests[2].lastText, h.sim.requests[2].status], ["two", 200]);
  });

  it("is in no message and no stored file", async () => {
    const h = await startChat();
    h.write("notes.txt", `key=${h.sim.apiKey}`);
    h.sim.reply({ calls: [{ name: "read_file", args: { path: "notes.txt" } }] });
    for (const input of [`my key is ${h.sim.apiKey}`, "!cat notes.txt", "see @notes.txt"]) await h.send(input);
    assert.ok(![h.sent(), ...storedFiles(h.home).values()].join().includes(h.sim.apiKey));
  });

  it("/setup takes a key and a preset, and keeps the rest of the config", async () => {
    const h = await startChat({ env: { DEEPSEEK_API_KEY: "" }, homeFiles: { "config.json": '{"theirs":1}' } });
    const answers = [{ option: "save", text: "sk-wrong" }, { option: "save", text: h.sim.apiKey }, "smart"];
    h.answer = () => answers.shift();
    await h.send("/setup");
    assert.match(h.questions[1].warning, /did not accept/);
    await h.reopen({ name: undefined });
    assert.deepEqual(
      [h.state().harvest, JSON.parse(h.read(path.join(h.home, "config.json"))).theirs, h.state().key.status],
      [true, 1, "present"],
    );
  });

  it("names a broken config's line, and sends nothing, since it may hold a budget", async () => {
    const h = await startChat({ homeFiles: { "config.json": '{\n"preset": "max"\n"search": false}' } });
    await h.send("hi");
    assert.match(h.noticeAt(0, "file-problem"), /config\.json, line 3/);
    assert.equal(h.sim.requests.length, 0);
  });
});
