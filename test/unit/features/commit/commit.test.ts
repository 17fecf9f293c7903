import assert from "node:assert/strict";
import fs from "node:fs";
import { workingTreeDiff } from "../../../../src/workspace/git/diff";
import { startChat } from "../../../support/chat";
import { call, commitEverything, exists, git, GIT_ENV, posixOnly, project, turn, writeScripts } from "../shell/support";

function repository(changes = {}) {
  const root = project({ "a.txt": "one\n" });
  commitEverything(root, "feat: start the project");
  writeScripts(root, changes);
  return root;
}
const start = (changes = {}, options = {}) => startChat({ root: repository(changes), env: GIT_ENV, ...options });
const lastMessage = (root: string) => git(root, "log", "-1", "--format=%B");
const committed = (h) => git(h.root, "show", "--format=", "--name-only").split("\n");
const warnings = (h) =>
  h.questions[0].files.rows.flatMap(({ label, warning }) => (warning ? `${label}: ${warning}` : [])).sort();
const only =
  (label) =>
  ({ files }) => ({ option: "yes", files: files.sets.find((set) => set.label === label).ids });
const FAKE_TOKEN = `ghp_${"x7Q".repeat(12)}`;

describe("/commit", () => {
  before(function () {
    posixOnly(this);
  });

  it("stages everything and commits, with quotes and $() as text", async () => {
    const h = await start({ "a.txt": "two\n", "新 file.txt": "new\n" });
    const message = `--amend "it's" $(touch x) \`touch x\`\n\n# body \\n`;
    await h.send(`/commit "${message}"`);
    assert.deepEqual([lastMessage(h.root), git(h.root, "status", "--short"), h.questions], [message, "", []]);
    assert.ok(!exists(h, "x"));
    assert.match(h.noticeAt(-1, "committed"), /\w+: --amend/);
  });

  it("leaves a file out of git that the user took out of it", async () => {
    const h = await start({}, { answer: "yes" });
    git(h.root, "rm", "-q", "--cached", "a.txt");
    await h.send("/commit untrack");
    assert.deepEqual([git(h.root, "ls-files"), h.read("a.txt"), warnings(h).length], ["", "one\n", 1]);
    assert.doesNotMatch(h.noticeAt(-1, "committed"), /a\.txt/);
  });

  it("pays for no draft where no file is ticked", async () => {
    const h = await start({ ".env": "A=1" });
    await h.send("/commit");
    assert.deepEqual([h.questions.length, h.sim.requests.length], [1, 0]);
  });

  it("keeps a file unticked past a reload, until there is an answer", async () => {
    const h = await start({ "a.txt": "two\n", "b.txt": "new\n" }, { answer: null });
    void h.send("/commit");
    const { files } = await h.question();
    await h.chat.dispatch({ kind: "write", box: files.keptAs, text: "file:b.txt\0" });
    await h.reopen();
    h.answer = "yes";
    await h.send("/commit some");
    assert.deepEqual([committed(h), h.state().boxes], [["a.txt"], {}]);
  });

  it("makes a repository's first commit", async () => {
    const h = await startChat({ files: { "a.txt": "one\n" }, env: GIT_ENV, answer: "yes" });
    git(h.root, "init", "-q");
    h.sim.reply("Begin");
    await h.send("/commit");
    assert.equal(lastMessage(h.root), "Begin");
  });

  it("drafts a message from the history and the diff, for the user to edit", async () => {
    const h = await start(
      { "a.txt": "two\n" },
      { answer: ({ input }) => ({ option: "yes", text: `${input.value}!` }) },
    );
    h.sim.reply("```\nfix: count to two\n```");
    await h.send("/commit");
    assert.match(h.sent(), /feat: start the project[^]*-one\n\+two/);
    assert.equal(lastMessage(h.root), "fix: count to two!");
  });

  it("stops for a likely secret or a huge file, and stages nothing on a no", async () => {
    const h = await start({
      ".env": "A=1",
      "a.txt": `one\n${FAKE_TOKEN}\n`,
      "new.js": FAKE_TOKEN,
      "big.bin": Buffer.alloc(6 << 20),
      "fine.txt": "task-list",
    });
    await h.send("/commit all");
    assert.deepEqual(warnings(h), [
      ".env: likely holds a secret",
      "a.txt: likely holds a secret",
      "big.bin: larger than 5 MB",
      "new.js: likely holds a secret",
    ]);
    assert.equal(git(h.root, "diff", "--cached", "--name-only"), "");
    h.answer = "yes";
    await h.send("/commit some");
    assert.deepEqual(committed(h), ["fine.txt"]);
    h.answer = ({ files }) => ({ option: "yes", files: files.rows.map(({ id }) => id) });
    await h.send("/commit all");
    assert.equal(git(h.root, "status", "--short"), "");
  });

  it("stops for an unresolved conflict", async () => {
    const h = await start();
    for (const branch of ["side", "other"]) {
      git(h.root, "checkout", "-qb", branch, "main");
      h.write("a.txt", `${branch}\n`);
      commitEverything(h.root, branch);
    }
    assert.throws(() => git(h.root, "merge", "side"));
    await h.send("/commit merge");
    assert.deepEqual(warnings(h), ["a.txt: has an unresolved conflict"]);
    h.write("a.txt", "both\n");
    h.write("unrelated", "");
    h.answer = { option: "yes", files: [] };
    await h.send("/commit");
    assert.deepEqual([git(h.root, "status", "--short"), git(h.root, "show", "HEAD^2:a.txt")], ["?? unrelated", "side"]);
  });

  it("stops for pending edits, and can apply them first", async () => {
    const h = await start({ "b.txt": "b" });
    await turn(h, call("edit_file", { path: "a.txt", search: "one", replace: "two" }));
    await h.send("/commit both");
    assert.equal(h.notices().at(-1), "commit-cancelled");
    h.answer = "apply";
    await h.send("/commit both");
    assert.equal(git(h.root, "show", "HEAD:a.txt"), "two");
  });

  it("asks which repository, where several roots have changes", async () => {
    const roots = [repository({ b: "" }), project(), repository({ c: "" })];
    const h = await startChat({ roots, env: GIT_ENV, answer: roots[2] });
    await h.send("/commit there");
    assert.deepEqual([lastMessage(roots[0]!), lastMessage(roots[2]!)], ["feat: start the project", "there"]);
  });

  it("says plainly that there is no repository, nothing to commit, or no identity", async () => {
    const said = async (h, code) => (await h.send("/commit x"), h.noticeAt(-1, code));
    assert.match(await said(await startChat({ env: GIT_ENV }), "no-repository"), /git init/);
    await said(await start(), "nothing-to-commit");
    const h = await start({ b: "" }, { env: { GIT_CONFIG_NOSYSTEM: "1" } });
    git(h.root, "config", "user.useConfigOnly", "true");
    assert.match(await said(h, "no-git-identity"), /user\.name/);
  });

  it("shows a failing git hook's words, gives it no key, and keeps the message for another try", async () => {
    const hook = '#!/bin/sh\ntest -f .git/fixed && exit\necho "lint failed [$DEEPSEEK_API_KEY]"\nexit 1\n';
    const h = await start({ b: "", ".git/hooks/pre-commit": hook });
    await h.send('/commit "Say "hi""');
    const notice = h.items("notice").at(-1);
    assert.match(h.noticeAt(-1, "git-hook-refused"), /\nlint failed \[\]$/);
    h.write(".git/fixed", "");
    await h.chat.dispatch(notice.actions[0].intent);
    assert.equal(lastMessage(h.root), 'Say "hi"');
    h.write("later", "");
    await h.chat.dispatch(notice.actions[0].intent);
    assert.equal(git(h.root, "status", "--short"), "?? later");
    assert.ok(!h.items("notice").some(({ actions }) => actions));
  });

  it("shows the card on Try again where more files have changed since the refusal", async () => {
    const h = await start({ "a.txt": "two\n", ".git/hooks/pre-commit": "#!/bin/sh\ntest -f notes\n" });
    await h.send("/commit mine");
    h.write("notes", "private");
    await h.chat.dispatch(h.items("notice").at(-1).actions[0].intent);
    assert.match(h.questions[0].warning, /refused: notes\./);
    assert.equal(lastMessage(h.root), "feat: start the project");
  });

  it("takes git's -m, and commits nothing for its other options", async () => {
    const h = await start();
    for (const typed of ["-m fix", '-am "fix"', "-a -m'fix'", '--message="fix"']) {
      h.write("a.txt", typed);
      await h.send(`/commit ${typed}`);
      assert.deepEqual([lastMessage(h.root), git(h.root, "status", "--short")], ["fix", ""]);
    }
    h.write("a.txt", "more");
    await h.send("/commit --amend");
    assert.match(h.noticeAt(-1, "usage"), /--amend/);
    assert.equal(lastMessage(h.root), "fix");
  });

  it("sees a token in a file whose name git quotes", async () => {
    const h = await start({ 'the "é" file': "" });
    commitEverything(h.root);
    h.write('the "é" file', FAKE_TOKEN);
    await h.send("/commit mine");
    assert.deepEqual(warnings(h), ['the "é" file: likely holds a secret']);
  });

  it("commits what the card showed, and not what appeared while it waited", async () => {
    const h = await start({ "a.txt": "two\n", "[x] *.txt": "" });
    h.answer = () => (h.write(".env", "A=1"), h.write("x y.txt", ""), "yes");
    await h.send("/commit");
    assert.deepEqual([committed(h), h.questions.length], [["[x] *.txt", "a.txt"], 1]);
    assert.match(h.noticeAt(-1, "committed"), /\.env, x y\.txt/);
  });

  it("asks again, with the message kept, when a chosen file or the branch changed meanwhile", async () => {
    const h = await start({ "a.txt": "two\n", b: "" });
    const meanwhile = [() => git(h.root, "checkout", "-qb", "other"), () => h.write("a.txt", FAKE_TOKEN)];
    h.answer = ({ input }) => (meanwhile.shift()?.(), { option: "yes", text: `${input.value}!` });
    await h.send("/commit");
    assert.match(h.questions.map(({ warning }) => warning).join(), /^,The branch has moved.*,Changed.*a\.txt/);
    assert.deepEqual([lastMessage(h.root), committed(h)], ["OK.!!!", ["b"]]);
  });

  it("lists every file, and can take only this chat's", async () => {
    const others = Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`other/${n}`, ""]));
    const h = await start(others, { answer: only("Only this chat's") });
    await turn(h, call("delete_file", { path: "a.txt" }), call("write_file", { path: "src/new", content: "new" }));
    for (const input of ["/apply", "/commit"]) await h.send(input);
    assert.deepEqual([h.questions[0].files.rows.length, committed(h)], [62, ["a.txt", "src/new"]]);
  });

  it("asks where some changes are staged, and can commit just those, or leave them staged", async () => {
    const h = await start({ "a.txt": "staged\n", b: "", c: "" });
    git(h.root, "add", "a.txt");
    h.write("a.txt", "more\n");
    h.answer = { option: "yes", files: ["file:b"] };
    await h.send("/commit first");
    assert.deepEqual([committed(h), git(h.root, "status", "--short")], [["b"], "MM a.txt\n?? c"]);
    h.answer = only("Only staged");
    await h.send("/commit second");
    assert.deepEqual(
      [committed(h), git(h.root, "show", "HEAD:a.txt"), h.read("a.txt")],
      [["a.txt"], "staged", "more\n"],
    );
  });

  it("names the work outside the open folder, and leaves it out unless it is ticked", async () => {
    const top = repository({ "web/a": "", "billing/b": "" });
    const h = await startChat({ root: `${top}/web`, env: GIT_ENV, answer: "yes" });
    await h.send("/commit web");
    assert.deepEqual([warnings(h), committed(h)], [["billing/b: outside the open folder"], ["web/a"]]);
  });

  it("names a submodule's own changes, which it cannot commit", async () => {
    const h = await start({}, { answer: "yes" });
    git(h.root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", repository(), "lib");
    commitEverything(h.root);
    writeScripts(h.root, { "lib/a.txt": "inner\n", b: "" });
    await h.send("/commit outer");
    assert.match(h.questions[0].warning, /submodule lib are left out/);
    await h.send("/commit again");
    assert.match(h.noticeAt(-1, "nothing-to-commit"), /submodule lib/);
    assert.deepEqual(committed(h), ["b"]);
  });

  it("names a rename of case alone, which git does not see where case is ignored", async () => {
    const h = await start({}, { answer: "no" });
    git(h.root, "config", "core.ignorecase", "true");
    // As on such a disk, both names lead to one file.
    fs.linkSync(`${h.root}/a.txt`, `${h.root}/A.txt`);
    await h.send("/commit rename");
    assert.match(h.noticeAt(-1, "nothing-to-commit"), /git mv -f/);
    writeScripts(h.root, { b: "" });
    await h.send("/commit rename");
    assert.match(h.questions[0].warning, /change of case: a.txt → A.txt/);
  });

  it("names unsaved editors, and can save them first", async () => {
    const root = repository({ b: "" });
    const save = async () => writeScripts(root, { "a.txt": "typed\n" });
    const documents = { get: () => undefined, unsaved: () => [`${root}/a.txt`], save };
    const h = await startChat({ root, env: GIT_ENV, answer: "save", frontEnd: { documents } });
    await h.send("/commit both");
    assert.deepEqual([h.questions[0].detail, committed(h)], ["a.txt", ["a.txt", "b"]]);
  });

  it("reports the message and the files as git has them after its hooks", async () => {
    const hooks = {
      ".git/hooks/commit-msg": '#!/bin/sh\necho "ABC-1 $(cat "$1")" > "$1"\n',
      ".git/hooks/pre-commit": "#!/bin/sh\ntouch built && git add built\n",
    };
    const h = await start({ b: "", ...hooks });
    await h.send("/commit mine");
    assert.match(h.noticeAt(-1, "committed"), /: ABC-1 mine\n.*: built$/);
  });

  it("takes off only quotes that enclose the whole message", async () => {
    const h = await start();
    const kept = ['"Save" is now "Apply"', "'a' and 'b'", "“保存”改为“应用”"].map((text) => [text, text]);
    for (const [typed, message] of [...kept, ["'it's fine'", "it's fine"], ['-m "fix(a="b")"', 'fix(a="b")']]) {
      h.write("a.txt", typed);
      await h.send(`/commit ${typed}`);
      assert.equal(lastMessage(h.root), message);
    }
  });

  it("gives a box when the draft fails, and keeps what is typed there through a reload", async () => {
    const h = await start({ b: "" }, { answer: null, env: { ...GIT_ENV, DEEPSEEK_API_KEY: "" } });
    void h.send("/commit");
    const { warning, box } = await h.question();
    assert.match(warning, /No message could be drafted/);
    await h.chat.dispatch({ kind: "write", box, text: "my own words" });
    h.answer = "yes";
    await h.reopen();
    await h.chat.dispatch(h.items("notice").at(-1).actions[0].intent);
    assert.deepEqual([lastMessage(h.root), h.notices().length], ["my own words", 1]);
  });

  it("drafts for the Source Control button from what is staged", async () => {
    const h = await start({ "a.txt": "staged\n", "b.txt": "unstaged\n" });
    git(h.root, "add", "a.txt");
    h.sim.reply('"fix: stage it"');
    assert.equal(await h.chat.query({ kind: "commitMessage", repository: h.root }), "fix: stage it");
    assert.ok(h.sent().includes("+staged") && !h.sent().includes("unstaged"));
  });
});

