import { randomBytes } from "node:crypto";
import type { Services } from "../../chat/feature";
import { factIn, factKey } from "../../log/chat-log";
import { commandAction } from "../../protocol/intents";
import type { CardItem } from "../../protocol/items";
import { projectHash } from "../../support/home";
import { t } from "../../support/l10n";
import { fenced, oneLine } from "../../support/text";
import { MemoryFolder, type Change, type Memory, type Scope, type Stored } from "./folder";

type Needs = Services<"frontEnd" | "identity" | "log" | "view" | "briefing">;

const CHANGED = factKey<Batch>("memory.changed");
const UNDONE = factKey<string>("memory.undone");
const LABEL_LENGTH = 200;

interface Snapshot {
  blob?: string;
  line?: string;
}

interface Batch {
  id: string;
  scope: Scope;
  /** The project's folder. The first release stored none, and used that of the path as it was opened. */
  key?: string;
  changes: { name: string; before: Snapshot; after: Snapshot }[];
}

function labelOf({ scope, changes }: Batch): string {
  return oneLine(changes.map(({ name }) => `${scope}/${name}`).join(", "), LABEL_LENGTH);
}

/** Shows what was written or forgotten, and keeps what undoing it needs in the chat's log. */
export function recordChanges(chat: Needs, { scope, key }: MemoryFolder, changes: Change[], saved?: Memory): void {
  const snapshot = ({ bytes, line }: Stored): Snapshot => ({ blob: bytes && chat.log.blobs.put(bytes), line });
  const batch: Batch = {
    id: randomBytes(3).toString("hex"),
    scope,
    key,
    changes: changes.map(({ name, before, after }) => ({ name, before: snapshot(before), after: snapshot(after) })),
  };
  const overtaken = undoable(chat).filter((earlier) => overlap(earlier, batch));
  chat.log.setFact(CHANGED, batch);
  // Their buttons would open a file that is gone, or fail to undo.
  for (const earlier of overtaken) {
    const title = t("{0} (changed since)", titleOf(earlier));
    if (isShown(chat, earlier)) chat.view.keep({ kind: "card", title }, `memory-${earlier.id}`);
  }
  chat.view.keep(
    cardOf(batch, saved && fenced([...new Set([saved.description, saved.content])].join("\n\n"))),
    `memory-${batch.id}`,
  );
  chat.briefing.changed();
}

function overlap(a: Batch, b: Batch): boolean {
  return (
    a.scope === b.scope &&
    a.changes.some(({ name }) => b.changes.some((other) => other.name === name)) &&
    a.key === b.key
  );
}

/** A terminal would print the card anew. */
function isShown(chat: Needs, batch: Batch): boolean {
  return chat.frontEnd.can.redraw && chat.view.list.get(`memory-${batch.id}`) !== undefined;
}

function titleOf(batch: Batch): string {
  const label = labelOf(batch);
  const [first] = batch.changes;
  if (!first?.after.blob) return t("Forgot {0}", label);
  return first.before.blob ? t("Updated the memory {0}", label) : t("Remembered {0}", label);
}

function cardOf(batch: Batch, markdown?: string): CardItem {
  const actions = [commandAction(t("Undo"), "memory", `undo ${batch.id}`)];
  if (batch.changes[0]?.after.blob) actions.push(commandAction(t("Open"), "memory", `open ${labelOf(batch)}`));
  return { kind: "card", title: titleOf(batch), markdown, actions };
}

/** A rewind leaves memory as it is, so this looks at all records and not only at the path. */
function undoable(chat: Needs): Batch[] {
  const batches = new Map<string, Batch>();
  for (const record of chat.log.records) {
    const batch = factIn(record, CHANGED);
    if (batch) batches.set(batch.id, batch);
    batches.delete(factIn(record, UNDONE) ?? "");
  }
  return [...batches.values()];
}

/** Without an `id`, it takes back this chat's latest change. */
export async function undoChanges(chat: Needs, id: string): Promise<void> {
  const batch = undoable(chat).findLast((candidate) => id === "" || candidate.id === id);
  if (!batch) throw new Error(t("There is no change to memory to undo."));
  const stored = ({ blob, line }: Snapshot): Stored => {
    const bytes = blob === undefined ? undefined : chat.log.blobs.get(blob);
    if (blob !== undefined && !bytes)
      throw new Error(t("This chat's copy of that memory is gone, so nothing was undone."));
    return { bytes, line };
  };
  const changes = batch.changes.map(({ name, before, after }) => ({
    name,
    before: stored(before),
    after: stored(after),
  }));
  const key = batch.scope === "global" ? undefined : (batch.key ?? projectHash(chat.identity.roots[0] ?? ""));
  await new MemoryFolder(chat.frontEnd.home, key).revert(changes);
  chat.log.setFact(UNDONE, batch.id);
  const title = t("Undid the change to {0}", labelOf(batch));
  chat.view.keep({ kind: "card", title }, `memory-${batch.id}`);
  const current = undoable(chat).findLast((earlier) => overlap(earlier, batch));
  if (current && isShown(chat, current)) chat.view.keep(cardOf(current), `memory-${current.id}`);
  // The panel changes the card where it stands, which may be out of sight. The terminal prints it anew.
  if (id === "" && chat.frontEnd.can.redraw) chat.view.notice("memory-undone", title);
  chat.briefing.changed();
}
