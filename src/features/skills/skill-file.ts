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
  /** The names of its arguments. Missing where `$1` was not written to mean one, and may be a shell's or a price. */
  positions?: string[];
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
  arguments: anything,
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
  const takesPositions = /[\\/]\.claude[\\/]/.test(origin.file) || "arguments" in words || "argument-hint" in words;
  return {
    ...origin,
    name,
    description,
    body: matter.body,
    positions: takesPositions ? matter.list("arguments").flatMap((names) => names.split(/\s+/)) : undefined,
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

const PLACEHOLDER = /(\\?)\$(?:ARGUMENTS\[(\d+)\]|(\w+)|\{(\w+)\})/g;

/** Claude Code's placeholders, in one pass, so that no argument is read as one. One without a value stays. */
function filledIn(skill: Skill, args: string, root: string | undefined): { text: string; tookArguments: boolean } {
  const words = [...args.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(
    ([bare, double, single]) => double ?? single ?? bare,
  );
  const folders = new Map([
    ["CLAUDE_SKILL_DIR", path.dirname(skill.file)],
    ["CLAUDE_PROJECT_DIR", root],
  ]);
  const used = new Set<number>();
  const wordAt = (index: number): string | undefined => (used.add(index), words[index]);
  const valueOf = (name: string): string | undefined => {
    if (name === "ARGUMENTS") {
      for (const index of words.keys()) used.add(index);
      return args;
    }
    if (skill.positions?.includes(name)) return wordAt(skill.positions.indexOf(name)) ?? "";
    return skill.positions && /^\d+$/.test(name) ? wordAt(Number(name)) : folders.get(name);
  };
  const text = skill.body.replace(
    PLACEHOLDER,
    (written: string, escape: string, ...[index, bare, braced]: (string | undefined)[]) => {
      if (escape) return skill.positions && /^\\\$(\d|ARGUMENTS)/.test(written) ? written.slice(1) : written;
      return (index ? wordAt(Number(index)) : valueOf(bare ?? braced ?? "")) ?? written;
    },
  );
  return { text, tookArguments: words.every((_, index) => used.has(index)) };
}

/** What the model is sent when a skill starts. */
export function skillPrompt(skill: Skill, args: string, root: string | undefined): string {
  const { name, file, folder } = skill;
  const files = folder ? bundledFiles(folder, path.basename(file)) : [];
  const { text, tookArguments } = filledIn(skill, args, root);
  const parts = [
    `# Skill: ${name}`,
    text,
    /(^|\s)!`[^`\n]+`/.test(skill.body) &&
      "Each !`command` above stands for its output, and has not been run. Run it first.",
    files.length > 0 && `Its files, in ${folder} (read one with run_skill(name, file)): ${files.join(", ")}`,
    !tookArguments && `Arguments: ${args}`,
  ];
  return parts.filter(Boolean).join("\n\n");
}

export function readBundledFile({ name, folder }: Skill, file: string): string {
  const text = folder && loadText([folder], checkPath([folder], file).file);
  if (text === undefined) throw new Error(`The skill ${name} has no file ${file}.`);
  return text;
}
