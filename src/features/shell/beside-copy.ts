// What is watched of the user's project while commands run on a copy with no wall: all but what tools make again.
import path from "node:path";
import { isToolState, isTrace, PACKAGES } from "../../run/cache-folders";
import { isFolder, slashed } from "../../run/files";
import type { Following, Limits } from "../../run/tracking/scan";
import { TRACKING_LIMITS } from "../../run/tracking/tracker";
import { signatureOf } from "../../run/tree/manifest";
import { LOCAL_RULES, pathWithin } from "../../workspace/boundary";
import { isDependencyFolder } from "../../workspace/ignore";
import { statOf, type Stamp } from "../../workspace/stamp";

/** Past this, the earlier bytes of an ignored file are taken from the copy. */
const IGNORED_BYTES = 64 * 2 ** 20;
const LOG = /\.log$/;
/** Objects are only ever added, and editors fetch by themselves. */
const IN_GIT =
  /^(HEAD|config|index|packed-refs|logs(\/refs(\/stash)?)?|refs(\/stash)?|(hooks|info|reftable|refs\/(heads|tags))(\/.*)?)$/;

export class BesideCopy {
  /** Each project's `.git` is followed as a root of its own. */
  readonly roots: string[];
  readonly limits: Limits;
  /** A step looks through a folder of packages only where a sample of it has changed. */
  private readonly signatures = new Map<string, string>();
  private readonly gitFolders: string[];

  constructor(roots: readonly string[], home: string) {
    this.gitFolders = roots.map((root) => path.join(root, ".git")).filter(isFolder);
    this.roots = [...roots, ...this.gitFolders];
    const follows = (file: string, isInPackages: boolean): Following | undefined => {
      if (isToolState(file, !isInPackages) || pathWithin(file, home) === "") return undefined;
      if (isInPackages || LOG.test(file) || PACKAGES.test(path.basename(file))) return "stamped";
      return isTrace(file) ? undefined : isDependencyFolder(file) ? "stamped" : "copied";
    };
    const real = this.gitFolders.map((it) => LOCAL_RULES.realPath(it) + path.sep);
    const skips = (file: string): boolean => {
      const folder = real.find((it) => file.startsWith(it));
      const name = folder && slashed(file.slice(folder.length));
      return name !== undefined && (!IN_GIT.test(name) || name.endsWith(".lock"));
    };
    const canWait = (folder: string): boolean => {
      const [last, now] = [this.signatures.get(folder), signatureOf(folder)];
      this.signatures.set(folder, now);
      return last === now;
    };
    this.limits = { ...TRACKING_LIMITS, skips, ignored: { follows, canWait, bytes: IGNORED_BYTES } };
  }

  get hasPackages(): boolean {
    return this.signatures.size > 0;
  }

  /** The next look is through all the packages. */
  lookDeeper(): void {
    for (const folder of this.signatures.keys()) this.signatures.set(folder, "due");
  }

  /** The user's own programs keep adding to their logs, and any `git status` writes the index anew. */
  isUsual(file: string, earlier: Pick<Stamp, "size"> | undefined, all: readonly { file: string }[]): boolean {
    const size = statOf(file)?.size;
    if (LOG.test(file) && size !== undefined && size >= (earlier?.size ?? 0)) return true;
    const isIndex = this.gitFolders.some((folder) => file === path.join(folder, "index"));
    const isInGit = (other: string): boolean => other !== file && pathWithin(path.dirname(file), other) !== undefined;
    return isIndex && size === earlier?.size && !all.some((it) => isInGit(it.file));
  }
}
