import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { deleteChat } from "../../../src/log/stored-chats";
import { startChat, startOnRealFiles } from "../../support/chat";

const EDIT = "a\n<<<<<<< SEARCH\none\n=======\ntwo\n>>>>>>> REPLACE";
const run = (command) => ({ calls: [{ name: "run_command", args: { command } }] });
const drafts = (h) => h.events.filter(({ kind }) => kind === "draft").map(({ text }) => text);
const resend = (h, text) => h.chat.dispatch({ kind: "resend", item: h.items("user")[0].id, text, restoreFiles: true });

describe("a call that was asking when its chat closed", () => {
  async function closedWhileAsking(command, flags = {}) {
    const h = await startOnRealFiles({ answer: null, kind: "cli", flags });
    h.sim.reply(run(command));
    void h.send("go");
    await h.question();
    await h.reopen();
    return h;
  }

  it("runs once, also when it then needs no question and is interrupted", async () => {
    const flags = { allow: [] };
    const h = await closedWhileAsking("sh slow.sh", flags);
    h.write("slow.sh", "if [ -f log ]; then echo again >> log; else echo ran > log; echo begun; sleep 60; fi");
    flags.allow.push("sh slow.sh");
    await h.reopen();
    void h.command("continue");
    await h.until(() => h.items("tool")[0]?.text.includes("begun"));
    await h.reopen();
    await h.command("continue");
    assert.equal(h.read("log"), "ran\n");
  });

  it("is known not to have run when the user says something else", async () => {
    const h = await closedWhileAsking("touch x");
    await h.send("never mind");
    assert.match(h.results()[0], /^Not run/);
  });

  it("is not run again when the question came after its effect", async () => {
    class AsksAfterwards {
      async afterTool(_name, _args, _output, signal) {
        await h.services.questions.ask({ topic: "trust", title: "Afterwards", options: [] }, signal);
      }
    }
    const answer = ({ title }) => (title === "Afterwards" ? null : "yes");
    const frontEnd = { parts: [AsksAfterwards] };
    const h = await startOnRealFiles({ answer, frontEnd });
    h.sim.reply(run("echo ran >> log"));
    void h.send("go");
    await h.until(() => h.state().question?.title === "Afterwards");
    frontEnd.parts.pop();
    await h.reopen();
    await h.command("continue");
    assert.deepEqual([h.read("log"), h.results()[0].slice(0, 15)], ["ran\n", "Outcome unknown"]);
  });
});

describe("going back", () => {
  async function applied(options = {}) {
    const h = await startChat({ files: { a: "one\n" }, ...options });
    h.sim.reply(EDIT);
    await h.send("make it two");
    await h.send("/apply");
    return h;
  }

  it("does not tell the model of an apply that it took back", async () => {
    const h = await applied();
    await resend(h, "make it two");
    assert.deepEqual([h.read("a"), h.sim.requests[1].raw], ["one\n", h.sim.requests[0].raw]);
  });

  it("changes nothing when the new message cannot be sent", async () => {
    const h = await applied();
    await resend(h, " ");
    await resend(h, "x".repeat(1_000_001));
    delete h.env.DEEPSEEK_API_KEY;
    await resend(h, "make it three");
    await h.send("/retry");
    assert.deepEqual([h.read("a"), h.items("user").length, h.items("edits").length], ["two\n", 1, 1]);
    assert.ok(drafts(h).includes("make it three"));
  });

  it("can be stopped while it asks about a clash", async () => {
    const h = await applied({ answer: null });
    h.write("a", "mine\n");
    const resent = resend(h, "make it three");
    await h.question();
    await Promise.all([h.stop(), resent]);
    assert.deepEqual([h.state().busy, h.read("a"), drafts(h)], [false, "mine\n", ["make it three"]]);
  });
});

describe("a held or deleted chat", () => {
  it("begins no turn, as for Apply and continue, until the command that holds the chat has ended", async () => {
    const h = await startChat({ answer: null });
    await h.send("hello");
    for (const end of [() => h.stop(), () => h.respond("yes")]) {
      const switched = h.send("/effort high");
      await h.question();
      await Promise.all([h.services.turns.goOn(), end(), switched]);
    }
    const outcomes = h.events.filter(({ kind }) => kind === "turnEnd").map(({ outcome }) => outcome);
    assert.deepEqual([outcomes, h.sim.requests[1].body.reasoning_effort], [["done", "done"], "high"]);
  });

  it("refuses a message that it could no longer store", async () => {
    const h = await startChat();
    await h.send("one");
    await deleteChat(h.home, [h.root], h.chat.name);
    await h.send("two");
    assert.equal(h.notices().at(-1), "chat-deleted");
    assert.deepEqual([drafts(h), fs.readdirSync(path.dirname(h.services.identity.file))], [["two"], []]);
  });
});

describe("what is sent", () => {
  it("asks about the budget before an empty reply is asked for again", async () => {
    const prices = { "deepseek-flash": { USD: { hit: 0, miss: 0, output: 1e6 } } };
    const h = await startChat({ settings: { prices, chatBudget: 5 } });
    h.sim.reply({ reasoning: "Hm.", text: "", usage: { hit: 0, miss: 1, output: 9 } });
    await h.send("go");
    assert.deepEqual([h.sim.requests.length, h.log.last("turnEnd").outcome], [1, "paused"]);
  });

  it("drops a refused message that guided thinking has already followed", async () => {
    const h = await startChat({ settings: { enableThinking: true } });
    h.sim.reply("No rule applies.", { text: "Well", finish: "content_filter" });
    for (const input of ["something refused", "/drop", "next"]) await h.send(input);
    assert.doesNotMatch(h.sent(), /something refused/);
  });

  it("takes a text that starts with a Markdown image for a message, not a command", async () => {
    const h = await startChat();
    await h.send("![shot](a.png)\ntouch x");
    assert.deepEqual([h.sim.requests.length, fs.readdirSync(h.root)], [1, []]);
  });
});
