// One random sequence, played in a chat and under plain bash on a copy of its project.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { mock } from "node:test";
import { pick, seeded } from "../../../../benchmarks/support/random";
import { look } from "../../../../src/run/files";
import { Room } from "../../../../src/run/tree/room";
import { startChat } from "../../../support/chat";
import { bash, GIT_ENV, gitView } from "../../../support/git";
import { asIfLarge } from "../../../support/large";
import { afterTest, scratchFolder } from "../../../support/scratch";
import { chooser, END_HALF_WAY, PROJECT, USERS_WORK } from "./steps";

const FILES = `find . -name .git -prune -o -type d -printf '%p/\\n' -o -type l -printf '%p -> %l\\n' -o -printf '%p %m\\n' -exec cksum {} + | sort`;
const GIT = `export GIT_OPTIONAL_LOCKS=0; git status --porcelain -b; git show-ref --head; git ls-files -s; git stash list --format=%H`;
/** Encoded, since the model is given output in a condensed form. */
const LOOK = `{ ${FILES}; ${GIT}; } 2>&1 | base64 -w0`;

const command = (line) => ({ name: "run_command", args: { command: line } });
const decoded = (text) => Buffer.from(text.split("\n")[0], "base64").toString();

export class Sequence {
  readonly trace: string[] = [];
  private readonly random;
  private readonly choose;
  private h;
  private copy;
  /** The user's folder, as Undo must leave it. */
  private before;
  /** What the running job does once it is let go. */
  private job;
  /** A folder that only an edit called for goes with it. */
  private readonly madeForEdits = new Set();

  constructor(private readonly seed: number) {
    this.random = seeded(`like bash ${seed}`);
    this.choose = chooser(this.random);
  }

  async play(template: string, steps: number) {
    const { random } = this;
    const folder = scratchFolder();
    const root = path.join(folder, "project");
    this.copy = path.join(folder, "copy");
    const work = USERS_WORK.filter(() => random() < 0.25).join("; ");
    bash(folder, `cp -a ${template} project; cd project; git update-index -q --refresh\n${work}\ncp -a . ../copy`);
    this.trace.push(`The user's work: ${work}`);
    if (random() < 0.3) {
      // As in a project that is too large to copy.
      const full = mock.method(Room.prototype, "take", async () => false);
      afterTest(() => full.mock.restore());
      this.trace.push("All is borrowed");
    }
    if (this.seed % 3 === 0) asIfLarge();
    this.h = await startChat({ root, env: GIT_ENV });
    this.before = this.view(root);

    for (let step = 0; step < steps; step++) await this.step();
    if (this.job) await this.endJob();
    if (this.h.state().git.some(({ blocked }) => blocked)) await this.run(END_HALF_WAY);
    assert.deepEqual(this.view(root), this.before, "The user's folder was touched before Apply");
    await this.deliver();
  }

  private async step() {
    const roll = this.random();
    if (roll < 0.7) return this.run(this.choose.command());
    if (roll < 0.82) return this.edit();
    if (roll < 0.9 || this.job) return this.job ? this.endJob() : this.startJob();
    if (roll < 0.95) return this.userSaves();
    this.trace.push("Reload");
    const { pending, git, shell } = this.h.state();
    // The tree lasts only while it has something to offer, and an empty ignored folder is nothing.
    if (pending.length + git.length + shell.ignored.length === 0)
      this.plain(`for it in out/sub out; do [ -d '${this.h.root}'/$it ] || rmdir $it; done`);
    await this.h.reopen();
    await this.turn([]);
  }

