// Works out what an undo or a redo has to write: each applied change is merged, backwards or forwards, into its file.

import type { AppliedChange } from "../log/review-events";
import { Spool } from "../support/spool";
import { completeBatch, type Batch, type FileWrite } from "./batch";
import { contentOf, FOLDER, isText, readCurrent, sameContent, withText, type Content } from "./content";
import type { Decision } from "./ledger";
import { mergeCleanly } from "../support/merge";
import { contentAside } from "./many-files";
import type { ProposalStore } from "./store";

export type Direction = "undo" | "redo";

/** A file that clashes is left whole, with every name that it has had. It writes nothing. */
export async function planCarry(
  store: ProposalStore,
  decisions: readonly Decision[],
  direction: Direction,
): Promise<Batch & { clashes: Decision[] }> {
  const groups = byFile(decisions);
  const clashing = new Set<Decision[]>();
  for (;;) {
    const writes = new Map<string, FileWrite>();
    const [known, spool] = [clashing.size, new Spool()];
    const open = decisions.filter((decision) => ![...clashing].some((group) => group.includes(decision)));
    const changes = open.flatMap(({ changes }) => changes);
    const clashes = new Set<string>();
    for (const change of direction === "undo" ? changes.reverse() : changes) {
      if (!(await carryOne(store, change, direction, writes))) clashes.add(change.file);
      for (const write of [change.file, change.from ?? ""].flatMap((file) => writes.get(file) ?? []))
        for (const side of [write.current, write.next]) contentAside(spool, side);
    }
    const batch = await completeBatch(store.workspace, clashes.size > 0 ? [] : [...writes.values()]);
    for (const file of batch.blocked.keys()) clashes.add(file);
    for (const group of groups)
      if (group.some(({ file, from }) => clashes.has(file) || clashes.has(from ?? ""))) clashing.add(group);
    if (clashing.size === known) return { ...batch, clashes: [...clashing].flat() };
  }
}

/** Adds one change to `writes`, forwards or backwards. False where it clashes. */
export async function carryOne(
  store: ProposalStore,
  change: AppliedChange,
  direction: Direction,
  writes: Map<string, FileWrite>,
): Promise<boolean> {
  const writeFor = async (file: string): Promise<FileWrite> => {
    const known = writes.get(file);
    if (known) return known;
    const current = await readCurrent(store.workspace, file, change.encoding);
    return writes.set(file, { file, current, next: current }).get(file) as FileWrite;
  };
  const sides = [await store.side(change, "before"), await store.side(change, "after")];
  const names = [change.from ?? change.file, change.file];
  const [expected, wanted] = direction === "redo" ? sides : sides.reverse();
  const [sourceName = "", targetName = ""] = direction === "redo" ? names : names.reverse();
  const [source, target] = [await writeFor(sourceName), await writeFor(targetName)];
  if (change.underTyping && source.current?.unsaved && expected && wanted) {
    const name = store.workspace.display(targetName);
    const onDisk = source.beneath ?? (await contentOf(source.current.disk, name, change.encoding));
    source.beneath = await merged(expected, wanted, onDisk, name);
    return source.beneath !== undefined;
  }
  // A folder that only holds files of the same batch is as good as nothing. The batch checks that.
  const found = ({ next }: FileWrite): Content | undefined =>
    next?.encoding === FOLDER && expected?.encoding !== FOLDER ? undefined : next;
  const now = found(source);
  if (target === source && sameContent(wanted?.encoding === FOLDER ? source.next : now, wanted)) return true;
  if (target !== source && found(target)) return false;
  if ((target !== source || !wanted) && source.current?.unsaved) return false;
  const next =
    now && expected && wanted ? await merged(expected, wanted, now, store.workspace.display(targetName)) : wanted;
  if (expected && wanted ? !now || !next : !sameContent(now && { ...now, mode: undefined }, expected)) return false;
  source.next = undefined;
  source.ownMode = now?.mode === expected?.mode;
  target.next = next;
  if (target !== source) target.movedFrom = source.movedFrom ?? source.file;
  return true;
}

/** Carries the change from `expected` to `wanted` over to `now`. Undefined where they clash. */
async function merged(expected: Content, wanted: Content, now: Content, name: string): Promise<Content | undefined> {
  const mode = now.mode === expected.mode || now.mode === undefined ? wanted.mode : now.mode;
  const same = (a: Content, b: Content): boolean => sameContent({ ...a, mode: undefined }, b);
  if (same(now, expected)) return { ...wanted, mode };
  if (same(expected, wanted) || same(now, wanted)) return { ...now, mode };
  if (now.uneditable || !isText(expected) || !isText(wanted)) return undefined;
  const text = mergeCleanly(expected.text, wanted.text, now.text);
  return text === undefined ? undefined : withText({ ...now, mode }, text, name).catch(() => undefined);
}

/** Decisions in groups, one for each file, which moves give several names. */
export function byFile(decisions: readonly Decision[]): Decision[][] {
  const groups = new Set<Decision[]>();
  const byName = new Map<string, Decision[]>();
  for (const decision of decisions) {
    const group = byName.get(decision.from ?? decision.file) ?? [];
    group.push(decision);
    groups.add(group);
    byName.delete(decision.from ?? "");
    byName.set(decision.file, group);
  }
  return [...groups];
}
