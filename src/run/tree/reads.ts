// Whether a command has read a file, or gone through a link: the first read after a write moves its access time.
import fs from "node:fs";
import { look } from "../files";
import { respeller } from "./spelling";
import type { Surface } from "./surface";

const LONG_AGO = new Date("2001-01-01");

/** The tree holds each of these. What this gives names those that are sure not to have been read since. */
export async function watchReads(
  surface: Surface,
  files: readonly string[],
  roots: readonly string[],
): Promise<() => { unread: string[] }> {
  const real = files.length > 0 ? respeller(roots, false) : String;
  const marks = new Map<string, fs.Stats | undefined>();
  for (const file of files) {
    const mark = (entry: string): void => {
      // A build goes by the time that the user's file has.
      const reset = (): fs.Stats => (fs.lutimesSync(entry, LONG_AGO, fs.statSync(file).mtime), fs.lstatSync(entry));
      const before = reset();
      if (before.isSymbolicLink()) fs.existsSync(entry);
      else fs.readFileSync(entry);
      // Not every disk keeps that time.
      if (fs.lstatSync(entry).atimeMs !== before.atimeMs) marks.set(file, reset());
    };
    await surface.at(real(file), mark).catch(() => {});
  }
  const isUnread = (file: string): boolean => {
    const [then, now] = [marks.get(file), look(surface.view(real(file)))];
    return then !== undefined && now?.ino === then.ino && now.atimeMs === then.atimeMs;
  };
  return () => ({ unread: files.filter(isUnread) });
}
