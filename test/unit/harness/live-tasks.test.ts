import assert from "node:assert/strict";
import { attempt, TASKS } from "../../live/tasks";
import { scratchSimulator } from "../../support/scratch";
import { edit } from "../proposal/support";
import { call } from "../tools/support";

const rename = (path, search) =>
  call("edit_file", { path, search, replace: search.replace("total", "grossTotal"), replace_all: true });
const SOLUTIONS = [
  [edit("src/pages.js", "floor", "ceil")],
  [rename("src/cart.js", " total"), rename("src/receipt.js", " total"), rename("cart.test.js", ".total")],
  [edit("slug.js", "(title)", '(title, separator = "-")'), edit("slug.js", 'join("-")', "join(separator)")],
];

describe("the live tasks, on the simulator", () => {
  for (const [index, task] of TASKS.entries()) {
    it(`tell a solution of "${task.name}" from none, and count trips and refusals`, async () => {
      const sim = await scratchSimulator();
      sim.reply("Done.", { calls: [call("no_such_tool")] }, { calls: SOLUTIONS[index] }, "Done.");
      assert.equal((await attempt(task, sim.env)).solved, false);
      const { solved, trips, refusedCalls, cost } = await attempt(task, sim.env);
      assert.deepEqual([solved, trips, refusedCalls], [true, 3, 1]);
      assert.match(cost, /[1-9]/);
    });
  }

  it("count a command that was denied as refused, and one that ran and failed not", async () => {
    const sim = await scratchSimulator();
    const denied = call("bash", { command: "node -e 0", needs: "direct", reason: "To try it." });
    sim.reply({ calls: [denied, call("bash", { command: "ls nothing" })] }, "Done.");
    assert.equal((await attempt(TASKS[0], sim.env)).refusedCalls, 1);
  });
});
