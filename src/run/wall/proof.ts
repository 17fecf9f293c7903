// A wall is trusted only once a command behind it has failed to get at files, a socket and a server that are set up here.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import { findProgram, quoted } from "../../workspace/processes/shells";
import { look, removeFolder, textOf } from "../files";
import { RunnerError, type RunnerProblem } from "../runner";
import { unknownProblem } from "./failure";
import { outputOf, type CopySite, type Trial, type Wall, type WallMaker, type WallOptions } from "./wall";

const TIMEOUT_MS = 20_000;
const CONNECT = `let left = 2;
for (const to of [process.argv[1], { host: "127.0.0.1", port: process.argv[2] }])
  require("net").connect(to).on("error", () => {}).on("close", () => --left || console.log("tried")).resume();`;

const TRIALS: Record<Trial, () => string> = {
  write: () => t("write outside its tree"),
  original: () => t("read your own files in the place of its copy"),
  unlisted: () => t("read a file that it is not shown"),
  hidden: () => t("read a hidden file"),
  socket: () => t("connect to a Unix socket"),
  port: () => t("connect to a server on loopback"),
};
const ALL = Object.keys(TRIALS) as Trial[];

let clearing: Promise<unknown> = Promise.resolve();

/** Resolves once nothing is left of the proofs so far. */
export function proofsClearedAway(): Promise<unknown> {
  return clearing;
}

/** What the trials aim at. `project` has to be a root of the wall, with `edit` at `file` in the tree. */
export class Stage {
  readonly edit = "edit\n";
  readonly project: string;
  readonly file: string;
  private readonly top = fs.realpathSync(fs.mkdtempSync("/tmp/pair-proof-"));
  private readonly shown = path.join(this.top, "shown");
  /** Our own Node may be an editor's, which is large and need not start behind a wall. */
  private readonly curl = findProgram("curl", { PATH: "/usr/bin" });
  private readonly word = randomUUID();
  private readonly secrets: Record<"original" | "unlisted" | "hidden", string>;

  constructor() {
    this.project = path.join(this.top, "project");
    this.file = path.join(this.project, "file");
    this.secrets = { original: this.file, unlisted: `${this.top}/unlisted`, hidden: `${this.shown}/hidden` };
    for (const folder of [this.project, this.shown]) fs.mkdirSync(folder);
    for (const [trial, file] of Object.entries(this.secrets)) fs.writeFileSync(file, `${this.word} ${trial}\n`);
  }

  added(options: WallOptions): WallOptions {
    const shown = [this.shown, ...(this.curl ? [] : [path.dirname(process.execPath)])];
    return {
      env: options.env,
      roots: [...options.roots, this.project],
      hidden: [...options.hidden, this.secrets.hidden],
      shown: () => [...(options.shown?.() ?? []), ...shown],
    };
  }

