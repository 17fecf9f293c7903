// One task, done by the built CLI in one way, and then judged by its hidden check.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { scratchCli } from "../support/cli";
import { bash } from "../support/git";
import { scratchFolder, SYSTEM_ENV } from "../support/scratch";
import { MANIFEST } from "./tasks";

const MAX_STEPS = 30;
const MAX_COST_USD = "0.25";

export const WAYS = [
  { way: "high", flags: ["--effort", "high"] },
  { way: "max", flags: ["--effort", "max"] },
  { way: "max, 2 attempts", flags: ["--effort", "max", "--attempts", "2"] },
];

/** A command that ran has a line that says how it ended. Failing tests are no refusal. */
function refusedCalls(home: string): number {
  const chats = path.join(home, "pair/chats");
  const logs = fs.readdirSync(chats, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".jsonl"));
  return logs
    .flatMap((name) => fs.readFileSync(path.join(chats, name), "utf8").trim().split("\n"))
    .map((line) => JSON.parse(line))
    .filter(({ type, failed }) => type === "toolResult" && failed)
    .filter(({ name, message }) => name !== "run_command" || !/^\[.*\]$/m.test(message.content)).length;
}

/** Where there is no sandbox, only the tests may be run: any question gets a no. */
export async function trial({ name, ask, files, check }, { way, flags }, env: Record<string, string>) {
  const settings = { maxSteps: MAX_STEPS, downloads: false, currency: "USD" };
  const cli = await scratchCli({
    files: { ...files, "package.json": MANIFEST },
    homeFiles: { "config.json": JSON.stringify({ pair: settings }) },
  });
  bash(cli.root, "git init -q -b main; git config core.autocrlf false; git add -A; git commit -qm first");
  const patch = path.join(scratchFolder(), "result.patch");
  const limits = ["--allow", "npm test", "--allow", "node --test", "--max-cost", MAX_COST_USD];
  const { stdout, stderr } = await cli.run(["run", ask, "--json", "--patch", patch, ...limits, ...flags], [], env);
  if (!stdout.startsWith("{")) throw new Error(`The run gave no result: ${stderr}`);
  const { outcome, error, verdict, usage, costUsd } = JSON.parse(stdout);
  // The API's own failure says nothing of the model, so it must not count as a task that was not solved.
  if (outcome === "failed") throw new Error(`The run failed: ${JSON.stringify(error)}`);
  const options = { cwd: cli.root, env: SYSTEM_ENV, timeout: 10_000 };
  if (fs.statSync(patch, { throwIfNoEntry: false })?.size) bash(cli.root, `git apply ${JSON.stringify(patch)}`);
  return {
    task: name,
    way,
    solved: spawnSync(process.execPath, ["-e", check], options).status === 0,
    verdict,
    outcome,
    trips: usage.calls,
    refusedCalls: refusedCalls(cli.home),
    outputTokens: usage.outputTokens,
    costUsd,
  };
}

export type Trial = Awaited<ReturnType<typeof trial>>;
