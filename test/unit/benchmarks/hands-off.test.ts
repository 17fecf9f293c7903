import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { itAtLength } from "../../support/at-length";
import { replay } from "../../../benchmarks/hands-off/replay";
import { scratchFolder } from "../../support/scratch";
import { describeOnLinux } from "../run/tree/support";

function play(...commands: string[]) {
  const archive = path.join(scratchFolder(), "project.tar");
  const files = { "a.txt": "one\n", ".env": "TOKEN=abcdef0123456789\n", ".gitignore": "out\n" };
  execFileSync("tar", ["-cf", archive, "-C", scratchFolder(files), "."]);
  return replay({ archive, commands, tools: [] });
}

describeOnLinux("the hands-off benchmark", () => {
  itAtLength("finds the same tree on both sides, at the same path, and lets neither write elsewhere", async () => {
    const outside = scratchFolder();
    const played = await play(
      "cd /testbed && sed -i s/one/two/ a.txt && pwd > where",
      `touch out ${outside}/x; exit 3`,
    );
    const { questions, touched, applied, unequal, otherStatus } = played;
    assert.deepEqual([questions, touched, applied, unequal, otherStatus], [0, [], 2, [], []]);
    assert.deepEqual(fs.readdirSync(outside), []);
  });

  it("reports a question, a file that differs and a status that differs", async () => {
    const { questions, unequal, otherStatus } = await play(
      "cat .env",
      '[ -z "$GIT_DISCOVERY_ACROSS_FILESYSTEM" ] && touch plain',
    );
    assert.deepEqual([questions, unequal, otherStatus.map(({ status }) => status)], [1, ["plain"], [0]]);
  });
});
