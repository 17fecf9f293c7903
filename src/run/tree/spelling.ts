// A tree knows real paths. Its callers spell them as the roots were given, which may be through links.
import path from "node:path";
import { t } from "../../support/l10n";
import { foldersAbove, isFolder, isWithin, realPathIfPresent, slashed } from "../files";
import type { Layer } from "../runner";
import { outermost } from "./areas";

/** None within another. */
export function realRoots(roots: readonly string[]): string[] {
  const real = roots.map((root) => {
    const folder = realPathIfPresent(root);
    if (!folder || !isFolder(folder)) throw new Error(t("The folder {0} does not exist.", root));
    if (folder === path.dirname(folder))
      throw new Error(t("The whole file system cannot be a project. Open a folder in it."));
    return slashed(folder);
  });
  return outermost(real);
}

/** For each root that was given by another path than its real one, that real path. */
export function spellingsOf(roots: readonly string[]): Map<string, string> {
  const pairs = roots.map((root) => [slashed(root), slashed(realPathIfPresent(root) ?? root)] as const);
  return new Map(pairs.filter(([given, real]) => given.toLowerCase() !== real.toLowerCase()));
}

/** A folder that the layer itself replaces is not followed. */
export function byRealPaths(layer: Layer): Layer {
  const folders = new Map<string, string>();
  const real = (folder: string): string => {
    let known = folders.get(folder);
    if (known === undefined) {
      const isReplaced = [...foldersAbove(folder), folder].some((each) => layer.has(each));
      known = (isReplaced ? undefined : realPathIfPresent(folder)) ?? entry(folder);
      folders.set(folder, known);
    }
    return known;
  };
  const entry = (file: string): string => {
    const folder = path.dirname(file);
    return real(folder) === folder ? file : path.join(real(folder), path.basename(file));
  };
  return new Map([...layer].map(([file, state]) => [slashed(entry(path.resolve(file))), state]));
}

/** Turns paths under the given roots into real ones, or with `toGiven` the other way. */
export function respeller(roots: readonly string[], toGiven: boolean): (file: string) => string {
  const pairs = roots
    .map((root) => [root, realPathIfPresent(root) ?? root].map(slashed))
    .map((pair) => (toGiven ? pair.reverse() : pair));
  return (given) => {
    const file = slashed(given);
    const [from, to] = pairs.find(([root = ""]) => isWithin(root, file)) ?? [];
    const spelled = from && to ? to + file.slice(from.length) : file;
    return toGiven ? path.normalize(spelled) : spelled;
  };
}
