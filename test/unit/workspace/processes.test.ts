import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import path from "node:path";
import { runChild } from "../../../src/workspace/processes/child";
import { childEnvironment } from "../../../src/workspace/processes/environment";
import { isRunning, posixOnly, project, TREE, treePids, until } from "../features/shell/support";

async function run(cwd: string, command: string, options = {}) {
  let output = "";
  const env = { PATH: process.env.PATH! };
  const ending = await runChild({
    file: "/bin/sh",
    args: ["-c", command],
    cwd,
    env,
    onData: (bytes) => (output += bytes),
    ...options,
  });
  return { ending, output };
}

describe("child processes", () => {
  before(function () {
    posixOnly(this);
  });

  it("leaves the DeepSeek key out of the environment, under any name", () => {
    const env = {
      DEEPSEEK_API_KEY: "sk-from-env",
      OPENAI_API_KEY: "sk-from-env",
      HEADER: "Bearer sk-stored",
      HOME: "/h",
    };
    assert.deepEqual(
      childEnvironment(env, (text) => text.replace("sk-stored", "x")),
      { HOME: "/h" },
    );
  });

  it("ends the whole tree on Stop, also processes that ignore SIGTERM", async () => {
    const root = project(TREE);
    const stopper = new AbortController();
    const running = run(root, "trap '' TERM; ./tree.sh", { signal: stopper.signal });
    const pids = await treePids(root);
    stopper.abort();
    assert.deepEqual((await running).ending, { kind: "stopped" });
    await until(() => !pids.some(isRunning));
  });

  it("ends the whole tree of each command when the host is killed", async () => {
    const roots = [project(TREE), project(TREE)];
    const script = `for (const cwd of ${JSON.stringify(roots)}) require(${JSON.stringify(path.resolve("src/workspace/processes/child.ts"))})
      .runChild({ file: "./tree.sh", args: [], cwd, env: process.env, onData: console.log })`;
    const host = spawn(process.execPath, ["-r", "tsx/cjs", "-e", script], { stdio: ["ignore", "pipe", "ignore"] });
    await new Promise((resolve) => host.stdout.once("data", resolve));
    const pids = (await Promise.all(roots.map((root) => treePids(root)))).flat();
    assert.ok(pids.every(isRunning));
    host.kill("SIGKILL");
    await until(() => !pids.some(isRunning));
  });

  it("does not wait for what a command leaves running, and ends it", async () => {
    const { ending, output } = await run(project(), "sleep 300 & echo $!");
    assert.deepEqual(ending, { kind: "exit", code: 0, endedLeftovers: true });
    assert.ok(!isRunning(Number(output)));
  });

  it("lets leftovers last where it is asked to, until the signal", async () => {
    const lifetime = new AbortController();
    const { output } = await run(project(), "sleep 300 & echo $!", { leftoversUntil: lifetime.signal });
    assert.ok(isRunning(Number(output)));
    lifetime.abort();
    await until(() => !isRunning(Number(output)));
  });

  it("ends a flood of output", async () => {
    const { ending, output } = await run(project(), "yes", { maxBytes: 1_000_000 });
    assert.deepEqual(ending, { kind: "flood" });
    assert.ok(output.length < 2_000_000);
  });

  it("names a missing program or folder", async () => {
    await assert.rejects(run(project(), "", { file: "no-such-program" }), /no-such-program was not found/);
    await assert.rejects(run(path.join(project(), "gone"), "true"), /gone does not exist/);
  });
});
