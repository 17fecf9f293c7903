// A file's new bytes wait in a spare file, which has all else of the old one, until a rename puts it in its place.
import { execFile } from "node:child_process";
import { constants, type Stats } from "node:fs";
import fs from "node:fs/promises";
import { chunksOf, type Bytes } from "../support/bytes";
import { errorCode, withPath } from "../support/errors";
import { pace } from "../support/pace";
import { replaceFile } from "../support/storage";
import { lstatIfPresent } from "../workspace/path-state";

export const OVERWRITE = constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC | (constants.O_NOFOLLOW ?? 0);

/** The arguments of one program have a limit. */
const PAIRS_AT_ONCE = 500;

type Pair = [from: string, to: string];

export interface Staging {
  file: string;
  spare: string;
  bytes: Bytes;
  mode?: number;
  /** Where a moved file stands until then. */
  movedFrom?: string;
}

/**
 * Returns the files that are ready. For any other, a rename would lose something (the owner, an access list) or cannot
 * be made, so it must be written in place.
 */
export async function stage(stagings: readonly Staging[]): Promise<Set<string>> {
  const originals = new Map<Staging, Stats | undefined>();
  const ready = new Set<string>();
  const canWriteInPlace = (it: Staging): boolean => originals.get(it)?.nlink === 1 && it.movedFrom === undefined;
  const giveUp = async (it: Staging, error?: unknown): Promise<void> => {
    await fs.rm(it.spare, { force: true });
    const isDenied = errorCode(error) === "EACCES" || errorCode(error) === "EPERM";
    if (error && !(isDenied && canWriteInPlace(it))) throw withPath(error, it.file);
    originals.delete(it);
  };

  for (const it of stagings) {
    const found = await lstatIfPresent(it.movedFrom ?? it.file);
    originals.set(it, found?.isFile() ? found : undefined);
    const mode = found?.isFile() ? 0o600 : (it.mode ?? 0o666) | 0o200;
    await fs.writeFile(it.spare, "", { flag: "wx", mode }).catch((error: unknown) => giveUp(it, error));
  }
  const replacing = stagings.filter((it) => originals.get(it));
  const copied = await copyAttributes(replacing.map(({ file, movedFrom, spare }) => [movedFrom ?? file, spare]));
  for (const [index, it] of replacing.entries()) if (!copied[index] && canWriteInPlace(it)) await giveUp(it);
  for (const [it, original] of originals) {
    await fill(it, original).then(
      () => ready.add(it.file),
      (error: unknown) => giveUp(it, error),
    );
  }
  return ready;
}

async function fill({ spare, bytes, mode, movedFrom }: Staging, original: Stats | undefined): Promise<void> {
  const made = await fs.lstat(spare);
  if ((made.mode & 0o200) === 0) await fs.chmod(spare, made.mode | 0o200);
  await fs.writeFile(spare, chunksOf(bytes), { flag: OVERWRITE, flush: true });
  if (original && !movedFrom && (made.uid !== original.uid || made.gid !== original.gid))
    await fs.chown(spare, original.uid, original.gid);
  const wanted = mode ?? (original && original.mode & 0o7777);
  if (wanted !== undefined && ((await fs.stat(spare)).mode & 0o7777) !== wanted) await fs.chmod(spare, wanted);
}

/** Gives each second file, which is made empty and private, the attributes of the first. */
export async function keepAttributes(pairs: readonly Pair[]): Promise<void> {
  // Elsewhere `cp` would copy the content too, which may hold a key.
  if (process.platform !== "linux") return;
  for (const [, kept] of pairs) await pace().then(() => replaceFile(kept, "", { flush: false }));
  const copied = await copyAttributes(pairs);
  for (const [index, [, kept]] of pairs.entries())
    await (copied[index] ? fs.chmod(kept, 0o600) : fs.rm(kept, { force: true }));
}

/** Node can read neither an access list nor extended attributes, so `cp` carries them over. Says for each if it did. */
async function copyAttributes(pairs: readonly Pair[]): Promise<boolean[]> {
  if (process.platform === "win32") return [];
  const flags = process.platform === "linux" ? "--attributes-only --preserve=mode,xattr" : "-p";
  // One shell for many, since starting a program from a process as large as ours is slow.
  const script = `while [ $# -gt 0 ]; do /bin/cp ${flags} "$1" "$2"; echo $?; shift 2; done`;
  const copied: boolean[] = [];
  for (let start = 0; start < pairs.length; start += PAIRS_AT_ONCE) {
    const some = pairs.slice(start, start + PAIRS_AT_ONCE);
    const output = await new Promise<string>((resolve) => {
      execFile("/bin/sh", ["-c", script, "sh", ...some.flat()], { env: {} }, (_error, stdout) => resolve(stdout));
    }).catch(() => "");
    const statuses = output.split("\n");
    copied.push(...some.map((_, index) => statuses[index] === "0"));
  }
  return copied;
}
