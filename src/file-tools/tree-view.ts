// What commands wrote and nobody has proposed, such as a build or an installed package, is only in the chat's private
// tree. The file tools see it as a command would, on top of the proposal.
import path from "node:path";
import { contentOf, TooLarge } from "../proposal/content";
import { resolveAnySpelling } from "../proposal/near-path";
import { Overlay, PendingEdits, type PendingEdit, type SeenFile } from "../proposal/overlay";
import { held, LargeBytes } from "../support/bytes";
import { pathWithin } from "../workspace/boundary";
import { IgnoreRules } from "../workspace/ignore";
import { readState, sameState, type FileState, type PathChange } from "../workspace/path-state";

/** How far below a path to look. Dependencies and caches are entered only with `includeDeps`, or from within. */
export interface Reach {
  depth?: number;
  includeDeps?: boolean;
}

export interface TreeFile {
  file: string;
  /** A `folder` is one that the user lacks. */
  operation: "create" | "edit" | "delete" | "folder";
}

export interface PrivateTree {
  /** A plain file that commands wrote, as the next one would see it. */
  written(file: string): Promise<FileState | undefined>;
  /** Where it differs from the user's files and the proposal, at or under a path. */
  unproposedIn(file: string, reach: Reach): Promise<TreeFile[]>;
  /** Makes these files as the user has them. */
  forget(files: readonly string[]): Promise<void>;
}

interface TreeSource {
  tree(): Promise<PrivateTree | undefined>;
  env: NodeJS.ProcessEnv;
}

/** Throws where something new at `input` would take the place of a file or a folder that only the tree has. */
export async function checkPlace(
  overlay: Overlay,
  source: TreeSource,
  input: string,
  isFolder: boolean,
): Promise<void> {
  const { workspace } = overlay;
  const missing: string[] = [];
  try {
    let file = overlay.nameOf(resolveAnySpelling(workspace, input, "write"));
    for (; workspace.rootOf(file) && !(await overlay.kind(file)); file = path.dirname(file)) missing.push(file);
  } catch {
    // A bad path is for the change itself to refuse.
  }
  const tree = missing.length > 0 ? await source.tree().catch(() => undefined) : undefined;
  for (const [index, file] of missing.entries()) {
    const [found] = (await tree?.unproposedIn(file, { depth: 0 })) ?? [];
    const wantsFolder = index > 0 || isFolder;
    if (found?.operation === (wantsFolder ? "create" : "folder"))
      throw new Error(`${workspace.display(file)} is ${wantsFolder ? "a file, not a folder" : "a folder"}.`);
  }
}

export class TreeView extends Overlay {
  readonly unproposed: ReadonlyMap<string, TreeFile>;

  private constructor(
    readonly proposed: Overlay,
    readonly env: NodeJS.ProcessEnv,
    private readonly tree: PrivateTree | undefined,
    files: readonly TreeFile[],
  ) {
    const differing = proposed.differing();
    const own = files.filter(({ file }) => !differing.has(file));
    const entries = own.map((it): PendingEdit => ({ ...it, base: "", text: "", encoding: "utf8" }));
    super(proposed.workspace, new PendingEdits([...entries, ...proposed.entries.values()]));
    this.unproposed = new Map(own.map((it) => [it.file, it]));
  }

  /** Of what is at or under `input`, or else in every root. */
  static async of(overlay: Overlay, source: TreeSource, input: string | undefined, reach: Reach): Promise<TreeView> {
    const { workspace } = overlay;
    const [given] = !input || input === "." ? [] : [overlay.nameOf(resolveAnySpelling(workspace, input, "read"))];
    const root = (given && workspace.rootOf(given)) ?? "";
    // Whatever a command does to a source file is proposed, so the tree need not be asked.
    const isSource =
      given &&
      (await overlay.kind(given)) === "file" &&
      !IgnoreRules.at(root, source).ignores(pathWithin(root, given) ?? "", false);
    // A sandbox that fails says so to the next command.
    const tree = isSource ? undefined : await source.tree().catch(() => undefined);
    const files: TreeFile[][] = [];
    for (const place of given ? [given] : workspace.roots) files.push((await tree?.unproposedIn(place, reach)) ?? []);
    return new TreeView(overlay, source.env, tree, files.flat());
  }

  /** What would make the user's files as the tree has them. */
  async changes(): Promise<PathChange[]> {
    const changes: PathChange[] = [];
    for (const { file, operation } of this.unproposed.values()) {
      const [before, after] = [await readState(file), await this.written(file)];
      if ((after ?? operation === "delete") && !sameState(before, after)) changes.push({ file, before, after });
    }
    return changes;
  }

  /** A file's text as the model may see it. */
  masked(file: string, text: string): string {
    const { secrets } = this.workspace;
    const isWritten = this.unproposed.has(file) || this.entryOf(file)?.operation === "create";
    return secrets.mask(isWritten ? secrets.maskWritten(text) : text);
  }

  override isPending(file: string): boolean {
    return this.proposed.isPending(file);
  }

  override async read(file: string): Promise<SeenFile | undefined> {
    const [state, name] = [await this.written(file), this.workspace.display(file)];
    if (state?.bytes instanceof LargeBytes) throw new TooLarge(name, state.bytes.length);
    if (state) return contentOf(state, name);
    return this.unproposed.has(file) ? undefined : this.proposed.read(file);
  }

  override async bytes(file: string): Promise<Buffer | undefined> {
    const state = await this.written(file);
    return state ? held(state.bytes) : this.proposed.bytes(file);
  }

  private async written(file: string): Promise<FileState | undefined> {
    return this.unproposed.has(file) ? this.tree?.written(file) : undefined;
  }
}
