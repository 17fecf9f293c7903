// Changes one path of a tree, and its entry with it. What it writes gets the time that build tools need: whatever
// differs from what was last built is newer than that.
import fs, { type Stats } from "node:fs";
import path from "node:path";
import { writeBytes } from "../../support/bytes";
import { sameState, type PathState } from "../../workspace/path-state";
import { sameStamp, stampOf } from "../../workspace/stamp";
import { isFolder, look, namesIn } from "../files";
import { copyPath, setTime } from "./copy/filler";
import { makeLink } from "./copy/mend";
import { forEachNotPlain, type Entry, type Manifest } from "./manifest";
import { PERMISSIONS, type Surface } from "./surface";

export class Writer {
  /** Whether a .gitignore was among what it changed. */
  wroteRules = false;

  constructor(private readonly surface: Surface) {}

  async holds(file: string, entry: Entry, state: PathState | undefined): Promise<boolean> {
    if (!entry.shown || !state) return !entry.shown && !state;
    if (entry.state === state) return true;
    if (state.kind === "file" && !this.surface.fits((entry.tree ?? look(file))?.size, state.bytes.length)) return false;
    const plain = state.kind === "file" && state.mode ? { ...state, mode: state.mode & PERMISSIONS } : state;
    return sameState(entry.state ?? (await this.surface.read(file)), plain);
  }

  async copyUp(file: string, entry: Entry): Promise<void> {
    await this.surface.takeOver(file);
    this.record(file, entry);
  }

  /** Copies the user's file or link. */
  copy(file: string, entry: Entry, user: Stats, keepsTime: boolean): Promise<void> {
    return this.replace(file, entry, keepsTime ? user.mtimeMs : undefined, (target) => copyPath(file, target, user));
  }

  write(file: string, entry: Entry, state: PathState): Promise<void> {
    return this.replace(file, entry, undefined, async (target) => {
      if (state.kind === "link") return makeLink(state.target, target);
      if (state.kind === "folder")
        return fs.mkdirSync(target, isFolder(file) ? fs.statSync(file).mode | 0o700 : undefined);
      const handle = fs.openSync(target, "wx");
      try {
        await writeBytes(handle, state.bytes);
        if (state.mode !== undefined) fs.fchmodSync(handle, state.mode & PERMISSIONS);
      } finally {
        fs.closeSync(handle);
      }
    });
  }

  async remove(file: string, entry: Entry): Promise<void> {
    const { surface } = this;
    if (!entry.shown) return;
    await surface.refreshed;
    if (isFolder(surface.view(file))) await this.removeFolder(file, entry);
    else await surface.change(file, (it) => fs.rmSync(it, { force: true }));
    Object.assign(entry, { shown: false, tree: undefined, state: undefined });
    this.wroteRules ||= file.endsWith("/.gitignore");
  }

  /** Gives the edited files the present time. */
  async freshen({ roots }: Manifest): Promise<void> {
    const edited = new Map<string, Entry>();
    forEachNotPlain(roots, (file, entry) => void (entry.state?.kind === "file" && edited.set(file, entry)));
    for (const [file, entry] of edited) {
      if (!sameStamp(this.surface.held(file), entry.tree)) continue;
      await this.surface.at(file, (it) => setTime(it)).catch(() => {});
      this.record(file, entry);
    }
  }

  private async replace(
    file: string,
    entry: Entry,
    time: number | undefined,
    make: (target: string) => unknown,
  ): Promise<void> {
    await this.remove(file, entry);
    await this.surface.change(file, async (target) => {
      await make(target);
      setTime(target, time);
    });
    await this.surface.mend(file);
    this.record(file, entry);
    this.wroteRules ||= file.endsWith("/.gitignore");
    if (time === undefined && file.endsWith(".py")) await this.dropBytecode(file);
  }

  /** File by file, which wakes the watchers of jobs. Whatever else is in it goes at one stroke. */
  private async removeFolder(folder: string, entry: Entry): Promise<void> {
    const { surface } = this;
    for (const [name, child] of entry.children ?? []) await this.remove(`${folder}/${name}`, child);
    entry.children = undefined;
    await surface.change(folder, fs.rmdirSync).catch(async () => {
      await surface.forget(folder);
      await surface.refresh();
      if (look(surface.view(folder))) await surface.hide(folder);
      await surface.refresh();
    });
  }

  /** Python trusts its bytecode while the source has the same size and the same time in whole seconds. */
  private async dropBytecode(source: string): Promise<void> {
    const cache = `${path.dirname(source)}/__pycache__`;
    for (const name of namesIn(this.surface.view(cache)).filter((it) => it.startsWith(path.basename(source, "py")))) {
      await this.surface.change(`${cache}/${name}`, fs.unlinkSync).catch(() => {});
    }
  }

  record(file: string, entry: Entry): void {
    const held = this.surface.held(file);
    Object.assign(entry, { shown: held !== undefined, tree: held && stampOf(held) });
  }
}
