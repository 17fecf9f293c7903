import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { report } from "../../live/report";
import { TASKS } from "../../live/tasks";
import { trial, WAYS } from "../../live/trial";
import { itAtLength } from "../../support/at-length";
import { scratchFolder, scratchSimulator } from "../../support/scratch";
import { edit } from "../proposal/support";
import { call } from "../tools/support";

/** For each task, what to replace in its files. */
const SOLUTIONS = [
  [["floor", "ceil"]],
  [[/\btotal\b/g, "grossTotal"]],
  [
    ["(title)", '(title, separator = "-")'],
    ['join("-")', "join(separator)"],
  ],
  [
    [
      /text\.split.*/,
      () => String.raw`{
        const rows = [[]];
        for (const [, quoted, bare, end] of text.matchAll(/(?:"((?:[^"]|"")*)"|([^,\r\n]*))(,|\r?\n(?!$)|(?:\r?\n)?$)/gy)) {
          rows.at(-1).push(bare ?? quoted.replaceAll('""', '"'));
          if (end !== ",") rows.push([]);
        }
        return rows.filter((row, at) => at < rows.length - (/,$/.test(text) ? 1 : 2));
      };`,
    ],
  ],
  [["{ ...DEFAULTS }", "structuredClone(DEFAULTS)"]],
  [
    [
      "await load(key));",
      "Promise.resolve(load(key)));\nconst own = known.get(key);\nown.catch(() => known.get(key) === own && known.delete(key));",
    ],
  ],
];

describe("the live tasks", () => {
  for (const [index, { name, files, check }] of TASKS.entries()) {
    it(`tell a solution of "${name}" from none`, () => {
      const passes = (changes) => {
        const changed = Object.entries(files).map(([file, text]) => [
          file,
          changes.reduce((all, [from, to]) => all.replace(from, to), text),
        ]);
        return (
          spawnSync(process.execPath, ["-e", check], { cwd: scratchFolder(Object.fromEntries(changed)) }).status === 0
        );
      };
      assert.deepEqual([passes([]), passes(SOLUTIONS[index])], [false, true]);
    });
  }
});

describe("the live report, on the simulator", () => {
  itAtLength("sets each way's verdict beside the hidden check, with all that it cost", async function () {
    this.timeout(240_000);
    const denied = call("bash", { command: "node -e 0", needs: "direct", reason: "To try it." });
    // At high effort this model makes a change that the project's own test lets through.
    const script = ({ body }) => {
      if (body.messages.some(({ role }) => role === "tool")) return "Done.";
      if (body.reasoning_effort === "max") return { calls: [edit("src/pages.js", "floor", "ceil")] };
      return { calls: [edit("src/pages.js", "floor", "trunc"), denied] };
    };
    const sim = await scratchSimulator({ script });
    const trials = await Promise.all(WAYS.map((way) => trial(TASKS[0], way, sim.env)));
    assert.deepEqual(
      trials.map(({ solved, trips, refusedCalls }) => [solved, trips, refusedCalls]),
      [
        [false, 2, 1],
        [true, 2, 0],
        [true, 4, 0],
      ],
    );
    assert.ok(Math.abs(trials.reduce((sum, { costUsd }) => sum + costUsd, 0) - sim.costUsd) < 1e-6);
    assert.ok(report(trials).includes(`| ${trials[0].verdict} | 2 | 1 |`), report(trials));
  });

  it("compares only runs that have a partner, and says how likely chance is", () => {
    const run = (way, solved, costUsd) => ({
      task: "a",
      way: WAYS[way].way,
      verdict: solved ? "proven" : "passed",
      solved,
      costUsd,
    });
    const trials = [...Array(7).fill(run(0, false, 0.01)), ...Array(6).fill(run(1, true, 0.02)), run(2, false, null)];
    assert.deepEqual(report(trials).match(/^\| (high|max|proven|passed).*/gm), [
      "| proven | 6 | 0 |",
      "| passed | 0 | 8 |",
      "| high | 0 of 7 | $0.0700 | – |",
      "| max | 6 of 6 | $0.1200 | $0.0200 |",
      "| max, 2 attempts | 0 of 1 | – | – |",
      "| high → max | 6 | 6 | 0 | 0.03 | 2.00× |",
      "| max → max, 2 attempts | 1 | 0 | 1 | 1.00 | – |",
    ]);
  });
});
