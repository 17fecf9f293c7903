import fs from "node:fs";
import path from "node:path";

/** The bytes of each file under a home, by path. Links are not followed, and the app may be removing files meanwhile. */
export function storedFiles(folder: string, found = new Map<string, string>()): Map<string, string> {
  const unlessGone = <Result>(read: () => Result): Result | undefined => {
    try {
      return read();
    } catch (error) {
      if (error.code === "ENOENT" || error.code === "EACCES") return undefined;
      throw error;
    }
  };
  for (const entry of unlessGone(() => fs.readdirSync(folder, { withFileTypes: true })) ?? []) {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory()) storedFiles(file, found);
    else if (entry.isFile()) found.set(file, unlessGone(() => fs.readFileSync(file, "latin1")) ?? "");
  }
  return found;
}
