// npm run test:host -- [FILE_FILTER...] [--grep TITLE] [--bail] [--verbose]
// Runs test/host/*.test.ts inside a real extension host, with the extension loaded, a copy of test/sample-project open
// and a scratch home. A test shares the extension's process, so it can start a simulator and put `sim.env` into
// `process.env`. `--verbose` also shows the host's console.
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { downloadAndUnzipVSCode, runTests } from "@vscode/test-electron";
import { build } from "esbuild";
import { buildExtension } from "./build.mjs";
import { NO_KEYCHAIN, profileArguments, scratchProfile } from "./profile.mjs";
import { command, follow, ROOT, testFiles, until } from "./system.mjs";
import { startVsCode } from "./vscode.mjs";

const SUITE_TIMEOUT_MS = 15 * 60_000;

/** The tests go inside the extension's folder, where `require("vscode")` gives them the extension's own API. */
async function bundleTests(files, extension) {
  const outdir = path.join(extension, "host-tests");
  await build({
    entryPoints: files,
    outdir,
    bundle: true,
    platform: "node",
    target: "node20",
    packages: "external",
    supported: { "dynamic-import": false },
    sourcemap: "inline",
    logLevel: "error",
  });
  const suite = path.join(outdir, "suite.js");
  fs.copyFileSync(path.join(ROOT, "test/harness/host-suite.cjs"), suite);
  fs.copyFileSync(path.join(ROOT, "test/harness/keep-going.cjs"), path.join(outdir, "keep-going.cjs"));
  return { suite, bundles: files.map((file) => path.join(outdir, `${path.basename(file, ".ts")}.js`)) };
}

/** On a Mac the library names the program Electron, which newer releases call Code. */
async function download(version) {
  const program = await downloadAndUnzipVSCode({ version });
  return fs.existsSync(program) ? program : path.join(path.dirname(program), "Code");
}

async function findDesktop() {
  if (process.env.VSCODE_EXECUTABLE) return process.env.VSCODE_EXECUTABLE;
  const version = process.env.REASONIX_PAIR_VSCODE_VERSION;
  if (version) return download(version);
  if (process.platform === "linux" && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY) {
    return void console.log("There is no display for a desktop VS Code, so the host is code-server.");
  }
  try {
    return await download("stable");
  } catch (error) {
    console.log(`A desktop VS Code cannot be downloaded (${error.message}), so the host is code-server.`);
  }
}

function runOnDesktop(vscodeExecutablePath, paths, env) {
  const profile = scratchProfile({ env });
  const removed = Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined]));
  return runTests({
    ...paths,
    vscodeExecutablePath,
    extensionTestsEnv: { ...removed, ...profile.env },
    launchArgs: [profile.project, ...profileArguments(profile.base), ...NO_KEYCHAIN],
  }).catch(() => 1);
}

async function runOnServer(paths, env, verbose) {
  const remote = ([key, file]) => [key, `vscode-remote://${pathToFileURL(file).pathname}`];
  let status;
  const code = await startVsCode({
    vsix: null,
    // As users have it, since the language tools must not take the syntax server's answers for the project's.
    settings: { "typescript.tsserver.useSyntaxServer": "auto" },
    env,
    payload: Object.fromEntries(Object.entries(paths).map(remote)),
    async beforeLoad(page) {
      await page.exposeFunction("codeAutomationExit", (value) => void (status = value));
      await page.exposeFunction("codeAutomationLog", (_level, parts) => void (verbose && console.log(...parts)));
    },
  });
  try {
    await until("the host suite to end", () => status !== undefined, SUITE_TIMEOUT_MS);
    return status;
  } finally {
    await code.stop();
  }
}

command(async () => {
  const options = { grep: { type: "string" }, bail: { type: "boolean" }, verbose: { type: "boolean" } };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const files = testFiles("test/host", positionals);
  const extension = await buildExtension();
  const { suite, bundles } = await bundleTests(files, extension);
  const paths = { extensionDevelopmentPath: extension, extensionTestsPath: suite };
  const report = path.join(extension, "report.txt");
  const env = { REASONIX_PAIR_HOST_RUN: JSON.stringify({ ...values, files: bundles, report }) };

  const desktop = await findDesktop();
  const stopFollowing = follow(report);
  try {
    return await (desktop ? runOnDesktop(desktop, paths, env) : runOnServer(paths, env, values.verbose));
  } finally {
    stopFollowing();
  }
});
