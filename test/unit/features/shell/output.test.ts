import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import iconv from "iconv-lite";
import { isTestRun } from "../../../../src/features/shell/passing-tests";
import { shareDiff } from "../../../../src/support/diff-shares";
import { condense, revealInvisible } from "../../../../src/support/terminal-text";
import { filterOutput, OutputBuffer, OutputFilter } from "../../../../src/workspace/processes/output";
import { SecretFiles } from "../../../../src/workspace/secrets/files";
import { Mask } from "../../../../src/workspace/secrets/mask";
import { until } from "../../../harness/system.mjs";
import { untagged } from "../../../support/texts";
import { maskIn } from "../../workspace/secrets/support";
import { project, writeScripts } from "./support";

const plain = (text: string | Buffer, mask = new Mask()) => untagged(filterOutput(Buffer.from(text), mask));
const maskFor = async (files: Record<string, string>, env = {}) => maskIn([project(files)], env);
const newKey = () =>
  generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "pkcs8", format: "pem" }).toString();

describe("command output", () => {
  it("reads GBK, CP866 and other code pages, also between UTF-8 lines", () => {
    const samples = {
      gbk: [
        "错误：找不到指定的文件。",
        "中文",
        "C:\\src 的目录\n系统找不到路径",
        "'foo' 不是内部或外部命令，也不是可运行的程序",
      ],
      cp866: ["Ошибка: файл не найден", "Привет, мир", "ОШИБКА", "тест", "Содержимое папки C:\\src"],
      win1251: ["Ошибка: файл не найден", "привет"],
      shiftjis: ["ファイルが見つかりません。"],
      win1252: ["Größe: café déjà vu", "naïve"],
    };
    for (const [encoding, texts] of Object.entries(samples)) {
      for (const text of texts) {
        const bytes = Buffer.concat([Buffer.from("✓ 好\n"), iconv.encode(`${text}\n`, encoding), Buffer.from("é ✓")]);
        assert.equal(plain(bytes), `✓ 好\n${text}\né ✓`, encoding);
      }
    }
  });

  it("keeps UTF-8 that was cut in the middle of a character", () => {
    assert.equal(plain(Buffer.from("找不到指定的文件").subarray(0, -1)), "找不到指定的文\uFFFD");
  });

  it("drops escape codes, and gives the model the last state of a progress bar and a count of repeats", () => {
    const noisy = `\x1b]0;title\x07\x1b[1;31mred\x1b[0m\r\n10%\r50%\x1b[2K\x1b[1G100%\r\n${"same warning\n".repeat(500)}}\n}\n}\n\x07end\n`;
    assert.equal(condense(plain(noisy)), "red\n100%\nsame warning\n[repeated 499 more times]\n}\n}\n}\nend");
  });

  it("spells out what could hide a part of a command", () => {
    assert.equal(revealInvisible("rm x\r\x1b[Kls\u202e\n\t"), "rm x\\u{d}\\u{1b}[Kls\\u{202e}\n\t");
  });

  it("masks the values of .env files at any depth, and leaves ordinary words alone", async () => {
    const dotenv =
      'PORT=3000\nNODE_ENV=development\nexport API_TOKEN="tok $en.value" # note\r\nDB=postgres://app:hunter22@db/app\n# OLD_KEY=retired-value\n';
    const mask = await maskFor(
      { ".env": dotenv, "a/b/.env.local": "PIN_SECRET=123456", ".env.example": "API_TOKEN=placeholder" },
      { GITHUB_TOKEN: "ghp_1234567890" },
    );
    assert.equal(
      plain(dotenv, mask),
      "PORT=[masked]\nNODE_ENV=[masked]\nexport API_TOKEN=[masked]\nDB=[masked]\n# OLD_KEY=[masked]\n",
    );
    assert.equal(
      plain("tok $en.value, hunter22, 123456, ghp_1234567890, hun\x1b[31mter22", mask),
      Array(5).fill("[masked]").join(", "),
    );
    const ordinary = "development server on 3000, placeholder";
    assert.equal(plain(ordinary, mask), ordinary);
  });

  it("masks a value everywhere only if its name or its look says that it may be a secret", async () => {
    const ordinary = {
      APP_NAME: "shop-api",
      DIR: "src/uploads",
      API_URL: "https://api.example.com/v2/orders",
      REGION: "eu-central-1",
      TITLE: "My ShopFront 2.10.3",
      MAIL_FROM: "noreply@example.com",
      AUTH_URL: "http://localhost:3000/login",
      TOKEN_TTL: "3600000",
      KEY_PATH: "certs/development",
      NODE_ENV: "production",
    };
    const secret = {
      DB_PWD: "sunshine",
      apiKey: "plain-words",
      STRIPE: "sk_test_4fakeQ39HqLyjWDar",
      HOOK: "https://hooks.example.com/T0/x9Fake7Qw2LmZ4",
      AUTH_URL_2: "https://example.com/?code=0f3a9c1be47d",
      TENANT: "123e4567-e89b-12d3-a456-426614174000",
      LOGIN: "Tr0ub4dor!3",
    };
    const dotenv = Object.entries({ ...ordinary, ...secret }).map(([name, value]) => `${name}=${value}\n`);
    const mask = await maskFor({ ".env": dotenv.join("") }, { AUTH_DOMAIN: "login.example.com" });
    const kept = `${Object.values(ordinary).join("/main.go\n")} login.example.com\n"NODE_ENV=production webpack"`;
    assert.equal(plain(kept, mask), kept);
    for (const value of Object.values(secret)) assert.equal(plain(`got ${value}.`, mask), "got [masked].");
    assert.match(plain(dotenv.join(""), mask), /^(\w+=\[masked\]\n)+$/);
  });

  it("folds ticks only where nothing but tests runs", () => {
    const folded = ["npm test", "cd web && npx vitest@latest run 2>&1 | tail -50", "node --test a.js"];
    const whole = ["npx x@latest", "./cleanup.sh test", "git checkout spec", "npm test && npx x", "pytest | grep PASS"];
    assert.deepEqual(
      [...folded, ...whole].filter((command) => isTestRun(command)),
      folded,
    );
  });

  describe("with a diff in it", () => {
    const file = (name, count) =>
      `diff --git a/${name} b/${name}\n--- a/${name}\n+++ b/${name}\n@@ -1 +1 @@\n-old\n` +
      Array.from({ length: count }, (_, n) => `+line ${n}\n`).join("");

    it("gives a lockfile one line, unless it is all that was asked for", () => {
      const lockfile = file("web/package-lock.json", 2000);
      assert.equal(
        condense(`commit 1\n${lockfile}\ncommit 2\n${file("z.ts", 1)}`),
        "commit 1\ndiff --git a/web/package-lock.json b/web/package-lock.json\n" +
          `[lockfile: +2000 -1 lines left out; diff this file alone to see them]\n\ncommit 2\n${file("z.ts", 1).trim()}`,
      );
      assert.equal(condense(lockfile), lockfile.trim());
    });

    it("knows a lockfile where git is set to print no a/ and b/", () => {
      const bare = (file("package-lock.json", 2000) + file("z.ts", 1)).replace(/ [ab]\//g, " ");
      assert.match(condense(bare), /^.*\n\[lockfile: \+2000/);
    });

    it("gives each file its share, and counts every line that it leaves out", () => {
      fc.assert(
        fc.property(fc.array(fc.nat(400), { minLength: 2, maxLength: 8 }), (counts) => {
          const files = counts.map((count, n) => file(`${n}.ts`, count));
          const shared = shareDiff(files.join(""), 4000);
          assert.ok(shared.length <= 4000);
          for (const [n, part] of shared.split(/^(?=diff )/m).entries()) {
            const leftOut = Number(/^\[\+(\d+) /m.exec(part)?.[1] ?? 0);
            assert.equal((part.match(/^\+line/gm)?.length ?? 0) + leftOut, counts[n]);
            if (files[n]!.length < 4000 / files.length) assert.equal(part, files[n]);
          }
        }),
        { seed: 8 },
      );
    });
  });

  it("finds a new secret file near the root of a large project at once, and a deep one too", async () => {
    const root = project(
      Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`p${n}/deep/${n === 299 ? ".env" : "a"}`, ""])),
    );
    const files = new SecretFiles([root]);
    assert.equal((await files.list()).length, 1);
    writeScripts(root, { ".env": "" });
    assert.equal((await files.list()).length, 2);
  });

  it("finds a secret file that is added to a folder which had long been unchanged", async () => {
    const root = project({ "web/a.txt": "" });
    const files = new SecretFiles([root]);
    const { now } = Date;
    Date.now = () => now() + 10_000;
    try {
      assert.deepEqual(await files.list(), []);
      await until("the folder's time to move on", () => now() > fs.statSync(path.join(root, "web")).ctimeMs + 50);
      writeScripts(root, { "web/.env": "" });
      assert.deepEqual(await files.list(), [path.join(root, "web", ".env")]);
    } finally {
      Date.now = now;
    }
  });

  it("masks a private key of the project line by line, and any other by its frame", async () => {
    const [ours, other] = [newKey(), newKey()];
    assert.equal(plain(ours.split("\n")[1]!, await maskFor({ "tls/server.key": ours })), "[masked]");
    assert.match(
      plain(`${other}after`),
      /^-----BEGIN PRIVATE KEY-----\n(\[masked\]\n)+-----END PRIVATE KEY-----\nafter$/,
    );
  });

  it("masks the old values in a secret file's diff", () => {
    const diff = (name: string, lines: string) =>
      `diff --git a/${name} b/${name}\n--- a/${name}\n+++ b/${name}\n@@ -2 +2 @@${lines}\n`;
    assert.equal(
      plain(diff(".env", " A=context\n-KEY=old\n+KEY=new") + diff("a.ts", "\n-x=1")),
      diff(".env", " [masked]\n-KEY=[masked]\n+KEY=[masked]") + diff("a.ts", "\n-x=1"),
    );
  });

  it("gives the same text wherever the chunks are cut, so no part of a secret is ever streamed", async () => {
    const mask = await maskFor({ ".env": "A=b\nKEY=sk-secret-value\nOTHER_KEY=sk-secret-value-longer" });
    const pieces = [
      "sk-secret-value",
      "-longer",
      "sk-se",
      "KEY=",
      "A=b",
      "\x1b[31m",
      "\r\n",
      "\n",
      "中😀",
      " ",
      newKey(),
    ];
    const text = fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((parts) => Buffer.from(parts.join("")));
    fc.assert(
      fc.property(text, fc.integer({ min: 1, max: 40 }), (bytes, size) => {
        const filter = new OutputFilter(mask);
        let streamed = "";
        for (let at = 0; at < bytes.length; at += size) streamed += filter.write(bytes.subarray(at, at + size));
        assert.equal(streamed + filter.end(), filterOutput(bytes, mask));
        assert.ok(!streamed.includes("sk-secret-value"));
      }),
      { seed: 5, numRuns: 500 },
    );
  });

  it("streams an unfinished line at once", async () => {
    assert.equal(
      new OutputFilter(await maskFor({ ".env": "KEY=sk-secret-value" })).write(Buffer.from("testing ...")),
      "testing ...",
    );
  });

  it("lets no control code through, whatever the bytes", () => {
    fc.assert(
      fc.property(fc.uint8Array({ maxLength: 200 }), (bytes) => !/[^\P{Cc}\t\n\r]/u.test(plain(Buffer.from(bytes)))),
      { seed: 6, numRuns: 300 },
    );
  });

  it("keeps the start and the end of endless output", () => {
    const buffer = new OutputBuffer(40);
    for (let n = 0; n < 10_000; n++) buffer.add(`${n},`);
    assert.equal(buffer.text(), "0,1,2,3,4,\n[48850 characters dropped]\n9994,9995,9996,9997,9998,9999,");
    assert.equal(buffer.text(buffer.length - 5), "9999,");
  });
});
