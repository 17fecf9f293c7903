import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { cardText } from "../../../../src/cli/terminal/item-text";
import { readReply } from "../../../../src/features/second-reading/reply";
import { holdAfter } from "../../../simulator";
import { startChat } from "../../../support/chat";
import { bash, scratchRepository } from "../../../support/git";

const LINES = Array.from({ length: 60 }, (_, index) => `line ${index + 1}\n`).join("");
const edit = (search, replace) => `a.txt\n<<<<<<< SEARCH\n${search}\n=======\n${replace}\n>>>>>>> REPLACE\n`;
const REPLY = JSON.stringify({
  asked: [
    { what: "Rename five", met: true, why: "It is renamed.", at: ["a.txt:5"] },
    { what: "Add a test", met: false, why: "No test covers **it**, see @a.txt.", at: [] },
  ],
  faults: [{ what: "A typo", why: "It says fivty.", at: ["a.txt:50"] }],
});
const card = (h) => h.items("card").at(-1);
const findings = async (h, text?) => {
  const file = path.join(h.root, "a.txt");
  text ??= h.state().pending.length > 0 ? (await h.chat.query({ kind: "sides", file })).after : h.read("a.txt");
  return (await h.chat.query({ kind: "findings", file, text })).map(({ line, label }) => `${label} ${line + 1}`);
};

async function proposed(options = {}) {
  const h = await startChat({ files: { "a.txt": LINES }, ...options });
  h.sim.reply(`My own words.\n${edit("line 4\nline 5", "line 4\nfive")}${edit("line 50", "fivty")}`);
  await h.send("Rename five and fifty, and add a test");
  return h;
}

async function reviewed(h, args = "", reply = REPLY) {
  h.sim.reply(reply);
  await h.send(`/review ${args}`);
  return h;
}

