// A hash or an encoding of a made-up credential would be wrong in the user's files, and nothing in it says so. So a
// command that has read one may add no value that looks like chance.
import path from "node:path";
import { generatedKind } from "../../file-tools/generated";
import { isText } from "../../run/tree/copy/mend";
import { held } from "../../support/bytes";
import { pace } from "../../support/pace";
import type { PathChange, PathState } from "../../workspace/path-state";
import { looksRandom } from "../../workspace/secrets/forms";

const SHORTEST = 8;
const TOKEN = new RegExp(`[A-Za-z\\d+/]{${SHORTEST},}`, "g");
const MOST_SCRIPTS = 8;

function textIn(state: PathState | undefined): string {
  const bytes = state?.kind === "file" ? held(state.bytes) : undefined;
  return bytes && isText(bytes) ? bytes.toString("latin1") : "";
}

/** The first file with such a value that neither the command's own text nor any of the files had before. */
export async function holderOfNewValue(changes: readonly PathChange[], command: string): Promise<string | undefined> {
  const known = new Set<string>(command.match(TOKEN));
  const written = changes.filter(({ file }) => generatedKind(file) !== "a lockfile");
  for (const { before } of written) {
    await pace();
    for (const token of textIn(before).match(TOKEN) ?? []) known.add(token);
  }
  for (const { file, after } of written) {
    await pace();
    // A path or a sum has such signs too.
    const isChance = (token: string): boolean => token.split(/[+/]/).some((it) => looksRandom(it, SHORTEST));
    if (
      textIn(after)
        .match(TOKEN)
        ?.some((it) => !known.has(it) && isChance(it))
    )
      return file;
  }
  return undefined;
}

/** Those of the variables that a command, or a script that it starts, spells out. */
export async function variablesUsed(
  names: readonly string[],
  { command, folder }: { command: string; folder: string },
  read: (file: string) => Promise<PathState | undefined>,
): Promise<string[]> {
  const scripts = names.length > 0 ? (command.match(/[\w./-]+\.[a-z]{1,3}\b/g) ?? []).slice(0, MOST_SCRIPTS) : [];
  const states = await Promise.all(scripts.map((name) => read(path.resolve(folder, name))));
  const words = new Set([command, ...states.map(textIn)].join("\n").match(/\w+/g));
  return names.filter((name) => words.has(name));
}
