// Decides what a command's file system is made of. Nearly all of it is seen through overlays, because a Unix socket
// still connects through a read-only bind, and does not through an overlay.
import fs from "node:fs";
import path from "node:path";
import { whileFilesStay } from "../../workspace/file-memo";
import { isFolder, isWithin, look, namesIn, realPathIfPresent } from "../files";

/** A folder that a command may write to. Of all but a project, it has only what is shown. */
export interface Zone {
  folder: string;
  /** `repository` is what lies around a root that is a subfolder. `cache` is one that a variable names, outside the home. */
  kind: "project" | "repository" | "home" | "cache" | "temp";
}

/** One overlay. Without a zone it is read-only. */
export interface Piece {
  folder: string;
  zone?: Zone;
  /**
   * The folder is stood in for by a copy of these paths in it, and each folder among them is a piece of its own: where
   * only they are shown, or where it has a mount below it, which the kernel refuses in a layer.
   */
  standIn?: string[];
  /** What is not among them is absent. */
  isPartial?: boolean;
}

export interface Layout {
  zones: Zone[];
  pieces: Piece[];
  /** Files, links and folders that are shown read-only without an overlay. */
  plain: string[];
  /** What is shown outside the zones, in whatever pieces. */
  rest: string[];
}

export const CACHE_VARIABLES = [
  ...["XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "CARGO_HOME", "CARGO_TARGET_DIR", "RUSTUP_HOME"],
  ...["GOPATH", "GOCACHE", "GOMODCACHE", "GRADLE_USER_HOME", "npm_config_cache", "NPM_CONFIG_CACHE", "PNPM_HOME"],
  ...["PIP_CACHE_DIR", "UV_CACHE_DIR", "VIRTUAL_ENV", "CONDA_PREFIX", "CCACHE_DIR"],
];
/** Every program is loaded from these, which an overlay would slow down. */
const WITHOUT_OVERLAY = /^\/(usr|etc|sys|s?bin|lib\w*|snap|(nix|gnu)\/store)$/;
const MOST_PIECES_IN_A_FOLDER = 32;

/** One command asks more than once. */
const MOUNTS_LAST_MS = 3;
let latest = { points: [] as string[], until: 0 };

export function mountPoints(): string[] {
  if (performance.now() < latest.until) return latest.points;
  const lines = fs.readFileSync("/proc/self/mountinfo", "utf8").trim().split("\n");
  const unescape = (_: string, octal: string): string => String.fromCharCode(parseInt(octal, 8));
  const points = lines.map((line) => (line.split(" ", 5)[4] ?? "").replace(/\\([0-7]{3})/g, unescape));
  latest = { points, until: performance.now() + MOUNTS_LAST_MS };
  return points;
}

/** `around` are the folders outside the roots that git has to write to. */
export function findZones(roots: readonly string[], around: readonly string[], env: NodeJS.ProcessEnv): Zone[] {
  const zones: Zone[] = roots.map((folder) => ({ folder, kind: "project" }));
  const add = (kind: Zone["kind"], name: string | undefined, isCovered: (by: Zone) => boolean): void => {
    const folder = name && path.isAbsolute(name) ? realPathIfPresent(name) : undefined;
    if (!folder || folder === "/" || !isFolder(folder) || /^\/(usr|proc|sys|dev)$/.test(folder)) return;
    const covered = zones.some((zone) => zone.folder === folder || (isWithin(zone.folder, folder) && isCovered(zone)));
    if (!covered) zones.push({ folder, kind });
  };
  add("home", env.HOME, ({ kind }) => kind === "project");
  for (const name of ["/tmp", "/var/tmp", env.TMPDIR]) add("temp", name, () => true);
  for (const folder of around) add("repository", folder, ({ kind }) => kind === "project");
  for (const name of CACHE_VARIABLES) add("cache", env[name], ({ kind }) => kind !== "temp");
  return zones;
}

/** `shown` are real paths and links. `state` is where trees are stored. */
export const planLayout = whileFilesStay(layOut);

function layOut(zones: Zone[], shown: readonly string[], state: string, mounts: readonly string[]): Layout {
  const hasMountBelow = (folder: string): boolean =>
    mounts.some((point) => point !== folder && isWithin(folder, point));
  const isApart = (folder: string): boolean => folder === state || zones.some((zone) => zone.folder === folder);
  const innermostFirst = zones.toSorted((a, b) => b.folder.length - a.folder.length);
  const zoneOf = (file: string): Zone | undefined => innermostFirst.find(({ folder }) => isWithin(folder, file));
  const shownIn = (zone: Zone | undefined): string[] => {
    const files = shown.filter((file) => zoneOf(file) === zone && !isWithin(state, file));
    return files.filter((file) => !files.some((other) => other !== file && isWithin(other, file)));
  };

  const stoodIn = (folder: string, zone: Zone, standIn: string[], isPartial = false): Piece[] => {
    const subfolders = standIn.filter((child) => isFolder(child) && !isApart(child));
    return [{ folder, zone, standIn, isPartial }, ...subfolders.flatMap((child) => whole(child, zone))];
  };
  const whole = (folder: string, zone: Zone): Piece[] => {
    if (!hasMountBelow(folder)) return [{ folder, zone }];
    const children = namesIn(folder).map((name) => path.join(folder, name));
    // A project's files are the tree's to copy.
    return stoodIn(folder, zone, zone.kind === "project" ? children.filter(isFolder) : children);
  };
  const writable = (zone: Zone): Piece[] => {
    const { folder, kind } = zone;
    if (kind === "project" || shown.includes(folder)) return whole(folder, zone);
    // The way to a zone within has to be there already, or a command could put a link in its place.
    const within = zones.filter((other) => other !== zone && zoneOf(path.dirname(other.folder)) === zone);
    return stoodIn(folder, zone, [...shownIn(zone), ...within.map((other) => other.folder)], true);
  };

  const readOnly = (file: string): (Piece | string)[] => {
    if (look(file)?.isSocket() || isApart(file)) return [];
    if (!isFolder(file) || WITHOUT_OVERLAY.test(file)) return [file];
    if (!hasMountBelow(file)) return [{ folder: file }];
    const children = namesIn(file).map((name) => path.join(file, name));
    return children.length > MOST_PIECES_IN_A_FOLDER ? [file] : children.flatMap(readOnly);
  };

  const rest = shownIn(undefined);
  const parts = rest.flatMap(readOnly);
  return {
    zones,
    pieces: [...zones.flatMap(writable), ...parts.filter((part) => typeof part !== "string")],
    rest,
    plain: parts.filter((part) => typeof part === "string"),
  };
}
