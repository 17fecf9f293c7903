// Idle shells hold the kernel's state: one a tree's user, network and IPC namespaces, and one each set of mounts. They
// end when their stdin does, so also when this process dies. bubblewrap makes every namespace and nsenter only joins
// them, so this works where nothing but bubblewrap may make one, and its children have no capabilities.
import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import readline from "node:readline";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import { pace } from "../../support/pace";
import { findProgram, quoted } from "../../workspace/processes/shells";
import { RunnerError } from "../runner";
import { diagnose, isRestrictedByAppArmor, missingProgram, THIS_MACHINE, unknownProblem, wrongSystem } from "./failure";
import { socketGuard } from "./socket-guard";

export type Programs = Record<"bwrap" | "nsenter" | "mkfifo" | "nice", string>;

const LOCK_WAIT_SECONDS = 5;
const LOCK_IS_HELD = 75;
/** bubblewrap's words for the machine's files, unchanged. */
export const AS_IT_IS = ["--dev-bind", "/", "/"];

export function requireProgram(name: string, env: NodeJS.ProcessEnv): string {
  const problem = wrongSystem(THIS_MACHINE);
  // AppArmor's profile lets bubblewrap through only by that path.
  const isProfiled = name === "bwrap" && isRestrictedByAppArmor(THIS_MACHINE);
  const file = problem
    ? undefined
    : ((isProfiled ? findProgram("/usr/bin/bwrap", env) : undefined) ?? findProgram(name, env));
  if (!file) throw new RunnerError(problem ?? missingProgram(name, THIS_MACHINE));
  return file;
}

/** A shell that runs short programs for us, which costs far less than starting them from this large process. */
export class Holder {
  /** The shell's, in its own process namespace. */
  pid = 0;
  /** Of the first process in what bubblewrap made, as this process knows it. */
  firstPid = 0;
  private readonly child;
  private readonly closed: Promise<void>;
  private readonly waiting: ((line: string | undefined) => void)[] = [];
  private complaints = "";
  private isClosed = false;

  private constructor([file = "", ...args]: readonly string[], more: object) {
    // Where mount(8) takes the kernel's newer interface, an overlay refuses to be mounted again.
    const env = { LC_ALL: "C", LIBMOUNT_FORCE_MOUNT2: "always", ...more };
    const child = (this.child = spawn(file, [...args, "/bin/sh"], { cwd: "/", env, detached: true }));
    child.on("error", (error) => (this.complaints += explain(error))).stdin.on("error", () => {});
    child.stderr.setEncoding("utf8").on("data", (text: string) => (this.complaints += text.slice(0, 2000)));
    readline.createInterface(child.stdout).on("line", (line) => {
      // bubblewrap tells that before it lets its child start.
      if (!this.pid && !/^\d+$/.test(line)) this.firstPid ||= Number(/"child-pid": *(\d+)/.exec(line)?.[1] ?? 0);
      else this.waiting.shift()?.(line);
    });
    this.closed = new Promise((resolve) => child.once("close", () => resolve()));
    void this.closed.then(() => {
      this.isClosed = true;
      for (const answer of this.waiting.splice(0)) answer(undefined);
    });
  }

  static async start(words: readonly string[], env = {}): Promise<Holder> {
    await pace();
    const holder = new Holder(words, env);
    holder.pid = Number(await holder.ask("echo $$"));
    if (holder.pid) return holder;
    if (holder.child.exitCode === LOCK_IS_HELD) {
      throw new Error(t("Another window or terminal runs a command or a job of this chat. End it there first."));
    }
    const { complaints, child } = holder;
    throw new RunnerError(child.pid ? diagnose("namespaces", complaints, THIS_MACHINE) : unknownProblem(complaints));
  }

  get isAlive(): boolean {
    return !this.isClosed;
  }

  get isBusy(): boolean {
    return this.waiting.length > 0;
  }

  /** Of the program that was started, as this process knows it. */
  get outerPid(): number | undefined {
    return this.child.pid;
  }

  /** Whether the program succeeded. */
  async run(...words: string[]): Promise<boolean> {
    return (await this.ask(`${quoted(words, "bash")} <&- >&2; echo $?`)) === "0";
  }

  /** Ends it, and gives all that its programs complained of. */
  async release(): Promise<string> {
    this.setHeld(true);
    this.child.stdin.end();
    await this.closed;
    return this.complaints;
  }

  /** The line that it prints for this one, unless it ends first. An open chat does not keep this process from ending. */
  async ask(line: string, isAwaited = true): Promise<string | undefined> {
    if (this.isClosed) return undefined;
    this.setHeld(isAwaited);
    this.child.stdin.write(`${line}\n`);
    const answer = await new Promise<string | undefined>((resolve) => this.waiting.push(resolve));
    if (this.waiting.length === 0 && this.child.stdin.writable) this.setHeld(false);
    return answer;
  }

  private setHeld(isHeld: boolean): void {
    for (const handle of [this.child, ...(this.child.stdio as unknown as Socket[])]) handle[isHeld ? "ref" : "unref"]();
  }
}

/** A tree's user, network and IPC namespaces. */
export class Namespaces {
  private guarded: Promise<boolean> | undefined;

  private constructor(
    readonly programs: Programs,
    readonly holder: Holder,
    private readonly guard: string[] | undefined,
  ) {}

  /** Waits for a `lock`, which the kernel then holds for as long as they last. */
  static async start(env: NodeJS.ProcessEnv, lock?: string): Promise<Namespaces> {
    const find = (name: string): string => requireProgram(name, env);
    const programs = { bwrap: find("bwrap"), nsenter: find("nsenter"), mkfifo: find("mkfifo"), nice: find("nice") };
    const locked = lock ? [find("flock"), "-w", String(LOCK_WAIT_SECONDS), "-E", String(LOCK_IS_HELD), lock] : [];
    const words = ["--unshare-user", "--uid", "0", "--gid", "0", "--unshare-net", "--unshare-ipc", ...AS_IT_IS];
    return new Namespaces(programs, await Holder.start([...locked, programs.bwrap, ...words]), socketGuard(env));
  }

  /** Not without Perl, before Linux 5.6, or where the kernel's one listener is taken, as by WSL's mirrored networking. */
  async canGuardSockets(): Promise<boolean> {
    return this.guard ? (this.guarded ??= this.holder.run(...this.guard, "/dev/null", "/bin/sh", "-c", ":")) : false;
  }

  /**
   * The words that run a program in these, and in the `kinds` of namespace that one of `nest` has. With a file that
   * lists the `granted` sockets, it runs under the socket guard.
   */
  enterWords(kinds: readonly string[], nested?: Holder, granted?: string): string[] {
    const enter = [this.programs.nsenter, "-t", String(nested?.firstPid ?? this.holder.pid)];
    const guard = granted && this.guard ? [...this.guard, granted, ...enter] : [];
    return [...enter, "-U", "-i", "--preserve-credentials", ...guard, ...kinds];
  }

  /** Holds the further namespaces that these words of bubblewrap's make. */
  nest(words: readonly string[]): Promise<Holder> {
    const telling = ["/bin/sh", "-c", 'exec "$@" 3>&1', "sh", this.programs.bwrap, "--info-fd", "3"];
    return Holder.start([...this.enterWords(["-n"]), ...telling, ...words]);
  }
}
