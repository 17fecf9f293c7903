import path from "node:path";
import { pace } from "../support/pace";
import { Spool } from "../support/spool";
import { pathWithin } from "../workspace/boundary";
import { withCaseOf } from "../workspace/letter-case";
import { sameState, type PathChange, type PathState } from "../workspace/path-state";
import { linkTarget } from "../workspace/real-path";
import type { Workspace } from "../workspace/workspace";
import {
  contentOf,
  FOLDER,
  obstacleAbove,
  sameContent,
  stateOf,
  withText,
  type Content,
  type CurrentFile,
} from "./content";
import { mergeCleanly } from "../support/merge";
import { editMasked } from "./masked-edit";
import { checkFileName, NAMES_FOLDER, noSuchPath, resolveAnySpelling } from "./near-path";
import { Overlay, PendingEdits, type PendingEdit } from "./overlay";
import { arrivalsIn, MAX_PENDING_FILES, tooManyFiles, withTextsFrom } from "./many-files";
import { folderToRecase, spelledAsAsked } from "./recasing";
import { rewriteText, type Edit } from "../edits/text-edits";

/** Changes to a copy of the proposal, so that a refused edit leaves no trace. Its errors are for the model. */
export class Draft extends Overlay {
  /** The files whose pending edit no longer fitted, and gave way to this draft's. */
  readonly superseded = new Set<string>();
  /** The files that were written whole, with no word of what they held. */
  readonly rewritten = new Set<string>();
  /** The notebooks in which a cell was replaced or deleted by its number alone. */
  readonly cellsRewritten = new Set<string>();
  /** Where each moved file went. */
  readonly movedTo = new Map<string, string>();
  private readonly drafted: PendingEdits;
  private readonly spool = new Spool();
  private files = new Map<string, Promise<CurrentFile | undefined>>();

  /** `mayLoad` throws for a secret that the user keeps from the model. */
  constructor(
    workspace: Workspace,
    private readonly original: PendingEdits,
    private readonly mayLoad: (file: string) => void = () => {},
  ) {
    const drafted = new PendingEdits(original.values());
    super(workspace, drafted);
    this.drafted = drafted;
  }

  changed(): PendingEdit[] {
    return [...this.drafted.values()].filter((entry) => this.original.get(entry.file) !== entry);
  }

  dropped(): string[] {
    return [...this.original.keys()].filter((file) => !this.drafted.has(file));
  }

  /** An empty SEARCH creates the file. Resolves to what the model should know of the result. */
  async edit(
    input: string,
    edits: readonly Edit[],
    onRefusal?: (error: unknown, index: number) => void,
  ): Promise<string> {
    checkFileName(input);
    const { file, name, given } = this.writable(input);
    const seen = await this.read(file);
    if (seen?.uneditable) throw new Error(seen.uneditable);
    const needsText = ({ search, insertLine, cell }: Edit): boolean =>
      search !== "" || (insertLine ?? cell) !== undefined;
    if (seen && edits.some(needsText)) this.mayLoad(given);
    if (!seen && edits[0] && needsText({ ...edits[0], search: edits[0].search.trim() }))
      throw await this.missing(input);
    const { text, remark } = editMasked(this.workspace.secrets, seen?.text ?? "", edits, name, onRefusal);
    await this.put(file, text);
    if (edits.some(({ search, cell }) => search === "" && cell !== undefined)) this.cellsRewritten.add(file);
    return remark;
  }

  /** An existing file keeps its encoding, byte order mark and line endings. Resolves as `edit` does. */
  async write(input: string, content: string): Promise<string> {
    checkFileName(input);
    const { file, name, given } = this.writable(input);
    // A model renames by writing the new name and deleting the old one, which this disk takes for the same.
    if (withCaseOf(given, file) !== file && linkTarget(given) === undefined && (await this.kind(file)) === "file") {
      await this.move(file, withCaseOf(given, file));
      const renamed = `This disk ignores case, so that renames ${this.workspace.display(file)}.`;
      return `${renamed} ${await this.write(input, content)}`.trim();
    }
    const old = (await this.isEmptied(file)) ? undefined : ((await this.read(file)) ?? (await this.current(file)));
    if (old?.uneditable) throw new Error(old.uneditable);
    const unmask = this.workspace.secrets.unmasker(old?.text ?? "");
    const { text, remark } = rewriteText(old?.text ?? "", unmask(content), name);
    await this.put(file, text);
    this.rewritten.add(file);
    return remark;
  }

