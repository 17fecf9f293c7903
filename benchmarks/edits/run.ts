// npm run bench -- edits [--quick]
// Replays the real differences between two published versions of npm packages as a model's edits, in every
// encoding and line ending. Apply must give the newer file, and undo after a restart the older, byte for byte.
// Then it times a reply with many blocks in a very long file.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import type { Review } from "../../src/chat/review";
import { openChat } from "../../src/host/open-chat";
import { bareFrontEnd } from "../support/front-end";
import { percent, printTable } from "../support/report";
import { caseOf, ENCODINGS, ENDINGS, type Case, type Edit } from "./cases";
import { changedFiles, PACKAGES } from "./corpus";

const LONG_FILE = { lines: 200_000, blocks: 100, secondsInFirstRelease: 10.5 };
const quick = process.argv.includes("--quick");
const signal = new AbortController().signal;

interface Tally {
  edits: number;
  applied: number;
  undone: number;
}

/** Edits take turns at being a block and a call. One with a divider line of its own is a call, as the model is told. */
async function propose(review: Review, name: string, { search, replace }: Edit, index: number): Promise<void> {
  if (index % 2 === 0 && !/^=======\s*$/m.test(`${search}\n${replace}`)) {
    const refusal = await review.takeBlocks(
      `${name}\n<<<<<<< SEARCH\n${search}\n=======\n${replace}\n>>>>>>> REPLACE`,
      signal,
    );
    if (refusal) throw new Error(refusal);
    return;
  }
  const tool = review.tools().find((each) => each.name === "edit_file")!;
  await tool.run({ path: name, search, replace }, { callId: "edit", signal, report() {} });
}

/** An edit counts only if its whole file is exact. */
async function replay(cases: Case[], label: string): Promise<Tally> {
  const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "pair-edits-")));
  const root = path.join(scratch, "project");
  const options = { frontEnd: bareFrontEnd(path.join(scratch, "home"), {}, {}), roots: [root], name: "edits" };
  const exact = (side: "older" | "newer") =>
    cases.reduce((sum, each) => {
      if (fs.readFileSync(path.join(root, each.name)).equals(each[side])) return sum + each.edits.length;
      console.error(`${label}: ${each.name} is not the ${side} file`);
      return sum;
    }, 0);
  try {
    for (const { name, older } of cases) {
      fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
      fs.writeFileSync(path.join(root, name), older);
    }
    const chat = await openChat(options);
    for (const { name, edits } of cases) {
      for (const [index, edit] of edits.entries()) {
        await propose(chat.services.review, name, edit, index).catch((error) =>
          console.error(`${label}: ${error.message}`),
        );
      }
    }
    await chat.decide({ kind: "apply" });
    await chat.dispose();
    const applied = exact("newer");
    const reopened = await openChat(options);
    await reopened.proposal.applied.undo("batch");
    await reopened.dispose();
    return { edits: cases.reduce((sum, { edits }) => sum + edits.length, 0), applied, undone: exact("older") };
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true });
  }
}

/** The processor time that it takes to propose the blocks, which other work on the machine hardly changes. */
async function timeLongFile(): Promise<number> {
  const { lines, blocks } = LONG_FILE;
  const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "pair-edits-")));
  const root = path.join(scratch, "project");
  const line = (index: number, isChanged: boolean) => `const value${index} = ${isChanged ? "changed" : index};`;
  const step = lines / blocks;
  const text = (isChanged: boolean) =>
    Array.from({ length: lines }, (_, index) => `${line(index, isChanged && index % step === 0)}\n`).join("");
  const reply = Array.from({ length: blocks }, (_, index) => {
    return `long.ts\n<<<<<<< SEARCH\n${line(index * step, false)}\n=======\n${line(index * step, true)}\n>>>>>>> REPLACE`;
  });
  try {
    fs.mkdirSync(root);
    fs.writeFileSync(path.join(root, "long.ts"), text(false));
    const chat = await openChat({ frontEnd: bareFrontEnd(path.join(scratch, "home"), {}, {}), roots: [root] });
    const start = process.cpuUsage();
    const refusal = await chat.services.review.takeBlocks(reply.join("\n\n"), signal);
    const { user, system } = process.cpuUsage(start);
    await chat.decide({ kind: "apply" });
    await chat.dispose();
    if (fs.readFileSync(path.join(root, "long.ts"), "utf8") !== text(true)) throw new Error(`Not exact. ${refusal}`);
    return (user + system) / 1e6;
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true });
  }
}

function sum(tallies: Tally[]): Tally {
  const total = (key: keyof Tally) => tallies.reduce((count, tally) => count + tally[key], 0);
  return { edits: total("edits"), applied: total("applied"), undone: total("undone") };
}

async function main(): Promise<void> {
  const packages = PACKAGES.slice(0, quick ? 1 : undefined).map(([name, older, newer]) => {
    return { name, older, newer, pairs: changedFiles(name, older, newer) };
  });
  printTable(
    ["package", "from", "to", "files", "edits"],
    packages.map(({ name, older, newer, pairs }) => {
      const edits = pairs.flatMap((pair) => caseOf(pair, ENCODINGS["UTF-8"], "LF").edits);
      return [name, older, newer, pairs.length, edits.length];
    }),
  );

  const rows: [string, Tally][] = [];
  for (const [pass, [encodingName, encoding]] of Object.entries(ENCODINGS).entries()) {
    const tallies: Tally[] = [];
    for (const { name, pairs } of packages) {
      // The endings move on with each encoding, so that every edit meets each of them too.
      const cases = pairs.map((pair, index) => caseOf(pair, encoding, ENDINGS[(pass + index) % ENDINGS.length]!));
      tallies.push(await replay(cases, `${name}, ${encodingName}`));
    }
    rows.push([encodingName, sum(tallies)]);
  }
  const all = sum(rows.map(([, tally]) => tally));
  printTable(
    ["encoding", "edits", "exact after apply", "exact after undo"],
    [...rows, ["all", all] as const].map(([name, { edits, applied, undone }]) => [name, edits, applied, undone]),
  );
  console.log(`Measured: apply ${percent(all.applied / all.edits)}, undo ${percent(all.undone / all.edits)}.`);

  const { lines, blocks, secondsInFirstRelease } = LONG_FILE;
  const seconds = await timeLongFile();
  printTable(
    [`${blocks} blocks in ${lines} lines`, "processor seconds"],
    [
      ["0.1.0 (recorded)", secondsInFirstRelease.toFixed(1)],
      ["this version (measured)", seconds.toFixed(1)],
    ],
  );
  process.exitCode = all.applied === all.edits && all.undone === all.edits ? 0 : 1;
}

void main();
