// A repository, a worktree or a submodule that a command made gets a git folder from git itself. No setting is copied.
import fs from "node:fs/promises";
import path from "node:path";
import { importPack, objectsOf, SUBMODULE_MODE, type GitChange } from "./change";
import { fields, Git, gitFoldersAt, joined, readable, topAbove } from "./site";

export async function makeRepository(git: Git, change: GitChange): Promise<void> {
  const { site, top } = git;
  await fs.mkdir(site.onHost(top), { recursive: true });
  if (change.worktreeOf !== undefined) return makeWorktree(new Git(site, change.worktreeOf), change);
  const format = objectsOf(change.slots)[0]?.length === 64 ? "sha256" : "sha1";
  await git.write(["init", "--quiet", `--object-format=${format}`]);
  if (change.shallow)
    await fs.writeFile(site.onHost(path.join(top, ".git", "shallow")), joined(change.shallow, "\n"), { flag: "wx" });
}

/** git adds a worktree only where no files are, so it is made aside and then moved. */
async function makeWorktree(main: Git, change: GitChange): Promise<void> {
  const { site } = main;
  const { top, slots } = change;
  const aside = path.join(top, `.reasonix-${process.pid}`);
  const made = path.join(aside, path.basename(top));
  const head = readable(slots.HEAD?.[1] ?? "").replace(/^ref: /, "");
  await importPack(main, change);
  try {
    await main.write(["worktree", "add", "--quiet", "--no-checkout", "--detach", "--", made, head]);
    const own = gitFoldersAt(site, made)?.own ?? "";
    await fs.writeFile(site.onHost(path.join(top, ".git")), `gitdir: ${site.relocation?.inward(own) ?? own}\n`, {
      flag: "wx",
    });
  } finally {
    await fs.rm(site.onHost(aside), { recursive: true, force: true });
  }
  await main.write(["worktree", "repair", top]);
}

/** The repository above, and the name under which its .gitmodules lists this one. */
async function asSubmodule({ site, top }: Git): Promise<{ parent: Git; name: string; place: string } | undefined> {
  const above = topAbove(site, path.dirname(top));
  if (above === undefined) return undefined;
  const parent = new Git(site, above);
  const place = path.relative(above, top).replaceAll(path.sep, "/");
  const [entry, listing] = await Promise.all([
    parent.read(["--literal-pathspecs", "ls-files", "--stage", "--", place]),
    parent.read(["config", "-z", "--file", ".gitmodules", "--get-regexp", String.raw`^submodule\..*\.path$`]),
  ]).catch(() => ["", ""]);
  const setting = fields(readable(listing ?? "")).find((line) => line.endsWith(`.path\n${place}`));
  if (!entry?.startsWith(SUBMODULE_MODE) || setting === undefined) return undefined;
  return { parent, place, name: setting.slice("submodule.".length, setting.lastIndexOf(".path\n")) };
}

/** Its address comes from .gitmodules, which the user has reviewed. Should a step fail, it works where it is. */
export async function registerSubmodule(git: Git, { worktreeOf }: GitChange): Promise<void> {
  const submodule = worktreeOf === undefined ? await asSubmodule(git) : undefined;
  if (!submodule) return;
  const { parent, name, place } = submodule;
  const run = (command: string): Promise<string> =>
    parent.write(["--literal-pathspecs", "submodule", "--quiet", command, "--", place]);
  try {
    await run("init");
    const url = readable(await parent.read(["config", "--get", `submodule.${name}.url`])).trim();
    await git.write(["remote", "add", "--", "origin", url]);
    await run("absorbgitdirs");
  } catch {
    return;
  }
}

export async function removeRepository({ site, top }: Git): Promise<void> {
  const { own, common } = gitFoldersAt(site, top) ?? {};
  if (own === undefined) return;
  const isAbsorbed = own === common && path.dirname(own) !== top;
  const above = isAbsorbed ? topAbove(site, path.dirname(top)) : undefined;
  for (const folder of [path.join(top, ".git"), own])
    await fs.rm(site.onHost(folder), { recursive: true, force: true });
  if (path.dirname(own) !== top) await fs.rmdir(site.onHost(path.dirname(own))).catch(() => {});
  if (above === undefined) return;
  const name = path.relative(path.join(gitFoldersAt(site, above)?.own ?? "", "modules"), own).replaceAll(path.sep, "/");
  await new Git(site, above).write(["config", "--remove-section", `submodule.${name}`]).catch(() => {});
}
