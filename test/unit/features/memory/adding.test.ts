import assert from "node:assert/strict";
import { startChat } from "../../../support/chat";

const titles = (h) => h.items("card").map(({ title }) => title);

describe("a memory that the user writes", () => {
  it("comes from a form, is for this project, and reaches the model", async () => {
    const h = await startChat();
    await h.send("/memory");
    await h.chat.dispatch(h.items("card")[0].actions[0].intent);
    const submit = (values) => h.chat.dispatch({ kind: "submitForm", item: h.items("card").at(-1).id, values });
    await submit({ text: " " });
    assert.ok(h.items("card").at(-1).form.problem);
    await submit({ text: "We use pnpm, never npm.", scope: h.items("card").at(-1).form.fields[1].options[0].value });
    await h.send("/memory add");
    await submit(undefined);
    assert.deepEqual(titles(h).slice(1), ["Remembered project/we-use-pnpm-never"]);
    await h.send("Hello");
    assert.match(h.sent(), /We use pnpm, never npm/);
  });

  it("replaces no other, in any language, and can be typed", async () => {
    const h = await startChat({ kind: "cli" });
    for (const text of ["用中文回答", "先写测试", "--global Réponds brièvement"]) await h.send(`/memory add ${text}`);
    const names = ["project/note", "project/note-2", "global/reponds-brievement"];
    assert.deepEqual(
      titles(h),
      names.map((name) => `Remembered ${name}`),
    );
  });
});
