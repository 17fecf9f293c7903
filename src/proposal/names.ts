import path from "node:path";
import { t } from "../support/l10n";
import type { Workspace } from "../workspace/workspace";

const MAX_NAMED_FILES = 30;

/** What a decision on git gives as its file. */
export function gitPlace(workspace: Workspace): string {
  return path.join(workspace.roots[0] ?? "", ".git");
}

export function namesOf(workspace: Workspace, files: readonly string[]): string {
  const unique = [...new Set(files)];
  const nameOf = (file: string): string =>
    file === gitPlace(workspace) ? t("the git history") : workspace.display(file);
  const names = unique.slice(0, MAX_NAMED_FILES).map(nameOf);
  return names.join(", ") + (unique.length > names.length ? `, … (+${unique.length - names.length})` : "");
}
