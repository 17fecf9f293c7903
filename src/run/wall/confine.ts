// Runs programs under bubblewrap. Building its mounts takes longer than most commands do, so the next confinement is
// built while one runs, with a shell in it that waits to be told what to become.
import { spawn, type ChildProcess } from "node:child_process";
import fs from "node:fs";
import type { Writable } from "node:stream";
import { followChild, type ChildOptions, type Ending } from "../../workspace/processes/child";
import { openPipe, type Pipe } from "../../workspace/processes/pipes";
import { quoted } from "../../workspace/processes/shells";
import { NoSuchFolder, RunnerError } from "../runner";
import { diagnose, THIS_MACHINE, unknownProblem } from "./failure";
import { maskTokens } from "./hidden";
import type { Mounts } from "./mounts";
import { setHeld } from "./namespaces";
import { mountWords, type Confinement } from "./root-folder";
import { systemCallFilter } from "./seccomp";

export type Program = Omit<ChildOptions, "brief" | "leftoversUntil" | "realPipes">;

const EXPORTABLE = /^[A-Za-z_]\w*$/;
const PROXY = /^(https?|ftp|all)_proxy$/i;

// The shell is the first process of the command's own process namespace. When it ends, the kernel ends all the others,
// and only then does bubblewrap return. It marks on stderr how the start went, and whether anything outlives the command.
const [STARTED, NO_FOLDER] = [1, 2];
const LEFTOVERS = Buffer.from("\u0001left\u0001");
const AFTERWARDS = `code=$?; kill -0 -1 2>&- && for p in /proc/[0-9]*; do
[ $p != /proc/1 ] && [ -e $p/exe ] && printf '\\001left\\001' >&2 && break; done; exit $code`;

function scriptFor({ file, args, cwd, input }: Program, env: [string, string][]): string {
  const exports = env.map(([name, value]) => `command export${quoted([`${name}=${value}`], "bash")} 2>&-; `);
  const program = `exec${quoted([file, ...args], "bash")} ${input === undefined ? "</dev/null" : "<&4"} 4<&-`;
  const enter = `cd --${quoted([cwd], "bash")} 2>&- || { printf '\\00${NO_FOLDER}' >&2; exit; }`;
  return `{ (${exports.join("")}${enter}; printf '\\00${STARTED}' >&2; ${program}); ${AFTERWARDS}; }\n`;
}

function environmentOf({ env }: Program, network: boolean): [string, string][] {
  // Each overlay looks like another disk, where git would stop looking for its repository.
  const all = { ...env, GIT_DISCOVERY_ACROSS_FILESYSTEM: "1" };
  if (network) return Object.entries(all);
  // No proxy can be reached, and one that is set would stand between a command and the chat's own servers.
  return Object.entries({ ...maskTokens(all), no_proxy: "*", NO_PROXY: "*" }).filter(([name]) => !PROXY.test(name));
}

interface Waiting {
  child: ChildProcess;
  output: Record<"stdout" | "stderr", Pipe["reader"]>;
}

export class Wall {
  private spare: { key: string; waiting: Promise<Waiting> } | undefined;
  private readonly leaving = new Set<Promise<unknown>>();

  constructor(readonly mounts: Mounts) {}

