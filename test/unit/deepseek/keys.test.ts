import assert from "node:assert/strict";
import fs from "node:fs";
import { secretsInHome } from "../../../src/cli/secrets";
import { DeepSeekClient } from "../../../src";
import { GATEWAYS } from "../../simulator";
import { startChat } from "../../support/chat";
import { afterTest, scratchFolder, scratchSimulator } from "../../support/scratch";
import { GATEWAY_KEY, routedTo } from "./gateway-chat";

const DEEPSEEK_KEY = `sk-${"a".repeat(32)}`;
const OPENROUTER = "https://openrouter.ai/api/v1";

/** A chat that can reach a DeepSeek and a gateway, and notes which key went where. */
async function betweenTwo({ gateway: name = "openrouter", env, ...options } = {}) {
  const deepSeek = await scratchSimulator();
  const gateway = await scratchSimulator({ gateway: name, apiKey: GATEWAY_KEY });
  const route = routedTo({
    "https://api.deepseek.com": deepSeek,
    "https://openrouter.ai": gateway,
    "https://gateway.example": gateway,
  });
  const sent = new Set();
  const recording = (url, init) => {
    const key = init.headers.authorization.slice("Bearer ".length);
    sent.add(`${key === deepSeek.apiKey ? "DeepSeek's" : key} to ${new URL(url).host}`);
    return route(url, init);
  };
  const h = await startChat({
    ...options,
    sim: deepSeek,
    env: { DEEPSEEK_BASE_URL: "", DEEPSEEK_API_KEY: "", ...env },
    frontEnd: { fetch: recording },
  });
  return { h, sent: () => [...sent] };
}

