// npm start [-- FOLDER] [--port N] [--server]
// Opens the extension in the user's own VS Code, or else in code-server. Without DEEPSEEK_API_KEY it is a scripted demo.
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";
import { packageExtension } from "./build.mjs";
import { serveVsCode } from "./code-server.mjs";
import { ensurePackages } from "./install.mjs";
import { NO_KEYCHAIN, profileArguments, QUIET_SETTINGS, SAMPLE_PROJECT, scratchProfile } from "./profile.mjs";
import { attempt, command, npm, onPath, ROOT, run, TOOLS, writeFiles } from "./system.mjs";

async function demoSession() {
  const { require } = await import("tsx/cjs/api");
  const { startDemo, DEMO_PROMPT } = require("./demo.ts", import.meta.url);
  const simulator = await startDemo();
  const profile = scratchProfile({ env: { ...simulator.env, REASONIX_PAIR_DEMO: "1" } });
  return {
    ...profile,
    demo: true,
    advice: `SCRIPTED DEMO: DEEPSEEK_API_KEY is not set, so a simulator answers, in a copy of a sample project.
Click the Reasonix icon in the activity bar, and type: ${DEMO_PROMPT}`,
  };
}

function realSession(folder) {
  const base = path.join(TOOLS, "profile");
  if (!fs.existsSync(base)) writeFiles(base, { "data/User/settings.json": JSON.stringify(QUIET_SETTINGS, null, 2) });
  const project = folder ?? path.join(base, "sample-project");
  if (!folder && !fs.existsSync(project)) fs.cpSync(SAMPLE_PROJECT, project, { recursive: true });
  return { base, project, env: process.env, advice: `Using DEEPSEEK_API_KEY in ${project}.` };
}

/** A Mac has no `code` on PATH until the user puts it there. */
function findDesktop() {
  const inApp = "Applications/Visual Studio Code.app/Contents/Resources/app/bin/code";
  return onPath("code") ?? ["/", os.homedir()].map((top) => path.join(top, inApp)).find(fs.existsSync);
}

async function openDesktop(code, { base, project, env, demo, advice }) {
  await run(...npm("run", "build"), { quiet: true });
  // The simulator lives in this process, so the demo waits for its window to close.
  const demoFlags = demo ? [...profileArguments(base), ...NO_KEYCHAIN, "--disable-workspace-trust", "--wait"] : [];
  console.log(`\n${advice}`);
  const args = ["--new-window", `--extensionDevelopmentPath=${ROOT}`, ...demoFlags, project];
  return (await attempt(code, args, { env })).status;
}

async function openServer({ base, project, env, demo, advice }, port) {
  const password = randomBytes(12).toString("hex");
  const vsix = await packageExtension();
  const server = await serveVsCode({ base, env, vsix, password, port, trusted: Boolean(demo) });
  const query = new URLSearchParams({ folder: project });
  console.log(`
Open      ${server.url}/?${query}
Password  ${password}

${advice}
Press Ctrl+C to stop.`);
  await server.ended;
  throw new Error(`code-server ended:\n${server.log()}`);
}

command(async () => {
  const options = { port: { type: "string" }, server: { type: "boolean" } };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const folder = positionals[0] && path.resolve(process.env.INIT_CWD ?? ".", positionals[0]);
  const key = process.env.DEEPSEEK_API_KEY;
  if (folder && !key) throw new Error("Set DEEPSEEK_API_KEY to open a folder of your own. The demo has its own.");
  if (folder && !fs.existsSync(folder)) throw new Error(`There is no folder ${folder}.`);

  await ensurePackages();
  console.log("Building the extension.");
  const session = key ? realSession(folder) : await demoSession();
  // The `code` of a remote window's terminal only forwards files to that window, and cannot load an extension.
  const code = values.server || process.env.VSCODE_IPC_HOOK_CLI ? undefined : findDesktop();
  return code ? openDesktop(code, session) : openServer(session, values.port);
});
