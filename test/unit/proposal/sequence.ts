// Plays one seeded sequence of steps on a real proposal over real files, and on the reference model.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { blobsInMemory } from "../../../src/log/blobs";
import { ChatLog } from "../../../src/log/chat-log";
import { UndoConflict } from "../../../src/proposal/applied";
import { Proposal } from "../../../src/proposal/proposal";
import { Workspace } from "../../../src/workspace/workspace";
import { changedSlots, Model, Refused, sharesOf, type Slots } from "./reference-model";
import { Buffers } from "./buffers";

const SLOTS = [0, 1, 2];
const VERBS = { applied: /applied/, undone: /undid/, discarded: /discarded|rejected/, dropped: /are dropped/ };
const render = (slots?: Slots) => slots?.map((line, slot) => `[${slot}]\n${line && `${line}\n`}`).join("") ?? "";
const rendered = (files) => Object.fromEntries([...files].map(([name, slots]) => [name, render(slots)]));

function verbOf(note: string) {
  if (note.includes("brought back")) return "restored";
  return ["undone", "dropped", "discarded", "applied"].find((status) => VERBS[status].test(note.split("\n")[0]));
}

export function randomBelow(seed: number) {
  let state = seed;
  return (limit: number): number => {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    return (Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97) >>> 8) % limit;
  };
}

/** Makes the same calls on the same files without the thread pool, which costs more than they do. Returns the way back. */
export function bypassThreadPool() {
  const names = ["lstat", "stat", "readFile", "readdir", "realpath", "rename", "rm", "access"];
  const originals = Object.fromEntries(names.map((name) => [name, fs.promises[name]]));
  for (const name of names) fs.promises[name] = async (...args) => fs[`${name}Sync`](...args);
  return () => Object.assign(fs.promises, originals);
}

export class Sequence {
  readonly trace: string[] = [];
  private readonly root: string;
  private readonly documents = new Buffers();
  private readonly blobs = blobsInMemory();
  private readonly lines: string[] = [];
  private readonly model: Model;
  private readonly cards: string[] = [];
  private readonly comments: string[] = [];
  /** The turns that no rewind has left behind, each with all that the agent knew and was told by then. */
  private readonly turns = [];
  private readonly below: (limit: number) => number;
  private log: ChatLog;
  private proposal: Proposal;
  private count = 0;
  /** The user's lines in the files, as last seen. */
  private typed: string[] = [];

  constructor(
    private readonly folder: string,
    seed: number,
  ) {
    this.below = randomBelow(seed);
    this.root = path.join(folder, "project");
    const names = ["a.txt", "b.txt"].slice(0, 1 + this.below(2));
    this.model = new Model(new Map(names.map((name) => [name, SLOTS.map(() => this.line("first"))])));
    fs.rmSync(this.root, { recursive: true, force: true });
    fs.mkdirSync(this.root);
    for (const [name, slots] of this.model.disk) fs.writeFileSync(this.file(name), render(slots));
  }

  async play(steps: number) {
    await this.reopen();
    await this.turn();
    const weights = { turn: 5, amend: 2, hunk: 4, type: 2, close: 2, apply: 3, discard: 1, restore: 1, undo: 3 };
    const deck = Object.entries({ ...weights, share: 4, redo: 2, rewind: 2, reopen: 1 }).flatMap(([name, count]) =>
      Array(count).fill(name),
    );
    while (this.trace.length < steps) {
      const [known, before] = [this.trace.length, this.typed];
      const step = this.pick(deck);
      await this[step]();
      if (this.trace.length === known) continue;
      await this.checkFiles();
      if (step !== "type" && step !== "close") this.checkNothingLost(before);
      this.checkNotes(this.open([...this.lines]).proposal);
    }
  }

  // The steps.

  private async turn() {
    const { model, log } = this;
    const turn = { record: log.path.at(-1)?.id ?? null, mark: model.mark(), touched: [] };
    log.append({ type: "user", message: { role: "user", content: "Go on" } });
    const heard = this.checkNotes(this.proposal);
    const card = log.append({ type: "assistant", message: { role: "assistant", content: "Done." } }).id;
    this.turns.push({ ...turn, card, heard, told: turn.mark.statuses });
    this.cards.push(card);
    model.message();
    for (let edits = 1 + this.below(3); edits > 0; edits--) await this.propose(card, turn.touched);
  }

