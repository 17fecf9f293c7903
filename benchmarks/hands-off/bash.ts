import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";
import { PAIRING_VARIABLE } from "../../src/run/tree/choose";

const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc"];
const SERVE = `while IFS= read -r -d '' line; do bash -c "$line" </dev/null >/tmp/.output 2>&1; echo $?; done`;

export interface Bash {
  run(command: string): Promise<{ ms: number; status: number }>;
  close(): Promise<void>;
}

/**
 * Plain bash on `copy`, which it sees at `project`. The commands are a model's, so it can write nowhere else but in
 * `scratch`, and has no network. bubblewrap starts once, and so is no part of any command's time.
 */
export async function startBash(
  { copy, project, scratch, tools }: { copy: string; project: string; scratch: string; tools: string[] },
  env: NodeJS.ProcessEnv,
): Promise<Bash> {
  const temp = fs.mkdtempSync(path.join(scratch, "temp-"));
  const args = [
    ...["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session", "--dev", "/dev"],
    // In the container of a run with no wall, the kernel refuses a second one.
    ...(process.env[PAIRING_VARIABLE] === "none" ? ["--ro-bind", "/proc", "/proc"] : ["--proc", "/proc"]),
    ...["--bind", temp, "/tmp", "--dir", env.HOME!],
    ...[...SYSTEM, ...tools].flatMap((folder) => ["--ro-bind-try", folder, folder]),
    ...["--bind", copy, project, "--chdir", project, "bash", "-c", SERVE],
  ];
  const child = spawn("bwrap", args, { env, stdio: ["pipe", "pipe", "inherit"] });
  await once(child, "spawn");
  const closed = once(child, "close");
  const statuses = readline.createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const bash: Bash = {
    async run(command) {
      const start = performance.now();
      child.stdin.write(`${command}\0`);
      const { value, done } = await statuses.next();
      if (done) throw new Error("The confined bash has ended.");
      return { ms: performance.now() - start, status: Number(value) };
    },
    async close() {
      child.stdin.end();
      await closed;
    },
  };
  await bash.run("true");
  return bash;
}
