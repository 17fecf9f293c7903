import fs from "node:fs";
import * as z from "zod/mini";
import type { Services } from "../../chat/feature";
import { LiveCards } from "../../chat/live-cards";
import { EXTERNAL, type ChatPart, type CheckUp } from "../../chat/part";
import { fitting, listSection } from "../../chat/sections";
import { projectKeys } from "../../log/chat-folder";
import type { Section } from "../../protocol/part";
import type { QuestionBody } from "../../protocol/state";
import { t } from "../../support/l10n";
import { oneLine } from "../../support/text";
import { defineTool, type Tool } from "../../tools/tool";
import { orReport, type Report } from "../../workspace/load-text";
import { recordChanges } from "./changes";
import {
  INDEX_NAME,
  MEMORY_TYPES,
  MemoryFolder,
  noSuchMemory,
  parseIndexLine,
  SCOPES,
  type Change,
  type Memory,
  type Scope,
} from "./folder";

type Needs = Services<
  "frontEnd" | "identity" | "log" | "settings" | "redact" | "workspace" | "view" | "questions" | "briefing"
>;

const MAX_PINNED_INDEX_LENGTH = 4000;
const REFUSED = "The user declined this change to memory.";

export interface StoredMemory {
  folder: MemoryFolder;
  name: string;
}

function withoutLink(line: string): string {
  const entry = parseIndexLine(line);
  return entry ? `- ${entry.name}: ${entry.description}` : line;
}

/** Pins each scope's index, and lets the model read and change the entries. */
export class MemoryPart implements ChatPart, MemoryAccess {
  readonly scopes: readonly Scope[];
  readonly cards: LiveCards;
  readonly report: Report;
  private readonly offered: readonly Tool[];

  constructor(private readonly chat: Needs) {
    this.scopes = chat.workspace ? SCOPES : ["global"];
    this.cards = new LiveCards(chat);
    this.report = chat.view.warnOnce;
    this.offered = memoryTools(this, this.scopes);
  }

  get folders(): MemoryFolder[] {
    return this.scopes.flatMap((scope) => this.foldersOf(scope));
  }

  tools(): readonly Tool[] {
    return this.chat.settings().memory ? this.offered : [];
  }

  sections(): Promise<Section[]> {
    return Promise.all(this.scopes.map((scope) => this.section(scope)));
  }

  async checkUp(report: Report): Promise<CheckUp> {
    const lines: string[] = [];
    for (const scope of this.scopes) await this.pinnedLines(scope, report);
    for (const folder of this.chat.settings().memory ? this.folders : []) {
      const names = folder.names();
      for (const name of names) await orReport(report, () => folder.read(name, report));
      if (names.length > 0) lines.push(`${folder.scope}: ${names.join(", ")} · ${folder.folder}`);
    }
    return { title: t("Memories"), lines };
  }

  /**
   * A project has a folder for each spelling of its path that memories were saved under. They stay where they are,
   * since Reasonix looks only under the spelling that it is given. New memories go into the first.
   */
  foldersOf(scope: Scope): [MemoryFolder, ...MemoryFolder[]] {
    const { home } = this.chat.frontEnd;
    if (scope === "global") return [new MemoryFolder(home)];
    const root = this.chat.workspace?.roots[0];
    if (root === undefined) throw new Error(t("This chat has no project, so it has only the scope global."));
    const keys = projectKeys(home, root);
    const all = keys.map((key) => new MemoryFolder(home, key));
    const [first = new MemoryFolder(home, keys[0]), ...rest] = all.filter(({ folder }) => fs.existsSync(folder));
    return [first, ...rest];
  }

  /** The folders that have the entry which `asked` means, each with its own spelling of the name. */
  async holders(scope: Scope, asked: string): Promise<StoredMemory[]> {
    const entries: StoredMemory[] = [];
    for (const folder of this.foldersOf(scope)) {
      const name = await folder.find(asked);
      if (name !== undefined) entries.push({ folder, name });
    }
    return entries;
  }

  async remove(entries: readonly StoredMemory[]): Promise<void> {
    for (const { folder, name } of entries) await this.record(folder, await folder.remove([name]));
  }

  async record(folder: MemoryFolder, changes: Change[], saved?: Memory): Promise<void> {
    recordChanges(this.chat, folder, changes, saved);
    await this.cards.redraw();
  }

  async pinnedLines(scope: Scope, report: Report = this.report): Promise<readonly string[]> {
    if (!this.chat.settings().memory) return [];
    const lines = await this.indexLines(scope, report);
    const kept = fitting(lines, MAX_PINNED_INDEX_LENGTH);
    if (kept.length === lines.length) return lines;
    const [{ indexFile }] = this.foldersOf(scope);
    report(
      t("Only the first {1} characters of {0} are pinned. Forget some memories.", indexFile, MAX_PINNED_INDEX_LENGTH),
    );
    return [...kept, `(There are more. Recall the name ${INDEX_NAME} for all.)`];
  }

