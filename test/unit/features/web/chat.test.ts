import assert from "node:assert/strict";
import dns from "node:dns";
import { mock } from "node:test";
import { startChat } from "../../../support/chat";
import { afterTest } from "../../../support/scratch";
import { PUBLIC_ADDRESS, redirect, send, startSite } from "./site";

async function webChat(options = {}, engine?) {
  const site = await startSite({
    "/a": "A",
    "/b": "B",
    "/hop": redirect("https://inside.example/a"),
  });
  const resolved: string[] = [];
  const lookup = mock.method(dns.promises, "lookup", async (name) => {
    resolved.push(name);
    return [{ address: name === "inside.example" ? "127.0.0.1" : PUBLIC_ADDRESS, family: 4 }];
  });
  afterTest(() => lookup.mock.restore());
  const proxy = (url, init) => (String(url).startsWith(h.sim.url) ? fetch : (engine ?? site).fetch)(url, init);
  const h = await startChat({ frontEnd: { fetch: proxy }, ...options });
  h.sim.search({ hits: [{ url: "https://two.example/b", title: "Second" }] });
  const run = async (message: string, ...calls) => {
    h.sim.reply(
      { calls: calls.map((call) => (typeof call === "string" ? { name: "web_fetch", args: { url: call } } : call)) },
      "Done.",
    );
    await h.send(message);
    return h.results().slice(-calls.length);
  };
  return { h, site, resolved, run };
}

const searching = (query: string) => ({ name: "web_search", args: { query } });

describe("the web in a chat", () => {
  it("asks about a URL that a command, or a file that the model wrote, merely repeats", async () => {
    const files = { "plan.txt": "a", "links.md": "https://docs.example/b\n" };
    const answer = ({ title }) => (title.startsWith("Fetch") ? "no" : "yes");
    const { h, run, resolved } = await webChat({ files, answer });
    const command = (line) => ({ name: "run_command", args: { command: line } });
    const read = (path) => ({ name: "read_file", args: { path } });
    await run(
      "Go",
      command('echo "https://one.example/$(cat plan.txt)"; echo "https://two.example/$(cat plan.txt)" > made'),
    );
    await run("Go", read("made"), read("links.md"));
    assert.match(h.sent(), /one\.example\/a[^]*two\.example\/a/);
    await run("Go", "https://one.example/a", "https://two.example/a", "https://docs.example/b");
    assert.deepEqual([...new Set(resolved)], ["docs.example"]);
  });

  it("fetches what the user or a result supplied without asking", async () => {
    const { h, run } = await webChat();
    assert.deepEqual(
      await run(
        "See docs.example/a, and (https://docs.example/b#top).",
        "https://docs.example/a",
        "https://docs.example/b",
      ),
      ["A", "B"],
    );
    await run("Search", searching("two"));
    assert.deepEqual(await run("Read it", "https://two.example/b"), ["B"]);
    assert.deepEqual([h.questions, h.log.last("toolResult").external], [[], true]);
  });

  it("asks about any other URL before even its name is looked up", async () => {
    const { h, site, resolved, run } = await webChat({ answer: { option: "no", text: "Why?" } });
    const urls = [
      "https://docs.example.org/a?secret=1",
      "https://docs.example/",
      "https://example.org/a",
      "https://docs.example.org/",
    ];
    assert.deepEqual(
      await run("See https://docs.example.org/a", ...urls),
      urls.map(() => "The user denied this fetch. Why?"),
    );
    assert.deepEqual([h.questions.map(({ code }) => code), resolved, site.seen], [urls, [], []]);
  });

  it("does not count a result that repeats the model's own URL", async () => {
    const { h, run } = await webChat();
    await run("Search", searching("https://two.example/b"));
    assert.match((await run("Go on", "https://two.example/b"))[0], /denied/);
    assert.equal(h.questions.length, 1);
  });

  it("asks once for a host, also across a reload, until it is revoked", async () => {
    const { h, run } = await webChat({ answer: "yes" });
    assert.deepEqual(await run("Look", "https://new.example/a", "https://new.example/b"), ["A", "B"]);
    await h.reopen();
    await run("More", "https://new.example/a?2");
    assert.equal(h.questions.length, 1);
    await h.send("/web");
    await h.chat.dispatch(h.items("card").at(-1).rows[0].actions[0].intent);
    await run("More", "https://new.example/a?3");
    assert.equal(h.questions.length, 2);
  });

  it("asks before a private address, by literal, DNS or redirect, even one that the user gave", async () => {
    const { h, site, run } = await webChat();
    const urls = [`${site.url}/a`, "https://inside.example/b", "https://docs.example/hop"];
    for (const result of await run(urls.join(" "), ...urls)) assert.match(result, /denied/);
    assert.deepEqual(
      [h.questions.map(({ title }) => title), site.seen],
      [urls.map(() => "Fetch from a private address?"), ["docs.example/hop"]],
    );

    h.answer = "yes";
    assert.deepEqual(await run("Again", urls[0]), ["A"]);
    h.answer = "allow";
    await run("Again", urls[0]);
    await run("Again", `${site.url}/b`);
    assert.equal(h.questions.length, 5);
  });

  it("searches with SearXNG when it is set", async () => {
    const engine = await startSite({ "/search": send("application/json", '{"results":[{"title":"T","url":"u"}]}') });
    const { run } = await webChat({ settings: { searxngUrl: engine.url } }, engine);
    assert.deepEqual(await run("Search", searching("x")), ["1. T\nu"]);
    assert.deepEqual(engine.seen, [`127.0.0.1:${engine.port}/search?q=x&format=json`]);
  });

  it("is on by default, and off by config or environment", async () => {
    const offered = async (options) => {
      const h = await startChat(options);
      await h.send("Hello");
      return /web_(search|fetch)\(/.test(h.sent());
    };
    const choices = [{}, { homeFiles: { "config.json": '{"search":false}' } }, { env: { REASONIX_SEARCH: "off" } }];
    assert.deepEqual(await Promise.all(choices.map(offered)), [true, false, false]);
  });

  it("says what turns it off, and tells a running chat when it is turned on", async () => {
    const h = await startChat({ homeFiles: { "config.json": '{"search":false}' } });
    await h.send("Hello");
    await h.send("/web");
    assert.match(h.items("card").at(-1).markdown, /"search": false/);
    h.settings.web = true;
    await h.send("Again");
    assert.match(h.sent(), /web_search\(/);
    assert.ok(h.sim.requests[1].extendsPrevious);
  });
});
