// What commands wrote and nobody reviews can go out of date: the user builds or installs over it, or the edit that it
// was installed for is rejected. It is then dropped whole, so that no command sees a mixture.
import path from "node:path";
import { MAX_HELD_BYTES } from "../../support/bytes";
import { sameState } from "../../workspace/path-state";
import { sameStamp, stampOf } from "../../workspace/stamp";
import { pace } from "../../support/pace";
import { isWithin, look } from "../files";
import type { Layer, LeftOut } from "../runner";
import type { Zone } from "../wall/layout";
import { forEachEntry, forEachNotPlain, isFolderStamp, signatureOf, type Entry, type Manifest } from "./manifest";
import { stateAt, type Surface } from "./surface";

const PACKAGE_LIST =
  /\/(package(-lock)?\.json|yarn\.lock|pnpm-lock\.yaml|pyproject\.toml|setup\.(py|cfg)|requirements[^/]*\.txt|(uv|poetry)\.lock|Pipfile[^/]*)$/;
const PACKAGES = /\/(node_modules|\.?venv)$/;
/** Where tools keep their own files in a home. */
const TOOL_FOLDER = /^(\.(?!config\/git\b)[^/]+\/|go\/)|\/(site-packages|__pycache__)\b/;
const MOST_LOOKED_AT_OUTSIDE = 400;

async function isAlike(surface: Surface, file: string, { shown, tree }: Entry): Promise<boolean> {
  const user = look(file);
  if (!shown || !user) return !shown && !user;
  if (!surface.fits(tree?.size, user.size) || user.size > MAX_HELD_BYTES) return false;
  return surface
    .read(file)
    .then(async (state) => sameState(state, await stateAt(file)))
    .catch(() => false);
}

/** Gives what was dropped and is worth a word. The overlay must be refreshed if `isChanged`. */
export async function dropStale(
  surface: Surface,
  manifest: Manifest,
  layer: Layer,
): Promise<{ named: string[]; isChanged: boolean }> {
  const candidates: [string, Entry][] = [];
  forEachNotPlain(manifest.roots, (file, entry) => {
    const isWithdrawn = entry.edited && PACKAGE_LIST.test(file);
    if ((entry.leftOut || entry.bulk || isWithdrawn) && !layer.has(file)) candidates.push([file, entry]);
  });
  const units = new Map<string, boolean>();
  for (const [file, entry] of candidates) {
    await pace();
    const { bulk, leftOut } = entry;
    if (bulk) {
      const isStale = bulk.kind === "cache" && signatureOf(file) !== bulk.user;
      if (isStale) units.set(file, PACKAGES.test(file));
    } else if (leftOut) {
      const user = look(file);
      if (isFolderStamp(entry.tree ?? entry.user) || sameStamp(user, entry.user)) continue;
      if (await isAlike(surface, file, entry))
        Object.assign(entry, { leftOut: undefined, user: user && stampOf(user) });
      else units.set(leftOut.unit, true);
    } else if (!(await isAlike(surface, file, entry))) {
      for (const [folder, { bulk: other }] of candidates) {
        const isInstalled = other && (PACKAGES.test(folder) || surface.held(`${folder}/pyvenv.cfg`));
        if (isInstalled && (isWithin(path.dirname(file), folder) || isWithin(path.dirname(folder), file)))
          units.set(folder, true);
      }
    }
  }
  if (units.size === 0) return { named: [], isChanged: false };
  // A database's journal belongs to the file that it was written for.
  const isDropped = (file: string): boolean => units.has(file.replace(/-(wal|shm|journal)$/, "")) || units.has(file);
  const dropped: string[] = [];
  // A copy's dependencies are brought up to date where they are, since most of them are still the same.
  const renewed: string[] = [];
  for (const [file, entry] of candidates) {
    const signature = entry.bulk?.kind === "cache" && units.has(file) && signatureOf(file);
    if (!signature || !(await surface.fill(file))) continue;
    Object.assign(entry, { children: undefined, bulk: { kind: "cache", user: signature, isWhole: true } });
    if (units.get(file)) renewed.push(file);
    units.delete(file);
  }
  forEachEntry(manifest.roots, (file, entry, siblings) => {
    if (!isDropped(file)) return;
    siblings.delete(path.basename(file));
    entry.children = undefined;
    dropped.push(file);
  });
  // Their folders are listed anew.
  forEachEntry(manifest.roots, (folder, entry) => {
    if (entry.user && dropped.some((file) => path.dirname(file) === folder)) entry.user = { ...entry.user, size: -1 };
  });
  for (const file of dropped) await surface.forget(file);
  manifest.owned = manifest.owned.filter((folder) => !dropped.some((file) => isWithin(file, folder)));
  return { named: [...renewed, ...dropped.filter((file) => units.get(file))], isChanged: true };
}

/** Visits what commands wrote outside the project, nearest to the top first, and no further than the user has folders. */
function forEachOutside(
  surface: Surface,
  zones: readonly Zone[],
  visit: (file: string, isTools: boolean) => void,
): void {
  for (const { folder: top, kind } of zones.filter((zone) => zone.kind !== "project" && zone.kind !== "temp")) {
    const folders = [top];
    let count = 0;
    for (const folder of folders) {
      for (const name of surface.heldNames(folder)) {
        const file = `${folder}/${name}`;
        if (name.endsWith(".git") || zones.some((zone) => zone.folder === file)) continue;
        const isFolder = surface.held(file)?.isDirectory();
        const isTools =
          kind === "cache" || (kind === "home" && TOOL_FOLDER.test(file.slice(top.length + 1) + (isFolder ? "/" : "")));
        if (isTools && ++count > MOST_LOOKED_AT_OUTSIDE) break;
        if (isFolder && look(file)?.isDirectory()) folders.push(file);
        else visit(file, isTools);
      }
    }
  }
}

/** Outside the project, each file gives way by itself to a later one of the user's. Says whether any did. */
export async function dropStaleOutside(surface: Surface, zones: readonly Zone[]): Promise<boolean> {
  const stale: string[] = [];
  forEachOutside(surface, zones, (file) => {
    if ((look(file)?.ctimeMs ?? 0) >= surface.writtenAt(file)) stale.push(file);
  });
  for (const file of stale) await surface.forget(file);
  return stale.length > 0;
}

/** The user's own files outside the project that commands have written since `time`. */
export async function writtenOutside(surface: Surface, zones: readonly Zone[], time: number): Promise<LeftOut[]> {
  const files: string[] = [];
  forEachOutside(
    surface,
    zones,
    (file, isTools) => void (!isTools && surface.writtenAt(file) >= time && files.push(file)),
  );
  const written: LeftOut[] = [];
  for (const file of files) {
    const tree = surface.held(file);
    if (tree && !(await isAlike(surface, file, { shown: true, tree })))
      written.push({ file, reason: "outside", kept: true });
  }
  return written;
}
