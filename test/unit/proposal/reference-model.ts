// What a review should do, with no code from src/. A file is a few slots, each with one line or none, so that a merge
// needs no diff: a change to a slot fits where the slot still holds the old value, or the new one already.

export type Slots = string[];

/** A missing side means no file. */
export interface Change {
  name: string;
  from?: string;
  before?: Slots;
  after?: Slots;
  cards: string[];
  amended?: boolean;
  /** For each slot, the card of the turn that last changed it, and that change. */
  owners?: { card: string; change: string }[];
}

export interface Decision extends Change {
  status: "applied" | "undone" | "discarded" | "dropped" | "restored";
  /** When it got that status, and when it was last applied. */
  at: number;
  appliedAt?: number;
  batch?: number;
  /** The slot, where it is about one hunk. */
  hunk?: number;
  /** An undo or a redo passed over it. */
  kept?: boolean;
  /** Its status holds for the editor's buffer, and the opposite for the disk. */
  inBuffer?: boolean;
  byRewind?: boolean;
  entryCards?: string[];
}

export class Refused extends Error {}

export const same = (a?: Slots, b?: Slots) => String(a) === String(b);
export const changedSlots = ({ before, after }) => after.flatMap((it, slot) => (it === before[slot] ? [] : slot));
const overlaps = (a: string[], b: string[]) => a.some((each) => b.includes(each));
const namesOf = ({ name, from }: Change) => [name, from ?? name];
const isEdit = ({ before, after, from }: Change) => before && after && !from;
const isTyped = (line: string) => line.startsWith("amended");

const changeAt = ({ before, after }, slot) => `${before[slot]} to ${after[slot]}`;
const upTo = (cards: string[], card: string) => cards.slice(0, cards.indexOf(card) + 1);

function ownerOf(entry: Change, slot: number, shown = entry) {
  const owner = isEdit(entry) && entry.owners?.[slot];
  return owner && owner.change === changeAt(shown, slot) ? owner.card : entry.cards.at(-1);
}

/** The slots that `entry` changes as one of `earlier` did stay on their cards. */
function withOwners(entry: Change, earlier: (Change | undefined)[]): Change {
  const owners =
    entry.before &&
    entry.after?.map((_, slot) => {
      const same = earlier.find((it) => it && isEdit(it) && changeAt(it, slot) === changeAt(entry, slot));
      return { card: same ? ownerOf(same, slot) : entry.cards.at(-1), change: changeAt(entry, slot) };
    });
  return { ...entry, owners };
}

/** An entry as one change for each card. */
export function sharesOf(entry: Change): Change[] {
  const slots = isEdit(entry) ? changedSlots(entry) : [];
  const shares = entry.cards.flatMap((card) => {
    const own = slots.filter((slot) => ownerOf(entry, slot) === card);
    const after = entry.before?.map((line, slot) => (own.includes(slot) ? entry.after[slot] : line));
    return own.length > 0 ? { ...entry, after, cards: upTo(entry.cards, card), owners: undefined } : [];
  });
  return shares.length > 0 ? shares : [entry];
}

function merge(before: Slots, after: Slots, now: Slots) {
  const fits = (slot) => before[slot] === after[slot] || [before[slot], after[slot]].includes(now[slot]);
  const slots = now.map((value, slot) => (value === before[slot] ? after[slot] : value));
  return { slots, clean: now.every((_, slot) => fits(slot)) };
}

/** What the change makes of the files that `read` gives. Undefined where it does not fit. */
function place({ name, from, before, after }: Change, read: (name: string) => Slots | undefined) {
  const now = read(from ?? name);
  if (!before || !after) return same(now, before) || same(now, after) ? { before: now, after } : undefined;
  const merged = now && merge(before, after, now);
  return merged?.clean && !(from && read(name)) ? { before: now, after: merged.slots } : undefined;
}

export class Model {
  buffers = new Map<string, Slots>();
  pending = new Map<string, Change>();
  decisions: Decision[] = [];
  amendments: Change[] = [];
  private clock = 0;
  private batch = 0;

  constructor(public disk: Map<string, Slots>) {}

  /** As the user sees it. */
  read = (name: string) => this.buffers.get(name) ?? this.disk.get(name);
  placed = (entry: Change) => place(entry, this.read);
  isMovedAway = (name: string) => [...this.pending.values()].some(({ from }) => from === name);

  /** As the agent sees it. */
  seen(name: string): Slots | undefined {
    const entry = this.pending.get(name);
    if (this.isMovedAway(name) || (entry && !entry.after)) return undefined;
    return (entry && this.placed(entry)?.after) ?? this.read(entry?.from ?? name);
  }

