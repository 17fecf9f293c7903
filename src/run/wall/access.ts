// What a tree's commands may see of the machine: what is mounted for all of them, and what is covered or added for one.
import path from "node:path";
import { held } from "../../support/bytes";
import { whileFilesStay } from "../../workspace/file-memo";
import { isFolder, isWithin, look, namesIn, realPathIfPresent, textOf } from "../files";
import { toolSettings, withoutCredentials } from "../gate/settings";
import { TOOLS } from "../gate/tools";
import type { Layer } from "../runner";
import { CEILINGS, type Ceilings } from "./ceilings";
import { hiddenPaths, startUpFiles, withoutKey } from "./hidden";
import { findZones, type Zone } from "./layout";
import type { Mounts } from "./mounts";
import { pathsIn } from "./obstacle";
import type { Confinement } from "./root-folder";
import { gitSettings, shownPaths } from "./shown";

export interface AccessOptions {
  /** Real paths, none within another. */
  roots: readonly string[];
  /** What commands are shown besides the system and the toolchains. It is asked before each. */
  shown?(): readonly string[];
  /** What stays covered where a folder around it is shown, besides the usual credentials. */
  hidden: readonly string[];
  /** What a tree holds in the place of private files. Outside the roots, where an overlay holds nothing, they are covered. */
  withheld?(): Layer;
  /** Masks our key. */
  redact?: (text: string) => string;
  /** As commands get it. bubblewrap, util-linux and git are found by it. */
  env: NodeJS.ProcessEnv;
  ceilings?: Ceilings;
}

const MOST_SHOWN_BY_FILE = 500;

const realPaths = (files: readonly string[]): string[] => files.flatMap((file) => realPathIfPresent(file) ?? []);

const shownWithSettings = whileFilesStay((env: NodeJS.ProcessEnv, roots: readonly string[], named: string[]) =>
  shownPaths(env, roots, [...named, ...TOOLS.flatMap((tool) => tool.files(env))]),
);

/** The settings of git and the package tools that hold credentials, each with its text as a command may see it, and the shell's. */
const settingsFiles = whileFilesStay((env: NodeJS.ProcessEnv, network: boolean) => {
  const git = gitSettings(env).flatMap((name) => {
    const file = look(name) && realPathIfPresent(name);
    const text = file ? textOf(file) : "";
    const shown = withoutCredentials(text).replace(/^\s*extraheader\s*=.*/gim, "");
    return file && shown !== text ? [[file, shown] as const] : [];
  });
  return { redacted: [...git, ...toolSettings(env, network).files], startUp: startUpFiles(env.HOME) };
});

/** The plain files at or under a path, unless those are too many to mount. */
function filesIn(top: string): string[] | undefined {
  const all = [top];
  for (const file of all) {
    if (isFolder(file)) all.push(...namesIn(file).map((name) => path.join(file, name)));
    if (all.length > MOST_SHOWN_BY_FILE) return undefined;
  }
  return all.filter((file) => look(file)?.isFile());
}

export class Access {
  readonly zones: Zone[];
  private named: string[] = [];
  /** The entries of the user's temp folders that commands have named. */
  private readonly mentioned = new Set<string>();

  /** Outside the roots, git writes to the folders `around`. `state` is where trees are stored. */
  constructor(
    private readonly options: AccessOptions,
    private readonly git: { around: readonly string[] },
    private readonly state: string,
  ) {
    this.zones = findZones(options.roots, git.around, options.env);
  }

  /**
   * `isTrees` tells what the tree has made for itself, and so need not borrow. With `byFile`, a folder is shown as its
   * files, since a socket that appears in a bound folder can be connected to.
   */
  notePathsIn(text: string, isTrees: (file: string) => boolean, byFile = false): void {
    for (const file of pathsIn(text, "/", "/")) {
      const zone = this.zones
        .filter(({ folder }) => isWithin(folder, file))
        .sort((a, b) => b.folder.length - a.folder.length)[0];
      if (zone?.kind !== "temp" || zone.folder === file) continue;
      const entry = path.join(zone.folder, file.slice(zone.folder.length).split("/")[1] ?? "");
      const stats = look(entry);
      if (!stats || stats.isSymbolicLink() || stats.isSocket()) continue;
      if (byFile && stats.isDirectory()) {
        const files = filesIn(entry) ?? (realPathIfPresent(file) === file ? filesIn(file) : undefined) ?? [];
        for (const it of files) if (!isTrees(it)) this.mentioned.add(it);
      } else if (!isTrees(file)) this.mentioned.add(entry);
    }
  }

