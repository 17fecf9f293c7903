import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { commandsDenier } from "../../../../src/workspace/secrets/denied";
import { withStandIns } from "../../../../src/workspace/secrets/values";
import { itAtLength } from "../../../support/at-length";
import { startChat } from "../../../support/chat";
import { needing } from "../../../support/pairings";
import { scratchFolder, writeFiles } from "../../../support/scratch";
import { call, commitEverything, GIT_ENV, turn } from "../../features/shell/support";
import { edit, startReview, write } from "../../proposal/support";
import { madeUp } from "./made-up";

const turned = (text) => [...text].reverse().join("");
/** No question sees what it names, as with a program of the project's. */
const hidden = (script) => `echo ${Buffer.from(script).toString("base64")} | base64 -d | sh 2>&1`;

async function start(files, more = {}) {
  const h = await startReview({ files: { "a.txt": "a\n", ...files }, env: GIT_ENV, answer: "yes", ...more });
  commitEverything(h.root);
  const run = async (command, args = {}) => (await h.call({ name: "run_command", args: { command, ...args } }))[0];
  const script = (text, args = {}) => run(hidden(text), args);
  const real = (command) => String(execSync(command, { cwd: h.root, env: h.env }));
  return { h, run, script, real };
}

needing("a wall").describe("a denied path in the sandbox", () => {
  const files = {
    ".claude/settings.json": JSON.stringify({ permissions: { deny: ["Read(*.ledger)"] } }),
    ".cursorignore": "private/\nlogs/\ndist/\n",
    ".gitignore": "logs\ndist\n",
    "private/deep/plan.txt": "KEPT-1\n",
    "src/a.ledger": "KEPT-2\n",
    "logs/app.log": "KEPT-3\n",
    "logs/old/app.log": "KEPT-3\n",
    "dist/a.js": "built\n",
  };
  const EVERYTHING = `cat private/*/* src/* logs/* dist/*; git cat-file --batch-all-objects --batch
    for it in $(find /run/pair -name objects); do GIT_OBJECT_DIRECTORY=$it git cat-file --batch-all-objects --batch; done`;
  const turnedOutput = async (script) => await script(`{ ${EVERYTHING}; } 2>&- | tr -cd ' -~\\n' | rev`);

  it("is in no file and none of git's objects, also as the user goes on, until they show it", async () => {
    const { h, script, real } = await start(files);
    assert.doesNotMatch(await turnedOutput(script), /TPEK/);
    real("echo KEPT-4 > src/a.ledger; echo KEPT-5 > src/b.ledger; echo open > a.txt; git add .; git commit -qm two");
    const output = await turnedOutput(script);
    assert.deepEqual([/TPEK/.test(output), /tliub[^]*nepo/.test(output)], [false, true]);
    assert.match(h.sent(), /keeps these from commands[^"]*a\.ledger/);
    assert.deepEqual([h.questions, h.state().pending], [[], []]);
    await h.send("/show private");
    assert.deepEqual((await turnedOutput(script)).match(/\d-TPEK/g), ["1-TPEK", "1-TPEK"]);
  });

  it("does not look changed to git, and stays as it is through a commit", async () => {
    const { h, run, script, real } = await start(files);
    const work = `echo b > a.txt; mkdir logs/old; echo new | tee logs/old/app.log > logs/app.log; git stash -q; git reset -q --hard; git stash pop -q
      git status --short; git add -A; git commit -qm two; git gc -q; git log -p | grep -c '^diff'; git status --short`;
    assert.match(await script(work), /^ M a\.txt\n7\n\[/);
    assert.match(await run("rev src/a.ledger; git status --short"), /^2-TPEK\n\[exit 0\]/);
    await h.send("/apply");
    assert.equal(real("git fsck 2>&1; git status --short; git show --format=%s --name-only"), "two\n\na.txt\n");
    assert.deepEqual([h.read("logs/app.log"), h.read("src/a.ledger")], ["KEPT-3\n", "KEPT-2\n"]);
  });

  it("is not written over, left behind or staged by a command that was not given it", async () => {
    const { h, script } = await start(files);
    for (const text of ["echo x > src/a.ledger", "mv src lib", "git update-index --force-remove src/a.ledger"])
      assert.match(
        await script(`touch b.txt; ${text}`),
        /dropped: it changed, moved or staged src.a\.ledger.*give the user/,
      );
    assert.deepEqual([await script("git status --short"), h.state().pending], ["[exit 0]", []]);
  });

  it("comes whole through a merge that is run again as the model is told, and is then withheld again", async () => {
    const { h, run, script, real } = await start(files);
    real(
      "git checkout -qb other; echo KEPT-4 > private/deep/plan.txt; echo KEPT-5 > private/new; git add .; git commit -qm two",
    );
    real("git checkout -q -; echo b > a.txt; git commit -qam three");
    const merge = "git merge -q other -m four";
    const [, first] = /again after `(.*?)`/.exec(await run(merge));
    assert.match(await run(`${first} ${merge}`), /Proposed/);
    assert.doesNotMatch(await script(`{ cat private/new; ${EVERYTHING}; } | tr -cd ' -~\\n' | rev`), /TPEK/);
    await h.send("/apply");
    assert.equal(
      real("git fsck 2>&1; git status --short; cat private/deep/* private/new; git log -1 --format=%s"),
      "KEPT-4\nKEPT-5\nfour\n",
    );
  });

  it("is not in the objects that a clone borrows, or in those of a submodule that is not checked out", async () => {
    const [top, env] = [scratchFolder(), { ...process.env, ...GIT_ENV }];
    writeFiles(top, { "first/a.txt": "open\n", "first/.cursorignore": "*.ledger\n", "first/a.ledger": "KEPT-1\n" });
    writeFiles(top, { "part/b.ledger": "KEPT-2\n" });
    for (const name of ["first", "part"]) commitEverything(`${top}/${name}`);
    const add = "git -c protocol.file.allow=always submodule -q add ../part; git commit -qm part";
    execSync(`git clone -qs first app; cd app; ${add}; git submodule -q deinit -f part`, { cwd: top, env });
    const h = await startChat({ root: `${top}/app`, env: GIT_ENV });
    const all = `for it in $(find /run/pair ../first -name objects) .git/objects ../first/.git/objects .git/modules/part/objects
      do GIT_OBJECT_DIRECTORY=$it git cat-file --batch-all-objects --batch; done 2>&- | tr -cd ' -~\\n' | rev`;
    const output = await turn(h, call("run_command", { command: hidden(all) }));
    assert.deepEqual([output.match(/\d-TPEK/g), /nepo/.test(output)], [null, true]);
  });

  it("is not in git's objects where only another branch has it", async () => {
    const { script, real } = await start({ ".cursorignore": "*.ledger\n" });
    real("git checkout -qb other; echo KEPT-1 > a.ledger; git add .; git commit -qm two; git checkout -q -");
    assert.doesNotMatch(await turnedOutput(script), /TPEK/);
  });

  it("is not in a long history, nor in what the user fetches while the chat is open", async () => {
    const commit = (branch, change) =>
      `commit refs/heads/${branch}\ncommitter T <t@example.invalid> 1 +0000\ndata 0\n${change}\n`;
    const add = (name, text) => `M 644 inline ${name}\ndata ${text.length}\n${text}`;
    const later = Array.from({ length: 2100 }, (_, n) => (n % 2 ? "D b.txt" : add("b.txt", "b")));
    for (const isOpen of [false, true]) {
      const { h, script } = await start({ ".cursorignore": "*.ledger\n" });
      if (isOpen) await script("true");
      const input = [add("a.ledger", "KEPT-1"), "D a.ledger", ...later].map((it) => commit("old", it)).join("");
      execSync("git fast-import --quiet", { cwd: h.root, env: h.env, input });
      assert.doesNotMatch(await turnedOutput(script), /TPEK/);
    }
  });

  itAtLength("is not in the history of a repository that no longer tracks it", async () => {
    const { script, real } = await start(files);
    real("git rm -rq --cached private src; printf 'private\\nsrc\\n' >> .gitignore; git commit -qam two");
    assert.doesNotMatch(await turnedOutput(script), /TPEK/);
  });
});

needing("a wall").describe("a secret file in the sandbox", () => {
  const [token, password, inUrl] = [madeUp(4).chance(24), madeUp(5).chance(12), madeUp(7).chance(12)];
  const files = {
    ".gitignore": ".env\n*.key\nout\n",
    "web/.env": `PORT=3000\nAPI_TOKEN=${token}\n`,
    "own.key": "KEPT\n",
  };
  const env = { ...GIT_ENV, DB_PASSWORD: password };
  const PRINT = "{ cat web/.env own.key; echo $DB_PASSWORD; git remote -v; } 2>&- | rev";
  const found = (output) => [token, password, "KEPT", inUrl, "PORT=3000"].map((it) => output.includes(turned(it)));

  it("holds its credentials only for a command that may have them, and for the checks", async () => {
    const checks = [`grep -q ${token.slice(0, 7)} web/.env`];
    const { h, run, script } = await start(
      { ...files, "check.sh": checks[0] },
      { env, settings: { checks: ["sh check.sh"] } },
    );
    execSync(`git remote add origin https://me:${inUrl}@git.invalid/a`, { cwd: h.root });
    assert.deepEqual(found(await script(PRINT)), [false, false, false, false, true]);
    assert.match(await script("cat web/.env"), /API_TOKEN=\[masked/);
    assert.deepEqual(h.questions, []);
    assert.deepEqual(found(await run("rev web/.env")), [true, false, false, false, true]);
    assert.deepEqual(found(await script(PRINT)), [false, false, false, false, true]);
    await h.call(edit("a.txt", "a", "b"), { name: "run_command", args: { command: "sh check.sh" } });
    await h.send("/check");
    assert.equal(h.state().verdict.kind, "passed");
    assert.deepEqual(found(await script(PRINT, { reach: "1", reason: "The database" })), [
      true,
      true,
      true,
      true,
      true,
    ]);
  });

  it("holds them nowhere in the rest of the repository", async () => {
    const top = scratchFolder();
    writeFiles(top, { ...files, "app/a.txt": "" });
    commitEverything(top);
    const h = await startChat({ root: `${top}/app`, env });
    const output = await turn(h, call("run_command", { command: hidden(`cd ..; ${PRINT}`) }));
    assert.deepEqual(found(output), [false, false, false, false, true]);
  });

  it("gives no stand-in to the user's files, and keeps what an allowed command wrote", async () => {
    const { h, run, script } = await start(files);
    assert.match(await script("echo A=1 >> web/.env"), /dropped: it changed, moved or staged web.\.env/);
    assert.match(await script("cp web/.env copy.txt"), /dropped: copy\.txt holds a made-up/);
    await script("mkdir out; cp web/.env out/built");
    await h.send("/keep out");
    assert.deepEqual(h.state().pending, []);
    await run("echo B=2 >> web/.env");
    assert.deepEqual(found(await script(PRINT)), [false, false, false, false, true]);
    await h.send("/apply");
    assert.deepEqual([h.read("web/.env"), fs.existsSync(`${h.root}/out`)], [`${files["web/.env"]}B=2\n`, false]);
  });

  it("gives the user no value that was worked out from a stand-in, and the true one once it may", async () => {
    const sum = "sha256sum | cut -c -64";
    const { h, run, script } = await start({ ...files, "sum.sh": `echo $DB_PASSWORD | ${sum}` }, { env });
    assert.match(await script(`cat a.txt | ${sum} > open.txt`), /Proposed/);
    assert.match(await script("grep PORT web/.env > port.txt"), /Proposed/);
    assert.match(await script(`cat a.txt | ${sum} >> open.txt; echo 1 | ${sum} > later.txt`), /Proposed/);
    assert.match(await run("sh sum.sh > sum.txt"), /dropped: a value in sum\.txt.*\$DB_PASSWORD/);
    await script("mkdir out; sed -n 's/API_TOKEN=//p' web/.env | base64 > out/built");
    await h.send("/keep out");
    await h.call({
      name: "run_background",
      args: { command: hidden("cat web/.env; touch ${TMPDIR:-/tmp}/up; sleep 60"), waitSec: 0 },
    });
    await script("until [ -e ${TMPDIR:-/tmp}/up ]; do sleep 0.01; done");
    assert.match(await script(`echo 2 | ${sum} > beside.txt`), /Proposed/);
    const work = hidden(`cat web/.env | ${sum} > sum.txt`);
    const [, first] = /dropped: a value in sum\.txt.*again after `(.*?)`/.exec(await run(work));
    await run(`${first} ${work}`);
    await h.send("/apply");
    const wanted = createHash("sha256").update(files["web/.env"]).digest("hex");
    assert.deepEqual([h.read("sum.txt"), h.exists("out")], [`${wanted}\n`, false]);
  });

  it("gives no stand-in to the user's git, from a variable, or after a reload", async () => {
    const { h, script } = await start(files, { env });
    for (const text of ["git stash -aq; git stash apply", "cp web/.env a; git add a; git commit -m a; git rm a"])
      assert.match(await script(text), /dropped: it changed, moved or staged web.\.env/);
    assert.match(await script("echo $DB_PASSWORD > b.txt"), /dropped: b\.txt holds a made-up/);
    await script("mkdir out; cp web/.env out/built");
    await h.reopen();
    await h.send("/keep out");
    assert.deepEqual([h.state().pending, h.notices().slice(-2)], [[], ["changes-dropped", "nothing-kept"]]);
  });

  itAtLength("moves with its folder for a command that names it, and holds stand-ins there too", async () => {
    const { h, run, script } = await start({ ...files, "web/a.js": "a\n" });
    const [, first] = /again after `(.*?)`/.exec(await run("mv web site"));
    await run(`${first} mv web site`);
    assert.deepEqual(found(await script("rev site/.env")), [false, false, false, false, true]);
    await h.send("/apply");
    assert.deepEqual([h.read("site/.env"), h.exists("web")], [files["web/.env"], false]);
  });

  it("outlasts a command that cleans ignored files away, whose other changes are taken", async () => {
    const { h, script } = await start({ ...files, "web/a.js": "a\n", "out/.env": files["web/.env"] });
    assert.match(await script("git clean -fdxq; echo b > a.txt"), /changed: a\.txt\. Proposed/);
    assert.match(await script("cat web/.env"), /API_TOKEN/);
    await h.send("/apply");
    assert.deepEqual([h.read("web/.env"), h.read("out/.env")], [files["web/.env"], files["web/.env"]]);
  });

  it("is not in a failed check's output for the model, which is held back only if the true file alone fails it", async () => {
    const check = "rev web/.env; echo $DB_PASSWORD | rev; ! grep -q bad a.txt && ! grep -qFf a.txt web/.env";
    const { h, script } = await start(
      { ...files, "a.txt": "none\n", "check.sh": check },
      { env, settings: { checks: ["sh check.sh"] } },
    );
    const told = async (text) => {
      h.sim.reply({ calls: [write("a.txt", text)] }, "Done.");
      await h.send("Go on");
      assert.equal((await h.chat.query({ kind: "verdict", wait: true })).kind, "failed");
      return h.sent().split("checks fail on your change").at(-1);
    };
    await script("true");
    assert.deepEqual(found(await told("bad\n")), [false, false, false, false, true]);
    assert.match(await told(`${token.slice(0, 7)}\n`), /^[^=]*fails only with the private files[^=]*$/);
  });
});

describe("what commands are kept from", () => {
  it("is not what a rule lists to save tokens", () => {
    const root = scratchFolder();
    writeFiles(root, { ".cursorignore": "dist/\n*.png\n.env*\nprivate/\nscan.jpg\n*.csv\nnode_modules\n" });
    const denied = ["private/build/a.js", "private/a.png", "scan.jpg", "a.csv", ".env.local"];
    const needed = ["dist/a.js", "web/dist/a.csv", "src/a.png", ".env.example", "node_modules/a/a.csv"];
    const denies = commandsDenier(root);
    assert.deepEqual(
      [...denied, ...needed].filter((name) => denies(`${root}/${name}`)),
      denied,
    );
  });

  it("leaves a secret file its settings, and each credential its form", () => {
    const { chance, forms, values } = madeUp(6);
    const settings = `AUTH_STRATEGY=session\nUSE_AUTH=enabled\nIMAGE=ghcr.io/a/b:sha-9f8e7d6c5b4a\nDB_PASSWORD=postgres\nKEY_PATH=./keys/a\nTOKEN=\${OTHER}\nVITE_KEY=${"aB3".repeat(9)}\n`;
    assert.equal(withStandIns(settings), settings);
    const [password, hex] = [chance(12), chance(64, "0123456789abcdef")];
    const text = `PG_PASSWORD="${password}"\r\nDB_ADDRESS=postgres://app:${password}@db:5432/a\nOTHER=${hex}\nAPP_KEY=base64:${chance(42)}A=\n`;
    const form =
      /^PG_PASSWORD="(\w{12})"\r\nDB_ADDRESS=postgres:\/\/app:\1@db:5432\/a\nOTHER=[\da-f]{64}\nAPP_KEY=base64:\w{42}A=\n$/;
    assert.match(withStandIns(text), form);
    const made = withStandIns(`${text}${forms().join("\n")}`);
    assert.deepEqual(
      values.filter((value) => made.includes(value)),
      [],
    );
  });
});
