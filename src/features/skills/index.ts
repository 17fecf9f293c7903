import * as z from "zod/mini";
import { completions, splitWord, type SlashCommand } from "../../chat/commands/slash";
import { defineFeature, type Services } from "../../chat/feature";
import type { ChatPart, CheckUp } from "../../chat/part";
import { fitting, listSection } from "../../chat/sections";
import { estimateTokens } from "../../deepseek/tokens";
import { factKey } from "../../log/chat-log";
import { commandAction, type Action } from "../../protocol/intents";
import type { CardItem } from "../../protocol/items";
import { messageOf } from "../../protocol/message";
import type { Section } from "../../protocol/part";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { escapeMarkdown, fenced, oneLine } from "../../support/text";
import { defineTool, type Tool } from "../../tools/tool";
import type { Report } from "../../workspace/load-text";
import { findSkill, SkillShelf } from "./shelf";
import { readBundledFile, skillPrompt, type Skill } from "./skill-file";

type PartNeeds = Services<"frontEnd" | "log" | "history" | "workspace" | "view">;
type Needs = Services<"frontEnd" | "view" | "turns"> & { skills: SkillsPart };

export const MAX_PINNED_SKILLS_LENGTH = 4000;
/** The skills that were started, the latest first, each with what the model was sent as a blob. */
const LOADED = factKey<{ name: string; blob: string }[]>("skills.loaded");
/** A summary is there to make room, so it carries skills up to this share of the history, or this many tokens. */
const CARRIED = { share: 0.1, least: 1000, most: 25_000 };
const DESCRIPTION_LENGTHS = [400, 200, 100, 50];

/** With many skills, descriptions get shorter before any name is left out. */
function indexLines(skills: readonly Skill[]): readonly string[] {
  for (const length of DESCRIPTION_LENGTHS) {
    const lines = skills.map(({ name, description }) => `- ${name}: ${oneLine(description, length)}`);
    if (fitting(lines, MAX_PINNED_SKILLS_LENGTH).length === lines.length) return lines;
  }
  const names = skills.map(({ name }) => `- ${name}`);
  const kept = fitting(names, MAX_PINNED_SKILLS_LENGTH);
  return kept.length === names.length ? names : [...kept, '(There are more. run_skill("?") lists all.)'];
}

/** Pins the skills' names and descriptions. Their bodies load on demand. */
class SkillsPart implements ChatPart {
  private readonly shelf: SkillShelf;
  private readonly report: Report;
  private readonly offered = [runSkillTool(this)];

  constructor(private readonly chat: PartNeeds) {
    this.shelf = new SkillShelf(chat.frontEnd.home, chat.workspace?.roots ?? [], () => chat.frontEnd.isTrusted());
    this.report = chat.view.warnOnce;
  }

  list(): Promise<Skill[]> {
    return this.shelf.list(this.report);
  }

  tools(): readonly Tool[] {
    return this.offered;
  }

  private loaded(): { name: string; blob: string }[] {
    return this.chat.log.fact(LOADED) ?? [];
  }

  /** Gives what the model is sent. */
  load(skill: Skill, args: string): string {
    const { log, workspace } = this.chat;
    const prompt = skillPrompt(skill, args, workspace?.roots[0]);
    const others = this.loaded().filter(({ name }) => name !== skill.name);
    log.setFact(LOADED, [{ name: skill.name, blob: log.blobs.put(log.mask(prompt)) }, ...others]);
    return prompt;
  }

  recap(): string | undefined {
    const { log, history } = this.chat;
    let room = Math.min(Math.max(history.tokens() * CARRIED.share, CARRIED.least), CARRIED.most);
    const texts = this.loaded().map(({ name, blob }) => {
      const prompt = log.blobs.get(blob)?.toString();
      if (!prompt || estimateTokens(prompt) > room)
        return `# Skill: ${name}\nIf it still applies, load it again with run_skill, or ask the user to.`;
      room -= estimateTokens(prompt);
      return prompt;
    });
    return texts.length > 0 ? ["Skills that were loaded earlier:", ...texts].join("\n\n") : undefined;
  }

  async checkUp(report: Report): Promise<CheckUp> {
    const skills = await this.shelf.all(report);
    const lines = skills.map((skill) => {
      const first = skills.find(({ name }) => name === skill.name) ?? skill;
      const remarks = [
        first !== skill && t("hidden by {0}", first.file),
        skill.disabled && t("disabled"),
        skill.userOnly && t("only you can start it"),
        skill.unused.length > 0 && t("keys not used: {0}", skill.unused.join(", ")),
      ];
      return [skill.name, skill.file, ...remarks].filter(Boolean).join(" · ");
    });
    return { title: t("Skills"), lines };
  }

