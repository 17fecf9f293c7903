import assert from "node:assert/strict";
import { GATEWAYS } from "../../simulator";
import { scratchSimulator } from "../../support/scratch";

function post(sim, body, path = "/chat/completions", headers = {}) {
  const init = { method: "POST", headers: { authorization: `Bearer ${sim.apiKey}`, ...headers } };
  return fetch(sim.baseUrl + path, { ...init, body: JSON.stringify(body) });
}

const bytes = (value, length, order) => {
  const buffer = Buffer.alloc(length);
  buffer[`writeUInt${order}`](value, 0, length);
  return buffer.toString("latin1");
};
const [big, little] = ["BE", "LE"].map((order) => (value, length) => bytes(value, length, order));

/** The start of each format, up to its size. */
const HEADERS = {
  png: (w, h) => `\x89PNG\r\n\x1a\n\0\0\0\rIHDR${big(w, 4)}${big(h, 4)}`,
  gif: (w, h) => `GIF89a${little(w, 2)}${little(h, 2)}`,
  jpeg: (w, h) => `\xff\xd8\xff\xc4\0\x04ab\xff\xc2\0\x11\x08${big(h, 2)}${big(w, 2)}`,
  lossy: (w, h) => `RIFF....WEBPVP8 .......\x9d\x01\x2a${little(w, 2)}${little(h, 2)}`,
  lossless: (w, h) => `RIFF....WEBPVP8L..../${little(w - 1 + (h - 1) * 2 ** 14, 4)}`,
  extended: (w, h) => `RIFF....WEBPVP8X........${little(w - 1, 3)}${little(h - 1, 3)}`,
};

async function statusWith(sim, ...headers) {
  const messages = headers.map((header) => {
    const url = `data:image/png;base64,${Buffer.from(header, "latin1").toString("base64")}`;
    return { role: "user", content: [{ type: "image_url", image_url: { url } }] };
  });
  return (await post(sim, { model: "deepseek-flash", messages })).status;
}

describe("the simulator's images", () => {
  it("may have sides of 8,192 px, in every format", async () => {
    const sim = await scratchSimulator();
    for (const [format, header] of Object.entries(HEADERS)) {
      const sizes = [header(8192, 8192), header(8193, 1), header(1, 8193)];
      assert.deepEqual(await Promise.all(sizes.map((image) => statusWith(sim, image))), [200, 400, 400], format);
    }
  });

  it("may have sides of 4,096 px once the history holds 15", async () => {
    const sim = await scratchSimulator();
    const among = (count, side) => statusWith(sim, HEADERS.png(side, 1), ...Array(count - 1).fill(HEADERS.gif(1, 1)));
    assert.deepEqual([await among(14, 4097), await among(15, 4096), await among(15, 4097)], [200, 200, 400]);
  });
});

describe("the simulator as a gateway", () => {
  const messages = [{ role: "user", content: "hi" }];

  it("knows only its own id, and has neither DeepSeek's search nor its balance", async () => {
    for (const gateway of Object.keys(GATEWAYS)) {
      const sim = await scratchSimulator({ gateway });
      const balance = await fetch(`${sim.baseUrl}/user/balance`, {
        headers: { authorization: `Bearer ${sim.apiKey}` },
      });
      const search = await post(sim, {}, "/v1/tools/search");
      const chat = await post(sim, { model: "deepseek-flash", messages });
      assert.deepEqual([balance.status, search.status, chat.ok], [404, 404, false]);
    }
  });

  it("as vLLM thinks, counts and takes reasoning back only in its own fields", async () => {
    const sim = await scratchSimulator({ gateway: "vllm", script: () => ({ reasoning: "Hm.", text: "OK." }) });
    const asked = { model: GATEWAYS.vllm.model, messages, stream: true };
    assert.doesNotMatch(await (await post(sim, { ...asked, thinking: { type: "enabled" } })).text(), /Hm|usage/);
    assert.equal((await post(sim, { ...asked, reasoning_effort: "max" })).status, 400);
    const history = [...messages, { role: "assistant", content: "OK.", reasoning_content: "Hm." }, ...messages];
    const own = {
      chat_template_kwargs: { thinking: true },
      stream_options: { include_usage: true },
      messages: history,
    };
    assert.match(await (await post(sim, { ...asked, ...own })).text(), /"reasoning":"Hm."[^]*"choices":\[\],"usage"/);
    assert.equal(sim.requests[2].body.messages[1].reasoning_content, undefined);
  });
});

describe("the simulator's search", () => {
  it("needs the key, a query of up to 128 characters and a count of up to 50", async () => {
    const sim = await scratchSimulator();
    const status = async (body, headers?) =>
      (await post(sim, { query: "😀".repeat(128), ...body }, "/v1/tools/search", headers)).status;
    assert.deepEqual([await status({}), await status({}, { authorization: "" })], [200, 401]);
    const broken = [status({ query: "" }), status({ query: "x".repeat(129) }), status({ count: 51 })];
    assert.deepEqual([await Promise.all(broken), sim.problems().length], [[400, 400, 400], 3]);
  });
});
