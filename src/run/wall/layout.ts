// Decides what a command's file system is made of. Nearly all of it is seen through overlays, because a Unix socket
// still connects through a read-only bind, and does not through an overlay.
import fs from "node:fs";
import path from "node:path";
import { isFolder, isWithin, look, namesIn, realPathIfPresent } from "../files";

/** A folder that a command may write to. */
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
   * The kernel refuses a folder with a mount below it as a layer. So the folder is stood in for by a copy of these
   * entries, and each subfolder is a piece of its own. A project's files are the tree's to copy.
   */
  standIn?: string[];
}

export interface Layout {
  zones: Zone[];
  pieces: Piece[];
  /** Files, links and folders that are shown read-only without an overlay. */
  plain: string[];
  mounts: string[];
}

const CACHE_VARIABLES = [
  ...["XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "CARGO_HOME", "CARGO_TARGET_DIR", "RUSTUP_HOME"],
  ...["GOPATH", "GOCACHE", "GOMODCACHE", "GRADLE_USER_HOME", "npm_config_cache", "NPM_CONFIG_CACHE", "PNPM_HOME"],
  ...["PIP_CACHE_DIR", "UV_CACHE_DIR", "VIRTUAL_ENV", "CONDA_PREFIX", "CCACHE_DIR"],
];
const MADE_ANEW = new Set(["/proc", "/dev", "/run"]);
/** Every program is loaded from these, which an overlay would slow down. */
const SYSTEM = /^\/(usr|etc|sys|s?bin|lib\w*|boot|snap)$/;
const MOST_PIECES_IN_A_FOLDER = 32;

function mountPoints(): string[] {
  const lines = fs.readFileSync("/proc/self/mountinfo", "utf8").trim().split("\n");
  const unescape = (_: string, octal: string): string => String.fromCharCode(parseInt(octal, 8));
  return lines.map((line) => (line.split(" ")[4] ?? "").replace(/\\([0-7]{3})/g, unescape));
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

/** `state` is where trees are stored. */
export function planLayout(zones: Zone[], isMentioned: (file: string) => boolean, state: string): Layout {
  const mounts = mountPoints();
  const hasMountBelow = (folder: string): boolean =>
    mounts.some((point) => point !== folder && isWithin(folder, point));
  const isApart = (folder: string): boolean => folder === state || zones.some((zone) => zone.folder === folder);
  const childrenOf = (folder: string): string[] => namesIn(folder).map((name) => path.join(folder, name));

  const writable = (folder: string, zone: Zone): Piece[] => {
    if (!hasMountBelow(folder)) return [{ folder, zone }];
    // A temp folder can hold thousands of folders, too many to mount one by one.
    const isNeeded = (child: string): boolean =>
      zone.kind === "temp" ? isMentioned(child) : zone.kind !== "project" || isFolder(child);
    const standIn = childrenOf(folder).filter(isNeeded);
    const subfolders = standIn.filter((child) => isFolder(child) && !isApart(child));
    return [{ folder, zone, standIn }, ...subfolders.flatMap((child) => writable(child, zone))];
  };

  const readOnly = (file: string): (Piece | string)[] => {
    const stats = look(file);
    if (!stats || MADE_ANEW.has(file) || isApart(file)) return [];
    if (!stats.isDirectory()) return stats.isFile() || stats.isSymbolicLink() ? [file] : [];
    if (SYSTEM.test(file)) return [file];
    if (!hasMountBelow(file)) return namesIn(file).length > 0 ? [{ folder: file }] : [];
    const children = childrenOf(file);
    return children.length > MOST_PIECES_IN_A_FOLDER ? [file] : children.flatMap(readOnly);
  };

  const rest = childrenOf("/").flatMap(readOnly);
  return {
    zones,
    pieces: [
      ...zones.flatMap((zone) => writable(zone.folder, zone)),
      ...rest.filter((part) => typeof part !== "string"),
    ],
    plain: rest.filter((part) => typeof part === "string"),
    mounts,
  };
}
