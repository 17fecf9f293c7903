import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import path from "node:path";
import { byEnvironment } from "../../../../src/workspace/processes/shells";
import { startChat } from "../../../support/chat";
import { posixOnly, project } from "./support";

describe("/shell", () => {
  before(function () {
    posixOnly(this);
  });
  const config = (h) => h.read(path.join(h.home, "config.json"));

  it("stores a choice beside the user's other keys, tells the model, and takes it back", async () => {
    const h = await startChat({ homeFiles: { "config.json": '{ "pair": { "sandbox": false } } // mine\n' } });
    await h.send("Hello");
    await h.send("/shell /bin/sh");
    assert.match(h.noticeAt(-1, "shell"), / \/bin\/sh\.$/);
    assert.match(config(h), /"sandbox": false[^]*"shell": "\/bin\/sh"[^]*mine/);
    await h.send("Again");
    assert.match(h.sent(), /Shell: bash on[^]*Shell: sh on/);
    assert.ok(h.sim.requests.at(-1).extendsPrevious);
    await h.send("/shell");
    assert.equal(h.items("notice").at(-1).actions[0].label, "Use bash");
    await h.send("/shell default");
    assert.doesNotMatch(config(h), /shell/);
    assert.match(h.noticeAt(-1, "shell"), /bash\.$/);
  });

  it("stores neither a missing shell nor one that a setting would outrank", async () => {
    const h = await startChat({ homeFiles: { "config.json": "{}" }, settings: { shell: "bash" } });
    await h.send("/shell no-such-shell");
    assert.match(h.noticeAt(-1, "shell-not-found"), /no-such-shell/);
    await h.send("/shell /bin/sh");
    assert.ok(h.notices().includes("setting-overrides"));
    assert.equal(config(h), "{}");
  });

  it("tells the model what Windows PowerShell 5.1 lacks", async () => {
    const root = project({ powershell: "#!/bin/sh\n" });
    const h = await startChat({ root, settings: { shell: path.join(root, "powershell"), sandbox: false } });
    await h.send("Hello");
    assert.match(h.sent(), /Windows PowerShell 5\.1, which has no && or \|\|/);
  });

  it("hands bash a command whole by the way that it takes on Windows, and to no program that it starts", () => {
    const command = `printf '[%s]' '\\\\' "a \\"b\\"" '${"x".repeat(9000)}'\nenv | grep -c REASONIX_PAIR_COMMAND; true`;
    const { script, env } = byEnvironment(command);
    assert.doesNotMatch(script, /\\/);
    const output = execFileSync("bash", ["-c", script], { env: { PATH: process.env.PATH, ...env }, encoding: "utf8" });
    assert.equal(output, `[\\\\][a "b"][${"x".repeat(9000)}]0\n`);
  });
});
