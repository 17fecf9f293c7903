import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { listChats } from "../../../src/log/stored-chats";
import { startChat } from "../../support/chat";
import { scratchFolder } from "../../support/scratch";

const SAMPLE = "../shared/reasonix-home";
const jsonLines = (...lines) => lines.map((line) => `${JSON.stringify(line)}\n`).join("");

describe("Reasonix's chats", () => {
  it("a real 0.11 chat resumes with its plan and pending edit, and its own files stay as they are", async function () {
    if (!fs.existsSync(SAMPLE)) {
      console.log(`Skipped: ${SAMPLE} is absent.`);
      this.skip();
    }
    const home = scratchFolder();
    fs.cpSync(SAMPLE, home, { recursive: true });
    const root = path.join(scratchFolder(), "demo");
    const h = await startChat({
      home,
      root,
      name: "code-demo",
      files: { "src/sum.js": "export function sum(a, b) {\n  return a - b;\n}\n" },
    });
    assert.deepEqual(
      h.state().plan.steps.map(({ done }) => done),
      [true, false],
    );
    await h.send("/apply");
    assert.match(h.read("src/sum.js"), /a \+ b/);
    await h.send("thanks");
    await h.reopen();
    await h.send("again");
    assert.match(h.sent(), /Why is sum wrong.*请修复 sum/s);
    assert.deepEqual([h.sim.problems(), h.sim.requests[1].extendsPrevious], [[], true]);
    for (const name of fs.readdirSync(`${SAMPLE}/sessions`)) {
      assert.deepEqual(fs.readFileSync(`${home}/sessions/${name}`), fs.readFileSync(`${SAMPLE}/sessions/${name}`));
    }
  });

  it("marks what came from the web or an MCP server as outside text", async () => {
    const lines = ["read_file", "web_fetch", "github_get_issue"].flatMap((name) => [
      { role: "assistant", content: "", tool_calls: [{ id: name, function: { name, arguments: "{}" } }] },
      { role: "tool", tool_call_id: name, content: "text" },
    ]);
    const homeFiles = { "sessions/old.jsonl": jsonLines({ role: "user", content: "go" }, ...lines) };
    const { log } = await startChat({ homeFiles, name: "old" });
    const outside = log.path.filter((record) => record.external).map(({ name }) => name);
    assert.deepEqual(outside, ["web_fetch", "github_get_issue"]);
  });

  it("heals repeated ids, unanswered calls and an oversized result, and is listed once", async () => {
    const asks = {
      role: "assistant",
      content: null,
      tool_calls: [{ id: "call_1", function: { name: "read_file", arguments: "{}" } }],
    };
    const result = { role: "tool", tool_call_id: "call_1", content: "long ".repeat(100_000) };
    const session = jsonLines({ role: "user", content: "old question" }, asks, result, result, asks);
    const h = await startChat({ homeFiles: { "sessions/notes.jsonl": session, "sessions/code-other.jsonl": session } });
    const sources = async () => (await listChats(h.home, [h.root])).map(({ name, source }) => [name, source]);
    assert.deepEqual(await sources(), [["notes", "reasonix"]]);
    await h.reopen({ name: "notes" });
    await h.send("go on");
    assert.deepEqual([h.sim.problems(), await sources()], [[], [["notes", "pair"]]]);
    assert.ok(h.sim.requests[0].raw.length < 45_000);
  });
});
