// The tests are in panel/, by job. They share this file's editor, since each start of one is dear.
import assert from "node:assert/strict";
import { writeFiles } from "../harness/system.mjs";
import { startVsCode } from "../harness/vscode.mjs";
import { startSimulator } from "../simulator";
import { button, freshChat, input, photographFailure } from "./editor-steps";
import { describeDecisions } from "./panel/decisions";
import { describeInput } from "./panel/input";
import { describeKeys } from "./panel/keys";
import { describeQuestions } from "./panel/questions";
import { describeReplies } from "./panel/replies";
import { FILES, onDisk } from "./panel/support";

describe("the panel", () => {
  let sim, code, panel;

  before(async () => {
    sim = await startSimulator();
    code = await startVsCode({ sandbox: false, files: FILES, env: { DEEPSEEK_BASE_URL: sim.url } });
    panel = await code.openPanel();
  });
  afterEach(function () {
    return photographFailure(this.currentTest, code);
  });
  after(() => Promise.all([code?.stop(), sim?.close()]));

  it("asks for a key, and keeps what was typed when it is refused", async () => {
    const key = panel.getByLabel("DeepSeek API key");
    await input(panel).fill("Hello");
    await key.fill("sk-wrong");
    await key.press("Enter");
    await panel.getByRole("alert").waitFor();
    assert.equal(await key.inputValue(), "sk-wrong");
    await key.fill(sim.apiKey);
    await button(panel, "Save key").click();
    await key.waitFor({ state: "detached" });
    await panel.locator("#message:focus").waitFor();
    assert.equal(await input(panel).inputValue(), "Hello");
  });

  describe("with a key", () => {
    before(async () => {
      const key = panel.getByLabel("DeepSeek API key");
      await button(panel, "Send").waitFor();
      if (!(await key.isVisible())) return;
      await key.fill(sim.apiKey);
      await key.press("Enter");
      await key.waitFor({ state: "detached" });
    });
    beforeEach(async () => {
      panel = await freshChat(code, sim);
      for (const [name, text] of Object.entries(FILES)) {
        if (onDisk(code, name) !== text) writeFiles(code.folder, { [name]: text });
      }
    });

    const current = () => ({ sim, code, panel, keyboard: code.page.keyboard });
    describeInput(current);
    describeReplies(current);
    describeQuestions(current);
    describeDecisions(current);
    describeKeys(current);
  });
});