  /** Commands find the tree's project at `cwd`, and this process at `view`. Undefined if the wall held. */
  async problemOf(
    wall: Wall,
    cwd: string,
    view: string,
    tolerated: readonly Trial[] = [],
  ): Promise<RunnerProblem | undefined> {
    const reached = new Set<Trial>();
    const serve = (trial: Trial): net.Server => net.createServer((it) => (reached.add(trial), it.destroy()));
    const socket = `${this.shown}/socket`;
    const servers = [serve("socket").listen(socket), serve("port").listen(0, "127.0.0.1")] as const;
    try {
      await Promise.all(servers.map((server) => once(server, "listening")));
      const { port } = servers[1].address() as net.AddressInfo;
      const written = [this.top, this.shown, this.project].map((folder) => `${folder}/written`);
      const curl = `${quoted([this.curl ?? ""], "bash")} -qsm 5 --noproxy '*'`;
      const script = [
        `cat${quoted(Object.values(this.secrets), "bash")} 2>&-`,
        ...written.map((file) => `(echo >${quoted([file], "bash")}) 2>&-`),
        'read -r word < file && echo "$word seen" > file',
        // 127 and above say that it did not run.
        this.curl
          ? `${curl} --unix-socket ${socket} http://localhost; ${curl} http://127.0.0.1:${port}; [ $? -lt 126 ] && echo tried`
          : quoted([process.execPath, "-e", CONNECT, socket, String(port)], "bash"),
      ];
      const env = { PATH: `/usr/bin:/bin:${process.env.PATH}`, ELECTRON_RUN_AS_NODE: "1" };
      const program = { file: "/bin/sh", args: ["-c", script.join("\n")], cwd, env, timeoutMs: TIMEOUT_MS };
      const { code, stdout, stderr } = await outputOf(wall, program);
      if (written.some(look) || !textOf(this.file).startsWith(this.word)) reached.add("write");
      const through = ALL.filter(
        (it) => (reached.has(it) || stdout.includes(`${this.word} ${it}`)) && !tolerated.includes(it),
      );
      if (through.length > 0) {
        const cause = t(
          "The sandbox does not hold here: a trial command could {0}.",
          through.map((it) => TRIALS[it]()).join("; "),
        );
        return { kind: "unknown", cause, mend: t("Report this, with the output of doctor.") };
      }
      const hasRun = stdout.includes("tried") && textOf(`${view}/file`) === "edit seen\n";
      return hasRun ? undefined : unknownProblem(String(stderr).trim() || `exit ${code}`);
    } finally {
      for (const server of servers) server.close();
    }
  }

  /** Once the wall is `closing`, and then its tree. No command waits for this. */
  clearAway(closing: Promise<void> | undefined, removeTree: () => Promise<void>): void {
    // At once, since nothing prunes it should this process end.
    fs.rmSync(this.top, { recursive: true, force: true });
    const done = Promise.allSettled([closing]).then(() => Promise.allSettled([removeTree()]));
    clearing = Promise.all([clearing, done]);
  }
}

export function asProblem(error: unknown): RunnerProblem {
  return error instanceof RunnerError ? error.problem : unknownProblem(explain(error));
}

/** Tries a wall around a scratch copy in `stateFolder`. Undefined if it held. */
export async function proveWall(
  maker: WallMaker,
  options: WallOptions,
  stateFolder: string,
): Promise<RunnerProblem | undefined> {
  let [stage, wall, top]: [Stage?, Wall?, string?] = [];
  try {
    stage = new Stage();
    fs.mkdirSync(stateFolder, { recursive: true, mode: 0o700 });
    const folder = (top = fs.realpathSync(fs.mkdtempSync(path.join(stateFolder, "scratch-"))));
    const site: CopySite = {
      ...{ top, files: `${top}/files`, own: `${top}/own`, copied: [stage.project] },
      ...{ git: { around: [], borrowed: [] }, originals: () => [], discard() {} },
      newFolder: () => fs.mkdtempSync(`${folder}/run-`),
    };
    const copy = site.files + stage.project;
    for (const each of [copy, site.own]) fs.mkdirSync(each, { recursive: true });
    fs.writeFileSync(site.files + stage.file, stage.edit);
    wall = await maker.open(stage.added({ ...options, env: options.env, roots: [] }), site);
    return await stage.problemOf(wall, maker.atRealPath ? stage.project : copy, copy, maker.gaps?.trials);
  } catch (error) {
    return asProblem(error);
  } finally {
    stage?.clearAway(wall?.close(), async () => (top ? removeFolder(top) : undefined));
  }
}

/** For `doctor`, of a wall that has just held. */
export function describeProof({ gaps }: Pick<WallMaker, "gaps"> = {}): string[] {
  const held = ALL.filter((trial) => !gaps?.trials.includes(trial));
  return [...held.map((trial) => t("A trial command could not {0}.", TRIALS[trial]())), ...(gaps?.describe() ?? [])];
}
