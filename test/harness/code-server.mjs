import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { packageExtension } from "./build.mjs";
import { ensureCodeServer } from "./install.mjs";
import { profileArguments, scratchProfile } from "./profile.mjs";
import { atExit, run, TOOLS, until } from "./system.mjs";

const OFFLINE = ["--disable-telemetry", "--disable-update-check"];

/** What starts code-server with the profile in `base`. */
async function launcher({ base, env, password }) {
  const [program, ...entry] = await ensureCodeServer();
  const config = path.join(base, "code-server.yaml");
  fs.writeFileSync(config, password ? `auth: password\npassword: "${password}"\n` : "auth: none\n", { mode: 0o600 });
  const common = [...entry, "--config", config, ...profileArguments(base)];
  // VSCODE_CLI stops VS Code from replacing this environment with a login shell's.
  const serverEnv = {
    ...env,
    EXTENSIONS_GALLERY: "{}",
    VSCODE_CLI: "1",
    NODE_COMPILE_CACHE: path.join(TOOLS, "compiled"),
  };
  for (const name of ["PORT", "PASSWORD", "HASHED_PASSWORD", "CODE_SERVER_HOST", "VSCODE_IPC_HOOK_CLI"]) {
    delete serverEnv[name];
  }
  const install = (vsix) =>
    run(program, [...common, "--install-extension", vsix, "--force"], { env: serverEnv, quiet: true });
  return { program, common, serverEnv, install };
}

/** Installs the packaged extension once, for this process and its children to copy, which saves each start seconds. */
export async function preinstallExtension() {
  if (process.env.REASONIX_PAIR_INSTALLED) return;
  const { base, env } = scratchProfile({ files: {} });
  await (await launcher({ base, env })).install(await packageExtension());
  process.env.REASONIX_PAIR_INSTALLED = path.join(base, "extensions");
}

/** Serves the profile in `base` on loopback. Without a password, anyone on this machine can connect. */
export async function serveVsCode({ base, env, vsix, password, port = 0, trusted = true, forwardsPorts = false }) {
  const { program, common, serverEnv, install } = await launcher({ base, env, password });
  const installed = process.env.REASONIX_PAIR_INSTALLED;
  if (installed && vsix === (await packageExtension()))
    fs.cpSync(installed, path.join(base, "extensions"), { recursive: true });
  else if (vsix) await install(vsix);

  const flags = [...OFFLINE, "--bind-addr", `127.0.0.1:${port}`, ...(trusted ? ["--disable-workspace-trust"] : [])];
  if (!forwardsPorts) flags.push("--disable-proxy");
  const server = spawn(program, [...common, ...flags], {
    env: serverEnv,
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  let log = "";
  for (const stream of [server.stdout, server.stderr]) stream.on("data", (text) => (log += text));
  const ended = new Promise((resolve) => server.once("exit", resolve));
  const signalGroup = (signal) => {
    try {
      process.kill(-Number(server.pid), signal);
    } catch {
      // The group has already ended.
    }
  };
  const kill = atExit(() => signalGroup("SIGKILL"));

  const url = await until("code-server to listen", () => {
    if (server.exitCode !== null) throw new Error(`code-server ended:\n${log}`);
    return /listening on (http:\/\/127\.0\.0\.1:\d+)\//.exec(log)?.[1];
  });
  return {
    url,
    ended,
    log: () => log,
    async stop() {
      kill();
      await ended;
    },
  };
}