describe("a key", () => {
  it("of DeepSeek's goes to no gateway, from wherever it is kept", async () => {
    const { h, sent } = await betweenTwo({
      homeFiles: { "config.json": "{}" },
      settings: { baseUrl: "https://gateway.example/v1" },
    });
    h.env.DEEPSEEK_API_KEY = h.sim.apiKey;
    h.secrets.set("apiKey", h.sim.apiKey);
    fs.writeFileSync(`${h.home}/config.json`, JSON.stringify({ apiKey: h.sim.apiKey }));
    await h.send("hi");
    assert.match(h.noticeAt(-1, "no-key"), /gateway.example/);
    assert.equal(h.state().key.status, "missing");

    h.env.DEEPSEEK_API_KEY = "";
    h.env.DEEPSEEK_BASE_URL = OPENROUTER;
    await h.send("hi");
    h.settings.model = GATEWAYS.siliconflow.model;
    h.env.DEEPSEEK_BASE_URL = "https://gateway.example/other/v1";
    for (const input of ["hi", "/balance", "/models"]) await h.send(input);
    assert.deepEqual(sent(), []);
  });

  it("of a gateway's stays there when the address changes, and is masked", async () => {
    const { h, sent } = await betweenTwo({ settings: { baseUrl: OPENROUTER, model: GATEWAYS.openrouter.model } });
    await assert.rejects(h.services.apiKey.enter("wrong"), /openrouter.ai did not accept/);
    await h.services.apiKey.enter(GATEWAY_KEY);
    await h.reopen();
    await h.send(`It is ${GATEWAY_KEY}`);
    assert.equal(h.log.last("turnEnd").outcome, "done");
    assert.doesNotMatch(h.read(h.services.identity.file), new RegExp(GATEWAY_KEY));
    for (const baseUrl of ["", "https://API.deepseek.com./v1", "https://gateway.example/api/v1"]) {
      h.settings.baseUrl = baseUrl;
      for (const input of ["hi", "/balance"]) await h.send(input);
      assert.equal(h.notices().at(-1), "no-key");
    }
    assert.deepEqual(sent(), ["wrong to openrouter.ai", `${GATEWAY_KEY} to openrouter.ai`]);
  });

  it("entered at DEEPSEEK_BASE_URL is kept as DeepSeek's only if DeepSeek answers there", async () => {
    for (const gateway of [undefined, "vllm"]) {
      const h = await startChat({ simulator: { gateway }, env: { DEEPSEEK_API_KEY: "" } });
      await h.services.apiKey.enter(h.sim.apiKey);
      assert.deepEqual([...h.secrets.keys()], [gateway ? `apiKey ${h.sim.url}` : "apiKey"]);
    }
  });

  it("of a gateway is masked in what programs print, as DeepSeek's is", async () => {
    const { h } = await betweenTwo({ settings: { baseUrl: OPENROUTER } });
    h.secrets.set(`apiKey ${new URL(OPENROUTER).origin}`, GATEWAY_KEY);
    assert.match((await h.services.programs.mask()).apply(`key ${GATEWAY_KEY}`), /^key \[masked:\w+\]$/);
  });

  it("is checked at a gateway that lists no models, at no cost", async () => {
    const { h } = await betweenTwo({ gateway: "relay", settings: { baseUrl: "https://gateway.example" } });
    await assert.rejects(h.services.apiKey.enter(GATEWAY_KEY), /usually ends in \/v1/);
    h.settings.baseUrl += "/v1";
    await h.services.apiKey.enter(GATEWAY_KEY);
    assert.deepEqual([...h.secrets], [["apiKey https://gateway.example", GATEWAY_KEY]]);
  });

  it("in the environment goes to the address beside it, but never from OpenRouter to DeepSeek", async () => {
    const env = { DEEPSEEK_BASE_URL: OPENROUTER, DEEPSEEK_API_KEY: GATEWAY_KEY };
    const { h, sent } = await betweenTwo({ env, settings: { model: GATEWAYS.openrouter.model } });
    await h.send("hi");
    Object.assign(h.env, { DEEPSEEK_BASE_URL: "", DEEPSEEK_API_KEY: "sk-or-v1-0123456789" });
    await h.send("hi");
    assert.match(h.noticeAt(-1, "api-key"), /OpenRouter/);
    assert.deepEqual(sent(), [`${GATEWAY_KEY} to openrouter.ai`]);
  });

  it("of DeepSeek's stays back when a chat from before the gateway is resumed", async () => {
    const { h, sent } = await betweenTwo();
    h.secrets.set("apiKey", h.sim.apiKey);
    await h.send("hi");
    h.settings.model = GATEWAYS.siliconflow.model;
    h.env.DEEPSEEK_BASE_URL = "https://gateway.example/v1";
    await h.reopen();
    await h.send("hi");
    assert.deepEqual(sent(), ["DeepSeek's to api.deepseek.com"]);
  });

  it("in the environment is the library's default only for the address that it belongs to", () => {
    const { DEEPSEEK_API_KEY = "", DEEPSEEK_BASE_URL = "" } = process.env;
    afterTest(() => Object.assign(process.env, { DEEPSEEK_API_KEY, DEEPSEEK_BASE_URL }));
    const other = "https://gateway.example/v1";
    for (const [key, beside, options, isUsed] of [
      [DEEPSEEK_KEY, "", { baseUrl: other, gateway: true }, false],
      [DEEPSEEK_KEY, "", { baseUrl: OPENROUTER }, false],
      [GATEWAY_KEY, other, { baseUrl: "https://api.deepseek.com" }, false],
      [GATEWAY_KEY, other, { gateway: true }, true],
      [GATEWAY_KEY, "", { baseUrl: OPENROUTER }, true],
      [DEEPSEEK_KEY, "", { baseUrl: other }, true],
      [DEEPSEEK_KEY, other, { baseUrl: "https://api.deepseek.com" }, true],
    ]) {
      Object.assign(process.env, { DEEPSEEK_API_KEY: key, DEEPSEEK_BASE_URL: beside });
      if (isUsed) assert.doesNotThrow(() => new DeepSeekClient(options));
      else assert.throws(() => new DeepSeekClient(options), /There is no/);
    }
  });

  it("inside the address is refused, and not shown", () => {
    const baseUrl = "https://me:hunter2@gateway.example";
    assert.throws(() => new DeepSeekClient({ apiKey: "key", baseUrl }), /^Error: The address of gateway.example holds/);
  });

  it("is checked by /doctor as by /setup, where the list of models is public or missing", async () => {
    for (const [gateway, baseUrl, key, verdict] of [
      ["openrouter", OPENROUTER, "wrong", /Key: see the warnings/],
      ["relay", "https://gateway.example/v1", GATEWAY_KEY, /Key: accepted/],
    ]) {
      const { h } = await betweenTwo({ gateway, env: { DEEPSEEK_BASE_URL: baseUrl, DEEPSEEK_API_KEY: key } });
      await h.send("/doctor");
      assert.match(h.items("card").at(-1).markdown, verdict);
    }
  });

  it("of DeepSeek's is stored by the CLI apart from a gateway's that Reasonix keeps", async () => {
    const config = JSON.stringify({ apiKey: GATEWAY_KEY, baseUrl: OPENROUTER });
    const home = scratchFolder();
    const h = await startChat({
      home,
      homeFiles: { "config.json": config },
      kind: "cli",
      env: { DEEPSEEK_API_KEY: "" },
      frontEnd: { secrets: secretsInHome(home) },
    });
    await h.services.apiKey.enter(h.sim.apiKey);
    await h.reopen();
    await h.send("hi");
    assert.deepEqual(
      [h.read(`${home}/config.json`), h.log.last("turnEnd").outcome, h.services.apiKey.source()],
      [config, "done", "secrets.json"],
    );
  });

  it("that Reasonix keeps beside a gateway's address goes only there", async () => {
    const homeFiles = { "config.json": JSON.stringify({ apiKey: GATEWAY_KEY, baseUrl: OPENROUTER }) };
    const { h, sent } = await betweenTwo({ homeFiles, settings: { model: GATEWAYS.openrouter.model } });
    await h.send("hi");
    h.settings.baseUrl = OPENROUTER;
    await h.send("hi");
    assert.deepEqual(sent(), [`${GATEWAY_KEY} to openrouter.ai`]);
  });
});
