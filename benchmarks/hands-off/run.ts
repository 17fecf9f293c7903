// npm run bench -- hands-off [--python PATH] [--wall overlay|bubblewrap|none] [--only replay|size|bulk] [--rounds 21] [--files 1000,100000]
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { buildSync } from "esbuild";
import { chooseTree, PAIRING_VARIABLE } from "../../src/run/tree/choose";
import { command, ROOT, scratchFolder } from "../../test/harness/system.mjs";
import { inContainer } from "../../test/support/container";
import { builtHost } from "../support/built-host";
import { printTable } from "../support/report";
import { readTrajectories, RECORDED_RUNS } from "../support/trajectories";
import { BULK_CHANGES, type BulkResult } from "./bulk";
import { firstCopy, generateProject, sandboxSteps, trackingTimes } from "./overhead";
import { replay } from "./replay";

const { values } = parseArgs({
  options: {
    python: { type: "string", default: "python3" },
    wall: { type: "string", default: "overlay" },
    only: { type: "string" },
    rounds: { type: "string", default: "21" },
    files: { type: "string", default: "1000,100000" },
  },
});

const WHERE_PYTHON_IS = `import sys, pytest, pytz, simplejson, dateutil
print(sys.executable, sys.prefix, sys.base_prefix, sys.version.split()[0], sep="\\n")`;

const times = (ratio: number): string => `${ratio.toFixed(2)}×`;
const seconds = (ms: number): string => `${(ms / 1000).toFixed(1)} s`;

/** The recorded commands call it `python`. */
function findPython(): { tools: string[]; version: string } | undefined {
  const { status, stdout } = spawnSync(values.python, ["-I", "-c", WHERE_PYTHON_IS], { encoding: "utf8" });
  if (status !== 0) return undefined;
  const [executable, prefix, base, version] = stdout.split("\n") as [string, string, string, string];
  const beside = path.dirname(executable);
  if (fs.existsSync(path.join(beside, "python"))) return { tools: [beside, prefix, base], version };
  const { folder } = scratchFolder("hands-off");
  fs.symlinkSync(executable, path.join(folder, "python"));
  return { tools: [folder, prefix, base], version };
}

