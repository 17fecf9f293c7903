import assert from "node:assert/strict";
import { builtPackage, scratchCli } from "../../support/cli";
import { CAREFUL, inTurn, SLOPPY } from "../features/attempts/support";
import { PROJECT } from "../features/checks/support";
import { describeOnLinux } from "../run/tree/support";
import { itAtLength } from "../../support/at-length";
import { endRunnersAfterTest } from "../../support/runners";

describeOnLinux("--attempts", () => {
  before(() => void builtPackage());

  it("says the price first, and delivers the best with the reason and the cost of all", async () => {
    const cli = await scratchCli({ files: PROJECT, script: inTurn(CAREFUL, SLOPPY) });
    const { status, stdout, stderr } = await cli.run(["run", "--json", "--attempts", "2", "--auto-apply", "Fix"]);
    const { verdict, session, attempts, reason, costUsd, usage } = JSON.parse(stdout);
    assert.deepEqual([status, verdict, usage.calls, cli.read("a.txt")], [0, "proven", 4, "fixed\n"], stderr);
    assert.match(stderr, /^2 attempts\. About 2× .* \$2/);
    assert.doesNotMatch(stderr, /badly/);
    assert.match(reason, /others' tests/);
    assert.equal(attempts.find(({ chosen }) => chosen).session, session);
    assert.ok(Math.abs(attempts[0].costUsd + attempts[1].costUsd - costUsd) < 1e-9);
  });

  itAtLength("makes one task, which opens as the best", async () => {
    const cli = await scratchCli({ files: PROJECT, script: inTurn(SLOPPY, SLOPPY, CAREFUL, SLOPPY) });
    endRunnersAfterTest(cli.home);
    const name = (await cli.run(["task", "add", "--attempts", "4", "Fix"])).stdout.trim();
    await cli.run(["task", "wait"]);
    const rows = JSON.parse((await cli.run(["task", "list", "--json"])).stdout);
    assert.deepEqual(
      rows.map((row) => [row.name, row.state, row.verdict]),
      [[name, "ready", "proven"]],
    );
    await cli.run(["code", "--session", name], ["/apply"]);
    assert.equal(cli.read("a.txt"), "fixed\n");
  });

  itAtLength("works on copies where there is no wall, once that is allowed", async () => {
    const cli = await scratchCli({ files: PROJECT, script: inTurn(SLOPPY, CAREFUL) });
    const run = (...flags) => cli.run(["run", "--attempts", "2", ...flags, "Fix"], [], { REASONIX_PAIR_WALL: "none" });
    const refused = await run();
    assert.deepEqual([refused.status, cli.sim.requests.length], [1, 0], refused.stderr);
    const { status, stderr } = await run("--unconfined", "--auto-apply");
    assert.deepEqual([status, cli.read("a.txt")], [0, "fixed\n"], stderr);
  });

  itAtLength("refuses what cannot be, before any request", async () => {
    const cli = await scratchCli({ files: PROJECT });
    for (const [flags, reason] of [
      [["5", "Fix"], /from 2 to 4/],
      [["2", "--no-session", "Fix"], /--no-session cannot/],
      [["2", "/help"], /this is a command/],
    ]) {
      const { status, stderr } = await cli.run(["run", "--attempts", ...flags]);
      assert.deepEqual([status, reason.test(stderr), cli.sim.requests.length], [1, true, 0], stderr);
    }
  });
});
