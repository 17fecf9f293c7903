import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { startVsCode } from "../harness/vscode.mjs";
import { startSimulator } from "../simulator";
import { itAtLength } from "../support/at-length";
import { describeOnLinux } from "../unit/run/tree/support";
import { button, freshChat, replied, send } from "./editor-steps";
import { assertAccessible, painted, review } from "./panel-steps";

describeOnLinux("the verdict in the panel", () => {
  const TEST =
    "test ! -e slow || sleep 600\ngrep -q fixed a.txt && grep -q good b.txt && echo 2 passed || { echo 1 failed; exit 1; }\n";

  itAtLength("asks for a check, and then follows the files", async () => {
    const sim = await startSimulator();
    const code = await startVsCode({
      env: sim.env,
      files: { "a.txt": "broken\n", "b.txt": "good\n", "tests/all.sh": TEST },
    });
    try {
      const panel = await freshChat(code, sim);
      const card = review(panel);
      const save = (name, text) => fs.writeFileSync(path.join(code.folder, name), text);
      const shows = async (mark, name = mark) => {
        await card.locator(`[data-verdict=${mark}]`).waitFor();
        await painted(panel);
        await code.screenshot(`verdict-${name}`);
        await assertAccessible(panel, name);
      };
      const calls = [
        { name: "edit_file", args: { path: "a.txt", search: "broken", replace: "fixed" } },
        { name: "write_file", args: { path: "tests/b.test.js", content: 'it.skip("later", () => {});\n' } },
        { name: "run_command", args: { command: "sh tests/all.sh" } },
      ];
      sim.reply({ calls }, "Fixed.");
      await send(panel, "Fix it");
      await replied(panel, "Fixed.");
      await shows("untested");
      await button(panel, "Use sh tests/all.sh").click();
      await shows("proven");

      save("slow", "");
      await shows("running");
      await button(panel, "Stop the checks").click();
      await card.getByText("The checks were stopped.").waitFor();
      await code.setTheme("light");
      const { x, width } = await code.page.locator(".part.sidebar").boundingBox();
      await code.page.mouse.move(x + width, 400);
      await code.page.mouse.down();
      await code.page.mouse.move(x + 220, 400, { steps: 3 });
      await code.page.mouse.up();
      save("b.txt", "bad\n");
      fs.rmSync(path.join(code.folder, "slow"));
      await shows("failed", "failed-light-narrow");
      assert.equal(sim.requests.length, 2);
    } finally {
      await Promise.all([code.stop(), sim.close()]);
    }
  });
});
