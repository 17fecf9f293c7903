// A deletion is never proposed without its other half. `gzip data.csv` deletes one file and writes an ignored one, so
// to apply only what git would see is to leave the user with neither.
import path from "node:path";
import { ARCHIVE, isNamedAfter, stemOf } from "../proposal/halves";
import { hashOf, sameBytes, type Bytes } from "../support/bytes";
import { pace } from "../support/pace";
import { Spool } from "../support/spool";
import { pathWithin } from "../workspace/boundary";
import { Repository } from "../workspace/git/repository";
import { lstatIfPresent, readState, type PathChange } from "../workspace/path-state";
import { isCachePath } from "./cache-folders";
import { CHANGE_LIMITS, heldSize, type CommandResult, type Runner, type UnproposedFile } from "./runner";

/** More ignored files than this from earlier commands are a build, of which only the likely ones count. */
const FEW = 20;

export interface Project {
  runner: Pick<Runner, "ignoredFiles" | "strayFiles" | "read">;
  roots: readonly string[];
  /** For git. */
  env: NodeJS.ProcessEnv;
}

export interface Step extends Pick<CommandResult, "changes" | "ignored" | "leftOut"> {
  /** The command line, where a command made the changes. */
  command?: string;
  /** The deletions that are pending already, whose other halves may come only now. */
  earlier?: readonly PathChange[];
  /** The user picked these from a list of all the ignored files, so no other is taken on a guess. */
  isChosen?: boolean;
}

/** The other half that cannot be taken, so that neither may be. */
export interface MissingHalf {
  deleted: string;
  holder: string;
  reason: "outside" | "large" | "many";
}

/** A file that is deleted or emptied, and what it held. */
interface Removal {
  file: string;
  bytes: Bytes;
}

const bytesOf = (state: PathChange["after"]): Bytes | undefined => (state?.kind === "file" ? state.bytes : undefined);

async function removalsIn(changes: readonly PathChange[]): Promise<Removal[]> {
  const [removals, spool] = [[] as Removal[], new Spool()];
  for (const { file, before, after } of changes) {
    await pace();
    const bytes = before && !bytesOf(after)?.length ? bytesOf(before) : undefined;
    if (bytes?.length) removals.push(spool.aside({ file, bytes }));
  }
  return removals;
}

/** The files that git can bring back as they are on disk. Without git, there are none. */
async function filesInGit({ roots, env }: Project): Promise<Set<string>> {
  const inRoot = async (root: string): Promise<string[]> => {
    const repository = await Repository.open(root, env);
    const list = async (kind: string): Promise<string[]> =>
      (await repository.read(["ls-files", "-z", kind])).toString().split("\0");
    const modified = new Set(await list("--modified"));
    return (await list("--cached")).flatMap((name) => (modified.has(name) ? [] : path.join(root, name)));
  };
  return new Set((await Promise.all(roots.map((root) => inRoot(root).catch(() => [])))).flat());
}

/** Why these files cannot all join a proposal, with the largest of them. */
export function pastLimits(files: readonly UnproposedFile[]): { file: string; reason: "large" | "many" } | undefined {
  const [largest] = files.toSorted((a, b) => b.size - a.size);
  if (!largest) return undefined;
  if (largest.size > CHANGE_LIMITS.fileBytes) return { file: largest.file, reason: "large" };
  const bytes = files.reduce((sum, { size }) => sum + heldSize(size), 0);
  const fits = files.length <= CHANGE_LIMITS.files && bytes <= CHANGE_LIMITS.bytes;
  return fits ? undefined : { file: largest.file, reason: "many" };
}

/** What it takes to make the user's files as the tree has them. */
export async function changesFor(runner: Project["runner"], files: readonly UnproposedFile[]): Promise<PathChange[]> {
  const changes: PathChange[] = [];
  for (const { file, operation } of files) {
    const after = operation === "delete" ? undefined : await runner.read(file);
    changes.push({ file, before: await readState(file), after });
  }
  return changes;
}

/** The further changes that have to be proposed with a step's own. */
export async function otherHalves(step: Step, project: Project): Promise<PathChange[] | MissingHalf> {
  const [removals, earlier] = [await removalsIn(step.changes), await removalsIn(step.earlier ?? [])];
  const [first] = [...removals, ...earlier];
  if (!first) return [];
  const search = new Search(step, project, await project.runner.ignoredFiles());
  await search.findLate(earlier);
  const missing = removals.length > 0 ? await search.find(removals) : undefined;
  if (missing) return missing;
  const halves = [...search.found.values()];
  const past = pastLimits(halves);
  return past ? { deleted: first.file, holder: past.file, reason: past.reason } : changesFor(project.runner, halves);
}

class Search {
  readonly found = new Map<string, UnproposedFile>();
  private readonly written: UnproposedFile[];

