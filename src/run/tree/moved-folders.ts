import path from "node:path";
import { foldersAbove, isFolder } from "../files";

/** The user's folders that are moved, as far as the words of a command or of an error tell. */
export function foldersNamedIn(text: string, cwd: string, view: (file: string) => string = String): string[] {
  const quotedWords = [...text.matchAll(/(["'])(.+?)\1/g)].map(([, , word = ""]) => word);
  const words = [...quotedWords, ...text.split(/[\s"'`<>|;&()=,:]+/)].filter(Boolean).slice(0, 200);
  const entered = [...text.matchAll(/\bcd +([^\s;&]+)/g)].map(([, folder = ""]) => path.resolve(cwd, folder));
  const bases = [cwd, ...entered];
  const named = new Set(bases.flatMap((base) => words.map((word) => path.resolve(base, word))));
  const isAround = (folder: string): boolean =>
    bases.some((base) => base === folder || foldersAbove(base).includes(folder));
  return [...named].filter((folder) => !isAround(folder) && isFolder(view(folder)));
}
