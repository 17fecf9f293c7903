// The wall around a tree that is the upper layer of overlays. Layers mirror absolute paths: `layer + file` stands for `file`.
import fs from "node:fs";
import path from "node:path";
import { quoted } from "../../workspace/processes/shells";
import { isFolder, isWithin, look, makeFolderIn } from "../files";
import { RunnerError } from "../runner";
import { Bubblewrap } from "./bubblewrap";
import { Confiner } from "./confine";
import { diagnose, THIS_MACHINE } from "./failure";
import { mountPoints, planLayout, type Layout, type Piece } from "./layout";
import { Mounts } from "./mounts";
import { AS_IT_IS, requireProgram, type Namespaces } from "./namespaces";
import type { Allowance, Outcome, Program, Site, WallOptions } from "./wall";

const LARGEST_STAND_IN = 2 ** 18;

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

export class Overlays extends Mounts<Mounted> {
  private readonly table = ["tmpfs m/empty tmpfs X-mount.mkdir"];
  private readonly standIns = new Map<string, string>();
  private mountProgram = "";
  private rested: Promise<void> | undefined;

  /** As bubblewrap's child, so that a machine which takes its children's capabilities refuses this. */
  async mount(stack: Stack, hidden: readonly string[], env: NodeJS.ProcessEnv): Promise<this> {
    const mount = (this.mountProgram = requireProgram("mount", env));
    // A piece's upper folder lies within that of the piece around it, which the kernel minds only in the other order.
    this.pieces = this.layout.pieces
      .toSorted((a, b) => b.folder.length - a.folder.length)
      .map((piece) => ({ ...piece, point: this.plan(piece, stack, hidden) }));
    this.joinProjects();
    fs.writeFileSync(path.join(this.folder, "fstab"), `${this.table.join("\n")}\n`);
    const holder = await this.hold(AS_IT_IS);
    if (await holder.run(mount, "-n", "-c", "-a", "-T", "fstab")) return this;

    const bare = look(this.reach("m"))?.dev;
    const failed = this.pieces.filter(({ point }) => (look(this.reach(point))?.dev ?? bare) === bare);
    const needed = failed.find(({ folder, zone }) => zone && (zone.folder === folder || zone.kind === "project"));
    if (needed) {
      const said = (await holder.release()).replace(/^mount: \S+: /, "");
      throw new RunnerError(diagnose("overlay", `${needed.folder}: ${said}`, THIS_MACHINE));
    }
    this.pieces = this.pieces.filter((piece) => !failed.includes(piece));
    this.plain.push(...failed.map(({ folder }) => folder));
    return this;
  }

  /** An overlay remembers what it has found in its layers, and what it has not. This makes it forget. */
  override async refresh(): Promise<void> {
    const line = `${quoted([this.mountProgram], "bash")} -n -c -i -a -t overlay -O userxattr -o remount`;
    await (this.rested ?? this.holder?.ask(`${line} <&- >/dev/null 2>&1; echo`));
  }

  /** For when nothing uses them. Until something does, they have nothing more to forget. */
  rest(): void {
    this.rested = this.refresh();
  }

  wake(): void {
    this.rested = undefined;
  }

  source({ point }: Mounted): string {
    return path.join(this.folder, point);
  }

  view(file: string): string {
    this.wake();
    const piece = this.pieceOf(file);
    return this.reach(piece ? piece.point + file.slice(piece.folder.length) : `m/empty${file}`);
  }

  override async makePlacesFor(files: readonly string[]): Promise<void> {
    for (const file of files) {
      if (isFolder(file) && !this.overlaid.has(file)) {
        const point = this.overlay(["m/empty", this.alias(file)]);
        fs.writeFileSync(path.join(this.folder, "fstab"), `${this.table.at(-1)}\n`);
        if (await this.holder?.run(this.mountProgram, "-n", "-c", "-a", "-T", "fstab"))
          this.overlaid.set(file, path.join(this.folder, point));
      }
      const { folder = "" } = this.pieceOf(file) ?? {};
      const place = `${this.standIns.get(folder)}${file.slice(folder.length)}`;
      if (!this.standIns.has(folder) || look(place)) continue;
      fs.mkdirSync(isFolder(file) ? place : path.dirname(place), { recursive: true });
      if (!isFolder(file)) fs.writeFileSync(place, "");
      await this.refresh();
    }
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

export class OverlayWall extends Bubblewrap<Overlays> {
  protected readonly hasOverlays = true;

  /** Whoever started the namespaces releases them. */
  constructor(
    options: WallOptions,
    site: Site,
    namespaces: Namespaces,
    private readonly stack: Stack,
  ) {
    super(options, site, namespaces);
  }

  override run(program: Program, allowance?: Allowance): Promise<Outcome> {
    this.mounts.wake();
    return super.run(program, allowance);
  }

  /** Runs it on a layer of its own above the tree, which then goes with all that it wrote. */
  async runAndForget(program: Program, allowance: Allowance): Promise<Outcome> {
    const stack = { upper: this.site.newFolder(), between: [this.stack.upper, ...this.stack.between] };
    const confiner = new Confiner(await this.mount(this.mounts.layout, stack));
    try {
      return await this.runIn(confiner, program, allowance);
    } finally {
      await this.takeDown(confiner);
      this.site.discard(stack.upper);
    }
  }

  protected holds(file: string): boolean {
    return look(this.stack.upper + file)?.isCharacterDevice() === false;
  }

  protected plan(shown: readonly string[]): Layout {
    return planLayout(this.access.zones, shown, path.dirname(this.site.top), mountPoints());
  }

  protected mount(layout: Layout, stack = this.stack): Promise<Overlays> {
    const overlays = new Overlays(this.site.newFolder(), layout, this.namespaces);
    return overlays.mount(stack, this.access.covered(), this.options.env);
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
