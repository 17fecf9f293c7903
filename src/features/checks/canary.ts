// With no wall, anything outside the project can lead a check back to the user's own files, where it passes without
// having met the change. So a pass counts only once a check has also failed on the copy: without the change, or else
// with the changed files broken. An install or a link leads a whole package astray, so each is tried by itself.
import fs from "node:fs";
import path from "node:path";
import type { Check } from "../../chat/checking";
import { someOf } from "../../chat/questions";
import type { Reason } from "../../protocol/verdict";
import { foldersAbove } from "../../run/files";
import { sameState } from "../../workspace/path-state";
import type { Outcome } from "./outcome";
import { CODE, type ChangedFile } from "./test-parts";

type Tree = "onlyTests" | "again" | { broken: string[] };

const MANIFESTS = ["package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "composer.json"];
/** No language takes it, and no format of data. */
const BROKEN = Buffer.from(")]} broken on purpose, to see whether a check reads this file\n");

/** The sets of files to break. A broken test or manifest would fail a check whose code comes from elsewhere. */
export function canariesOf(files: readonly ChangedFile[], onlyTests: readonly ChangedFile[]): string[][] {
  const all = files.filter(({ before, after }) => (after ?? before)?.kind !== "folder");
  const tests = new Map(onlyTests.map(({ file, after }) => [file, after]));
  const tested = all.filter(({ file, after }) => !sameState(after, tests.get(file)));
  const packages = new Map<string | undefined, string[]>();
  for (const { file, path: shown, after } of tested) {
    if (!after || !CODE.test(file)) continue;
    const top = foldersAbove(file).findLast((it) => MANIFESTS.some((name) => fs.existsSync(path.join(it, name))));
    if (!packages.get(top)?.push(shown)) packages.set(top, [shown]);
  }
  if (packages.size > 0) return [...packages.values()];
  const others = tested.filter(({ file, after }) => after && !MANIFESTS.includes(path.basename(file)));
  return all.length > 0 ? [(others.length > 0 ? others : all).map((changed) => changed.path)] : [];
}

export function withBroken(files: readonly ChangedFile[], paths: readonly string[]): ChangedFile[] {
  const broken = new Set(paths);
  return files.map((changed) => {
    const mode = changed.after?.kind === "file" ? changed.after.mode : undefined;
    return broken.has(changed.path) ? { ...changed, after: { kind: "file", bytes: BROKEN, mode } } : changed;
  });
}

/** Why the pass of these checks may be that of the user's own files. */
export async function whyUnseen(
  canaries: readonly string[][],
  checks: readonly Check[],
  run: (check: Check, tree: Tree) => Promise<Outcome | undefined>,
): Promise<Reason | undefined> {
  const broken = new Set<Check>();
  const failsOn = async (tree: Tree): Promise<boolean> => {
    for (const check of checks) {
      if (typeof tree !== "string") broken.add(check);
      const { outcome, reason } = (await run(check, tree)) ?? {};
      if (outcome === "failed" || /^(not-installed|install-failed)$/.test(reason?.code ?? "")) return true;
    }
    return false;
  };
  if (canaries.length === 1 && (await failsOn("onlyTests"))) return undefined;
  let unseen: string[] | undefined;
  for (const files of canaries) unseen ??= (await failsOn({ broken: files })) ? undefined : files;
  // A check may install what it tests outside the copy, where the broken files must not stay.
  for (const check of broken) await run(check, "again");
  return unseen && { code: "unseen", about: someOf(unseen) };
}