describe("/review of the chat's change", () => {
  it("sends the task, the verdict and a numbered diff alone, and leaves the chat's requests as they were", async () => {
    const h = await reviewed(await proposed());
    const [first, reading] = h.sim.requests.map(({ body }) => body);
    assert.deepEqual([reading.messages.length, reading.tools, reading.thinking], [2, undefined, first.thinking]);
    assert.match(h.sent(), /add a test\n\n# Verdict\n[^]*\n4 {2}line 4\n {2}-line 5\n5 \+five\n[^]*…\n[^]*50 \+fivty/);
    assert.doesNotMatch(h.sent(), /My own words|line 30/);
    assert.equal(h.state().meter.calls, 2);
    h.sim.reply("Yes.");
    await h.send("Go on");
    assert.deepEqual(h.sim.requests[2].body.messages.slice(0, first.messages.length), first.messages);
    assert.doesNotMatch(h.sent(), /A typo/);
  });

  it("prints each point with its place, and the way to hand them over", async () => {
    const h = await reviewed(await proposed({ kind: "cli" }));
    const printed = cardText(card(h), (_colour, text) => text).replace(/\s+/g, " ");
    assert.match(printed, /Met: Rename five a\.txt:5 .*Missing: Add a test .*\*\*it\*\*.*Fault: A typo a\.txt:50 /);
    assert.match(printed, /\/review --fix/);
  });

  it("hands the findings over once, as text, also after a reload", async () => {
    const h = await reviewed(await proposed());
    await h.reopen();
    const [{ intent }] = card(h).actions;
    h.sim.reply("Mended.");
    await h.chat.dispatch(intent);
    const handed = h.sim.requests.at(-1).body.messages.at(-1).content;
    assert.match(handed, /- missing: Add a test\n.*\n- fault: A typo\n.*\n {2}a\.txt:50$/);
    assert.doesNotMatch(handed, /Rename five|line 30/);
    assert.ok(!card(h).actions.some((action) => action.intent.args === "--fix"));
    await h.chat.dispatch(intent);
    assert.deepEqual([h.notices().at(-1), h.sim.requests.length], ["no-findings", 3]);
  });

  it("keeps a finding on its line as that moves and is applied, and not once it changes", async () => {
    const h = await reviewed(await proposed());
    await h.reopen();
    assert.deepEqual(await findings(h), ["Fault 50"]);
    h.sim.reply(edit("line 20", "line 20\nmore"));
    await h.send("More");
    await h.chat.dispatch(card(h).rows[2].links[0].intent);
    assert.deepEqual(h.opened.at(-1), { kind: "diff", file: path.join(h.root, "a.txt"), line: 51 });
    await h.send("/apply");
    assert.deepEqual(await findings(h), ["Fault 51"]);
    h.write("a.txt", h.read("a.txt").replace("fivty", "fifty"));
    assert.deepEqual(await findings(h), []);
    await h.chat.dispatch(card(h).rows[2].links[0].intent);
    assert.match(h.opened.at(-1).text, /fivty/);
  });

  for (const command of ["/discard", "/review --dismiss"]) {
    it(`takes the findings off the lines after ${command}`, async () => {
      const h = await reviewed(await proposed(), "", '{"faults":[{"what":"Here","at":["a.txt:6"]}]}');
      assert.deepEqual(await findings(h), ["Fault 6"]);
      await h.send(command);
      assert.deepEqual(await findings(h), []);
    });
  }

  it("reads what is applied together with what is pending", async () => {
    const h = await proposed();
    await h.send("/apply");
    h.sim.reply(edit("line 30", "thirty"));
    await h.send("And thirty");
    await reviewed(h);
    assert.match(h.sent(), /a test\n---\nAnd thirty[^]*5 \+five[^]*30 \+thirty/);
  });

  it("gives the verdict of the checks", async () => {
    const h = await proposed({ settings: { checks: ["grep -q five a.txt"] } });
    await h.chat.query({ kind: "verdict", wait: true });
    await reviewed(h);
    assert.match(h.sent(), /# Verdict\n\n\{"kind":"proven".*grep -q five/);
  });

  it("asks nothing past the budget", async () => {
    const h = await proposed();
    h.settings.chatBudget = 1e-7;
    await h.send("/review");
    assert.deepEqual([h.sim.requests.length, h.items("card").filter(({ rows }) => rows?.[0]?.mark)], [1, []]);
  });

  it("can be stopped", async () => {
    const h = await proposed();
    const hold = holdAfter(5);
    h.sim.reply({ text: REPLY, hold });
    const reading = h.send("/review");
    await hold.reached;
    await h.stop();
    await reading;
    assert.deepEqual([h.state().busy, h.state().reading, h.notices()], [false, undefined, []]);
  });
});

describe("/review of what git has", () => {
  const inRepository = async (script = ":") => {
    const root = scratchRepository({ "a.txt": LINES, ".env": "API_TOKEN=former-s3cr3t-value\n" });
    bash(root, script);
    return startChat({ root });
  };
  const FEATURE = `git checkout -qb topic; sed -i.bak 's/line 50/fivty/' a.txt; git commit -qam 'Spell fifty'
    git checkout -q main; echo later > b.txt; git add b.txt; git commit -qm later`;

  it("reads uncommitted changes and new files, masks secrets, and says what it left out", async () => {
    const h =
      await inRepository(`echo API_TOKEN=latest-s3cr3t-value > .env; echo 'use latest-s3cr3t-value' > 'new 文.txt'
      printf '\\0\\1' > x.bin; echo '{}' > package-lock.json; git mv a.txt b.txt; ln -s .env link`);
    await reviewed(h);
    assert.match(h.sent(), /## b\.txt \(move from a\.txt\)[^]*## new 文\.txt \(create\)\n1 \+use \[masked:\w+\]/);
    assert.doesNotMatch(h.sent(), /s3cr3t/);
    assert.match(card(h).rows.at(-1).detail, /secrets: \.env\n.*link, x\.bin\n.*package-lock\.json/);
  });

  it("masks a private key, and keeps the numbers of the lines after it", async () => {
    const h = await inRepository();
    const pem = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "pkcs8", format: "pem" });
    h.write("key.txt", `${pem}after\n`);
    await reviewed(h);
    assert.match(h.sent(), /\n6 \+after/);
    assert.ok(!h.sent().includes(pem.split("\n")[2]));
  });

  it("reads the user's changes rather than the chat's with --mine", async () => {
    const h = await proposed({ root: scratchRepository({ "a.txt": LINES }) });
    h.write("mine.txt", "mine\n");
    await reviewed(h, "--mine");
    assert.doesNotMatch(h.sent(), /fivty/);
    assert.match(h.sent(), /1 \+mine/);
  });

  it("gives each file its share of the limit, and names those that it cut or left out", async () => {
    const h = await inRepository(
      "seq 100000 > big.txt; echo small > c.txt; for n in $(seq 200); do echo $n > z$n; done",
    );
    await reviewed(h);
    assert.ok(h.sent().length < 215_000);
    assert.match(h.sent(), /left out\]\n\n## c\.txt \(create\)\n1 \+small[^]*\[2 more files are left out\]/);
    assert.match(card(h).rows.at(-1).detail, /200 files: z98, z99\n.*characters: big\.txt$/);
  });

  for (const [from, name] of [
    ["main", "topic"],
    ["topic", "topic"],
    ["topic", "main"],
  ]) {
    it(`reads a branch since its merge base, as /review ${name} on ${from}`, async () => {
      const h = await reviewed(await inRepository(`${FEATURE}; git checkout -q ${from}`), name);
      assert.match(h.sent(), /Spell fifty[^]*50 \+fivty/);
      assert.doesNotMatch(h.sent(), /later/);
      assert.deepEqual(await findings(h), from === "topic" ? ["Fault 50"] : []);
    });
  }

  it("refuses by name what it cannot read, with no request", async () => {
    const h = await inRepository();
    for (const args of ["", "main", "nowhere", "--output=x", "a b"]) await h.send(`/review ${args}`);
    h.write("x.bin", "\0");
    await h.send("/review");
    fs.rmSync(path.join(h.root, ".git"), { recursive: true });
    await h.send("/review");
    const nothing = "nothing-to-read";
    assert.deepEqual(h.notices(), [nothing, nothing, "no-branch", "usage", "usage", nothing, "no-repository"]);
    assert.equal(h.sim.requests.length, 0);
  });
});

describe("a second reading's reply", () => {
  const files = ["src/a.ts", "src/b.ts", "test/b.ts"].map((name) => ({
    file: `/p/${name}`,
    path: name,
    text: "1\n2\n",
  }));
  const read = (reply) =>
    readReply(reply, files).map(({ kind, what, why, places, unknown }) =>
      [kind, what, why, ...places.map((at) => `@${at.path}:${at.line}`), ...unknown.map((it) => `?${it}`)]
        .filter(Boolean)
        .join("|"),
    );
  const fault = '{"faults":[{"what":"X","at":["a.ts:2"]}]}';
  const cases = {
    "in a fence among prose": [
      `Hm.\n\`\`\`json\n${fault}\n\`\`\`\nBye [1].`,
      ["fault|X|@src/a.ts:2", "remark|Hm.", "remark|Bye [1]."],
    ],
    "as broken JSON before prose": ["{faults: [{'what': 'X',},]}\nBye.", ["fault|X", "remark|Bye."]],
    "cut off": ['{"faults":[{"what":"X"},{"what":"Y","why":"be', ["fault|X", "fault|Y|be"]],
    "as prose": [
      "- src/a.ts:1 is off\n- f() {} at 12:30",
      ["remark|- src/a.ts:1 is off|@src/a.ts:1", "remark|- f() {} at 12:30"],
    ],
    "with places that are not there": [
      '{"faults":[{"what":"X","at":["b.ts:1","src/a.ts:3","src/a.ts:0","../c:1","./src/b.ts:1-2"]}]}',
      ["fault|X|@src/b.ts:1|?b.ts:1|?src/a.ts:3|?src/a.ts:0|?../c:1"],
    ],
    "with other fields": [
      '{"asked":[{"what":"X","met":"partly"}],"issues":[{"text":"Y","file":"a.ts","line":1}],"summary":"Z"}',
      ["remark|X|met: partly", "remark|text: Y|@src/a.ts:1", "remark|summary: Z"],
    ],
    "with nothing found": ['{"asked":[],"faults":[]}', []],
  };
  for (const [name, [reply, points]] of Object.entries(cases))
    it(`is read ${name}`, () => assert.deepEqual(read(reply), points));

  it("loses no word, wherever it is cut off", () => {
    for (let end = 0; end <= REPLY.length; end++) {
      const kept = JSON.stringify(readReply(REPLY.slice(0, end), files));
      for (const [word] of REPLY.slice(0, end).matchAll(/Rename|renamed|covers|typo|fivty|a\.txt:50/g))
        assert.ok(kept.includes(word), `${word} at ${end}`);
    }
  });
});
