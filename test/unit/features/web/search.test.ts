import assert from "node:assert/strict";
import { searxng } from "../../../../src/features/web/search";
import { registerWebTools, type WebToolsOptions } from "../../../../src/library/web";
import { CacheFirstLoop, DeepSeekClient, ImmutablePrefix, ToolRegistry as LibraryTools } from "../../../../src/index";
import { ToolRegistry } from "../../../../src/tools/registry";
import { GATEWAYS, holdAfter } from "../../../simulator";
import { startChat } from "../../../support/chat";
import { afterTest, scratchSimulator } from "../../../support/scratch";
import { redirect, send, startSite } from "./site";

async function search(options: WebToolsOptions, args: object = { query: "a & b" }) {
  const registry = new ToolRegistry();
  registerWebTools(registry, options);
  return registry
    .get("web_search")!
    .run({ ...args }, { callId: "1", signal: new AbortController().signal, report() {} });
}

const HITS = [
  { url: "https://one.example/a", title: "First" },
  { url: "https://two.example/b", title: "Second", date: "2 days ago", snippet: "About", summary: "About two things" },
  { url: "https://one.example/a", title: "First again" },
];
const LISTED = "1. First\nhttps://one.example/a\n\n2. Second\nhttps://two.example/b\n2 days ago: About two things";
const searching = (...queries: string[]) => ({
  calls: queries.map((query) => ({ name: "web_search", args: { query } })),
});
const calls = (h) => h.log.records.filter((record) => record.type === "call");

function useEnvironment(values) {
  const before = Object.keys(values).map((name) => [name, process.env[name]]);
  Object.assign(process.env, values);
  afterTest(() => {
    for (const [name, value] of before) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
  });
}

describe("DeepSeek's own search", () => {
  it("is the default, and is on the bill of the turn without breaking its cache", async () => {
    const h = await startChat();
    h.sim.search({ hits: HITS });
    h.sim.reply(searching(`a & b \ud83d ${h.sim.apiKey}`), "Done.");
    await h.send("Look it up");
    assert.deepEqual([h.results(), h.sim.problems()], [[LISTED], []]);
    assert.match(h.sim.searches[0].text, /a & b/);
    assert.ok(!h.sim.searches[0].raw.includes(h.sim.apiKey));
    assert.deepEqual(
      calls(h).map(({ purpose, lineage }) => `${purpose} ${lineage.kind}`),
      ["reply first", "search standalone", "reply extends"],
    );
    const lines = h.read(`${h.home}/usage.jsonl`).trim().split("\n");
    assert.deepEqual([h.sim.searches[0].costUsd, JSON.parse(lines[1]).costCny], [0.00075, 0.005]);
    assert.ok(Math.abs(JSON.parse(lines[1]).costUsd - h.sim.searches[0].costUsd) < 1e-12);
    await h.send("/web");
    assert.equal(h.items("card").at(-1).title, "Web search is on, through DeepSeek");
  });

  it("tells an empty search from a failed one, retries a busy one, and bills none of them", async () => {
    const h = await startChat();
    const moderated = { fault: 400, message: "Content Exists Risk" };
    h.sim.search({ fault: 503 }, {}, { fault: "no-list" }, moderated, { fault: 404 });
    h.sim.reply(...["a", "b", "x".repeat(129), "d", "e"].map((query) => searching(query)), "Done.");
    await h.send("Look");
    const expected = [/^No results/, /no list of results/, /may have 128/, /refused this search/, /searxngUrl/];
    expected.forEach((pattern, at) => assert.match(h.results()[at], pattern));
    assert.equal(calls(h).filter(({ purpose }) => purpose === "search").length, 0);
    assert.deepEqual(h.sim.problems(), []);
  });

  for (const [answer, searches, outcome] of [
    ["no", 0, "paused"],
    ["yes", 2, "done"],
  ]) {
    it(`asks once for searches that pass a budget side by side, and heeds a ${answer}`, async () => {
      const h = await startChat({ settings: { turnBudget: 0.01 }, answer });
      h.sim.reply({ ...searching("a", "b"), usage: { hit: 0, miss: 100_000, output: 0 } }, "Done.");
      await h.send("Look");
      assert.deepEqual(
        [h.questions.length, h.sim.searches.length, h.log.last("turnEnd").outcome],
        [1, searches, outcome],
      );
    });
  }

  it("ends on Stop, and counts as an estimate", async () => {
    const h = await startChat();
    const hold = holdAfter(0);
    h.sim.search({ hold });
    h.sim.reply(searching("slow"));
    const turn = h.send("Look");
    await hold.reached;
    await Promise.all([h.stop(), turn]);
    assert.deepEqual([calls(h).at(-1).purpose, calls(h).at(-1).estimated], ["search", true]);
  });

  it("is not tried at a gateway, where the user hears once how to set up search", async () => {
    const asked = [];
    const recording = (url, init) => {
      asked.push(String(url));
      return String(url).startsWith(h.sim.url) ? fetch(url, init) : assert.fail("a request left the gateway");
    };
    const settings = { model: GATEWAYS.siliconflow.model };
    const h = await startChat({ simulator: { gateway: "siliconflow" }, settings, frontEnd: { fetch: recording } });
    h.sim.reply(searching("a"), searching("b"), "Done.");
    await h.send("Look");
    await h.send("/web");
    assert.match(h.results()[1], /has no web search.*searxngUrl/);
    assert.deepEqual(
      h.items("notice").map(({ actions }) => actions[0].intent.target.setting),
      ["searxngUrl"],
    );
    assert.equal(h.items("card").at(-1).title, "Web search is not set up");
    assert.deepEqual([...new Set(asked)], [`${h.sim.baseUrl}/models`, `${h.sim.baseUrl}/chat/completions`]);
  });

  it("does not take the key along a redirect to another server", async () => {
    const keys = [];
    const elsewhere = await startSite({
      "/found": (response, request) => (keys.push(request.headers.authorization), response.end("{}")),
    });
    const site = await startSite({ "/v1/tools/search": redirect(`${elsewhere.url}/found`) });
    await assert.rejects(new DeepSeekClient({ apiKey: "secret", baseUrl: `${site.url}/v1/` }).search("x", 5));
    assert.deepEqual(keys, [undefined]);
  });

  it("uses the loop's own client in the library, and the environment's outside a loop", async () => {
    const [own, other] = [await scratchSimulator(), await scratchSimulator()];
    useEnvironment(other.env);
    const tools = new LibraryTools();
    registerWebTools(tools);
    const client = new DeepSeekClient({ apiKey: own.apiKey, baseUrl: own.url });
    const loop = new CacheFirstLoop({ client, tools, prefix: new ImmutablePrefix({ system: "Be brief." }) });
    own.search({ hits: HITS });
    own.reply(searching("x"), "Done.");
    await loop.run("Look");
    assert.deepEqual([own.searches.length, other.searches.length, loop.stats.summary().turns], [1, 0, 3]);

    other.search({ hits: HITS });
    assert.equal(await search({}), LISTED);
    process.env.DEEPSEEK_API_KEY = "";
    await assert.rejects(search({}), /no DeepSeek API key/);
  });
});

