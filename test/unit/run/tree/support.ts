import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { removeFolder } from "../../../../src/run/files";
import { TreeRunner } from "../../../../src/run/tree/runner";
import { findProgram } from "../../../../src/workspace/processes/shells";
import { whyNoSandbox } from "../../../support/machine";
import { COPY } from "../../../support/pairings";
import { afterTest, scratchFolder, writeFiles } from "../../../support/scratch";

export function describeOnLinux(title, body, needsOverlay = !COPY) {
  const why = COPY?.name !== "none" && whyNoSandbox(needsOverlay);
  if (why) describe.skip(`${title} (skipped: ${why})`, body);
  else describe(title, body);
}

/** A test that is skipped where one of the tools is absent. */
export function itWith(tools, title, body) {
  const absent = tools.find((tool) => !findProgram(tool, process.env));
  if (absent) it.skip(`${title} (skipped: ${absent} is not installed)`, body);
  else it(title, body);
}

export const file = (text, mode = 0o644) => ({ kind: "file", bytes: Buffer.from(text), mode });

function describeState(state) {
  if (state?.kind === "link") return `-> ${state.target}`;
  if (state?.kind !== "file") return state?.kind;
  return state.bytes.toString("latin1") + (state.mode === 0o644 ? "" : ` (${state.mode.toString(8)})`);
}

/** Every path under a folder, with what stands there. */
export function snapshot(folder, name = "") {
  return Object.fromEntries(
    fs.readdirSync(path.join(folder, name), { withFileTypes: true }).flatMap((entry) => {
      const child = path.join(name, entry.name);
      const full = path.join(folder, child);
      if (entry.isDirectory()) return [[child, "folder"], ...Object.entries(snapshot(folder, child))];
      if (entry.isSymbolicLink()) return [[child, `-> ${fs.readlinkSync(full)}`]];
      return [[child, describeState(file(fs.readFileSync(full), fs.statSync(full).mode & 0o777))]];
    }),
  );
}

/** A project in a scratch home, and a sandbox whose changes join a layer, as a proposal's would. */
export function project(files = {}, arrange = (_folders) => ({})) {
  const umask = process.umask(0o022);
  afterTest(() => process.umask(umask));
  const base = scratchFolder();
  afterTest(() => removeFolder(base));
  const home = path.join(base, "home");
  const top = path.join(home, "my, project:1");
  fs.mkdirSync(top, { recursive: true });
  writeFiles(top, files);
  writeFiles(home, { ".gitconfig": "[user]\nname=Test\nemail=test@example.invalid\n[init]\ndefaultBranch=main\n" });
  const env = { PATH: process.env.PATH!, HOME: home, LC_ALL: "C" };
  const real = (script, cwd = top) =>
    execFileSync("/bin/sh", ["-ec", script], { cwd, env, encoding: "utf8", stdio: "pipe" });
  const options = {
    roots: [top],
    stateFolder: path.join(home, ".reasonix/pair/sandbox"),
    hidden: [],
    copy: () => COPY,
    env,
    ...arrange({ base, home, top, real }),
  };
  const [root] = options.roots;
  const layer = new Map();
  const git = { pending: [] };
  let isUsed = false;
  const markUsed = () => [isUsed, (isUsed = true)][0];
  const chat = { file: path.join(base, "chat.jsonl"), hasPending: () => layer.size + git.pending.length > 0, markUsed };
  /** Another runner of the same chat, as after a reload or in a second process. */
  const reopen = () => {
    const runner = new TreeRunner({ chat, ...options });
    afterTest(() => runner.dispose());
    return runner;
  };
  const sandbox = reopen();
  const take = async (result) => {
    for (const change of result.changes) layer.set(change.file, change.after);
    git.pending = result.git ?? git.pending;
  };

  function start(script, more = {}) {
    let output = "";
    let heard = () => {};
    const onData = (bytes) => {
      output += bytes;
      heard();
    };
    const { runner = sandbox, file: program = "/bin/sh", cwd = root, ...rest } = more;
    const command = { file: program, args: ["-c", script], cwd, env: { ...env, ...more.env } };
    let settle;
    const taken = new Promise((resolve) => (settle = resolve));
    const given = { onData, git: git.pending, taken, onChanges: take, ...rest };
    const done = runner.run(command, new Map(layer), given).then((result) => {
      void take(result);
      settle();
      const changed = result.changes.map(({ file, before, after }) => [
        path.relative(root, file),
        [describeState(before), describeState(after)],
      ]);
      const left = result.leftOut.map(({ file, ...rest }) => ({ name: path.relative(root, file), ...rest }));
      return { ...result, output, code: result.ending.code, changed: Object.fromEntries(changed), left };
    });
    const prints = (text) =>
      new Promise<string>((resolve, reject) => {
        (heard = () => void (output.includes(text) && resolve(output)))();
        done.then(() => reject(new Error(`It ended without printing ${text}: ${output}`)), reject);
      });
    return { done, prints };
  }
  const run = (script, more = {}) => start(script, more).done;
  const ok = async (script, more = {}) => {
    const result = await run(script, more);
    assert.equal(result.code, 0, result.output);
    return result;
  };
  const says = async (script, more = {}) => (await ok(script, more)).output.trim();
  const at = (name) => path.join(root, name);
  const edit = (name, text) => layer.set(at(name), typeof text === "string" ? file(text) : text);
  return {
    base,
    home,
    top,
    root,
    env,
    options,
    sandbox,
    chat,
    reopen,
    layer,
    git,
    real,
    start,
    run,
    ok,
    says,
    at,
    edit,
  };
}

/** Makes a folder one that a tree borrows, with a file that takes no room. */
export function tooLargeToCopy(folder) {
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(path.join(folder, "large"), "");
  fs.truncateSync(path.join(folder, "large"), 65 * 2 ** 20);
}

/** Without the copies that wait for their next use. */
export const treesOf = ({ options }) =>
  fs.readdirSync(options.stateFolder).filter((name) => !name.startsWith("spare-"));

export const COMMIT_ALL = "git init -q && git add -A && git commit -qm first";

/** A script for `sh` that runs JavaScript. */
export const node = (code) => `'${process.execPath}' -e '${code}'`;

/** The processes, in any namespace, whose command line holds a word that the test made up. */
export function processesWith(word) {
  return fs.readdirSync("/proc").filter((pid) => {
    try {
      return /^\d+$/.test(pid) && fs.readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(word);
    } catch {
      return false;
    }
  });
}

/** Runs driver.ts in a process of its own, after `setUp` has run in new user and mount namespaces if it is given. */
export function drive(plan, setUp?) {
  const driver = [process.execPath, "--import", "tsx", path.join(__dirname, "driver.ts"), JSON.stringify(plan)];
  const [program, ...args] = setUp ? ["unshare", "-Urm", "sh", "-ec", `${setUp}; exec "$@"`, "sh", ...driver] : driver;
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "inherit"] });
  let output = "";
  child.stdout.on("data", (bytes) => (output += bytes));
  const closed = new Promise((resolve) => child.once("close", resolve));
  afterTest(() => (child.kill("SIGKILL"), closed));
  return { child, closed, report: () => closed.then(() => JSON.parse(output.trim().split("\n").at(-1)!)) };
}
