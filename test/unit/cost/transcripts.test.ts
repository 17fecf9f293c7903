import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { formatCost, hitRate } from "../../../src/cost/totals";
import { readTranscript, transcriptTotals } from "../../../src/cost/transcript";
import { diffReport, replayReport, statsReport } from "../../../src/cost/transcript-reports";
import { scratchFolder } from "../../support/scratch";
import { shared } from "../../support/folders";

const META = { role: "_meta", meta: { version: 1 } };
const user = (content) => ({ turn: 1, role: "user", content });
const tool = (args, content = "3") => ({ turn: 1, role: "tool", tool: "add", args, content });
const fileOf = (...lines) => {
  const text = lines.map((line) => (typeof line === "string" ? line : JSON.stringify(line))).join("\r\n");
  return path.join(scratchFolder({ "t.jsonl": text }), "t.jsonl");
};
const run = (...lines) => readTranscript(fileOf(META, ...lines));

describe("transcripts", () => {
  it("give every figure published for the recorded runs", function () {
    const folder = shared(this, "recorded");
    const rows = fs.readFileSync(path.join(folder, "README.md"), "utf8").match(/^\| (published|tau-48).*/gm);
    assert.equal(rows.length, 7);
    for (const row of rows) {
      const [files, ...cells] = row
        .split("|")
        .slice(1, -1)
        .map((cell) => cell.trim().replace(" %", "%"));
      const [inner, pattern] = files.split(" ")[0].split("/");
      const names = fs
        .readdirSync(path.join(folder, inner))
        .filter((name) => name.includes(pattern.replaceAll("\\*", "")));
      const transcripts = names.map((name) => readTranscript(path.join(folder, inner, name)));
      const totals = transcriptTotals(...transcripts);
      const counts = [totals.calls, totals.hit, totals.miss, totals.output].map((count) =>
        count.toLocaleString("en-US"),
      );
      assert.deepEqual([...counts, `${(hitRate(totals) * 100).toFixed(1)}%`, formatCost(totals, "USD", 6)], cells);
      if (transcripts.length > 1) continue;
      for (const report of [statsReport, replayReport].map((make) => make(transcripts[0]))) {
        for (const cell of cells) assert.ok(report.includes(`| ${cell} |`), `${cell} in ${files}`);
        assert.equal(report.includes("holds 2 runs"), files.includes("two runs"));
      }
    }
  });

  it("compare two recorded runs", function () {
    const folder = shared(this, "recorded/published");
    const [a, b] = ["baseline", "reasonix"].map((mode) =>
      readTranscript(`${folder}/t01_address_happy.${mode}.r1.jsonl`),
    );
    const report = diffReport(a, b);
    assert.ok(
      report.includes("| Cache hit | 45.9% | 93.9% | +48.0 points |\n| Cost | $0.001192 | $0.000953 | -20.0% |"),
      report,
    );
    assert.ok(report.includes("| Distinct prefixes | not recorded | 1 |"));
    assert.ok(report.includes("The runs part in turn 1, at step 2: the replies differ."));
  });

  it("name where two runs part", () => {
    const base = run(user("hi"), tool('{"a": 1}'));
    const parting = (...lines) => diffReport(base, run(...lines));
    assert.match(parting(user("hi"), tool('{"a":1}')), /never part/);
    assert.match(parting(user("ho")), /step 1: the user's messages differ.\n\n- A: hi\n- B: ho/);
    assert.match(parting(user("hi"), tool('{"a":2}')), /step 2: the tool calls differ/);
    assert.match(parting(user("hi"), tool('{"a":1}', "4")), /step 2: the tool's results differ/);
    assert.match(parting(user("hi")), /step 2: run B ends here/);
    const long = "same ".repeat(500);
    assert.match(diffReport(run(user(`${long}left`)), run(user(`${long}right`))), /A: ….*left\n- B: ….*right/);
  });

  it("keep hostile text as text, and an unknown cost unknown", () => {
    const reply = {
      turn: 1,
      role: "assistant_final",
      content: "```\n# x",
      model: "[a](b)",
      usage: { prompt_tokens: 5 },
    };
    const report = replayReport(run(reply));
    assert.ok(
      report.includes("````\n```\n# x\n````\n\n> \\[a\\](b) · unknown cached, unknown missed, 0 out · unknown"),
      report,
    );
  });

  it("name a damaged line, and refuse what is missing, foreign or newer", () => {
    assert.match(statsReport(run(user("hi"), '{"turn":1,')), /line 3: unreadable/);
    assert.throws(() => readTranscript(path.join(scratchFolder(), "none")), /There is no file at/);
    assert.throws(() => readTranscript(fileOf("hello")), /not a transcript/);
    assert.throws(() => readTranscript(fileOf({ role: "_meta", meta: { version: 2 } })), /newer version/);
  });
});
