/**
 * The user's and the projects' notes. Those from the repository's top down to each root are pinned. Those of a folder
 * further down come as a note once one of its files is touched, and the log remembers that folder. So does a rule
 * for some files, once one of those is touched.
 */
import path from "node:path";
import type { Services } from "../../chat/feature";
import type { ChatPart, CheckUp } from "../../chat/part";
import { factKey } from "../../log/chat-log";
import { commandAction } from "../../protocol/intents";
import { noticeItem } from "../../protocol/items";
import type { Section } from "../../protocol/part";
import { t } from "../../support/l10n";
import { pace } from "../../support/pace";
import { foldersFromTop, realSpelling } from "../../support/project";
import type { ToolArgs, ToolOutput } from "../../tools/tool";
import { approve, isApproved } from "../../workspace/approvals";
import { pathWithin } from "../../workspace/boundary";
import { homeRoots, type Report } from "../../workspace/load-text";
import { hasNotes, NOTES_FILE, NotesReader, type FolderNotes, type Notes, type WaitingRule } from "./notes-reader";
import { globMatcher } from "./rules";

type Needs = Services<"frontEnd" | "log" | "settings" | "workspace" | "proposal" | "view" | "questions" | "briefing">;

/** As the model is shown them, so that they hold however the project was opened. */
const TOUCHED = factKey<string[]>("notes.folders");
const MATCHED = factKey<string[]>("notes.rules");
const ANNOUNCED = factKey<string[]>("notes.announced");
const TOUCHED_AT_ONCE = 50;
const FILE_TOOLS = /^(read|edit|write|move|delete)_file$/;
const NOT_THE_PROJECTS = /(^|\/)(node_modules|site-packages|\.git|\.claude)(\/|$)/;

export interface FollowedNotes extends FolderNotes {
  owner: "user" | "project" | "folder" | "rule";
  /** Where the notes are, or would be. For a rule, its file as the model is shown it. */
  folder: string;
  globs?: string[];
}

export function whenGiven({ globs }: WaitingRule): string {
  return globs.length > 0
    ? t("given with the first file that matches {0}", globs.join(", "))
    : t("given only when you mention it with @");
}

export class NotesPart implements ChatPart {
  private readonly report: Report;
  /** Touched in one go, and too many to look at then. */
  private backlog: string[] = [];
  /** Touched since the model was last briefed. */
  private readonly fresh = new Set<string>();
  /** The files that were, each with its root, in the root's real spelling. */
  private readonly freshFiles = new Map<string, string>();
  /** For each rule that waited when the notes were last read, whether a file in a root calls for it. */
  private triggers: ((file: string, root: string) => boolean)[] = [];

  /** Another agent's notes in the home, which nobody has yet been asked about. */
  private unasked: Notes[] = [];
  /** They count even where the home folder cannot be written. */
  private readonly answers = new Map<string, string>();

  constructor(private readonly chat: Needs) {
    this.report = chat.view.warnOnce;
  }

  start(): void {
    const { log, proposal } = this.chat;
    log.onAppend((record) => {
      if (record.type === "user") this.touch((record.attached ?? []).map((label) => label.replace(/:[\d-]+$/, "")));
    });
    // SEARCH/REPLACE blocks and renames are no tool calls.
    let known = new Set<string>();
    proposal?.onChange(() => {
      const files = proposal.pending().map(({ file }) => file);
      const added = files.filter((file) => !known.has(file));
      known = new Set(files);
      if (added.length <= TOUCHED_AT_ONCE) return this.touch(added);
      this.backlog = this.backlog.concat(added);
      this.chat.briefing.changed();
    });
  }

  /** What was written for another agent was written for another company's model, so it is asked about once. */
  async beforeMessage(signal: AbortSignal): Promise<void> {
    const { frontEnd, questions, view } = this.chat;
    await this.followed();
    const files = this.unasked.map(({ file }) => file);
    if (files.length === 0) return;
    const names = files.map((file) => this.shown(file)).join(", ");
    if (frontEnd.flags?.scripted) {
      return view.warnOnce(t("Not given to the model, since nobody has been asked: {0}. A chat asks once.", names));
    }
    const title = t("Give the model the notes that you wrote for another agent?");
    const detail = t("{0} would go with every request, in every project. You are asked once.", names);
    const answer = (await questions.confirm({ title, detail, yes: t("Send them"), no: t("Leave them out") }, signal))
      ? "yes"
      : "no";
    for (const file of files) {
      this.answers.set(file, answer);
      await view.warnOnFailure(() => approve(frontEnd.home, frontEnd.home, `notes-${answer}`, file));
    }
    this.chat.briefing.changed();
  }

  async afterTool(name: string, args: ToolArgs, output: ToolOutput): Promise<void> {
    if (FILE_TOOLS.test(name) && !output.failed) this.touch([args.path, args.source, args.destination]);
  }

