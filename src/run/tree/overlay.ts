// A tree that is the upper layer of an overlay on the user's folders, so that what it does not hold is borrowed. The
// kernel cannot rename a folder that has a borrowed part; a plain file of its name in a layer between the two cuts the
// folder off from the user's, and makes it the tree's own.
import fs from "node:fs";
import path from "node:path";
import { foldersAbove, isFolder, isWithin, look, makeFolderIn } from "../files";
import { RunnerError } from "../runner";
import { diagnose, THIS_MACHINE } from "../wall/failure";
import type { Zone } from "../wall/layout";
import { Namespaces, requireProgram } from "../wall/namespaces";
import { OverlayWall } from "../wall/overlays";
import type { Allowance, Outcome, Program, Site } from "../wall/wall";
import type { Areas } from "./areas";
import { COPIED_AT_ONCE } from "./copy/filler";
import type { Manifest } from "./manifest";
import type { TreeFolder } from "./store";
import { atEntry, Surface, type SurfaceOptions } from "./surface";

export class Overlay extends Surface {
  readonly borrows = true;
  wall!: OverlayWall;
  private namespaces!: Namespaces;

  constructor(
    folder: TreeFolder,
    private readonly options: SurfaceOptions,
    private readonly areas: Areas,
  ) {
    super(folder, options.roots, "overlay");
  }

  async lock(): Promise<void> {
    requireProgram("bwrap", this.options.env);
    this.namespaces = await Namespaces.start(this.options.env, this.folder.lock);
  }

  async start(site: Site, { syncedAt }: Manifest): Promise<void> {
    const { folder, options, namespaces } = this;
    const mknod = requireProgram("mknod", options.env);
    if (!look(folder.whiteout) && !(await namespaces.holder.run(mknod, folder.whiteout, "c", "0", "0")))
      throw new RunnerError(diagnose("overlay", await namespaces.holder.release(), THIS_MACHINE));
    for (const file of syncedAt === 0 ? this.areas.gitFolders : []) {
      makeFolderIn(folder.files, path.dirname(file));
      await this.hide(file);
    }
    const wall = new OverlayWall(options, site, namespaces, { upper: folder.files, between: [folder.owned] });
    await wall.prepare("", false);
    this.wall = wall;
  }

  override get zones(): readonly Zone[] {
    return this.wall.access.zones;
  }

  hidden(): string[] {
    return this.wall.access.hidden();
  }

  view(file: string): string {
    return this.wall.view(file);
  }

  override holdings(): string[] {
    return [""];
  }

  override isFixed(folder: string): boolean {
    return this.wall.mounts.pieces.some((piece) => isWithin(folder, piece.folder));
  }

  override refresh(): Promise<void> {
    return (this.refreshed = this.wall.mounts.refresh());
  }

  override rest(): void {
    this.wall.mounts.rest();
  }

  async at<T>(file: string, work: (entry: string) => T | Promise<T>): Promise<T> {
    await this.refreshed;
    const top = this.wall.mounts.pieceOf(file)?.folder ?? "/";
    return atEntry(this.view(top), file.slice(top.length), work);
  }

  /** Any change of its attributes makes the overlay copy it in, with its times, by cloning where it can. */
  override async takeOver(file: string): Promise<void> {
    const isLarge = (look(file)?.size ?? 0) > COPIED_AT_ONCE;
    await this.at(file, (it) => (isLarge ? fs.promises.lchown(it, -1, -1) : fs.lchownSync(it, -1, -1)));
  }

  override async forget(file: string): Promise<void> {
    if (this.isFixed(file)) {
      for (const name of this.heldNames(file)) await this.forget(`${file}/${name}`);
      return;
    }
    if (look(this.folder.owned + file)) fs.rmSync(this.folder.owned + file, { recursive: true });
    await super.forget(file);
  }

  override async hide(file: string): Promise<void> {
    if (look(this.folder.files + file) || !isFolder(this.folder.files + path.dirname(file))) return;
    await atEntry(this.folder.files, file, (entry) => fs.linkSync(this.folder.whiteout, entry));
  }

  override setOwned(folder: string, isOwned: boolean): void {
    const mark = this.folder.owned + folder;
    if (!isOwned && !look(mark)?.isFile()) return;
    makeFolderIn(this.folder.owned, foldersAbove(folder).at(-1) ?? "/");
    fs.rmSync(mark, { recursive: true, force: true });
    if (isOwned) fs.writeFileSync(mark, "");
  }

  runAndForget(program: Program, allowance: Allowance): Promise<Outcome> {
    return this.wall.runAndForget(program, allowance);
  }

  async close(): Promise<void> {
    await this.wall?.close();
    await this.folder.settle();
    await this.namespaces.holder.release();
  }
}
