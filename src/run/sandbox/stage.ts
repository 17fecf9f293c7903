import fs from "node:fs";
import path from "node:path";
import { t } from "../../support/l10n";
import { RunnerError } from "../runner";
import { diagnose, THIS_MACHINE } from "./failure";
import type { Layout, Piece } from "./layout";
import type { Holder, Namespaces } from "./namespaces";
import { entryIn, foldersAbove, isFolder, isWithin, look, makeFolderIn, namesIn, unlock } from "./trees";

const LARGEST_COPY = { project: 16 * 2 ** 20, other: 2 ** 18 };

/** The trees that lie over the disk, topmost first. */
export interface Trees {
  layer: string;
  jobs: readonly string[];
  output: string;
}

interface Mounted extends Piece {
  /** Mount points, from the stage's folder: the piece with the command's writes, and without them. */
  after: string;
  before: string;
}

/** One command's overlays. Its writes land in the tree `upper`. */
export class Stage {
  readonly upper: string;
  readonly plain: string[];
  /** Deepest first. */
  pieces: Mounted[] = [];
  private mounted: Holder | undefined;
  private readonly table = ["tmpfs m tmpfs mode=700", "tmpfs m/empty tmpfs X-mount.mkdir"];
  private names = 0;

  constructor(
    readonly folder: string,
    readonly layout: Layout,
  ) {
    this.upper = path.join(folder, "upper");
    this.plain = [...layout.plain];
  }

  async mount(namespaces: Namespaces, trees: Trees, hidden: readonly string[]): Promise<void> {
    for (const folder of [this.upper, path.join(this.folder, "m")]) fs.mkdirSync(folder);
    const isDeleted = ({ folder }: Piece): boolean =>
      [...foldersAbove(folder), folder].some((each) => entryIn(trees.layer, each)?.isDirectory() === false);
    // A piece's upper folder lies within that of the piece around it, which the kernel minds only in the other order.
    this.pieces = this.layout.pieces
      .filter((piece) => !isDeleted(piece))
      .sort((a, b) => b.folder.length - a.folder.length)
      .map((piece) => this.plan(piece, trees, hidden));
    fs.writeFileSync(path.join(this.folder, "fstab"), `${this.table.join("\n")}\n`);
    this.mounted = await namespaces.mount(this.folder);
    if (this.holder.complete) return;

    const bare = look(this.reach("m"))?.dev;
    const failed = this.pieces.filter(({ after }) => (look(this.reach(after))?.dev ?? bare) === bare);
    const needed = failed.find(({ folder, zone }) => zone && (zone.folder === folder || entryIn(trees.layer, folder)));
    if (needed) {
      const said = (await this.holder.said()).replace(/^mount: \S+: /, "");
      throw new RunnerError(diagnose("overlay", `${needed.folder}: ${said}`, THIS_MACHINE));
    }
    this.pieces = this.pieces.filter((piece) => !failed.includes(piece));
    this.plain.push(...failed.map(({ folder }) => folder));
  }

  get holder(): Holder {
    if (!this.mounted?.isAlive()) throw new Error(t("The sandbox was ended from outside. Run the command again."));
    return this.mounted;
  }

  async unmount(): Promise<void> {
    await this.mounted?.release();
  }

  /** Where the holder, and so bubblewrap, finds a path. */
  source(file: string): string {
    const piece = this.pieceOf(file);
    return piece ? path.join(this.folder, piece.after, file.slice(piece.folder.length)) : file;
  }

  /** Where this process finds a path as the command sees it, or as it did before it wrote anything. */
  view(when: "before" | "after", file: string): string {
    const piece = this.pieceOf(file);
    return piece ? this.reach(piece[when]) + file.slice(piece.folder.length) : file;
  }

  pieceOf(file: string): Mounted | undefined {
    return this.pieces.find(({ folder }) => isWithin(folder, file));
  }

  /** The names that the command wrote in a folder of `upper`, whatever permissions it left on it. */
  writtenIn(folder: string): string[] {
    const stats = look(this.upper + folder);
    if (!stats?.isDirectory()) return [];
    // Through the overlay, which has its own copy of the mode.
    unlock(this.view("after", folder), stats);
    return namesIn(this.upper + folder);
  }

