/**
 * Drives real VS Code (code-server in headless Chromium) with the packaged extension, a scratch home and a scratch
 * project. Run the tests that use it with `npm run test:browser -- [FILE_FILTER...] [--grep TITLE]`.
 *
 *   const sim = await startSimulator();
 *   const code = await startVsCode({ env: sim.env });      // a copy of test/sample-project, in code.folder
 *   const panel = await code.openPanel();                  // a Playwright Frame; code.page is the workbench
 *   await panel.locator("textarea").fill("Hello");
 *   await until("the cost", async () => (await code.statusBar()).some((text) => text.includes("$")));
 *   await code.screenshot("hello");                        // out/screenshots/hello.png
 *   await code.stop();
 */
import fs from "node:fs";
import path from "node:path";
import { chromium } from "playwright-core";
import { packageExtension } from "./build.mjs";
import { serveVsCode } from "./code-server.mjs";
import { ensureChromium } from "./install.mjs";
import { scratchProfile } from "./profile.mjs";
import { ROOT, until } from "./system.mjs";

export { until };

/** For each kind of theme: its name, and the class that it puts on the workbench. */
const THEMES = {
  dark: ["Dark Modern", "vs-dark"],
  light: ["Light Modern", "vs"],
  highContrast: ["Default High Contrast", "hc-black"],
  highContrastLight: ["Default High Contrast Light", "hc-light"],
};
const BROWSER_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE preview.localhost",
];
/** All that moves is drawn in software, and takes processor time from the tests. So does a second TypeScript server. */
const FRUGAL = {
  "editor.cursorBlinking": "solid",
  "editor.minimap.enabled": false,
  "typescript.tsserver.useSyntaxServer": "never",
  "window.dialogStyle": "custom",
  "workbench.reduceMotion": "on",
};
const TIMEOUT_MS = 90_000;

const { keybindings } = JSON.parse(fs.readFileSync(path.join(ROOT, "package.json"), "utf8")).contributes;
const spelled = (keys) =>
  keys
    .replace("ctrl", "control")
    .replace("cmd", "meta")
    .replace(/\b\w/g, (it) => it.toUpperCase());
const MAC_KEYS = new Map([
  ...keybindings.filter(({ mac }) => mac).map(({ key, mac }) => [spelled(key), spelled(mac)]),
  ["Control+End", "Meta+ArrowDown"],
]);

const appears = (locator, timeout) =>
  locator.waitFor({ timeout }).then(
    () => true,
    () => false,
  );

async function isShownWebview(frame, selector) {
  try {
    const inner = await frame.frameElement();
    if ((await inner.getAttribute("id")) !== "active-frame") return false;
    const outer = await frame.parentFrame().frameElement();
    return (await outer.isVisible()) && (await frame.locator(selector).count()) > 0;
  } catch {
    // The top frame has no element, and a webview can be replaced at any moment.
    return false;
  }
}

export class Workbench {
  constructor(page) {
    this.page = page;
  }

  async ready() {
    await this.page.locator(".monaco-workbench .statusbar-item").first().waitFor();
  }

  /** Presses keys as Linux and Windows have them, or on a Mac those that do the same. */
  press(keys) {
    const onMac = MAC_KEYS.get(keys) ?? keys.replace("Control", "Meta");
    return this.page.keyboard.press(process.platform === "darwin" ? onMac : keys);
  }

  /** Reloads the window, which starts a new extension host. Frames from before are gone. */
  async reload() {
    await Promise.all([this.page.waitForEvent("load"), this.command("Developer: Reload Window")]);
    await this.ready();
  }

  /** The frame of the visible webview that holds `selector`. */
  webview(selector = "body > *") {
    return until(`a webview with ${selector}`, async () => {
      for (const frame of this.page.frames()) if (await isShownWebview(frame, selector)) return frame;
    });
  }

  /** Shows the Reasonix sidebar and gives its frame, once that holds `selector`. */
  async openPanel(selector = "textarea, input, vscode-text-field") {
    const tab = this.page.locator(".activitybar").getByRole("tab", { name: /Reasonix/ });
    if ((await tab.getAttribute("aria-expanded")) !== "true") await tab.click();
    return this.webview(selector);
  }

  /** Runs a command from the palette by its whole label, "Category: Title". */
  command(label) {
    return this.quickOpen(`>${label}`, label);
  }

  /** Opens a file of the project by its path, and waits for its tab. */
  async openFile(file) {
    const name = path.basename(file);
    await this.quickOpen(file, name);
    await this.page.locator(".tab.active", { hasText: name }).first().waitFor();
  }

  async quickOpen(typed, label) {
    const input = this.page.locator(".quick-input-box input");
    const row = this.page.locator(".quick-input-list .label-name").getByText(label, { exact: true }).first();
    // A palette that is already open does not list commands registered later, so each try opens it anew.
    await until(`"${label}" in the palette`, async () => {
      await this.page.keyboard.press("F1");
      try {
        await input.fill(typed, { timeout: 3000 });
        await row.click({ timeout: 5000 });
        return true;
      } catch {
        if (await appears(input, 100)) await input.press("Escape", { timeout: 1000 }).catch(() => {});
        return false;
      }
    });
  }

