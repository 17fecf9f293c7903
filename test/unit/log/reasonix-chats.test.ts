import assert from "node:assert/strict";
import { listReasonixChats, readReasonixChat, reasonixChatName } from "../../../src/log/reasonix-chats";
import { scratchHome, shared } from "../../support/folders";

describe("Reasonix's chats", () => {
  it("are named as it names them", () => {
    assert.equal(reasonixChatName("/srv/my app.项目😀/"), "code-my_app_项目__");
    assert.equal(reasonixChatName(`/${"a".repeat(99)}`).length, 64);
  });

  it("are read with their pending edits and plan", function () {
    const home = shared(this, "reasonix-home");
    assert.deepEqual(
      listReasonixChats(home).map(({ name, title }) => [name, title]),
      [["code-demo", "Why is sum wrong"]],
    );
    const { messages, pending, plan } = readReasonixChat(home, reasonixChatName("/srv/demo"));
    assert.equal(messages.map(({ role }) => role[0]).join(""), "uattataua");
    assert.deepEqual(messages[2], { role: "tool", tool_call_id: "call_1", content: "sum.js" });
    assert.deepEqual(pending, [{ path: "src/sum.js", search: "  return a - b;", replace: "  return a + b;" }]);
    assert.deepEqual(
      plan.steps.map(({ done }) => done),
      [true, false],
    );
  });

  it("survive damage, and a name cannot leave the folder", () => {
    const lines = [
      '\uFEFF{"role":"user","content":"a\\ud83d"}',
      "{oops",
      "[]",
      '{"role":"system","content":"x"}',
      '{"role":"assistant","content":null,"tool_calls":[7]}',
    ];
    const home = scratchHome({
      "sessions/a.jsonl": lines.join("\r\n"),
      "sessions/a.pending.json": "[{",
      "sessions/a.plan.json": '{"version":2,"steps":[{"id":"1","title":"x"}]}',
      "sessions/empty.jsonl": "",
      "sessions/folder.jsonl/x": "",
      "usage.jsonl": lines[0],
    });
    const messages = [
      { role: "user", content: "a\uFFFD" },
      { role: "assistant", content: "", reasoning_content: "" },
    ];
    assert.deepEqual(readReasonixChat(home, "a"), { messages, pending: [] });
    assert.deepEqual(
      listReasonixChats(home).map(({ name }) => name),
      ["a"],
    );
    assert.equal(readReasonixChat(home, "../usage"), undefined);
    assert.deepEqual(listReasonixChats(scratchHome()), []);
  });
});
