// What is stored about a project is named for its path. A folder that is renamed, or moved on its disk, keeps its
// number and its time of birth, so those say where it stood before.
import fs from "node:fs";
import path from "node:path";
import { ownPath, projectHash } from "../support/home";
import { parseJson } from "../support/json";
import { realSpelling } from "../support/project";
import { ensureFolder, readIfPresent } from "../support/storage";
import { isObject } from "../support/user-files";

const FORMAT = 1;

/** The real paths that this folder has had, the latest first. Where it has just moved, its chats follow it. */
export function pathsOf(home: string, root: string): string[] {
  const real = realSpelling(root);
  try {
    const { ino, birthtimeNs } = fs.statSync(real, { bigint: true });
    // A number alone is given out again.
    if (birthtimeNs === 0n) return [real];
    const file = ownPath(home, "folders", `${ino}-${birthtimeNs}.json`);
    const stored = parseJson(readIfPresent(file)?.toString() ?? "");
    if (isObject(stored) && stored.format !== FORMAT) return [real];
    const known = isObject(stored) && Array.isArray(stored.paths) ? stored.paths.map(String) : [];
    const [last] = known;
    if (last === real) return known;
    // The same folder may be mounted twice, and another project at the old path has the chats of that path.
    if (last !== undefined && fs.existsSync(last) && realSpelling(last) !== real) return [real];
    if (last !== undefined)
      moveChats(ownPath(home, "chats", projectHash(last)), ownPath(home, "chats", projectHash(real)));
    const paths = [...new Set([real, ...known])];
    ensureFolder(path.dirname(file));
    fs.writeFileSync(file, JSON.stringify({ format: FORMAT, paths }), { mode: 0o600 });
    return paths;
  } catch {
    return [real];
  }
}

/** A chat whose name is taken stays where it is, with all that stands beside it. */
function moveChats(from: string, to: string): void {
  if (!fs.existsSync(from)) return;
  ensureFolder(to);
  const chatOf = (entry: string): string => entry.split(".")[0] ?? "";
  const taken = new Set(fs.readdirSync(to).map(chatOf));
  for (const entry of fs.readdirSync(from))
    if (!taken.has(chatOf(entry))) fs.renameSync(path.join(from, entry), path.join(to, entry));
}