  private async run(line) {
    this.trace.push(`$ ${line}`);
    const { status } = this.plain(line);
    const [result] = await this.turn([command(line)]);
    assert.equal(/^\[exit (\d+)/m.exec(result)?.[1], String(status), `Another status: ${result}`);
  }

  private async edit() {
    const [name, word] = [this.choose.name(), this.choose.word()];
    const file = path.join(this.copy, name);
    const stats = look(file);
    const text = stats?.isFile() ? fs.readFileSync(file, "utf8") : undefined;
    const call =
      text === undefined
        ? { name: "write_file", args: { path: name, content: `${word}\n` } }
        : this.random() < 0.7
          ? { name: "edit_file", args: { path: name, search: `${name} 3\n`, replace: `${name} 3+${word}\n` } }
          : { name: "delete_file", args: { path: name } };
    this.trace.push(`${call.name} ${JSON.stringify(call.args)}`);
    await this.turn([call], () => {
      // A tool may refuse, and then nothing has changed.
      if (this.h.log.last("toolResult", ({ name }) => name === call.name).failed) return;
      const folder = path.dirname(file);
      if (fs.mkdirSync(folder, { recursive: true })) this.madeForEdits.add(folder);
      if (call.name === "delete_file") fs.rmSync(file);
      else fs.writeFileSync(file, call.args.content ?? text.replace(call.args.search, call.args.replace));
      if (this.madeForEdits.has(folder) && fs.readdirSync(folder).length === 0) fs.rmdirSync(folder);
    });
  }

  private async startJob() {
    const first = this.choose.onFiles();
    this.job = {
      last: this.choose.command(),
      gate: `\${TMPDIR:-/tmp}/${path.basename(path.dirname(this.copy))}-${this.choose.word()}`,
    };
    const { last, gate } = this.job;
    const line = `mkfifo ${gate}; ${first}; touch ${gate}.up; read < ${gate}; ${last}`;
    this.trace.push(`Job: ${line}`);
    this.plain(first);
    const [result] = await this.turn([
      { name: "run_background", args: { command: line, waitSec: 0 } },
      command(`until [ -e ${gate}.up ]; do sleep 0.002; done`),
    ]);
    this.job.id = Number(/job (\d+)/.exec(result)[1]);
  }

  private async endJob() {
    const { id, last, gate } = this.job;
    this.job = undefined;
    this.trace.push("The job goes on, and ends");
    this.plain(last);
    await this.turn([command(`echo > ${gate}`), { name: "job_output", args: { jobId: id, waitSec: 60 } }]);
  }

  /** Only in a file that the chat has left as it was, since plain bash has no merge. */
  private async userSaves() {
    const name = pick(this.random, Object.keys(PROJECT).slice(1));
    const both = [this.h.root, this.copy].map((top) => path.join(top, name));
    const isPlain = (file) => fs.existsSync(file) && fs.realpathSync(file) === file && fs.statSync(file).isFile();
    if (!both.every(isPlain) || !fs.readFileSync(both[0]).equals(fs.readFileSync(both[1]))) return;
    this.trace.push(`The user saves ${name}`);
    const line = `${this.choose.word()}\n`;
    for (const file of both) fs.appendFileSync(file, line);
    this.before = this.view(this.h.root);
    await this.turn([]);
  }

  /** Makes the calls, and then holds what a command sees against the copy. */
  private async turn(calls, mirror = () => {}) {
    const { h } = this;
    h.sim.reply(...[...calls, command(LOOK)].map((call) => ({ calls: [call] })), "Done.");
    await h.send("Go on");
    const results = h.results().slice(-calls.length - 1);
    this.trace.push(...results.flatMap((result) => result.match(/^\[(?!exit).*/gm) ?? []).map((line) => `    ${line}`));
    mirror();
    assert.equal(decoded(results.at(-1)), decoded(this.plain(LOOK).stdout), "The tree differs from the copy");
    return results;
  }

  private async deliver() {
    const { h } = this;
    const tell = async (input) => {
      const shown = h.items("notice").length;
      await h.send(input);
      const said = h.items("notice").slice(shown);
      this.trace.push(input, ...said.map(({ text }) => `    ${text}`));
    };
    for (const { path: row } of h.state().shell.ignored) await tell(`/keep ${row}`);
    await tell("/apply");
    assert.deepEqual(this.view(h.root, true), this.view(this.copy, true), "After Apply, the folders differ");
    await tell("/undo");
    assert.deepEqual(this.view(h.root), this.before, "After Undo, it is not as before");
  }

  private plain(line) {
    return spawnSync("bash", ["--norc", "-c", line], { cwd: this.copy, env: GIT_ENV, encoding: "utf8" });
  }

  /** A folder under an ignored name comes and goes only with its files. */
  private view(top, withoutIgnoredFolders = false) {
    const lines = [...bash(top, FILES).split("\n"), ...gitView(top).split("\n")];
    return lines.filter((line) => !withoutIgnoredFolders || !/(\/out\/(.*\/)?|\.(gz|db)\/(.*\/)?)$/.test(line));
  }
}
