// npm run bench -- tasks [--tasks 20] [--steps N] [--kills 20]
// Hands recorded tasks to the built CLI twice: at the peak with no trouble, and off-peak through faults, an outage, a
// returning peak and kills. With --steps, each task is cut short after that many commands.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs, promisify } from "node:util";
import { peakEndsAt } from "../../src/cost/prices";
import { ROOT, scratchFolder, writeFiles } from "../../test/harness/system.mjs";
import { startSimulator } from "../../test/simulator";
import { endRunners, runnersOf, untilNoRunner } from "../../test/support/runners";
import { scratchPlace } from "../agents/agent";
import { taskOf, type Task } from "../replay/script";
import { buildCli } from "../support/cli";
import { seeded } from "../support/random";
import { dollars, printTable } from "../support/report";
import { readTrajectories, RECORDED_RUNS } from "../support/trajectories";
import { FAULT_RATE, Model, PROJECT, promptOf, writeStandIn } from "./model";

const HOUR = 3_600_000;
const IDLE_MS = 30_000;
const OUTAGE_MS = 45_000;
const LARGEST_SHARE = 0.52;

const { values } = parseArgs({
  options: {
    tasks: { type: "string", default: "20" },
    steps: { type: "string", default: "Infinity" },
    kills: { type: "string", default: "20" },
  },
});

/** A clock for every process, which runs on from where it is set. To the runner, a jump is like a sleep. */
function settableClock(folder: string): { env: NodeJS.ProcessEnv; now(): number; set(time: number): void } {
  const [script, file] = [path.join(folder, "clock.cjs"), path.join(folder, "shift")];
  let shift = 0;
  const source = `const { readFileSync } = require("node:fs"), { now } = Date;
    let shift = 0, readAt = -Infinity;
    Date.now = () => {
      if (now() - readAt > 20) { readAt = now(); shift = Number(readFileSync(${JSON.stringify(file)}, "utf8")); }
      return now() + shift;
    };`;
  writeFiles(folder, { "clock.cjs": source, shift: "0" });
  function set(time: number): void {
    fs.writeFileSync(`${file}.new`, String((shift = time - Date.now())));
    fs.renameSync(`${file}.new`, file);
  }
  return { env: { NODE_OPTIONS: `-r "${script}"` }, now: () => Date.now() + shift, set };
}

/** The start of the first whole hour of a peak after that time. */
function peakAfter(time: number): number {
  let hour = Math.ceil(time / HOUR) * HOUR;
  while (!peakEndsAt(hour)) hour += HOUR;
  return hour;
}

/** In milliseconds, on Linux. */
function processorTime(pid: number): number {
  const threads = fs.readdirSync(`/proc/${pid}/task`);
  return threads.reduce(
    (sum, id) => sum + parseInt(fs.readFileSync(`/proc/${pid}/task/${id}/schedstat`, "utf8")) / 1e6,
    0,
  );
}

