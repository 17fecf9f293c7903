import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { itAtLength } from "../../support/at-length";
import { costOf, costWithThinking } from "../../../benchmarks/replay/bill";
import { blockSizeOf, checkCache } from "../../../benchmarks/replay/cache-check";
import { engine, type Player } from "../../../benchmarks/replay/engine";
import { play, type Played } from "../../../benchmarks/replay/play";
import { chainsOf, filler, readsOf, taskOf, withMoreThinking, type Task } from "../../../benchmarks/replay/script";
import type { Trajectory } from "../../../benchmarks/support/trajectories";
import { scratchFolder } from "../../support/scratch";
import { posixOnly } from "../features/shell/support";

function recorded(name: string, commands: string[], usages: [prompt: number, hit: number][] = []): Trajectory {
  const steps = commands.map((command, at) => {
    const [prompt, hit] = usages[at] ?? [0, 0];
    const usage = {
      prompt_tokens: prompt,
      completion_tokens: 100,
      total_tokens: prompt + 100,
      prompt_cache_hit_tokens: hit,
      prompt_cache_miss_tokens: prompt - hit,
    };
    const output = `${name}_${at}${filler(500)}\n`;
    return { reasoning: "", text: `Step ${at} of ${name}.`, commands: [{ command, output, exitCode: at % 2 }], usage };
  });
  return { name, task: `Mend ${name}.`, steps, submission: "", messages: [] } as Trajectory;
}

async function played(player: Player, chats: Task[][]): Promise<Played[][]> {
  const all = [];
  for await (const calls of play(player, chats)) all.push(calls);
  return all;
}

describe("the replay benchmark", () => {
  before(function () {
    posixOnly(this);
  });

  itAtLength(
    "passes each recorded output through the shell tool, runs nothing, and prices more thinking as if played",
    async () => {
      const marker = path.join(scratchFolder(), "ran");
      const task = taskOf(recorded("parser", ["cat a.py", `touch ${marker}`, "grep -n x a.py"]));
      const [plain, thinking] = await played(engine(), [[task], [withMoreThinking(task, 1200)]]);
      assert.deepEqual(
        plain.map(({ result }) => result && result.sent > result.recorded && !result.isWithheld),
        [undefined, true, true, true],
      );
      assert.ok(!fs.existsSync(marker));
      assert.ok(Math.abs(costWithThinking(plain, 1200) / costOf(thinking) - 1) < 0.02);
    },
  );

  it("charges a summary, and the reading of the last task's files after it", async () => {
    const tasks = ["a", "b"].map((name) => withMoreThinking(taskOf(recorded(name, ["cat a.py", "pytest"])), 3000));
    const [calls] = await played(engine({ settings: { summarizeAtTokens: 9000 } }), [tasks]);
    assert.match(calls.map(({ kind }) => kind).join(" "), /^step step step summary reread step step step/);
    assert.ok(calls[4].usage.prompt_tokens < calls[3].usage.prompt_tokens);
  });

  it("bills a task that waited for off-peak hours at half", async () => {
    const chats = [[taskOf(recorded("a", ["ls"]))]];
    const [[now], [later]] = [await played(engine(), chats), await played(engine({ isOffPeak: true }), chats)];
    assert.ok(Math.abs(costOf(later) / costOf(now) - 0.5) < 0.02);
  });

  it("plays nothing through an agent whose shell is real", async () => {
    const player = engine({ settings: { shell: "bash" } });
    await assert.rejects(played(player, [[taskOf(recorded("a", ["true"]))]]), /does not use the stand-in/);
  });

  it("takes only the commands that show files for reads", () => {
    const reads = ["cat a.py", "cd /testbed && sed -n 1,9p a.py 2>&1"];
    const task = taskOf(
      recorded("a", [...reads, "cat > a.py << EOF", "cat a.py > b.py", "sed -i s/a/b/ a.py", "pytest"]),
    );
    assert.deepEqual(
      readsOf(task).map(({ run }) => run.command),
      reads,
    );
  });

  it("cuts the runs into chats that each reach the size", () => {
    const runs = ["a", "b", "c"].map((name) => recorded(name, ["ls"], [[900, 0]]));
    const names = (tokens, thinking) =>
      chainsOf(runs, tokens, () => thinking).map((chain) => chain.map(({ name }) => name).join(""));
    assert.deepEqual([names(1500, 0), names(1500, 500), names(9000, 0)], [["ab"], ["a", "b", "c"], ["abc"]]);
  });

  it("compares the cache rule with real usage, at the block size that the usage shows", () => {
    const usages: [number, number][] = [
      [1000, 0],
      [1500, 1088],
      [2000, 1472],
    ];
    const runs = [recorded("a", ["ls", "ls", "ls"], usages)];
    assert.equal(blockSizeOf(runs), 64);
    const { requests, exact, hit } = checkCache(runs, 64, true);
    assert.deepEqual([requests, exact, hit], [2, 1, { real: 1088 + 1472, predicted: 1088 + 1600 }]);
    assert.equal(checkCache(runs, 64, false).hit.predicted, 960 + 1472);
  });
});
