import assert from "node:assert/strict";
import fs from "node:fs";
import { scratchCli } from "../../support/cli";
import { read } from "../proposal/support";

describe("parallel calls in the CLI", () => {
  it("print each error under its own call", async () => {
    const cli = await scratchCli({ files: { good: "one\n" } });
    cli.sim.reply({ calls: [read("first"), read("good"), read("third")] }, "Done.");
    const { stdout, stderr } = await cli.run(["code"], ["go"]);
    const lines = (stdout + stderr).split("\n");
    for (const name of ["first", "third"]) {
      const error = lines.findIndex((line) => line.includes(`${name} does not exist`));
      assert.match(lines[error - 1], new RegExp(name));
    }
    assert.deepEqual(fs.readdirSync(cli.root), ["good"]);
  });
});