  /** Takes in exactly what a command did to the files that it saw. A file that turns up under another name has moved. */
  async take(changes: readonly PathChange[]): Promise<void> {
    const left = new Set(changes);
    const arrivalsLike = await arrivalsIn(changes);
    for (const removal of changes) {
      await pace();
      const { before, after } = removal;
      if (after || before?.kind !== "file" || before.bytes.length === 0) continue;
      // Not `clear`, after which V8 keeps what it held until a full collection.
      this.files = new Map();
      const arrival = arrivalsLike(before).find((change) => left.has(change) && sameState(change.after, before));
      if (!arrival || (await this.current(arrival.file)) || (await obstacleAbove(this.workspace, arrival.file)))
        continue;
      if (!(await this.current(removal.file)) || this.isPending(removal.file)) continue;
      const moved = await contentOf(before, "", (await this.current(removal.file))?.encoding);
      const { text, encoding } = moved;
      const move = { file: arrival.file, from: removal.file, base: text, text, encoding };
      this.set(withTextsFrom(this.spool, { ...move, operation: "move", byCommand: true }, moved, moved));
      left.delete(removal);
      left.delete(arrival);
    }
    const byDepth = [...left].sort((a, b) => Number(!!a.after) - Number(!!b.after) || b.file.length - a.file.length);
    for (const change of byDepth) {
      this.files = new Map();
      await this.takeOne(change);
      await this.spool.written;
    }
  }

  /** Brings back an entry that was discarded, on top of what is pending now. False where the two clash. */
  async restore(entry: PendingEdit): Promise<boolean> {
    const { file, from } = entry;
    const pending = this.drafted.get(file);
    if (!pending) {
      const gone = this.drafted.takers;
      if (gone.has(file) || (from !== undefined && (gone.has(from) || this.isPending(from)))) return false;
      const placed = await this.place(entry);
      const isDone = entry.operation === "edit" && placed.after === placed.before && entry.text !== entry.base;
      if (!isDone) this.set(entry);
      return true;
    }
    const seen = pending.operation === "delete" || pending.operation === "folder" ? undefined : await this.read(file);
    if (!seen || seen.stale || seen.uneditable || entry.bytes || entry.operation !== "edit") return false;
    const text = mergeCleanly(entry.base, entry.text, seen.text);
    if (text !== undefined) await this.put(file, text);
    return text !== undefined;
  }

  async delete(input: string): Promise<void> {
    const { file, name, given } = this.notLink(input);
    const kind = await this.kind(file);
    if (kind === undefined) throw await this.missing(input);
    if (withCaseOf(given, file) !== file) {
      throw new Error(
        `${name} is gone already, or is spelled ${this.workspace.display(file)}: this disk ignores case.`,
      );
    }
    if (kind === "folder") throw new Error(`${name} is a folder. Delete its files, or use run_command.`);
    await this.remove(file);
  }

  async move(sourceInput: string, destinationInput: string): Promise<void> {
    const [source, destination] = [this.notLink(sourceInput), this.writable(destinationInput)];
    const kind = await this.kind(source.file);
    if (kind === undefined) throw await this.missing(sourceInput);
    if (kind === "file" && (NAMES_FOLDER.test(destinationInput) || (await this.isKeptFolder(destination.file)))) {
      throw new Error(
        `${destination.name}/ names a folder. Give the new path in full: ${path.posix.join(destination.name, path.basename(source.file))}`,
      );
    }
    const folder = await folderToRecase(this, source, destination);
    if (folder) {
      await this.move(folder.from, folder.to);
      const moved = this.notLink(sourceInput).file;
      return moved === destination.given ? undefined : this.move(moved, destinationInput);
    }
    // Where case is ignored, both names of a rename from Foo.ts to foo.ts lead to the source.
    const isRespelled = destination.file === source.file && withCaseOf(destination.given, source.file) !== source.file;
    if (isRespelled) destination.file = withCaseOf(destination.given, source.file);
    const isTaken = !isRespelled && (await this.kind(destination.file)) && !(await this.isVacated(destination.file));
    if (isTaken) throw new Error(`${destination.name} exists already.`);
    destination.file = await spelledAsAsked(destination, (above) => this.isVacated(above));
    if (kind === "file") return this.moveFile(source.file, destination.file);
    if (pathWithin(source.file, destination.file)) throw new Error("A folder cannot move into itself.");
    const files = await this.filesUnder(source.file, []);
    if (files.length === 0) throw new Error(`${source.name} holds no files. Use run_command.`);
    for (const file of files) await this.moveFile(file, path.join(destination.file, path.relative(source.file, file)));
  }

  async createFolder(input: string): Promise<void> {
    const { file, name } = this.writable(input);
    if ((await this.kind(file)) === "folder") return;
    if (await this.kind(file)) throw new Error(`${name} is a file.`);
    await this.putFolder(file);
  }

