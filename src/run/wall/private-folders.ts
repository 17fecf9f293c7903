// The home and the temp folders of commands that work on a copy. With no overlay to write on, each is a folder of the
// tree's own, in which the user's toolchains are borrowed to read and the caches that tools write to start afresh.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { isFolder, isWithin, look, namesIn, realPathIfPresent, textOf } from "../files";
import type { Zone } from "./layout";

const list = (text: string): string[] => text.trim().split(/\s+/);

/** Downloads or builds fill these again. */
const REFILLED = {
  HOME: list(
    ".npm/_cacache .npm/_npx .pnpm-store .bun/install/cache .conda/pkgs .cargo/git .cargo/registry go/pkg .gradle/caches",
  ),
  XDG_CACHE_HOME: list("ccache composer deno go-build pip pnpm uv yarn zig"),
  XDG_DATA_HOME: ["pnpm/store"],
  CARGO_HOME: ["git", "registry"],
  GOPATH: ["pkg"],
  GRADLE_USER_HOME: ["caches"],
  PNPM_HOME: ["store"],
  ...Object.fromEntries(
    list(
      "GOMODCACHE GOCACHE CARGO_TARGET_DIR npm_config_cache NPM_CONFIG_CACHE PIP_CACHE_DIR UV_CACHE_DIR CCACHE_DIR",
    ).map((name) => [name, ["."]]),
  ),
};
const ARCHIVE = /\.(crate|zip|jar|aar|pack|tgz|gz)$/;

/** A cache that builds expect to find full. It starts as a copy, in which archives and all at `depth` are links. */
interface Seed {
  folder: string;
  /** What a command, or a name in a root, has to match. */
  wantedBy: RegExp;
  depth?: number;
}

function seedsOf(env: NodeJS.ProcessEnv, home: string): Seed[] {
  const { CARGO_HOME = `${home}/.cargo`, GOPATH = `${home}/go`, GOMODCACHE = `${GOPATH}/pkg/mod` } = env;
  const { GRADLE_USER_HOME = `${home}/.gradle` } = env;
  const each = (wantedBy: RegExp, ...folders: string[]): Seed[] => folders.map((folder) => ({ folder, wantedBy }));
  return [
    ...each(/\bcargo\b/i, ...["registry/index", "registry/cache", "git/db"].map((it) => `${CARGO_HOME}/${it}`)),
    ...each(/\bgo\b/, `${GOMODCACHE}/cache/download`),
    ...each(/\b(mvnw?|pom\.xml)\b/, `${home}/.m2/repository`, `${home}/.m2/wrapper`),
    ...each(/gradle/, `${GRADLE_USER_HOME}/caches/modules-2`, `${GRADLE_USER_HOME}/wrapper`),
    ...each(/yarn/, `${home}/.yarn/berry/cache`),
    // pip installs here where it cannot write to Python's own folder.
    { folder: `${home}/.local/lib`, wantedBy: /^/, depth: 3 },
    { folder: `${home}/.local/bin`, wantedBy: /^/, depth: 1 },
  ];
}

export class PrivateFolders {
  /** Innermost first. */
  readonly zones: Zone[];
  private readonly seeds: Seed[];
  private readonly written: string[];

  /** `original` says where commands find the user's version of a folder. */
  constructor(
    private readonly own: string,
    zones: readonly Zone[],
    env: NodeJS.ProcessEnv,
    private readonly original: (folder: string) => string,
  ) {
    const home = realPathIfPresent(env.HOME ?? "/") ?? "/";
    const tops: NodeJS.ProcessEnv = { XDG_CACHE_HOME: `${home}/.cache`, XDG_DATA_HOME: `${home}/.local/share`, ...env };
    const innermostFirst = zones.toSorted((a, b) => b.folder.length - a.folder.length);
    this.zones = innermostFirst.filter(({ kind }) => kind !== "project" && kind !== "repository");
    const real = (name: string): string[] => {
      const file = path.isAbsolute(name) && look(name) && realPathIfPresent(name);
      const zone = file && innermostFirst.find(({ folder }) => isWithin(folder, file));
      return zone && this.zones.includes(zone) ? [file] : [];
    };
    this.seeds = seedsOf(env, home).flatMap((seed) => real(seed.folder).map((folder) => ({ ...seed, folder })));
    const refilled = Object.entries(REFILLED).flatMap(([name, parts]) =>
      parts.map((it) => tops[name] && `${tops[name]}/${it}`),
    );
    this.written = [...refilled.flatMap((it) => real(it ?? "")), ...this.seeded];
    for (const { folder } of this.zones) fs.mkdirSync(this.sourceOf(folder), { recursive: true, mode: 0o700 });
  }

