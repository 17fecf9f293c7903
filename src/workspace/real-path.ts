import fs from "node:fs";
import path from "node:path";
import { errorCode, isMissing } from "../support/errors";

const MAX_LINK_HOPS = 40;

/** With every link followed. Also for a file that does not exist yet, and for a link that leads nowhere. */
export function realPath(file: string): string {
  return onDriveOf(file, follow(file, 0));
}

/** Rejects where nothing is there. */
export async function existingRealPath(file: string): Promise<string> {
  return onDriveOf(file, await fs.promises.realpath(file).catch((error: unknown) => byLinks(file, error)));
}

/**
 * The system and git name a file on a mapped drive by its network share, which VS Code refuses to read or write. This
 * spells `real` with the drive letter of `opened` again.
 */
export function onDriveOf(opened: string, real: string): string {
  const drive = real.startsWith("\\\\") ? /^[a-z]:/i.exec(opened)?.[0].toUpperCase() : undefined;
  if (drive === undefined) return real;
  const below = path.relative(resolved(`${drive}\\`), real);
  return path.isAbsolute(below) || below.split("\\")[0] === ".." ? real : `${drive}\\${below}`;
}

export function linkTarget(file: string): string | undefined {
  try {
    return fs.readlinkSync(file);
  } catch {
    return undefined;
  }
}

function resolved(file: string): string {
  try {
    return fs.realpathSync.native(file);
  } catch (error) {
    return byLinks(file, error);
  }
}

/** Windows cannot name a file on a RAM disk or on some encrypted drives (nodejs/node#6861). Node can follow its links. */
function byLinks(file: string, error: unknown): string {
  // That would leave a short name such as ENV~1 as it is, and hide what it stands for.
  if (errorCode(error) !== "EISDIR" || /~\d/.test(file)) throw error;
  return fs.realpathSync(file);
}

function follow(file: string, hops: number): string {
  try {
    return resolved(file);
  } catch (error) {
    if (!isMissing(error)) throw error;
    if (path.dirname(file) === file) return file;
    const folder = follow(path.dirname(file), hops);
    const target = linkTarget(file);
    if (target === undefined) return path.join(folder, path.basename(file));
    if (hops >= MAX_LINK_HOPS) throw error;
    return follow(path.resolve(onDriveOf(file, folder), target), hops + 1);
  }
}
