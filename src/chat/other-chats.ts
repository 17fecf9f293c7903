import type { Unsubscribe } from "../support/emitter";

export interface OtherChat {
  name: string;
  title: string;
}

/** What a chat can learn of the others, in any window or terminal. The host supplies it. */
export interface OtherChats {
  /** The folder's latest chat that has pending edits. */
  latestWithPending(): OtherChat | undefined;
  /** The chats in use that have some of `files` pending too, each with those files. */
  editing(files: readonly string[]): (OtherChat & { files: string[] })[];
  /** Tells when `editing(files)` may have changed. */
  watch(files: readonly string[], listener: () => void): Unsubscribe;
}