  async remember(scope: Scope, given: Memory, signal: AbortSignal): Promise<string> {
    const [usual] = this.foldersOf(scope);
    const memory = {
      ...given,
      description: this.chat.redact(given.description),
      content: this.chat.redact(given.content),
    };
    const title = t("Save the memory {0}?", `${scope}/${oneLine(memory.name, 60)}`);
    await this.confirm({ title, detail: memory.description, code: memory.content }, signal);
    const [holder, ...outdated] = await this.holders(scope, memory.name);
    const folder = holder?.folder ?? usual;
    await this.record(folder, await folder.write(memory), memory);
    await this.remove(outdated);
    return "Saved.";
  }

  async forget(scope: Scope, name: string, signal: AbortSignal): Promise<string> {
    const entries = await this.holders(scope, name);
    if (entries.length === 0) throw noSuchMemory(oneLine(name, 60));
    await this.confirm({ title: t("Forget the memory {0}?", `${scope}/${oneLine(name, 60)}`) }, signal);
    await this.remove(entries);
    return "Forgotten.";
  }

  async recall(scope: Scope, asked: string): Promise<string> {
    if (asked === INDEX_NAME) return (await this.indexLines(scope, this.report)).join("\n") || "Empty.";
    const texts = new Set<string>();
    for (const { folder, name } of await this.holders(scope, asked)) {
      const memory = await folder.read(name, this.report);
      if (memory) texts.add(`${memory.description}\n\n${memory.content}`);
    }
    if (texts.size > 0) return [...texts].join("\n\n");
    const names = this.foldersOf(scope).flatMap((folder) => folder.names());
    throw new Error(`No such memory. In scope ${scope}: ${names.join(", ") || "none"}.`);
  }

  private async indexLines(scope: Scope, report: Report): Promise<string[]> {
    const lines: string[] = [];
    for (const folder of this.foldersOf(scope)) {
      const index = await orReport(report, () => {
        folder.warnOfStrays(report);
        return folder.index(report);
      });
      const earlier = new Set(lines);
      lines.push(...(index ?? []).map(withoutLink).filter((line) => line.trim() !== "" && !earlier.has(line)));
    }
    return lines;
  }

  private async section(scope: Scope): Promise<Section> {
    return listSection({
      key: `memory.${scope}`,
      pin: scope === "global" ? "user" : "project",
      title: `Memory, scope ${scope}`,
      usage: "tools: recall_memory(scope, name) for details, forget(scope, name)",
      lines: await this.pinnedLines(scope),
    });
  }

  /** A memory steers every later chat, so one that a stranger's text may have prompted needs the user's word. */
  private async confirm(question: Pick<QuestionBody, "title" | "detail" | "code">, signal: AbortSignal): Promise<void> {
    const { log } = this.chat;
    if (log.fact(EXTERNAL) !== true && !log.last("toolResult", (result) => result.external === true)) return;
    const answer = await this.chat.questions.ask(
      {
        ...question,
        topic: "confirm",
        warning: t(
          "This chat has read web or MCP content, which may have prompted this. Memory reaches every later chat.",
        ),
        options: [
          { id: "yes", label: t("Allow"), role: "yes" },
          { id: "no", label: t("Deny"), role: "no" },
        ],
      },
      signal,
    );
    if (answer.option !== "yes") throw new Error(REFUSED);
  }
}

/** Each gives the text for the model. */
export interface MemoryAccess {
  remember(scope: Scope, memory: Memory, signal: AbortSignal): Promise<string>;
  forget(scope: Scope, name: string, signal: AbortSignal): Promise<string>;
  recall(scope: Scope, name: string): Promise<string>;
}

const entry = { scope: z.enum(SCOPES), name: z.string() };
const subject = ({ scope, name }: { scope: Scope; name: string }): string => `${scope}/${name}`;

/** The index announces `forget` and `recall_memory`, so a user with no memories does not pay for them. */
function memoryTools(access: MemoryAccess, scopes: readonly Scope[]): Tool[] {
  return [
    defineTool({
      name: "remember",
      description: `Save a fact for later chats. type: ${MEMORY_TYPES.join("|")}; scope: ${scopes.join("|")}`,
      args: z.object({ type: z.enum(MEMORY_TYPES), ...entry, description: z.string(), content: z.string() }),
      listing: "signature",
      access: "chat",
      subject,
      run: ({ scope, ...memory }, { signal }) => access.remember(scope, memory, signal),
    }),
    defineTool({
      name: "forget",
      description: "Delete a memory",
      args: z.object(entry),
      listing: "none",
      access: "chat",
      subject,
      run: ({ scope, name }, { signal }) => access.forget(scope, name, signal),
    }),
    defineTool({
      name: "recall_memory",
      description: "Read a memory in full",
      args: z.object(entry),
      listing: "none",
      access: "read",
      subject,
      run: ({ scope, name }) => access.recall(scope, name),
    }),
  ];
}
