// Two kinds of idle process hold the kernel's state: one for a chat's user and network namespaces, and one for each
// command's mounts. Both end when their stdin does, so also when this process dies.
import { explain } from "../../support/errors";
import { findProgram } from "../../workspace/processes/shells";
import { RunnerError } from "../runner";
import { diagnose, missingProgram, THIS_MACHINE, unknownProblem } from "./failure";
import { setHeld, SpareShells } from "./spare-shells";
import type { Store } from "./store";

const PROGRAMS = ["bwrap", "unshare", "nsenter", "mount", "mknod"] as const;
export type Programs = Record<(typeof PROGRAMS)[number], string>;

export function findPrograms(env: NodeJS.ProcessEnv): Programs {
  const found = PROGRAMS.map((name) => {
    const file = findProgram(name, env);
    if (!file) throw new RunnerError(missingProgram(name, THIS_MACHINE));
    return [name, file];
  });
  return Object.fromEntries(found) as Programs;
}

export interface Holder {
  pid: number;
  /** Whether its set-up went through without a failure. */
  complete: boolean;
  said(): Promise<string>;
  isAlive(): boolean;
  release(): Promise<void>;
}

const HOLD = 'echo "$$ $?"; exec 2>&-; read -r _';

function hold(shells: SpareShells, words: readonly string[], cwd: string): Promise<Holder> {
  const child = shells.launch({ words, cwd, env: { LC_ALL: "C" } });
  let complaints = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => (complaints += text));
  const closed = new Promise<void>((resolve) => child.once("close", () => resolve()));
  const release = (): Promise<void> => {
    setHeld(child, true);
    child.stdin.end();
    return closed;
  };
  return new Promise((resolve, reject) => {
    child.once("error", (error) => reject(new RunnerError(unknownProblem(explain(error)))));
    void closed.then(() => reject(new RunnerError(diagnose("namespaces", complaints, THIS_MACHINE))));
    child.stdout.once("data", (line: Buffer) => {
      const [pid = 0, status] = line.toString().split(" ").map(Number);
      // An open chat does not keep this process from ending.
      setHeld(child, false);
      resolve({
        pid,
        complete: status === 0,
        said: () => release().then(() => complaints),
        isAlive: () => child.exitCode === null && child.signalCode === null,
        release,
      });
    });
  });
}

export class Namespaces {
  readonly shells = new SpareShells();
  private shared: Holder | undefined;

  constructor(
    readonly programs: Programs,
    private readonly store: Store,
  ) {}

  /** Starts the chat's namespaces, unless they are up. Here bubblewrap only serves to bring loopback up. */
  async open(): Promise<Holder> {
    if (this.shared?.isAlive()) return this.shared;
    const { unshare, bwrap, mknod } = this.programs;
    const script = `[ -e "$2" ] || "$1" "$2" c 0 0; ${HOLD}`;
    const loopback = [bwrap, "--unshare-net", "--dev-bind", "/", "/"];
    const shared = await hold(
      this.shells,
      [unshare, "-Ur", ...loopback, "/bin/sh", "-c", script, "sh", mknod, this.store.whiteout],
      "/",
    );
    if (!shared.complete) throw new RunnerError(diagnose("overlay", await shared.said(), THIS_MACHINE));
    return (this.shared = shared);
  }

  /** Mounts all that `folder`/fstab lists, with one process, where only the holder and those who enter it see it. */
  async mount(folder: string): Promise<Holder> {
    const { nsenter, unshare, mount } = this.programs;
    const enter = [nsenter, "-t", String((await this.open()).pid), "-U", "-n", "--preserve-credentials"];
    return hold(
      this.shells,
      [...enter, unshare, "-m", "/bin/sh", "-c", `"$1" -n -c -a -T fstab; ${HOLD}`, "sh", mount],
      folder,
    );
  }

  /** The words that run a program among a holder's mounts. */
  enter({ pid }: Holder, network: boolean): string[] {
    return [this.programs.nsenter, "-t", String(pid), "-U", "-m", ...(network ? [] : ["-n"]), "--preserve-credentials"];
  }

  async dispose(): Promise<void> {
    await Promise.all([this.shared?.release(), this.shells.dispose()]);
  }
}
