// A change that the user turned down must not reach them inside a commit, a stash or the index. Whether one would is
// worked out from content, so it is right whatever git commands came before or after the rejection.
import path from "node:path";
import type { Bytes } from "../support/bytes";
import type { LineChange } from "../support/line-diff";
import { toLf, wholeLines } from "../support/lines";
import { pace } from "../support/pace";
import type { GitChange } from "../workspace/git/change";
import { MODES, readAhead, revisionsIn, withObjectsOf, type Version } from "../workspace/git/scratch";
import type { FileWrite } from "./batch";
import { Comparison } from "./comparison";
import { contentOf, FOLDER, isText, readCurrent, type Content } from "./content";
import { realPlace } from "./result";
import type { ProposalStore } from "./store";

const CONTEXT_LINES = 2;
const REVISIONS_AT_ONCE = 100;

type Side = Pick<Content, "text" | "encoding" | "mode"> | undefined;

/** The user has `kept`, and did not want `refused`. A missing side means no file. */
interface Rejection {
  file: string;
  kept: Side;
  refused: Side;
  /** It is typing on the proposed side. What that adds takes nothing from a commit. */
  isTyping?: boolean;
  /** It came before the first of these git commands, so a line that they have in common is chance. */
  isEarlier?: boolean;
}

async function rejectionsIn(store: ProposalStore, since: number): Promise<Rejection[]> {
  const rejections: Rejection[] = [];
  for (const { file, status, entry, changes, reverts, branch, history } of store.ledger.decisions.values()) {
    await pace();
    const isEarlier = (history.at(-1)?.count ?? 0) <= since;
    if (status === "discarded" && entry && entry.encoding !== FOLDER && branch === undefined) {
      const { operation, from, encoding, mode, base, text } = store.entry(entry);
      const [before, after] = [
        { text: base, encoding },
        { text, encoding, mode },
      ];
      const kept = operation === "create" || operation === "move" ? undefined : before;
      rejections.push({ file, kept, refused: operation === "delete" ? undefined : after, isEarlier });
      if (from !== undefined) rejections.push({ file: from, kept: before, refused: undefined, isEarlier });
    } else if (status === (reverts ? "applied" : "undone")) {
      for (const change of changes) {
        const sides = [await store.side(change, "before"), await store.side(change, "after")];
        const [kept, refused] = reverts ? sides.reverse() : sides;
        rejections.push({ file, kept: change.from === undefined ? kept : undefined, refused, isEarlier });
      }
    }
  }
  for (const { by, file, before, after, count } of store.ledger.amendments) {
    if (by !== "user" || count <= since) continue;
    const [refused, kept] = [before, after].map((blob) => ({ text: store.text(blob, file), encoding: "utf8" }));
    rejections.push({ file, kept, refused, isTyping: true });
  }
  return rejections;
}

