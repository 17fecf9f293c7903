// Each command gets a new tree of the user's files, which goes with all that it wrote. An overlay is made ahead of its
// command and cleared away after it, so that neither is waited for.
import type { GitChange } from "../../workspace/git/change";
import type { Command, CommandResult, Layer, RunnerTraits, RunOptions } from "../runner";
import type { TreeOptions } from "./options";
import { TreeRunner } from "./runner";

export class CleanTrees {
  private next: TreeRunner | undefined;
  /** Each with its clearing away, once that has begun. */
  private readonly open = new Map<TreeRunner, Promise<unknown> | undefined>();
  private isClosed = false;

  constructor(private readonly options: () => TreeOptions) {}

  get traits(): RunnerTraits {
    return { confined: this.options().copy?.()?.name !== "none", privateTree: true };
  }

  /** A command is about to follow. It meets any failure. */
  async expect(git: readonly GitChange[]): Promise<void> {
    if (this.next || this.isClosed || this.options().copy?.()) return;
    await (this.next = this.make(true)).prepare(new Map(), git).catch(() => {});
  }

  /** An overlay copies nothing unless it is `thorough`, so that the user's folders cannot be renamed. */
  async run(
    command: Command,
    layer: Layer,
    options: RunOptions & { thorough?: boolean; hasSequel?: boolean },
  ): Promise<CommandResult> {
    const tree = (!options.thorough && this.next) || this.make(!options.thorough);
    if (tree === this.next) this.next = undefined;
    const onStart = (pid: number): void => {
      options.onStart?.(pid);
      if (options.hasSequel) void this.expect(options.git ?? []);
    };
    try {
      return await tree.run(command, layer, { ...options, onStart });
    } finally {
      const gone = this.clearAway(tree);
      // The next copy is made from this one.
      if (this.options().copy?.()) await gone;
      else gone.catch(() => {});
    }
  }

  async dispose(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.open.keys()].map((tree) => this.clearAway(tree)));
  }

  private clearAway(tree: TreeRunner): Promise<unknown> {
    const gone = this.open.get(tree) ?? tree.dispose().finally(() => this.open.delete(tree));
    this.open.set(tree, gone);
    return gone;
  }

  private make(borrowsAll: boolean): TreeRunner {
    const tree = new TreeRunner(Object.assign(this.options(), { forgets: true, borrowsAll }));
    this.open.set(tree, undefined);
    return tree;
  }
}
