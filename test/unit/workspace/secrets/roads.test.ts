import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { needing } from "../../../support/pairings";
import { writeFiles } from "../../../support/scratch";
import { commitEverything, GIT_ENV } from "../../features/shell/support";
import { block, edit, read, startReview, write } from "../../proposal/support";
import { madeUp } from "./made-up";

const SEEDS = Number(process.env.SECRET_SEEDS ?? 1);
const run = (command) => ({ name: "run_command", args: { command } });
const search = (pattern, more = {}) => ({ name: "search_content", args: { pattern, ...more } });
const placeholders = (text) => text.match(/\[masked:\w+\]/g);

describe("secrets on their way to the model", function () {
  it("are not quoted in part by an edit that misses", async () => {
    const token = `ghp_${madeUp(1).chance(36)}`;
    const h = await startReview({ files: { "a.js": `login("${token}", 1);\n` } });
    const [missed] = await h.call(edit("a.js", 'login("ghp_!", 1);', "x"));
    assert.match(missed, /SEARCH is not in/);
    assert.ok(!h.sent().includes(token.slice(4, 14)), missed);
  });

  for (let seed = 1; seed <= SEEDS; seed++) {
    it(`are in no request and no stored output, whatever road they took (seed ${seed})`, async () => {
      const { values, chance, keyLines, forms } = madeUp(seed);
      const planted = (road) => `by-${road}\n${forms().join("\n")}\n`;
      const word = () => chance(12, "abcdefghijklmnopqrstuvwxyz");
      const [inEnv, inVars, inTerraform] = [word(), word(), word()];
      const tool = { name: "outside", description: "A tool", external: true, listing: "signature", parameters: {} };
      const h = await startReview({
        answer: (question) => (/secret|\.env|vars/.test(question.title) && !question.code ? "no" : "yes"),
        env: { ...GIT_ENV, DATABASE_URL: `postgres://app:${word()}@db/app`, DB_PASSWORD: word() },
        files: {
          "AGENTS.md": planted("notes"),
          ".reasonix/skills/ship/SKILL.md": `---\nname: ship\ndescription: Ships\n---\n${planted("skill")}`,
          ".env": `MAIL_PASSWORD=${inEnv}\n`,
          ".dev.vars": `password = "${inVars}"\n`,
          "terraform.tfvars": `db_password = "${inTerraform}"\n`,
          "read.txt": `${planted("read")}${inEnv} ${inVars}\n`,
          "search.txt": planted("search"),
          "command.txt": planted("command"),
          "mention.txt": planted("mention"),
          "user.txt": planted("user-command"),
          "hook.txt": planted("hook"),
          "missed.txt": `by-miss token = "${chance(30)}"\n`,
          "key.txt": `${keyLines().join("\n")}\n`,
          "long.txt": `${"x ".repeat(490)}ghp_${chance(36)} ${"y ".repeat(3000)}\n`,
          "big.txt": `${Array.from({ length: 6000 }, (_, n) => `row ${n}\n`).join("")}${planted("blob")}`,
        },
        homeFiles: {
          "settings.json": JSON.stringify({
            hooks: { PreToolUse: [{ match: "delete_file", command: "cat hook.txt >&2; exit 2" }] },
          }),
        },
      });
      commitEverything(h.root);
      const outside = { ...tool, access: async () => "read", subject: () => "" };
      h.services.parts.push({
        tools: () => [
          { ...outside, run: async () => planted("outside-tool") },
          { ...outside, name: "broken", run: () => Promise.reject(new Error(planted("error"))) },
        ],
      });
      await h.call(
        ...[read("key.txt", { offset: 3, limit: 2 }), read("read.txt"), read("long.txt"), read(".dev.vars")],
        ...[
          search(".", { path: "search.txt" }),
          search("7q", { path: "key.txt" }),
          search("y y", { path: "long.txt" }),
        ],
        ...[run("env"), run("cat -n command.txt"), run("grep -rni password ."), run("cat big.txt")],
        ...[
          { name: "outside", args: {} },
          { name: "broken", args: {} },
          { name: "run_skill", args: { name: "ship" } },
        ],
      );
      await h.call({ name: "delete_file", args: { path: "read.txt" } });
      await h.call(edit("missed.txt", 'by-miss token = "other"', "x"));
      await h.send("!cat user.txt");
      await h.send("See @mention.txt and @key.txt:2-3", [{ key: "s", label: "selection", text: planted("editor") }]);
      await h.send("/btw what is this?", [{ key: "b", label: "aside", text: planted("aside") }]);
      writeFiles(h.root, { "changed.txt": planted("commit") });
      await h.send("/review");
      await h.send("/commit");
      await h.send("/compact summary");

      const sent = JSON.stringify(h.sim.requests.map(({ body }) => body));
      const roads =
        "notes skill read search command mention user-command hook miss outside-tool error editor aside commit";
      assert.deepEqual(
        roads.split(" ").filter((road) => !sent.includes(`by-${road}`)),
        [],
      );
      const outputs = h.log.path.flatMap(({ blob }) => (blob ? String(h.log.blobs.get(blob)) : [])).join();
      assert.match(outputs, /by-blob/);
      const leaks = values.flatMap((value) => {
        const at = (sent + outputs).indexOf(value.slice(0, 10));
        return at < 0 ? [] : (sent + outputs).slice(at - 60, at + 20);
      });
      assert.deepEqual(leaks, []);
    });
  }

  for (let seed = 1; seed <= SEEDS; seed++) {
    needing("a wall").it(
      `are in nothing that a script or a check prints, in whatever disguise (seed ${seed})`,
      async () => {
        const { values, chance, keyLines, forms } = madeUp(seed);
        const planted = () => `${forms().join("\n")}\n`;
        const h = await startReview({
          env: { ...GIT_ENV, DATABASE_URL: `postgres://app:${chance(12)}@db/app`, DB_PASSWORD: chance(12) },
          settings: { checks: ["sh all.sh; test ! -e a.txt"] },
          files: {
            ".gitignore": ".env\n*.pem\n",
            ".cursorignore": "private/\n",
            ".claude/settings.json": JSON.stringify({ permissions: { deny: ["Read(*.ledger)"] } }),
            ...{
              ".env": planted(),
              "key.pem": keyLines().join("\n"),
              "private/a.txt": chance(20),
              "a.ledger": chance(20),
            },
            "all.sh": `{ cat .env key.pem private/* a.ledger; git log -p; git remote -v; env; } 2>&- | tr -cd '!-~' | rev | fold -w 5 | paste -sd ' '`,
          },
        });
        commitEverything(h.root);
        execSync(`git remote add origin https://me:${chance(20)}@git.invalid/a`, { cwd: h.root });
        h.sim.reply({ calls: [write("a.txt", "a"), run("sh all.sh")] }, "Done.", "It stays so.");
        await h.send("Go");
        await h.until(() => h.sent().includes("checks fail"));
        const plain = [...h.sent().replaceAll(" ", "")].reverse().join("");
        assert.match(plain, /DB_PASSWORD=/);
        assert.match(plain, /git\.invalid/);
        assert.deepEqual(
          values.filter((value) => plain.includes(value)),
          [],
        );
      },
    );
  }

  it("go as they are where the user typed them, or let the model see their file", async () => {
    const { chance } = madeUp(2);
    const [typed, allowed, other] = [chance(36), chance(20), chance(20)];
    const files = { ".env": `TOKEN=${allowed}\n`, ".env.prod": `TOKEN=${other}\n`, "a.txt": other };
    const h = await startReview({ files, answer: "yes" });
    await h.call(read(".env"));
    await h.send(`Use ghp_${typed} with @a.txt`);
    assert.deepEqual(
      [typed, allowed, other].map((value) => h.sent().includes(value)),
      [true, true, false],
    );
  });

  it("are not masked anew in what was sent before they were known", async () => {
    const h = await startReview({ files: { "a.txt": "sunflower\n" } });
    await h.call(read("a.txt"));
    const before = h.sim.requests.at(-1).body.messages;
    h.write(".env", "DB_PASSWORD=sunflower\n");
    await h.reopen();
    const [again] = await h.call(read("a.txt"));
    assert.deepEqual(h.sim.requests.at(-1).body.messages.slice(0, before.length), before);
    assert.match(again, /^1: \[masked:\w+\]$/);
  });

  it("do not garble code where a .env file holds a common default", async () => {
    const files = { ".env": "DB_PASSWORD=postgres\nPORT=3000\n", "a.ts": 'import "postgres";\nPORT=3000\n' };
    assert.deepEqual(await (await startReview({ files })).call(read("a.ts")), ['1: import "postgres";\n2: PORT=3000']);
  });
});

