// Runs programs under bubblewrap. The next confinement is built while one runs.
import type { ChildOptions, Ending } from "../../workspace/processes/child";
import { quoted } from "../../workspace/processes/shells";
import { NoSuchFolder, RunnerError } from "../runner";
import { diagnose, THIS_MACHINE, unknownProblem } from "./failure";
import { maskTokens } from "./hidden";
import { Launcher, type Watching } from "./launcher";
import type { Mounts } from "./mounts";
import { mountWords, type Confinement } from "./root-folder";
import { systemCallFilter } from "./seccomp";

export type Program = Watching & Pick<ChildOptions, "file" | "args" | "cwd" | "env">;

const MOST_IDLE = 4;
const EXPORTABLE = /^[A-Za-z_]\w*$/;
const PROXY = /^(https?|ftp|all)_proxy$/i;

// The shell marks on stderr how the start went, and whether anything outlives the command.
const [STARTED, NO_FOLDER] = [1, 2];
const LEFTOVERS = Buffer.from("\u0001left\u0001");
const AFTERWARDS = `code=$?; kill -0 -1 2>&- && for p in /proc/[0-9]*; do
[ $p != /proc/1 ] && [ -e $p/exe ] && printf '\\001left\\001' >&2 && break; done; exit $code`;

function scriptFor({ file, args, cwd, input }: Program, env: [string, string][]): string {
  const exports = env.map(([name, value]) => `command export${quoted([`${name}=${value}`], "bash")} 2>&-; `);
  const program = `exec${quoted([file, ...args], "bash")} ${input === undefined ? "</dev/null" : "<&4"} 4<&-`;
  const enter = `cd --${quoted([cwd], "bash")} 2>&- || { printf '\\00${NO_FOLDER}' >&2; exit; }`;
  return `{ (unset LC_ALL LIBMOUNT_FORCE_MOUNT2; ${exports.join("")}${enter}; printf '\\00${STARTED}' >&2; ${program}); ${AFTERWARDS}; }\n`;
}

function environmentOf({ env }: Program, network: boolean): [string, string][] {
  // Each overlay looks like another disk, where git would stop looking for its repository.
  const all = { ...env, GIT_DISCOVERY_ACROSS_FILESYSTEM: "1" };
  if (network) return Object.entries(all);
  // No proxy can be reached, and one that is set would stand between a command and the chat's own servers.
  return Object.entries({ ...maskTokens(all), no_proxy: "*", NO_PROXY: "*" }).filter(([name]) => !PROXY.test(name));
}

export class Wall {
  /** Each with the network and the unexportable variables that it was started for. */
  private readonly idle = new Map<Launcher, string>();
  private spare: Promise<unknown> | undefined;

  constructor(readonly mounts: Mounts) {}

  /** With `isUsual`, the next program is expected to be confined in the same way. */
  async run(program: Program, confinement: Confinement, isUsual: boolean): Promise<Ending> {
    const { network } = confinement;
    const env = environmentOf(program, network);
    const unexportable = Object.fromEntries(env.filter(([name]) => !EXPORTABLE.test(name)));
    const kind = JSON.stringify([network, unexportable]);
    const words = this.wordsFor(program, confinement);
    const ready = async (): Promise<Launcher> => {
      const fitting = [...this.idle].filter(([it, its]) => its === kind && it.isAlive).map(([it]) => it);
      let launcher = fitting.find(({ key }) => key === words.join("\0")) ?? fitting[0];
      if (launcher) this.idle.delete(launcher);
      else launcher = await Launcher.start(this.mounts, network, unexportable);
      if (launcher.key === words.join("\0")) return launcher;
      await launcher.run("exit\n", { onData() {} });
      launcher.prepare(words, this.mounts.fileWith(systemCallFilter(network) ?? ""));
      return launcher;
    };
    await this.spare;
    const launcher = await ready();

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
    const running = launcher.run(
      scriptFor(
        program,
        env.filter(([name]) => EXPORTABLE.test(name)),
      ),
      { ...program, onData },
    );
    if (isUsual)
      this.spare = Promise.all([this.spare, ready().then((next) => this.idle.set(next, kind))]).then(
        () => {},
        () => {},
      );
    const ending = await running;
    if (launcher.isAlive && this.idle.size < MOST_IDLE) this.idle.set(launcher, kind);
    else await launcher.dispose();
    if (ending.kind !== "exit") return ending;
    if (mark === STARTED) return { ...ending, endedLeftovers };
    if (mark === NO_FOLDER) throw new NoSuchFolder(program.cwd);
    // Docker covers parts of /proc, and the kernel then refuses a new one. bubblewrap tells that only in words.
    const isProc = complaints.includes("/proc");
    throw new RunnerError(isProc ? diagnose("confine", complaints, THIS_MACHINE) : unknownProblem(complaints.trim()));
  }

  async dispose(): Promise<void> {
    await this.spare;
    await Promise.all([...this.idle.keys()].map((launcher) => launcher.dispose()));
    await this.mounts.unmount();
  }

  private wordsFor({ env }: Program, confinement: Confinement): string[] {
    return [
      this.mounts.programs.bwrap,
      ...["--unshare-user", "--unshare-pid", "--unshare-uts", "--unshare-cgroup-try"],
      ...["--uid", String(process.getuid?.()), "--gid", String(process.getgid?.()), "--cap-drop", "ALL"],
      ...["--die-with-parent", "--new-session", "--as-pid-1", "--info-fd", "5"],
      ...(systemCallFilter(confinement.network) ? ["--seccomp", "3"] : []),
      ...mountWords(this.mounts, env, confinement),
      "/bin/sh",
    ];
  }
}