  message() {
    this.batch = ++this.clock;
  }

  /** The agent writes a file, moves it `to` another name, or with no slots deletes it. */
  propose(card: string, name: string, slots: Slots | undefined, to = name) {
    let earlier = this.pending.get(name);
    this.pending.delete(name);
    if (earlier?.after && !this.placed(earlier)) earlier = void this.decide(earlier, "dropped");
    const source = earlier?.from ?? name;
    const before = this.read(source);
    const isEmpty = to === source && same(before, slots);
    if (earlier?.amended && (!slots || isEmpty)) earlier = void this.decide(earlier, "dropped");
    if (isEmpty || (!before && !slots)) return;
    const target = slots ? to : source;
    const cards = [...(target === to ? (earlier?.cards ?? []) : []).filter((it) => it !== card), card];
    const from = before && target !== source ? source : undefined;
    const entry = { name: target, from, before, after: slots, cards, amended: earlier?.amended };
    this.pending.set(target, withOwners(entry, [earlier]));
  }

  /** What the right side of the diff shows. */
  proposedSide = (entry: Change) => this.placed(entry)?.after ?? entry.after;

  /** The same, with both versions where the edit clashes with its file. */
  shownSide(entry: Change) {
    const [{ before, after }, now] = [entry, this.read(entry.from ?? entry.name)];
    const isInTheWay = entry.from !== undefined && this.read(entry.name) !== undefined;
    if (this.placed(entry) || !after || !now || isInTheWay) return this.proposedSide(entry);
    return after.map((line, slot) => {
      if (line === before?.[slot] || line === now[slot]) return now[slot];
      if (now[slot] === before?.[slot]) return line;
      return ["<<<<<<< your file", now[slot], "=======", line, ">>>>>>> proposed edit"].filter(Boolean).join("\n");
    });
  }

  amend(entry: Change, slot: number, line: string) {
    const [placed, shown] = [this.placed(entry), this.proposedSide(entry)];
    const rebases = placed && entry.before && placed.before[slot] !== entry.before[slot];
    const base = rebases ? placed : entry;
    this.pending.set(entry.name, { ...entry, before: base.before, after: base.after.with(slot, line), amended: true });
    this.amendments.push({ ...entry, before: shown, after: shown.with(slot, line) });
  }

  type(name: string, slot: number, line: string) {
    this.buffers.set(name, this.read(name).with(slot, line));
  }

  closeBuffer(name: string, saves: boolean) {
    if (saves) this.disk.set(name, this.read(name));
    this.buffers.delete(name);
    const held = this.byAge().filter((it) => it.inBuffer && it.name === name);
    const back = this.clock + 1;
    for (const it of held) it.inBuffer = false;
    if (!saves) for (const it of held) this.turn(it, it.status === "applied" ? "undone" : "applied", back);
  }

  apply(entries: Change[], hunk?: number, card?: string) {
    const changes = entries.map((entry) => ({ ...entry, ...(this.placed(entry) ?? refuse()) }));
    if (changes.some(({ name, from, after }) => (from || !after) && this.buffers.has(from ?? name))) refuse();
    for (const change of changes) {
      const { name, from, before, after } = change;
      if (hunk === undefined) this.pending.delete(name);
      else change.after = before.with(hunk, after[hunk]);
      if (hunk !== undefined) this.pending.set(name, { ...change, from: undefined, before: change.after, after });
      const entry = entries[changes.indexOf(change)];
      const shares = card ? [{ ...change, cards: upTo(change.cards, card) }] : sharesOf(entry);
      let now = before;
      for (const share of shares) {
        const next = share === shares.at(-1) ? change.after : merge(share.before, share.after, now).slots;
        const inBuffer = this.buffers.has(name) && !same(now, next);
        const about = { hunk, inBuffer, appliedAt: ++this.clock, batch: this.batch };
        this.decide({ ...change, cards: share.cards, before: now, after: next }, "applied", about);
        now = next;
      }
      if (from) this.disk.delete(from);
      this.write(name, change.after);
    }
  }

  discard(entries: Change[], hunk?: number) {
    const at = ++this.clock;
    for (const share of entries.flatMap(sharesOf)) this.decide(share, "discarded", { at, hunk });
    for (const { name } of entries) this.pending.delete(name);
  }

  /** A whole new or deleted file is one hunk, given as -1. */
  hunks(entry: Change): number[] {
    const placed = this.placed(entry);
    if (!placed || same(placed.before, placed.after)) return [];
    return placed.before && placed.after ? changedSlots(placed) : [-1];
  }

