// Programs from Debian and conda-forge. Runs before `npm ci`, so it imports only Node's own modules.
import fs from "node:fs";
import path from "node:path";
import { attempt, onPath, run, TOOLS } from "./system.mjs";

/** False without apt, or without the right to use it unasked. */
export async function installByApt(...names) {
  const apt = onPath("apt-get");
  const sudo = process.getuid?.() === 0 ? [] : [onPath("sudo"), "-n"];
  if (!apt || sudo.includes(undefined)) return false;
  console.log(`Installing ${names.join(", ")} with apt-get.`);
  const asRoot = async (...words) => {
    const [program, ...args] = [...sudo, apt, "-qq", "-o", "DPkg::Lock::Timeout=600", ...words];
    const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
    return (await attempt(program, args, { env, quiet: true })).status === 0;
  };
  const install = () => asRoot("install", "-y", "--no-install-recommends", ...names);
  return (await install()) || ((await asRoot("update")) && install());
}

/** The folder `.tools/NAME`, which `fill` makes once. One whose making was cut short is made again. */
export async function toolFolder(name, fill) {
  const folder = path.join(TOOLS, name);
  const stamp = path.join(folder, ".complete");
  if (fs.existsSync(stamp)) return folder;
  console.log(`Installing .tools/${name}.`);
  fs.rmSync(folder, { recursive: true, force: true });
  fs.mkdirSync(TOOLS, { recursive: true });
  await fill(folder);
  fs.writeFileSync(stamp, "");
  return folder;
}

export function fromCondaForge(name, ...args) {
  return toolFolder(name, (folder) => {
    const micromamba = onPath("micromamba");
    if (!micromamba) throw new Error(`${name} comes from conda-forge, which needs micromamba on PATH.`);
    return run(micromamba, ["create", "-qy", "-p", folder, "-c", "conda-forge", ...args], { quiet: true });
  });
}

function appendToPath(folder) {
  process.env.PATH = [process.env.PATH, folder].join(path.delimiter);
}

/** On Linux, makes sure that bubblewrap is on this process's PATH, and so on that of what it starts. */
export async function ensureBubblewrap() {
  if (process.platform !== "linux" || onPath("bwrap")) return;
  if (!fs.existsSync(path.join(TOOLS, "bubblewrap")) && (await installByApt("bubblewrap"))) return;
  if (!onPath("micromamba")) {
    throw new Error("The tests need bubblewrap. Install it with your package manager: sudo apt install bubblewrap");
  }
  appendToPath(path.join(await fromCondaForge("bubblewrap", "bubblewrap"), "bin"));
}

/** The same for PowerShell, zsh and socat. Where one cannot be had, its tests say that they are skipped. */
export async function ensureShells() {
  if (process.platform !== "linux") return;
  // For the tests of access lists and of a disk that ignores case, which are skipped without them.
  const forRoot = { setfacl: "acl", setfattr: "attr", "mkfs.exfat": "exfatprogs", "mount.exfat-fuse": "exfat-fuse" };
  const wanted = Object.entries({ zsh: "zsh", socat: "socat", ...(process.getuid?.() === 0 && forRoot) });
  const missing = wanted.flatMap(([program, name]) => (onPath(program) ? [] : name));
  if (missing.length > 0) await installByApt(...missing);
  if (onPath("pwsh") || !onPath("micromamba") || process.arch !== "x64") return;
  appendToPath(path.join(await fromCondaForge("powershell", "powershell=7"), "bin"));
}
