import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { holdAfter } from "../simulator";
import { scratchCli } from "../support/cli";
import { endRunnersAfterTest, untilNoRunner } from "../support/runners";
import { block, read } from "../unit/proposal/support";

describe("a task on Windows", () => {
  it("outlives the command that gave it, on the files as they were", async () => {
    const cli = await scratchCli({ files: { "src/a.txt": "one\r\nzero\r\n" } });
    endRunnersAfterTest(cli.home);
    const hold = holdAfter(1);
    cli.sim.reply({ text: "Reading.", calls: [read("src\\a.txt")], hold }, block("src\\a.txt", "one", "two"));
    assert.equal((await cli.run(["task", "add", "Change it"])).status, 0);
    await hold.reached;
    fs.rmSync(path.join(cli.root, "src"), { recursive: true });
    hold.release();
    await untilNoRunner(cli.home);
    const [{ state, pending }] = JSON.parse((await cli.run(["task", "list", "--json"])).stdout);
    assert.deepEqual([state, pending], ["ready", ["src/a.txt"]]);
  });
});
