/** Which chat this is, and where it is stored. */
export interface ChatIdentity {
  name: string;
  /** The folders under which it is listed, in chat mode too. */
  roots: readonly string[];
  /** Missing for a temporary chat. */
  file: string | undefined;
}
