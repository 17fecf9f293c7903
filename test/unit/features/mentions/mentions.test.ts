import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { Completer } from "../../../../webview/model/completer";
import { numbered, read, startReview, write } from "../../proposal/support";

const offered = async (h, text) => (await h.chat.complete(text)).items.map(({ insert }) => insert.trim());
const attached = (h) => h.items("user").at(-1).attached;

describe("the @ picker", () => {
  it("ranks names above folders above scattered letters, and leaves out what is ignored", async () => {
    const files = ["src/users.ts", "src/all-users.ts", "users/a.ts", "u/s/e/r.ts", "other.ts", "out/users.ts"];
    const h = await startReview({
      files: { ".gitignore": "out", ...Object.fromEntries(files.map((name) => [name, ""])) },
    });
    assert.deepEqual(await offered(h, "Fix @User"), [
      "@src/users.ts",
      "@users/",
      "@src/all-users.ts",
      "@users/a.ts",
      "@u/s/e/r.ts",
    ]);
    assert.equal((await h.chat.complete("Fix @User")).from, 4);
    assert.deepEqual(await offered(h, "@other:10-20"), ["@other.ts:10-20"]);
    assert.deepEqual([await offered(h, "me@user"), await offered(h, "@user and")], [[], []]);
  });

  it("leaves Enter to the message where the word may be no file's name", async () => {
    const h = await startReview({ files: { "overrides.ts": "", "README.md": "" } });
    const enterTakes = async (text) => {
      const completer = new Completer(() => {});
      completer.update(text);
      completer.receive(1, await h.chat.complete(text));
      return completer.unfinished()?.label;
    };
    assert.deepEqual(await Promise.all(["why @Override", "@ovrd", "@over", "@read", "@ovr.ts"].map(enterTakes)), [
      undefined,
      undefined,
      "overrides.ts",
      "README.md",
      "overrides.ts",
    ]);
  });

  it("puts first what the chat touched, then what changed last, and offers proposed files", async () => {
    const h = await startReview({ files: { "a.ts": "", "b.ts": "", "my 笔记.ts": "" } });
    for (const [age, name] of ["a.ts", "b.ts", "my 笔记.ts"].entries()) fs.utimesSync(h.file(name), age + 1, age + 1);
    assert.deepEqual(await offered(h, "@"), ['@"my 笔记.ts"', "@b.ts", "@a.ts"]);
    await h.call(read("a.ts"), write("new.ts", "new"));
    assert.deepEqual(await offered(h, "@"), ["@new.ts", "@a.ts", '@"my 笔记.ts"', "@b.ts"]);
    assert.deepEqual(await offered(h, '看看@"my 笔'), ['@"my 笔记.ts"']);
  });

  it("finds what was made after the list was prepared", async () => {
    const h = await startReview({ files: { "a.ts": "" } });
    await h.chat.complete("");
    await h.send("hello");
    h.write("late.ts", "");
    assert.deepEqual(await offered(h, "@late"), ["@late.ts"]);
  });

  it("answers a bare @ from the first files of a large workspace, and a name from all of them", async () => {
    const h = await startReview({
      files: Object.fromEntries(Array.from({ length: 5200 }, (_, n) => [`${n % 9}/f${n}.ts`, ""])),
    });
    assert.equal((await offered(h, "@")).length, 30);
    for (const n of [0, 2600, 5199]) assert.equal((await offered(h, `@f${n}.`))[0], `@${n % 9}/f${n}.ts`);
  });
});

describe("@path", () => {
  it("inlines files, ranges and folders, wherever the sentence puts them", async () => {
    const h = await startReview({
      files: { "src/a.ts": numbered(30), "my notes.md": "```\nnote", "文档/说明.md": "说明", src2: "" },
    });
    await h.send('Compare @src/a.ts:10-11, (@"my notes.md") and @src/.');
    assert.deepEqual(attached(h), ["src/a.ts:10-11", "my notes.md", "src/"]);
    for (const part of ["src/a.ts:10-11\n```\nline 10\nline 11\n```", "````\n```\nnote\n````", "src/ holds:\na.ts"]) {
      assert.ok(h.sent().includes(part), part);
    }
    await h.send("看看@文档/说明.md的内容");
    assert.deepEqual(attached(h), ["文档/说明.md"]);
    h.write("my notes.md", "changed");
    await h.send("Read @my notes.md now");
    assert.deepEqual(attached(h), ["my notes.md"]);
  });

  it("leaves as text what names no file, and warns where that looks like one", async () => {
    const h = await startReview({ files: { "a.ts": "", "src/b.ts": "" } });
    await h.send(
      "Mail me@a.ts about @Override, @types/node, @src/missing.ts and @a.tsx @. @app.route(x) @pytest.mark.skip @src/gone",
    );
    assert.deepEqual(
      [attached(h), h.noticesOf("not-attached").split("\n")],
      [
        [],
        [
          "Not attached: src/missing.ts does not exist.",
          "Not attached: a.tsx does not exist.",
          "Not attached: src/gone does not exist.",
        ],
      ],
    );
  });

  it("says why a file is not attached, and still sends the message", async () => {
    const h = await startReview({
      files: { big: "x".repeat(65_537), fits: "x".repeat(65_536), bin: Buffer.alloc(9), "../beside": "next-door" },
    });
    await h.send("@big @fits @bin @../beside @fits:5");
    assert.deepEqual(attached(h), ["fits"]);
    assert.match(h.noticesOf("not-attached"), /larger than 64 KB[^]*binary[^]*outside the workspace[^]*only 1 lines/);
    assert.ok(!h.sent().includes("next-door"));
  });

  it("asks before it inlines a secret, and refuses a dropped one", async () => {
    const h = await startReview({ files: { ".env": "TOKEN=fake-123", "a.ts": "a" } });
    await h.send("See @.env");
    assert.deepEqual([h.questions.length, h.sent().includes("fake-123")], [1, false]);
    await assert.rejects(h.chat.query({ kind: "attachment", file: path.join(h.root, ".env") }), /may hold keys/);
    assert.equal((await h.chat.query({ kind: "attachment", file: path.join(h.root, "a.ts") })).label, "a.ts");
    h.answer = "yes";
    await h.send("See @.env");
    assert.match(h.sent(), /fake-123/);
  });
});
