// A process that writes usage, memory and config: home-writer.ts HOME ID ROUNDS [UID]
import { usageFile, usageLine } from "../../../src/cost/usage-log";
import { MemoryFolder } from "../../../src/features/memory/folder";
import { updateConfig } from "../../../src/support/config";
import { explain } from "../../../src/support/errors";
import { appendLine } from "../../../src/support/storage";

const [home, id, rounds, uid] = process.argv.slice(2);
const call = { startedAt: Date.now(), model: "m", usage: { hit: 1, miss: 1, output: 1 } } as never;
const padding = "x".repeat(30_000);

async function write() {
  for (let round = 0; round < Number(rounds); round++) {
    const name = `${id}-${round}`;
    const results = await Promise.allSettled([
      (async () => appendLine(usageFile(home), usageLine(call, id, name)))(),
      new MemoryFolder(home).write({ name, type: "user", description: name, content: padding }),
      updateConfig(home, ["written", name], () => padding),
    ]);
    process.send(results.flatMap((result) => (result.status === "rejected" ? [explain(result.reason)] : [])));
  }
  process.disconnect();
}

async function prepare() {
  await import("../../../src/support/storage.vendor");
  // Past the size limit, a write then fails as on a full disk instead of ending the process.
  if (process.platform !== "win32") process.on("SIGXFSZ", () => {});
  if (uid) process.setuid(Number(uid));
  process.once("message", () => void write());
  process.send("ready");
}

void prepare();
