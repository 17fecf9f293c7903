// What commands' root folders are built from, in mount and process namespaces that last.
import fs from "node:fs";
import path from "node:path";
import { isWithin } from "../files";
import type { Layout, Piece } from "./layout";
import { Holder, type Namespaces, type Programs } from "./namespaces";

/** It reaps orphans while it waits, and outlasts a command that ends its shell. When it ends, all the others do. */
const FIRST_PROCESS = 'while ! "$0"; do echo; done';

export abstract class Mounts<Part extends Piece = Piece> {
  readonly plain: string[];
  readonly sharedMemory: string;
  /** Where bubblewrap finds a folder that was named since, through an overlay of its own. */
  readonly overlaid = new Map<string, string>();
  /** Deepest first. */
  pieces: Part[] = [];
  protected holder: Holder | undefined;
  private readonly files = new Map<string, string>();
  private names = 0;

  /** `folder` is empty, and takes all that these mounts need on disk. */
  constructor(
    readonly folder: string,
    readonly layout: Layout,
    readonly namespaces: Namespaces,
  ) {
    this.plain = [...layout.plain];
    this.sharedMemory = path.join(folder, "m/shm");
  }

  /** Where bubblewrap finds a piece. */
  abstract source(piece: Part): string;
  /** Where this process finds a path of a zone, as commands see it. */
  abstract view(file: string): string;

  /** Makes places to mount these on, where bubblewrap would otherwise leave them in the tree. */
  async makePlacesFor(_files: readonly string[]): Promise<void> {}

  /** Lets commands see what has changed beneath the mounts, where they would not by themselves. */
  async refresh(): Promise<void> {}

  get isAlive(): boolean {
    return this.namespaces.holder.isAlive && this.holder?.isAlive === true;
  }

  get programs(): Programs {
    return this.namespaces.programs;
  }

  /** Where this process finds the list of the commands' processes. */
  get proc(): string {
    return `/proc/${this.holder?.firstPid}/root/proc`;
  }

  /** Outside the wall, but among the commands' processes. A child of bubblewrap may not be let to look into them. */
  async runShell(line: string): Promise<void> {
    const shell = await Holder.start(this.enterWords(false)).catch(() => undefined);
    await shell?.ask(`{ ${line}; } <&- >/dev/null 2>&1; echo`);
    await shell?.release();
  }

  async unmount(): Promise<void> {
    await this.holder?.release();
  }

  /** The words that run a program among these mounts. */
  enterWords(network: boolean, granted?: string): string[] {
    return this.namespaces.enterWords(["-m", "-p", ...(network ? [] : ["-n"])], this.holder, granted);
  }

  pieceOf(file: string): Part | undefined {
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

  /** `root` are bubblewrap's words for the machine's files. `m` in the folder is then in memory. */
  protected async hold(root: readonly string[]): Promise<Holder> {
    fs.mkdirSync(path.join(this.folder, "m"));
    const words = [
      ...[...root, "--unshare-pid", "--as-pid-1", "--proc", "/proc", "--chdir", this.folder],
      ...["--tmpfs", path.dirname(this.sharedMemory), "--tmpfs", this.sharedMemory],
    ];
    return (this.holder = await this.namespaces.nest([...words, "/bin/sh", "-c", FIRST_PROCESS]));
  }

  protected reach(point: string): string {
    return `/proc/${this.holder?.firstPid}/cwd/${point}`;
  }

  protected newName(): string {
    return String(++this.names);
  }
}
