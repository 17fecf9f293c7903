import assert from "node:assert/strict";
import fs from "node:fs";
import { stepsIn, titleOf } from "../../../../src/features/plan/outline";
import { holdAfter } from "../../../simulator";
import { startChat, startOnRealFiles } from "../../../support/chat";

const PLAN = "# Rename\n\n1. Change the **type**\n2. Fix the callers\n   - all of them";
const submit = { calls: [{ name: "submit_plan", args: { plan: PLAN } }] };
const write = { name: "write_file", args: { path: "b", content: "b" } };
const tick = (stepId) => ({ name: "mark_step_complete", args: { stepId, result: "ok" } });
const steps = (h) => h.state().plan.steps.map(({ title, done }) => [title, done]);

describe("plan mode", () => {
  it("refuses every edit and every command off the allowlist, even an allowed one, and lets reads run", async () => {
    const h = await startOnRealFiles({ files: { a: "one\n" }, answer: "yes", flags: { allow: ["touch"] } });
    await h.send("/plan");
    const run = (command) => ({ name: "run_command", args: { command } });
    const remove = { name: "use_tool", args: { name: "delete_file", args: { path: "a" } } };
    h.sim.reply(
      { calls: [run("touch x"), run("cat a"), write, remove] },
      "a\n<<<<<<< SEARCH\none\n=======\ntwo\n>>>>>>> REPLACE",
      "Fine.",
    );
    await h.send("go");
    assert.deepEqual(
      h.results().map((text) => /plan mode is on/.test(text)),
      [true, false, true, true],
    );
    assert.match(h.sim.requests[2].lastText, /plan mode is on/);
    assert.deepEqual([h.state().pending, h.questions, fs.readdirSync(h.root)], [[], [], ["a"]]);
  });

  it("plans the task that follows /plan, with its context, and says when a cancelled plan ends the mode", async () => {
    const h = await startOnRealFiles({ answer: "cancel" });
    await h.chat.dispatch({ kind: "draft", attachments: [{ key: "k", label: "notes", text: "Attached notes" }] });
    await h.send("/plan OFF");
    h.sim.reply(submit);
    await h.send("/plan Move the loader to TOML");
    assert.match(h.sent(0), /Plan mode is on[^]*Move the loader to TOML[^]*Attached notes/);
    await h.reopen();
    assert.match(h.noticeAt(-1, "plan-mode"), /cancelled.*off/);
  });

  it("ends with an approval, and the checklist ticks, at no cache miss", async () => {
    const h = await startOnRealFiles({ answer: "approve" });
    await h.send("hello");
    await h.send("/plan on");
    h.sim.reply(submit, { calls: [write, tick("step-1"), tick("9")] }, "Half done.");
    await h.send("go");
    await h.reopen();
    assert.deepEqual(
      h.questions[0].options.map(({ label }) => label),
      ["Approve", "Approve, and let it apply and run", "Refine", "Cancel"],
    );
    assert.deepEqual(steps(h), [
      ["Change the type", true],
      ["Fix the callers", false],
    ]);
    assert.match(h.results().at(-1), /The ids are: 1, 2/);
    assert.equal(h.items("tool").at(-2).subject, "Change the type: ok");
    assert.deepEqual([h.state().permitted.planMode, h.state().pending.length], [false, 1]);
    assert.ok(h.sim.requests.every((request) => request.extendsPrevious));
  });

  it("passes feedback on and stays read-only on Refine, and ends the turn on Cancel", async () => {
    const h = await startChat();
    const answers = [{ option: "refine", text: "smaller steps" }, "cancel"];
    h.answer = () => answers.shift();
    await h.send("/plan on");
    h.sim.reply(submit, { calls: [write] }, { calls: [...submit.calls, write] });
    await h.send("go");
    assert.match(h.results().join("\n"), /smaller steps\nRefused.*\n.*cancelled.*\nNot run/);
    assert.deepEqual([h.sim.requests.length, h.state().permitted.planMode, h.state().pending], [3, false, []]);
  });

  it("lets the plan be edited first, and /apply-plan approves it", async () => {
    const h = await startChat({ answer: null });
    h.sim.reply(submit);
    const turn = h.send("go");
    await h.chat.dispatch({ kind: "editDocument", question: (await h.question()).id });
    h.opened[0].onChange("1. Only this");
    await h.send("/apply-plan");
    await turn;
    assert.match(h.results()[0], /edited it to:\n1\. Only this/);
    assert.deepEqual(steps(h), [["Only this", false]]);
  });

  it("keeps an undecided plan for a later /apply-plan", async () => {
    const h = await startChat({ answer: "" });
    await h.send("/apply-plan");
    assert.equal(h.notices()[0], "no-plan");
    await h.send("/plan on");
    h.sim.reply(submit, { calls: [write] });
    await h.send("go");
    assert.equal(h.state().permitted.planMode, true);
    await h.send("/apply-plan");
    assert.equal(h.state().pending.length, 1);
  });

  it("approves the edited plan after a reload, and after Stop", async () => {
    for (const interrupt of [(h) => h.reopen().then(h.question), (h) => h.stop()]) {
      const h = await startChat({ answer: null });
      h.sim.reply(submit);
      void h.send("go");
      await h.chat.dispatch({ kind: "editDocument", question: (await h.question()).id });
      h.opened[0].onChange("1. Only this");
      await interrupt(h);
      await h.send("/apply-plan");
      await h.until(() => h.sim.requests.length === 2 && !h.state().busy);
      assert.match(h.sent(), /edited it to:\n1\. Only this/);
      assert.deepEqual([steps(h), h.state().boxes], [[["Only this", false]], {}]);
    }
  });

  it("never carries out a plan that was cancelled, sent back or approved already", async () => {
    for (const answer of ["cancel", "refine", "approve"]) {
      const h = await startChat({ answer });
      h.sim.reply(submit);
      await h.send("go");
      const requests = h.sim.requests.length;
      for (const input of ["/apply-plan", "/plan on", "/apply-plan"]) await h.send(input);
      assert.equal(h.notices().filter((code) => code === "no-plan").length, 2);
      assert.equal(h.sim.requests.length, requests);
    }
  });

  it("shows an undecided plan again where the chat has gone on since, and takes one that a reply gave", async () => {
    const h = await startChat({ answer: "" });
    h.sim.reply(submit);
    for (const input of ["go", "something else"]) await h.send(input);
    h.answer = "cancel";
    await h.send("/apply-plan");
    assert.deepEqual([h.questions.length, h.sim.requests.length], [2, 2]);
    for (const input of ["/plan on", "plan in words", "/apply-plan"]) await h.send(input);
    assert.match(h.sim.requests[3].lastText, /approved your plan/);
  });

  it("takes a message that is sent at a plan as its refinement, and stays read-only", async () => {
    const h = await startChat({ answer: null });
    await h.send("/plan on");
    h.sim.reply(submit, { calls: [write] });
    const turn = h.send("go");
    await h.question();
    await h.send("no, plan a smaller change");
    await turn;
    assert.match(h.sent(1), /Not approved.*\nno, plan a smaller change$/);
    assert.deepEqual([h.state().permitted.planMode, h.state().pending], [true, []]);
  });

  it("hands back on Cancel what was queued during the planning", async () => {
    const h = await startChat({ answer: "cancel" });
    await h.send("/plan on");
    const hold = holdAfter();
    h.sim.reply({ ...submit, hold });
    const turn = h.send("go");
    await hold.reached;
    await h.send("plan the tests too");
    hold.release();
    await turn;
    assert.deepEqual([h.sim.requests.length, h.chat.draft().text], [1, "plan the tests too"]);
  });

  it("closes the checklist on request and with /clear, while the model can still tick it", async () => {
    const h = await startChat({ answer: "approve" });
    for (const close of ["/plan close", "/clear"]) {
      h.sim.reply(submit, "Begun.", { calls: [tick("1")] }, "Ticked.");
      await h.send("go");
      assert.equal(steps(h).length, 2);
      for (const input of [close, "go on"]) await h.send(input);
      await h.reopen();
      assert.deepEqual([h.state().plan, h.results().at(-1)], [undefined, "1/2 done."]);
    }
  });

  it("keeps a finished checklist through a side question, until the next message", async () => {
    const h = await startChat({ answer: "approve" });
    h.sim.reply(submit, { calls: [tick("1"), tick("2")] }, "Done.", "Aside.");
    await h.send("go");
    await h.send("/btw why?");
    assert.equal(steps(h).length, 2);
    await h.send("next");
    assert.equal(h.state().plan, undefined);
  });

  it("finds the steps and the title among findings and questions", () => {
    const plans = {
      "## Findings\n1. x\n2. y\n## Steps\n1. A\n2. B\n## Open questions\n1. z?": "",
      "# Fix the login issue\n**Findings**\n1. x\n\n**Plan:**\n1. A\n2. B\n\nQuestions:\n1. z?": "Fix the login issue",
      "# Fix the login issue\n1. A\n```\n1. code\n```\n2. B\n## Risks\n1. z": "Fix the login issue",
      "1. A\n2. B\n## Notes\n- z": "",
      "Split the parser.\n## 1. Background\n- x\n## 2. Steps\n- A\n- B": "Split the parser.",
      "# 重构\r\n## 现状\r\n1. x\r\n## 实施步骤\r\n### 步骤 1：A\r\n### 步骤 2：B\r\n## 风险\r\n1. z": "重构",
      "What I found:\n1. x\n\nWhat I will do:\n1. A\n2. B": "",
    };
    for (const [plan, title] of Object.entries(plans)) {
      assert.deepEqual([titleOf(plan), ...stepsIn(plan).map((step) => step.title)], [title, "A", "B"], plan);
    }
  });

  it("revises the steps that are left, with approval", async () => {
    const h = await startChat({ answer: "approve" });
    const revise = {
      name: "revise_plan",
      args: { reason: "No callers", remainingSteps: [{ id: "3", title: "Test" }] },
    };
    h.sim.reply(submit, { calls: [tick("1"), revise] });
    await h.send("go");
    assert.deepEqual(
      [h.questions.length, steps(h)],
      [
        2,
        [
          ["Change the type", true],
          ["Test", false],
        ],
      ],
    );
  });

  it("puts a multiple-choice question to the user", async () => {
    const h = await startChat({ answer: "1" });
    const options = [
      { id: "a", title: "SQLite" },
      { id: "b", title: "Postgres" },
    ];
    h.sim.reply({ calls: [{ name: "ask_choice", args: { question: "Which?", options } }] });
    await h.send("go");
    assert.deepEqual(h.results(), ["The user chose b: Postgres"]);
    h.answer = () => void h.send("Neither: use files");
    h.sim.reply({ calls: [{ name: "ask_choice", args: { question: "Sure?", options } }] });
    await h.send("again");
    assert.match(h.sent(), /The user answered: .*\nNeither: use files$/);
  });
});
