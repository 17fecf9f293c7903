// At another path, much in a copy still leads back to the original: links and junctions, editable installs, a venv's
// scripts, a CMake folder, any script with the project's path in it. Each is mended as it arrives.
import fs, { type Stats } from "node:fs";
import path from "node:path";
import { MAX_HELD_BYTES, READ_PLAINLY } from "../../../support/bytes";
import { isFolder, isWithin, look, mirrored, namesIn, realPathIfPresent } from "../../files";
import type { Relocation } from "./relocation";

/** Of dependencies and caches, which are too many to read, these are where tools record a path. */
const RECORDS_A_PATH =
  /(\.(pth|egg-link|cmake)|\/(__editable__[^/]*\.py|_[^/]*(editable|loader)[^/]*\.py|pyvenv\.cfg|\.git|\.modules\.yaml|\.pnpm-workspace-state[^/]*|package_config\.json|config|\.?bin\/[^/]+|Scripts\/[^/]+))$|\/CMakeFiles\//;
/** A venv's programs on Windows: a launcher, the line that names its Python, and an archive. */
const LAUNCHER = /#![^\0\n]+(?=\n(\r\n)?PK)/;
const SNIFFED_BYTES = 8000;
const MOST_SIBLINGS = 300;

export function isText(bytes: Buffer): boolean {
  return !bytes.subarray(0, SNIFFED_BYTES).includes(0);
}

/** Windows lets anyone make a junction, and only some a symbolic link. `like` tells whether it leads to a folder. */
export function makeLink(target: string, at: string, like = path.resolve(path.dirname(at), target)): void {
  if (process.platform !== "win32") return fs.symlinkSync(target, at);
  if (!isFolder(realPathIfPresent(like) ?? "")) return fs.symlinkSync(target, at, "file");
  try {
    fs.symlinkSync(target, at, path.isAbsolute(target) ? "junction" : "dir");
  } catch {
    fs.symlinkSync(path.resolve(path.dirname(at), target), at, "junction");
  }
}

export class Mender {
  /** The files that it has rewritten, outside bulk folders. */
  readonly mended = new Set<string>();

  /** With `earlier`, the files come from that copy, and not from the user. */
  constructor(
    private readonly relocation: Relocation,
    private readonly earlier?: Relocation,
  ) {}

  /**
   * Says whether it has rewritten `at`, which stands for `file`. That is then new, so that build tools make again what
   * they made from it, such as a program that would load the original's libraries.
   */
  mend(file: string, at: string, stats: Stats, isBulk = false): boolean {
    if (stats.isSymbolicLink()) return this.mendLink(file, at, isBulk);
    if (!stats.isFile() || stats.size > MAX_HELD_BYTES || (isBulk && !RECORDS_A_PATH.test(file))) return false;
    const isLauncher = /\/Scripts\/[^/]+\.exe$/.test(file);
    const bytes = readUnlessBinary(at, stats.size, isLauncher);
    const mended = bytes && (isLauncher ? this.mendLauncher(bytes) : this.translate(bytes));
    if (!mended || mended.equals(bytes)) return false;
    fs.rmSync(at);
    fs.writeFileSync(at, mended, { flag: "wx" });
    fs.chmodSync(at, stats.mode);
    if (!isBulk) this.mended.add(file);
    return true;
  }

  private translate(bytes: Buffer): Buffer {
    return this.relocation.relocate(this.earlier?.restore(bytes) ?? bytes);
  }

  private mendLauncher(bytes: Buffer): Buffer {
    const mendLine = (line: string): string => this.translate(Buffer.from(line, "latin1")).toString("latin1");
    return Buffer.from(bytes.toString("latin1").replace(LAUNCHER, mendLine), "latin1");
  }

  private mendLink(file: string, at: string, isBulk: boolean): boolean {
    const { relocation, earlier } = this;
    const target = fs.readlinkSync(at);
    const meant = earlier?.outward(target) ?? target;
    const next = path.resolve(path.dirname(file), meant);
    // `npm link` leads out of the project, and back in.
    const end = isBulk && !relocation.covers(next) ? realPathIfPresent(next) : undefined;
    const mended = end && relocation.covers(end) ? mirrored(relocation.files, end) : relocation.inward(meant);
    if (mended === target) return false;
    fs.rmSync(at);
    makeLink(mended, at, next);
    return true;
  }
}

function readUnlessBinary(file: string, size: number, isWanted: boolean): Buffer | undefined {
  let handle: number | undefined;
  try {
    handle = fs.openSync(file, READ_PLAINLY);
    const start = Buffer.allocUnsafe(Math.min(size, SNIFFED_BYTES));
    const head = start.subarray(0, fs.readSync(handle, start, 0, start.length, 0));
    if (!isWanted && !isText(head)) return undefined;
    return size <= SNIFFED_BYTES ? head : fs.readFileSync(handle);
  } catch {
    return undefined;
  } finally {
    if (handle !== undefined) fs.closeSync(handle);
  }
}

/**
 * Links what lies beside the copied folders into the mirror, so that `../shared` and a parent's node_modules are found.
 * Not on Windows, where some tools that delete a folder follow the junctions in it.
 */
export function linkSiblings(files: string, above: readonly string[], hidden: readonly string[]): void {
  for (const folder of process.platform === "win32" ? [] : above) {
    const names = namesIn(folder);
    for (const name of names.length > MOST_SIBLINGS ? [] : names) {
      const file = `${folder}/${name}`;
      if (name === ".git" || look(files + file) || hidden.some((it) => isWithin(file, it))) continue;
      fs.symlinkSync(file, files + file);
    }
  }
}