async function play(cli: string, tasks: Task[], isTroubled: boolean) {
  const runs = new Map<string, number>();
  const witness = net.createServer((socket) => {
    socket
      .on("error", () => {})
      .once("data", (line) => {
        runs.set(String(line), (runs.get(String(line)) ?? 0) + 1);
        socket.end("\n");
      });
  });
  await once(witness.listen(0, "127.0.0.1"), "listening");
  const { port } = witness.address() as net.AddressInfo;
  // Not in the temp folder, since a sandbox has one of its own.
  const tools = scratchFolder("tasks", path.join(ROOT, "out"));
  const shell = writeStandIn(tools.folder, tasks, port);
  const clock = settableClock(tools.folder);
  clock.set(peakAfter(Date.now()));
  const model = new Model(tasks, isTroubled ? FAULT_RATE : 0);
  const sim = await startSimulator({
    ...{ now: () => clock.now(), chunkSize: 4000, script: model.script },
    // Twenty long chats' requests would fill the memory.
    onRequest: (request) => Object.assign(request, { raw: "", body: { model: request.body.model, messages: [] } }),
  });
  const place = scratchPlace(sim);
  const home = path.join(place.home, ".reasonix");
  const options = {
    cwd: place.project,
    env: { ...place.env, ...clock.env, PATH: place.env.PATH + path.delimiter + tools.folder },
  };
  writeFiles(place.project, PROJECT);
  writeFiles(home, { "config.json": JSON.stringify({ pair: { shell, checkForUpdates: false, maxSteps: 10_000 } }) });
  const run = async (args: string[], input = ""): Promise<string> => {
    const running = promisify(execFile)(process.execPath, [cli, ...args], options);
    running.child.stdin!.end(input);
    return (await running).stdout.trim();
  };
  const trouble = { runners: 0, lookers: 0, idleMs: 0 };

  /** `code --session` stands for the editor: it starts what waits, and has a task's chat open. */
  async function makeTrouble(names: string[]): Promise<void> {
    const random = seeded("kills");
    const total = tasks.reduce((sum, { steps }) => sum + steps.length - 1, 0);
    const kills = Number(values.kills);
    const open = () =>
      spawn(process.execPath, [cli, "code", "--session", names[Math.floor(random() * names.length)]!], {
        ...options,
        stdio: ["pipe", "ignore", "ignore"],
      });
    let looker = open();
    try {
      for (const [count, share] of Array.from({ length: kills }, random)
        .sort((a, b) => a - b)
        .entries()) {
        while (runs.size < share * (total - 3 * kills) && runnersOf(home).length > 0) await sleep(20);
        await sleep(random() * 200);
        for (const pid of runnersOf(home)) trouble.runners += Number(process.kill(pid, "SIGKILL"));
        trouble.lookers += Number(looker.kill("SIGKILL"));
        await untilNoRunner(home);
        looker = open();
        for (let tries = 0; runnersOf(home).length === 0 && tries < 500; tries++) await sleep(20);
        if (count === Math.floor(kills / 3)) {
          model.isDown = true;
          await sleep(OUTAGE_MS);
          model.isDown = false;
        } else if (count === Math.floor((2 * kills) / 3)) {
          clock.set(peakAfter(clock.now()));
          await sleep(10_000);
          clock.set(peakEndsAt(clock.now())!);
        }
      }
    } finally {
      looker.kill("SIGKILL");
    }
  }

  try {
    const names: string[] = [];
    const flags = ["--sandbox", "--reach", String(port), "--max-cost", "0", ...(isTroubled ? ["--off-peak"] : [])];
    for (const [number, task] of tasks.entries())
      names.push(await run(["task", "add", ...flags, "-"], promptOf(task, number)));
    if (isTroubled) {
      const [pid] = runnersOf(home) as [number];
      await sleep(2000);
      const before = processorTime(pid);
      await sleep(IDLE_MS);
      trouble.idleMs = processorTime(pid) - before;
      writeFiles(place.project, { "result.txt": "the user's half-typed line" });
      clock.set(peakEndsAt(clock.now())!);
      await makeTrouble(names);
    }
    await run(["task", "wait"]);
    await untilNoRunner(home);
    writeFiles(place.project, PROJECT);
    const rows = JSON.parse(await run(["task", "list", "--json"])) as { name: string; state: string; detail: string }[];
    for (const row of rows.filter(({ state }) => state !== "ready")) console.error(row);
    let ownDiffs = 0;
    for (const [number, name] of names.entries()) {
      const file = path.join(tools.folder, "own.patch");
      await run(["run", "--session", name, "--patch", file, "/cost"]);
      const added = fs.readFileSync(file, "utf8").match(/(?<=^\+)[^+].*/gm) ?? [];
      const [result, ...steps] = added;
      const isOwn = result === `task ${number}` && steps.every((step) => step.startsWith(`${number}-`));
      ownDiffs += Number(isOwn && new Set(added).size === added.length);
    }
    return {
      ...{ ...trouble, ownDiffs, faults: model.faults, requests: sim.requests.length, costUsd: sim.costUsd },
      ready: rows.filter(({ state }) => state === "ready").length,
      commands: runs.size,
      twice: [...runs.values()].filter((count) => count > 1).length,
      problems: sim.problems().length,
    };
  } finally {
    await endRunners(home);
    witness.close();
    await sim.close();
    place.remove();
    tools.remove();
  }
}

async function main(): Promise<void> {
  const runs = process.platform === "linux" ? readTrajectories(RECORDED_RUNS).slice(0, Number(values.tasks)) : [];
  if (runs.length === 0) return console.log(`Skipped: it needs Linux, and the recorded runs in ${RECORDED_RUNS}.`);
  const tasks = runs.map(taskOf).map((task) => {
    return { ...task, steps: [...task.steps.slice(0, -1).slice(0, Number(values.steps)), task.steps.at(-1)!] };
  });
  const cli = await buildCli();
  const [calm, troubled] = [await play(cli, tasks, false), await play(cli, tasks, true)];
  printTable(
    [
      `${tasks.length} tasks`,
      "Requests",
      "Faults",
      "Runners killed",
      "Ready",
      "Own diff",
      "Commands",
      "Run twice",
      "Bill",
    ],
    Object.entries({ "At the peak": calm, "Off-peak, in trouble": troubled }).map(([name, it]) => {
      const bill = `${dollars(it.costUsd)} (${(it.costUsd / calm.costUsd).toFixed(3)}×)`;
      return [name, it.requests, it.faults, it.runners, it.ready, it.ownDiffs, it.commands, it.twice, bill];
    }),
  );
  console.log(`The process that stood for the editor was killed ${troubled.lookers} times.`);
  console.log(`In ${IDLE_MS / 1000} s of waiting, the runner took ${troubled.idleMs.toFixed(1)} ms of processor time.`);
  const isSound = [calm, troubled].every(
    (it) => it.ready === tasks.length && it.ownDiffs === tasks.length && it.twice + it.problems === 0,
  );
  if (!isSound || troubled.costUsd > LARGEST_SHARE * calm.costUsd) process.exitCode = 1;
}

void main();
