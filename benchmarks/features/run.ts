// npm run bench -- features [--project FOLDER]... [--only cli|panel]
// Times each feature through the CLI and through the panel in real VS Code, and the longest task that each puts on the
// editor. Only DeepSeek is simulated, and it answers at once.
import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { ROOT, writeFiles } from "../../test/harness/system.mjs";
import { startSimulator } from "../../test/simulator";
import { scratchPlace, type Place } from "../agents/agent";
import { watchTasks } from "../editor/in-panel";
import { openWindow } from "../editor/window";
import { git } from "../hands-off/trees";
import { buildCli } from "../support/cli";
import { PACKAGE } from "../support/project";
import { printTable } from "../support/report";
import { prepare, WALK } from "./walk";

const { values } = parseArgs({
  options: {
    project: { type: "string", multiple: true, default: [PACKAGE, path.join(ROOT, "node_modules")] },
    only: { type: "string" },
    cli: { type: "string" },
  },
});

interface Driver {
  /** Resolves to its columns, in ms, once all that the input set off has ended. */
  send(input: string, isReport?: boolean): Promise<number[]>;
  stop(): Promise<unknown>;
}

async function inCli({ project, env }: Place): Promise<Driver> {
  const child = spawn(process.execPath, [values.cli ?? (await buildCli()), "code"], { cwd: project, env });
  let printed = "";
  for (const stream of [child.stdout, child.stderr])
    stream.on("data", (bytes) => child.emit("printed", (printed += bytes)));
  const send = async (input: string): Promise<number[]> => {
    const start = performance.now();
    // Piped lines are taken one at a time, so the answer to the second marks the end of the first.
    child.stdin.write(`${input}\n/jobs\n`);
    for (printed = ""; !/has run in the background/.test(printed);) await once(child, "printed");
    return [performance.now() - start];
  };
  await send("/keys");
  return { send, stop: () => (child.stdin.end(), once(child, "exit")) };
}

async function inPanel({ project, env }: Place): Promise<Driver> {
  const { DEEPSEEK_API_KEY, DEEPSEEK_BASE_URL } = env;
  const { code, probe } = await openWindow({ env: { DEEPSEEK_API_KEY, DEEPSEEK_BASE_URL }, folder: project });
  const panel = await code.openPanel();
  // VS Code's own start would otherwise be billed to us.
  await sleep(10_000);
  const send = async (input: string, isReport?: boolean): Promise<number[]> => {
    const [inPage] = await Promise.all([watchTasks(panel), probe("watchTasks")]);
    const ms = await probe("send", { input, isReport });
    await sleep(500);
    return [ms, await probe("longestTask"), (await inPage())[0]];
  };
  return { send, stop: code.stop };
}

async function walk(source: string, start: (place: Place) => Promise<Driver>): Promise<number[][]> {
  const sim = await startSimulator();
  const place = scratchPlace(sim);
  const files = prepare(source, place.project);
  for (const [name, value] of Object.entries({ name: "Benchmark", email: "benchmark@example.com" }))
    git(place.project, "config", `user.${name}`, value);
  writeFiles(place.home, { ".reasonix/config.json": JSON.stringify({ pair: { checkForUpdates: false } }) });
  const began = performance.now();
  git(place.project, "status", "--short");
  console.log(
    `${path.basename(source)}: ${files} files; git status takes ${Math.round(performance.now() - began)} ms.`,
  );
  const driver = await start(place);
  const rows = [];
  try {
    for (const { input, calls, answer, isReport, check } of WALK) {
      if (calls) sim.reply({ calls });
      if (answer) sim.reply(answer);
      rows.push(await driver.send(input, isReport));
      check?.(place.project);
    }
  } finally {
    await driver.stop();
    await sim.close();
    place.remove();
  }
  return rows;
}

async function main(): Promise<void> {
  const drivers = [
    { name: "cli", start: inCli, heads: ["CLI"] },
    { name: "panel", start: inPanel, heads: ["Panel", "Host's longest task", "Panel's, if over 50"] },
  ].filter(({ name }) => (values.only ?? name) === name);
  for (const source of values.project) {
    const columns: number[][][] = [];
    for (const { start } of drivers) columns.push(await walk(source, start));
    printTable(
      ["In ms", ...drivers.flatMap(({ heads }) => heads)],
      WALK.map(({ what }, row) => [what, ...columns.flatMap((rows) => rows[row]!.map(Math.round))]),
    );
  }
}

void main();
