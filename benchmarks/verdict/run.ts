// npm run bench -- verdict [--files 1000,100000] [--rounds 5]
// What a verdict adds to a turn, beside proving the same change by hand.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { parseArgs } from "node:util";
import { generateProject, type Project } from "../hands-off/overhead";
import { startTimedChat } from "../hands-off/timed-chat";
import { git } from "../hands-off/trees";
import { median, printTable } from "../support/report";

const { values } = parseArgs({
  options: { files: { type: "string", default: "1000,100000" }, rounds: { type: "string", default: "5" } },
  strict: false,
});
const CHECK = "npm test";
const FILES = {
  "package.json": JSON.stringify({ scripts: { test: "node --test test/value.test.js" } }),
  "value.js": "module.exports = 0;\n",
  "test/.keep": "",
};

function testFor(value: number): string {
  return `require("node:test")("is ${value}", () => require("node:assert").equal(require("../value"), ${value}));\n`;
}

async function timed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The check with the change, and again with only its test, on the real files. */
async function byHand({ root, env }: Project): Promise<number> {
  const write = (name: string, text: string): void => fs.writeFileSync(path.join(root, name), text);
  const passes = (): boolean => spawnSync("bash", ["-c", CHECK], { cwd: root, env }).status === 0;
  write("test/value.test.js", testFor(-1));
  const ms = await timed(() => {
    write("value.js", "module.exports = -1;\n");
    const withChange = passes();
    write("value.js", FILES["value.js"]);
    if (!withChange || passes()) throw new Error("By hand, the change was not proven.");
  });
  fs.rmSync(path.join(root, "test/value.test.js"));
  return ms;
}

async function measure(files: number, rounds: number): Promise<(string | number)[]> {
  const project = await generateProject(files);
  const { root, env } = project;
  fs.mkdirSync(path.join(root, "test"));
  for (const [name, text] of Object.entries(FILES)) fs.writeFileSync(path.join(root, name), text);
  git(root, "add", "-A");
  git(root, "commit", "-qm", "Add a check");
  const { chat, run, close } = await startTimedChat(root, env, true, { checkTimeoutSeconds: 600 });
  const [hand, verdicts, looks] = [[], [], []] as [number[], number[], number[]];
  let longestTask = 0;
  try {
    for (let round = 1; round <= rounds + 1; round++) {
      hand.push(await byHand(project));
      await run([`echo 'module.exports = ${round};' > value.js; echo '${testFor(round).trim()}' > test/value.test.js`]);
      if (chat.state().busy) throw new Error("The checks held the chat up.");
      const delay = monitorEventLoopDelay({ resolution: 1 });
      delay.enable();
      verdicts.push(await timed(() => chat.query({ kind: "verdict", wait: true })));
      delay.disable();
      longestTask = Math.max(longestTask, delay.max / 1e6);
      if (chat.state().verdict?.kind !== "proven") throw new Error(JSON.stringify(chat.state().verdict));
      looks.push(await timed(() => chat.query({ kind: "verdict" })));
      await chat.decide({ kind: "discard" });
    }
  } finally {
    await close();
  }
  const [own, verdict, look] = [hand, verdicts, looks].map((times) => median(times.slice(1))) as [
    number,
    number,
    number,
  ];
  return [
    files,
    ...[own, verdict].map(Math.round),
    `${(verdict / own).toFixed(2)}×`,
    ...[verdicts[0]!, look, longestTask].map(Math.round),
  ];
}

async function main(): Promise<void> {
  if (process.platform !== "linux") return console.log("Skipped: it needs the sandbox.");
  const rows = [];
  for (const files of String(values.files).split(",")) rows.push(await measure(Number(files), Number(values.rounds)));
  console.log(`${CHECK}, with a change and without it. Medians of ${values.rounds} rounds, in ms.\n`);
  printTable(
    [
      "Files",
      "By hand",
      "From the turn's end to Proven",
      "Ratio",
      "A chat's first",
      "Is it still current?",
      "Longest task",
    ],
    rows,
  );
}

void main();
