// SEQUENCES=2000 npx mocha test/unit/features/checks/sequences.test.ts
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { pick, seeded } from "../../../../benchmarks/support/random";
import { LARGE } from "../../../../src/features/checks/subject";
import { shareOf } from "../../../support/at-length";
import { startChat } from "../../../support/chat";
import { bash, GIT_ENV } from "../../../support/git";
import { runCleanUps } from "../../../support/scratch";
import { Buffers } from "../../proposal/buffers";
import { describeOnLinux } from "../../run/tree/support";
import { inShort, remove, sh, startChecked, write } from "./support";

const COUNT = Number(process.env.SEQUENCES ?? shareOf(12));
const { paths: MANY } = LARGE;
const FIRST = Number(process.env.FIRST_SEQUENCE ?? 0);

const SOURCES = ["a.txt", "b.txt", "src/c.txt"];
const LOGS = ["dev.log", "out/server.log", "out/job.tmp", "out/.next/cache/pages", "node_modules/.cache/a"];
const IGNORED = ["x.local.json", "out/built", "node_modules/dep/index.js", "out/.gen/deep/rows.csv", ...LOGS];
const FORMER_TEST = "! grep -qs no b.txt\n";
/** Asserts what each of these files says. `.` is anything. */
const VALUES = ["v1", "v2"];
const suite = (expected) =>
  `assert() { grep -q "$1" $2 || exit 1; }\n${VALUES.map((name, at) => `assert ${expected[at]} ${name}\n`).join("")}`;
/** Two lines that tests read, far enough apart to be two hunks. Every text has the same size. */
const text = (first, last, mark = 4) => `${first}\n1\n2\n3\n4\n5\n6\n7\n8\n${last}\n${mark}\n`;

