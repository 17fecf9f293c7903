import assert from "node:assert/strict";
import path from "node:path";
import { cardText } from "../../../src/cli/terminal/item-text";
import { startChat } from "../../support/chat";

describe("a button that is no slash command", () => {
  it("acts in the editor, and a terminal shows a documented command that does the same", async () => {
    const h = await startChat({ files: { "a.txt": "one\n" } });
    h.sim.reply({ calls: [{ name: "edit_file", args: { path: "a.txt", search: "one", replace: "1" } }] }, "Done.");
    for (const input of ["Edit.", "/apply", "/changes"]) await h.send(input);
    const card = h.items("card").at(-1);
    await h.chat.dispatch(card.rows[0].actions[0].intent);
    await h.send(/Review: (.*)/.exec(cardText(card, (_style, text) => text))[1]);
    const shown = ["applied", path.join(h.root, "a.txt")];
    assert.deepEqual(
      h.opened.map(({ kind, file }) => [kind, file]),
      [shown, shown],
    );
  });
});
