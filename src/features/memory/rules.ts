import picomatch from "picomatch/posix";
import { FrontMatter } from "../../support/front-matter";
import { oneLine } from "../../support/text";
import type { Report } from "../../workspace/load-text";
import type { RuleFolder } from "../../workspace/rule-files";

const MAX_DESCRIPTION_LENGTH = 300;
const MAX_GLOB_LENGTH = 300;

/** A rule holds always, for some files, where its description fits the task, or only when the user mentions it. */
export type Rule = { body: string } & (
  | { when: "always" | "mentioned" }
  | { when: "files"; globs: string[] }
  | { when: "described"; description: string }
);

/** People copy rules between the agents, so each agent's keys are read in any of the folders. */
export async function parseRule(text: string, file: string, { folder }: RuleFolder, report: Report): Promise<Rule> {
  const matter = new FrontMatter(text, file, report);
  const { body } = matter;
  const globs = ["paths", "globs", "applyto"].flatMap((key) => matter.list(key)).flatMap(parted);
  const forAll = globs.length > 0 && globs.every((glob) => /^\*\*(\/\*)?$/.test(glob));
  if (forAll || /^(true|yes|on)$/i.test((await matter.word("alwaysapply")) ?? "")) return { body, when: "always" };
  if (globs.length > 0) return { body, when: "files", globs };
  if (folder === ".claude/rules") return { body, when: "always" };
  const description = oneLine((await matter.get("description")) ?? "", MAX_DESCRIPTION_LENGTH);
  return description ? { body, when: "described", description } : { body, when: "mentioned" };
}

/** People also part globs by semicolons, or by spaces. A name may hold a space, so it takes a wildcard on each side. */
function parted(written: string): string[] {
  return written
    .replace(/\{[^{}]*\}/g, (choices) => choices.replace(/ *([{,}]) */g, "$1"))
    .split(/[;；]|(?<=\*[^\s/]*) +(?=\S*\*)/)
    .flatMap((glob) => glob.trim() || []);
}

/** As in a .gitignore: a bare name holds at any depth, a folder for all in it, and `!` makes an exception. */
export function globMatcher(globs: readonly string[]): (relative: string) => boolean {
  const patterns = (negated: boolean): string[] =>
    globs
      .filter((glob) => glob.startsWith("!") === negated && glob.length <= MAX_GLOB_LENGTH)
      .flatMap((glob) => {
        const bare = glob
          .replace(/^!/, "")
          .replace(/\\(?![[\]()])/g, "/")
          .replace(/\/+$/, "");
        const placed = bare.includes("/") ? bare.replace(/^\.?\//, "") : `**/${bare}`;
        // Brackets name folders in some frameworks, unless they hold a choice.
        const pattern = placed
          .replace(/[@+]?\(([^()]*\|[^()]*)\)/g, (_, choices: string) => `{${choices.replaceAll("|", ",")}}`)
          .replace(/(?<![\\[])\[+\.{3}\w+\]+/g, (name) => name.replace(/[[\]]/g, "\\$&"))
          .replace(/(?<!\\)[()|]/g, "\\$&")
          .replace(/\*\*(?=\.)/g, "**/*");
        return pattern ? [pattern, `${pattern}/**`] : [];
      });
  const [takes, excepts] = [false, true].map((negated) => picomatch(patterns(negated), { dot: true, nocase: true }));
  return (relative) => takes?.(relative) === true && !excepts?.(relative);
}
