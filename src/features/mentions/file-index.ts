import fs from "node:fs/promises";
import path from "node:path";
import { setImmediate as breathe, setTimeout as sleep } from "node:timers/promises";
import { listFiles, MAX_LISTED_FILES } from "../../workspace/ripgrep";
import type { Workspace } from "../../workspace/workspace";
import { candidateOf, type Candidate } from "./fuzzy";

/** In a root with this many files, the picker does not look at when each was changed. */
const MAX_DATED_FILES = 5000;
const FILES_PER_TASK = 2000;
/** A list is made again after this many times the time that it took, so a small folder is always fresh. */
const REFRESH_FACTOR = 50;
/** A key waits for a new list only where that is this quick. */
const QUICK_MS = 30;

interface Listing {
  lists: Candidate[][];
  isWhole: boolean;
  at: number;
  ms: number;
}

async function candidatesIn(workspace: Workspace, root: string, files: readonly string[]): Promise<Candidate[]> {
  const prefix = workspace.roots.length > 1 ? `${workspace.display(root)}/` : "";
  const candidates: Candidate[] = [];
  const folders = new Set<string>();
  for (const [index, relative] of files.entries()) {
    if (index % FILES_PER_TASK === FILES_PER_TASK - 1) await breathe();
    const shown = prefix + relative;
    candidates.push(candidateOf(shown));
    for (let end = shown.lastIndexOf("/"); end > 0; end = shown.lastIndexOf("/", end - 1)) {
      const folder = shown.slice(0, end + 1);
      if (folders.has(folder)) break;
      folders.add(folder);
    }
  }
  if (files.length < MAX_DATED_FILES) {
    const date = async (candidate: Candidate): Promise<void> => {
      candidate.modified = (await fs.stat(path.join(root, candidate.path.slice(prefix.length)))).mtimeMs;
    };
    await Promise.allSettled(candidates.map(date));
  }
  for (const folder of folders) if (candidates.push(candidateOf(folder)) % FILES_PER_TASK === 0) await breathe();
  return candidates;
}

/** The workspace's files and folders, listed on first use and again, behind the user's back, as they age. */
export class FileIndex {
  private readonly lifetime = new AbortController();
  private known: Listing | undefined;
  private loading: Promise<void> | undefined;
  private preview: Promise<Listing> | undefined;

  constructor(private readonly workspace: Workspace) {}

  /** Lists the first files ahead of time, so that the first `@` has something to show at once. */
  prepare(): void {
    if (!this.known) this.preview ??= this.list(MAX_DATED_FILES);
  }

  /** `atStart` is true for a bare `@`, which in a large workspace does not wait for the whole list. */
  async lists(atStart: boolean): Promise<Candidate[][]> {
    if (atStart && !this.known) {
      const prepared = this.preview !== undefined;
      const first = await (this.preview ??= this.list(MAX_DATED_FILES));
      if (first.isWhole && !prepared) this.known = first;
      // Starting the listing blocks, so the answer leaves first.
      else if (!first.isWhole) setTimeout(() => void (this.known ?? this.refresh()), QUICK_MS).unref();
      else await Promise.race([this.refresh(), sleep(QUICK_MS)]);
      return (this.known ?? first).lists;
    }
    const { known } = this;
    const isQuick = known !== undefined && known.ms <= QUICK_MS;
    const isOld = !known || performance.now() - known.at > known.ms * REFRESH_FACTOR;
    if (isOld || (atStart && isQuick)) {
      const loading = this.refresh();
      if (!known || isQuick) await loading;
    }
    return this.known?.lists ?? [];
  }

  dispose(): void {
    this.lifetime.abort();
  }

  private refresh(): Promise<void> {
    return (this.loading ??= this.list(MAX_LISTED_FILES).then((listing) => {
      this.known = listing;
      this.loading = this.preview = undefined;
    }));
  }

  private async list(limit: number): Promise<Listing> {
    const started = performance.now();
    const { workspace, lifetime } = this;
    let isWhole = true;
    const lists = await Promise.all(
      workspace.roots.map(async (root) => {
        const scope = { root, folder: root, signal: lifetime.signal };
        const files = await listFiles(workspace.ripgrepPaths, scope, limit).catch(() => []);
        isWhole &&= files.length < limit;
        return candidatesIn(workspace, root, files);
      }),
    );
    return { lists, isWhole, at: performance.now(), ms: performance.now() - started };
  }
}
