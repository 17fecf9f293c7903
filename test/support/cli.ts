import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { endAfterTest, scratchFolder, scratchSimulator, SYSTEM_ENV } from "./scratch";

let built: string | undefined;

/** A package folder with a fresh build of the source in its dist/, made once for all tests. */
export function builtPackage() {
  if (built) return built;
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "pair-package-"));
  process.once("exit", () => fs.rmSync(folder, { recursive: true, force: true }));
  const dist = path.join(folder, "dist");
  const shared = process.env.REASONIX_PAIR_BUILD;
  if (shared) fs.cpSync(path.join(shared, "dist"), dist, { recursive: true });
  else execFileSync(process.execPath, ["esbuild.mjs"], { env: { ...process.env, REASONIX_PAIR_DIST: dist } });
  fs.copyFileSync("package.json", path.join(folder, "package.json"));
  fs.cpSync("media/l10n", path.join(folder, "media/l10n"), { recursive: true });
  return (built = folder);
}

/** The built CLI in a scratch project and home, against the simulator. */
export async function scratchCli({ files, homeFiles, packageFolder, ...simulator }: Record<string, unknown> = {}) {
  const sim = await scratchSimulator(simulator);
  const root = scratchFolder(files);
  const user = scratchFolder(
    Object.fromEntries(Object.entries(homeFiles ?? {}).map(([name, text]) => [`.reasonix/${name}`, text])),
  );

  const folder = packageFolder ?? builtPackage();

  function spawnIn(command, args, env = {}) {
    const child = spawn(command, args, {
      cwd: root,
      env: {
        ...SYSTEM_ENV,
        HOME: user,
        USERPROFILE: user,
        NODE_COMPILE_CACHE: `${folder}/compiled`,
        ...sim.env,
        ...env,
      },
    });
    endAfterTest(child);
    const seen = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (seen[name] += text));
    const ended = once(child, "close").then(([status]) => ({ ...seen, status }));
    async function printed(pattern) {
      while (!pattern.test(seen.stdout)) {
        const closed = await Promise.race([once(child.stdout, "data").then(() => false), ended]);
        if (closed && !pattern.test(seen.stdout))
          throw new Error(`It ended without ${pattern}:\n${seen.stdout}${seen.stderr}`);
      }
    }
    return { child, seen, ended, printed };
  }

  const script = path.join(folder, "dist/cli.js");
  const start = (args, env?) => spawnIn(process.execPath, [script, ...args], env);
  return {
    sim,
    root,
    script,
    home: path.join(user, ".reasonix"),
    spawnIn,
    start,
    read: (name) => fs.readFileSync(path.resolve(root, name), "utf8"),
    run(args, lines: string[] = [], env?) {
      const running = start(args, env);
      running.child.stdin.on("error", () => {}).end(lines.map((line) => `${line}\n`).join(""));
      return running.ended;
    },
  };
}