  private async propose(card: string, touched: string[]) {
    const { model } = this;
    const names = [...model.disk.keys(), ...model.pending.keys()];
    const name = this.pick(this.below(8) > 0 && names.length > 0 ? names : ["a.txt", "c.txt"]);
    const [seen, earlier, kind] = [model.seen(name), model.pending.get(name), this.below(12)];
    // Some pairs are left to shuffles.test.ts: a name that a move frees, and a new file that is there already.
    if (model.isMovedAway(name) || (earlier?.from && !model.placed(earlier))) return;
    if (earlier && !earlier.before && model.read(name)) return;
    const slot = this.pick(SLOTS);
    const written = seen?.with(slot, seen[slot] && kind === 2 ? "" : this.line("agent"));
    const to = seen && kind === 1 ? `m${++this.count}.txt` : name;
    const slots = !seen ? SLOTS.map(() => this.line("agent")) : [undefined, seen, written][Math.min(kind, 2)];
    this.trace.push(`turn ${this.cards.length}: ${name} becomes ${to} [${slots ?? "deleted"}]`);
    const change = async (draft) => {
      assert.equal((await draft.read(this.file(name)))?.text ?? "", render(seen), "what the agent reads");
      await (to !== name ? draft.move(name, to) : slots ? draft.write(name, render(slots)) : draft.delete(name));
    };
    await this.proposal.propose({
      change,
      card,
      callFor: () => ({ toolName: "edit", toolArgs: {} }),
      risk: () => ({}),
    });
    const was = new Map(model.pending);
    model.propose(card, name, slots, to);
    touched.push(...[name, to, earlier?.from].filter((it) => was.get(it) !== model.pending.get(it)));
  }

  private async amend() {
    const entry = this.pick([...this.model.pending.values()].filter(({ after }) => after));
    if (!entry) return;
    const [slot, line, shown] = [this.pick(SLOTS), this.line("amended"), this.model.proposedSide(entry)];
    await this.both(
      `amend ${entry.name} ${slot} ${line}`,
      () => this.model.amend(entry, slot, line),
      () => this.proposal.amend(this.file(entry.name), render(shown.with(slot, line)), render(shown)),
    );
  }

  private async hunk() {
    const entry = this.pick([...this.model.pending.values()].filter((it) => this.model.hunks(it).length > 0));
    if (!entry) return;
    const [file, slots] = [this.file(entry.name), this.model.hunks(entry)];
    const [index, accepts, hunks] = [this.below(slots.length), this.below(2) > 0, await this.proposal.hunks(file)];
    assert.equal(hunks.length, slots.length, "hunks");
    await this.both(
      `${accepts ? "accept" : "reject"} ${entry.name} ${slots[index]}`,
      () => this.model.decideHunk(entry, slots[index], accepts),
      () => this.proposal.decideHunk(file, hunks[index].id, accepts, accepts ? undefined : this.comment()),
    );
  }

  private async share() {
    const entry = this.pick([...this.model.pending.values()].filter((it) => sharesOf(it).length > 1));
    if (!entry) return;
    const [share, accepts, files] = [this.pick(sharesOf(entry)), this.below(2) > 0, [entry.name]];
    const card = share.cards.at(-1);
    const row = this.proposal.card(card).find(({ status, path: name }) => status === "pending" && name === entry.name);
    const count = (slots) => changedSlots(share).filter((slot) => slots[slot]).length;
    assert.deepEqual([row.added, row.removed], [count(share.after), count(share.before)], "the card's counts");
    await this.both(
      `${accepts ? "apply" : "discard"} ${entry.name} on the card of ${this.named(card)}`,
      () => this.model.decideShare(entry, share, accepts),
      () => (accepts ? this.proposal.apply(files, { card }) : this.proposal.discard(files, this.comment(), { card })),
    );
  }

  private async type() {
    const name = this.pick([...this.model.disk.keys()]);
    if (!name) return;
    const [slot, line] = [this.pick(SLOTS), this.line("typed")];
    this.trace.push(`type ${name} ${slot} ${line}`);
    this.model.type(name, slot, line);
    this.documents.type(this.file(name), render(this.model.read(name)));
    await this.proposal.refresh([this.file(name)]);
    if (this.below(3) === 0) await this.close(name, true);
  }

