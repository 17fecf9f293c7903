import assert from "node:assert/strict";
import fc from "fast-check";
import { questionIn } from "../../../../src/run/gate/doors";
import { fileOrigins, packageAt } from "../../../../src/run/gate/links";
import { parseService } from "../../../../src/support/endpoints";
import { toolSettings, withoutCredentials } from "../../../../src/run/gate/settings";
import { scratchFolder, writeFiles } from "../../../support/scratch";

const SEED = { seed: 23 };

describe("what the gate reads", () => {
  it("spells each service one way, and refuses what is none", () => {
    const given = [
      "5432",
      ":5432",
      "127.0.0.1:5432",
      "[::1]:5432",
      "DB.test.:80",
      "api.test",
      "/run/a b/.s.PGSQL.5432",
    ];
    assert.deepEqual(given.map(parseService), [...Array(4).fill("localhost:5432"), "db.test:80", ...given.slice(5)]);
    for (const text of [
      "",
      "0",
      "70000",
      "localhost",
      "*.test",
      "https://a.test",
      "me@a.test",
      "./a.sock",
      "/",
      "/a/../b",
    ])
      assert.throws(() => parseService(text), /not a port/, text);
    const spelled = (text) => {
      try {
        return parseService(text);
      } catch {
        return "a.test";
      }
    };
    const texts = fc.string({ unit: fc.constantFrom(..."a1.:/-_0x[]") });
    fc.assert(
      fc.property(texts, (text) => parseService(spelled(text)) === spelled(text)),
      { ...SEED, numRuns: 2000 },
    );
  });

  it("takes any bytes for a name server's question", () => {
    const bytes = fc.uint8Array({ max: 70, maxLength: 60, size: "max" });
    fc.assert(
      fc.property(bytes, (it) => (questionIn(Buffer.from(it))?.end ?? 0) <= it.length),
      SEED,
    );
  });

  it("takes a credential out of every form of settings, and leaves the rest", () => {
    const forms = [
      ...["//h/:_authToken=#", "//h/:_password = #", '"//h/:_auth" "#"', "_auth=#", "  npmAuthIdent: 'me:#'"],
      ...[
        'token = "#"',
        'registries = { a = { token = "#" } }',
        "index-url = https://me:#@h/simple",
        "GOPROXY=https://#@h",
      ],
      ...["<password>\n#</password>", "<httpHeaders><property><value>#</value></property></httpHeaders>"],
    ];
    const secrets = fc.stringMatching(/^[\w+=.-]{12,40}$/);
    const isClean = (form, secret) => {
      const shown = withoutCredentials(`save-exact=true\n${form.replace("#", secret)}\nignore-scripts=true\n`);
      return !shown.includes(secret) && /^save-exact=true\n[^]*\nignore-scripts=true\n$/.test(shown);
    };
    fc.assert(fc.property(fc.constantFrom(...forms), secrets, isClean), SEED);
  });

  it("masks a variable that a credential is taken from, whatever its name", () => {
    const HOME = scratchFolder();
    writeFiles(HOME, { ".npmrc": "//h/:_authToken=${PAT}\ncache=${PLACE}\n" });
    const { env } = toolSettings({ HOME, PAT: "made-up", PLACE: "/c", UV_INDEX_A_PASSWORD: "made-up" }, false);
    assert.deepEqual([env.HOME, env.PAT, env.PLACE, env.UV_INDEX_A_PASSWORD], [HOME, "masked", "/c", "masked"]);
  });

  it("follows the links that a registry writes, and none that an author does", () => {
    const version = { dist: { tarball: "https://files.test/a.tgz" }, tarball: "https://author.test/" };
    const page = JSON.stringify({ versions: { 1: version }, readme: '<a href="https://author.test/">' });
    assert.deepEqual(fileOrigins("npm", "https://r.test/a", page), ["https://files.test"]);
    assert.deepEqual(fileOrigins("python", "https://r.test/a/", '{"files":[{"url":"//f.test/a"}]}'), [
      "https://f.test",
    ]);
  });

  it("names the package of a file", () => {
    const files = ["/@a%2fb/-/b-1.0.0-rc.1.tgz", "/p/a-b-2.0.tar.gz", "/org/x/y/3.1/y-3.1.jar", "/simple/a/"];
    const names = files.map((file) => packageAt(new URL(file, "https://r.test")));
    assert.deepEqual(names, ["@a/b 1.0.0-rc.1", "a-b 2.0", "y 3.1", undefined]);
  });
});
