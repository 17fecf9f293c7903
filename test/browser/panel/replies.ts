import assert from "node:assert/strict";
import { until } from "../../harness/vscode.mjs";
import { holdAfter } from "../../simulator";
import { button, conversation, replied, send } from "../editor-steps";
import { idle, items } from "../panel-steps";
import { options } from "./support";

export function describeReplies(current) {
  describe("replies", () => {
    let sim, code, panel, keyboard;
    beforeEach(() => void ({ sim, code, panel, keyboard } = current()));

    it("keeps a model's HTML and images as text, and opens its file references", async () => {
      const text = `<img src=x onerror=alert(1)>\n\n![pixel](${sim.url}/pixel.png) [run](command:noop) See \`src/a.ts:3\`.`;
      sim.reply({ reasoning: "Let me see.", text: `${text}\n\n\`\`\`ts\nconst three = 3;\n\`\`\`` });
      await send(panel, "Show me");
      await replied(panel, "const three");
      const reply = items(panel, "reply").last();
      assert.match(await reply.innerText(), /<img src=x onerror=alert\(1\)>/);
      assert.equal(await reply.locator("img").count(), 0);
      assert.deepEqual(await reply.getByRole("link").allInnerTexts(), ["pixel", "src/a.ts:3"]);
      assert.equal(await reply.locator(".hljs-keyword").innerText(), "const");

      await reply.getByRole("link", { name: "src/a.ts:3" }).click();
      await until("line 3", async () => (await code.statusBar()).some((item) => item.startsWith("Ln 3,")));
      assert.ok(!sim.gets.includes("/pixel.png"));
    });

    it("colours the hidden middle of a long code block only once it comes into view", async () => {
      const text = `\`\`\`ts\n${"const three = 3;\n".repeat(2000)}\`\`\`\n\nThe end.`;
      sim.reply({ text, chunkSize: text.length });
      await send(panel, "Show me");
      await replied(panel, "The end.");
      const middle = panel.locator(".chunk").nth(8);
      assert.equal(await middle.locator(".hljs-keyword").count(), 0);
      await middle.scrollIntoViewIfNeeded();
      await middle.locator(".hljs-keyword").first().waitFor();
    });

    it("copies and inserts code, and unfolds the thinking", async () => {
      sim.reply({ reasoning: "Let me see.", text: "```ts\nconst three = 3;\n```" });
      await send(panel, "Show me");
      await replied(panel, "const three");
      await button(panel, "Copy code").click();
      await until("the copy", () =>
        code.page.evaluate("navigator.clipboard.readText().then((text) => text === 'const three = 3;')"),
      );
      await code.openFile("empty.txt");
      await button(panel, "Insert at cursor").click();
      await code.page.locator(".view-line", { hasText: "const three = 3;" }).waitFor();
      await code.command("View: Revert and Close Editor");

      assert.equal(await conversation(panel).getByText("Let me see.").count(), 0);
      await panel.getByRole("button", { name: /^Thinking [\d.]+ s · .*\$/ }).click();
      await conversation(panel).getByText("Let me see.").waitFor();
    });

    it("closes a picker on Esc before it stops a reply, and announces only what is finished", async () => {
      const spoken = () => panel.getByRole("status").innerText();
      sim.reply({ text: "Partly **writ", hold: holdAfter(13) });
      await send(panel, "Go on");
      await items(panel, "reply").locator("strong", { hasText: "writ" }).waitFor();
      assert.doesNotMatch(await spoken(), /Partly/);
      await keyboard.type("/");
      await options(panel).first().waitFor();
      await keyboard.press("Escape");
      await options(panel).first().waitFor({ state: "detached" });
      await send(panel, "/keys");
      await items(panel, "card").waitFor();
      assert.ok(await button(panel, "Stop").isVisible());
      await keyboard.press("Escape");
      await panel.getByRole("status").getByText("Partly writ").waitFor();
      await idle(panel);
    });

    it("counts down to a retry", async () => {
      sim.reply({ fault: 429, retryAfter: 50 });
      await send(panel, "Busy?");
      await panel
        .getByRole("timer")
        .getByText(/Next try in \d+ s/)
        .waitFor();
      await button(panel, "Stop").click();
      await idle(panel);
    });
  });
}
