// Starting a process stops this one for 10 ms or more, since all its memory is mapped anew. So a command's two
// processes are started while the model thinks, as shells that wait to be told what to become.
import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import type { Socket } from "node:net";
import { quoted } from "../../workspace/processes/shells";

const FOR_ONE_COMMAND = 2;
const EXPORTABLE = /^[A-Za-z_]\w*$/;

export interface Launch {
  words: readonly string[];
  cwd: string;
  env: Record<string, string>;
  /** A file for each of these descriptors to read. */
  reads?: Record<number, string>;
}

/** Whether the child keeps this process from ending. */
export function setHeld(child: ChildProcessWithoutNullStreams, isHeld: boolean): void {
  for (const handle of [child, ...([child.stdin, child.stdout, child.stderr] as Socket[])]) {
    if (isHeld) handle.ref();
    else handle.unref();
  }
}

function startShell(env: Record<string, string>): ChildProcessWithoutNullStreams {
  const shell = spawn("/bin/sh", [], { cwd: "/", env, detached: true });
  shell.on("error", () => {}).stdin?.on("error", () => {});
  return shell;
}

export class SpareShells {
  private readonly idle = new Set<ChildProcessWithoutNullStreams>();

  /** The program gets a process group of its own, and its stdin stays open. */
  launch({ words, cwd, env, reads = {} }: Launch): ChildProcessWithoutNullStreams {
    const [spare] = Object.keys(env).every((name) => EXPORTABLE.test(name)) ? this.idle : [];
    const shell = spare ?? startShell(env);
    if (shell.pid === undefined) return shell;
    this.idle.delete(shell);
    setHeld(shell, true);
    const exports = Object.entries(spare ? env : {}).map(
      ([name, value]) => `command export${quoted([`${name}=${value}`], "bash")} 2>&-; `,
    );
    const redirections = Object.entries(reads).map(([descriptor, file]) => ` ${descriptor}<${quoted([file], "bash")}`);
    shell.stdin.write(
      `cd${quoted([cwd], "bash")} || exit; ${exports.join("")}exec${quoted(words, "bash")}${redirections.join("")}\n`,
    );
    return shell;
  }

  refill(): void {
    for (let count = this.idle.size; count < FOR_ONE_COMMAND; count++) {
      const shell = startShell({});
      if (shell.pid === undefined) return;
      this.idle.add(shell.once("exit", () => this.idle.delete(shell)));
      setHeld(shell, false);
    }
  }

  /** They end with their stdin, so also when this process dies. */
  async dispose(): Promise<void> {
    const ends = [...this.idle].map((shell) => {
      setHeld(shell, true);
      shell.stdin.end();
      return new Promise((resolve) => shell.once("close", resolve));
    });
    await Promise.all(ends);
  }
}
