// What a git change does, in plain words.
import { t } from "../support/l10n";
import { stripControls } from "../support/terminal-text";
import { oneLine } from "../support/text";
import { moving, withSide, type GitChange } from "../workspace/git/change";
import { readable } from "../workspace/git/site";
import {
  branchIn,
  INDEX,
  isObjectId,
  isOperationSlot,
  operationIn,
  stashEntries,
  SYMBOLIC,
} from "../workspace/git/state";

/** With the names of blobs in the place of bytes. */
export type Outline = Omit<GitChange, "pack" | "lfs"> & { pack?: string; lfs?: string[] };

const MAX_NAMED_REFS = 10;
const MAX_LINE = 200;

export function shown(text: string): string {
  return oneLine(stripControls(text), MAX_LINE);
}

function nameOf(ref: string): string {
  const name = ref.replace(SYMBOLIC, "").replace(/^refs\/(heads|tags)\//, "");
  return isObjectId(ref) ? ref.slice(0, 7) : shown(readable(name));
}

function describeRef({ rewritten }: Outline, ref: string, from: string | null, to: string | null): string {
  const [name, isBranch, isTag] = [nameOf(ref), ref.startsWith("refs/heads/"), ref.startsWith("refs/tags/")];
  if (to === null) return isBranch ? t("Branch {0} is deleted", name) : t("{0} is deleted", name);
  if (from === null && isBranch) return t("New branch {0}, at {1}", name, nameOf(to));
  if (from === null) return isTag ? t("New tag {0}", name) : t("New ref {0}", name);
  if (!rewritten?.includes(ref)) return t("{0} moves on to {1}", name, nameOf(to));
  return t("{0} is rewritten: it leaves {1} for {2}", name, nameOf(from), nameOf(to));
}

/** A line for each thing that it does, its commits apart. */
export function describeEffects(change: Outline): string[] {
  const slots = moving(change.slots);
  const [before, after] = [withSide(new Map(), change.slots, "from"), withSide(new Map(), change.slots, "to")];
  if (change.halfway) return [];
  if (slots.repository) return [change.worktreeOf === undefined ? t("New repository") : t("New worktree")];
  const refs = Object.entries(slots).filter(([slot]) => slot.startsWith("refs/") && !isOperationSlot(slot));
  const lines = refs.slice(0, MAX_NAMED_REFS).map(([ref, [from, to]]) => describeRef(change, ref, from, to));
  if (refs.length > MAX_NAMED_REFS) lines.push(t("{0} more refs change", refs.length - MAX_NAMED_REFS));
  if (change.touched) {
    const { count, listed } = change.touched;
    const more = count > listed.length ? `, … (+${count - listed.length})` : "";
    lines.unshift(t("Commits changes to {0}", listed.map(shown).join(", ") + more));
  }
  const head = slots.HEAD?.[1];
  if (head) lines.push(branchIn(after) ? t("Switches to {0}", nameOf(head)) : t("Detaches HEAD at {0}", nameOf(head)));
  const [old = [], now = []] = (slots.stash ?? []).map(stashEntries);
  const lacking = (these: typeof old, those: typeof old): string[] =>
    these.filter(({ id }) => !those.some((it) => it.id === id)).map(({ message }) => shown(readable(message)));
  lines.push(...lacking(now, old).map((message) => t("New stash: {0}", message)));
  lines.push(...lacking(old, now).map((message) => t("Drops the stash: {0}", message)));
  const ended = operationIn(after) === undefined && operationIn(before);
  if (ended) lines.push(t("Ends your {0}", ended));
  const staged = Object.keys(slots).flatMap((slot) => (slot.startsWith(INDEX) ? slot.slice(INDEX.length) : []));
  // Where HEAD moves, the index goes with it.
  if (staged.length > 0 && !change.slots.HEAD) {
    const [first = ""] = staged;
    lines.push(
      staged.length > 1
        ? t("Stages or unstages {0} files", staged.length)
        : t("Stages or unstages {0}", shown(readable(first))),
    );
  }
  return lines;
}

/** Why nothing can be applied while this is pending. */
export function describeObstacle({ halfway, obstacle }: Outline): string | undefined {
  if (obstacle !== undefined || halfway === undefined) return obstacle;
  return t(
    "git is half-way through a {0}, so there is nothing to apply. Ask the model to finish or abort it.",
    halfway,
  );
}

/** What the user has changed since, of what a change counts on. */
export function describeConflict(slots: readonly string[], top: string): string {
  const slot =
    slots.find((it) => it.startsWith("refs/")) ?? slots.find((it) => !it.startsWith(INDEX)) ?? slots[0] ?? "";
  if (slot === "repository") return t("{0} has become a repository meanwhile.", top);
  if (slot === "HEAD") return t("You have checked out something else since the chat used git.");
  if (slot === "stash") return t("Your stash has changed since the chat used it.");
  if (isOperationSlot(slot)) return t("You have begun or ended a merge, a rebase or the like since the chat used git.");
  if (slot.startsWith(INDEX))
    return t("What is staged of {0} has changed since the chat used git.", shown(readable(slot.slice(INDEX.length))));
  return t("{0} has moved since the chat used git.", nameOf(slot));
}
