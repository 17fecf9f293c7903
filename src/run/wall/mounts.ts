// One set of overlays, in mount and process namespaces that last. Layers mirror absolute paths: `layer + file` stands for `file`.
import fs from "node:fs";
import path from "node:path";
import { quoted } from "../../workspace/processes/shells";
import { isFolder, isWithin, look, makeFolderIn } from "../files";
import { RunnerError } from "../runner";
import { diagnose, THIS_MACHINE } from "./failure";
import type { Layout, Piece } from "./layout";
import { Holder, type Programs } from "./namespaces";

const LARGEST_STAND_IN = 2 ** 18;
/** It reaps orphans while it waits, and outlasts a command that ends its shell. When it ends, all the others do. */
const FIRST_PROCESS = 'while ! "$0"; do echo; done';

export interface Stack {
  /** Takes the writes. */
  upper: string;
  /** What lies between that and the disk, topmost first. */
  between: readonly string[];
}

interface Mounted extends Piece {
  /** From the mounts' folder. */
  point: string;
}

export class Mounts {
  readonly plain: string[];
  readonly sharedMemory: string;
  /** Deepest first. */
  pieces: Mounted[] = [];
  private holder: Holder | undefined;
  private readonly table = [
    "tmpfs m tmpfs mode=700",
    "tmpfs m/empty tmpfs X-mount.mkdir",
    "tmpfs m/shm tmpfs X-mount.mkdir",
  ];
  private readonly files = new Map<string, string>();
  private readonly standIns = new Map<string, string>();
  private names = 0;

  /** `folder` is empty, and takes all that these mounts need on disk. */
  constructor(
    readonly folder: string,
    readonly layout: Layout,
    readonly programs: Programs,
    private readonly namespaces: Holder,
  ) {
    this.plain = [...layout.plain];
    this.sharedMemory = path.join(folder, "m/shm");
  }

  get isAlive(): boolean {
    return this.namespaces.isAlive && this.holder?.isAlive === true;
  }

  async mount(stack: Stack, hidden: readonly string[]): Promise<void> {
    const { unshare, mount } = this.programs;
    fs.mkdirSync(path.join(this.folder, "m"));
    // A piece's upper folder lies within that of the piece around it, which the kernel minds only in the other order.
    this.pieces = this.layout.pieces
      .toSorted((a, b) => b.folder.length - a.folder.length)
      .map((piece) => ({ ...piece, point: this.plan(piece, stack, hidden) }));
    this.joinProjects();
    fs.writeFileSync(path.join(this.folder, "fstab"), `${this.table.join("\n")}\n`);
    const words = [...this.enter(this.namespaces.pid, "-n"), unshare, "-m", "-p", "-f", "--mount-proc"];
    const holder = (this.holder = await Holder.start([...words, "/bin/sh", "-c", FIRST_PROCESS], this.folder));
    if (await holder.run(mount, "-n", "-c", "-a", "-T", "fstab")) return;

    const bare = look(this.reach("m"))?.dev;
    const failed = this.pieces.filter(({ point }) => (look(this.reach(point))?.dev ?? bare) === bare);
    const needed = failed.find(({ folder, zone }) => zone && (zone.folder === folder || zone.kind === "project"));
    if (needed) {
      const said = (await holder.release()).replace(/^mount: \S+: /, "");
      throw new RunnerError(diagnose("overlay", `${needed.folder}: ${said}`, THIS_MACHINE));
    }
    this.pieces = this.pieces.filter((piece) => !failed.includes(piece));
    this.plain.push(...failed.map(({ folder }) => folder));
  }

  /** An overlay remembers what it has found in its layers, and what it has not. This makes it forget. */
  async refresh(): Promise<void> {
    await this.runShell(`${quoted([this.programs.mount], "bash")} -n -c -i -a -t overlay -O userxattr -o remount`);
  }

  /** Outside the wall, but among the commands' processes. */
  async runShell(line: string): Promise<void> {
    await this.holder?.ask(`{ ${line}; } <&- >/dev/null 2>&1; echo`);
  }

  async unmount(): Promise<void> {
    await this.holder?.release();
  }

  /** The words that run a program among these mounts. */
  enterWords(network: boolean): string[] {
    const pid = this.holder?.outerPid;
    return this.enter(pid, "-m", `--pid=/proc/${pid}/ns/pid_for_children`, ...(network ? [] : ["-n"]));
  }

  /** Where bubblewrap finds a path. */
  source(file: string): string {
    const piece = this.pieceOf(file);
    return piece ? path.join(this.folder, piece.point, file.slice(piece.folder.length)) : file;
  }

  /** Where this process finds a path of a zone, as commands see it. */
  view(file: string): string {
    const piece = this.pieceOf(file);
    return this.reach(piece ? piece.point + file.slice(piece.folder.length) : `m/empty${file}`);
  }

  pieceOf(file: string): Mounted | undefined {
    return this.pieces.find(({ folder }) => isWithin(folder, file));
  }