  /** The user's folders to which links lead. */
  get seeded(): string[] {
    return this.seeds.map(({ folder }) => folder);
  }

  /** None lies in another, where a command could put a link in its place. */
  sourceOf(zone: string): string {
    return path.join(this.own, createHash("sha256").update(zone).digest("hex").slice(0, 6));
  }

  zoneOf(file: string): Zone | undefined {
    return this.zones.find(({ folder }) => isWithin(folder, file));
  }

  /** Undefined outside these folders. */
  view(file: string): string | undefined {
    const { folder } = this.zoneOf(file) ?? {};
    return folder && this.sourceOf(folder) + file.slice(folder.length);
  }

  /** Of what is shown, the outermost parts that no tool has to write to. */
  borrowed(shown: readonly string[]): string[] {
    const parts = (file: string): string[] => {
      if (this.written.some((it) => isWithin(it, file)) || look(file)?.isSocket()) return [];
      const zone = this.zoneOf(file);
      const isOpened =
        zone &&
        isFolder(file) &&
        ((zone.folder === file && zone.kind !== "cache") || this.written.some((it) => isWithin(file, it)));
      return isOpened ? namesIn(file).flatMap((name) => parts(`${file}/${name}`)) : [file];
    };
    const all = [...new Set(shown.flatMap(parts))];
    const isAround = (other: string, file: string): boolean =>
      other !== file && isWithin(other, file) && this.zoneOf(other) === this.zoneOf(file);
    return all.filter((file) => !all.some((other) => isAround(other, file)));
  }

  /** Makes the way to a path real folders, since a link that a command left there would lead this process out. */
  placeFor(file: string): string | undefined {
    const { folder } = this.zoneOf(file) ?? {};
    if (!folder || folder === file) return undefined;
    let place = this.sourceOf(folder);
    for (const name of file.slice(folder.length + 1).split("/")) {
      const mode = look(place)?.mode ?? 0;
      if (!isFolder(place)) {
        fs.rmSync(place, { force: true });
        fs.mkdirSync(place);
      } else if ((mode & 0o700) !== 0o700) fs.chmodSync(place, mode | 0o700);
      place = path.join(place, name);
    }
    return place;
  }

  /** Puts a link in a path's place. */
  link(file: string, target: string): void {
    const place = this.placeFor(file);
    if (!place || (look(place)?.isSymbolicLink() && fs.readlinkSync(place) === target)) return;
    fs.rmSync(place, { recursive: true, force: true });
    fs.symlinkSync(target, place);
  }

  /** Puts the user's file in its place, where that can be read. */
  async copy(file: string): Promise<void> {
    const place = this.placeFor(file);
    if (!place) return;
    fs.rmSync(place, { recursive: true, force: true });
    await fs.promises.copyFile(file, place).catch(() => {});
  }

  /** Puts a file in a path's place. */
  write(file: string, text: string): void {
    const place = this.placeFor(file);
    if (!place || (look(place)?.isFile() && textOf(place) === text)) return;
    fs.rmSync(place, { recursive: true, force: true });
    fs.writeFileSync(place, text, { flag: "wx" });
  }

  /** Fills the caches that these words call for, once. No command may be running. */
  async seed(words: string): Promise<void> {
    for (const { folder, wantedBy, depth } of this.seeds) {
      const place = wantedBy.test(words) && !look(this.view(folder) ?? "") && this.placeFor(folder);
      if (!place) continue;
      const unfinished = fs.mkdtempSync(path.join(this.own, "seed-"));
      const filter = (file: string, copy: string): boolean => {
        const stats = look(file);
        const isDeep = file.slice(folder.length).split("/").length - 1 === depth;
        if (stats?.isSymbolicLink() || (stats?.isDirectory() && !isDeep)) return true;
        if (!depth && !ARCHIVE.test(file)) return stats?.isFile() ?? false;
        fs.symlinkSync(this.original(folder) + file.slice(folder.length), copy);
        return false;
      };
      const options = { filter, recursive: true, verbatimSymlinks: true, mode: fs.constants.COPYFILE_FICLONE };
      // What is missing is downloaded.
      await fs.promises.cp(folder, unfinished, options).catch(() => {});
      fs.renameSync(unfinished, place);
    }
  }
}
