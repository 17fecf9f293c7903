// /review: one fresh request reads a change against its task. It adds nothing to the prefix or to the history, and so
// leaves the cache alone, until the user hands its findings to the chat.
import { randomUUID } from "node:crypto";
import { verdictOf } from "../../chat/checking";
import { badUsage } from "../../chat/commands/slash";
import { defineFeature, type Services } from "../../chat/feature";
import { proposalOf } from "../../chat/review";
import { factKey } from "../../log/chat-log";
import { readCurrent } from "../../proposal/content";
import { commandAction } from "../../protocol/intents";
import type { CardItem, Row } from "../../protocol/items";
import { messageOf } from "../../protocol/message";
import type { LineFinding } from "../../protocol/review";
import type { Completion } from "../../protocol/state";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { diffLines } from "../../support/line-diff";
import { filterOutput } from "../../workspace/processes/output";
import { readReply, type Place, type Point } from "./reply";
import { composeRequest, linesOf, SYSTEM } from "./request";
import { branchNames, branchSubject, chatSubject, uncommittedSubject, type Subject } from "./subject";

type Needs = Services<"frontEnd" | "log" | "parts" | "review" | "view" | "programs" | "options" | "requests" | "turns">;

const USAGE = "[BRANCH|--mine|--fix|--dismiss]";

interface Reading extends Pick<Subject, "title" | "name" | "ofChat"> {
  /** Its card's. */
  id: string;
  points: Point[];
  leftOut: string[];
  /** By file, the blob of the text that a point cites. */
  texts: Record<string, string>;
  handed?: boolean;
  dismissed?: boolean;
}

const LATEST = factKey<Reading>("second-reading:1");

const nameOf = ({ path, line }: Place): string => (line === undefined ? path : `${path}:${line}`);
const isFinding = ({ kind }: Point): boolean => kind !== "met";
const kindName = ({ kind }: Point): string =>
  ({ met: t("Met"), missing: t("Missing"), fault: t("Fault"), remark: t("Remark") })[kind];

function cardOf({ title, points, leftOut, texts, handed, dismissed }: Reading): CardItem {
  const rows = points.map((point): Row => {
    const { kind, what, why, places, unknown } = point;
    const notes = [why, unknown.length > 0 && t("It cites what the change does not have: {0}", unknown.join(", "))];
    return {
      mark: {
        level: ({ met: "good", missing: "bad", fault: "warning", remark: "info" } as const)[kind],
        label: kindName(point),
      },
      label: what,
      detail: notes.filter(Boolean).join("\n") || undefined,
      links: places.map((place) => ({
        label: nameOf(place),
        intent: { kind: "showFinding", file: place.file, line: place.line, text: texts[place.file] ?? "" },
      })),
    };
  });
  const hasFindings = points.some(isFinding);
  if (!hasFindings) rows.push({ label: t("This reading found nothing missing or wrong.") });
  if (leftOut.length > 0) rows.push({ label: t("Not read"), detail: leftOut.join("\n") });
  const fix = commandAction(t("Hand to the chat"), "review", "--fix");
  const dismiss = commandAction(t("Dismiss"), "review", "--dismiss");
  const actions = !hasFindings || dismissed ? [] : handed ? [dismiss] : [fix, dismiss];
  return { kind: "card", title: t("Second reading of {0}", title), rows, actions };
}

class Readings {
  constructor(private readonly chat: Needs) {}

  /** The reading whose findings stand on the lines. */
  standing(): Reading | undefined {
    const reading = this.chat.log.fact(LATEST);
    return reading?.dismissed ? undefined : reading;
  }

  async read(args: string, signal: AbortSignal): Promise<void> {
    const { chat } = this;
    const subject = await this.subject(args, signal);
    if (subject.files.length === 0) throw new Failure("nothing-to-read", t("There is no change to review."));
    chat.view.activity = { text: t("Reading {0}…", subject.title) };
    chat.view.redraw();
    const [mask, verdict] = await Promise.all([chat.programs.mask(), subject.ofChat && verdictOf(chat.parts)]);
    const masked = (text: string): string => filterOutput(Buffer.from(text), mask);
    const request = await composeRequest(proposalOf(chat).workspace, subject, verdict, masked, signal);
    const { prompt, files, leftOut } = request;
    if (!request.hasLines)
      throw new Failure("nothing-to-read", [t("The change has no lines to review."), ...leftOut].join("\n"));

    const reply = await chat.requests.askAfresh(SYSTEM, prompt, signal, chat.options.choice());
    if (!reply.text.trim()) throw new Failure("no-usable-reply", t("The reply was empty. /review asks again."));
    if (reply.finish === "length") leftOut.push(t("The reply reached the output limit, so its end is missing."));
    const points = readReply(reply.text, files);
    const cited = new Set(points.flatMap(({ places }) => places.map(({ file }) => file)));
    const texts = Object.fromEntries(
      files.flatMap(({ file, text }) => (text && cited.has(file) ? [[file, chat.log.blobs.put(text)]] : [])),
    );
    this.dismiss();
    const { title, name, ofChat } = subject;
    this.keep({ id: randomUUID(), title, name, ofChat, points, leftOut, texts });
  }

