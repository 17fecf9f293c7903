// One very large change, in a process of its own, so that the peak of memory is this change's.
import { execFile, execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { promisify } from "node:util";
import { scratchFolder } from "../../test/harness/system.mjs";
import { startTimedChat } from "./timed-chat";
import { commitAll } from "./trees";

const text = (size: string): string =>
  `seq -f 'const value%.0f = compute("some words to fill the line");' 3000000 | head -c ${size}`;
const inFiles = (size: string, count: number): string =>
  `mkdir src; ${text(size)} > all; split -a 5 -n l/${count} all src/f; rm all`;
const FORMAT = "sed -i 's/0 = compute/0 =  compute/' src/*";

/** What the project has, and the command. */
export const BULK_CHANGES: Record<string, [string, string]> = {
  "100 MB of text in one new file": ["", `${text("100M")} > data.txt`],
  "100 MB of text in 100 new files": ["", inFiles("100M", 100)],
  "Every tenth line of 100 MB, in 1,500 files": [inFiles("100M", 1500), FORMAT],
  "Every tenth line of 6 MB, in 1,500 files": [inFiles("6M", 1500), FORMAT],
  "Every tenth line of 20 MB, in 10,000 files": [inFiles("20M", 10_000), FORMAT],
  "Every tenth line of 100 MB, in 10,000 files": [inFiles("100M", 10_000), FORMAT],
  "Every tenth line of 100 MB, in 7 files": [inFiles("100M", 7), FORMAT],
  "Moving 100 MB, in 1,500 files": [inFiles("100M", 1500), "mv src lib"],
  "Deleting 100 MB, in 1,500 files": [inFiles("100M", 1500), "rm -r src"],
};

export interface BulkResult {
  files: number;
  /** For the command, the next one, Apply and Undo. */
  ms: number[];
  /** At most, until Apply and in all. */
  megabytes: number[];
  longestBlockMs: number;
}

async function measure([before, command]: [string, string]): Promise<BulkResult> {
  const [{ folder: root }, { folder: home }] = [scratchFolder("hands-off"), scratchFolder("hands-off")];
  fs.writeFileSync(path.join(root, "README.md"), "");
  execFileSync("bash", ["-c", before], { cwd: root });
  commitAll(root);
  const { chat, run, close } = await startTimedChat(root, { PATH: process.env.PATH, HOME: home }, true);
  const peak = (): number => process.resourceUsage().maxRSS / 1024;
  // The first request loads the client, and this process's own `fetch`.
  await run(["true"]);
  const delays = monitorEventLoopDelay();
  delays.enable();
  const ms = (await run([command, "touch /tmp/next"])).map((step) => step.ms);
  const [files, proposed] = [chat.state().pending.length, peak()];
  for (const text of ["/apply", "/undo"]) {
    const start = performance.now();
    await chat.dispatch({ kind: "send", text });
    ms.push(performance.now() - start);
    const isChanged = (await promisify(execFile)("git", ["status", "--porcelain"], { cwd: root })).stdout.length > 0;
    if (isChanged !== (text === "/apply")) throw new Error(`${text} did nothing.`);
  }
  const decided = peak();
  await run([command]);
  for (const text of ["/discard", "/restore"]) await chat.dispatch({ kind: "send", text });
  if (chat.state().pending.length !== files) throw new Error("/restore did not bring the change back.");
  await close();
  return { files, ms, megabytes: [proposed, decided], longestBlockMs: delays.max / 1e6 };
}

if (require.main === module)
  void measure(Object.values(BULK_CHANGES)[Number(process.argv[2])]!).then((it) => console.log(JSON.stringify(it)));
