import { formatDay } from "../../cost/format";
import type { ModelChoice } from "../../deepseek/wire";
import { factKey, type FactKey, type ChatLog } from "../../log/chat-log";
import type { History } from "../../log/history";
import type { LogRecord } from "../../log/records";
import { noteText } from "../../loop/turn";
import type { Section } from "../../protocol/part";
import { Emitter } from "../../support/emitter";
import { readOutputTool } from "../../tools/output-cap";
import { USE_TOOL, type ToolRegistry } from "../../tools/registry";
import { signature, type Tool } from "../../tools/tool";
import type { Secrets } from "../../workspace/secrets/secrets";
import type { Workspace } from "../../workspace/workspace";
import type { ChatPart } from "../part";
import { CHAT_PROMPT, CODE_PROMPT } from "../prompt";
import type { View } from "../view/view";
import { withImages } from "./stored-images";

interface Needs {
  log: ChatLog;
  history: History;
  secrets: Secrets;
  workspace: Workspace | undefined;
  tools: ToolRegistry;
  parts: readonly ChatPart[];
  view: View;
}

const toldKey = (section: string): FactKey<string> => factKey(`told:${section}`);

/** Keeps Law 1 for the whole chat: what the model must know goes into the prefix once, and into notes after that. */
export class Briefing {
  private waiting: string[] = [];
  private images: { subject: string; blob: string }[] = [];
  private stale = true;
  private sectionKeys: string[] = [];
  private readonly readOutput: Tool;
  private readonly willTell = new Emitter<void>();
  /** For one who has earlier news, which must come first. */
  readonly onWillTell = this.willTell.subscribe;

  constructor(private readonly chat: Needs) {
    this.readOutput = readOutputTool(chat.log.blobs);
    this.rebuild();
    chat.log.onRecord((record) => (record.type === "rewind" ? this.rebuild() : this.take(record)));
  }

  get hasNotes(): boolean {
    return this.waiting.length + this.images.length > 0;
  }

  /** A part's sections, and perhaps its state, have changed. */
  changed(): void {
    this.stale = true;
    this.chat.view.redraw();
  }

  refreshTools(): void {
    this.chat.tools.replaceAll([this.readOutput, ...this.chat.parts.flatMap((part) => part.tools?.() ?? [])]);
  }

  /** Writes the prefix from what is true now. */
  async pin(choice: ModelChoice): Promise<void> {
    const { log, tools, workspace } = this.chat;
    this.refreshTools();
    await this.chat.secrets.ready();
    const sections = await this.gather();
    const specs = tools.specs();
    const pinned = [
      this.toolSection(specs.map((spec) => spec.function.name)),
      ...sections.filter((section) => section.pin === "user"),
      ...sections.filter((section) => section.pin === "project"),
    ];
    const texts = [workspace ? CODE_PROMPT : CHAT_PROMPT, ...pinned.map((section) => section.text)];
    log.append({ type: "prefix", system: texts.filter(Boolean).join("\n\n").toWellFormed(), tools: specs, choice });
    for (const { key, text } of pinned) if (text !== this.told(key)) log.setFact(toldKey(key), this.clean(text));
  }

  /** Puts all that is new into one message at the end of the history. No call may be open. */
  async deliver(): Promise<void> {
    const { log, history } = this.chat;
    this.refreshTools();
    await this.chat.secrets.ready();
    if (this.stale) {
      this.stale = false;
      const inPrefix = history.prefix?.tools.map((spec) => spec.function.name) ?? [];
      for (const section of [this.toolSection(inPrefix), ...(await this.gather())]) this.tellChange(section);
    }
    if (!this.hasNotes) return;
    const images = this.images.map(({ subject, blob }) => ({ subject, url: log.blobs.get(blob)?.toString() }));
    const captions = images.map(({ subject, url }) =>
      url ? `Image: ${subject}` : `${subject} was lost. Read it again.`,
    );
    const text = [...this.waiting, ...captions.map((caption) => this.clean(caption))].map(noteText).join("\n");
    const content = withImages(
      text,
      images.flatMap(({ url }) => url ?? []),
    );
    log.append({ type: "user", notes: true, message: { role: "user", content } });
  }

  /** Tells the model something with the next request, after a restart too. */
  tell(note: string): void {
    this.willTell.emit();
    this.chat.log.append({ type: "note", text: note.toWellFormed() });
  }

  /** What was said in notes, and would be lost with them. */
  recap(): string {
    const system = this.chat.history.prefix?.system ?? "";
    const texts = this.sectionKeys.map((key) => this.told(key));
    return texts.filter((text) => !system.includes(text)).join("\n\n");
  }

  /** A note about what a rewind left behind, such as an apply that it took back, would mislead the model. */
  private rebuild(): void {
    [this.waiting, this.images] = [[], []];
    for (const record of this.chat.log.path) this.take(record);
  }

  private take(record: LogRecord): void {
    if (record.type === "note") this.waiting.push(record.text);
    if (record.type === "toolResult" && record.image) this.images.push({ subject: record.subject, blob: record.image });
    if (record.type === "user" && record.notes) [this.waiting, this.images] = [[], []];
  }

  private told(key: string): string {
    return this.chat.log.fact(toldKey(key)) ?? "";
  }

  /** As the log will have it, so that it can be compared with what was told. */
  private clean(text: string): string {
    return this.chat.log.mask(text).toWellFormed();
  }

  private tellChange(section: Section): void {
    const told = this.told(section.key);
    const text = this.clean(section.text);
    if (text === told) return;
    const whole = text || `This no longer applies: ${told.split("\n", 1).join("")}`;
    const note = told ? (section.change?.(told) ?? whole) : text;
    if (note) this.tell(note);
    this.chat.log.setFact(toldKey(section.key), text);
  }

  private async gather(): Promise<Section[]> {
    const given = await Promise.all(this.chat.parts.map(async (part) => (await part.sections?.()) ?? []));
    const sections = [...given.flat(), { key: "date", text: `Today is ${formatDay(Date.now())}.` }];
    this.sectionKeys = ["tools", ...sections.map((section) => section.key)];
    return sections;
  }

  /** A tool that a later version gives a schema reaches an older chat as a line too. */
  private toolSection(inPrefix: readonly string[]): Section {
    const lines = this.chat.tools
      .all()
      .filter((tool) => tool.listing !== "none" && !inPrefix.includes(tool.name))
      .map((tool) => (tool.description ? `${signature(tool)}: ${tool.description}` : signature(tool)));
    return {
      key: "tools",
      text: lines.length > 0 ? [`More tools, through ${USE_TOOL}:`, ...lines].join("\n") : "",
      change(told) {
        const nameOf = (line: string): string => line.split("(", 1).join("");
        const signatureOf = (line: string): string => line.split(")", 1).join("");
        const before = new Map(
          told
            .split("\n")
            .slice(1)
            .map((line) => [nameOf(line), line]),
        );
        const gone = [...before.keys()].filter((name) => !lines.some((line) => nameOf(line) === name));
        // New wording alone is no news.
        const news = lines.flatMap((line) => {
          const old = before.get(nameOf(line));
          if (old === undefined) return `New tool: ${line}`;
          return signatureOf(old) === signatureOf(line) ? [] : `Changed tool: ${line}`;
        });
        return [...gone.map((name) => `Gone: ${name}`), ...news].join("\n");
      },
    };
  }
}