  /** Real paths and links. */
  shown(): readonly string[] {
    const { roots, env } = this.options;
    const home = realPathIfPresent(env.HOME ?? "/") ?? "/";
    const tops = this.git.around.filter((top) => roots.some((root) => isWithin(top, root)) && !isWithin(top, home));
    this.named = [...(this.options.shown?.() ?? []), ...tops, ...this.mentioned];
    return shownWithSettings(env, roots, this.named);
  }

  /** The files that a stand-in must not hold as they are. */
  covered(): string[] {
    return [...this.hidden(), ...this.redacted(false).keys()];
  }

  confinement(mounts: Mounts, network: boolean, reveal: readonly string[]): Omit<Confinement, "originals"> {
    const [named, hidden] = [realPaths(this.named), this.hidden()];
    const isInHidden = (file: string): boolean => hidden.some((folder) => isWithin(folder, file));
    const isTemp = (file: string): boolean => this.zones.some(({ folder, kind }) => kind === "temp" && folder === file);
    // While a job runs nothing is mounted anew, so what has been named since is shown as if for this command.
    const revealed = [
      ...realPaths(reveal).filter((file) => (!mounts.shows(file) && !isTemp(file)) || isInHidden(file)),
      ...named.filter((file) => !mounts.shows(file)),
    ].filter((file) => !isWithin(this.state, file) && !/^\/((proc|dev|run)(\/|$)|$)/.test(file));
    const isShown = (file: string): boolean => mounts.shows(file) || revealed.some((it) => isWithin(it, file));
    // Covering it would leave an empty file or folder in the tree.
    const isMissing = (file: string): boolean =>
      mounts.pieceOf(file)?.zone?.kind === "project" && !look(mounts.view(file));
    const standIns = [...(this.options.withheld?.() ?? [])]
      .filter(([file]) => mounts.pieceOf(file)?.zone?.kind !== "project")
      .map(([file, state]) => [file, state?.kind === "file" ? String(held(state.bytes)) : ""] as const);
    return {
      ...{ network, revealed, ceilings: this.options.ceilings ?? CEILINGS },
      hidden: hidden.filter((file) => isShown(file) && !named.includes(file) && !isMissing(file)),
      redacted: new Map([...this.redacted(network), ...standIns].filter(([file]) => isShown(file))),
    };
  }

  /** Whether the user has something at this path that a command under this confinement does not find. */
  isKeptFrom(mounts: Mounts, { hidden, revealed }: Confinement, file: string): boolean {
    const real = realPathIfPresent(file);
    if (!real || /^\/(proc|dev|run)\/|^\/[^/]*$/.test(real) || revealed.some((it) => isWithin(it, real))) return false;
    if (
      mounts.pieces.some(({ folder }) => isWithin(real, folder)) ||
      this.options.roots.some((root) => isWithin(root, real))
    )
      return false;
    return hidden.some((folder) => isWithin(folder, real)) || (!mounts.shows(real) && !look(mounts.view(real))?.size);
  }

  hidden(): string[] {
    return hiddenPaths([this.state, ...this.options.hidden], this.options.env);
  }

  /** Less those that the user has asked to be shown. */
  unnamedHidden(): string[] {
    const named = this.named.map(realPathIfPresent);
    return this.hidden().filter((file) => !named.includes(file));
  }

  redacted(network: boolean): Map<string, string> {
    const { roots, env, redact = String } = this.options;
    const { redacted, startUp } = settingsFiles(env, network);
    const all = [...withoutKey(startUp, redact), ...redacted];
    // The project's own files have to stay editable.
    return new Map(all.filter(([file]) => !roots.some((root) => isWithin(root, file))));
  }
}