  /** A draft is short-lived, and its apply checks the disk again, so each file is read once. */
  protected override current(file: string, hint?: string): Promise<CurrentFile | undefined> {
    const current = this.files.get(file) ?? super.current(file, hint);
    this.files.set(file, current);
    return current;
  }

  private async takeOne({ file, before, after }: PathChange): Promise<void> {
    const name = this.workspace.named(file, "write").path;
    if (!after) return this.remove(file, before);
    if (after.kind === "folder")
      return this.added(file).some((entry) => entry.file !== file) ? this.keepFolder(file) : this.putFolder(file);
    await this.detachMoveFrom(file);
    const earlier = await this.earlier(file);
    const source = earlier?.from ?? file;
    const found = await this.current(source);
    const current = found?.encoding === FOLDER ? undefined : found;
    const next = await contentOf(after, name, current?.encoding ?? earlier?.encoding);
    const seen = before && (await contentOf(before, name, current?.encoding ?? earlier?.encoding));
    const isPlain = !next.uneditable && (!current || (!current.uneditable && current.encoding === next.encoding));
    // The user may have typed while the command ran, so the entry starts from what the command saw.
    const now = earlier && earlier.operation !== "delete" ? (await this.place(earlier)).after : current?.text;
    const merged = isPlain && seen && now !== undefined ? mergeCleanly(seen.text, next.text, now) : undefined;
    const wasMissing = !seen && !earlier;
    const base = merged !== undefined || !seen || seen.text === now ? current?.text : (earlier?.base ?? seen.text);
    const entry: PendingEdit = {
      file,
      operation: !current || wasMissing ? "create" : source === file ? "edit" : "move",
      from: current && source !== file ? source : undefined,
      byCommand: earlier?.byCommand,
      base: wasMissing ? "" : (base ?? ""),
      text: merged ?? next.text,
      encoding: next.encoding,
      mode: next.mode === current?.mode ? undefined : next.mode,
      bytes: isPlain || sameContent(next, current && { ...current, mode: undefined }) ? undefined : next.bytes,
    };
    // Once they are set aside, to compare its texts is to read them again.
    const isSame = entry.text === entry.base;
    this.set(withTextsFrom(this.spool, entry, seen, next), isSame);
  }

  /** The folder holds new files, which make it. Only a file that stood in its place has to go. */
  private async keepFolder(file: string): Promise<void> {
    if ((await this.current(file))?.encoding !== FOLDER) await this.remove(file);
  }

  private async putFolder(file: string): Promise<void> {
    await this.checkParents(file);
    await this.detachMoveFrom(file);
    await this.remove(file);
    const current = await this.current(file);
    if (current?.encoding === FOLDER) this.drafted.delete(file);
    else this.set({ file, operation: "folder", base: current?.text ?? "", text: "", encoding: "utf8" });
  }

  /** Whether a file can take the place of the folder here, since the pending edits leave nothing in it. */
  private async isVacated(folder: string): Promise<boolean> {
    const removesAny = [...this.gone()].some((file) => pathWithin(folder, file) !== undefined);
    return removesAny && this.added(folder).length === 0 && this.isEmptied(folder);
  }

  private async isKeptFolder(file: string): Promise<boolean> {
    return (await this.kind(file)) === "folder" && !(await this.isVacated(file));
  }

  /** The file's pending entry, unless that no longer fits and has to give way. */
  private async earlier(file: string): Promise<PendingEdit | undefined> {
    const entry = this.drafted.get(file);
    if (!entry || entry.operation === "delete" || (await this.place(entry)).stale === undefined) return entry;
    this.superseded.add(file);
    this.drafted.delete(file);
    return undefined;
  }

  private writable(input: string): { file: string; name: string; given: string } {
    const resolved = resolveAnySpelling(this.workspace, input, "write");
    return { file: this.nameOf(resolved), name: resolved.path, given: resolved.file };
  }

  private missing(input: string): Promise<Error> {
    return noSuchPath(this, this.workspace.resolve(input, "write"));
  }

  /** Edits go through a link, but moving or deleting one must not touch its target. */
  private notLink(input: string): { file: string; name: string; given: string } {
    const target = this.writable(input);
    if (linkTarget(target.given) !== undefined) throw new Error(`${target.name} is a link. Use run_command.`);
    return target;
  }

  private async filesUnder(folder: string, files: string[]): Promise<string[]> {
    for (const name of await this.list(folder)) {
      const { file } = this.notLink(path.join(folder, name));
      if (name.endsWith("/")) await this.filesUnder(file, files);
      else if (files.push(file) > MAX_PENDING_FILES) throw tooManyFiles();
    }
    return files;
  }

