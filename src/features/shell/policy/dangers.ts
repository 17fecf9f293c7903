import path from "node:path";
import { readGitCall } from "./git-rules";
import { texts, type Word } from "./script";

/** What a git command can destroy for good. */
export type Loss = "uncommitted" | "untracked" | "history";

const REMOTE =
  /^(push|pull|fetch|clone|ls-remote|send-(email|pack)|fetch-pack|svn|p4|remote (update|prune|show)|submodule (add|update)|(lfs|subtree) (push|pull|fetch|add)|archive .*--remote\S*) /;

/** git takes any unambiguous start of a long option, and short ones in a cluster. */
function hasOption(args: readonly string[], short: string, ...long: string[]): boolean {
  return args.some((arg) => {
    if (!arg.startsWith("--")) return arg.startsWith("-") && [...short].some((letter) => arg.includes(letter));
    return arg.length > 2 && long.some((name) => name.startsWith(arg.split("=", 1)[0] ?? ""));
  });
}

function gitLoss([subcommand, ...args]: readonly string[], isPath: (word: string) => boolean): Loss | undefined {
  const operands = args.filter((arg) => !arg.startsWith("-"));
  const when = (condition: boolean, loss: Loss): Loss | undefined => (condition ? loss : undefined);
  switch (subcommand) {
    case "reset":
      return when(hasOption(args, "", "--hard", "--merge"), "uncommitted");
    case "restore":
      return when(!hasOption(args, "S", "--staged") || hasOption(args, "W", "--worktree"), "uncommitted");
    case "checkout": {
      const restores =
        args.includes("--") || (!hasOption(args, "bB") && (operands.length > 1 || operands.some(isPath)));
      return when(restores || hasOption(args, "f", "--force", "--pathspec-from-file"), "uncommitted");
    }
    case "switch":
    case "rm":
    case "checkout-index":
    case "worktree":
    case "submodule":
      return when(hasOption(args, "f", "--force", "--discard-changes"), "uncommitted");
    case "merge":
    case "rebase":
    case "cherry-pick":
    case "revert":
    case "am":
      return when(hasOption(args, "", "--abort", "--skip"), "uncommitted");
    case "read-tree":
      return when(hasOption(args, "u"), "uncommitted");
    case "clean":
      return when(!args.some((arg) => /^(-[dfxX]*n[dfxX]*|--dry-run)$/.test(arg)) || hasOption(args, "e"), "untracked");
    case "stash":
      return when(args[0] === "drop" || args[0] === "clear", "history");
    case "branch":
      return when(hasOption(args, "DMf", "--force"), "history");
    case "push": {
      const forces = hasOption(args, "fd", "--force-with-lease", "--delete", "--mirror", "--prune");
      return when(forces || operands.some((operand) => /^[+:]/.test(operand)), "history");
    }
    default:
      return undefined;
  }
}

/** Also finds git behind a wrapper, as in `env git reset --hard`. */
function gitCallIn(words: readonly Word[]): { rest: readonly Word[]; folders: readonly Word[] } {
  const start = words.findIndex(({ text }) => /(^|[\\/])git(\.exe)?$/i.test(text));
  return start < 0 ? { rest: [], folders: [] } : readGitCall(words.slice(start));
}

export function reachesRemote(words: readonly Word[]): boolean {
  const call = texts(gitCallIn(words).rest).filter(
    (word, index) => index === 0 || !word.startsWith("-") || word.startsWith("--remote"),
  );
  return REMOTE.test(`${call.join(" ")} `);
}

export function lossOf(words: readonly Word[], isPath: (word: string) => boolean): Loss | undefined {
  const { rest, folders } = gitCallIn(words);
  const inFolder = (word: string): string =>
    [...texts(folders), word].reduce((folder, next) => (path.isAbsolute(next) ? next : path.join(folder, next)));
  return gitLoss(texts(rest), (word) => isPath(inFolder(word)));
}
