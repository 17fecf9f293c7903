// Runs before `npm ci`, so it imports only Node's own modules.
import { spawn } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const ROOT = path.resolve(path.dirname(fileURLToPath(import.meta.url)), "../..");
export const TOOLS = path.join(ROOT, ".tools");
export const MOCHA = path.join(ROOT, "node_modules/mocha/bin/mocha.js");
export const WINDOWS = process.platform === "win32";

export function onPath(name) {
  const endings = WINDOWS ? [".exe", ".cmd"] : [""];
  return (process.env.PATH ?? "")
    .split(path.delimiter)
    .flatMap((folder) => endings.map((ending) => path.resolve(folder, name + ending)))
    .find((file) => fs.existsSync(file) && fs.statSync(file).isFile());
}

/** Like `spawn`, but it also starts the .cmd files of Windows, which only a shell can. */
export function launch(program, args, options) {
  if (!program.endsWith(".cmd")) return spawn(program, args, options);
  return spawn([program, ...args].map((word) => `"${word}"`).join(" "), { ...options, shell: true });
}

/** Resolves to the exit status and the output, which is also shown unless `quiet`. */
export function attempt(program, args, { quiet = false, ...options } = {}) {
  return new Promise((resolve) => {
    const child = launch(program, args, { cwd: ROOT, stdio: ["ignore", "pipe", "pipe"], ...options });
    let output = "";
    for (const name of ["stdout", "stderr"]) {
      child[name].setEncoding("utf8").on("data", (text) => {
        output += text;
        if (!quiet) process[name].write(text);
      });
    }
    child.on("error", (error) => resolve({ status: 1, output: error.message }));
    child.on("close", (status) => resolve({ status: status ?? 1, output }));
  });
}

export async function run(program, args, options) {
  const { status, output } = await attempt(program, args, options);
  if (status === 0) return output;
  throw new Error(`${path.basename(program)} ${args.join(" ")} failed:\n${output.slice(-4000).trim()}`);
}

/** Shows what is appended to a file, until the returned function is called. */
export function follow(file) {
  let shown = 0;
  const show = () => {
    const bytes = fs.readFileSync(file);
    process.stdout.write(bytes.subarray(shown));
    shown = bytes.length;
  };
  fs.writeFileSync(file, "");
  const timer = setInterval(show, 200);
  return () => {
    clearInterval(timer);
    show();
  };
}

/** The program and arguments that run npm. */
export function npm(...args) {
  const cli = process.env.npm_execpath;
  return cli?.endsWith("npm-cli.js") ? [process.execPath, [cli, ...args]] : [onPath("npm") ?? "npm", args];
}

/** Polls `probe` until it gives something truthy, and returns that. */
export async function until(what, probe, timeout = 90_000) {
  for (const deadline = Date.now() + timeout; Date.now() < deadline; await sleep(50)) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

const cleanUps = new Set();

/** Runs `cleanUp` when the process ends, also by a signal, or earlier through the returned function. */
export function atExit(cleanUp) {
  if (cleanUps.size === 0) {
    cleanUps.add(() => {});
    process.once("exit", () => [...cleanUps].reverse().forEach((pending) => pending()));
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
      process.once(signal, () => process.exit(128 + os.constants.signals[signal]));
    }
  }
  cleanUps.add(cleanUp);
  return () => void (cleanUps.delete(cleanUp) && cleanUp());
}

export function scratchFolder(prefix, parent = os.tmpdir()) {
  fs.mkdirSync(parent, { recursive: true });
  const folder = fs.realpathSync.native(fs.mkdtempSync(path.join(parent, `${prefix}-`)));
  return { folder, remove: atExit(() => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 10 })) };
}

export function writeFiles(folder, files) {
  fs.mkdirSync(folder, { recursive: true });
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), content);
  }
}

/** This process's environment with another home, and without the user's key, settings or running editor. */
export function scratchEnvironment(home) {
  const personal = /^(DEEPSEEK_|REASONIX_(?!PAIR_)|VSCODE_|ELECTRON_|XDG_(CONFIG|DATA|CACHE|STATE)_HOME$)/;
  const kept = Object.entries(process.env).filter(([name]) => !personal.test(name));
  // A terminal's shell would write its history there as it ends, while the home is being removed.
  return { ...Object.fromEntries(kept), HOME: home, USERPROFILE: home, HISTFILE: "" };
}

/** The test files under a folder that a filter names, or else whose names hold it; all of them without a filter. */
export function testFiles(folder, filters) {
  const names = fs
    .readdirSync(path.join(ROOT, folder), { recursive: true })
    .filter((name) => name.endsWith(".test.ts"));
  const matching = (filter) => (names.includes(filter) ? filter : names.filter((name) => name.includes(filter)));
  const chosen = filters.length === 0 ? names : filters.flatMap((filter) => matching(path.basename(filter)));
  const files = [...new Set(chosen)].map((name) => path.join(ROOT, folder, name));
  if (files.length === 0) throw new Error(`No test in ${folder} matches ${filters.join(", ") || "*.test.ts"}.`);
  return files.sort();
}

/** Runs a command's `main`, which gives the exit status, and reports an error without a stack. */
export function command(main) {
  main().then(
    // A pipe may not have taken all of the output yet.
    (status) => process.stdout.write("", () => process.exit(status)),
    (error) => {
      console.error(error.message);
      process.exit(1);
    },
  );
}
