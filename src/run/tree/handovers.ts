// What has been collected from a tree takes a while to reach the proposal. Meanwhile no step may take it back, and
// nothing that was collected later may get there first: a file that a job wrote anew would stay deleted.
import type { GitChange } from "../../workspace/git/change";
import type { PathChange } from "../../workspace/path-state";
import type { Layer } from "../runner";

export interface Handover {
  changes: readonly PathChange[];
  git?: readonly GitChange[];
}

export class Handovers {
  private readonly open = new Set<Handover>();
  private latest: Promise<unknown> = Promise.resolve();

  /** Resolves once it is this one's turn. */
  add(handover: Handover, taken: Promise<void>): Promise<unknown> {
    const { latest } = this;
    this.open.add(handover);
    this.latest = Promise.all([latest, taken.then(() => this.open.delete(handover))]);
    return latest;
  }

  /** Those that a layer which is read from now on may lack. */
  now(): Handover[] {
    return [...this.open];
  }

  /** The layer with them on top, and with the `earlier` ones. */
  over(layer: Layer, earlier: readonly Handover[] = []): Layer {
    const changes = [...new Set([...earlier, ...this.open])].flatMap((it) => it.changes);
    return changes.length === 0
      ? layer
      : new Map([...layer, ...changes.map(({ file, after }) => [file, after] as const)]);
  }

  /** All that is pending of git's, where one of them has changed that. */
  git(earlier: readonly Handover[]): readonly GitChange[] | undefined {
    return [...new Set([...earlier, ...this.open])].findLast((it) => it.git)?.git;
  }
}
