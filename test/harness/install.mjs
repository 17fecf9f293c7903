// Runs before `npm ci`, so it imports only Node's own modules.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { installByApt } from "./packages.mjs";
import { attempt, npm, onPath, ROOT, run, TOOLS, WINDOWS } from "./system.mjs";

const CODE_SERVER_VERSION = "4.114.0";
const CODE_SERVER = path.join(TOOLS, "code-server");
const BROWSERS = path.join(TOOLS, "browsers");

/** Runs `npm ci` unless it already ran for this package-lock.json. */
export async function ensurePackages() {
  const stamp = path.join(ROOT, "node_modules/.lock-hash");
  const hash = createHash("sha256")
    .update(fs.readFileSync(path.join(ROOT, "package-lock.json")))
    .digest("hex");
  if (fs.existsSync(stamp) && fs.readFileSync(stamp, "utf8") === hash) return;
  const installed = fs.existsSync(path.dirname(stamp)) && !fs.existsSync(stamp);
  if (!installed || (await attempt(...npm("ls", "--depth=0"), { quiet: true })).status !== 0) {
    console.log("Installing packages with npm ci.");
    await run(...npm("ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"));
  }
  fs.writeFileSync(stamp, hash);
}

/** The program and first arguments that run code-server. */
function findCodeServer() {
  const named = process.env.CODE_SERVER;
  const launcher = named ? (onPath(named) ?? named) : path.join(CODE_SERVER, "bin/code-server");
  if (!fs.existsSync(launcher)) return named ? [named] : undefined;
  // conda-forge's launcher takes any node from PATH and splits arguments at spaces, so its entry is run directly.
  const prefix = path.resolve(fs.realpathSync(launcher), "../..");
  const conda = ["bin/node", "share/code-server/out/node/entry.js"].map((name) => path.join(prefix, name));
  return conda.every(fs.existsSync) ? conda : [launcher];
}

async function installRelease() {
  const system = { linux: "linux", darwin: "macos" }[process.platform];
  const cpu = { x64: "amd64", arm64: "arm64" }[process.arch];
  if (!system || !cpu) throw new Error(`it has no build for ${process.platform} on ${process.arch}`);
  const name = `code-server-${CODE_SERVER_VERSION}-${system}-${cpu}`;
  const url = `https://github.com/coder/code-server/releases/download/v${CODE_SERVER_VERSION}/${name}.tar.gz`;
  const response = await fetch(url).catch((error) => ({ status: error.cause?.code ?? error.message }));
  if (!response.ok) throw new Error(`${url} gave ${response.status}`);
  const archive = path.join(TOOLS, `${name}.tar.gz`);
  await fs.promises.writeFile(archive, response.body);
  await run("tar", ["-xzf", archive, "-C", TOOLS]);
  fs.renameSync(path.join(TOOLS, name), CODE_SERVER);
  fs.rmSync(archive);
}

export async function ensureCodeServer() {
  if (findCodeServer()) return findCodeServer();
  console.log("Installing code-server into .tools/code-server.");
  fs.mkdirSync(TOOLS, { recursive: true });
  const micromamba = onPath("micromamba");
  try {
    if (!micromamba || WINDOWS) await installRelease();
    else await run(micromamba, ["create", "-qy", "-p", CODE_SERVER, "-c", "conda-forge", "code-server>=4.100"]);
  } catch (error) {
    fs.rmSync(CODE_SERVER, { recursive: true, force: true });
    throw new Error(`Cannot install code-server: ${error.message}\nInstall it and set CODE_SERVER to its path.`, {
      cause: error,
    });
  }
  return findCodeServer();
}

async function findChromium() {
  if (process.env.CHROMIUM) return process.env.CHROMIUM;
  const found = [
    ...["chromium", "chromium-browser", "google-chrome"].map(onPath),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
  ].find((file) => file && fs.existsSync(file));
  if (found || !fs.existsSync(BROWSERS)) return found;
  const locate = "require('playwright-core').chromium.executablePath()";
  const env = { ...process.env, PLAYWRIGHT_BROWSERS_PATH: BROWSERS };
  const downloaded = (await run(process.execPath, ["-p", locate], { env, quiet: true })).trim();
  return fs.existsSync(downloaded) ? downloaded : undefined;
}

async function installChromium() {
  if (process.getuid?.() === 0 && (await installByApt("chromium")) && (await findChromium())) return;
  const playwright = path.join(ROOT, "node_modules/playwright-core/cli.js");
  const env = { ...process.env, PLAYWRIGHT_BROWSERS_PATH: BROWSERS };
  await attempt(process.execPath, [playwright, "install", "--no-shell", "chromium"], { env });
}

export async function ensureChromium() {
  if (!(await findChromium())) {
    console.log("Installing Chromium.");
    await installChromium();
  }
  const chromium = await findChromium();
  if (!chromium) throw new Error("Cannot install Chromium. Install it or Chrome, or set CHROMIUM to its path.");
  return chromium;
}
