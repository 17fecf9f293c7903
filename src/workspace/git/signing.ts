// No key is behind the wall, so git makes its commits and tags unsigned there. Where the user has theirs signed, they
// are made again with a signature on their way out, which gives them new ids.
import { explain, Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { commitsOf, moving, objectsOf, packOf, tipsIn, withSide, type GitChange, type Slots } from "./change";
import { withObjectsOf } from "./scratch";
import { fields, Git, joined, readable, usersSite } from "./site";
import { isObjectId, isRef, type GitState } from "./state";

interface Signing {
  commits: boolean;
  tags: boolean;
  /** The settings that say how, as options of git. */
  options: string[];
}

/** As git has it in `folder`. Undefined where it signs nothing. */
export async function signingIn(folder: string, env: NodeJS.ProcessEnv): Promise<Signing | undefined> {
  const git = new Git(usersSite(env), folder);
  const ask = async (...args: string[]): Promise<string[]> =>
    fields(readable(await git.read(["config", "-z", ...args]).catch(() => "")));
  const switches = await ask("--type=bool", "--get-regexp", String.raw`^(commit|tag)\.gpgsign$`);
  const isOn = (kind: string): boolean => switches.findLast((it) => it.startsWith(kind))?.endsWith("true") ?? false;
  if (!isOn("commit") && !isOn("tag")) return undefined;
  const settings = await ask("--get-regexp", String.raw`^(gpg\.|user\.)`);
  return {
    commits: isOn("commit"),
    tags: isOn("tag"),
    options: settings.flatMap((it) => ["-c", it.replace("\n", "=")]),
  };
}

function refuse(error: unknown): never {
  throw new Failure(
    "not-signed",
    t("Your git signs its commits, and could not sign these, so nothing was changed. {0}", explain(error)),
  );
}

/** The variables under which git writes this line of a commit or a tag again. */
function identity(role: "AUTHOR" | "COMMITTER", line = ""): NodeJS.ProcessEnv {
  const [, name, email, date] = /^(.*?) ?<(.*)> (.*)$/.exec(readable(line)) ?? [];
  return { [`GIT_${role}_NAME`]: name, [`GIT_${role}_EMAIL`]: email, [`GIT_${role}_DATE`]: `@${date}` };
}

async function readObject(
  git: Git,
  type: string,
  id: string,
): Promise<{ field: (name: string) => string[]; message: string }> {
  const text = await git.read(["cat-file", type, id]);
  const end = text.includes("\n\n") ? text.indexOf("\n\n") : text.length;
  const lines = text.slice(0, end).split("\n");
  const field = (name: string): string[] =>
    lines.flatMap((it) => (it.startsWith(`${name} `) ? it.slice(name.length + 1) : []));
  return { field, message: text.slice(end + 2) };
}

/** `state` is the user's. What a remote has, and what another committed, stays as it is; `unsigned` counts the latter. */
export function withSignatures(
  change: GitChange,
  around: { fellows: readonly GitChange[]; state: GitState; env: NodeJS.ProcessEnv; signing: Signing },
): Promise<{ signed: GitChange; unsigned: number }> {
  const { fellows, state, env, signing } = around;
  const refs = Object.entries(moving(change.slots)).filter(([slot]) => slot === "HEAD" || isRef(slot));
  const tips = tipsIn(withSide(new Map(), Object.fromEntries(refs), "to"));
  const remotes = new Map(
    [...withSide(state, change.slots, "to")].filter(([slot]) => slot.startsWith("refs/remotes/")),
  );
  const old = tipsIn(state).map((id) => `^${id}`);
  return withObjectsOf(change, fellows, env, async (git) => {
    const asUser = async (variables: NodeJS.ProcessEnv, args: string[], input?: string): Promise<string> =>
      (
        await new Git(usersSite(env, variables), git.top).read([...signing.options, ...args], input).catch(refuse)
      ).trim();
    const address = /<.*>/.exec(await asUser({}, ["var", "GIT_COMMITTER_IDENT"]))?.[0] ?? "";
    const ids = new Map<string, string>();
    const idFor = (id = ""): string => ids.get(id) ?? id;
    let unsigned = 0;
    const range = joined([...tips, ...old, ...tipsIn(remotes).map((id) => `^${id}`)], "\n");
    const made = signing.commits ? await git.read(["rev-list", "--reverse", "--topo-order", "--stdin"], range) : "";
    for (const id of fields(made, "\n")) {
      const { field, message } = await readObject(git, "commit", id);
      const [parents, [committer]] = [field("parent"), field("committer")];
      const isSigned = field("gpgsig").length + field("gpgsig-sha256").length > 0;
      if ((isSigned || !committer?.includes(address)) && !parents.some((it) => ids.has(it))) {
        unsigned += isSigned ? 0 : 1;
        continue;
      }
      const people = { ...identity("AUTHOR", field("author")[0]), ...identity("COMMITTER", committer) };
      const encoding = ["-c", `i18n.commitEncoding=${field("encoding")[0] ?? "UTF-8"}`];
      const args = ["commit-tree", "-S", ...parents.flatMap((it) => ["-p", idFor(it)]), ...field("tree")];
      ids.set(id, await asUser(people, [...encoding, ...args], message));
    }
    for (const [slot, [, id]] of refs) {
      if (!slot.startsWith("refs/tags/") || !isObjectId(id) || old.includes(`^${id}`)) continue;
      if ((await git.read(["cat-file", "-t", id])) !== "tag\n") continue;
      const { field, message } = await readObject(git, "tag", id);
      const [[object], [tagger], name] = [field("object"), field("tagger"), readable(field("tag")[0] ?? "")];
      const signs = signing.tags && !!tagger?.includes(address) && !message.includes("-----BEGIN ");
      if (!signs && idFor(object) === object) continue;
      const args = ["-c", "tag.gpgSign=false", "tag", "-f", signs ? "-s" : "-a", "--cleanup=verbatim", "-F", "-"];
      await asUser(identity("COMMITTER", tagger), [...args, "--", name, idFor(object)], message);
      ids.set(id, (await git.read(["rev-parse", `refs/tags/${name}`])).trim());
    }
    if (ids.size === 0) return { signed: change, unsigned };
    const moved = refs.map(([slot, [from, to]]): [string, Slots[string]] => [slot, [from, to && idFor(to)]]);
    const slots = { ...change.slots, ...Object.fromEntries(moved) };
    // A stash or a worktree may still rest on an unsigned one.
    const pack = await packOf(git, [...objectsOf(change.slots), ...objectsOf(slots)], old, false);
    return {
      signed: {
        ...change,
        slots,
        pack,
        commits: await commitsOf(
          git,
          tips.map((id) => idFor(id)),
          old,
        ),
      },
      unsigned,
    };
  });
}
