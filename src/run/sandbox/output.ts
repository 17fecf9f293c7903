// What commands wrote that is not for review: builds, caches, dependencies and temporary files. It is one tree between
// the disk and the layer, made of units (an ignored folder, say) that are dropped whole when they may have gone stale.
import fs from "node:fs";
import path from "node:path";
import type { Collected } from "./collect";
import type { Withdrawal } from "./layer";
import { isElsewhere, type Zone } from "./layout";
import type { Stage } from "./stage";
import type { Store } from "./store";
import {
  entryIn,
  foldersAbove,
  isFolder,
  isWhiteout,
  isWithin,
  look,
  makeFolderIn,
  namesIn,
  stampOf,
  unlock,
} from "./trees";

export interface InstallCommand {
  command: string;
  cwd: string;
}

/** Dependencies that exist only in the sandbox. */
export interface Install {
  /** A node_modules or site-packages folder. */
  folder: string;
  commands: InstallCommand[];
}

export interface Author extends InstallCommand {
  serial: number;
  startedAt: number;
}

interface Unit {
  inProject: boolean;
  /** The number of the last command that wrote to it. */
  serial: number;
  keptAt: number;
  /** The real paths that it covers, with their stamps. A change to one is the user's own build or install. */
  covered: Map<string, string>;
  installs: Map<string, InstallCommand[]>;
}

const STILL_A_FOLDER = "folder";
const SAMPLED_ENTRIES = 200;
const MANIFEST =
  /^(package(-lock)?\.json|yarn\.lock|pnpm-lock\.yaml|pyproject\.toml|setup\.(py|cfg)|requirements.*\.txt|(uv|poetry)\.lock|Pipfile.*)$/;
const PACKAGES = /^.*?\/(node_modules|(site|dist)-packages)(?=\/|$)/;
const NO_BUILD = /\/(__pycache__|\.\w+_cache|node_modules)(\/|$)|\.log$/;
const INSTALL_DEPTH = 6;

export class KeptOutput {
  readonly tree: string;
  private readonly units = new Map<string, Unit>();
  private readonly withdrawals: (Withdrawal & { until: number })[] = [];
  private readonly dropped = new Set<string>();

  constructor(private readonly store: Store) {
    this.tree = store.newFolder("output");
  }

  /** Drops what the user has since changed for real, and gives all that was dropped since the last call. */
  dropCovering(): string[] {
    const holds = (file: string, stamp: string): boolean =>
      stamp === STILL_A_FOLDER ? isFolder(file) : stampOf(look(file)) === stamp;
    for (const [file, { covered, inProject }] of this.units) {
      if ([...covered].every(([real, stamp]) => holds(real, stamp))) continue;
      this.drop(file);
      // The user's own tools write to their caches and logs all day, and nothing is missed when those go.
      if (!inProject && /\/\.(cache|npm)(\/|$)/.test(file)) this.dropped.delete(file);
    }
    const dropped = [...this.dropped];
    this.dropped.clear();
    return dropped;
  }

  /** Drops the project's output that may have been built from edits that are gone. `serial` is the newest command. */
  dropBuiltFrom(withdrawals: readonly Withdrawal[], serial: number): void {
    this.withdrawals.push(...withdrawals.map((withdrawal) => ({ ...withdrawal, until: serial })));
    for (const [file, unit] of this.units) {
      if (withdrawals.some((withdrawal) => withdrawal.since <= unit.serial && dependsOn(unit, withdrawal)))
        this.drop(file);
    }
  }

  /** Python trusts its bytecode while the source has the same size and the same time in whole seconds. */
  dropBytecode(sources: readonly string[]): void {
    for (const source of sources.filter((file) => file.endsWith(".py"))) {
      const cache = path.join(path.dirname(source), "__pycache__");
      if (!entryIn(this.tree, cache)?.isDirectory()) continue;
      const compiled = namesIn(this.tree + cache).filter((name) => name.startsWith(path.basename(source, "py")));
      for (const name of compiled) this.store.discard(path.join(this.tree + cache, name));
    }
  }

  /** Moves a command's output here, and says whether any of it looks like a build of the project. */
  keep(stage: Stage, { output, superseded }: Collected, author: Author): boolean {
    // All is planned first, because a move changes what the stage shows.
    const plans = output
      .map(({ file, zone }) => ({
        file,
        zone,
        moves: this.movesFor(stage, file, (this.units.get(file)?.keptAt ?? 0) >= author.startedAt),
      }))
      .filter(({ moves }) => moves.length > 0)
      .map((plan) => ({ ...plan, ...this.describe(stage, plan.file, plan.zone, author) }));
    for (const file of superseded) this.remove(file);
    for (const { file, moves, unit, isStale } of plans) {
      if (isStale) {
        this.drop(file);
        this.dropped.add(file);
        continue;
      }
      for (const move of moves) this.move(stage, move);
      this.units.set(file, { ...unit, keptAt: Date.now() });
    }
    return plans.some(({ file, unit }) => unit.inProject && !NO_BUILD.test(file));
  }

  installs(): Install[] {
    const found = new Map<string, Set<InstallCommand>>();
    for (const [folder, commands] of [...this.units.values()].flatMap(({ installs }) => [...installs])) {
      if (entryIn(this.tree, folder)?.isDirectory())
        found.set(folder, new Set([...(found.get(folder) ?? []), ...commands]));
    }
    return [...found].map(([folder, commands]) => {
      const distinct = new Map([...commands].map(({ command, cwd }) => [`${cwd}\0${command}`, { command, cwd }]));
      return { folder, commands: [...distinct.values()] };
    });
  }

