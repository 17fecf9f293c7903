// Runs a program under bubblewrap, on a root folder that holds only what a stage gives it.
import fs from "node:fs";
import path from "node:path";
import { followChild, type ChildOptions, type Ending } from "../../workspace/processes/child";
import { MASK } from "../../workspace/secrets/mask";
import { RunnerError } from "../runner";
import { diagnose, THIS_MACHINE, unknownProblem } from "./failure";
import type { Namespaces } from "./namespaces";
import { systemCallFilter } from "./seccomp";
import type { Stage } from "./stage";
import { isFolder, isWithin, look, namesIn, realPathIfPresent, textOf } from "./trees";

const CREDENTIALS_IN_HOME = [
  ...[".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".oci", ".password-store", ".pki", ".vault-token"],
  ...[".netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".git-credentials", ".Xauthority", ".mozilla"],
  ...[".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".terraform.d/credentials.tfrc.json"],
  ...[".cache/huggingface/token", ".local/share/keyrings", ".local/share/kwalletd", ".bash_history", ".zsh_history"],
  ...[".reasonix", ".claude", ".claude.json", ".codex", ".vscode-server/data", ".local/share/code-server/User"],
];
const CREDENTIALS_IN_CONFIG = [
  ...["gh", "hub", "glab-cli", "gcloud", "doctl", "op", "rclone", "sops", "git/credentials", "github-copilot"],
  ...["containers/auth.json", "google-chrome", "chromium", "BraveSoftware", "microsoft-edge", "Code", "code-server"],
];
const START_UP_FILES = [
  ...[".bashrc", ".bash_profile", ".bash_login", ".bash_aliases", ".profile", ".zshrc", ".zshenv", ".zprofile"],
  ...[".config/fish/config.fish", ".config/fish/fish_variables", "/etc/environment"],
];
const SERVICE_TOKEN = /(^|_)(TOKEN|API_KEY|SECRET_ACCESS_KEY)$/i;
const SHORTEST_TOKEN = 16;

/** The shell's start-up files that hold our key, by real path, each with its text as a command may see it. */
export function redactedFiles(home: string | undefined, redact: (text: string) => string): Map<string, string> {
  const files = home ? START_UP_FILES.flatMap((name) => realPathIfPresent(path.resolve(home, name)) ?? []) : [];
  return new Map(
    files.flatMap((file) => {
      const text = textOf(file);
      if (redact(text) === text) return [];
      // A plain word in the key's place keeps the file valid, however it was quoted.
      const plain = text.replace(/[^\s"'=:;]+/g, (word) => (redact(word) === word ? word : "masked"));
      return [[file, redact(plain)] as const];
    }),
  );
}

/** Without the network a service's token opens nothing. It stays set, since programs check for that as they start. */
function maskTokens(env: Record<string, string>): Record<string, string> {
  const isToken = (name: string, value: string): boolean => SERVICE_TOKEN.test(name) && value.length >= SHORTEST_TOKEN;
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, isToken(name, value) ? MASK : value]));
}

/** The real paths of all that exists and that no command may read. */
export function hiddenPaths(given: readonly string[], env: Record<string, string>): string[] {
  const under = (folder: string | undefined, names: readonly string[]): string[] =>
    folder ? names.map((name) => path.join(folder, name)) : [];
  const files = [
    ...given,
    ...under(env.HOME, CREDENTIALS_IN_HOME),
    ...under(env.HOME && path.join(env.HOME, ".config"), CREDENTIALS_IN_CONFIG),
    ...under(env.XDG_CONFIG_HOME, CREDENTIALS_IN_CONFIG),
    // Root reads these without any capability.
    ...(process.getuid?.() === 0 ? ["/etc/shadow", "/etc/ssh", "/etc/ssl/private"] : []),
  ];
  return [...new Set(files.flatMap((file) => (fs.existsSync(file) ? (realPathIfPresent(file) ?? []) : [])))];
}

export interface Confinement {
  network: boolean;
  hidden: readonly string[];
  /** Hidden paths, or paths within them, that this command may read. */
  revealed: readonly string[];
  /** Files that are shown with this text. */
  redacted: ReadonlyMap<string, string>;
}

type Mount = readonly [at: string, ...words: string[]];

const readOnly = (source: string, at: string): Mount => [at, "--ro-bind-try", source, at];

function showPlain(file: string): Mount {
  return look(file)?.isSymbolicLink() ? [file, "--symlink", fs.readlinkSync(file), file] : readOnly(file, file);
}

/** Of /run, where services listen, only the name server's address and the ways to programs are shown. */
function runFolder(env: Record<string, string>): Mount[] {
  const links = namesIn("/run")
    .map((name) => `/run/${name}`)
    .filter((file) => look(file)?.isSymbolicLink());
  const isOwn = (file = ""): boolean => isWithin("/run", file) && !links.some((link) => isWithin(link, file));
  const resolver = realPathIfPresent("/etc/resolv.conf") ?? "";
  const programs = [...new Set(env.PATH?.split(":"))].filter(isOwn).flatMap((folder): Mount[] => {
    const real = realPathIfPresent(folder);
    return real && real !== folder ? [[folder, "--symlink", real, folder]] : [];
  });
  const runtime = env.XDG_RUNTIME_DIR ?? "";
  return [
    ["/run", "--tmpfs", "/run"],
    ...links.map(showPlain),
    ...programs,
    ...(isOwn(resolver) ? [readOnly(resolver, resolver)] : []),
    ...(isOwn(runtime) ? [[runtime, "--dir", runtime] as const] : []),
  ];
}

/** The sockets in folders that have no overlay. */
function exposedSockets({ plain, layout }: Stage): string[] {
  const bound = fs.readFileSync("/proc/net/unix", "utf8").match(/(?<= )\/.*/g) ?? [];
  const isExposed = (file: string): boolean => plain.some((folder) => isWithin(folder, file));
  return [...new Set([...bound, ...layout.mounts])]
    .filter((file) => isExposed(file) && look(file)?.isSocket())
    .flatMap((file) => realPathIfPresent(file) ?? [])
    .filter(isExposed);
}

function mountWords(stage: Stage, env: Record<string, string>, { hidden, revealed, redacted }: Confinement): string[] {
  let standIns = 0;
  const showAs = (file: string, text: string): Mount => {
    const standIn = path.join(stage.folder, `stand-in-${++standIns}`);
    fs.writeFileSync(standIn, text);
    return readOnly(standIn, file);
  };
  const blank = (file: string): Mount => {
    // npm still has to find its registry.
    const lines = path.basename(file) === ".npmrc" ? textOf(file).match(/^[\w@:-]*registry *=[^@?\n]*$/gm) : [];
    return showAs(file, lines?.map((line) => `${line}\n`).join("") ?? "");
  };
  const zones = stage.layout.zones.map(({ folder }) => folder);
  // What lies in a hidden folder is shown only when it is, or lies in, a zone of its own there.
  const isCovered = (file: string, by: string): boolean =>
    isWithin(by, file) && !zones.some((zone) => zone !== by && isWithin(by, zone) && isWithin(zone, file));
  const masks = hidden.filter((file) => !revealed.includes(file));
  const isOpened = (file: string, by: string): boolean =>
    revealed.some((shown) => isWithin(by, shown) && isWithin(shown, file));
  const outermost = masks.filter(
    (file) => !masks.some((by) => by !== file && isCovered(file, by) && !isOpened(file, by)),
  );
  const folders = outermost.filter(isFolder);
  const isShown = (file: string): boolean => !masks.some((by) => isCovered(file, by));
  const mounts: Mount[] = [
    ["/proc", "--proc", "/proc"],
    ["/dev", "--dev", "/dev"],
    ...runFolder(env),
    ...stage.plain.filter(isShown).map(showPlain),
    ...stage.pieces
      .filter(({ folder }) => isShown(folder))
      .map(({ folder, zone }): Mount => [folder, zone ? "--bind" : "--ro-bind", stage.source(folder), folder]),
    ...folders.map((folder): Mount => [folder, "--tmpfs", folder]),
    ...[...outermost.filter((file) => !folders.includes(file)), ...exposedSockets(stage).filter(isShown)].map(blank),
    ...[...redacted].filter(([file]) => isShown(file)).map(([file, text]) => showAs(file, text)),
    ...revealed.map((file) => readOnly(isFolder(file) ? stage.source(file) : file, file)),
  ];
  return [
    ...mounts.sort(([a], [b]) => a.length - b.length).flatMap(([, ...words]) => words),
    ...[...folders, "/"].flatMap((folder) => ["--remount-ro", folder]),
  ];
}

// The first process of the command's own process namespace. When it ends, the kernel ends all the others, and only then
// does bubblewrap return. It writes STARTED once the confinement stands, and LEFTOVERS if anything outlives the command.
const STARTED = "\u0001";
const LEFTOVERS = Buffer.from("\u0001left\u0001");
const INIT = `printf '\\001' >&2; cd -- "$0" || exit; (exec "$@"); code=$?
kill -0 -1 2>&- && for p in /proc/[0-9]*; do [ $p != /proc/1 ] && [ -e $p/exe ] && printf '\\001left\\001' >&2 && break; done
exit $code`;

export type Program = Pick<ChildOptions, "file" | "args" | "cwd" | "env" | "signal" | "timeoutMs" | "onData">;

export async function runConfined(
  namespaces: Namespaces,
  stage: Stage,
  program: Program,
  confinement: Confinement,
): Promise<Ending> {
  const filter = systemCallFilter(confinement.network);
  const filterFile = path.join(stage.folder, "filter");
  fs.writeFileSync(filterFile, filter ?? "");
  const words = [
    ...namespaces.enter(stage.holder, confinement.network),
    namespaces.programs.bwrap,
    ...["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"],
    ...["--uid", String(process.getuid?.()), "--gid", String(process.getgid?.()), "--cap-drop", "ALL"],
    ...["--die-with-parent", "--new-session", "--as-pid-1", ...(filter ? ["--seccomp", "9"] : [])],
    ...mountWords(stage, program.env, confinement),
    // Each overlay looks like another disk, where git would stop looking for its repository.
    ...["--setenv", "GIT_DISCOVERY_ACROSS_FILESYSTEM", "1"],
    ...["/bin/sh", "-c", INIT, program.cwd, program.file, ...program.args],
  ];

  let started = false;
  let endedLeftovers = false;
  let complaints = "";
  const onData = (bytes: Buffer, stream: "stdout" | "stderr"): void => {
    if (stream === "stderr" && !started) {
      const at = bytes.indexOf(STARTED);
      started = at >= 0;
      if (!started) return void (complaints += bytes.toString());
      bytes = bytes.subarray(at + 1);
    }
    if (stream === "stderr" && bytes.subarray(-LEFTOVERS.length).equals(LEFTOVERS)) {
      endedLeftovers = true;
      bytes = bytes.subarray(0, -LEFTOVERS.length);
    }
    if (bytes.length > 0) program.onData(bytes, stream);
  };
  const { signal, timeoutMs } = program;
  const env = confinement.network ? program.env : maskTokens(program.env);
  if (signal?.aborted) return { kind: "stopped" };
  const child = namespaces.shells.launch({ words, cwd: "/", env, reads: { 0: "/dev/null", 9: filterFile } });
  // bubblewrap dies with this process, so the watcher that other children need would only cost time.
  const ending = await followChild(child, { file: "/bin/sh", cwd: "/", signal, timeoutMs, onData, brief: true });
  if (ending.kind !== "exit") return ending;
  if (started) return { ...ending, endedLeftovers };
  // Docker covers parts of /proc, and the kernel then refuses a new one. bubblewrap tells that only in words.
  const isProc = complaints.includes("/proc");
  throw new RunnerError(isProc ? diagnose("confine", complaints, THIS_MACHINE) : unknownProblem(complaints.trim()));
}