  decideHunk(entry: Change, hunk: number, accepts: boolean) {
    const isLast = this.hunks(entry).length === 1;
    const card = ownerOf(entry, hunk, this.placed(entry));
    const own = { ...entry, cards: upTo(entry.cards, card), owners: undefined };
    if (accepts) return this.apply([entry], isLast ? undefined : hunk, card);
    if (isLast && !entry.from) return this.discard([own], hunk);
    const { before, after } = this.placed(entry);
    this.decide({ ...own, from: undefined, before, after: before.with(hunk, after[hunk]) }, "discarded", { hunk });
    this.pending.set(entry.name, { ...entry, before, after: after.with(hunk, before[hunk]) });
  }

  /** A card's button, on a file that other cards have changed too. */
  decideShare(entry: Change, share: Change, accepts: boolean) {
    const [hunk] = changedSlots(share);
    if (accepts) {
      this.apply([share]);
      this.decisions.at(-1).hunk = hunk;
    } else this.discard([share], hunk);
    const rest = accepts ? { before: share.after } : { after: merge(share.after, share.before, entry.after).slots };
    this.pending.set(entry.name, { ...entry, ...rest });
  }

  /** Takes back the latest discard, or all of a card's. */
  restore(card?: string) {
    const gone = this.decisions.filter(({ status }) => status === "discarded" || status === "dropped");
    const chosen = gone.filter((it) => (card ? it.cards.at(-1) === card : it.at === gone.at(-1).at));
    const was = new Map(this.pending);
    for (const {
      name,
      from,
      before,
      after,
      amended,
      owners,
      cards: own,
      entryCards: cards = own,
    } of chosen.toReversed()) {
      const [entry, other] = [{ name, from, before, after, cards, amended, owners }, this.pending.get(name)];
      const placed = this.placed(other ?? entry);
      const merged = other?.after && placed && isEdit(entry) && merge(before, after, placed.after);
      const isTaken = this.isMovedAway(name) || (from && (this.isMovedAway(from) || this.pending.has(from)));
      if (other ? !merged?.clean : isTaken) {
        this.pending = was;
        refuse();
      }
      const both = other && { ...other, before: placed.before, after: merged.slots, amended: amended || other.amended };
      const result = both
        ? withOwners({ ...both, cards: [...new Set([...cards, ...other.cards])] }, [entry, other])
        : entry;
      const fitted = this.placed(result);
      if (isEdit(result) && fitted && same(fitted.before, fitted.after)) this.pending.delete(name);
      else if (!isEdit(result) || !same(result.before, result.after)) this.pending.set(name, result);
    }
    for (const decision of chosen) decision.status = "restored";
  }

  /** `scope` is "batch", "turn" or a card. With `keeps`, files that clash stay as they are. */
  undo(scope: string, keeps: boolean) {
    const applied = this.byAge("applied");
    const open = applied.filter(({ kept }) => !kept);
    const card = scope === "turn" ? open.at(-1)?.cards.at(-1) : scope;
    const batch = open.filter((it) => it.batch === open.at(-1).batch);
    this.carry(scope === "batch" ? batch : applied.filter(({ cards }) => cards.at(-1) === card), "undone", keeps);
  }

  redo(card: string | undefined, keeps: boolean) {
    const open = this.byAge("undone").filter((it) => (card ? it.cards.at(-1) === card : !it.kept));
    this.carry(card ? open : open.filter((it) => open.every(({ at }) => at <= it.at)), "applied", keeps);
  }

  mark() {
    const statuses = this.decisions.map(({ status }) => status);
    return { pending: [...this.pending.values()], statuses, amendments: this.amendments.length };
  }