  private async checkParents(file: string): Promise<void> {
    const root = this.workspace.rootOf(file) ?? file;
    for (let folder = path.dirname(file); folder.length > root.length; folder = path.dirname(folder)) {
      if ((await this.kind(folder)) !== "file") continue;
      throw new Error(`${this.workspace.display(folder)} is a file, not a folder.`);
    }
  }

  private set(entry: PendingEdit, isSame?: boolean): void {
    const changes = (): boolean =>
      !(isSame ?? entry.text === entry.base) || entry.mode !== undefined || entry.bytes !== undefined;
    if (entry.operation === "edit" && !changes()) this.drafted.delete(entry.file);
    else this.drafted.set(entry.file, entry);
    if (this.drafted.size > MAX_PENDING_FILES) throw tooManyFiles();
    if (entry.operation !== "delete") this.keepFoldersAbove(entry.file);
  }

  private keepFoldersAbove(file: string): void {
    for (let folder = path.dirname(file); folder !== path.dirname(folder); folder = path.dirname(folder)) {
      if (this.drafted.get(folder)?.encoding === FOLDER) this.drafted.delete(folder);
    }
  }

  /** A path that is used again cannot be a move's source too, so that move becomes a new file. */
  private async detachMoveFrom(file: string): Promise<void> {
    const move = this.drafted.takers.get(file)?.find((entry) => entry.from === file);
    if (!move || !(await this.earlier(move.file))) return;
    const result = await this.result(move, await this.place(move));
    if (result) this.create(move.file, result);
    await this.remove(file);
  }

  private create(file: string, { text, encoding, mode, bytes, uneditable }: Content): void {
    this.set({ file, operation: "create", base: "", text, encoding, mode, bytes: uneditable ? bytes : undefined });
  }

  private async put(file: string, text: string): Promise<void> {
    const name = this.workspace.display(file);
    if (await this.isKeptFolder(file)) throw new Error(`${name} is a folder.`);
    await this.detachMoveFrom(file);
    const earlier = await this.earlier(file);
    const kept = earlier?.operation === "delete" ? undefined : earlier;
    const source = kept?.from ?? file;
    const found = await this.current(source, kept?.encoding);
    const current = found?.encoding === FOLDER ? undefined : found;
    const encoding = (kept?.bytes ? kept : (current ?? kept))?.encoding ?? "utf8";
    const { bytes } = await withText(
      { encoding, uneditable: kept?.bytes ? undefined : current?.uneditable },
      text,
      name,
    );
    const entry = { file, text, encoding, mode: kept?.mode, bytes: kept?.bytes && bytes };
    if (!current) await this.checkParents(file);
    if (!current) this.set({ ...entry, operation: "create", base: "" });
    else if (source === file) this.set({ ...entry, operation: "edit", base: current.text });
    else this.set({ ...entry, operation: "move", from: source, byCommand: kept?.byCommand, base: current.text });
  }

  /** `seen` is what a command saw there, which the user may have changed since. */
  private async remove(file: string, seen?: PathState): Promise<void> {
    const earlier = await this.earlier(file);
    const source = earlier?.from ?? file;
    this.drafted.delete(file);
    const current = await this.current(source);
    if (!current || this.drafted.takers.has(source)) return;
    const old = seen && !earlier ? await contentOf(seen, "", current.encoding) : current;
    this.set(
      withTextsFrom(
        this.spool,
        { file: source, operation: "delete", base: old.text, text: "", encoding: old.encoding },
        old,
      ),
    );
  }

  private async moveFile(source: string, file: string): Promise<void> {
    const earlier = await this.earlier(source);
    const from = earlier?.from ?? source;
    const current = await this.current(from);
    const moved = earlier ? await this.result(earlier, await this.place(earlier)) : current;
    if (!moved) throw new Error(`${this.workspace.display(source)} does not exist.`);
    this.mayLoad(source);
    this.movedTo.set(source, file);
    const entry = { file, text: moved.text, encoding: moved.encoding, mode: earlier?.mode, bytes: earlier?.bytes };
    if (current && from === file) {
      this.drafted.delete(source);
      return this.set({ ...entry, operation: "edit", base: current.text });
    }
    await this.detachMoveFrom(file);
    const taken = await this.current(file);
    if (current && earlier?.operation !== "create" && (!taken || taken.encoding === FOLDER)) {
      this.drafted.delete(source);
      this.set({ ...entry, operation: "move", from, base: current.text });
    } else {
      await this.remove(source);
      await this.takeOne({
        file,
        before: taken?.encoding === FOLDER ? undefined : taken && stateOf(taken),
        after: stateOf(moved),
      });
    }
    await this.checkParents(file);
  }
}
