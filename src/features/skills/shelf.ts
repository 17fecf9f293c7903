import path from "node:path";
import { t } from "../../support/l10n";
import { OTHER_AGENTS } from "../../support/home";
import { foldersFromTop, realSpelling } from "../../support/project";
import { checkPath } from "../../workspace/boundary";
import { homeRoots, loadText, namesIn, orReport, statIfPresent, type Report } from "../../workspace/load-text";
import { parseSkill, type Skill, type SkillOrigin } from "./skill-file";

const MAX_SKILLS_PER_FOLDER = 500;
const MAX_GROUP_DEPTH = 3;
const NO_SKILL = /^\.|^(readme|license|changelog|agents|claude)\.md$|^node_modules$/i;

interface Source {
  owner: Skill["owner"];
  folder: string;
  roots: readonly string[];
}

/** Finds the project's skills and the user's. It parses a file again only when that has changed. */
export class SkillShelf {
  private readonly parsed = new Map<string, { stamp: string; skill: Skill | undefined; problems: string[] }>();

  constructor(
    private readonly home: string,
    private readonly roots: readonly string[],
    private readonly isTrusted: () => boolean = () => true,
  ) {}

  /** Those that can be run. Of two with one name, the one that was found first wins. */
  async list(report: Report): Promise<Skill[]> {
    const skills = new Map<string, Skill>();
    for (const skill of await this.all(report)) if (!skills.has(skill.name)) skills.set(skill.name, skill);
    return [...skills.values()].filter(({ disabled }) => !disabled);
  }

  /** Each file once, though installers link one skill into several agents' folders. */
  async all(report: Report): Promise<Skill[]> {
    const skills = new Map<string, Skill>();
    for (const source of this.sources()) {
      for (const origin of await findSkillFiles(source, report)) {
        const real = realSpelling(origin.file);
        const skill = skills.has(real) ? undefined : await orReport(report, () => this.load(source, origin, report));
        if (skill) skills.set(real, skill);
      }
    }
    return [...skills.values()];
  }

  /** The nearest first: each root, up to its repository's top, and then the user's. */
  private sources(): Source[] {
    const { home } = this;
    const userHome = path.dirname(home);
    const inFolder = (folder: string, agents: readonly string[]): string[] =>
      agents.map((agent) => path.join(folder, agent, "skills"));
    const projects = this.roots.flatMap((root) => {
      const chain = this.isTrusted() ? foldersFromTop(root, userHome) : [root];
      const roots = [...this.roots, ...chain.slice(0, 1)];
      return chain
        .toReversed()
        .filter((folder) => realSpelling(folder) !== realSpelling(userHome))
        .flatMap((folder) => inFolder(folder, [".reasonix", ...OTHER_AGENTS]))
        .map((folder): Source => ({ owner: "project", folder, roots }));
    });
    const own = [path.join(home, "skills"), ...inFolder(userHome, OTHER_AGENTS)];
    return [...projects, ...own.map((folder): Source => ({ owner: "user", folder, roots: homeRoots(home) }))];
  }

  private async load(source: Source, origin: SkillOrigin, report: Report): Promise<Skill | undefined> {
    const stats = statIfPresent(origin.file);
    const stamp = `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;
    let known = this.parsed.get(origin.file);
    if (known?.stamp !== stamp) {
      // The user may link a whole skill in from anywhere. A project may not, since it can be a stranger's.
      const roots = source.owner === "user" ? [origin.folder ?? source.folder, ...source.roots] : source.roots;
      const text = loadText(roots, origin.file);
      const problems: string[] = [];
      const skill =
        text === undefined ? undefined : await parseSkill(text, origin, (problem) => problems.push(problem));
      this.parsed.set(origin.file, (known = { stamp, skill, problems }));
    }
    known.problems.forEach((problem) => report(problem));
    return known.skill;
  }
}

/** `NAME.md` at the top, and `NAME/SKILL.md` there or in folders that only group skills. */
async function findSkillFiles({ owner, folder: top, roots }: Source, report: Report): Promise<SkillOrigin[]> {
  const found: SkillOrigin[] = [];
  let looked = 0;
  const visit = async (parent: string, depth: number): Promise<void> => {
    for (const entry of namesIn(parent).filter((name) => !NO_SKILL.test(name))) {
      if (++looked > MAX_SKILLS_PER_FOLDER) return;
      await orReport(report, () => look(path.join(parent, entry), depth));
    }
  };
  const look = async (place: string, depth: number): Promise<void> => {
    const stem = path.basename(place);
    if (!statIfPresent(place)?.isDirectory()) {
      const isSkill = depth === 0 && /.\.md$/i.test(stem);
      if (isSkill) found.push({ owner, file: place, folder: undefined, stem: stem.slice(0, -".md".length) });
      return;
    }
    if (owner === "project") checkPath(roots, place);
    const names = namesIn(place);
    const own = names.find((name) => /^skill\.md$/i.test(name));
    if (own !== undefined) return void found.push({ owner, file: path.join(place, own), folder: place, stem });
    const before = found.length;
    if (depth < MAX_GROUP_DEPTH) await visit(place, depth + 1);
    if (depth > 0 || found.length > before || names.every((name) => NO_SKILL.test(name))) return;
    report(t("{0} has no SKILL.md within {1} levels, so it is no skill.", place, MAX_GROUP_DEPTH));
  };
  await orReport(report, () => visit(top, 0));
  if (looked > MAX_SKILLS_PER_FOLDER) {
    report(t("Only the first {0} skills in {1} are loaded. Remove some.", MAX_SKILLS_PER_FOLDER, top));
  }
  return found;
}

export function findSkill(skills: readonly Skill[], name: string): Skill | undefined {
  const wanted = name.toLowerCase();
  const matches = (skill: Skill): boolean => [skill.name, skill.stem].some((own) => own.toLowerCase() === wanted);
  return skills.find((skill) => skill.name === name) ?? skills.find(matches);
}