  async sections(): Promise<Section[]> {
    const skills = (await this.list()).filter(({ userOnly }) => !userOnly);
    return (["user", "project"] as const).map((owner) =>
      listSection({
        key: `skills.${owner}`,
        pin: owner,
        title: owner === "user" ? "The user's skills" : "Project skills",
        usage: "when one fits the task, load it with the tool run_skill(name, arguments?)",
        lines: indexLines(skills.filter((skill) => skill.owner === owner)),
      }),
    );
  }
}

/** The list of skills announces it, so a user with none does not pay for it. */
function runSkillTool(part: SkillsPart): Tool {
  return defineTool({
    name: "run_skill",
    description: "Load a skill's instructions, or one of its files",
    args: z.object({ name: z.string(), arguments: z.optional(z.string()), file: z.optional(z.string()) }),
    listing: "none",
    access: "read",
    subject: ({ name, file }) => (file ? `${name}/${file}` : name),
    async run({ name, arguments: args = "", file }) {
      const skills = await part.list();
      const skill = findSkill(skills, name);
      if (!skill) {
        const names = skills.filter(({ userOnly }) => !userOnly).map((other) => other.name);
        throw new Error(`No such skill. Skills: ${names.join(", ") || "none"}.`);
      }
      if (file) return readBundledFile(skill, file);
      if (skill.userOnly) throw new Error(`Only the user can start this skill, with /skill ${skill.name}.`);
      return part.load(skill, args);
    },
  });
}

const DETAIL_LENGTH = 200;

function actionsFor({ name }: Skill): Action[] {
  return [commandAction(t("Run"), "skill", `run ${name}`), commandAction(t("Open"), "skill", `open ${name}`)];
}

function listCard(skills: readonly Skill[]): CardItem {
  const rows = skills.map((skill) => ({
    label: skill.owner === "project" ? t("{0} (project)", skill.name) : skill.name,
    detail: oneLine(skill.description, DETAIL_LENGTH),
    actions: actionsFor(skill),
  }));
  const help = t("No skills yet. Add `NAME/SKILL.md` to the project's `.reasonix/skills`, or to `~/.reasonix/skills`.");
  return { kind: "card", title: t("Skills"), markdown: rows.length > 0 ? undefined : help, rows };
}

function skillCard(skill: Skill): CardItem {
  const markdown = [escapeMarkdown(skill.description), escapeMarkdown(skill.file), fenced(skill.body, "markdown")];
  return { kind: "card", title: skill.name, markdown: markdown.join("\n\n"), actions: actionsFor(skill) };
}

async function run(chat: Needs, args: string): Promise<void> {
  const skills = await chat.skills.list();
  const [verb, rest] = splitWord(args);
  if (verb === "" || verb === "list") return void chat.view.show(listCard(skills));

  const isVerb = ["show", "open", "run"].includes(verb) && (rest !== "" || !findSkill(skills, verb));
  const [name, input] = isVerb ? splitWord(rest) : [verb, rest];
  if (name === "") throw new Error(t("Name a skill. /skill list shows them all."));
  const skill = findSkill(skills, name);
  if (!skill) throw new Failure("not-found", t("There is no skill named {0}. /skill list shows them all.", name));
  if (isVerb && verb === "show") return void chat.view.show(skillCard(skill));
  if (isVerb && verb === "open") return chat.frontEnd.open({ kind: "file", path: skill.file });
  await chat.turns.send(
    messageOf({ text: chat.skills.load(skill, input), shown: `/skill ${skill.name} ${input}`.trim() }),
  );
}

const skillCommand: SlashCommand<Needs> = {
  name: "skill",
  aliases: ["skills"],
  usage: "[list | show NAME | open NAME | NAME [arguments]]",
  description: () => t("List, show or run skills"),
  showsWith: ["", "list", "show", "open"],
  async complete(chat, args) {
    const skills = await chat.skills.list();
    const named = (verb: string): { insert: string; detail: string }[] =>
      skills.map(({ name, description }) => ({ insert: verb + name, detail: oneLine(description, DETAIL_LENGTH) }));
    const verbs = ["list", "show ", "open "].map((insert) => ({ insert }));
    return completions(args, [...named(""), ...verbs, ...named("show "), ...named("open ")]);
  },
  run,
};

export const skillsFeature = defineFeature({
  create: (chat: PartNeeds) => ({ skills: new SkillsPart(chat) }),
  commands: [skillCommand],
});
