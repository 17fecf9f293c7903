import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { itAtLength } from "../../support/at-length";
import { DEMO_PROMPT, demoScript } from "../../harness/demo";
import { startChat } from "../../support/chat";

const ROOT = path.resolve(__dirname, "../../..");

describe("the scripted demo", () => {
  async function openDemo() {
    const env = { PATH: path.join(ROOT, "node_modules/.bin") + path.delimiter + process.env.PATH };
    const h = await startChat({ script: demoScript, answer: "yes", env, settings: { sandbox: true } });
    fs.cpSync(path.join(ROOT, "test/sample-project"), h.root, { recursive: true });
    return { h, lastReply: () => h.items("reply").at(-1).text };
  }

  itAtLength("fixes findByEmail, which turns the sample's test green", async () => {
    const { h, lastReply } = await openDemo();
    await h.send(DEMO_PROMPT);
    assert.match(lastReply(), /one test failed.*both tests pass/);
    assert.equal((await h.chat.query({ kind: "verdict", wait: true })).kind, "proven");
    await h.send(DEMO_PROMPT);
    assert.equal(lastReply(), "Both tests pass.");
    assert.deepEqual(h.sim.problems(), []);
  });

  it("answers anything else by saying that it is scripted", async () => {
    const { h, lastReply } = await openDemo();
    await h.send("Can you continue with the login page?");
    assert.match(lastReply(), /scripted demo/);
  });
});
