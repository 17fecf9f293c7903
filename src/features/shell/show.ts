// What the sandbox shows of the user's besides the project and their toolchains, and the command that adds to it.
import path from "node:path";
import type { SlashCommand } from "../../chat/commands/slash";
import type { Services } from "../../chat/feature";
import { commandAction } from "../../protocol/intents";
import { isWithin, look, namesIn, realPathIfPresent } from "../../run/files";
import { OTHER_AGENTS, ownPath } from "../../support/home";
import { t } from "../../support/l10n";
import { foldersFromTop, realSpelling } from "../../support/project";
import { changeShown, readShown } from "../../workspace/approvals";
import { whileFilesStay } from "../../workspace/file-memo";
import { isSecretPath } from "../../workspace/secrets/files";
import type { Reach } from "./policy/reach";

type Needs = Services<"frontEnd" | "programs">;

const skillFolders = whileFilesStay((home: string): string[] => {
  const userHome = path.dirname(home);
  const shelves = [path.join(home, "skills"), ...OTHER_AGENTS.map((agent) => path.join(userHome, agent, "skills"))];
  // Installers link a skill into the agents' folders.
  const skills = shelves.flatMap((shelf) => namesIn(shelf).map((name) => path.join(shelf, name)));
  return [...shelves, ...skills.filter((it) => look(`${it}/SKILL.md`))];
});

/** The top of each root's repository, or else the root. */
export function repositoriesOf({ frontEnd, programs }: Needs): string[] {
  const userHome = path.dirname(frontEnd.home);
  const tops = programs.roots().map((root) => foldersFromTop(root, userHome)[0]);
  return tops.filter((top) => !isWithin(top, userHome));
}

/** The rest of each root's repository, the user's skills, and what they have named. */
export function shownFolders(chat: Needs): string[] {
  const { home } = chat.frontEnd;
  return [...repositoriesOf(chat), ...skillFolders(home), ...readShown(home, chat.programs.roots()[0])];
}

/** What every command is shown is nothing to ask about, unless it looks like a secret. */
export function acceptShown(chat: Needs, reach: readonly Reach[], cwd: string): void {
  const outside = reach.filter((it) => it.private && it.kind === "outside" && !isSecretPath(it.path));
  const shown = outside.length > 0 ? shownFolders(chat).map(realSpelling) : [];
  for (const each of outside) {
    const real = realSpelling(path.resolve(cwd, each.path));
    each.private = !shown.some((folder) => isWithin(folder, real));
  }
}

export const showCommand: SlashCommand<Needs & Services<"view" | "briefing">> = {
  name: "show",
  usage: "[PATH | revoke PATH]",
  description: () => t("Let commands in the sandbox read a file or folder outside the project"),
  needsWorkspace: true,
  whileBusy: true,
  async run({ frontEnd, programs, view, briefing }, args) {
    const { home } = frontEnd;
    const [root] = programs.roots();
    const [, revokes, given = ""] = /^(revoke\s+)?(.*)$/s.exec(args.trim()) ?? [];
    const file = path.resolve(root, given.replace(/^~(?=\/|$)/, frontEnd.env.HOME ?? path.dirname(home)));
    if (revokes) await changeShown(home, root, (shown) => shown.filter((it) => it !== file));
    else if (given) {
      const real = realPathIfPresent(file);
      if (!real || real === "/" || isWithin(ownPath(home), real)) {
        throw new Error(t("{0} cannot be shown. Name a file or folder of yours that exists.", file));
      }
      await changeShown(home, root, (shown) => [...new Set([...shown, file])]);
      briefing.tell(`The sandbox now shows ${file}.`);
    }
    const rows = readShown(home, root).map((label) => ({
      label,
      actions: [commandAction(t("Revoke"), "show", `revoke ${label}`)],
    }));
    const markdown = t(
      "Commands see the project, its repository, the system, your toolchains and skills, and what is listed here.",
    );
    view.show({ kind: "card", title: t("Shown in the sandbox"), markdown, rows });
  },
};