/** Whether the step from `old` to `next` brings some of what was refused, and `result`, the user's file, lacks that. */
export function bringsRejected(
  { kept, refused, isTyping, isEarlier }: Omit<Rejection, "file">,
  old: Side,
  next: Side,
  result: Side,
): boolean {
  if (!refused) return !next && result !== undefined;
  if (!next) return false;
  if (!kept && !result) return true;
  const isProgram = (side: Side): boolean => ((side?.mode ?? 0) & 0o100) !== 0;
  const wants = isProgram(refused);
  if (
    refused.mode !== undefined &&
    isProgram(next) === wants &&
    isProgram(old) !== wants &&
    isProgram(result) !== wants
  )
    return true;
  const [was = "", unwanted = "", from = "", to = "", now = ""] = [kept, refused, old, next, result].map((side) =>
    toLf(side?.text ?? ""),
  );
  if (to === now || to === was || to === from) return false;
  // A filter such as git-lfs's stores other bytes than the file's, so no likeness can be asked for.
  if (!isText(refused)) return to === unwanted || (now === was && !isEarlier);

  const [comparison, lines] = [new Comparison(was, unwanted), wholeLines(unwanted)];
  const isGained = ({ newStart, newEnd }: LineChange): boolean => {
    const passage = lines.slice(Math.max(0, newStart - CONTEXT_LINES), newEnd + CONTEXT_LINES).join("");
    const times = (text: string): number => text.split(passage).length;
    return passage !== "" && times(to) > Math.max(times(from), times(now));
  };
  if (!isTyping && comparison.changes.some(isGained)) return true;
  if (isEarlier) return false;

  // A commit may hold only a part of a hunk, or hold it amid other changes. A lone brace tells nothing of that.
  const shifts = comparison.changes.flatMap((change) => [
    ...comparison.addedLines(change).map((line) => ({ line, sign: 1 })),
    ...(isTyping ? [] : comparison.removedLines(change).map((line) => ({ line, sign: -1 }))),
  ]);
  const telling = shifts.filter(({ line }) => /[\p{L}\p{N}]/u.test(line));
  const [inTo, ...inOthers] = [to, from, now].map(countLines);
  return (telling.length > 0 ? telling : shifts).some(({ line, sign }) =>
    inOthers.every((inOther) => Math.sign((inTo?.(line) ?? 0) - inOther(line)) === sign),
  );
}

function countLines(text: string): (line: string) => number {
  const counts = new Map<string, number>();
  for (const line of text.split("\n")) counts.set(line, (counts.get(line) ?? 0) + 1);
  return (line) => counts.get(line.replace(/\n$/, "")) ?? 0;
}

async function sideOf(
  read: (version: Version) => Promise<Bytes>,
  version: Version | undefined,
  encoding: string | undefined,
): Promise<Side> {
  if (!version) return undefined;
  const bytes = await read(version);
  if (version.mode === MODES.link) return contentOf({ kind: "link", target: bytes.toString() }, "");
  return contentOf({ kind: "file", bytes, mode: version.mode === MODES.program ? 0o755 : 0o644 }, "", encoding);
}

/**
 * The files of which `change` holds something that the user rejected, given that `writes` are about to be made.
 * `known` are the commits that they have already.
 */
export async function rejectedIn(
  store: ProposalStore,
  change: GitChange,
  fellows: readonly GitChange[],
  known: readonly string[],
  writes: readonly Pick<FileWrite, "file" | "next">[],
): Promise<string[]> {
  const { workspace } = store;
  const rejections = await rejectionsIn(store, store.ledger.git?.since ?? 0);
  if (rejections.length === 0) return [];
  const byPlace = new Map<string, Rejection[]>();
  for (const rejection of rejections) {
    await pace();
    const place = realPlace(workspace, rejection.file);
    byPlace.set(place, [...(byPlace.get(place) ?? []), rejection]);
  }
  return withObjectsOf(change, fellows, store.env, async (git) => {
    const held = new Set<string>();
    const written = new Map(writes.map((write) => [write.file, write]));
    const revisions = (await revisionsIn(git, change, known)).filter(({ name }) =>
      byPlace.has(path.join(change.top, name)),
    );
    while (revisions.length > 0) {
      const some = revisions.splice(0, REVISIONS_AT_ONCE);
      const read = await readAhead(
        git,
        some.flatMap(({ from, to }) => [from ?? [], to ?? []].flat()),
      );
      for (const { name, from, to } of some) {
        for (const rejection of byPlace.get(path.join(change.top, name)) ?? []) {
          const { file, kept, refused } = rejection;
          if (held.has(file)) continue;
          await pace();
          const write = written.get(file);
          const result = write ? write.next : await readCurrent(workspace, file, (kept ?? refused)?.encoding);
          const encoding = (result ?? refused)?.encoding;
          const [old, next] = [await sideOf(read, from, encoding), await sideOf(read, to, encoding)];
          if (bringsRejected(rejection, old, next, result)) held.add(file);
        }
      }
    }
    return [...held];
  });
}
