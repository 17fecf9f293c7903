import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Tracker } from "../../src/run/tracking/tracker";
import { chooseTree, PAIRING_VARIABLE } from "../../src/run/tree/choose";
import { TreeRunner } from "../../src/run/tree/runner";
import { storedTrees, treesFolder } from "../../src/run/tree/store";
import { scratchFolder } from "../../test/harness/system.mjs";
import { median } from "../support/report";
import { startTimedChat } from "./timed-chat";
import { commitAll, git } from "./trees";

const FILES_IN_A_FOLDER = 50;
const COPIES = 5;
/** Both git and the tracker read a file again for as long as its time is too fresh to trust. */
const SETTLING_MS = 3000;

export interface Project {
  files: number;
  root: string;
  env: NodeJS.ProcessEnv;
}

/** A committed project of small source files, three folders deep. */
export async function generateProject(files: number): Promise<Project> {
  const { folder } = scratchFolder("hands-off");
  const [root, home] = [path.join(folder, "project"), path.join(folder, "home")];
  fs.mkdirSync(home);
  for (let index = 0; index < files; index++) {
    const group = Math.floor(index / FILES_IN_A_FOLDER);
    const parent = path.join(root, "src", `p${Math.floor(group / FILES_IN_A_FOLDER)}`, `m${group}`);
    if (index % FILES_IN_A_FOLDER === 0) fs.mkdirSync(parent, { recursive: true });
    fs.writeFileSync(path.join(parent, `f${index}.ts`), `export const value${index} = ${index};\n`.repeat(10));
  }
  fs.writeFileSync(path.join(root, ".gitignore"), "node_modules/\n");
  commitAll(root);
  await sleep(SETTLING_MS);
  git(root, "status");
  return { files, root, env: { PATH: process.env.PATH, HOME: home } };
}

const appendLine = (round: number): string => `echo '// ${round}' >> src/p0/m0/f0.ts`;

/** For each project, a chat's steps that change one file in the sandbox, and the disk that takes. They take turns. */
export async function sandboxSteps(projects: Project[], rounds: number) {
  const chats = await Promise.all(projects.map(({ root, env }) => startTimedChat(root, env, true)));
  const times = projects.map((): number[] => []);
  try {
    for (let round = 0; round <= rounds; round++) {
      for (const [index, { run }] of chats.entries()) {
        const [step] = await run([appendLine(round)]);
        if (!step?.result.includes("changed: src/p0/m0/f0.ts")) throw new Error(`Not proposed: ${step?.result}`);
        times[index]!.push(step.ms);
      }
    }
  } finally {
    await Promise.all(chats.map(({ close }) => close()));
  }
  const trees = await Promise.all(
    projects.map(({ env }) => storedTrees(treesFolder(path.join(env.HOME!, ".reasonix")))),
  );
  return times.map(([first = 0, ...later], index) => ({
    first,
    step: median(later),
    bytes: trees[index]?.[0]?.bytes ?? 0,
  }));
}

async function timed<Result>(work: () => Promise<Result>): Promise<[number, Result]> {
  const start = performance.now();
  const result = await work();
  return [performance.now() - start, result];
}

/** Milliseconds until a copy is ready for a command, beside `cp -a` of the same files, and the disk that it takes. */
async function copyOnce({ root, env }: Project, round: number) {
  const stateFolder = path.join(env.HOME!, `copies-${round}`);
  const options = {
    roots: [root],
    hidden: [],
    stateFolder,
    env: { ...env, [PAIRING_VARIABLE]: process.env[PAIRING_VARIABLE] },
  };
  const { copy } = await chooseTree(stateFolder, options, false);
  const run = promisify(execFile);
  const free = async (): Promise<number> => {
    await run("sync", ["-f", root]);
    return fs.statfsSync(root).bfree * fs.statfsSync(root).bsize;
  };
  const prepare = async (): Promise<number> => {
    const runner = new TreeRunner({ ...options, copy: () => copy });
    const [ms] = await timed(() => runner.prepare(new Map(), []));
    await runner.dispose();
    return ms;
  };
  await free();
  const [plain] = await timed(() => run("cp", ["-a", path.join(root, "src"), path.join(env.HOME!, `plain-${round}`)]));
  const before = await free();
  const ours = await prepare();
  return { plain, ours, bytes: before - (await free()), again: await prepare() };
}

/** The medians of those, since a disk's speed wanders. */
export async function firstCopy(project: Project) {
  const all: Awaited<ReturnType<typeof copyOnce>>[] = [];
  for (let round = 0; round < COPIES; round++) all.push(await copyOnce(project, round));
  const usual = (key: keyof (typeof all)[0]): number => median(all.map((it) => it[key]));
  return { plain: usual("plain"), ours: usual("ours"), bytes: usual("bytes"), again: usual("again") };
}

/** Milliseconds that tracking adds to a command that changes one file, and those of `git status`, taking turns. */
export async function trackingTimes({ root, env }: Project, rounds: number) {
  const tracker = new Tracker({ roots: [root], storage: path.join(env.HOME!, "tracking"), env });
  const [tracking, status] = [[] as number[], [] as number[]];
  for (let round = 0; round <= rounds; round++) {
    const [before, command] = await timed(() => tracker.begin());
    fs.appendFileSync(path.join(root, "src/p0/m0/f0.ts"), `// ${round}\n`);
    const [after, tracked] = await timed(() => command.finish());
    if (tracked.kind !== "tracked" || tracked.changes.length !== 1) throw new Error("The change was not tracked.");
    tracking.push(before + after);
    status.push((await timed(() => promisify(execFile)("git", ["status"], { cwd: root, env })))[0]);
  }
  await tracker.dispose();
  return { first: tracking[0]!, tracking: median(tracking.slice(1)), status: median(status.slice(1)) };
}
