// Finds the best tree and wall that this machine has, by trying: the overlay, then a copy behind each wall, and last a
// copy behind none.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { t } from "../../support/l10n";
import { findProgram } from "../../workspace/processes/shells";
import { realPath } from "../../workspace/real-path";
import { look, slashed } from "../files";
import type { RunnerProblem } from "../runner";
import { NO_WALL } from "../wall/none";
import { proveWall } from "../wall/proof";
import type { WallMaker, WallOptions } from "../wall/wall";
import { COPY_WALLS } from "../wall/walls";
import { probeOverlay } from "./probe";
import { realRoots } from "./spelling";
import { treesOutsideHome } from "./store";

/** Names the one pairing to try, as tests and benchmarks do: `overlay`, or a copy's wall. */
export const PAIRING_VARIABLE = "REASONIX_PAIR_WALL";
/** What a shell takes as it is. */
const PLAIN = /^[\w/:.@+\u0080-\uffff-]*$/;

export interface Choice {
  /** Missing for the overlay. */
  copy?: WallMaker;
  /** Where the trees lie, if not in the usual folder. */
  stateFolder?: string;
  /** Why there is no wall. */
  problem?: RunnerProblem;
  /** Why there is no tree at all. */
  refusal?: RunnerProblem;
}

/** Where a wall has held in this process. A failure is tried again, since it can be mended. */
const proven = new Set<string>();

/** What a tree depends on in a folder, which need not exist yet: its file system and its owner. */
function diskOf(folder: string): string {
  const stats = fs.statSync(folder, { throwIfNoEntry: false });
  return stats || folder === path.dirname(folder) ? `${stats?.dev}:${stats?.uid}` : diskOf(path.dirname(folder));
}

const noWallMark = (stateFolder: string): string => `${stateFolder}-has-no-wall`;

/** A guess that starts no process, by what is installed and by how it went last time. */
export function mayHaveWall(stateFolder: string, env: NodeJS.ProcessEnv): boolean {
  const isThere = process.platform === "darwin" || (process.platform === "linux" && !!findProgram("bwrap", env));
  return isThere && env[PAIRING_VARIABLE] !== NO_WALL.name && !look(noWallMark(stateFolder));
}

export async function chooseTree(stateFolder: string, options: WallOptions, isAfresh: boolean): Promise<Choice> {
  const choice = await tryEach(stateFolder, options, isAfresh);
  try {
    if (!choice.problem) fs.rmSync(noWallMark(stateFolder), { force: true });
    else if (!options.env[PAIRING_VARIABLE]) fs.writeFileSync(noWallMark(stateFolder), "");
  } catch {
    // The next guess is only worse.
  }
  return choice.copy?.atRealPath === false ? { ...choice, ...(await placeRelocated(stateFolder, options)) } : choice;
}

async function tryEach(stateFolder: string, options: WallOptions, isAfresh: boolean): Promise<Choice> {
  const wanted = options.env[PAIRING_VARIABLE];
  const isTried = (name: string): boolean => !wanted || wanted === name;
  const attempt = async (name: string, probe: () => Promise<RunnerProblem | undefined>): ReturnType<typeof probe> => {
    const place = JSON.stringify([name, [...options.roots, stateFolder].map(diskOf), options.env.PATH]);
    const found = proven.has(place) && !isAfresh ? undefined : await probe();
    proven[found ? "delete" : "add"](place);
    return found;
  };
  let problem: RunnerProblem | undefined;
  if (isTried("overlay") && !(problem = await attempt("overlay", () => probeOverlay(stateFolder, options)))) return {};
  for (const copy of COPY_WALLS.filter(({ name }) => isTried(name))) {
    if (!(problem = await attempt(copy.name, () => proveWall(copy, options, stateFolder)))) return { copy };
  }
  problem ??= { kind: "system", cause: t("{0} rules out every wall.", PAIRING_VARIABLE), mend: t("Unset it.") };
  return { copy: NO_WALL, problem };
}

/** At another path, one that needs no quotes must not become one that does: `rm -r` would take it for two. */
async function placeRelocated(stateFolder: string, { roots }: WallOptions): Promise<Choice> {
  const isPlain = (folder: string): boolean => PLAIN.test(slashed(folder));
  const state = realPath(stateFolder);
  // cmd.exe cannot work in a network folder.
  if (!state.startsWith("\\\\") && (isPlain(state) || !realRoots(roots).some(isPlain))) return {};
  for (const shared of process.platform === "win32" ? [process.env.ProgramData] : ["/var/tmp", os.tmpdir()]) {
    const place = shared && isPlain(shared) && (await treesOutsideHome(stateFolder, shared).catch(() => undefined));
    if (place) return { stateFolder: place };
  }
  const cause = t("The path of a copy, in {0}, would need quotes where the project's does not.", stateFolder);
  return { refusal: { kind: "file-system", cause, mend: t("Keep the project in your home folder.") } };
}
