import assert from "node:assert/strict";
import fs from "node:fs";
import { childEnvironment } from "../../../src/workspace/processes/environment";
import { chooseShell, describeShell, findProgram } from "../../../src/workspace/processes/shells";
import { afterTest, scratchFolder, writeFiles } from "../../support/scratch";

function programs(...names) {
  const PATH = scratchFolder();
  for (const name of names) fs.writeFileSync(`${PATH}/${name}`, "", { mode: 0o755 });
  return { PATH };
}

function pretendToBeAMac() {
  const real = Object.getOwnPropertyDescriptor(process, "platform")!;
  Object.defineProperty(process, "platform", { value: "darwin" });
  afterTest(() => Object.defineProperty(process, "platform", real));
}

(process.platform === "win32" ? describe.skip : describe)("programs on other machines", () => {
  it("runs commands in bash although the user's own shell is zsh, unless there is none", () => {
    const shellAmong = (...names) => chooseShell("", { ...programs(...names), SHELL: "zsh" }).name;
    assert.deepEqual([shellAmong("bash", "zsh"), shellAmong("zsh")], ["bash", "zsh"]);
  });

  it("tells the model in one line what differs from bash on Linux", () => {
    const env = programs("zsh", "python3");
    const [bash, zsh] = [chooseShell("/bin/bash", env), chooseShell("zsh", env)];
    pretendToBeAMac();
    assert.match(
      describeShell(bash, env),
      /^Shell: bash on macOS\. It is bash 3\.2\..*sed -i ''.*\$TMPDIR.*is python3\.$/,
    );
    assert.match(describeShell(zsh, programs("python", "python3")), /reserves \$status.*not \/tmp\.$/);
  });

  it("finds no git on a Mac where that would only offer to install the developer tools", function () {
    if (!fs.existsSync("/usr/bin/git")) this.skip();
    const env = { PATH: "/usr/bin", DEVELOPER_DIR: scratchFolder() };
    pretendToBeAMac();
    assert.equal(findProgram("git", env), undefined);
    writeFiles(env.DEVELOPER_DIR, { "usr/bin/git": "" });
    assert.equal(findProgram("git", env), "/usr/bin/git");
  });

  it("does not pass an AppImage's name on to programs", () => {
    assert.deepEqual(childEnvironment({ ARGV0: "Code.AppImage", A: "1" }), { A: "1" });
  });
});
