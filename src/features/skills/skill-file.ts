import path from "node:path";
import { FrontMatter } from "../../support/front-matter";
import { t } from "../../support/l10n";
import { PlaceInFile } from "../../support/place";
import { anything, flag, object, type Reader } from "../../support/schema";
import { nearest, spelledBy } from "../../support/spelling";
import { oneLine } from "../../support/text";
import { checkPath } from "../../workspace/boundary";
import { loadText, namesIn, statIfPresent, type Report } from "../../workspace/load-text";

const MAX_DESCRIPTION_LENGTH = 1024;
const MAX_LISTED_FILES = 40;
const MAX_LISTED_DEPTH = 3;
const NAME = /^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,63}$/u;

export interface SkillOrigin {
  /** The name of its file or folder, which finds it too. */
  stem: string;
  owner: "user" | "project";
  file: string;
  /** Holds its bundled files. A lone `NAME.md` has none. */
  folder: string | undefined;
}

export interface Skill extends SkillOrigin {
  name: string;
  description: string;
  body: string;
  /** Only the user may start it. */
  userOnly: boolean;
  disabled: boolean;
  /** Keys that mean something only to other agents. */
  unused: string[];
}

/** A switch that cannot be read is taken to be in its safer position. */
function flagOr(safe: boolean): Reader<boolean> {
  return (value, place) => flag(value, place) ?? safe;
}

const FIELDS = {
  name: anything,
  description: anything,
  "disable-model-invocation": flagOr(true),
  disabled: flagOr(true),
  enabled: flagOr(false),
};
const KEYS = Object.keys(FIELDS);
const OF_OTHER_AGENTS = ["model", "user-invocable"];

export async function parseSkill(text: string, origin: SkillOrigin, report: Report): Promise<Skill> {
  const matter = new FrontMatter(text, origin.file, report);
  const words = await matter.words();
  // Skills are shared between agents, so only a key that looks like a slip for one of ours is warned of.
  const unused = Object.keys(words).filter((key) => spelledBy(key, OF_OTHER_AGENTS) || !nearest(key, KEYS));
  const place = PlaceInFile.in(origin.file, report);
  const read = object(FIELDS, { harmless: unused })(words, place) ?? {};
  const written = await matter.word("name");
  const name = [written, origin.stem].find((candidate) => candidate && NAME.test(candidate));
  if (!name) throw new Error(t("{0}, line 1: a skill's name has up to 64 letters, digits, _, - or dots.", origin.file));
  if (matter.body === "") throw new Error(t("{0}, line 1: this skill has no instructions. Add some.", origin.file));
  const firstLine = matter.body.split("\n", 1).join("").replace(/^#+/, "");
  const description = oneLine((await matter.get("description")) || firstLine, MAX_DESCRIPTION_LENGTH);
  const nested = await matter.word("disable-model-invocation");
  return {
    ...origin,
    name,
    description,
    body: matter.body,
    userOnly:
      read["disable-model-invocation"] ?? (nested ? flagOr(true)(nested, place.at("metadata")) === true : false),
    disabled: read.disabled === true || read.enabled === false,
    unused: written && written !== name ? ["name", ...unused] : unused,
  };
}

function bundledFiles(folder: string, own: string): string[] {
  const files: string[] = [];
  const folders = [""];
  for (const inner of folders) {
    for (const name of namesIn(path.join(folder, inner))) {
      if (files.length + folders.length > MAX_LISTED_FILES) return [...files, "…"];
      if (name.startsWith(".") || name === "node_modules" || inner + name === own) continue;
      try {
        const { file, secret } = checkPath([folder], inner + name);
        const isFolder = statIfPresent(file)?.isDirectory();
        if (!isFolder && !secret) files.push(inner + name);
        if (isFolder && inner.split("/").length < MAX_LISTED_DEPTH) folders.push(`${inner}${name}/`);
      } catch {
        continue;
      }
    }
  }
  return files;
}

/** What the model is sent when a skill starts. */
export function skillPrompt({ name, body, file, folder }: Skill, args: string): string {
  const files = folder ? bundledFiles(folder, path.basename(file)) : [];
  const parts = [
    `# Skill: ${name}`,
    body.replaceAll("$ARGUMENTS", () => args),
    files.length > 0 && `Its files, in ${folder} (read one with run_skill(name, file)): ${files.join(", ")}`,
    args !== "" && !body.includes("$ARGUMENTS") && `Arguments: ${args}`,
  ];
  return parts.filter(Boolean).join("\n\n");
}

export function readBundledFile({ name, folder }: Skill, file: string): string {
  const text = folder && loadText([folder], checkPath([folder], file).file);
  if (text === undefined) throw new Error(`The skill ${name} has no file ${file}.`);
  return text;
}
