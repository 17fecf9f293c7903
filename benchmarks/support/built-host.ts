// The chat as it is shipped. Loaded through tsx, each call of an import costs more, and the process twice the memory.
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import path from "node:path";
import { ROOT, scratchFolder } from "../../test/harness/system.mjs";

/** Child processes share the build. */
export function builtHost(): typeof import("../../src/host/open-chat") {
  if (!process.env.PAIR_BENCHMARK_HOST) {
    const { folder } = scratchFolder("host");
    const env = { ...process.env, REASONIX_PAIR_DIST: folder };
    execFileSync(process.execPath, ["esbuild.mjs", "src/host/open-chat.ts"], { cwd: ROOT, env });
    process.env.PAIR_BENCHMARK_HOST = path.join(folder, "open-chat.js");
  }
  return createRequire(__filename)(process.env.PAIR_BENCHMARK_HOST);
}