  /** The user's, each root's, and then those of the touched folders. */
  async followed(report: Report = this.report): Promise<FollowedNotes[]> {
    const { frontEnd, workspace } = this.chat;
    const { home } = frontEnd;
    const isOn = this.chat.settings().memory;
    const reader = new NotesReader(report);
    const roots = workspace?.roots ?? [];
    // A folder that is not trusted must not reach past itself.
    const chains = roots.map((root) => (frontEnd.isTrusted() ? foldersFromTop(root, path.dirname(home)) : [root]));
    const boundary = [...roots, ...chains.flatMap((chain) => chain.slice(0, 1))];
    const read = async (folders: readonly string[]): Promise<FolderNotes> => {
      const all: FolderNotes[] = [];
      for (const folder of isOn ? folders : []) all.push(await reader.inProject(boundary, folder));
      return {
        notes: all.flatMap(({ notes }) => notes),
        waiting: all.flatMap(({ waiting }) => waiting),
        replaced: all.flatMap(({ replaced }) => replaced),
      };
    };
    const found = isOn ? await reader.ofUser(homeRoots(home), home) : { notes: [], waiting: [], replaced: [] };
    const foreign = this.forOtherAgents([...found.notes, ...found.waiting.flatMap(({ notes }) => notes)]);
    this.unasked = foreign.filter((notes) => this.answerOn(notes) === undefined);
    const agreed = (notes: Notes[]): Notes[] =>
      notes.filter((one) => !foreign.includes(one) || this.answerOn(one) === "yes");
    const waiting = found.waiting.map((rule) => ({ ...rule, base: "", notes: agreed(rule.notes) }));
    const own = { ...found, notes: agreed(found.notes), waiting: waiting.filter(({ notes }) => notes.length > 0) };
    const followed: FollowedNotes[] = [{ owner: "user", folder: home, ...own }];
    for (const [index, folder] of roots.entries()) {
      followed.push({ owner: "project", folder, ...(await read(chains[index] ?? [])) });
    }
    for (const folder of this.touched().flatMap((shown) => this.resolve(shown)?.file ?? [])) {
      followed.push({ owner: "folder", folder, ...(await read([folder])) });
    }
    return [...followed, ...this.takeMatched(followed)];
  }

  /** Takes the rules that a touched file has called for out of those that wait. One that is gone has no notes. */
  private takeMatched(followed: FollowedNotes[]): FollowedNotes[] {
    const matched = new Map<string, WaitingRule | undefined>(
      this.chat.log.fact(MATCHED)?.map((name) => [name, undefined]),
    );
    this.triggers = [];
    for (const place of followed) {
      place.waiting = place.waiting.filter((rule) => {
        const matches = globMatcher(rule.globs);
        // The user's own rules hold from each root.
        const base = rule.base && realSpelling(rule.base);
        const trigger = (file: string, root: string): boolean => {
          const relative = pathWithin(base || root, file);
          return Boolean(relative && matches(relative));
        };
        const name = this.shown(rule.file);
        const isDue = matched.has(name) || [...this.freshFiles].some((touched) => trigger(...touched));
        if (isDue) matched.set(name, rule);
        else this.triggers.push(trigger);
        return !isDue;
      });
    }
    return [...matched].map(([folder, rule]) => {
      return { owner: "rule", folder, globs: rule?.globs, notes: rule?.notes ?? [], waiting: [], replaced: [] };
    });
  }

  async sections(): Promise<Section[]> {
    const looked = new Set<string>();
    for (; this.backlog.length > 0; await pace()) this.touch(this.backlog.splice(-TOUCHED_AT_ONCE), looked);
    if (this.fresh.size > 0) this.chat.log.setFact(TOUCHED, this.touched());
    this.fresh.clear();
    const seen = [...this.freshFiles.keys()];
    const followed = await this.followed();
    const matched = followed.flatMap(({ owner, folder }) => (owner === "rule" ? folder : []));
    if (matched.length > (this.chat.log.fact(MATCHED)?.length ?? 0)) this.chat.log.setFact(MATCHED, matched);
    for (const file of seen) this.freshFiles.delete(file);
    this.announce(followed);
    return followed.map((notes, index) => this.section(notes, index));
  }

  async checkUp(report: Report): Promise<CheckUp> {
    const lines = (await this.followed(report)).flatMap(({ notes, waiting, replaced }) => [
      ...waiting.map((rule) => `${rule.file} · ${whenGiven(rule)}`),
      ...notes.map(({ file, importedBy }) => (importedBy ? `${file} · ${t("imported by {0}", importedBy)}` : file)),
      ...replaced.map((file) => `${file} · ${t("not read, since there is a {0}", NOTES_FILE)}`),
    ]);
    return { title: t("Notes"), lines };
  }

  /** With no part of this machine's paths, which would differ between a team's prefixes. */
  shown(file: string): string {
    const { workspace, frontEnd } = this.chat;
    const roots = workspace?.roots ?? [];
    if (workspace && roots.some((root) => pathWithin(root, file) !== undefined)) return workspace.display(file);
    const userHome = path.dirname(frontEnd.home);
    const real = path.join(realSpelling(path.dirname(file)), path.basename(file));
    const root = roots.find((one) => pathWithin(realSpelling(foldersFromTop(one, userHome)[0]), real) !== undefined);
    if (root !== undefined) return path.relative(realSpelling(root), real).replaceAll(path.sep, "/");
    const inHome = pathWithin(userHome, file);
    return inHome === undefined ? file : `~/${inHome}`;
  }

