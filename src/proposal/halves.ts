// After `gzip data.csv`, to discard the archive and apply the deletion would leave the user with neither. Which edits
// belong together in this way is read from their contents and names, whatever tool or command made them.
import path from "node:path";
import type { StoredEdit } from "../log/review-events";
import { IgnoreRules } from "../workspace/ignore";
import { pathWithin } from "../workspace/boundary";
import { hashOf } from "../support/bytes";
import { t } from "../support/l10n";
import { FOLDER } from "./content";
import type { Decision } from "./ledger";
import { namesOf } from "./names";
import type { ProposalStore } from "./store";

export const ARCHIVE = /(\.(tar|t[gbx]z2?|gz|bz2|xz|zst|lz4|lzma|br|z|zip|7z|rar|cpio|gpg|age|enc))+$/i;
const EMPTY = hashOf("");

export const stemOf = (file: string): string => path.basename(file).replace(/(?<=.)\..*/, "");

/** `data.csv.gz` or `data.csv.bak` for data.csv, and `data.tgz` for that or for what is in the folder data. */
export function isNamedAfter(holder: string, file: string): boolean {
  if (holder[file.length] === "." && holder.startsWith(file) && !holder.endsWith(".map")) return true;
  if (!ARCHIVE.test(holder)) return false;
  return [stemOf(file), ...file.split(path.sep)].includes(path.basename(holder).replace(ARCHIVE, ""));
}

/** A file that an edit deletes or empties, with the blob of what it held. */
interface Removal {
  file: string;
  blob: string;
  cards: readonly string[];
}

type Holder = Pick<StoredEdit, "file" | "operation" | "text" | "bytes" | "cards">;

/** The files, deleted or emptied by pending or applied edits, whose content goes if these edits do. */
export function orphanedBy(
  store: ProposalStore,
  going: readonly Holder[],
): { pending: StoredEdit[]; applied: string[] } {
  const { ledger } = store;
  const files = new Set(going.map(({ file }) => file));
  const staying = [...ledger.pending.values()].filter(({ file }) => !files.has(file));
  const applied = ledger.having("applied").flatMap(({ changes, cards }) => changes.map((it) => ({ ...it, cards })));
  const last = [...new Map(applied.map((change) => [change.file, change])).values()];
  const kept = new Set([...staying.flatMap(blobsOf), ...last.map(({ after }) => after)]);
  const holders = going.filter(
    ({ operation, text }) => (operation === "create" || operation === "edit") && text !== EMPTY,
  );
  const others = [...staying.filter(({ text }) => text !== EMPTY), ...last.filter(({ after }) => after)];
  let [blobs, opaque]: [Set<string | undefined>?, Holder[]?] = [];

  const isOrphaned = ({ file, blob, cards }: Removal): boolean => {
    if (blob === EMPTY || holders.length === 0 || kept.has(blob)) return false;
    blobs ??= new Set(holders.flatMap(blobsOf));
    if (blobs.has(blob) || holders.some((it) => isNamedAfter(it.file, file))) return true;
    opaque ??= holders.filter(opaqueTest(store));
    const mayHold = opaque.some((it) => it.cards.some((card) => cards.includes(card)));
    return mayHold && !others.some((it) => isNamedAfter(it.file, file));
  };
  const removes = (it: StoredEdit): boolean => it.text === EMPTY && it.encoding !== FOLDER && it.operation !== "folder";
  const removed = last.filter(({ after = EMPTY, encoding }) => after === EMPTY && encoding !== FOLDER);
  return {
    pending: staying.filter((it) => removes(it) && isOrphaned({ ...it, blob: it.base })),
    applied: removed.flatMap((it) => (isOrphaned({ ...it, blob: it.before ?? EMPTY }) ? it.file : [])),
  };
}

/** After applied edits have been taken back by themselves. */
export function warnOfOrphans(store: ProposalStore, reverted: readonly Decision[]): void {
  const going = reverted.flatMap(({ changes, operation, cards }) =>
    changes.map(({ file, after = EMPTY }) => ({ file, operation, cards, text: after })),
  );
  const { pending, applied } = orphanedBy(store, going);
  const names = namesOf(store.workspace, [...applied, ...pending.map(({ file }) => file)]);
  if (!names) return;
  const text = t(
    "What you reverted may have held the content of {0}. /revert FILE brings back a removed file, and /discard FILE drops a pending removal.",
    names,
  );
  store.warn("other-half", text);
}

const blobsOf = ({ text, bytes }: Holder): string[] => [text, bytes ?? text];

/** An archive can hold anything, and so can an ignored file, which is pending only as it was kept or came with a deletion. */
function opaqueTest({ workspace, env }: ProposalStore): (edit: Holder) => boolean {
  const rules = new Map(workspace.roots.map((root) => [root, IgnoreRules.at(root, { env })]));
  return ({ file }) => {
    const root = workspace.rootOf(file) ?? "";
    return ARCHIVE.test(file) || (rules.get(root)?.ignores(pathWithin(root, file) ?? "", false) ?? false);
  };
}
