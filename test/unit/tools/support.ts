import { afterTest } from "../../support/scratch";
import { startReview } from "../proposal/support";

export const call = (name, args = {}) => ({ name, args });
export const grep = (pattern, more = {}) => call("search_content", { pattern, ...more });
export const find = (pattern, more = {}) => call("search_files", { pattern, ...more });

/** Describes the same tests twice. `start` opens a chat that has ripgrep, or that cannot find it. */
export function withEachEngine(title, tests: (start: (files, frontEnd?) => ReturnType<typeof startReview>) => void) {
  describe(`${title} with ripgrep`, () => tests((files, frontEnd) => startReview({ files, frontEnd })));
  describe(`${title} with the built-in search`, () =>
    tests((files, frontEnd) => {
      const { PATH } = process.env;
      afterTest(() => (process.env.PATH = PATH));
      process.env.PATH = "";
      return startReview({ files, frontEnd: { ...frontEnd, ripgrepPaths: [] } });
    }));
}