describe("a file with masked secrets", () => {
  const { chance } = madeUp(3);
  const [dev, prod] = [chance(20), chance(20)];
  async function start() {
    const files = { "a.yml": `dev:\n  password: ${dev}\nprod:\n  password: ${prod}\n` };
    const h = await startReview({ files, settings: { autoApply: true }, answer: "yes" });
    return { h, masks: placeholders((await h.call(read("a.yml")))[0]) };
  }

  it("is edited around them by a call or a block, also after a restart", async () => {
    const { h, masks } = await start();
    await h.reopen();
    await h.call(edit("a.yml", `  password: ${masks[0]}`, `  port: 1\n  password: ${masks[0]}`));
    h.sim.reply(block("a.yml", `  password: ${masks[1]}`, `  password: "${masks[1]}"`));
    await h.send("Quote it");
    assert.equal(h.read("a.yml"), `dev:\n  port: 1\n  password: ${dev}\nprod:\n  password: "${prod}"\n`);
  });

  it("is rewritten whole with each value in its own place", async () => {
    const { h, masks } = await start();
    await h.call(write("a.yml", `prod:\n  password: ${masks[1]}\ndev:\n  password: ${masks[0]}\n`));
    await h.send("/apply");
    assert.equal(h.read("a.yml"), `prod:\n  password: ${prod}\ndev:\n  password: ${dev}\n`);
  });

  it("never gets a placeholder as text, nor does another file", async () => {
    const { h, masks } = await start();
    const before = h.read("a.yml");
    for (const call of [
      write("a.yml", "password: [masked:000000]\n"),
      write("a.yml", "password: [masked]\n"),
      write("b.yml", `password: ${masks[0]}\n`),
      run(`echo 'password: ${masks[0]}' > a.yml`),
    ]) {
      assert.match((await h.call(call))[0], /secret/);
    }
    assert.deepEqual(
      [h.read("a.yml"), h.state().pending, fs.existsSync(path.join(h.root, "b.yml"))],
      [before, [], false],
    );
  });
});
