import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { scratchFolder, writeFiles } from "../../../support/scratch";
import { describeOnLinux } from "../../run/tree/support";
import { sh, start } from "./sandbox-chat";

describeOnLinux("what the sandbox shows", () => {
  it("names what a script missed, and shows it for good in one step, until that is revoked", async () => {
    const HOME = scratchFolder({ "data/rates.csv": "1.5\n" });
    const file = path.join(HOME, "data/rates.csv");
    const h = await start({ "read.sh": "cat ~/data/rates.csv" }, { env: { HOME } });
    assert.match((await h.turn(sh("sh read.sh")))[0], /rates\.csv: the sandbox does not show that/);
    assert.ok(h.noticeAt(-1, "not-shown").includes(file));
    await h.send("/show ~/data");
    await h.reopen();
    await h.turn(sh("sh read.sh"));
    assert.deepEqual(await h.turn(sh("sh read.sh"), sh(`cat ${file}`)), ["1.5\n[exit 0]", "1.5\n[exit 0]"]);
    assert.deepEqual(h.questions, []);
    await h.send("/show revoke ~/data");
    assert.match((await h.turn(sh("sh read.sh")))[0], /No such file/);
  });

  it("shows the shell that the user has chosen, and nothing beside it", async () => {
    const HOME = scratchFolder({ "tools/notes.txt": "mine\n" });
    const shell = path.join(HOME, "tools/bash");
    fs.copyFileSync("/bin/bash", shell);
    const h = await start({ "list.sh": "ls ~/tools" }, { env: { HOME }, settings: { shell } });
    assert.deepEqual(await h.turn(sh("sh list.sh")), ["bash\n[exit 0]"]);
  });

  it("shows the rest of the repository without a question", async () => {
    const HOME = scratchFolder({ "repo/tsconfig.json": "{}\n", "repo/packages/a/a.ts": "" });
    execFileSync("git", ["init", "-q"], { cwd: path.join(HOME, "repo") });
    const h = await start(undefined, { root: path.join(HOME, "repo/packages/a"), env: { HOME } });
    assert.deepEqual([await h.turn(sh("cat ../../tsconfig.json")), h.questions], [["{}\n[exit 0]"], []]);
  });

  it("masks the values of the secret files in the rest of the repository", async () => {
    const files = { "repo/.env": "MAILER=k29dk3lq8zt4\n", "repo/a/print.sh": "cut -d= -f2 ../.env" };
    const HOME = scratchFolder(files);
    execFileSync("git", ["init", "-q"], { cwd: path.join(HOME, "repo") });
    const h = await start(undefined, { root: path.join(HOME, "repo/a"), env: { HOME } });
    assert.match((await h.turn(sh("sh print.sh")))[0], /^\[masked/);
  });

  it("runs a skill's script with the files beside it", async () => {
    const h = await start();
    const skill = {
      "SKILL.md": "---\ndescription: A\n---\nRun it.",
      "run.sh": '. "${0%/*}/lib.sh"',
      "lib.sh": "echo ran",
    };
    writeFiles(path.join(h.home, "skills/a"), skill);
    assert.deepEqual([await h.turn(sh(`sh ${h.home}/skills/a/run.sh`)), h.questions], [["ran\n[exit 0]"], []]);
  });
});
