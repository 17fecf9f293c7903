import assert from "node:assert/strict";
import fs from "node:fs";
import { startReview, write } from "../../proposal/support";
import { describeOnLinux } from "./support";

describeOnLinux("the mode of a file that the model wrote", () => {
  for (const [name, waits] of [
    ["run.sh", false],
    ["run.gz", false],
    ["run.gz", true],
  ]) {
    it(`follows a chmod of ${name}${waits ? " by a job" : ""}`, async () => {
      const h = await startReview({ files: { ".gitignore": "*.gz\n" } });
      const run = (command) => ({ name: "run_command", args: { command } });
      const job = `while [ ! -e /tmp/go ]; do sleep 0.02; done; chmod +x ${name}; touch /tmp/gone`;
      if (waits) await h.call({ name: "run_background", args: { command: `echo up; ${job}` } });
      await h.call(write(name, "true\n"));
      await h.call(run(waits ? "touch /tmp/go; while [ ! -e /tmp/gone ]; do sleep 0.02; done" : `chmod +x ${name}`));
      await h.send("/apply");
      assert.ok(fs.statSync(h.file(name)).mode & 0o100);
    });
  }
});
