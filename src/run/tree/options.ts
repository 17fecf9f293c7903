import type { FrozenFiles } from "../../workspace/frozen";
import type { GitChange } from "../../workspace/git/change";
import type { Layer } from "../runner";
import type { WallMaker, WallOptions } from "../wall/wall";

export interface TreeOptions extends WallOptions {
  /** Where trees are stored. Every chat and process is given the same one. */
  stateFolder: string;
  /** Where it gives a wall, the tree is a copy behind that. Otherwise it is an overlay. */
  copy?(): WallMaker | undefined;
  /** How much of a copy is made, from 0 to 1, and undefined at the end. */
  onProgress?(share: number | undefined): void;
  /** Without it, the tree ends with this runner. */
  chat?: {
    /** Its log, by which the tree is found again. */
    file: string;
    /** The tree lasts while this holds, or while it has ignored files to offer. */
    hasPending(): boolean;
    /** Notes that a command may write, and says whether one could before. */
    markUsed(): boolean;
  };
  /** What is pending now. Where jobs write, what a caller has read may be out of date by its turn. */
  proposed?(): Promise<{ layer: Layer; git: readonly GitChange[] }>;
  /** Where it gives any, they stand in the place of the user's files and repositories, under each layer. */
  frozen?(): FrozenFiles | undefined;
  /** No command is to see what another wrote, so it is given only one. */
  forgets?: boolean;
  borrowsAll?: boolean;
}
