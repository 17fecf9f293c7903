export interface Word {
  /** As the program gets it, without quotes. */
  text: string;
  /** The shell replaces it with the file names that match. */
  glob: boolean;
  /** The offset just after it in the command line. */
  end: number;
}

export type Joint = ";" | "&&" | "||" | "|";

export interface SimpleCommand {
  /** With the `NAME=value` words that come before the program. */
  words: Word[];
  /** What joins it to the command before it. */
  after: Joint;
  /** Files that are redirected into it. */
  inputs: Word[];
  fedByPipe: boolean;
  feedsPipe: boolean;
}

export interface Script {
  /**
   * It is only programs with literal words, joined by `;`, `&&`, `||`, pipes and new lines, and it redirects nothing
   * into a file. Otherwise `commands` is empty, and outline.ts gives a rough reading.
   */
  plain: boolean;
  commands: SimpleCommand[];
}

export function texts(words: readonly Word[]): string[] {
  return words.map((word) => word.text);
}
