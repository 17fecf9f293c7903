import assert from "node:assert/strict";
import { scratchCli } from "../../support/cli";

describe("a script's limits", () => {
  it("--max-cost ends the run at that cost, with status 1", async () => {
    const cli = await scratchCli();
    const usage = { hit: 0, miss: 100_000, output: 0 };
    cli.sim.reply({ calls: [{ name: "list_directory", args: { path: "." } }], usage }, "Done.");
    const { status, stdout } = await cli.run(["run", "Work", "--max-cost", "0.001", "--json"]);
    assert.deepEqual([status, JSON.parse(stdout).outcome, cli.sim.requests.length], [1, "paused", 1]);
    assert.match((await cli.run(["run", "Work", "--max-cost", "$1"])).stderr, /--max-cost/);
    const refused = await cli.run(["run", "Work", "--reach", "99999"]);
    assert.deepEqual([refused.status, /--reach/.test(refused.stderr), cli.sim.requests.length], [1, true, 1]);
  });

  it("a budget that cannot be read ends the run before it spends", async () => {
    const cli = await scratchCli({ homeFiles: { "config.json": '{ "pair": { "turnBudget": "$1" } }' } });
    assert.deepEqual([(await cli.run(["run", "Work"])).status, cli.sim.requests.length], [1, 0]);
  });

  it("a project's guard that nobody approved ends the run, unless a flag decides", async () => {
    const cli = await scratchCli({ files: { ".reasonix/settings.json": '{ "hooks": { "PreToolUse": ["exit 0"] } }' } });
    assert.deepEqual([(await cli.run(["run", "Work"])).status, cli.sim.requests.length], [1, 0]);
    for (const flag of ["--trust", "--no-trust"]) assert.equal((await cli.run(["run", "Work", flag])).status, 0);
  });
});