  constructor(
    private readonly step: Step,
    private readonly project: Project,
    ignored: readonly UnproposedFile[],
  ) {
    const own = new Set(step.changes.map(({ file }) => file));
    this.written = ignored.filter(({ file, operation }) => operation !== "delete" && !own.has(file));
  }

  async find(removals: readonly Removal[]): Promise<MissingHalf | undefined> {
    const { step, project, written } = this;
    await this.followIgnoredMoves();
    const proposed = new Set<string>();
    for (const { after } of step.changes) await pace().then(() => proposed.add(hashOf(bytesOf(after) ?? "")));
    const unplaced: Removal[] = [];
    for (const removal of removals) {
      await pace();
      if (proposed.has(hashOf(removal.bytes)) || (await this.recognise(removal, written))) continue;
      // What only the proposal held was never the user's, and no deletion is proposed for it.
      if (await lstatIfPresent(removal.file)) unplaced.push(removal);
    }
    if (unplaced.length === 0) return undefined;

    const strays = await project.runner.strayFiles();
    const suspects = step.isChosen ? [] : this.suspects(unplaced);
    let inGit: ReadonlySet<string> | undefined;
    for (const removal of unplaced) {
      const isItsArchive = ({ file }: UnproposedFile): boolean =>
        isNamedAfter(file, removal.file) || (ARCHIVE.test(file) && !!step.command?.includes(path.basename(file)));
      const stray =
        (await this.copyOf(removal, strays)) ??
        strays.find((each) => isItsArchive(each) && (!isCachePath(each.file) || this.isMentioned(each.file)));
      if (stray && this.isInProject(stray.file) && !pastLimits([stray])) {
        this.add([stray]);
        continue;
      }
      const tooMuch = step.leftOut.find(({ reason }) => reason === "large" || reason === "many");
      if (!stray && !tooMuch && suspects.length === 0) continue;
      inGit ??= await filesInGit(project);
      if (inGit.has(removal.file)) continue;
      const deleted = removal.file;
      if (stray) return { deleted, holder: stray.file, reason: this.isInProject(stray.file) ? "large" : "outside" };
      if (tooMuch) return { deleted, holder: tooMuch.file, reason: tooMuch.reason === "large" ? "large" : "many" };
      this.add(suspects);
    }
    return undefined;
  }

  async findLate(removals: readonly Removal[]): Promise<void> {
    const own = new Set(this.step.ignored.map(({ file }) => file));
    const written = this.written.filter(({ file }) => own.has(file));
    for (const removal of removals) await this.recognise(removal, written);
  }

  /** By its bytes, or else by its name. */
  private async recognise(removal: Removal, files: readonly UnproposedFile[]): Promise<boolean> {
    const copy = await this.copyOf(removal, files);
    const holders = copy ? [copy] : files.filter(({ file }) => isNamedAfter(file, removal.file));
    this.add(holders);
    return holders.length > 0;
  }

  /** A folder moves whole: where a step moved ignored files too, they go with the rest. */
  private async followIgnoredMoves(): Promise<void> {
    const { changes, ignored } = this.step;
    const proposed = changes.map(({ file, after }) => ({ file, size: bytesOf(after)?.length }));
    for (const gone of ignored.filter(({ operation }) => operation === "delete")) {
      const size = (await lstatIfPresent(gone.file))?.size;
      const isIt = (each: { file: string; size?: number }): boolean =>
        each.size === size && path.basename(each.file) === path.basename(gone.file);
      const places = ignored.filter((each) => each.operation !== "delete" && isIt(each));
      if (places.length > 0 || proposed.some(isIt)) this.add([gone, ...places]);
    }
  }

  /** The ignored files that may hold what git cannot bring back, in some form that cannot be recognised. */
  private suspects(removals: readonly Removal[]): UnproposedFile[] {
    const own = new Set(this.step.ignored.map(({ file }) => file));
    const stems = new Set(removals.map(({ file }) => stemOf(file)));
    const areFew = this.written.length - own.size <= FEW;
    return this.written.filter(({ file }) => areFew || own.has(file) || ARCHIVE.test(file) || stems.has(stemOf(file)));
  }

  /** One in the project comes first. */
  private async copyOf({ bytes }: Removal, files: readonly UnproposedFile[]): Promise<UnproposedFile | undefined> {
    const alike = files.filter(({ size }) => size === bytes.length);
    for (const each of alike.sort((a, b) => Number(this.isInProject(b.file)) - Number(this.isInProject(a.file)))) {
      if (sameBytes(bytesOf(await this.project.runner.read(each.file)) ?? Buffer.of(), bytes)) return each;
    }
    return undefined;
  }

  private isMentioned(file: string): boolean {
    return [file, path.dirname(file)].some((each) => this.step.command?.includes(path.basename(each)));
  }

  private isInProject(file: string): boolean {
    return this.project.roots.some((root) => pathWithin(root, file) !== undefined);
  }

  private add(files: readonly UnproposedFile[]): void {
    for (const each of files) this.found.set(each.file, each);
  }
}