  private async close(name = this.pick([...this.model.buffers.keys()]), saves = this.below(2) > 0) {
    if (!name) return;
    this.trace.push(`${saves ? "save" : "revert"} ${name}`);
    this.model.closeBuffer(name, saves);
    if (saves) await this.documents.save(this.file(name));
    this.documents.open.delete(this.file(name));
    await this.proposal.refresh([this.file(name)]);
  }

  private apply() {
    return this.decide("apply", (files) => this.proposal.apply(files));
  }

  private discard() {
    return this.decide("discard", (files) => this.proposal.discard(files, this.comment()));
  }

  private async decide(verb: "apply" | "discard", act) {
    const all = this.proposal.pending().map(({ path: name }) => this.model.pending.get(name));
    if (all.length === 0) return;
    const entries = this.below(2) > 0 ? all : [this.pick(all)];
    const names = entries.map(({ name }) => name);
    await this.both(
      `${verb} ${names}`,
      () => this.model[verb](entries),
      () => act(names),
    );
  }

  private async restore() {
    if (!this.has("discarded") && !this.has("dropped")) return;
    const card = this.pick([undefined, this.pick(this.cards)]);
    await this.both(
      `restore ${this.named(card)}`,
      () => this.model.restore(card),
      () => this.proposal.restore({ card }),
    );
  }

  private async undo() {
    if (!this.has("applied")) return;
    const scope = this.pick(["batch", "turn", this.pick(this.cards)]);
    await this.asking(
      `undo ${this.named(scope)}`,
      (keeps) => this.model.undo(scope, keeps),
      (keep) => this.proposal.applied.undo(this.cards.includes(scope) ? { card: scope } : scope, keep),
    );
  }

  private async redo() {
    if (!this.has("undone")) return;
    const card = this.pick([undefined, this.pick(this.cards)]);
    await this.asking(
      `redo ${this.named(card)}`,
      (keeps) => this.model.redo(card, keeps),
      (keep) => this.proposal.applied.redo(card, keep),
    );
  }

  private async rewind() {
    const index = Math.max(0, this.turns.length - 1 - this.below(2));
    const [{ record, mark }, withFiles] = [this.turns[index], this.below(2) > 0];
    const touched = this.turns.slice(index).flatMap((turn) => turn.touched);
    const isDone = await this.asking(
      `rewind to before ${this.named(this.turns[index].card)}${withFiles ? ", with files" : ""}`,
      (keeps) => this.model.rewind(mark, touched, withFiles, keeps),
      (keep) => this.proposal.rewind(record ?? "", withFiles ? { keep } : undefined),
    );
    if (!isDone) return;
    this.log.rewindTo(record);
    this.turns.length = index;
    await this.checkFiles();
    await this.turn();
  }

  private async reopen() {
    if (this.proposal) this.trace.push("reopen");
    Object.assign(this, this.open(this.lines));
    await this.proposal.open();
  }

  // The checks.

  private async checkFiles() {
    const { model, proposal, documents } = this;
    const onDisk = fs.readdirSync(this.root).map((name) => [name, fs.readFileSync(this.file(name), "utf8")]);
    assert.deepEqual(Object.fromEntries(onDisk), rendered(model.disk), "the disk");
    const typed = documents.unsaved().map((file) => [path.basename(file), documents.get(file).text]);
    assert.deepEqual(Object.fromEntries(typed), rendered(model.buffers), "the buffers");
    const texts = Object.values(Object.fromEntries([...onDisk, ...typed]));
    this.typed = texts.join("").match(/typed\d+;/g) ?? [];
    for (const entry of model.pending.values()) {
      const sides = { before: render(model.read(entry.from ?? entry.name)), after: render(model.shownSide(entry)) };
      assert.deepEqual(await proposal.sides(this.file(entry.name)), sides, "the diff");
      assert.equal(proposal.isStale(this.file(entry.name)), !model.placed(entry), "the warning");
    }
    const pending = proposal.pending().map(({ path: name }) => name);
    assert.deepEqual(pending.sort(), [...model.pending.keys()].sort(), "the pending files");
    for (const card of this.cards) {
      const rows = proposal.card(card).map(({ status, path: name }) => `${status} ${name}`);
      assert.deepEqual(rows.sort(), model.rows(card), `the card of ${this.named(card)}`);
    }
    const notOnDisk = new Set(model.decisions.flatMap(({ inBuffer, name }) => (inBuffer ? this.file(name) : [])));
    assert.deepEqual(new Set(proposal.applied.unsaved()), notOnDisk, "the notice of unsaved edits");
  }