  /** With `isUsual`, the next program is expected to be confined in the same way. */
  async run(program: Program, confinement: Confinement, isUsual: boolean): Promise<Ending> {
    const { signal, timeoutMs, maxBytes, input } = program;
    const env = environmentOf(program, confinement.network);
    const unexportable = Object.fromEntries(env.filter(([name]) => !EXPORTABLE.test(name)));
    const words = this.wordsFor(program, confinement);
    const key = JSON.stringify([words, unexportable]);
    const start = (): Promise<Waiting> => this.start(words, unexportable, confinement.network);
    const spare = this.spare?.key === key ? this.spare.waiting : undefined;
    if (spare) this.spare = undefined;
    let waiting = await spare?.catch(() => undefined);
    if (waiting?.child.exitCode !== null || waiting.child.signalCode) waiting = await start();
    const { child, output } = waiting;
    setHeld(child, true, Object.values(output));
    child.stdin?.write(
      scriptFor(
        program,
        env.filter(([name]) => EXPORTABLE.test(name)),
      ),
    );
    (child.stdio[4] as Writable | undefined)?.on("error", () => {}).end(input);
    if (isUsual && this.spare?.key !== key) {
      this.dropSpare();
      this.spare = { key, waiting: start() };
      this.spare.waiting.catch(() => {});
    }

    let mark: number | undefined;
    let endedLeftovers = false;
    let complaints = "";
    const onData = (bytes: Buffer, stream: "stdout" | "stderr"): void => {
      if (stream === "stderr" && !mark) {
        const at = bytes.findIndex((byte) => byte === STARTED || byte === NO_FOLDER);
        if (at < 0) return void (complaints += bytes.toString());
        [mark, bytes] = [bytes[at], bytes.subarray(at + 1)];
      }
      if (stream === "stderr" && bytes.subarray(-LEFTOVERS.length).equals(LEFTOVERS)) {
        endedLeftovers = true;
        bytes = bytes.subarray(0, -LEFTOVERS.length);
      }
      if (bytes.length > 0) program.onData(bytes, stream);
    };
    const stop = new AbortController();
    // bubblewrap dies with this process, so the watcher that other children need would only cost time.
    const options = { file: "bwrap", cwd: "/", timeoutMs, maxBytes, onData, brief: true };
    const followed = followChild(child, { ...options, signal: signal?.aborted ? stop.signal : signal }, output);
    stop.abort();
    const ending = await followed;
    if (ending.kind !== "exit") return ending;
    if (mark === STARTED) return { ...ending, endedLeftovers };
    if (mark === NO_FOLDER) throw new NoSuchFolder(program.cwd);
    // Docker covers parts of /proc, and the kernel then refuses a new one. bubblewrap tells that only in words.
    const isProc = complaints.includes("/proc");
    throw new RunnerError(isProc ? diagnose("confine", complaints, THIS_MACHINE) : unknownProblem(complaints.trim()));
  }

  async dispose(): Promise<void> {
    this.dropSpare();
    await Promise.all(this.leaving);
    await this.mounts.unmount();
  }

  private wordsFor({ env }: Program, confinement: Confinement): string[] {
    return [
      ...this.mounts.enterWords(confinement.network),
      this.mounts.programs.bwrap,
      ...["--unshare-user", "--unshare-pid", "--unshare-uts", "--unshare-cgroup-try"],
      ...["--uid", String(process.getuid?.()), "--gid", String(process.getgid?.()), "--cap-drop", "ALL"],
      ...["--die-with-parent", "--new-session", "--as-pid-1"],
      ...(systemCallFilter(confinement.network) ? ["--seccomp", "3"] : []),
      ...mountWords(this.mounts, env, confinement),
      "/bin/sh",
    ];
  }

  private async start([file = "", ...args]: string[], env: NodeJS.ProcessEnv, network: boolean): Promise<Waiting> {
    const [stdout, stderr] = (await this.mounts.newPipes()).map((name) => {
      const pipe = openPipe(name);
      fs.unlinkSync(name);
      return pipe;
    }) as [Pipe, Pipe];
    const filter = fs.openSync(this.mounts.fileWith(systemCallFilter(network) ?? ""), "r");
    try {
      const stdio = ["pipe", stdout.writer, stderr.writer, filter, "pipe"] as const;
      const child = spawn(file, args, { cwd: "/", env, detached: true, stdio: [...stdio] });
      child.on("error", () => {}).stdin?.on("error", () => {});
      const output = { stdout: stdout.reader, stderr: stderr.reader };
      setHeld(child, false, Object.values(output));
      return { child, output };
    } finally {
      for (const descriptor of [stdout.writer, stderr.writer, filter]) fs.closeSync(descriptor);
    }
  }

  private dropSpare(): void {
    const left: Promise<unknown> = Promise.resolve(this.spare?.waiting)
      .then(async (waiting) => {
        if (waiting?.child.exitCode !== null || waiting.child.signalCode) return;
        setHeld(waiting.child, true, Object.values(waiting.output));
        await followChild(waiting.child, { file: "bwrap", cwd: "/", brief: true, onData() {} }, waiting.output);
      })
      .catch(() => {})
      .then(() => this.leaving.delete(left));
    this.leaving.add(left);
    this.spare = undefined;
  }
}
