// Whether a command has read a file, or gone through a link: the first read after a change moves its access time.
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { look } from "../files";
import { respeller } from "./spelling";
import type { Surface } from "./surface";

const LONG_AGO = new Date("2001-01-01");
const TICK_MS = 10;

/** Not every disk keeps that time. */
const telling = new WeakSet<Surface>();

/**
 * The tree holds each of these. What this gives names those that are sure not to have been read since. With
 * `likeUsers`, each gets the time of the user's file, which builds go by.
 */
export async function watchReads(
  surface: Surface,
  files: readonly string[],
  { roots, likeUsers, isBusy }: { roots: readonly string[]; likeUsers: boolean; isBusy: boolean },
): Promise<() => string[]> {
  const real = files.length > 0 ? respeller(roots, false) : String;
  const marks = new Map<string, fs.Stats | undefined>();
  for (const file of files) {
    const mark = (entry: string): void => {
      const written = (likeUsers ? fs.statSync(file) : fs.lstatSync(entry)).mtimeMs / 1000;
      const reset = (): fs.Stats => (fs.lutimesSync(entry, LONG_AGO, written), fs.lstatSync(entry));
      const before = reset();
      if (before.isSymbolicLink()) fs.existsSync(entry);
      else if (before.isFile()) fs.readFileSync(entry);
      if (fs.lstatSync(entry).atimeMs === before.atimeMs) return;
      telling.add(surface);
      marks.set(file, reset());
    };
    // To a job's watcher, an access time that is set back means a write.
    const markQuietly = async (entry: string): Promise<void> => {
      if (!telling.has(surface)) return;
      fs.lchownSync(entry, -1, -1);
      const stats = fs.lstatSync(entry);
      marks.set(file, stats);
      if (Date.now() - stats.atimeMs < TICK_MS) await sleep(TICK_MS);
    };
    await surface.at(real(file), isBusy ? markQuietly : mark).catch(() => {});
  }
  const isUnread = (file: string): boolean => {
    const [then, now] = [marks.get(file), look(surface.view(real(file)))];
    return then !== undefined && now?.ino === then.ino && now.atimeMs === then.atimeMs;
  };
  return () => files.filter(isUnread);
}
