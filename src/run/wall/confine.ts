// Runs programs under bubblewrap. The next confinement is built while the model thinks.
import { quoted } from "../../workspace/processes/shells";
import { look } from "../files";
import { NoSuchFolder, RunnerError } from "../runner";
import { limitsFor } from "./ceilings";
import { unknownProblem } from "./failure";
import { withoutWaysOut } from "./hidden";
import { Launcher, type Design } from "./launcher";
import type { Mounts } from "./mounts";
import { mountWords, type Confinement } from "./root-folder";
import { systemCallFilter } from "./seccomp";
import type { Outcome, Program } from "./wall";

const MOST_IDLE = 4;
const EXPORTABLE = /^[A-Za-z_]\w*$/;
/** The bytes by which the confined shell tells on stderr how the start went. */
const [STARTED, NO_FOLDER] = [1, 2];

function scriptFor({ file, args, cwd, input }: Program, env: [string, string][], limits: string): string {
  const steps = [
    limits,
    "unset LC_ALL LIBMOUNT_FORCE_MOUNT2",
    ...env
      .filter(([name]) => EXPORTABLE.test(name))
      .map(([name, value]) => `command export${quoted([`${name}=${value}`], "bash")} 2>&-`),
    `cd --${quoted([cwd], "bash")} 2>&- || { printf '\\00${NO_FOLDER}' >&2; exit; }`,
    `printf '\\00${STARTED}' >&2`,
    `exec${quoted([file, ...args], "bash")} ${input === undefined ? "</dev/null" : "<&4"} 4<&-`,
  ];
  return `{ ${steps.join("; ")}; }\n`;
}

function environmentOf({ env }: Program, network: boolean): [string, string][] {
  // Each overlay looks like another disk, where git would stop looking for its repository.
  const all = { ...env, GIT_DISCOVERY_ACROSS_FILESYSTEM: "1" };
  return Object.entries(network ? all : withoutWaysOut(all));
}

/** All that a confinement is built from. */
interface Plan extends Design {
  network: boolean;
  unexportable: Record<string, string>;
  /** Both of those, which a launcher is started for. */
  kind: string;
}

const kindOf = (network: boolean, unexportable: object): string => JSON.stringify([network, unexportable]);

export class Confiner<M extends Mounts> {
  private readonly idle = new Map<Launcher, Plan["kind"]>();
  /** How the next program is expected to be confined. */
  private usual: { launcher: Launcher; plan: Plan } | undefined;
  /** The start of a launcher ahead of any program. */
  private first: Promise<void> | undefined;

  constructor(readonly mounts: M) {}

  /** With `isUsual`, the next program is expected to be confined in the same way. */
  async run(program: Program, confinement: Confinement, isUsual: boolean): Promise<Omit<Outcome, "isKeptFrom">> {
    const { network, ceilings } = confinement;
    const env = environmentOf(program, network);
    await this.mounts.makePlacesFor(confinement.revealed);
    const plan = this.planFor(env, confinement, await this.mounts.namespaces.canGuardSockets());
    const launcher = await this.launcherFor(plan);

    let mark: number | undefined;
    let complaints = "";
    const onData = (bytes: Buffer, stream: "stdout" | "stderr"): void => {
      if (stream === "stderr" && !mark) {
        const at = bytes.findIndex((byte) => byte === STARTED || byte === NO_FOLDER);
        if (at < 0) return void (complaints += bytes.toString());
        [mark, bytes] = [bytes[at], bytes.subarray(at + 1)];
      }
      if (bytes.length > 0) program.onData(bytes, stream);
    };
    const notes: string[] = [];
    const ending = await launcher.run(
      scriptFor(program, env, limitsFor(this.mounts.folder, ceilings)),
      { ...program, onData },
      { ceilings, end: (why) => void notes.push(`it was ended ${why}`) },
    );
    if (launcher.isAlive && this.idle.size < MOST_IDLE) this.idle.set(launcher, plan.kind);
    else await launcher.dispose();
    if (isUsual) this.usual = { launcher, plan };
    if (ending.kind !== "exit" || mark === STARTED) return { ending, notes };
    throw mark === NO_FOLDER ? new NoSuchFolder(program.cwd) : new RunnerError(unknownProblem(complaints.trim()));
  }

  getReady(): void {
    const { launcher, plan } = this.usual ?? {};
    this.first ??= Launcher.start(this.mounts, false, {}).then(
      (started) => void this.idle.set(started, kindOf(false, {})),
      () => {},
    );
    try {
      if (plan && launcher?.isFree && this.idle.has(launcher)) launcher.prepare(plan);
    } catch {
      // The next command meets the failure itself.
    }
  }

  async dispose(): Promise<void> {
    this.usual = undefined;
    await (this.first ??= Promise.resolve());
    await Promise.all([...this.idle.keys()].map((launcher) => launcher.dispose()));
    await this.mounts.unmount();
  }

  private planFor(env: [string, string][], confinement: Confinement, isGuarded: boolean): Plan {
    const { network, hidden, redacted, revealed, binds = [] } = confinement;
    const filter = systemCallFilter(network, isGuarded);
    if (!filter) throw new RunnerError(unknownProblem(`no system call filter for ${process.arch}`));
    const unexportable = Object.fromEntries(env.filter(([name]) => !EXPORTABLE.test(name)));
    const words = [
      ...["--unshare-user", "--unshare-cgroup-try", "--die-with-parent", "--new-session"],
      ...["--uid", String(process.getuid?.()), "--gid", String(process.getgid?.()), "--cap-drop", "ALL"],
      ...["--seccomp", "3"],
      ...mountWords(this.mounts, Object.fromEntries(env), confinement),
    ];
    const mounted = [...this.mounts.plain, ...hidden, ...redacted.keys(), ...revealed].map(look);
    return {
      ...{ network, unexportable, kind: kindOf(network, unexportable), words: `${words.join("\0")}\0` },
      filter,
      granted: binds.map(([source]) => source),
      files: mounted.map((it) => `${it?.ino} ${it?.isDirectory() ? it.birthtimeMs : it?.ctimeMs}`).join(),
    };
  }

  /** One in which this confinement waits. */
  private async launcherFor(plan: Plan): Promise<Launcher> {
    const { network, unexportable, kind } = plan;
    await (this.first ??= Promise.resolve());
    const fitting = [...this.idle.keys()].filter((it) => this.idle.get(it) === kind && it.isAlive);
    let launcher = fitting.find((it) => it.isWaitingWith(plan)) ?? fitting[0];
    if (launcher) this.idle.delete(launcher);
    else launcher = await Launcher.start(this.mounts, network, unexportable);
    if (launcher.isWaitingWith(plan)) return launcher;
    await launcher.clear();
    launcher.prepare(plan);
    return launcher;
  }
}
