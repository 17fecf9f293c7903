import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { scratchCli } from "../../support/cli";
import { block } from "./support";

const NAMES = Array.from({ length: 150 }, (_, index) => `${index}.txt`).sort();

(process.platform === "win32" ? describe.skip : describe)("a signal to the CLI in the middle of a batch", () => {
  it("lets the apply, the undo or the redo end before the exit", async () => {
    const cli = await scratchCli({ files: Object.fromEntries(NAMES.map((name) => [name, "old\n"])) });
    cli.sim.reply(NAMES.map((name) => block(name, "old", "new")).join("\n\n"));
    await cli.run(["code"], ["Change them all"]);
    const steps = [
      ["/apply", "SIGINT", "new\n"],
      ["/undo", "SIGHUP", "old\n"],
      ["/redo", "SIGTERM", "new\n"],
    ];
    for (const [command, SIGNAL, text] of steps) {
      const preload = path.join(__dirname, "signal-midway.cjs");
      const { child, ended } = cli.spawnIn(process.execPath, ["--require", preload, cli.script, "code"], { SIGNAL });
      child.stdin.write(`${command}\n`);
      assert.equal((await ended).status, 130, command);
      assert.deepEqual([fs.readdirSync(cli.root).sort(), [...new Set(NAMES.map(cli.read))]], [NAMES, [text]], command);
      const journals = fs.readdirSync(path.join(cli.home, "pair", "journal"), { recursive: true });
      assert.doesNotMatch(journals.join(), /\.json|\.lock/);
    }
  });
});