  /**
   * Whether a folder was deleted and made again. The kernel marks that with an attribute that Node cannot read, so this
   * looks whether the entries that the command did not write are still there.
   */
  wasReplaced(folder: string): boolean {
    if (this.pieces.some((piece) => isWithin(folder, piece.folder))) return false;
    const written = new Set(this.writtenIn(folder));
    const isUntouched = (name: string): boolean => !written.has(name);
    const remains = (name: string): boolean => !!look(this.view("after", path.join(folder, name)));
    if (firstNames(folder).some((name) => isUntouched(name) && remains(name))) return false;
    const untouched = namesIn(this.view("before", folder)).filter(isUntouched);
    return untouched.length > 0 && !untouched.some(remains);
  }

  private reach(point: string): string {
    return `/proc/${this.holder.pid}/cwd/${point}`;
  }

  private plan(piece: Piece, trees: Trees, hidden: readonly string[]): Mounted {
    const { folder, zone, standIn } = piece;
    let disk = standIn ? this.copy(standIn, zone?.kind === "project", hidden) : this.alias(folder);
    if (!zone) {
      const point = this.overlay(["m/empty", disk]);
      return { ...piece, before: point, after: point };
    }
    // One lower layer may not lie within another, as our trees do in the home. An overlay between them parts the two.
    if (!standIn && isWithin(folder, this.folder)) disk = this.overlay(["m/empty", disk]);
    makeFolderIn(trees.output, folder);
    const above = zone.kind === "git" ? [] : [trees.layer, ...trees.jobs, trees.output];
    const present = above.filter((tree) => entryIn(tree, folder)?.isDirectory());
    const lower = [...present.map((tree) => this.alias(tree + folder)), disk];
    const work = String(++this.names);
    fs.mkdirSync(path.join(this.folder, work));
    // Without `volatile`, unmounting would sync the whole disk.
    const writes = `,upperdir=${this.alias(makeFolderIn(this.upper, folder))},workdir=${work},volatile`;
    const after = this.overlay(lower, writes);
    return { ...piece, after, before: lower.length > 1 ? this.overlay(lower) : disk };
  }

  private overlay(lower: readonly string[], more = ""): string {
    const point = `m/${++this.names}`;
    this.table.push(`overlay ${point} overlay X-mount.mkdir,userxattr,index=off,lowerdir=${lower.join(":")}${more}`);
    return point;
  }

  /** A short name for a folder, whose own may hold the commas, colons and spaces that mount options cannot. */
  private alias(folder: string): string {
    const name = String(++this.names);
    fs.symlinkSync(folder, path.join(this.folder, name));
    return name;
  }

  private copy(entries: readonly string[], isProject: boolean, hidden: readonly string[]): string {
    const name = String(++this.names);
    fs.mkdirSync(path.join(this.folder, name));
    for (const file of entries) {
      const copy = path.join(this.folder, name, path.basename(file));
      const stats = look(file);
      if (stats?.isDirectory()) fs.mkdirSync(copy);
      else if (stats?.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(file), copy);
      else if (stats?.isFile()) {
        const isSmall = stats.size <= LARGEST_COPY[isProject ? "project" : "other"];
        if (isSmall && !hidden.includes(file) && tryCopy(file, copy)) {
          fs.utimesSync(copy, stats.atimeMs / 1000, stats.mtimeMs / 1000);
        } else {
          fs.writeFileSync(copy, "");
          this.plain.push(file);
        }
      }
    }
    return name;
  }
}

function tryCopy(file: string, copy: string): boolean {
  try {
    fs.copyFileSync(file, copy, fs.constants.COPYFILE_FICLONE);
    return true;
  } catch {
    return false;
  }
}

/** A few entries of a real folder, at a cost that does not grow with it. */
function firstNames(folder: string): string[] {
  if (!isFolder(folder)) return [];
  let entries: fs.Dir | undefined;
  try {
    const open = (entries = fs.opendirSync(folder));
    return Array.from({ length: 4 }, () => open.readSync()?.name ?? []).flat();
  } catch {
    return [];
  } finally {
    entries?.closeSync();
  }
}
