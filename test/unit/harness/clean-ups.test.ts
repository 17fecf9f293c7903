import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { attempt, MOCHA } from "../../harness/system.mjs";
import { endAfterTest, runCleanUps, scratchFolder } from "../../support/scratch";
import { isRunning, posixOnly } from "../features/shell/support";

const TROUBLED_SUITE = `
const { afterTest } = require(${JSON.stringify(require.resolve("../../support/scratch"))});
const fail = (message) => { throw new Error(message); };
let [setUps, tearDowns, cleaned] = [0, 0, false];
describe("hooks", () => {
  beforeEach(() => ++setUps === 1 && fail("set-up"));
  afterEach(() => ++tearDowns === 2 && fail("tear-down"));
  it("never starts", () => fail("started"));
  it("has a failing tear-down", () => {});
  it("has a failing clean-up", () => {
    afterTest(() => (cleaned = true));
    afterTest(() => fail("clean-up"));
  });
  it("throws late", () => afterTest(() => new Promise(() => setImmediate(() => fail("stray")))));
  it("comes last", () => cleaned || fail("not cleaned"));
});
`;

describe("a test's clean-up", () => {
  it("is reported when it fails, and hides neither another clean-up nor a later test", async () => {
    const file = path.join(scratchFolder({ "troubled.cjs": TROUBLED_SUITE }), "troubled.cjs");
    const { status, output } = await attempt(process.execPath, [MOCHA, "--reporter", "json", file], { quiet: true });
    const { passes, failures } = JSON.parse(output.slice(output.indexOf("{")));
    assert.deepEqual(
      failures.map(({ err }) => err.message),
      ["set-up", "tear-down", "clean-up", "stray"],
    );
    assert.equal(passes.at(-1).title, "comes last");
    assert.notEqual(status, 0);
  });

  it("has ended a process and its children, also one in its own session, when it returns", async function () {
    posixOnly(this);
    const idle = "setInterval(() => {}, 1000)";
    const parent = `const { pid } = child_process.spawn(process.execPath, ["-e", "${idle}"], { detached: true });
      console.log(String(pid));`;
    const child = endAfterTest(spawn(process.execPath, ["-e", parent]));
    const pids = [child.pid, Number(await once(child.stdout, "data"))];
    assert.deepEqual(pids.map(isRunning), [true, true]);
    await runCleanUps();
    assert.deepEqual(pids.map(isRunning), [false, false]);
  });
});
