// Whether a repository has ever stored a denied file. A long history takes a while to go through, so how far that has
// come is stored, and only later commits are looked at again.
import { createHash } from "node:crypto";
import path from "node:path";
import { parseJson } from "../../support/json";
import { pace } from "../../support/pace";
import { writePrivate } from "../../support/storage";
import { tipsIn } from "../../workspace/git/change";
import { fields, joined, readable, type Git } from "../../workspace/git/site";
import type { GitState } from "../../workspace/git/state";
import { textOf } from "../files";
import type { Withheld } from "./withheld";

const VERSION = 1;

interface Searched {
  version: number;
  /** The version of what is denied. */
  rules: string;
  /** No denied path is in their history. */
  tips: string[];
}

/** `state` is the user's, and `folder` takes what is stored. */
export async function hasCommittedDenied(
  users: Git,
  state: GitState,
  { isDenied, version: rules }: Withheld,
  folder: string,
): Promise<boolean> {
  if (!rules) return false;
  const file = path.join(folder, createHash("sha256").update(users.top).digest("hex").slice(0, 16));
  const stored = parseJson(textOf(file)) as Searched | undefined;
  const searched = stored?.version === VERSION && stored.rules === rules ? stored.tips : [];
  const tips = [...new Set(tipsIn(state))];
  const commits = ["log", "--all", "--reflog", "--ignore-missing", "--stdin", "--no-renames"];
  const names = await users.read(
    ["-c", "log.showRoot=true", ...commits, "-c", "-z", "--format=", "--name-only", "--no-show-signature"],
    joined([...tips, ...searched.map((id) => `^${id}`)], "\n"),
  );
  for (const name of new Set(fields(names))) {
    await pace();
    if (isDenied(path.join(users.top, readable(name)))) return true;
  }
  if (tips.join() !== searched.join()) await writePrivate(file, JSON.stringify({ version: VERSION, rules, tips }));
  return false;
}
