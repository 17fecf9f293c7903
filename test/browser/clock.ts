import fs from "node:fs";
import path from "node:path";
import { scratchFolder } from "../harness/system.mjs";

// VS Code keeps NODE_OPTIONS from its extension host, so the server hands this script on when it forks one.
const PRELOAD = `
const { readFileSync } = require("node:fs");
const processes = require("node:child_process");
const [now, fork] = [Date.now, processes.fork];
if (process.argv.includes("--type=extensionHost")) {
  // The library that locks files asks the time whenever one is closed.
  let [shift, isReading] = [0, false];
  Date.now = () => {
    if (isReading) return now() + shift;
    isReading = true;
    shift = Number(readFileSync(__dirname + "/shift", "utf8"));
    isReading = false;
    return now() + shift;
  };
} else {
  processes.fork = (file, args, options = {}) =>
    fork(file, args, { ...options, execArgv: [...(options.execArgv ?? process.execArgv), "-r", __filename] });
  require("node:module").syncBuiltinESMExports();
}`;

/** A clock for the extension host, given its `env`, and for the simulator. It runs on from where it is set. */
export function settableClock() {
  const { folder } = scratchFolder("clock");
  const [script, file] = [path.join(folder, "clock.cjs"), path.join(folder, "shift")];
  let shift = 0;
  function set(time: number): void {
    shift = time - Date.now();
    fs.writeFileSync(`${file}.new`, String(shift));
    fs.renameSync(`${file}.new`, file);
  }
  fs.writeFileSync(script, PRELOAD);
  set(Date.now());
  return { env: { NODE_OPTIONS: `-r "${script}"` }, now: () => Date.now() + shift, set };
}
