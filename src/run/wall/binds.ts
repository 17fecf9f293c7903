// The wall around a copy on Linux. The copy is bound at the real path and all else read-only, which takes nothing but
// what bubblewrap itself may do.
import fs from "node:fs";
import path from "node:path";
import { isFolder, isWithin, look, namesIn } from "../files";
import { Bubblewrap } from "./bubblewrap";
import type { Layout, Piece } from "./layout";
import { Mounts } from "./mounts";
import { Namespaces } from "./namespaces";
import { PrivateFolders } from "./private-folders";
import { originalOf } from "./root-folder";
import type { CopySite, WallMaker, WallOptions } from "./wall";

const LARGEST_TEMP_COPY = 2 ** 24;

class Binds extends Mounts {
  constructor(
    layout: Layout,
    namespaces: Namespaces,
    private readonly site: CopySite,
    private readonly folders: PrivateFolders,
  ) {
    super(site.newFolder(), layout, namespaces);
    this.pieces = layout.pieces.toSorted((a, b) => b.folder.length - a.folder.length);
  }

  /** bubblewrap makes what it lacks as it builds a root folder, so even it can write only to the tree. */
  async mount(): Promise<this> {
    const writable = [this.site.files, this.site.own].flatMap((it) => ["--bind", it, it]);
    await this.hold(["--ro-bind", "/", "/", "--dev-bind", "/dev", "/dev", ...writable, "--cap-drop", "ALL"]);
    return this;
  }

  source({ folder, isPartial }: Piece): string {
    return isPartial ? this.folders.sourceOf(folder) : this.site.files + folder;
  }

  view(file: string): string {
    const piece = this.pieceOf(file);
    return piece ? this.source(piece) + file.slice(piece.folder.length) : path.join(this.folder, "absent", file);
  }
}

class BoundCopy extends Bubblewrap<Binds> {
  protected readonly hasOverlays = false;
  private readonly folders: PrivateFolders;

  constructor(
    options: WallOptions,
    protected override readonly site: CopySite,
    namespaces: Namespaces,
  ) {
    super(options, site, namespaces);
    this.folders = new PrivateFolders(site.own, this.access.zones, options.env, originalOf);
  }

  override async prepare(text: string, isBusy: boolean): Promise<void> {
    await super.prepare(text, isBusy);
    if (isBusy) return;
    const { folders, mounts } = this;
    await folders.seed([text, ...this.options.roots.flatMap(namesIn)].join(" "));
    for (const file of [...mounts.plain, ...mounts.pieces.map(({ folder }) => folder)]) {
      const place = folders.placeFor(file) ?? "";
      const stats = look(place);
      if (stats && (stats.isSymbolicLink() || stats.isDirectory() !== isFolder(file)))
        fs.rmSync(place, { recursive: true });
    }
    for (const file of mounts.pieces.flatMap(({ standIn = [] }) => standIn)) {
      const [user, own] = [look(file), look(this.view(file))];
      // bubblewrap leaves an empty file that nobody may write where it has mounted the user's.
      const isCurrent = own && own.ctimeMs >= (user?.ctimeMs ?? 0) && (own.size > 0 || own.mode & 0o200);
      if (user?.isSymbolicLink()) folders.link(file, fs.readlinkSync(file));
      else if (!isCurrent) await folders.copy(file);
    }
  }

  override async close(): Promise<void> {
    await super.close();
    await this.namespaces.holder.release();
  }

  protected override originals(): string[] {
    return [...super.originals(), ...this.folders.seeded];
  }

  protected holds(file: string): boolean {
    return look(this.view(file)) !== undefined;
  }

  protected plan(shown: readonly string[]): Layout {
    const { folders, site } = this;
    const { zones } = this.access;
    const isApart = (file: string): boolean =>
      [...site.copied, path.dirname(site.top)].some((it) => isWithin(it, file));
    const borrowed = folders.borrowed(shown).filter((file) => !isApart(file));
    // Commands write over the temp files that they name.
    const isStoodIn = (file: string): boolean => {
      const [stats, zone] = [look(file), folders.zoneOf(file)];
      if (!stats || !zone) return false;
      return (
        stats.isSymbolicLink() ||
        (zone.kind === "temp" && stats.isFile() && stats.size < LARGEST_TEMP_COPY && !covered.includes(file))
      );
    };
    const covered = this.access.covered();
    const stoodIn = borrowed.filter(isStoodIn);
    const pieces = folders.zones
      .filter(({ folder }) => !borrowed.includes(folder) && !isApart(folder))
      .map((zone) => ({
        ...zone,
        zone,
        isPartial: true,
        standIn: stoodIn.filter((it) => folders.zoneOf(it) === zone),
      }));
    const copies = site.copied
      .filter((folder) => !site.copied.some((other) => other !== folder && isWithin(other, folder)))
      .map((folder): Piece => ({ folder, zone: { folder, kind: "project" } }));
    const plain = borrowed.filter((file) => !stoodIn.includes(file));
    return { zones, pieces: [...pieces, ...copies], plain, rest: plain };
  }

  protected mount(layout: Layout): Promise<Binds> {
    return new Binds(layout, this.namespaces, this.site, this.folders).mount();
  }
}

export const BUBBLEWRAP: WallMaker = {
  name: "bubblewrap",
  atRealPath: true,
  async open(options, site) {
    const namespaces = await Namespaces.start(options.env);
    try {
      const wall = new BoundCopy(options, site, namespaces);
      await wall.prepare("", false);
      return wall;
    } catch (error) {
      await namespaces.holder.release();
      throw error;
    }
  },
};
