import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import type { Frame } from "playwright-core";
import { startVsCode, until } from "../harness/vscode.mjs";
import { startSimulator, type Simulator } from "../simulator";
import { itAtLength } from "../support/at-length";
import { pngUrl } from "../support/images";
import { button, freshChat, photographFailure, replied, send } from "./editor-steps";
import { lastCard, unfold } from "./panel-steps";

const CART = `export function subtotal(items) {
  return items.reduce((sum, item) => sum + item.price, 0);
}

export function label(amount) {
  return "$" + amount;
}
`;
const edit = (search, replace) => ({ name: "edit_file", args: { path: "cart.js", search, replace } });
const SERVER = `require("http").createServer((request, response) => response.end(request.url + require("fs").readFileSync("cart.js")))
  .listen(0, "127.0.0.1", function () { console.log("http://localhost:" + this.address().port + "/cart?a=b%2Bc"); });`;
const png = (...size) => Buffer.from(pngUrl(...size).split(",")[1], "base64");
const save = (file, ...size) => `echo ${png(...size).toString("base64")} | base64 -d > ${file}`;
const widths = (frame: Frame, selector: string) =>
  frame.locator(selector).evaluateAll((images: HTMLImageElement[]) => `${images.map((image) => image.naturalWidth)}`);
const READING = JSON.stringify({
  asked: [
    { what: "The subtotal counts each item", met: true, why: "It multiplies by the count.", at: ["cart.js:2"] },
    { what: "A test for it", met: false, why: "The change adds no test.", at: ["cart.test.js:4"] },
  ],
  faults: [{ what: "A refund reads $-3.00", why: "The sign belongs <b>before</b> the **$**.", at: ["cart.js:6"] }],
});

describe("looking at a change before applying it", () => {
  let sim: Simulator;
  let code: Awaited<ReturnType<typeof startVsCode>>;
  let panel: Frame;
  const tabs = () => code.page.locator(".tabs-container .tab .label-name").allInnerTexts();
  const showsTabs = (...labels: string[]) => until(`the tabs ${labels}`, async () => `${await tabs()}` === `${labels}`);
  async function turn(...steps) {
    sim.reply(...steps.map((calls) => ({ calls: [calls].flat() })), "Here it is.");
    await send(panel, "Count each item in the subtotal, show cents, and add a test.");
    await replied(panel, "Here it is.");
  }

  before(async () => {
    sim = await startSimulator();
    code = await startVsCode({
      env: sim.env,
      forwardsPorts: true,
      files: { "cart.js": CART, "logo.png": png(200, 90), "old.png": png(60, 60), "server.js": SERVER },
    });
    code.page.setDefaultTimeout(25_000);
  });
  beforeEach(async () => void (panel = await freshChat(code, sim)));
  afterEach(function () {
    return photographFailure(this.currentTest, code);
  });
  after(async () => {
    await code?.stop();
    await sim.close();
  });

  itAtLength(
    "puts a second reading's finding on its line, as text, until that is rejected, across a reload",
    async () => {
      const finding = () =>
        code.page.locator(".editor.modified .review-widget", { hasText: "<b>before</b> the **$**" });
      await turn([edit("item.price", "item.price * item.count"), edit('"$" + amount', '"$" + amount.toFixed(2)')]);
      sim.reply(READING);
      await send(panel, "/review");
      await panel.getByRole("link", { name: "cart.js:6" }).click();
      await finding().waitFor();
      await code.screenshot("second-reading-dark");
      await code.reload();
      panel = await code.openPanel();
      await finding().waitFor();
      await code.setTheme("light");
      await code.widenSidebar(panel);
      await code.screenshot("second-reading-light");
      await code.page.locator(".codelens-decoration a").getByText("Reject", { exact: true }).last().click();
      await finding().waitFor({ state: "detached" });
      sim.reply("Mended.");
      await button(panel, "Hand to the chat").dblclick();
      await replied(panel, "Mended.");
      assert.equal(sim.requests.at(-1).raw.split("A refund").length, 2);
    },
  );

  it("shows the model's screenshot in its row, and changed images as pictures to decide on", async () => {
    const command = `${save("/tmp/second-look.png", 900, 500)}; ${save("logo.png", 320, 120)}; rm old.png`;
    await turn(
      { name: "run_command", args: { command } },
      { name: "read_file", args: { path: "/tmp/second-look.png" } },
    );
    await until("the row's image", async () => (await widths(panel, ".tool img")) === "900");
    await button(panel, "Open diff of logo.png").click();
    const pictures = await code.webview("img.after");
    assert.equal(await widths(pictures, "img"), "200,320");
    await code.screenshot("picture-diff");
    await pictures.getByRole("link", { name: "Apply" }).click();
    await showsTabs("old.png (proposed deletion)");
    assert.deepEqual(fs.readFileSync(path.join(code.folder, "logo.png")), png(320, 120));
    const discard = (await code.webview("img[alt=Deleted]")).getByRole("link", { name: "Discard" });
    // A click that comes too soon is taken for the second half of a double one.
    await until("the discard", async () => {
      await discard.click({ timeout: 1000 }).catch(() => {});
      return (await tabs()).length === 0;
    });
    await unfold(lastCard(panel));
    await button(panel, "Review the applied edit to logo.png").click();
    await showsTabs("Applied images");
    assert.equal(await widths(await code.webview("img.after"), "img"), "200,320");
    await send(panel, "/undo");
    await showsTabs();
  });

  it("opens a job's server, with the pending edit, from its row", async () => {
    await turn(edit("amount;", "previewed;"), {
      name: "run_background",
      args: { command: "node server.js", waitSec: 0 },
    });
    const link = panel.getByRole("link", { name: "Open in the browser" });
    async function follow(clicked) {
      const [page] = await Promise.all([code.page.context().waitForEvent("page"), clicked.click()]);
      await page.waitForURL(/\/cart/, { timeout: 25_000 });
      const { hostname, port } = new URL(page.url());
      assert.notEqual(hostname, new URL(code.page.url()).hostname, "it would get the editor's cookies");
      assert.match(await page.locator("body").innerText(), /^\/cart\?a=b%2Bc[^]*previewed/);
      await page.close();
      return port;
    }
    const port = await follow(link);
    const throughEditor = await code.page.request.get(new URL(`/proxy/${port}/cart`, code.page.url()).href);
    assert.equal(throughEditor.status(), 421, "there the page could act as the editor");
    await code.screenshot("preview-link");
    sim.reply(`See [the cart](http://127.0.0.1:${port}/cart?a=b%2Bc).`);
    await send(panel, "Where is it?");
    await follow(panel.getByRole("link", { name: "the cart" }));
    await send(panel, "/jobs stop all");
    await link.waitFor({ state: "detached" });
  });
});
