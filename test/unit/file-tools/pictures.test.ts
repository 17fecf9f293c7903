import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { startChat } from "../../support/chat";
import { pngUrl } from "../../support/images";
import { scratchFolder } from "../../support/scratch";

const png = (...size) => Buffer.from(pngUrl(...size).split(",")[1], "base64");
const read = (path) => ({ name: "read_file", args: { path } });
const run = (command) => ({ name: "run_command", args: { command } });
const save = (width, file) => `echo ${png(width).toString("base64")} | base64 -d > ${file}`;
/** Each with its message's role. */
const imagesSent = (h) =>
  h.sim.requests
    .at(-1)
    .body.messages.flatMap(({ role, content }) =>
      Array.isArray(content) ? content.flatMap((part) => (part.image_url ? [[role, part.image_url.url]] : [])) : [],
    );
const fromUser = (...widths) => widths.map((width) => ["user", pngUrl(width)]);

async function turn(h, ...steps) {
  h.sim.reply(...steps.map((calls) => ({ calls: [calls].flat() })), "Seen.");
  await h.send("Look");
}

describe("read_file on an image", () => {
  it("shows it after the step's results, once, and in its row, and later requests extend that one", async () => {
    const h = await startChat({ files: { "a.png": png(2), "b.jpg": png(3), "c.txt": "c\n" } });
    await turn(h, [read("a.png"), read("c.txt"), read("b.jpg")], read("a.png"));
    assert.deepEqual(imagesSent(h), fromUser(2, 3));
    const earlier = h.sim.requests.at(-1).body.messages;
    await h.reopen();
    assert.equal(await h.chat.query({ kind: "image", name: h.items("tool")[0].image }), pngUrl(2));
    h.write("a.png", png(4));
    await turn(h, read("a.png"));
    assert.deepEqual(h.sim.requests.at(-1).body.messages.slice(0, earlier.length), earlier);
    assert.deepEqual(imagesSent(h), fromUser(2, 3, 4));
  });

  it("refuses one that the API would, and reads as text what only has an image's name", async () => {
    const files = { "wide.png": png(4097), "heavy.png": png(2, 1, 6 * 2 ** 20), "cut.png": png(2).subarray(0, 40) };
    const h = await startChat({ files: { ...files, "lfs.png": "version 1\n" } });
    await turn(h, [...Object.keys(files), "lfs.png"].map(read));
    assert.match(h.results().join("\n"), /4097×1 pixels.*scale it down.*\n.*6\.0 MB.*\n.*cut off.*\n1: version 1/);
    assert.deepEqual(imagesSent(h), []);
  });

  it("sends none to a model that takes none", async () => {
    const h = await startChat({ files: { "a.png": png(2) }, settings: { model: "deepseek-v4-pro" } });
    await turn(h, read("a.png"));
    assert.deepEqual([h.results(), imagesSent(h)], [["a.png is an image, and this model takes none."], []]);
  });

  it("sees what commands wrote: pending, ignored or in /tmp, and nothing else outside the project", async () => {
    const h = await startChat({ files: { ".gitignore": "out/\n", "out/b.png": png(9) } });
    const users = path.join(scratchFolder({ "own.png": png(8) }), "own.png");
    const [shot, link] = ["shot", "link"].map((name) => `/tmp/${name}-${process.pid}.png`);
    const command = [save(2, "a.png"), save(3, "out/b.png"), save(4, shot), `ln -s ${users} ${link}`].join("; ");
    await turn(h, run(command), ["a.png", "out/b.png", shot, users, link].map(read));
    assert.deepEqual(imagesSent(h), fromUser(2, 3, 4));
    assert.deepEqual([fs.existsSync(shot), h.items("tool").at(-2).status], [false, "failed"]);
  });

  it("gives a picture diff both sides, pending and applied", async () => {
    const h = await startChat({ files: { "a.png": png(2), "b.png": png(3) } });
    await turn(h, run(`${save(4, "a.png")}; rm b.png; ${save(5, "c.png")}`));
    for (const applied of [undefined, {}]) {
      if (applied) await h.send("/apply");
      const sides = ["a.png", "b.png", "c.png"].map(async (name) => {
        const { before, after } = await h.chat.query({ kind: "bytes", file: path.join(h.root, name), applied });
        return [before, after].map((bytes) => bytes && Buffer.from(bytes).readUInt32BE(16));
      });
      assert.deepEqual(await Promise.all(sides), [
        [2, 4],
        [3, undefined],
        [undefined, 5],
      ]);
    }
  });
});

describe("a mention of an image", () => {
  it("attaches it, and a resend reads it anew", async () => {
    const h = await startChat({ kind: "cli", files: { "shot.PNG": png(2) } });
    await h.chat.dispatch({ kind: "send", text: "see @shot.PNG.", images: [pngUrl(7)] });
    assert.deepEqual(imagesSent(h), fromUser(7, 2));
    h.write("shot.PNG", png(3));
    await h.chat.dispatch({ kind: "resend", item: h.items("user")[0].id, text: "see @shot.PNG", restoreFiles: false });
    assert.deepEqual(imagesSent(h), fromUser(7, 3));
    await h.send("/btw and @shot.PNG?");
    await h.until(() => h.sim.requests.length === 3);
    assert.deepEqual(imagesSent(h), fromUser(7, 3, 3));
  });

  it("says why one is too large, and hands the message back where the model takes none", async () => {
    const h = await startChat({ files: { "a.png": png(2), "wide.png": png(5000) }, answer: "yes" });
    await h.send("see @wide.png");
    assert.match(h.noticeAt(0, "not-attached"), /5000×1/);
    await h.send("/model deepseek-v4-pro");
    await h.send("see @a.png");
    assert.deepEqual([h.notices().at(-1), h.chat.draft().text], ["no-vision", "see @a.png"]);
  });
});