  /** Whether the user's version of a path is among the mounts. */
  shows(file: string): boolean {
    const piece = this.pieceOf(file);
    if (!piece) return this.layout.rest.some((it) => isWithin(it, file));
    if (!piece.isPartial) return true;
    const isPlain = (it: string): boolean => isWithin(it, file) && isWithin(piece.folder, it);
    return this.plain.some(isPlain) || (piece.standIn?.includes(file) ?? false);
  }

  /** Makes places to mount these on, which bubblewrap would otherwise leave in the tree. */
  async makePlacesFor(files: readonly string[]): Promise<void> {
    for (const file of files) {
      const { folder = "" } = this.pieceOf(file) ?? {};
      const place = `${this.standIns.get(folder)}${file.slice(folder.length)}`;
      if (!this.standIns.has(folder) || look(place)) continue;
      fs.mkdirSync(isFolder(file) ? place : path.dirname(place), { recursive: true });
      if (!isFolder(file)) fs.writeFileSync(place, "");
      await this.refresh();
    }
  }

  /** Where this process finds the list of the commands' processes. */
  get proc(): string {
    return `/proc/${this.holder?.outerPid}/root/proc`;
  }

  fileWith(content: string | Buffer): string {
    let file = this.files.get(content.toString("hex"));
    if (!file) fs.writeFileSync((file = path.join(this.folder, this.newName())), content);
    this.files.set(content.toString("hex"), file);
    return file;
  }

  /** For files in memory: how this process reaches the name, and how one among the mounts does. */
  scratchName(): { here: string; there: string } {
    const name = `m/${this.newName()}-`;
    return { here: this.reach(name), there: path.join(this.folder, name) };
  }

  private enter(pid: number | undefined, ...kinds: string[]): string[] {
    return [this.programs.nsenter, "-t", String(pid), "-U", "-i", ...kinds, "--preserve-credentials"];
  }

  private reach(point: string): string {
    return `/proc/${this.holder?.outerPid}/cwd/${point}`;
  }

  private newName(): string {
    return String(++this.names);
  }

  private plan({ folder, zone, standIn }: Piece, { upper, between }: Stack, hidden: readonly string[]): string {
    let disk = standIn ? this.copy(folder, standIn, hidden) : this.alias(folder);
    if (!zone) return this.overlay(["m/empty", disk]);
    // One layer may not lie within another, as ours do in the home. An overlay between them parts the two.
    const isStacked = !standIn && isWithin(folder, this.folder);
    if (isStacked) disk = this.overlay(["m/empty", disk]);
    const lower = [...between.map((layer) => this.alias(makeFolderIn(layer, folder))), disk];
    const work = this.newName();
    fs.mkdirSync(path.join(this.folder, work));
    // Without `volatile`, unmounting would sync the whole disk.
    const point = this.overlay(lower, `,upperdir=${this.alias(makeFolderIn(upper, folder))},workdir=${work},volatile`);
    // `refresh` goes in the order of mounting, and the lower overlay can forget only what the upper one has let go.
    if (isStacked) this.table.push(`${disk} m/${this.newName()} none X-mount.mkdir,bind`);
    return point;
  }

  /** So that a project of several pieces can be read as one folder. */
  private joinProjects(): void {
    for (const { folder, zone, point } of this.pieces.toReversed()) {
      const top = this.pieces.find((piece) => piece.folder === zone?.folder);
      if (zone?.kind !== "project" || !top || top.folder === folder) continue;
      const place = folder
        .slice(top.folder.length)
        .replace(/[\0- \\]/g, (it) => `\\${it.charCodeAt(0).toString(8).padStart(3, "0")}`);
      this.table.push(`${point} ${top.point}${place} none bind`);
    }
  }

  private overlay(lower: readonly string[], more = ""): string {
    const point = `m/${this.newName()}`;
    this.table.push(
      `overlay ${point} overlay X-mount.mkdir,userxattr,index=off,xino=off,lowerdir=${lower.join(":")}${more}`,
    );
    return point;
  }

  /** A short name for a folder, whose own may hold the commas, colons and spaces that mount options cannot. */
  private alias(folder: string): string {
    const name = this.newName();
    fs.symlinkSync(folder, path.join(this.folder, name));
    return name;
  }

  private copy(folder: string, entries: readonly string[], hidden: readonly string[]): string {
    const name = this.newName();
    fs.mkdirSync(path.join(this.folder, name));
    this.standIns.set(folder, path.join(this.folder, name));
    for (const file of entries) {
      const copy = path.join(this.folder, name, file.slice(folder.length));
      fs.mkdirSync(path.dirname(copy), { recursive: true });
      const stats = look(file);
      if (isFolder(file)) fs.mkdirSync(copy, { recursive: true });
      else if (stats?.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(file), copy);
      else if (stats?.isFile() && (stats.size > LARGEST_STAND_IN || hidden.includes(file) || !tryCopy(file, copy))) {
        fs.writeFileSync(copy, "");
        this.plain.push(file);
      }
    }
    return name;
  }
}

function tryCopy(file: string, copy: string): boolean {
  try {
    fs.cpSync(file, copy, { preserveTimestamps: true });
    return true;
  } catch {
    return false;
  }
}
