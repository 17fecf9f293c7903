import assert from "node:assert/strict";
import zlib from "node:zlib";
import fc from "fast-check";
import iconv from "iconv-lite";
import { isPrivateAddress, looksPrivate } from "../../../../src/features/web/addresses";
import { MAX_DOWNLOAD_BYTES } from "../../../../src/features/web/download";
import { readHtml } from "../../../../src/features/web/html";
import { paginate, webFetchTool, type FetchOptions } from "../../../../src/features/web/web-fetch";
import { PUBLIC_ADDRESS, redirect, send, startSite } from "./site";

const allowAll = { checkRequested: async () => {}, checkPrivate: async () => {} };

function fetcher(options: FetchOptions) {
  const tool = webFetchTool({ resolve: async () => [], ...options });
  return async (url: string, page?: number, signal = new AbortController().signal) =>
    (await tool.run({ url, page }, { callId: "1", signal, report() {} })) as string;
}

async function read(route: Parameters<typeof startSite>[0][string], options: FetchOptions = {}) {
  const site = await startSite({ "/docs/page": route });
  const text = await fetcher({ guard: allowAll, ...options })(`${site.url}/docs/page`);
  return text.replaceAll(site.url, "SITE");
}

describe("web_fetch", () => {
  it("gives the main text as Markdown", async () => {
    const prose = "A sentence that belongs to the article, and goes on for a while. ".repeat(10);
    const text = await read(`<!doctype html><html><head><title>Guide</title><script>evil()</script></head><body>
      <nav><a href="/">Home menu</a></nav><article><h2>Use</h2><p>${prose}Call snake_case, see <a href="next">more</a>
      or <a href="javascript:evil()">this</a>.</p><pre><code class="language-ts">let a = 1;\n  b &lt; c;</code></pre>
      <table><thead><tr><th>Key</th><th>Value</th></tr></thead><tbody><tr><td>a|b</td><td>1</td></tr></tbody></table>
      <p hidden>Secret order</p><img src="https://x.example/t.png" alt="A chart"></article><footer>Legal</footer></body></html>`);
    assert.match(text, /^# Guide\n\n## Use/);
    assert.ok(text.includes("Call snake_case, see [more](SITE/docs/next) or this."), text);
    assert.ok(text.includes("```ts\nlet a = 1;\n  b < c;\n```"), text);
    assert.ok(text.includes("| Key | Value |\n| --- | --- |\n| a\\|b | 1 |"), text);
    assert.doesNotMatch(text, /evil|Home menu|Secret order|Legal|t\.png/);
  });

  it("keeps the text after an empty drawing, and after a tag's name in an attribute", async () => {
    const starts = [
      '<svg class="icon" />',
      "<svg/>",
      '<meta content="The <script> element">',
      "<a title='<!-- <style >'></a>",
    ];
    for (const start of starts) assert.equal(await read(`${start}<p>One</p><svg><text>Art</text></svg>`), "One", start);
  });

  it("reads fragments, pages without a body tag, empty pages and plain text", async () => {
    assert.equal(await read("Just words"), "Just words");
    assert.equal(await read("<!doctype html><title>T</title><p>One<p>Two"), "# T\n\nOne\n\nTwo");
    assert.match(await read("<html><body><div id=app></div></body></html>"), /no text/);
    assert.match(await read(""), /no text/);
    assert.equal(await read(send("application/json", '{"a":"<b>"}')), '{"a":"<b>"}');
  });

  it("keeps a page's escape codes and direction marks out", async () => {
    assert.equal(await read("<p>a&#27;[2Jb\u202Ec\u009b</p>"), "a[2Jbc");
  });

  it("decodes by header, declaration, byte order mark and guess", async () => {
    assert.equal(await read(send("text/html; charset=GBK", iconv.encode("<p>你好</p>", "gbk"))), "你好");
    assert.equal(
      await read(send("text/html", iconv.encode('<meta charset="shift_jis"><p>日本語</p>', "sjis"))),
      "日本語",
    );
    assert.equal(await read(send("text/plain; charset=iso-8859-1", iconv.encode("“5 €”", "win1252"))), "“5 €”");
    assert.equal(await read(send("text/plain; charset=gbk", Buffer.from("\uFEFFé", "utf16le"))), "é");
    assert.equal(await read(send("text/plain; charset=nonsense", iconv.encode("编码", "gbk"))), "编码");
  });

  it("pages a long text from one download", async () => {
    const site = await startSite({ "/": send("text/plain", "a".repeat(100) + "b".repeat(50)) });
    const get = fetcher({ guard: allowAll, pageChars: 100 });
    assert.equal(await get(site.url), `${"a".repeat(100)}\n\n[page 1 of 2]`);
    assert.equal(await get(site.url, 2), `${"b".repeat(50)}\n\n[page 2 of 2]`);
    await assert.rejects(get(site.url, 3), /the last is 2/);
    assert.equal(site.seen.length, 1);
  });

  it("loses nothing and splits no character when paging", () => {
    const property = fc.property(
      fc.string({ unit: fc.constantFrom("a", "\n", "😀") }),
      fc.integer({ min: 2, max: 9 }),
      (text, size) => {
        const pages = paginate(text, size);
        return pages.join("") === text && pages.every((page) => page.isWellFormed() && page.length <= size);
      },
    );
    fc.assert(property, { seed: 1 });
  });

  it("inflates compressed pages, and refuses those past the size limit", async () => {
    const packed = (encoding: string, body: Buffer) => (response) =>
      response.writeHead(200, { "content-type": "text/plain", "content-encoding": encoding }).end(body);
    assert.equal(await read(packed("gzip", zlib.gzipSync("small"))), "small");
    assert.equal(await read(packed("br", zlib.brotliCompressSync("small"))), "small");
    await assert.rejects(
      read(packed("gzip", zlib.gzipSync(Buffer.alloc(MAX_DOWNLOAD_BYTES + 1, "a")))),
      /larger than 5 MB/,
    );
    await assert.rejects(
      read((response) => response.writeHead(200, { "content-length": 1e9 }).write("a")),
      /larger than 5 MB/,
    );
  });

  it("gives up on a stalled page, and stops when told to", async () => {
    await assert.rejects(
      read((response) => response.write("a"), { timeoutMs: 50 }),
      /no complete answer within/,
    );
    const stop = new AbortController();
    const site = await startSite({ "/": () => stop.abort(new Error("Stopped")) });
    await assert.rejects(fetcher({ guard: allowAll })(site.url, 1, stop.signal), /Stopped/);
  });

  it("names errors, binary files, loops and other schemes", async () => {
    await assert.rejects(read(send("text/html", "Gone", 404)), /HTTP 404/);
    await assert.rejects(read(send("application/pdf", "%PDF")), /not text \(application\/pdf\)/);
    await assert.rejects(read(send("application/octet-stream", Buffer.of(1, 0, 2))), /not text/);
    await assert.rejects(read(redirect("/docs/page")), /more than 10 redirects/);
    await assert.rejects(read(redirect("data:text/plain,a")), /Only http/);
    await assert.rejects(fetcher({ guard: allowAll })("https://missing.example/"), /missing.example was not found/);
  });

  it("reads a page that is too large or too slow for a DOM as plain text", async () => {
    assert.equal(await read(`${"<div>".repeat(100_000)}deep &amp; down`), "deep & down");
    assert.equal((await read("<p>x</p>".repeat(40_000), { pageChars: 1e6 })).length, 79_999);
    const endless = () => {
      for (;;);
    };
    assert.equal(await readHtml("<p>", endless), undefined);
  });
});

describe("private addresses", () => {
  it("are known in every spelling", () => {
    const hosts =
      "localhost a.localhost. printer nas.local 0x7f.1 2130706433 0 10.1.2.3 172.31.0.1 192.168.1.1 169.254.1.1 100.64.0.1 [::1] [::] [::ffff:10.0.0.1] [fd00::1] [fe80::1] [64:ff9b::a00:1] [2002:c0a8:1::]";
    for (const host of hosts.split(" ")) assert.ok(looksPrivate(new URL(`http://${host}/`)), host);
    for (const address of [
      PUBLIC_ADDRESS,
      "172.32.0.1",
      "198.18.0.9",
      "2001:db8::1",
      `::ffff:${PUBLIC_ADDRESS}`,
      `64:ff9b::${PUBLIC_ADDRESS}`,
    ]) {
      assert.ok(!isPrivateAddress(address), address);
    }
  });

  it("are refused with nobody to ask: directly, by DNS and by redirect", async () => {
    const inner = await startSite({ "/": "inside" });
    const site = await startSite({ "/": "outside", "/hop": redirect(inner.url) });
    const resolve = async (name: string) =>
      name === "mixed.example" ? [PUBLIC_ADDRESS, "127.0.0.1"] : [PUBLIC_ADDRESS];
    const get = fetcher({ fetch: site.fetch, resolve });
    assert.equal(await get("https://public.example/"), "outside");
    for (const url of [inner.url, "https://mixed.example/", "https://public.example/hop"]) {
      await assert.rejects(get(url), /private or local address/);
    }
    assert.deepEqual([site.seen, inner.seen], [["public.example/", "public.example/hop"], []]);
  });

  it("cannot slip in between the check and the connection", async () => {
    const site = await startSite({ "/": "pinned" });
    const answers = [["127.0.0.1"]];
    const get = fetcher({ guard: allowAll, resolve: async () => answers.shift() ?? assert.fail("resolved twice") });
    assert.equal(await get(`http://only-faked.invalid:${site.port}/`), "pinned");
    assert.deepEqual(site.seen, [`only-faked.invalid:${site.port}/`]);
  });
});