  async handOver(): Promise<void> {
    const reading = this.standing();
    const findings = reading?.handed ? [] : (reading?.points.filter(isFinding) ?? []);
    if (!reading || findings.length === 0)
      throw new Failure("no-findings", t("No findings wait to be handed over. /review reads the change again."));
    const lines = findings.map(({ kind, what, why, places }) =>
      [`- ${kind}: ${what}`, why, places.map(nameOf).join(", ")].filter(Boolean).join("\n  "),
    );
    // As context, where an @ in the reader's words is no mention.
    const heading = `A second reader, who saw only the task and the diff of ${reading.name}, found:`;
    const found = { key: `reading:${reading.id}`, label: t("Second reading"), text: [heading, ...lines].join("\n") };
    this.keep({ ...reading, handed: true });
    const text = t("Check each of these findings. Fix those that hold, and say why the others do not.");
    await this.chat.turns.send(messageOf({ text, attachments: [found] }));
  }

  dismiss(): void {
    const reading = this.standing();
    if (reading) this.keep({ ...reading, dismissed: true });
  }

  /** Those whose line is still in `text`, which is the file as it is shown now. */
  findingsIn(file: string, text: string): LineFinding[] {
    const reading = this.standing();
    const proposal = proposalOf(this.chat);
    const isChanged = this.isPending(file) || proposal.applied.files().includes(file);
    if (!reading || (reading.ofChat && !isChanged)) return [];
    const follow = this.follower(reading.texts[file] ?? "", text);
    return reading.points.flatMap((point, index) =>
      (isFinding(point) ? point.places : []).flatMap((place) => {
        const line = place.file === file ? follow(place.line) : undefined;
        const words = [point.what, point.why].filter(Boolean).join("\n");
        const id = `${reading.id} ${index} ${place.line}`;
        return line === undefined ? [] : { id, line: line - 1, label: kindName(point), text: words };
      }),
    );
  }

  /** Opens a cited line where it is now, or else as it was read. */
  async show(file: string, line: number | undefined, blob: string): Promise<void> {
    const { frontEnd, log } = this.chat;
    const proposal = proposalOf(this.chat);
    const { workspace } = proposal;
    const kind = this.isPending(file) ? "diff" : "file";
    const text = kind === "diff" ? (await proposal.sides(file)).after : (await readCurrent(workspace, file))?.text;
    const now = this.follower(blob, text ?? "")(line);
    if (text !== undefined && (now !== undefined || line === undefined))
      return frontEnd.open(kind === "diff" ? { kind, file, line: now } : { kind, path: file, line: now });
    const then = log.blobs.get(blob)?.toString();
    if (then === undefined) throw new Failure("not-found", t("{0} is no longer there.", workspace.display(file)));
    await frontEnd.open({ kind: "text", title: t("{0} (as it was read)", workspace.display(file)), text: then, line });
  }

  private isPending(file: string): boolean {
    return proposalOf(this.chat)
      .pending()
      .some((change) => change.file === file);
  }

  /** Says where a line of the stored text is in `text`. */
  private follower(blob: string, text: string): (line: number | undefined) => number | undefined {
    const then = this.chat.log.blobs.get(blob)?.toString();
    const changes = then === undefined ? undefined : diffLines(linesOf(then), linesOf(text));
    return (line) => {
      if (!changes || line === undefined) return undefined;
      const { end, newEnd } = changes.findLast(({ start }) => start < line) ?? { end: 0, newEnd: 0 };
      return line > end ? line - end + newEnd : undefined;
    };
  }

  private async subject(args: string, signal: AbortSignal): Promise<Subject> {
    const { chat } = this;
    const proposal = proposalOf(chat);
    if (args !== "--mine" && /^-|\s/.test(args)) throw badUsage("review", USAGE);
    if (args && args !== "--mine") return branchSubject(chat, proposal.workspace, args, signal);
    const own = args ? undefined : await chatSubject(chat, proposal);
    return own?.files.length ? own : uncommittedSubject(chat, proposal.workspace, signal);
  }

  private keep(reading: Reading): void {
    const { log, view, frontEnd } = this.chat;
    const isShown = log.fact(LATEST)?.id === reading.id;
    log.setFact(LATEST, reading);
    if (!isShown || frontEnd.can.redraw) view.keep(cardOf(reading), reading.id);
  }
}

export const secondReadingFeature = defineFeature({
  create: (chat: Needs) => ({ readings: new Readings(chat) }),
  commands: [
    {
      name: "review",
      usage: USAGE,
      description: () => t("Have a fresh request read this chat's change, your own, or a branch"),
      needsWorkspace: true,
      async complete(chat, args) {
        const words = [...(await branchNames(chat).catch(() => [])), "--mine", "--fix", "--dismiss"];
        const fitting = words.filter((word) => word && word.startsWith(args));
        return fitting.map((word): Completion => ({ insert: word, label: word, kind: "argument" }));
      },
      run({ readings }, args, signal) {
        if (args === "--dismiss") return readings.dismiss();
        return args === "--fix" ? readings.handOver() : readings.read(args, signal);
      },
    },
  ],
  slice: {
    key: "reading",
    read({ readings }) {
      const reading = readings.standing();
      return reading && { id: reading.id, files: Object.keys(reading.texts), ofChat: reading.ofChat === true };
    },
  },
  intents: { showFinding: ({ readings }, { file, line, text }) => readings.show(file, line, text) },
  queries: { findings: ({ readings }, { file, text }) => readings.findingsIn(file, text) },
});
