import fs from "node:fs";
import path from "node:path";
import { scratchFolder, writeFiles } from "./scratch";

export function scratchHome(files: Record<string, string | Buffer> = {}): string {
  const home = path.join(scratchFolder(), ".reasonix");
  writeFiles(home, files);
  return home;
}

/** Skips the test where the shared samples are absent. */
export function shared(test: Mocha.Context, name: string): string {
  const folder = path.resolve(__dirname, "../../../shared", name);
  if (fs.existsSync(folder)) return folder;
  console.log(`Skipped "${test.test?.title}": ../shared/${name} is absent.`);
  return test.skip();
}
