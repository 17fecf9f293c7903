import { createHash } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { isAlive } from "../../support/processes";
import { look, namesIn, removeTree } from "./trees";

const NAME = /^v1-(\w{8})-(\d+)-\w{6}$/;
const FOREIGN_LASTS_MS = 7 * 24 * 3600 * 1000;

/** A process id means something only on one machine and in one container, and a home can be shared. */
function machineId(): string {
  const identity = `${os.hostname()} ${fs.readlinkSync("/proc/self/ns/pid")}`;
  return createHash("sha256").update(identity).digest("hex").slice(0, 8);
}

/** One sandbox's files on disk. Opening it also clears away what crashed processes left beside it. */
export class Store {
  readonly parent: string;
  readonly folder: string;
  private readonly removals = new Set<Promise<void>>();
  private names = 0;

  constructor(parent: string) {
    fs.mkdirSync(parent, { recursive: true, mode: 0o700 });
    this.parent = fs.realpathSync.native(parent);
    const here = machineId();
    for (const name of namesIn(this.parent)) {
      const [, machine, pid] = NAME.exec(name) ?? [];
      const folder = path.join(this.parent, name);
      const isOld = Date.now() - (look(folder)?.mtimeMs ?? 0) > FOREIGN_LASTS_MS;
      if (machine && (machine === here ? !isAlive(Number(pid)) : isOld)) this.removeLater(folder);
    }
    this.folder = fs.mkdtempSync(path.join(this.parent, `v1-${here}-${process.pid}-`));
  }

  newFolder(purpose: string): string {
    const folder = this.newName(purpose);
    fs.mkdirSync(folder);
    return folder;
  }

  /** Node cannot make a device, so every deletion is a hard link to the one that `Namespaces` makes. */
  get whiteout(): string {
    return path.join(this.folder, "whiteout");
  }

  /** The name is free at once, however much it held. */
  discard(file: string): void {
    const stats = look(file);
    if (!stats) return;
    if (!stats.isDirectory()) return fs.unlinkSync(file);
    const trash = this.newName("trash");
    fs.chmodSync(file, 0o700);
    fs.renameSync(file, trash);
    this.removeLater(trash);
  }

  removeLater(folder: string, after?: Promise<unknown>): void {
    const removal: Promise<void> = Promise.resolve(after)
      .then(() => removeTree(folder))
      .then(() => void this.removals.delete(removal));
    this.removals.add(removal);
  }

  async dispose(): Promise<void> {
    await Promise.all(this.removals);
    await removeTree(this.folder);
  }

  private newName(purpose: string): string {
    return path.join(this.folder, `${purpose}-${++this.names}`);
  }
}