describe("web_search", () => {
  it("says who is asking, and poses as no browser", async () => {
    let agent;
    const site = await startSite({
      "/search": (response, request) => {
        agent = request.headers["user-agent"];
        response.end('{"results":[]}');
      },
    });
    await search({ provider: searxng(site.url) });
    assert.match(agent, /^reasonix-pair\/\S+$/);
  });

  it("signs in at SearXNG through the front end's fetch, and masks the key in a query", async () => {
    let login;
    const site = await startSite({
      "/search": (response, request) => {
        login = request.headers.authorization;
        response.end('{"results":[]}');
      },
    });
    const h = await startChat({
      settings: { searxngUrl: site.url.replace("//", "//me:p%40ss@") },
      frontEnd: { fetch },
    });
    h.sim.reply(searching(`why ${h.sim.apiKey}`), "Done.");
    await h.send("Look");
    assert.deepEqual([login, site.seen.join().includes(h.sim.apiKey)], [`Basic ${btoa("me:p@ss")}`, false]);
  });

  it("asks SearXNG, and names what is wrong with an instance", async () => {
    const through = async (route) =>
      search({ provider: searxng(`${(await startSite({ "/sub/search": route })).url}/sub/`) });
    const json = (value: object) => send("application/json", JSON.stringify(value));
    assert.equal(
      await through(json({ results: [{ title: "T", url: "https://t.example/", content: "C" }, null] })),
      "1. T\nhttps://t.example/\nC",
    );
    assert.equal(await through(json({ results: [], unresponsive_engines: [] })), "No results.");
    await assert.rejects(through(json({ results: [], unresponsive_engines: [["a", "CAPTCHA"]] })), /CAPTCHA/);
    await assert.rejects(through(send("text/html", "", 403)), /search.formats/);
    await assert.rejects(through(redirect("https://elsewhere.example/")), /redirected to elsewhere.example/);
    await assert.rejects(through("<html>"), /searxngUrl/);
    await assert.rejects(search({ provider: searxng("no scheme") }), /must start with http/);
  });

  it("takes the library's own provider, bounds its results and cleans them", async () => {
    const provider = {
      search: async () => Array.from({ length: 30 }, () => ({ title: "a\n\u001b[31mb", url: "u", snippet: "" })),
    };
    assert.equal(await search({ provider, defaultTopK: 1 }), "1. a [31mb\nu");
    assert.equal(String(await search({ provider }, { query: "x", topK: 99 })).split("\n\n").length, 10);
    await assert.rejects(search({ provider }, { query: " " }), /1 to 500 characters/);
  });
});
