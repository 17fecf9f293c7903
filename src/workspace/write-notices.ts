// A command on the real files is known only by what differs when it ends. So whoever applies or undoes an edit tells
// those who are watching a command, in this process or another, which files are not that command's doing.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { ownPath } from "../support/home";
import { isAlive } from "../support/processes";
import { ensureFolder, readIfPresent } from "../support/storage";
import { realPath } from "./real-path";

const NAME = /^v1-(\d+)-/;

const folderIn = (home: string): string => ownPath(home, "tracking", "listeners");
/** Two chats can have opened one folder by different paths. */
const nameOf = (file: string): string => path.join(realPath(path.dirname(file)), path.basename(file));

/** Call it before writing and again after, so that neither a listener's start nor its end can fall between. */
export function announceWrites(home: string, files: readonly string[]): void {
  const folder = folderIn(home);
  for (const name of fs.existsSync(folder) ? fs.readdirSync(folder) : []) {
    const [inbox, pid] = [path.join(folder, name), NAME.exec(name)?.[1]];
    if (pid === undefined) continue;
    try {
      if (!isAlive(Number(pid))) fs.rmSync(inbox);
      else fs.appendFileSync(inbox, files.map((file) => `${nameOf(file)}\0`).join(""));
    } catch {
      // It must not keep the files from being written.
    }
  }
}

export class WriteListener {
  private readonly inbox: string;
  private heard = 0;

  constructor(home: string) {
    this.inbox = path.join(folderIn(home), `v1-${process.pid}-${randomUUID()}`);
    try {
      ensureFolder(folderIn(home));
      fs.writeFileSync(this.inbox, "");
    } catch {
      // Where the home cannot be written, nothing can be applied either.
    }
  }

  /** Tells the files that were announced since the last call. */
  take(): (file: string) => boolean {
    const news = readIfPresent(this.inbox)?.subarray(this.heard) ?? Buffer.alloc(0);
    this.heard += news.length;
    const files = new Set(news.toString().split("\0"));
    return (file) => news.length > 0 && files.has(nameOf(file));
  }

  close(): void {
    fs.rmSync(this.inbox, { force: true });
  }
}
