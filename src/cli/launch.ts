#!/usr/bin/env node
// Compiling the CLI would take a third of its start. So each subcommand's first run stores what V8 compiled for it, as
// Node itself can only from version 22 on.
import fs from "node:fs";
import path from "node:path";
import vm from "node:vm";
import { defaultHome, ownPath } from "../support/home";
import { readIfPresent, replaceFile } from "../support/storage";

type Main = (load: NodeJS.Require, file: string, folder: string) => void;

const filename = path.join(__dirname, "cli-main.js");
const folder = process.env.NODE_COMPILE_CACHE ?? ownPath(defaultHome(), "compiled");
const file = path.join(folder, `${/^(run|task|code|chat)$/.exec(process.argv[2] ?? "")?.[0] ?? "other"}.v8`);
// V8 checks its own version, but of the source only the length.
const { ino, ctimeMs } = fs.statSync(filename);
const mark = Buffer.from(`${ino} ${ctimeMs}`.padEnd(64));

/** It is only ever a gain, so a home that cannot be used is no failure. */
function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

const stored = attempt(() => readIfPresent(file));
const cachedData = stored?.subarray(0, mark.length).equals(mark) ? stored.subarray(mark.length) : undefined;
const script = new vm.Script(fs.readFileSync(filename, "latin1"), { filename, cachedData });
if (script.cachedDataRejected !== false) {
  const store = (): void => replaceFile(file, Buffer.concat([mark, script.createCachedData()]));
  // A run that has stored nothing else, such as --help, leaves no folder behind.
  process.once("exit", (status) => status === 0 && fs.existsSync(path.dirname(folder)) && attempt(store));
}
(script.runInThisContext() as Main)(require, filename, __dirname);
