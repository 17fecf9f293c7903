import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { ChatLog } from "../../../src/log/chat-log";
import { Proposal } from "../../../src/proposal/proposal";
import { Workspace } from "../../../src/workspace/workspace";
import { shareOf } from "../../support/at-length";
import { afterTest, scratchFolder, writeFiles } from "../../support/scratch";
import { bypassThreadPool, randomBelow } from "./sequence";

const NAMES = ["a", "b", "c", "a/x", "b/x", "b/y"];
const FIRST = { a: "a\n", "b/x": "x\n", "b/y": "y\n" };
const COUNT = Number(process.env.SHUFFLES ?? shareOf(60));

function filesIn(root) {
  const files = fs.readdirSync(root, { recursive: true }).filter((name) => fs.statSync(path.join(root, name)).isFile());
  return Object.fromEntries(
    files.map((name) => [name.replaceAll(path.sep, "/"), fs.readFileSync(path.join(root, name), "utf8")]),
  );
}

async function shuffle(folder, seed, trace) {
  const [root, below] = [path.join(folder, "project"), randomBelow(seed)];
  fs.rmSync(root, { recursive: true, force: true });
  writeFiles(root, FIRST);
  const proposal = new Proposal({
    ...{ workspace: new Workspace({ roots: [root] }), log: new ChatLog(), home: path.join(folder, "home") },
    ...{ owner: undefined, env: {}, keys: async () => [], card: () => "card" },
    around: { before: async () => {}, after: async () => {} },
  });
  const files = { ...FIRST };
  // Deleting a folder's last file leaves the folder.
  const isEmptyFolder = (at) => fs.existsSync(at) && fs.statSync(at).isDirectory() && fs.readdirSync(at).length === 0;
  const isFree = (name) =>
    !isEmptyFolder(path.join(root, name)) &&
    !Object.keys(files).some((it) => `${it}/`.startsWith(`${name}/`) || name.startsWith(`${it}/`));
  for (let step = 0; step < 12; step++) {
    const [name, to, kind] = [NAMES[below(NAMES.length)], NAMES[below(NAMES.length)], below(4)];
    const [verb, ...args] =
      !files[name] || kind === 0 ? ["write", name, `${step}\n`] : kind === 1 ? ["delete", name] : ["move", name, to];
    if (verb === "move" ? !isFree(to) : !files[name] && !isFree(name)) continue;
    trace.push([verb, ...args].join(" ").trim());
    await proposal.propose({
      change: (draft) => draft[verb](...args),
      callFor: () => ({ toolName: verb, toolArgs: {} }),
      risk: () => ({}),
    });
    if (verb === "move") files[to] = files[name];
    if (verb === "write") files[name] = args[1];
    else delete files[name];
    for (const [each, text] of Object.entries(files))
      assert.equal((await proposal.overlay().read(path.join(root, each)))?.text, text);
    if (below(5) > 0) continue;
    trace.push("apply");
    await proposal.apply();
  }
  trace.push("discard, restore, apply");
  await proposal.discard();
  await proposal.restore();
  await proposal.apply();
  assert.deepEqual(filesIn(root), files);
  trace.push("undo");
  await proposal.applied.undo("turn");
  assert.deepEqual(filesIn(root), FIRST);
  trace.push("redo");
  await proposal.applied.redo();
  assert.deepEqual(filesIn(root), files);
}

describe("random writes, moves and deletions among a few names", () => {
  it("are applied as the model saw them, undone and redone, though names change places and kinds", async function () {
    this.timeout(COUNT * 1000 + 60_000);
    afterTest(bypassThreadPool());
    const [folder, failures] = [scratchFolder(), []];
    for (let seed = 1; seed <= COUNT; seed++) {
      const trace = [];
      await shuffle(folder, seed, trace).catch(({ message }) =>
        failures.push(`Seed ${seed}: ${trace.join("; ")}\n${message}`),
      );
    }
    const shortest = failures.sort((a, b) => a.length - b.length).slice(0, 3);
    assert.ok(failures.length === 0, `${failures.length} failed.\n${shortest.join("\n")}`);
  });
});
