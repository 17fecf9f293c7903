// git-lfs keeps a file's content beside git's objects, and a commit holds only a pointer to it. So that content has to
// travel with the commits.
import path from "node:path";
import { hashOf, type Bytes } from "../../support/bytes";
import { readState } from "../path-state";
import { fields, gitFoldersAt, joined, statAt, type Git } from "./site";

const LONGEST_POINTER = 1024;

export const lfsFolder = (common: string): string => path.join(common, "lfs", "objects");

/** The content that the new objects point to, as far as this repository has it. Each of `old` begins with `^`. */
export async function lfsObjectsOf(git: Git, objects: string[], old: string[]): Promise<Bytes[] | undefined> {
  const { site, top } = git;
  const folder = lfsFolder(gitFoldersAt(site, top)?.common ?? top);
  if (objects.length === 0 || !statAt(site, folder)?.isDirectory()) return undefined;
  const list = ["rev-list", "--objects", "--no-object-names", "--missing=allow-promisor", "--stdin"];
  const ids = await git.read(list, joined([...objects, ...old], "\n"));
  const small = fields(await git.read(["cat-file", "--batch-check"], ids), "\n").flatMap((line) => {
    const [id = "", type, size] = line.split(" ");
    return type === "blob" && Number(size) <= LONGEST_POINTER ? id : [];
  });
  const pointers = await git.read(["cat-file", "--batch"], joined(small, "\n"));
  const found: Bytes[] = [];
  for (const oid of new Set(pointers.match(/(?<=^oid sha256:)[0-9a-f]{64}$/gm))) {
    const state = await readState(site.onHost(path.join(folder, oid.slice(0, 2), oid.slice(2, 4), oid)));
    if (state?.kind === "file" && oid.startsWith(hashOf(state.bytes))) found.push(state.bytes);
  }
  return found.length > 0 ? found : undefined;
}

/** git-lfs itself puts each in its place. */
export async function importLfs(git: Git, objects: readonly Bytes[] = []): Promise<void> {
  for (const bytes of objects) await git.write(["lfs", "clean"], bytes);
}
