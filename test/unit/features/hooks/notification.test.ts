import assert from "node:assert/strict";
import { LONG_TURN_MS } from "../../../../src/features/hooks/notifications";
import { startChat } from "../../../support/chat";
import { travelTo } from "../../../support/clock";
import { call, exists, posixOnly, until } from "../shell/support";

const settings = (...Notification: object[]) => JSON.stringify({ hooks: { Notification } });
const logged = (h, name) =>
  h
    .read(name)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const readSecret = (name) => call("read_file", { path: name });
const SECRETS = { ".env": "A=1", ".env.local": "B=2" };
const LOG = { command: "cat >> log" };
const passTime = () => travelTo(new Date(Date.now() + LONG_TURN_MS).toISOString());

describe("a Notification hook", () => {
  before(function () {
    posixOnly(this);
  });

  it("fires for a question that waits, and not for one that is answered at once", async () => {
    const h = await startChat({
      files: SECRETS,
      homeFiles: {
        "settings.json": settings({ matcher: "idle_prompt", command: "touch idle" }, LOG, { command: "touch done" }),
      },
      answer: ({ title }) => (title.includes(".local") ? null : "no"),
    });
    h.sim.reply(readSecret(".env"), readSecret(".env.local"), "Done.");
    const sent = h.send("Look");
    await until(() => exists(h, "done"));
    await h.respond("no");
    await sent;
    const message = "Let the model read .env.local?";
    assert.deepEqual(logged(h, "log")[0], {
      event: "Notification",
      cwd: h.root,
      notificationType: "permission_prompt",
      title: "Look",
      message,
    });
    assert.deepEqual([logged(h, "log").length, exists(h, "idle")], [1, false]);
  });

  it("fires at the end of a long turn, but not of a short or a stopped one", async () => {
    const h = await startChat({
      files: SECRETS,
      homeFiles: { "settings.json": settings({ ...LOG, match: "idle_prompt" }) },
    });
    await h.send("Short");
    h.answer = () => (passTime(), void h.stop());
    h.sim.reply(readSecret(".env"));
    await h.send("Stopped");
    h.answer = () => (passTime(), "no");
    h.sim.reply(readSecret(".env"), "Done.");
    await h.send("Long");
    assert.deepEqual(
      logged(h, "log").map(({ notificationType, message }) => [notificationType, message]),
      [["idle_prompt", "The turn is done."]],
    );
  });

  it("of a project does not run before its approval, while the user's tells of that question", async () => {
    const h = await startChat({
      files: { ".reasonix/settings.json": settings({ command: "touch theirs" }) },
      homeFiles: { "settings.json": settings({ match: "permision_prompt|permission_prompt", command: "touch mine" }) },
      answer: null,
    });
    const sent = h.send("Hello");
    await until(() => exists(h, "mine"));
    await h.respond("no");
    await sent;
    assert.deepEqual([exists(h, "theirs"), h.questions.length], [false, 1]);
    assert.match(h.noticesOf("file-problem"), /permision_prompt .* permission_prompt/);
  });
});
