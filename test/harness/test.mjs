// npm test -- [LAYER...] [--all]
// Sets everything up, then runs every layer, also after one has failed. Layers are cut into jobs that run side by side,
// since most of them spend part of their time waiting. A job's output is printed whole when it ends.
// Without --all, the longest tests are left out, so that a fresh machine with two cores is done within 15 minutes.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";
import { buildExtension } from "./build.mjs";
import { preinstallExtension } from "./code-server.mjs";
import { ensureChromium, ensureCodeServer, ensurePackages } from "./install.mjs";
import { ensureBubblewrap, ensureShells } from "./packages.mjs";
import {
  attempt,
  command,
  MOCHA,
  npm,
  onPath,
  scratchEnvironment,
  scratchFolder,
  testFiles,
  WINDOWS,
} from "./system.mjs";
import { tally } from "./tally.mjs";
import { CAN_RUN_WINE } from "./wine.mjs";

const MOCHA_LAYERS = ["build", "unit", "host", "browser", "windows"];
const LAYERS = ["lint", "typecheck", ...MOCHA_LAYERS];
/** Node for Windows comes from conda-forge. */
const USUAL_LAYERS = LAYERS.filter((layer) => layer !== "windows" || WINDOWS || (CAN_RUN_WINE && onPath("micromamba")));
const JOBS_AT_ONCE = Number(process.env.REASONIX_PAIR_JOBS) || Math.min(os.availableParallelism() + 1, 6);
/** A process grows with each test, and starts programs the more slowly the larger it is. */
const UNIT_SHARDS = 10;
/** Of a job that failed, so that the end of a long log says why. */
const REPEATED_CHARACTERS = 3000;

function once(work) {
  let result;
  return () => (result ??= work());
}

const build = once(buildExtension);
const prepareBrowser = once(async () => {
  await build();
  await ensureCodeServer();
  await ensureChromium();
  await preinstallExtension();
});

function script(name, ...args) {
  return attempt(...npm("run", "--silent", "--no-update-notifier", name, "--", ...args), { quiet: true });
}

const harness = (name, ...args) => attempt(process.execPath, [`test/harness/${name}.mjs`, ...args], { quiet: true });

function unitJobs() {
  const files = testFiles("test/unit", []);
  return Array.from({ length: UNIT_SHARDS }, (_, shard) => ({
    layer: "unit",
    part: `${shard + 1} of ${UNIT_SHARDS}`,
    async run() {
      // Without a build, only the tests that need one fail.
      await build().catch(() => {});
      // The editor layers make their own scratch homes, and need the real one's settings to install their tools.
      const env = scratchEnvironment(scratchFolder("pair-home").folder);
      const share = files.filter((_file, index) => index % UNIT_SHARDS === shard);
      return attempt(process.execPath, [MOCHA, ...share], { env, quiet: true });
    },
  }));
}

/** With its parts, which are in a folder of its name. */
function sizeOfTest(file) {
  const folder = file.replace(/\.test\.ts$/, "");
  const parts = fs.existsSync(folder) ? fs.readdirSync(folder).map((name) => path.join(folder, name)) : [];
  return [file, ...parts].reduce((sum, part) => sum + fs.statSync(part).size, 0);
}

function browserJobs() {
  const longestFirst = testFiles("test/browser", []).sort((a, b) => sizeOfTest(b) - sizeOfTest(a));
  return longestFirst.map((file) => ({
    layer: "browser",
    part: path.basename(file),
    run: () => prepareBrowser().then(() => harness("browser", path.basename(file))),
  }));
}

/** Two jobs with an editor for each without, since editors slow one another down more than other jobs do. */
function mixed(plain, editors) {
  return [
    ...plain.flatMap((job, index) => [job, ...editors.slice(2 * index, 2 * index + 2)]),
    ...editors.slice(2 * plain.length),
  ];
}

/** In the order of starting: first what can run while the editor is installed, and the shortest last. */
function jobsFor(layers, all) {
  const plain = (layer) => ({ layer, run: () => script(layer) });
  // The host layer installs what it lacks, which must not happen twice at once.
  const beforeHost = () => (layers.includes("browser") ? prepareBrowser().catch(() => {}) : build());
  const host = { layer: "host", run: () => beforeHost().then(() => harness("host")) };
  // It waits too, since two runs of apt-get would meet.
  const windows = {
    layer: "windows",
    run: () => beforeHost().then(() => harness("windows", ...(all ? [] : ["--quick"]))),
  };
  // Packing runs the real build. The install from git sets up a second checkout.
  const packed = { layer: "build", run: () => script("test:install", ...(all ? [] : ["--grep", "tarball"])) };
  const [first, second, ...others] = unitJobs();
  const middle = mixed(others, browserJobs());
  const jobs = [first, second, host, windows, ...middle, packed, plain("lint"), plain("typecheck")];
  return jobs.filter(({ layer }) => layers.includes(layer));
}

async function runJob({ layer, part, run }) {
  const title = part ? `${layer}, ${part}` : layer;
  console.log(`Started: ${title}`);
  const started = Date.now();
  const result = await run().catch((error) => ({ status: 1, output: error.message }));
  const seconds = Math.round((Date.now() - started) / 1000);
  console.log(`\n== ${title} (${seconds} s) ==\n${result.output.trimEnd()}\n`);
  const end = result.output.trimEnd().slice(-REPEATED_CHARACTERS);
  return { layer, title, seconds, end, ...tally(result, { isMocha: MOCHA_LAYERS.includes(layer) }) };
}

const total = (results, key) => results.reduce((sum, result) => sum + result[key], 0);

function describe(results) {
  return `${total(results, "passed")} passed, ${total(results, "failed")} failed`;
}

function printTally(results) {
  for (const { title, end } of results.filter(({ failed }) => failed > 0))
    console.log(`== Failed: ${title} ==\n${end}\n`);
  for (const layer of LAYERS) {
    const own = results.filter((result) => result.layer === layer);
    const skipped = total(own, "skipped") > 0 ? `, ${total(own, "skipped")} skipped` : "";
    const counts = `${describe(own)}${skipped} (${total(own, "seconds")} s)`;
    console.log(`${layer.padEnd(10)} ${own.length > 0 ? counts : "not run"}`);
  }
  console.log(`\n${describe(results)}`);
}

command(async () => {
  const { values, positionals } = parseArgs({ options: { all: { type: "boolean" } }, allowPositionals: true });
  const layers = positionals.length > 0 ? positionals : USUAL_LAYERS;
  const unknown = layers.find((layer) => !LAYERS.includes(layer));
  if (unknown) throw new Error(`There is no layer "${unknown}". Choose from: ${LAYERS.join(", ")}.`);
  if (!values.all) process.env.REASONIX_PAIR_QUICK = "1";
  await Promise.all([ensurePackages(), ensureBubblewrap().then(() => layers.includes("unit") && ensureShells())]);

  const waiting = jobsFor(layers, values.all);
  const results = [];
  const work = async () => {
    while (waiting.length > 0) results.push(await runJob(waiting.shift()));
  };
  await Promise.all(Array.from({ length: Math.max(1, JOBS_AT_ONCE) }, work));
  printTally(results);
  return total(results, "failed") === 0 ? 0 : 1;
});
