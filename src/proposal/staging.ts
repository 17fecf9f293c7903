// A file's new bytes wait in a spare file, which has all else of the old one, until a rename puts it in its place.
import { execFile } from "node:child_process";
import fs, { constants, type Stats } from "node:fs";
import os from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { writeBytes } from "../support/bytes";
import { errorCode, withPath } from "../support/errors";
import { pace } from "../support/pace";
import { flushAll, replaceFile } from "../support/storage";
import { lstatIfPresent, type FileState } from "../workspace/path-state";

export const OVERWRITE = constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC | (constants.O_NOFOLLOW ?? 0);

/** The arguments of one program have a limit. */
const PAIRS_AT_ONCE = 500;
const FEW_PAIRS = 4;

type Pair = [from: string, to: string];

export interface Staging {
  file: string;
  spare: string;
  state: FileState;
  /** Where a moved file stands until then. */
  movedFrom?: string;
}

/**
 * Returns the files that are ready. For any other, a rename would lose something (the owner, an access list) or cannot
 * be made, so it must be written in place.
 */
export async function stage(stagings: readonly Staging[]): Promise<Set<string>> {
  const originals = new Map<Staging, Stats | undefined>();
  const canWriteInPlace = (it: Staging): boolean => originals.get(it)?.nlink === 1 && it.movedFrom === undefined;
  const giveUp = (it: Staging, error?: unknown): void => {
    fs.rmSync(it.spare, { force: true });
    const isDenied = errorCode(error) === "EACCES" || errorCode(error) === "EPERM";
    if (error && !(isDenied && canWriteInPlace(it))) throw withPath(error, it.file);
    originals.delete(it);
  };
  const forEach = async (work: (it: Staging, original: Stats | undefined) => unknown): Promise<void> => {
    for (const [it, original] of originals)
      await pace()
        .then(() => work(it, original))
        .catch((error: unknown) => giveUp(it, error));
  };

  for (const it of stagings) {
    const found = await pace().then(() => lstatIfPresent(it.movedFrom ?? it.file));
    originals.set(it, found?.isFile() ? found : undefined);
  }
  await forEach(({ spare, state }, original) => {
    fs.closeSync(fs.openSync(spare, "wx", original ? 0o600 : (state.mode ?? 0o666) | 0o200));
  });
  const replacing = stagings.filter((it) => originals.get(it));
  const copied = await copyAttributes(replacing.map(({ file, movedFrom, spare }) => [movedFrom ?? file, spare]));
  for (const [index, it] of replacing.entries()) if (!copied[index] && canWriteInPlace(it)) giveUp(it);
  await forEach(fill);
  await flushAll([...originals.keys()].map(({ spare }) => spare));
  await forEach(setOwnerAndMode);
  return new Set([...originals.keys()].map(({ file }) => file));
}

async function fill({ spare, state }: Staging): Promise<void> {
  const { mode } = fs.lstatSync(spare);
  if ((mode & 0o200) === 0) fs.chmodSync(spare, mode | 0o200);
  const handle = fs.openSync(spare, OVERWRITE);
  await writeBytes(handle, state.bytes).finally(() => fs.closeSync(handle));
}

function setOwnerAndMode({ spare, state, movedFrom }: Staging, original: Stats | undefined): void {
  const made = fs.lstatSync(spare);
  if (original && !movedFrom && (made.uid !== original.uid || made.gid !== original.gid))
    fs.chownSync(spare, original.uid, original.gid);
  const wanted = state.mode ?? (original && original.mode & 0o7777);
  if (wanted !== undefined && (fs.statSync(spare).mode & 0o7777) !== wanted) fs.chmodSync(spare, wanted);
}

/** Gives each second file, which is made empty and private, the attributes of the first. */
export async function keepAttributes(pairs: readonly Pair[]): Promise<void> {
  // Elsewhere `cp` would copy the content too, which may hold a key.
  if (process.platform !== "linux") return;
  for (const [, kept] of pairs) await pace().then(() => replaceFile(kept, "", { flush: false }));
  const copied = await copyAttributes(pairs);
  for (const [index, [, kept]] of pairs.entries())
    await pace().then(() => (copied[index] ? fs.chmodSync(kept, 0o600) : fs.rmSync(kept, { force: true })));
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
    if (process.platform === "linux" && some.length > FEW_PAIRS && (await copyAtOnce(some, flags).catch(() => false))) {
      copied.push(...some.map(() => true));
      continue;
    }
    const output = await new Promise<string>((resolve) => {
      execFile("/bin/sh", ["-c", script, "sh", ...some.flat()], { env: {} }, (_error, stdout) => resolve(stdout));
    }).catch(() => "");
    const statuses = output.split("\n");
    copied.push(...some.map((_, index) => statuses[index] === "0"));
  }
  return copied;
}

/** One `cp` takes many files only to one folder, so it is given links to both sides. False unless all went well. */
async function copyAtOnce(pairs: readonly Pair[], flags: string): Promise<boolean> {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "reasonix-"));
  try {
    fs.mkdirSync(`${folder}/to`);
    for (const [index, [from, to]] of pairs.entries()) {
      await pace();
      fs.symlinkSync(from, `${folder}/${index}`);
      fs.symlinkSync(to, `${folder}/to/${index}`);
    }
    const args = ["--dereference", ...flags.split(" "), ...Object.keys(pairs), "to"];
    await promisify(execFile)("/bin/cp", args, { cwd: folder, env: {} });
    // Another make of `cp` may replace a link rather than write through it.
    return fs.readdirSync(`${folder}/to`, { withFileTypes: true }).every((entry) => entry.isSymbolicLink());
  } finally {
    await fs.promises.rm(folder, { recursive: true, force: true });
  }
}
