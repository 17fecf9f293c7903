import assert from "node:assert/strict";
import { scaledSize } from "../../../src/protocol/images";
import { longestSide } from "../../../src/support/image-size";
import { startChat } from "../../support/chat";
import { pngUrl } from "../../support/images";

const imagesSent = (h) => h.sim.requests.at(-1).raw.split('"image_url":').length - 1;

/** As the first release stored it, which took an image of any size. */
function storeMessage(h, text, urls) {
  const content = [{ type: "text", text }, ...urls.map((url) => ({ type: "image_url", image_url: { url } }))];
  h.log.append({ type: "user", typed: text, message: { role: "user", content } });
}

describe("images", () => {
  it("are scaled to a size that every request takes, in proportion, and never enlarged", () => {
    const sizes = [
      [800, 600],
      [9000, 300],
      [5120, 3200],
      [1, 20_000],
    ];
    assert.deepEqual(
      sizes.map(([width, height]) => Object.values(scaledSize({ width, height }))),
      [
        [800, 600],
        [4096, 137],
        [2560, 1600],
        [1, 4096],
      ],
    );
  });

  it("have their size read from each format's header, and none from a header that is cut short", () => {
    // The first bytes of images of 3 × 9,000 pixels, as Pillow saves them.
    const headers = {
      GIF: "R0lGODdhAwAoI4AAAAAAAAAAACwAAAAAAwAoIwAI",
      "progressive JPEG":
        "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAgGBgcGBQgHBwcJCQgKDBQNDAsLDBkSEw8UHRofHh0aHBwgJC4nICIsIxwcKDcpLDAxNDQ0Hyc5PTgyPC4zNDL/wgALCCMoAAM=",
      "lossy WebP": "UklGRjYBAABXRUJQVlA4ICoBAABwIQCdASoDACgj",
      "lossless WebP": "UklGRiYAAABXRUJQVlA4TBoAAAAvAsDJCAcQEf0P",
      "WebP with alpha": "UklGRmYBAABXRUJQVlA4WAoAAAAQAAAAAgAAJyMA",
    };
    for (const [format, header] of Object.entries(headers)) {
      assert.deepEqual([longestSide(`data:,${header}`), longestSide(`data:,${header.slice(0, 8)}`)], [9000, 0], format);
    }
  });

  it("that are too large are refused before they are stored", async () => {
    const h = await startChat();
    await h.chat.dispatch({ kind: "send", text: "look", images: [pngUrl(8193)] });
    assert.match(h.noticeAt(0, "image-too-large"), /8192/);
    assert.deepEqual([h.sim.requests.length, h.chat.draft().images.length], [0, 1]);
  });

  for (const next of ["go on", "/compact summary"]) {
    it(`that an old chat holds do not block “${next}”`, async () => {
      const h = await startChat({ answer: "yes" });
      await h.send("hello");
      storeMessage(h, "small", [pngUrl(8192)]);
      storeMessage(h, "the screenshot", [pngUrl(1, 9000)]);
      await h.reopen();
      await h.send(next);
      assert.deepEqual([h.sim.requests.length, h.sim.requests[1].status, imagesSent(h)], [2, 200, 1]);
      assert.match(h.sent(), /the screenshot\n\n\[The images of this message were left out/);
      assert.match(h.noticesOf("images-dropped"), /\b1 of/);
    });
  }

  it("over 4,096 pixels go once a request holds fifteen", async () => {
    const h = await startChat();
    await h.send("hello");
    storeMessage(h, "wide", [pngUrl(4097)]);
    storeMessage(
      h,
      "many",
      Array.from({ length: 13 }, (_, n) => pngUrl(n + 1)),
    );
    await h.send("fourteen");
    assert.equal(imagesSent(h), 14);
    await h.chat.dispatch({ kind: "send", text: "fifteen", images: [pngUrl(4096)] });
    assert.deepEqual(
      [h.sim.requests[2].status, imagesSent(h), h.sim.requests[2].raw.includes(pngUrl(4097))],
      [200, 14, false],
    );
  });

  it("go, the oldest first, before a request outgrows its limit", async () => {
    const h = await startChat({ temporary: true });
    await h.send("hello");
    for (const text of ["one", "two", "three"]) storeMessage(h, text, [pngUrl(1, 1, 11 * 2 ** 20)]);
    storeMessage(h, "four", [pngUrl(2)]);
    await h.send("go on");
    assert.deepEqual([h.sim.requests[1].status, imagesSent(h)], [200, 2]);
    assert.match(h.sent(), /two\n\n\[The images[^]*three(?!\n\n\[)/);
  });

  for (const next of ["go on", "/compact summary"]) {
    it(`go, the largest first, where a server takes fewer bytes, and “${next}” keeps the history`, async () => {
      const h = await startChat({ answer: "yes", simulator: { maxBodyBytes: 200_000 } });
      await h.send("hello");
      storeMessage(h, "small", [pngUrl(2)]);
      storeMessage(h, "large", [pngUrl(1, 1, 200_000)]);
      await h.send(next);
      assert.deepEqual([h.sim.requests.at(-1).status, imagesSent(h)], [200, 1]);
      assert.match(h.sent(), /hello[^]*large\n\n\[The images/);
      assert.match(h.noticesOf("images-dropped"), /HTTP 413\b.* 1\b/);
    });
  }

  it("that a summary takes from the task in hand are named to the model", async () => {
    const h = await startChat({ answer: "yes" });
    await h.chat.dispatch({ kind: "send", text: "look", images: [pngUrl(2)] });
    await h.send("/compact summary");
    await h.send("go on");
    assert.match(h.sent(), /look\n\nIts images are no longer shown/);
  });

  it("can be dropped where the API refuses them for a reason of its own", async () => {
    const h = await startChat();
    await h.chat.dispatch({ kind: "send", text: "look", images: [pngUrl(2)] });
    h.sim.reply({ fault: 400, message: "This image cannot be decoded." });
    await h.send("and now");
    await h.chat.dispatch(h.items("notice").at(-1).actions.at(-1).intent);
    assert.deepEqual([imagesSent(h), h.sim.requests.at(-1).lastText], [0, "and now"]);
  });
});
