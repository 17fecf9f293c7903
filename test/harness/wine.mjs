// Node for Windows, under Wine.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { fromCondaForge, installByApt, toolFolder } from "./packages.mjs";
import { atExit, follow, onPath, ROOT, scratchEnvironment, scratchFolder } from "./system.mjs";

export const CAN_RUN_WINE = process.platform === "linux" && process.arch === "x64";
const WINE_DIED = -1;

/** Debian keeps the 64-bit build off PATH. */
function findWine() {
  if (fs.existsSync("/usr/lib/wine/wine64")) return ["/usr/lib/wine/wine64", "/usr/lib/wine/wineserver"];
  const programs = [onPath("wine64") ?? onPath("wine"), onPath("wineserver")];
  return programs.includes(undefined) ? undefined : programs;
}

/** Wine shows the whole file system as drive Z. */
export const windowsPath = (file) => `Z:${file.replaceAll("/", "\\")}`;

/** Where Wine's server dies, a program loses its first thread, and the others wait for ever. This ends such a one. */
async function statusOf(child) {
  let [looksHeadless, isStranded] = [0, false];
  const watch = setInterval(() => {
    looksHeadless = /\) Z /.test(fs.readFileSync(`/proc/${child.pid}/stat`, "utf8")) ? looksHeadless + 1 : 0;
    if (looksHeadless > 2) isStranded = child.kill("SIGKILL");
  }, 2000);
  const [status] = await once(child, "exit").finally(() => clearInterval(watch));
  return isStranded ? WINE_DIED : (status ?? 1);
}

/** Runs a Windows program in a prefix, and then ends all that is left in that prefix. */
async function runIn(prefix, args, { cwd, env } = {}) {
  const [wine, server] = findWine();
  const { folder: home, remove } = scratchFolder("pair-wine-home");
  const wineEnv = {
    ...scratchEnvironment(home),
    LC_ALL: "C.UTF-8",
    WINEPREFIX: prefix,
    WINEDEBUG: "-all",
    // No download of Mono or Gecko, and no entry in the user's menus.
    WINEDLLOVERRIDES: "mscoree,mshtml,winemenubuilder.exe=",
    DISPLAY: "",
    NO_COLOR: "1",
    ...env,
  };
  const end = atExit(() => ["-k", "-w"].forEach((flag) => spawnSync(server, [flag], { env: wineEnv })));
  // Node cannot use a Unix pipe as a Windows one, so the output goes through a file.
  const log = path.join(home, "output");
  const stopFollowing = follow(log);
  const output = fs.openSync(log, "a");
  const status = await statusOf(spawn(wine, args, { cwd, env: wineEnv, stdio: ["ignore", output, output] }));
  end();
  fs.closeSync(output);
  stopFollowing();
  remove();
  return status;
}

/** Gives the folder of node.exe, and a prefix for each run to start from. */
export async function ensureWine() {
  if (!CAN_RUN_WINE) throw new Error("The Windows tests run on Windows, or under Wine on Linux x64.");
  if (!findWine()) await installByApt("wine64");
  if (!findWine()) throw new Error("The Windows tests need Wine. Install it: sudo apt install wine64");
  const node = await fromCondaForge("node-windows", "--platform", "win-64", "--no-deps", "nodejs=22");
  const template = await toolFolder("wine", async (prefix) => {
    const version = ["reg", "add", "HKCU\\Software\\Wine", "/v", "Version", "/d", "win10", "/f"];
    if ((await runIn(prefix, version)) !== 0) throw new Error("Wine cannot make its prefix.");
  });
  return { node, template };
}

/** A prefix of its own, so that runs cannot end one another. It links to the 700 MB of Windows' own files. */
function scratchPrefix(template) {
  const { folder } = scratchFolder("pair-wine");
  const system = path.join("drive_c", "windows");
  const filter = (file) => file !== path.join(template, system) && !fs.lstatSync(file).isSymbolicLink();
  fs.cpSync(template, folder, { recursive: true, filter });
  fs.symlinkSync(path.join(template, system), path.join(folder, system));
  fs.symlinkSync("../drive_c", path.join(folder, "dosdevices/c:"));
  fs.symlinkSync("/", path.join(folder, "dosdevices/z:"));
  // Or else a newer Wine would update the shared files.
  fs.writeFileSync(path.join(folder, ".update-timestamp"), "disable\n");
  return folder;
}

/** Shows the output, and resolves to the exit status. */
export async function runWindowsNode(args, options) {
  const status = await runInNewPrefix(args, options);
  if (status !== WINE_DIED) return status;
  console.log("Wine itself has died, so this starts again.");
  return runInNewPrefix(args, options);
}

async function runInNewPrefix(args, { cwd, env }) {
  const { node, template } = await ensureWine();
  const prefix = scratchPrefix(template);
  fs.copyFileSync(path.join(ROOT, "test/harness/wine-gaps.cjs"), path.join(prefix, "drive_c/wine.cjs"));
  const wineEnv = { NODE_OPTIONS: "--require C:/wine.cjs", WINEPATH: windowsPath(node), ...env };
  return runIn(prefix, [path.join(node, "node.exe"), ...args], { cwd, env: wineEnv });
}
