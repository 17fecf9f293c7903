// A chat's result in git's terms, for a branch or a patch.
import path from "node:path";
import { pathWithin } from "../workspace/boundary";
import { MODES, storeFiles, type Version } from "../workspace/git/scratch";
import type { Git } from "../workspace/git/site";
import { realPath } from "../workspace/real-path";
import type { Workspace } from "../workspace/workspace";
import type { FileWrite } from "./batch";
import { FOLDER, LINK, type Content } from "./content";

/** Where a canonical name is on the disk, as git names it. The file itself may be a link. */
export function realPlace(workspace: Workspace, file: string): string {
  const root = workspace.rootOf(file) ?? path.dirname(file);
  return path.join(realPath(root), path.relative(root, file));
}

/** Stores these contents in a repository, by their paths from `top`. To git, a folder is nothing. */
export async function storeVersions(
  git: Git,
  top: string,
  contents: readonly [place: string, content: Content | undefined][],
): Promise<Map<string, Version | undefined>> {
  const named = contents.map(([place, content]) => {
    return { name: pathWithin(top, place) ?? "", content: content?.encoding === FOLDER ? undefined : content };
  });
  const ids = await storeFiles(
    git,
    new Map(named.flatMap(({ name, content }) => (content ? [[name, content.bytes]] : []))),
  );
  const modeOf = ({ encoding, mode = 0 }: Content): string =>
    encoding === LINK ? MODES.link : mode & 0o100 ? MODES.program : MODES.file;
  return new Map(
    named.map(({ name, content }) => [name, content && { mode: modeOf(content), id: ids.get(name) ?? "" }]),
  );
}

/** What each write would leave, with the mode that the file would have. */
export function resultOf({ current, next }: Pick<FileWrite, "current" | "next">): Content | undefined {
  return next && { ...next, mode: next.mode ?? current?.mode };
}
