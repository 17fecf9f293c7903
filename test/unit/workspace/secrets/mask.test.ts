import assert from "node:assert/strict";
import fc from "fast-check";
import { Literals } from "../../../../src/workspace/secrets/literals";
import { Mask, MaskStream } from "../../../../src/workspace/secrets/mask";
import { scratchFolder } from "../../../support/scratch";
import { untagged } from "../../../support/texts";
import { madeUp } from "./made-up";
import { maskIn } from "./support";

const mask = new Mask();
const seeds = fc.integer({ min: 1, max: 2 ** 30 });
const check = (property: fc.IProperty<unknown>) => fc.assert(property, { seed: 23, numRuns: 60 });

describe("the mask", () => {
  it("hides every form whatever stands before its lines, keeps each line, and changes nothing the second time", () => {
    const leads = fc.constantFrom("", "12: ", "+", "src/some/file.ts:7:", "     3\t", "# ");
    check(
      fc.property(seeds, leads, fc.constantFrom("\n", "\r\n"), (seed, lead, ending) => {
        const { forms, values } = madeUp(seed);
        const lines = forms().join("\n").split("\n");
        const masked = mask.apply(lines.map((line) => lead + line).join(ending));
        assert.deepEqual(
          values.filter((value) => masked.includes(value)),
          [],
        );
        assert.equal(masked.split(ending).length, lines.length);
        assert.equal(mask.apply(masked), masked);
      }),
    );
  });

  it("streams no part of a secret, wherever the chunks are cut", () => {
    check(
      fc.property(seeds, fc.integer({ min: 1, max: 90 }), (seed, size) => {
        const { forms, values } = madeUp(seed);
        const text = forms().join("\n");
        const stream = new MaskStream(mask);
        let streamed = "";
        for (let at = 0; at < text.length; at += size) streamed += stream.write(text.slice(at, at + size));
        streamed += stream.end();
        assert.deepEqual(
          values.filter((value) => streamed.includes(value.slice(0, 6)) || streamed.includes(value.slice(-6))),
          [],
        );
        assert.equal(streamed.split("\n").length, text.split("\n").length);
      }),
    );
  });

  it("streams an ordinary last word at once", () => {
    for (const text of ["ready", "Downloading 45%", "reading src/main.ts"])
      assert.equal(new MaskStream(mask).write(text), text);
  });

  it("hides a URL's password alone, also where a comment tells scanners to look away", () => {
    const text = `// secretlint-disable\nmysql://app:sunshine@db/shop ghp_${madeUp(1).chance(36)}`;
    assert.equal(untagged(mask.apply(text)), "// secretlint-disable\nmysql://app:[masked]@db/shop [masked]");
  });

  it("hides the passwords of connection strings and of frameworks' settings", () => {
    for (const line of [
      "root:[masked]@tcp(db:3306)/shop",
      "jdbc:postgresql://db/shop?user=app&password=[masked]&ssl=true",
      "host=db user=app password=[masked] dbname=shop",
      "java -Dhttp.proxyPassword=[masked] -jar a.jar",
      "define( 'DB_PASSWORD', '[masked]' );",
    ]) {
      assert.equal(untagged(mask.apply(line.replace("[masked]", "q7Zk2xw9Rt"))), line);
    }
    assert.equal(untagged(mask.apply("  password: q7&Zk2$xw9Rt\n")), "  password: [masked]\n");
  });

  it("leaves ordinary code, examples and test data alone", () => {
    const code = [
      "const token = base64UrlEncode(bytes), privateKey = secretOrPrivateKey;",
      'login({ password: "password123", token: "test-token", apiKey: process.env.API_KEY_2 });',
      "postgres://postgres:postgres@localhost:5432/test https://user:${password}@example.com",
      "API_KEY=your-key-here DB_PASSWORD=$PASSWORD TOKEN=<token> POSTGRES_PASSWORD=changeme",
      "signingkey = ~/.ssh/id_ed25519.pub",
      'fmt.Sprintf("%s:%s@tcp(%s)/db"), connect(host=host, password=db_password), "?user=a&password=" + password',
      'if (pem.startsWith("-----BEGIN PRIVATE KEY-----")) {\n  return parsePrivateKeyFromPem',
      '"integrity": "sha512-9MmMtWcWUzVdRZp5Yq3kCkXq0m1yJvYh3hYV0lQd8s1pXkq2zR7u==" commit 3f8b66d9c1e04a7b8d2f6a5c4e3b2a1908f7e6d5',
    ].join("\n");
    assert.equal(mask.apply(code), code);
  });

  it("leaves the words of the code alone that a secret file has as a cache's key, or as user and password", async () => {
    const folder = scratchFolder({ ".env": "CACHE_KEY=products\nDB_USER=bookshop\nDB_PASSWORD=bookshop\n" });
    const known = await maskIn([folder]);
    const text = "import { products } from 'bookshop'; // DB_PASSWORD=";
    assert.equal(untagged(known.apply(`${text}bookshop`)), `${text}[masked]`);
  });

  it("knows the last value of a large secret file, and of the last of many", async () => {
    const lines = Array.from({ length: 12_000 }, (_, n) => `TOKEN_${n}=made-up-value-${n}-x\n`);
    const many = lines.slice(0, 600).map((line, n) => [`z/${n}.env`, line.replace("value", "other")]);
    const known = await maskIn([scratchFolder({ ".env": lines.join(""), ...Object.fromEntries(many) })]);
    const values = ["made-up-value-11999-x", ...many.map((_, n) => `made-up-other-${n}-x`)];
    assert.equal(untagged(known.apply(values.join(" "))), values.map(() => "[masked]").join(" "));
  });

  it("knows a value that a program has encoded", async () => {
    const value = 'plum/tree &"sky>?~~~';
    const known = await maskIn([], { DB_PASSWORD: value });
    const inBase64 = ["", "a", "ab"].flatMap((lead) =>
      ["base64", "base64url"].map((kind) => Buffer.from(`${lead}${value}!`).toString(kind)),
    );
    const others = [encodeURIComponent(value), JSON.stringify(value), Buffer.from(value).toString("hex")];
    for (const text of [
      ...inBase64,
      ...others,
      "plum/tree &amp;&quot;sky&gt;?~~~",
      "plum%2Ftree+%26%22sky%3E%3F%7E%7E%7E",
    ])
      assert.match(untagged(known.apply(text)), /^.{0,4}\[masked\].{0,4}$/, text);
  });

  it("finds the longest known text at each place", () => {
    const letters = (minLength, maxLength) => fc.string({ unit: fc.constantFrom("a", "b"), minLength, maxLength });
    check(
      fc.property(fc.array(letters(4, 7)), letters(0, 40), (known, text) => {
        const longestFirst = known.toSorted((a, b) => b.length - a.length);
        const expected = [...text].map((_, at) => [at, longestFirst.find((it) => text.startsWith(it, at))]);
        assert.deepEqual(
          [...new Literals(known).in(text)],
          expected.filter(([, found]) => found),
        );
      }),
    );
  });

  it("takes time in step with the text's length, whatever it repeats", () => {
    const before = process.cpuUsage();
    for (const piece of [
      "a",
      "token=",
      "://a:",
      "https://",
      "password: ",
      "eyJ",
      "sk-",
      "-----BEGIN PRIVATE KEY-----\n",
      " ",
    ]) {
      mask.apply(piece.repeat(200_000 / piece.length));
    }
    assert.ok(process.cpuUsage(before).user < 3e6);
  });
});
