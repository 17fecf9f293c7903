// Records of an older format are lifted here as they are read, a version at a time, so the rest knows only today's.
// The file keeps its bytes. Every record keeps its id and its place, since later ones name and count it.

import fs from "node:fs";
import path from "node:path";
import { ownPath } from "../support/home";
import { isObject } from "../support/user-files";
import { factKey, type ChatLog } from "./chat-log";
import type { CheckResult, Finding } from "./finding";
import type { FactBody, LogRecord } from "./records";
import type {
  Amendment,
  AppliedBatch,
  DecisionStatus,
  ReviewEvent,
  ReviewStep,
  StoredDecision,
  StoredEdit,
} from "./review-events";
import { VERDICT } from "./stored-verdict";

/** `earlier` are the records before these, already lifted. */
export function lift(format: number, records: LogRecord[], earlier: readonly LogRecord[]): LogRecord[] {
  if (format < 2) records = fromFormat1(records, earlier);
  if (format < 3) records = fromFormat2(records);
  return records;
}

/** For the event that a journal holds. */
export function liftReview(format: number, value: unknown, earlier: readonly LogRecord[]): ReviewEvent {
  const [record] = lift(format, [{ type: "fact", key: "review", value, id: "", parent: null, at: 0 }], earlier);
  return (record as FactBody).value as ReviewEvent;
}

interface Format2Event {
  id: string;
  untold?: true;
  proposed?: true;
  pending?: StoredEdit[];
  gone?: string[];
  decided?: StoredDecision[];
  applied?: AppliedBatch;
  turned?: [decision: string, status: DecisionStatus][];
  kept?: string[];
  unsavedOver?: [decision: string, hash: string][];
  saved?: string[];
  remark?: Amendment;
  autoApply?: boolean;
}

interface Format1Event extends Omit<Format2Event, "pending" | "decided"> {
  /** `authored` is the text as the model knew it, until it was told of the user's typing. */
  pending?: (StoredEdit & { authored?: string })[];
  decided?: (StoredDecision & { path?: string; movedFrom?: string })[];
  undone?: { applies: string[]; keptFiles: string[] };
}

function reviewIn<Event>(record: LogRecord): Event | undefined {
  const isReview = record.type === "fact" && record.key === "review" && isObject(record.value);
  return isReview ? (record.value as Event) : undefined;
}

const CANCELLED_PLAN = "The user cancelled the plan. Do not carry it out.";

/** Release 0.1.0. */
function fromFormat1(records: LogRecord[], earlier: readonly LogRecord[]): LogRecord[] {
  const events = [...earlier, ...records].flatMap((record) => reviewIn<Format1Event>(record) ?? []);
  const latest = new Map<string, Format1Event>();
  for (const event of events) {
    for (const file of [...(event.gone ?? []), ...(event.pending ?? []).map((edit) => edit.file)])
      latest.set(file, event);
  }

  function liftEvent(event: Format1Event): Format2Event {
    const { undone, applied, pending, decided, ...rest } = event;
    if (undone) {
      const decisions = events.flatMap(({ id, decided: all = [] }) =>
        all.flatMap(({ apply = "", file }, index) =>
          undone.applies.includes(apply) ? { id: `${id}.${index}`, isKept: undone.keptFiles.includes(file) } : [],
        ),
      );
      return {
        ...rest,
        turned: decisions.filter(({ isKept }) => !isKept).map(({ id }) => [id, "undone"]),
        kept: decisions.filter(({ isKept }) => isKept).map(({ id }) => id),
      };
    }
    const typedIn = pending?.find(({ authored, file }) => authored !== undefined && latest.get(file) === event);
    const newFolders = (decided ?? [])
      .filter(({ operation, file }) => operation === "folder" && applied?.folders.includes(file))
      .filter(({ file }) => !applied?.changes.some((change) => change.file === file))
      .map(({ file }) => ({ file, after: "", encoding: "folder" }));
    return {
      ...rest,
      ...(typedIn && {
        untold: true,
        remark: {
          by: "user",
          file: typedIn.file,
          before: typedIn.authored ?? "",
          after: typedIn.text,
          cards: typedIn.cards,
        },
      }),
      pending: pending?.map(({ authored, ...edit }) => (authored === undefined ? edit : { ...edit, amended: true })),
      decided: decided?.map(({ path: shown = "", movedFrom, ...decision }) => {
        if (movedFrom === undefined) return decision;
        const from = applied?.changes.find(({ file }) => file === decision.file)?.from;
        return { ...decision, from: from ?? path.resolve(decision.file, path.relative(shown, movedFrom)) };
      }),
      applied: applied && { ...applied, changes: [...applied.changes, ...newFolders] },
    };
  }

  return records.flatMap((record): LogRecord[] => {
    const { id, parent, at } = record;
    // It left a cancelled plan standing.
    if (record.type === "toolResult" && record.message.content === CANCELLED_PLAN)
      return [{ type: "fact", key: "submittedPlan", value: null, id: `${id}.plan`, parent, at }, record];
    if (record.type !== "fact") return [record];
    // It stored each card of edits as it was shown.
    if (record.key.startsWith("item:edits-")) return [{ ...record, value: null }];
    const event = reviewIn<Format1Event>(record);
    return [event && !("kind" in event) ? { ...record, value: liftEvent(event) } : record];
  });
}