async function replayRuns(): Promise<boolean> {
  const runs = readTrajectories(RECORDED_RUNS, /marshmallow/);
  const python = runs.length > 0 ? findPython() : undefined;
  if (!python) {
    const lack = `${values.python} lacks pytest, pytz, simplejson or dateutil. Name another with --python`;
    console.log(`Skipped the replay: ${runs.length > 0 ? lack : `there are no recorded runs in ${RECORDED_RUNS}`}.\n`);
    return true;
  }
  console.log(`Recorded commands without \`pip install\`, really run on Python ${python.version}, with no network.\n`);
  const results = [];
  for (const { name, steps } of runs) {
    const all = steps.flatMap((step) => step.commands.map(({ command }) => command));
    const commands = all.filter((line) => !/\bpip install\b/.test(line));
    const archive = path.join(RECORDED_RUNS, `${name.split(".")[0]}.tar.gz`);
    results.push({ name, count: commands.length, ...(await replay({ archive, commands, tools: python.tools })) });
  }
  printTable(
    ["Run", "Commands", "Questions", "Paths touched before Apply", "Files applied", "Files unlike bash's"].concat([
      "bash",
      "Chat",
      "Ratio",
    ]),
    results.map(({ name, count, questions, touched, applied, unequal, bashMs, chatMs }) => [
      ...[name, count, questions, touched.length, applied, unequal.length],
      ...[seconds(bashMs), seconds(chatMs), times(chatMs / bashMs)],
    ]),
  );
  const sum = (all: number[]): number => all.reduce((a, b) => a + b, 0);
  const [bash, chat] = [sum(results.map(({ bashMs }) => bashMs)), sum(results.map(({ chatMs }) => chatMs))];
  const added = (chat - bash) / sum(results.map(({ count }) => count));
  console.log(`In all: ${times(chat / bash)} bash's time, or ${added.toFixed(0)} ms more for each command.\n`);
  for (const { name, touched, unequal, otherStatus } of results) {
    for (const file of touched) console.log(`${name}: touched before Apply: ${file}`);
    for (const file of unequal) console.log(`${name}: unlike bash's: ${file}`);
    for (const { command, status, result } of otherStatus) {
      const ending = /^\[exit.*/m.exec(result)?.[0] ?? result.slice(0, 100);
      console.log(`${name}: ${ending}, and ${status} under bash: ${command.split("\n")[0]}`);
    }
  }
  return results.every(({ touched, unequal }) => touched.length + unequal.length === 0);
}

async function measureSizes(confined: boolean): Promise<void> {
  const rounds = Number(values.rounds);
  const projects = [];
  for (const files of values.files.split(",")) projects.push(await generateProject(Number(files)));
  console.log(`\nA command that changes one file. Medians of ${rounds} rounds.\n`);
  if (confined) {
    const steps = await sandboxSteps(projects, rounds);
    printTable(
      [
        "Files in the project",
        "ms for a step in the sandbox",
        "Against the first",
        "ms at a chat's first",
        "MB of its tree",
      ],
      steps.map(({ first, step, bytes }, index) => [
        ...[projects[index]!.files, step.toFixed(1), times(step / steps[0]!.step)],
        ...[first.toFixed(0), (bytes / 2 ** 20).toFixed(1)],
      ]),
    );
  }
  if (confined && values.wall !== "overlay") {
    const copies = [];
    for (const project of projects) {
      const { plain, ours, again, bytes } = await firstCopy(project);
      copies.push([
        project.files,
        ...[plain, ours].map((ms) => ms.toFixed(0)),
        times(ours / plain),
        again.toFixed(0),
        (bytes / 2 ** 20).toFixed(1),
      ]);
    }
    printTable(
      ["Files in the project", "ms of cp -a", "ms of the first copy", "Ratio", "ms to reuse it", "MB of disk"],
      copies,
    );
  }
  const rows = [];
  for (const project of projects) {
    const { first, tracking, status } = await trackingTimes(project, rounds);
    rows.push([project.files, tracking.toFixed(1), status.toFixed(1), times(tracking / status), first.toFixed(0)]);
  }
  printTable(["Files in the project", "ms of tracking", "ms of git status", "Ratio", "ms at a chat's first"], rows);
}

function measureBulk(): void {
  builtHost();
  // tsx would take 60 MB of its memory.
  const outfile = path.join(scratchFolder("bulk").folder, "bulk.js");
  const define = { __dirname, "import.meta.url": pathToFileURL(path.join(ROOT, "test/harness/system.mjs")).href };
  buildSync({
    entryPoints: [path.join(__dirname, "bulk.ts")],
    outfile,
    bundle: true,
    platform: "node",
    mainFields: ["module", "main"],
    define: Object.fromEntries(Object.entries(define).map(([name, value]) => [name, JSON.stringify(value)])),
  });
  const rows = Object.keys(BULK_CHANGES).map((name, index) => {
    const args = [outfile, String(index)];
    const { files, ms, megabytes, longestBlockMs } = JSON.parse(
      execFileSync(process.execPath, args).toString(),
    ) as BulkResult;
    return [name, files, ...ms.map(seconds), ...[...megabytes, longestBlockMs].map((it) => it.toFixed(0))];
  });
  printTable(
    ["Change", "Files", "Command", "The next", "Apply", "Undo", "Peak MB to propose", "In all", "Longest block, ms"],
    rows,
  );
}

const ENCLOSED = "PAIR_BENCHMARK_IS_ENCLOSED";

/** The recorded commands are a model's, so with no wall all of this runs in a container. */
function runEnclosed(): number {
  const [program = "", ...words] = inContainer(
    scratchFolder("hands-off").folder,
    [RECORDED_RUNS, ...(findPython()?.tools ?? [])].filter(fs.existsSync),
  );
  const args = [...words, process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  return spawnSync(program, args, { stdio: "inherit", env: { ...process.env, [ENCLOSED]: "1" } }).status ?? 1;
}

command(async () => {
  if (values.wall === "none" && !process.env[ENCLOSED]) return runEnclosed();
  process.env[PAIRING_VARIABLE] = values.wall;
  if (![undefined, "replay", "size", "bulk"].includes(values.only))
    throw new Error("--only takes replay, size or bulk.");
  if (![values.rounds, ...values.files.split(",")].every((count) => /^[1-9]\d*$/.test(count)))
    throw new Error("--rounds and --files take whole numbers above 0.");
  const load = os.loadavg()[0]!.toFixed(1);
  console.log(
    `Measured on ${os.availableParallelism()} × ${os.cpus()[0]?.model}, Node ${process.version}, load ${load}.\n`,
  );
  const [{ folder: root }, { folder: stateFolder }] = [scratchFolder("hands-off"), scratchFolder("hands-off")];
  const choice = await chooseTree(stateFolder, { roots: [root], hidden: [], env: process.env }, true);
  const problem = values.wall === "none" ? choice.refusal : choice.problem;
  if (problem) console.log(`Skipped all that needs the sandbox. ${problem.cause} ${problem.mend}\n`);
  const isExact = problem !== undefined || (values.only ?? "replay") !== "replay" || (await replayRuns());
  if ((values.only ?? "size") === "size") await measureSizes(!problem);
  if (values.only === "bulk" && !problem) measureBulk();
  return isExact ? 0 : 1;
});