  /** The texts of the status bar's items. */
  async statusBar() {
    const texts = await this.page.locator(".statusbar-item:visible").allInnerTexts();
    return texts.map((text) => text.trim()).filter(Boolean);
  }

  async widenSidebar(panel) {
    const { x, width } = await this.page.locator(".part.sidebar").boundingBox();
    await this.page.mouse.move(x + width, 300);
    await this.page.mouse.down();
    await this.page.mouse.move(460, 300);
    await this.page.mouse.up();
    await this.page.mouse.move(900, 660);
    await panel.waitForFunction(() => innerWidth > 400);
  }

  notifications() {
    return this.page.locator(".notification-list-item-message").allInnerTexts();
  }

  /** A bare name goes to out/screenshots. Returns the file's path. */
  async screenshot(name) {
    const file = name.endsWith(".png") ? path.resolve(name) : path.join(ROOT, "out/screenshots", `${name}.png`);
    await this.page.screenshot({ path: file });
    return file;
  }
}

/** A workbench with the server and the scratch profile behind it. */
class VsCode extends Workbench {
  constructor({ page, profile, server, folder, stop }) {
    super(page);
    Object.assign(this, { folder, stop, home: profile.home, log: server.log });
    /** Changes remote settings, which outrank the user's. VS Code notices a moment later, so wait for the effect. */
    this.setSettings = profile.setSettings;
  }

  /** One of dark, light, highContrast and highContrastLight. */
  async setTheme(kind) {
    const [name, className] = THEMES[kind];
    this.setSettings({ "workbench.colorTheme": name });
    await this.page.locator(`.monaco-workbench.${className}`).waitFor();
  }
}

/** A headless Chromium that can reach only loopback. */
export async function openBrowser({ viewport = { width: 1400, height: 900 }, scale } = {}) {
  const browser = await chromium.launch({ executablePath: await ensureChromium(), args: BROWSER_FLAGS });
  const permissions = ["clipboard-read", "clipboard-write"];
  const context = await browser.newContext({
    viewport,
    deviceScaleFactor: scale,
    // Or else the server would compress 16 MB at every load.
    extraHTTPHeaders: { "accept-encoding": "identity" },
    locale: "en-US",
    permissions,
    reducedMotion: "reduce",
  });
  context.setDefaultTimeout(TIMEOUT_MS);
  return { browser, page: await context.newPage() };
}

/**
 * @param {object} [options]
 * @param {Record<string, string | Buffer>} [options.files] The project's files, in place of the sample.
 * @param {string | null} [options.folder] An existing folder or .code-workspace file to open; null for none.
 * @param {Record<string, string | Buffer>} [options.homeFiles]
 * @param {Record<string, string>} [options.env] For the extension host.
 * @param {object} [options.settings] User settings.
 * @param {boolean} [options.sandbox] False runs commands on the real files, where they ask.
 * @param {boolean} [options.trusted] False opens the folder in Restricted Mode.
 * @param {boolean} [options.forwardsPorts] True lets the browser reach a test's own server through code-server.
 * @param {keyof typeof THEMES} [options.theme]
 * @param {string} [options.locale] Such as "zh-cn". Extensions follow it; VS Code's own text stays English.
 * @param {string | null} [options.vsix] By default the project is packaged, once a process; null installs nothing.
 * @param {{ width: number, height: number }} [options.viewport]
 * @param {number} [options.scale] The device pixel ratio.
 * @param {Record<string, string>} [options.payload] The workbench's development payload.
 * @param {(page: import("playwright-core").Page) => unknown} [options.beforeLoad]
 */
export async function startVsCode(options = {}) {
  const { theme = "dark", locale, payload } = options;
  const vsix = options.vsix === undefined ? await packageExtension() : options.vsix;
  const settings = { "workbench.colorTheme": THEMES[theme][0], ...FRUGAL, ...options.settings };
  const profile = scratchProfile({ ...options, settings });
  const folder = options.folder === undefined ? profile.project : options.folder;

  let server, browser, page;
  const stop = async () => {
    await browser?.close();
    await server?.stop();
    profile.remove();
  };
  try {
    server = await serveVsCode({ ...profile, vsix, trusted: options.trusted, forwardsPorts: options.forwardsPorts });
    ({ browser, page } = await openBrowser(options));
    if (locale) await page.addInitScript((language) => (globalThis._VSCODE_NLS_LANGUAGE = language), locale);
    await options.beforeLoad?.(page);

    const url = new URL(server.url);
    if (!folder) url.searchParams.set("ew", "true");
    else url.searchParams.set(folder.endsWith(".code-workspace") ? "workspace" : "folder", folder);
    if (payload) url.searchParams.set("payload", JSON.stringify(Object.entries(payload)));
    await page.goto(url.href);
    const code = new VsCode({ page, profile, server, folder, stop });
    await code.ready();
    return code;
  } catch (error) {
    await stop();
    throw error;
  }
}