  /** With all that they import. A file that the user's own notes import is the user's choice already. */
  private forOtherAgents(notes: readonly Notes[]): Notes[] {
    const isForeign = ({ file, importedBy }: Notes): boolean => {
      const importer = notes.find((one) => one.file === importedBy);
      return importer ? isForeign(importer) : path.dirname(file) !== path.resolve(this.chat.frontEnd.home);
    };
    return notes.filter(isForeign);
  }

  private answerOn({ file }: Notes): string | undefined {
    const { home } = this.chat.frontEnd;
    return this.answers.get(file) ?? ["yes", "no"].find((answer) => isApproved(home, home, `notes-${answer}`, file));
  }

  private touched(): string[] {
    return [...new Set([...(this.chat.log.fact(TOUCHED) ?? []), ...this.fresh])];
  }

  private resolve(input: unknown): { file: string; root: string } | undefined {
    try {
      return typeof input === "string" ? this.chat.workspace?.resolve(input, "read") : undefined;
    } catch {
      return undefined;
    }
  }

  private touch(inputs: readonly unknown[], looked = new Set<string>()): void {
    const folders = new Set<string>();
    const realRoots = new Map(this.chat.workspace?.roots.map((root) => [root, realSpelling(root)]));
    for (const { file, root } of inputs.flatMap((input) => this.resolve(input) ?? [])) {
      const realRoot = realRoots.get(root) ?? root;
      const real = path.join(realRoot, path.relative(root, file));
      if (!this.freshFiles.has(real) && this.triggers.some((calls) => calls(real, realRoot)))
        this.chat.briefing.changed();
      this.freshFiles.set(real, realRoot);
      let place = root;
      for (const name of pathWithin(root, file)?.split("/").filter(Boolean) ?? []) {
        if (NOT_THE_PROJECTS.test(name)) break;
        folders.add((place = path.join(place, name)));
      }
    }
    const known = new Set(this.touched());
    for (const folder of folders) {
      if (looked.has(folder)) continue;
      looked.add(folder);
      const shown = this.chat.workspace?.display(folder) ?? folder;
      try {
        if (known.has(shown) || !hasNotes(folder)) continue;
      } catch {
        // A folder that cannot be listed is named when its notes are read.
      }
      this.fresh.add(shown);
      this.chat.briefing.changed();
    }
  }

  /** Names each file once. A REASONIX.md is written for us, so that we follow it goes without saying. */
  private announce(followed: readonly FollowedNotes[]): void {
    const { log } = this.chat;
    const known = log.fact(ANNOUNCED) ?? [];
    const unsaid = (files: string[]): string[] =>
      files.map((file) => this.shown(file)).filter((name) => !known.includes(name));
    const isPlain = ({ owner, folder }: FollowedNotes, file: string): boolean =>
      (owner === "user" || owner === "project") && file === path.join(folder, NOTES_FILE);
    const files = unsaid(
      followed.flatMap((one) => one.notes.map(({ file }) => file).filter((file) => !isPlain(one, file))),
    );
    const replaced = unsaid(followed.flatMap((one) => (one.owner === "user" ? [] : one.replaced)));
    if (files.length + replaced.length === 0) return;
    log.setFact(ANNOUNCED, [...known, ...files, ...replaced]);
    const text = [
      files.length > 0 && t("The model was given {0}.", files.join(", ")),
      replaced.length > 0 &&
        t("A {0} stands in for {1}. An @ line in it brings a file in.", NOTES_FILE, replaced.join(", ")),
    ];
    const actions = [commandAction(t("Show"), "memory")];
    this.chat.view.keep(noticeItem("notes-given", text.filter(Boolean).join(" "), actions));
  }

  private section({ owner, folder, notes, globs }: FollowedNotes, index: number): Section {
    const below = owner === "rule" ? folder : `${this.chat.workspace?.display(folder)}/`;
    const title = {
      user: "The user's notes",
      project: "Project notes",
      folder: `Notes for the files in ${below}`,
      rule: globs ? `Notes for the files ${globs.join(", ")}` : `The notes of ${below}`,
    }[owner];
    const pin = owner === "user" || owner === "project" ? owner : undefined;
    const heading = ({ file }: Notes): string =>
      owner === "user" && file === path.join(folder, NOTES_FILE) ? title : `${title} (${this.shown(file)})`;
    const text = this.chat.log.mask(notes.map((one) => `# ${heading(one)}\n${one.text}`).join("\n\n"));
    const pinnedKey = index > 1 ? `notes.project.${realSpelling(folder)}` : `notes.${owner}`;
    return {
      key: pin ? pinnedKey : `notes.${owner}.${below}`,
      pin,
      text,
      change(told) {
        if (told === "") return text;
        if (text === "") return `${title} no longer apply.`;
        if (text.startsWith(`${told}\n`)) return `${title}, added at the end:${text.slice(told.length)}`;
        return `These replace the earlier notes:\n${text}`;
      },
    };
  }
}
