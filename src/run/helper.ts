import fs from "node:fs";
import path from "node:path";

/** Node's arguments for a program of ours that runs in a process of its own: its bundle, or in a checkout its source. */
export function helperArguments(bundle: string, source: string): string[] {
  const bundled = path.join(__dirname, bundle);
  return fs.existsSync(bundled) ? [bundled] : ["--import", "tsx", path.join(__dirname, source)];
}