describe("the working tree's diff", () => {
  it("has changed and new files, and no secrets", async () => {
    const root = repository({ ".env": "TOKEN=old-secret-value\n" });
    commitEverything(root);
    assert.equal(await workingTreeDiff(root, GIT_ENV), "");
    writeScripts(root, {
      ".env": "TOKEN=new-secret-value\n",
      "a.txt": "uses new-secret-value\n",
      "中.txt": "fresh\n",
      "x.key": "private",
    });
    const diff = await workingTreeDiff(root, GIT_ENV);
    assert.match(
      diff,
      /^\[Secret files left out: \.env, x\.key\][^]*\+uses \[masked:\w+\][^]*中\.txt\nnew file\n\+fresh\n$/,
    );
    assert.doesNotMatch(diff, /secret-value|private/);
  });

  it("stays inside a root that is a subfolder, and shares its limit among the files", async () => {
    const root = repository({ "sub/a.lock": "", "sub/z.txt": "" });
    commitEverything(root);
    writeScripts(root, { "a.txt": "outside\n", "sub/a.lock": "line\n".repeat(5000), "sub/z.txt": "last\n" });
    const diff = await workingTreeDiff(`${root}/sub`, GIT_ENV, { limit: 4000 });
    assert.ok(diff.length <= 4000 && diff.endsWith("+last\n") && !diff.includes("outside"));
  });
});