  /** `touched` holds the names that the agent has changed since the mark. */
  rewind(then: ReturnType<Model["mark"]>, touched: string[], withFiles: boolean, keeps: boolean) {
    const later = this.byAge("applied").filter((it) => then.statuses[this.decisions.indexOf(it)] !== "applied");
    if (withFiles) this.carry(later, "undone", keeps);
    const back = then.pending.flatMap((entry) => {
      const own = this.decisions
        .slice(then.statuses.length)
        .filter((it) => it.status !== "restored" && !(it.byRewind && it.status === "dropped"))
        .filter((it) => overlaps(namesOf(it), namesOf(entry)) && overlaps(it.cards, entry.cards));
      const lifted = own.filter(({ status }) => status === "dropped" || (status === "undone" && withFiles));
      const final = own.filter((it) => !lifted.includes(it));
      if (!touched.includes(entry.name) && lifted.length === 0) return [];
      if (final.some((it) => it.hunk === undefined || !isEdit(it) || !entry.before || !entry.after)) return [];
      let { after, amended } = entry;
      for (const it of this.amendments.slice(then.amendments)) {
        if (after && it.name === entry.name) [after, amended] = [merge(it.before, it.after, after).slots, true];
      }
      for (const it of final) {
        const decided = merge(it.before, it.after, entry.before).slots;
        after = after.map((line, slot) => (decided[slot] === entry.before[slot] ? line : entry.before[slot]));
      }
      if (isEdit(entry) && same(after, entry.before)) return [];
      const holdsMore = (it) => it.after?.some((line) => isTyped(line) && ![after, it.before].flat().includes(line));
      for (const it of lifted) if (!holdsMore(it)) it.status = "restored";
      return { ...entry, after, amended };
    });
    const at = ++this.clock;
    for (const entry of [...this.pending.values()]) {
      if (!touched.includes(entry.name) && !back.some((it) => overlaps(namesOf(it), namesOf(entry)))) continue;
      this.pending.delete(entry.name);
      const next = back.find(({ name }) => name === entry.name);
      const merged =
        isEdit({ ...entry, from: undefined }) && next?.after && merge(entry.before, entry.after, next.after);
      const isHeld = merged ? merged.clean && same(merged.slots, next.after) : same(entry.after, next?.after);
      if (next && next.from === entry.from && !next.before === !entry.before && isHeld) continue;
      const cards = entry.cards.filter((card) => !next?.cards.includes(card));
      const about = { at, byRewind: true, entryCards: entry.cards };
      this.decide({ ...entry, cards: cards.length > 0 ? cards : entry.cards }, "dropped", about);
    }
    for (const entry of back) this.pending.set(entry.name, entry);
  }

  /** A card's rows, as "status name". */
  rows(card: string): string[] {
    const all = [
      ...this.decisions,
      ...[...this.pending.values()].flatMap(sharesOf).map((it) => ({ ...it, status: "pending" })),
    ];
    const own = all.filter(({ cards, status }) => cards.at(-1) === card && status !== "restored");
    return [...new Set(own.map(({ status, name }) => `${status} ${name}`))].sort();
  }

  private decide(change: Change, status: Decision["status"], about: Partial<Decision> = {}) {
    this.decisions.push({ ...change, status, at: ++this.clock, ...about });
  }

  private turn(decision: Decision, status: "applied" | "undone", at: number) {
    Object.assign(decision, { status, at, kept: false });
    this.clock = Math.max(this.clock, at) + 1;
    if (status !== "applied") return;
    Object.assign(decision, { appliedAt: this.clock, batch: at });
    this.message();
  }

  private byAge(status?: string) {
    const decisions = this.decisions.filter((it) => it.appliedAt && (!status || it.status === status));
    return decisions.sort((a, b) => a.appliedAt - b.appliedAt);
  }

  private write(name: string, slots: Slots | undefined) {
    if (!slots) this.disk.delete(name);
    else (this.buffers.has(name) ? this.buffers : this.disk).set(name, slots);
  }

  /** A file that clashes stays whole, under every name that it has had. */
  private carry(decisions: Decision[], status: "applied" | "undone", keeps: boolean, kept: Decision[] = []) {
    const files = new Map<string, Slots | undefined>();
    const read = (name) => (files.has(name) ? files.get(name) : this.read(name));
    const open = decisions.filter((it) => !kept.includes(it));
    const acts = (it: Decision) => it.from || !same(it.before, it.after);
    for (const it of (status === "undone" ? open.toReversed() : open).filter(acts)) {
      const backwards = {
        ...it,
        name: it.from ?? it.name,
        from: it.from && it.name,
        before: it.after,
        after: it.before,
      };
      const change = status === "undone" ? backwards : it;
      const placed = place(change, read);
      if (placed && !((change.from || !change.after) && this.buffers.has(change.from ?? change.name))) {
        files.set(change.from ?? change.name, undefined).set(change.name, placed.after);
        continue;
      }
      const file = [it];
      for (const _ of open)
        file.push(...open.filter((a) => !file.includes(a) && file.some((b) => overlaps(namesOf(a), namesOf(b)))));
      return keeps ? this.carry(decisions, status, keeps, [...kept, ...file]) : refuse();
    }
    const at = ++this.clock;
    for (const it of kept) it.kept = true;
    for (const it of open) {
      it.inBuffer = Boolean(acts(it)) && this.buffers.has(it.name) && !it.inBuffer;
      this.turn(it, status, at);
    }
    for (const [name, slots] of files) this.write(name, slots);
  }
}

function refuse(): never {
  throw new Refused();
}