  private describe(stage: Stage, file: string, zone: Zone, author: Author): { unit: Unit; isStale: boolean } {
    const known = this.units.get(file);
    const unit: Unit = known ?? {
      inProject: !isElsewhere(zone),
      serial: 0,
      keptAt: 0,
      covered: new Map(),
      installs: new Map(),
    };
    unit.serial = Math.max(unit.serial, author.serial);
    let isStale = false;
    const cover = (real: string): void => {
      const stats = look(real);
      isStale ||= stats !== undefined && stats.ctimeMs > author.startedAt;
      if ((unit.covered.get(real) ?? STILL_A_FOLDER) === STILL_A_FOLDER) unit.covered.set(real, stampOf(stats));
    };
    const visit = (real: string): void => {
      if (isFolder(real) && entryIn(stage.upper, real)?.isDirectory() && !stage.wasReplaced(real)) {
        if (!unit.covered.has(real)) unit.covered.set(real, STILL_A_FOLDER);
        for (const name of stage.writtenIn(real)) visit(path.join(real, name));
      } else sample(real).forEach(cover);
    };
    if (isFolder(path.dirname(file))) unit.covered.set(path.dirname(file), STILL_A_FOLDER);
    visit(file);
    const isCache = zone.kind === "temp" || /\/(\.cache|\.npm|\.tox|\.nox)(\/|$)/.test(file.slice(zone.folder.length));
    for (const folder of isCache ? [] : installsIn(stage.upper, file)) {
      unit.installs.set(folder, [...(unit.installs.get(folder) ?? []), author]);
    }
    // A job may have built from an edit that was withdrawn while it ran.
    isStale ||= this.withdrawals.some((withdrawal) => withdrawal.until >= author.serial && dependsOn(unit, withdrawal));
    return { unit, isStale };
  }

  /** The largest parts that can be moved whole. What another command kept meanwhile was not replaced, only unseen. */
  private movesFor(stage: Stage, file: string, isShared: boolean): string[] {
    const stats = entryIn(stage.upper, file);
    if (!stats?.isDirectory() || !entryIn(this.tree, file)?.isDirectory() || (!isShared && stage.wasReplaced(file)))
      return [file];
    return stage.writtenIn(file).flatMap((name) => this.movesFor(stage, path.join(file, name), isShared));
  }

  private move(stage: Stage, file: string): void {
    const stats = entryIn(stage.upper, file);
    const isDeleted = !stats || isWhiteout(stats);
    if (isDeleted && !look(file)) return this.remove(file);
    makeFolderIn(this.tree, path.dirname(file));
    this.store.discard(this.tree + file);
    if (isDeleted) return fs.linkSync(this.store.whiteout, this.tree + file);
    if (stats.isDirectory()) unlock(stage.upper + file, stats);
    fs.renameSync(stage.upper + file, this.tree + file);
  }

  private drop(file: string): void {
    for (const other of this.units.keys()) if (isWithin(file, other)) this.units.delete(other);
    if (entryIn(this.tree, file)) this.dropped.add(file);
    this.remove(file);
  }

  private remove(file: string): void {
    if (!entryIn(this.tree, file)) return;
    this.store.discard(this.tree + file);
    for (const folder of foldersAbove(file).reverse()) {
      if (isFolder(folder) || this.units.has(folder) || namesIn(this.tree + folder).length > 0) return;
      fs.rmdirSync(this.tree + folder);
    }
  }
}

function dependsOn({ inProject, installs }: Unit, { file }: Withdrawal): boolean {
  return inProject && (installs.size === 0 || MANIFEST.test(path.basename(file)));
}

/** A real path, and the entries nearest to it if it is a folder. */
function sample(file: string): string[] {
  const files = [file];
  for (const each of files) {
    if (files.length >= SAMPLED_ENTRIES) break;
    const names = isFolder(each) ? namesIn(each).slice(0, SAMPLED_ENTRIES - files.length) : [];
    files.push(...names.map((name) => path.join(each, name)));
  }
  return files;
}

/** The package folders at or under a path that a command put packages into, rather than only caches. */
function installsIn(upper: string, file: string, depth = 0): string[] {
  const folder = PACKAGES.exec(file)?.[0];
  if (folder) {
    const names = file === folder ? namesIn(upper + folder) : file.slice(folder.length + 1).split("/", 1);
    const isPackage = (name: string): boolean =>
      folder.endsWith("node_modules") ? !name.startsWith(".") : /\.(dist-info|egg-info|egg-link|pth)$/.test(name);
    const isPresent = (name: string): boolean => look(path.join(upper + folder, name))?.isCharacterDevice() === false;
    return isFolder(upper + folder) && names.some((name) => isPackage(name) && isPresent(name)) ? [folder] : [];
  }
  if (depth === INSTALL_DEPTH || !isFolder(upper + file)) return [];
  const names = namesIn(upper + file);
  // Packages lie under lib/ in every Python layout, so the rest of a large build is not searched.
  const likely = names.filter((name) => /^(lib|python.*|node_modules|(site|dist)-packages)$/.test(name));
  const searched = likely.length > 0 || names.length > 16 ? likely : names;
  return searched.flatMap((name) => installsIn(upper, path.join(file, name), depth + 1));
}
