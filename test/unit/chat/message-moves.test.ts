import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { queuedBox, resendBox } from "../../../src/protocol/message";
import { holdAfter } from "../../simulator";
import { shareOf } from "../../support/at-length";
import { startChat } from "../../support/chat";
import { pngUrl } from "../../support/images";
import { connectPanel } from "../../support/panel";
import { runCleanUps, scratchFolder } from "../../support/scratch";

const count = (text: string, part: string) => text.split(part).length - 1;

/** A user who gives only items that can be told apart, while each reply waits until it is let go. */
async function user() {
  let hold;
  const waiting = new Set<() => void>();
  const wake = () => waiting.forEach((resolve) => resolve());
  const script = () => {
    const mine = (hold = holdAfter(1));
    void mine.reached.then(() => ((mine.open = true), wake()));
    return { text: "A reply that takes its time.", hold: mine };
  };
  let h = await startChat({ script, name: "a" });
  let panel;
  const given: string[] = [];
  const fresh = (make = (n) => `<item ${n}>`) => (given.push(make(given.length + 1)), given.at(-1));
  const boxOf = (kind) => Object.entries(h.state().boxes).find(([name]) => name.startsWith(kind));
  const canSend = ({ text, images }) => (text !== "" || images.length > 0) && images.length <= 6;

  async function connect() {
    panel = connectPanel(h);
    h.chat.onEvent(wake);
    hold = undefined;
    await panel.connection.receive({ kind: "ready" });
  }
  async function quiet() {
    while (h.state().busy && !hold?.open) await new Promise<void>((resolve) => waiting.add(resolve));
  }
  const reopen = async (name) => (await h.reopen({ name }), connect());

  const moves = {
    type: () => void panel.type(`${h.chat.draft().text} ${fresh()}`),
    addImage: () => void panel.connection.receive({ kind: "addImage", url: fresh(pngUrl) }),
    addContext: () => panel.chips.add(h.chat, [{ key: `k${given.length}`, label: `k${given.length}`, text: fresh() }]),
    send() {
      moves.type();
      if (canSend(h.chat.draft())) void panel.send(h.chat.draft().text);
    },
    editQueued() {
      const [first] = h.state().queued;
      if (!first) return;
      const box = queuedBox(first.id);
      void panel.intend({ kind: "write", box, text: `${h.state().boxes[box] ?? first.text} ${fresh()}` });
    },
    saveQueued() {
      const [name, text] = boxOf("queued:") ?? [];
      if (name) void panel.intend({ kind: "editQueued", id: name.split(":")[1], text });
    },
    editSent() {
      const last = h.items("user").at(-1);
      if (!last || boxOf("resend:")) return;
      void panel.intend({ kind: "write", box: resendBox(last.id), text: `${last.text} ${fresh()}` });
    },
    resend() {
      const [name, text] = boxOf("resend:") ?? [];
      const item = h.items("user").at(-1)?.id;
      if (name === resendBox(item) && !h.state().busy)
        void panel.intend({ kind: "resend", item, text, restoreFiles: false });
    },
    endReply() {
      hold?.release();
      hold = undefined;
    },
    stop: async () => (await h.stop(), void (hold = undefined)),
    reload: () => reopen(h.chat.name),
    switchChat: () => reopen(h.chat.name === "a" ? "b" : "a"),
    /** Only what is on disk at this moment lives on, once the typing has paused. */
    async crash() {
      h.services.unsent.close();
      const home = path.join(scratchFolder(), ".reasonix");
      if (fs.existsSync(h.home))
        fs.cpSync(h.home, home, { recursive: true, filter: (file) => !file.endsWith(".lock") });
      await h.chat.dispose();
      h = await startChat({ root: h.root, home, sim: h.sim, name: h.chat.name });
      await connect();
    },
  };

  async function check() {
    let [sent, held, forms] = ["", "", ""];
    for (const name of ["a", "b"]) {
      await reopen(name);
      sent += JSON.stringify(h.services.history.messages());
      held += JSON.stringify(h.chat.draft());
      forms += JSON.stringify(h.state().boxes);
    }
    for (const item of given) {
      const times = count(sent + held, item.startsWith("data:") ? `${item}"` : item);
      assert.ok(times === 1 || (times === 0 && forms.includes(item)), `${item} is there ${times} times`);
    }
    assert.deepEqual(h.sim.problems(), []);
  }

  await connect();
  return { moves, quiet, check };
}

describe("a message's moves", () => {
  it("leave every text, image and context sent exactly once, or in the user's hands", async function () {
    this.timeout(120_000);
    const weights = { send: 6, endReply: 4, type: 1, addImage: 2, addContext: 2, editQueued: 3, saveQueued: 2 };
    const others = { editSent: 2, resend: 3, stop: 1, reload: 1, switchChat: 1, crash: 1 };
    const move = fc.oneof(
      ...Object.entries({ ...weights, ...others }).map(([name, weight]) => ({ arbitrary: fc.constant(name), weight })),
    );
    // A hasty move does not wait for the one before it to take effect.
    const steps = fc.array(fc.tuple(move, fc.boolean()), { minLength: 10, maxLength: 30 });
    const property = fc.asyncProperty(steps, async (played) => {
      const { moves, quiet, check } = await user();
      for (const [name, hasty] of played) {
        if (!hasty) await quiet();
        await moves[name]();
      }
      await check();
    });
    await fc.assert(property.afterEach(runCleanUps), { seed: 1414, numRuns: Number(process.env.RUNS ?? shareOf(60)) });
  });
});