/** Plays one sequence, and gives the verdict that it ended with. */
async function play(seed: number, story: string[]) {
  const random = seeded(`verdict ${seed}`);
  const word = () => (random() < 0.75 ? "ok" : "no");
  const content = () => text(word(), word(), Math.floor(random() * 10));
  const condition = () =>
    pick(random, [
      () => `! grep -qs no ${pick(random, SOURCES)}`,
      () => `head -1 ${pick(random, SOURCES)} | grep -q ok`,
      () => `grep -qs ok ${pick(random, [...IGNORED, "/tmp/verdict-sequence-scratch"])}`,
      () => `! grep -qs no ${pick(random, IGNORED)}`,
    ])();
  const documents = new Buffers();
  const files = {
    ...Object.fromEntries(SOURCES.map((name) => [name, content()])),
    "tests/b.sh": FORMER_TEST,
    "tests/c.sh": "! grep -qs no out/.gen/deep/rows.csv node_modules/.store/lib/a.js\n",
    "tests/logs.sh": `! grep -qs no /dev/null ${LOGS.filter(() => random() < 0.4).join(" ")}\n`,
    "tests/values.sh": suite(["old", "old"]),
    ...Object.fromEntries([...VALUES, ...LOGS.filter(() => random() < 0.7)].map((name) => [name, "old\n"])),
    ".gitignore": "*.local.json\n*.log\nout/\nnode_modules/\n",
  };
  const h = await startChecked(
    { ...files, "node_modules/dep/index.js": "--\n", "node_modules/.store/lib/a.js": "--\n" },
    { frontEnd: { documents }, script: () => "Done.", answer: "yes" },
  );
  const at = (name) => path.join(h.root, name);
  // Whether the project counts as large, and whether the result goes to a branch.
  LARGE.paths = pick(random, [0, MANY]);
  const toBranch = random() < 0.25;
  if (toBranch) bash(h.root, "git init -qb main; git add -A; git commit -qm one");
  if (toBranch) Object.assign(h.env, GIT_ENV);
  const tell = (what, value) => (story.push(`${what} ${JSON.stringify(value)}`), value);
  const pending = () => pick(random, h.state().pending);
  const decide = (intent) => h.chat.decide(tell("decide", intent)).catch(() => story.push("refused"));
  const shellWrite = (name) => `mkdir -p $(dirname ${name}); printf '${content().replaceAll("\n", "\\n")}' > ${name}`;

  const call = () =>
    pick(random, [
      () => write(pick(random, SOURCES), content()),
      () => sh(shellWrite(pick(random, SOURCES))),
      () => sh(shellWrite(pick(random, [...IGNORED, "/tmp/verdict-sequence-scratch"]))),
      () => write(`tests/${pick(random, ["a", "b"])}.sh`, `${condition()}\n`),
      () => write("tests/a.sh", `${condition()}\n`),
      () => write("tests/b.sh", "test -f b.txt\n"),
      () => remove(pick(random, [...SOURCES, "tests/a.sh"])),
      () => sh(`ln -sf ../../${pick(random, SOURCES)} node_modules/dep/index.js`),
      () => ({
        name: "run_background",
        args: { command: `${shellWrite(pick(random, [...SOURCES, ...IGNORED]))}; echo ready; sleep 600`, waitSec: 0.1 },
      }),
    ])();
  const append = (name, line) => h.write(name, (fs.existsSync(at(name)) ? h.read(name) : "") + line);
  /** Each value may change, and each assertion may stay, follow it, or ask for less. */
  const rewrite = () => {
    const now = VALUES.map(() => pick(random, ["old", "new", "new"]));
    const expected = now.map((value) => pick(random, [value, value, value, ".", ".", "old"]));
    return [...VALUES.map((name, n) => write(name, `${now[n]}\n`)), write("tests/values.sh", suite(expected))];
  };
  let turns = 0;
  const turn = async () => {
    await h.until(() => !h.state().busy);
    if (turns++ === 0 && random() < 0.3) return h.turn(...tell("turn", rewrite()));
    await h.turn(
      ...tell("turn", [
        write(pick(random, SOURCES), content()),
        call(),
        ...(random() < 0.5 ? [call()] : []),
        ...(random() < 0.4 ? [sh("make test")] : []),
      ]),
    );
  };
  const steps: (() => unknown)[] = [
    turn,
    turn,
    () => h.write(...tell("save", [pick(random, [...SOURCES, "x.local.json"]), content()])),
    () => {
      const name = pick(
        random,
        SOURCES.filter((each) => fs.existsSync(at(each))),
      );
      if (name) documents.type(at(name), tell(`type in ${name}`, content()));
    },
    () => Promise.all(documents.unsaved().map((file) => documents.save(tell("save typing", file)))),
    () => pending() && decide({ kind: "discard", files: [pending().file] }),
    () => pending() && decide({ kind: "apply", files: [pending().file] }),
    () => pending() && decide({ kind: "amend", file: pending().file, text: content() }),
    async () => {
      const file = pending()?.file;
      const hunk = file && pick(random, await h.chat.query({ kind: "hunks", file }));
      if (hunk) await decide({ kind: "decideHunk", file, hunk: hunk.id, accept: random() < 0.3 });
    },
    () => h.send(tell("send", pick(random, ["/undo", "/restore", "/keep x.local.json", "/keep out", "/check"]))),
    async () => {
      const other = await startChat({ root: h.root, home: h.home, settings: { checkTimeoutSeconds: 0 } });
      other.sim.reply({ calls: [tell("another chat", write(pick(random, SOURCES), content()))] }, "Done.");
      await other.send("Go.");
      await other.send("/apply");
    },
    () => append(...tell("log", [pick(random, LOGS), "ok\n"])),
    () => (story.push("reload"), h.reopen()),
  ];

  await turn();
  for (let left = Math.floor(random() * 5); left > 0; left--) {
    if (random() < 0.6) story.push(`settled: ${await h.settled()}`);
    await pick(random, steps)();
  }
  if (random() < 0.5) {
    // What a verdict must not miss: it is in, and then a file that a test reads says the opposite.
    story.push(`settled: ${await h.settled()}`);
    const deep = ["out/.gen/deep/rows.csv", "node_modules/.store/lib/a.js"];
    const name = pick(random, [
      "b.txt",
      "b.txt",
      "b.txt",
      "x.local.json",
      ...deep,
      ...deep,
      ...LOGS,
      ...LOGS,
      ...SOURCES,
    ]);
    const was = fs.existsSync(at(name)) ? h.read(name) : "";
    if (LOGS.includes(name)) append(...tell("log", [name, "no\n"]));
    else h.write(...tell("save", [name, was.includes("no") ? text("ok", "ok") : text("no", "ok")]));
  }
  if (random() < 0.9) await h.settled();
  const verdict = await h.chat.query({ kind: "verdict" });
  const said = inShort(verdict);
  if (verdict?.standing !== "current" || verdict.kind === "untested") return said;

  const passes = (command) => spawnSync("sh", ["-c", command], { cwd: h.root }).status === 0;
  if (toBranch && verdict.kind !== "failed") {
    await decide({ kind: "applyToBranch", name: "result" });
    if (!h.noticesOf("branch-made") || h.noticesOf("delivery-untested")) return "branch untested";
    bash(h.root, "git stash -qu; git switch -q result");
    assert.ok(passes("make test"), `It said ${said}, and the branch fails.`);
    return `branch ${said}`;
  }
  const [bendsTest] = h.state().pending.filter((change) => change.path === "tests/b.sh");
  const former = bendsTest && h.read("tests/b.sh");
  const rewrites = h.state().pending.some((change) => change.path === "tests/values.sh");
  await h.chat.decide({ kind: "apply" });
  const isLoosened = (name) => h.read("tests/values.sh").includes(`assert . ${name}`) && !h.read(name).includes("old");
  if (rewrites && verdict.kind !== "failed")
    assert.ok(!VALUES.some(isLoosened), `It said ${said}, and a loosened assertion hides a change.`);
  assert.equal(passes("make test"), verdict.kind !== "failed", `It said ${said}, and the real files gave otherwise.`);
  // One that was applied for an earlier message is no longer this change's.
  if (former === FORMER_TEST && verdict.kind !== "failed" && !verdict.reexpects)
    assert.ok(passes(former), `It said ${said} with no caveat, and the former test fails.`);
  return said;
}

describeOnLinux("a verdict, after any sequence of steps", () => {
  after(() => (LARGE.paths = MANY));

  it("is what Apply and the same check on the real files give", async function () {
    this.timeout(COUNT * 20_000);
    const said: Record<string, number> = {};
    for (let seed = FIRST; seed < FIRST + COUNT; seed++) {
      const story: string[] = [];
      const verdict = await play(seed, story).catch((error) => {
        throw new Error(`FIRST_SEQUENCE=${seed}: ${error.message}\n${story.join("\n")}`, { cause: error });
      });
      said[verdict] = (said[verdict] ?? 0) + 1;
      await runCleanUps();
    }
    if (process.env.SEQUENCES) console.log(said);
    else assert.ok((said.proven || said.passed) && (said.failed || said["failed before"]), JSON.stringify(said));
  });
});