/** Release 0.2.0, whose one type of event told its kind only by which fields it had. */
function fromFormat2(records: LogRecord[]): LogRecord[] {
  const checks = new Map<string, CheckResult>();
  return records.map((record) => {
    // It took whichever of the model's commands looked like a check, and knew only part of the tree that one saw.
    if (record.type === "fact" && record.key === "check" && isObject(record.value)) {
      const { command, outcome, summary } = record.value as unknown as CheckResult;
      checks.set(command, { command, outcome, summary });
      const finding: Finding = { kind: "untested", checks: [...checks.values()].slice(-6), weakenings: [] };
      return { ...record, key: VERDICT, value: { key: "of no tree", finding } };
    }
    // A kept notice had no code, and its text, which is in the user's language, cannot say which it would have now.
    if (record.type === "fact" && isObject(record.value) && record.value.kind === "notice")
      return { ...record, value: { code: "from-old-release", ...record.value } };
    const event = reviewIn<Format2Event>(record);
    if (!event || "kind" in event) return record;
    const value: ReviewEvent = { ...stepOf(event), id: event.id, told: !event.untold };
    return { ...record, value };
  });
}

function stepOf(event: Format2Event): ReviewStep {
  const { pending = [], gone = [], decided = [], turned = [], applied: batch, remark: amendment } = event;
  const [change, decisions] = [{ pending, gone, decided }, turned.map(([id]) => id)];
  if (event.autoApply !== undefined) return { kind: "autoApply", on: event.autoApply };
  if (event.proposed) return batch ? { kind: "tracked", decided, batch } : { kind: "proposed", ...change };
  if (batch) return event.decided ? { kind: "applied", batch, ...change } : { kind: "hooked", batch, amendment };
  if (amendment && pending[0]) return { kind: "amended", edit: pending[0], amendment };
  if (event.saved) return { kind: "noticed", statuses: turned, saved: event.saved };
  if (event.kept) {
    const kind = turned[0]?.[1] === "applied" ? "redone" : "undone";
    return { kind, decisions, kept: event.kept, unsavedOver: event.unsavedOver ?? [] };
  }
  if (event.decided && !event.turned) return { kind: "discarded", ...change };
  return { kind: "restored", decisions, ...change };
}

/** 0.2.0 kept a chat's waiting tasks in a list. `blob` is the whole message, which a paused task no longer has. */
const OLD_TASKS = factKey<{ id: string; text: string; blob?: string }[]>("offPeakTasks");
/** The start of the name of a box in which one of them was being edited. */
export const OLD_TASK_BOX = "later:";

export function oldTasksIn(log: ChatLog): (typeof OLD_TASKS)["value"] {
  return log.lastingFact(OLD_TASKS) ?? [];
}

/** It left an empty file here for each chat that had any. */
const oldMarks = (home: string, chatFolder: string): string => ownPath(home, "waiting", path.basename(chatFolder));

export function oldWaitingChats(home: string, chatFolder: string): string[] {
  const marks = oldMarks(home, chatFolder);
  return (fs.existsSync(marks) ? fs.readdirSync(marks) : []).flatMap((name) => /^(.+)\.v1$/.exec(name)?.[1] ?? []);
}

export function clearOldTasks(home: string, chatFile: string, log: ChatLog): void {
  if (oldTasksIn(log).length > 0) log.setFact(OLD_TASKS, []);
  const mark = path.join(oldMarks(home, path.dirname(chatFile)), `${path.basename(chatFile, ".jsonl")}.v1`);
  fs.rmSync(mark, { force: true });
}
