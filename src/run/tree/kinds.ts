// Which of a root's paths are for review, which are ignored, and which are dependencies or caches.
import path from "node:path";
import { IgnoreRules, isDependencyFolder } from "../../workspace/ignore";
import { isCachePath } from "../cache-folders";

/** It remembers its answers, so take a new one after files have changed. */
export class PathKinds {
  private rules: IgnoreRules | undefined;
  private readonly units = new Map<string, string | undefined>();

  /** `copy` is where the root's files are read. `isTracked` knows what the chat's own git has taken in. */
  constructor(
    private readonly root: string,
    private readonly copy: string,
    private readonly env: NodeJS.ProcessEnv,
    readonly isTracked: (file: string) => boolean = () => false,
  ) {}

  /** For an ignored path, the outermost ignored folder that holds it, or else itself. */
  unitOf(file: string, isFolder: boolean): string | undefined {
    if (file === this.root || (!isFolder && this.isTracked(file))) return undefined;
    if (isFolder && this.units.has(file)) return this.units.get(file);
    const rules = (this.rules ??= IgnoreRules.at(path.resolve(this.root), { env: this.env, copy: this.copy }));
    const name = file.slice(this.root.length + 1);
    const isIgnored = (): boolean =>
      rules.ignores(name, isFolder) || (isFolder && this.isMarked(file) && !rules.isTracked(name));
    const unit = this.unitOf(path.dirname(file), true) ?? (isIgnored() ? file : undefined);
    if (isFolder) this.units.set(file, unit);
    return unit;
  }

  isCache(file: string, isFolder: boolean): boolean {
    const looksLikeOne = isCachePath(file.slice(this.root.length + 1)) || (isFolder && this.isMarked(file));
    return looksLikeOne && this.unitOf(file, isFolder) !== undefined;
  }

  private isMarked(folder: string): boolean {
    return isDependencyFolder(this.copy + folder.slice(this.root.length));
  }
}