  /** The notes say nothing that is false or known, and all that the agent would otherwise get wrong. */
  private checkNotes(proposal: Proposal): string {
    const notes: string[] = [];
    proposal.notes.deliver((note) => notes.push(note));
    const { told = [], heard = "" } = this.turns.at(-1) ?? {};
    const remembers = ({ cards }) => this.turns.some(({ card }) => cards.includes(card));
    const said = notes.flatMap((note) => {
      const verb = verbOf(note);
      return verb ? (note.split("\n")[0].match(/\w+\.txt/g) ?? []).map((name) => `${verb} ${name}`) : [];
    });
    const news = this.model.decisions.map((it, index) => ({ ...it, known: told[index] }));
    const untold = news.filter(({ status, known }) => status !== known);
    const facts = untold.map(({ status, name }) => `${status} ${name}`);
    for (const fact of said) assert.ok(facts.includes(fact), `a note says what is not so: ${fact} in ${notes}`);
    for (const it of untold) {
      const isImplied = it.status === "dropped" ? !it.byRewind : it.status === "restored" && it.known !== "discarded";
      const matters = !isImplied && (remembers(it) || it.known === "applied" || !/undone|dropped/.test(it.status));
      if (matters) assert.ok(said.includes(`${it.status} ${it.name}`), `no note says: ${it.status} ${it.name}`);
    }
    const all = `${heard}\n${notes.join("\n")}\n`;
    for (const comment of this.comments) {
      assert.notEqual(heard.includes(comment), notes.join().includes(comment), `a comment is told once: ${comment}`);
    }
    const standing = [...this.model.pending.values(), ...news.filter(({ status }) => status === "applied")];
    for (const amendment of this.model.amendments.filter(remembers)) {
      const line = amendment.after[changedSlots(amendment)[0]];
      if (standing.some(({ after }) => after?.includes(line))) assert.ok(all.includes(`+${line}`), `untold: ${line}`);
    }
    return all;
  }

  /** A typed line leaves a file only by a change that showed it as removed, and that the user applied. */
  private checkNothingLost(before: string[]) {
    const agreed = this.model.decisions.filter(({ status }) => status === "applied");
    const removed = agreed.flatMap((it) => it.before?.filter((line) => !it.after?.includes(line)) ?? []);
    const now = [...this.typed, ...removed];
    for (const line of before) assert.ok(now.includes(line), `typing was lost: ${line}`);
  }

  // The means.

  /** Both take the step, or both refuse it. Returns whether they took it. */
  private async both(step: string, expected: () => void, actual: () => Promise<unknown>): Promise<boolean> {
    this.trace.push(step);
    try {
      expected();
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      this.trace.push(`${this.trace.pop()}: refused`);
      await assert.rejects(actual, { name: "Error" }, "the refusal");
      return false;
    }
    await actual();
    return true;
  }

  private asking(step: string, expected, actual): Promise<boolean> {
    const keeps = this.below(3) > 0;
    const again = (error) => (keeps && error instanceof UndoConflict ? actual(error.files) : Promise.reject(error));
    return this.both(
      `${step}${keeps ? ", keeping what clashes" : ""}`,
      () => expected(keeps),
      () => actual([]).catch(again),
    );
  }

  /** Records pass through JSON, as they do in a chat's file. */
  private open(lines: string[]) {
    const unread = lines.map((line) => JSON.parse(line));
    const write = (record) => void lines.push(JSON.stringify(record));
    const log = new ChatLog({ blobs: this.blobs, write, readNew: () => unread.splice(0) });
    const proposal = new Proposal({
      env: {},
      workspace: new Workspace({ roots: [this.root], documents: this.documents }),
      ...{ log, home: path.join(this.folder, "home"), owner: "chat", keys: async () => [], card: () => "" },
      around: { before: async () => {}, after: async () => {} },
    });
    return { log, proposal };
  }

  private pick = <Item>(items: Item[]): Item => items[this.below(items.length)];
  private file = (name: string) => path.join(this.root, name);
  private line = (author: string) => `${author}${++this.count};`;
  private has = (status: string) => this.model.decisions.some((it) => it.status === status);
  private named = (card = "last") => (this.cards.includes(card) ? `turn ${this.cards.indexOf(card) + 1}` : card);

  private comment() {
    if (this.below(2) > 0) return undefined;
    this.comments.push(this.line("comment"));
    return this.comments.at(-1);
  }
}
