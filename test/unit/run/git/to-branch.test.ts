import assert from "node:assert/strict";
import { bash, scratchRepository } from "../../../support/git";
import { scratchFolder } from "../../../support/scratch";
import { describeOnLinux } from "../tree/support";
import { startGitChat, TWELVE_LINES } from "./support";

const files = { "a.txt": TWELVE_LINES, "b.txt": "b\n", ".gitignore": "*.local\n" };
const edit = (path, search, replace) => ({ name: "edit_file", args: { path, search, replace } });
const write = (path, content) => ({ name: "write_file", args: { path, content } });
/** The lines that each commit of the branch changes, the newest first. */
const changes = (h) =>
  bash(h.top, "git log -p --format=%s main..aside | grep -vE '^(---|\\+\\+\\+|@@|diff|index|new| |$)'");

async function propose(options, ...calls) {
  const h = await startGitChat({ files, settings: { sandbox: false }, ...options });
  h.sim.reply({ calls }, "Done.");
  await h.send("Fix it");
  return h;
}

describeOnLinux("/apply --to-branch", () => {
  it("commits the edits without the user's own work, and touches nothing else", async () => {
    const before = "sed -i 's/line 11/mine/' a.txt; echo staged >> b.txt; git add b.txt; echo x > untracked";
    const h = await propose({ before }, edit("a.txt", "line 2\n", "chat\n"), write("new.txt", "new\n".toUpperCase()));
    const was = h.view();
    await h.send("/apply --to-branch aside");
    assert.deepEqual(h.notices(), ["branch-made"]);
    assert.equal(changes(h), "Fix it\n-line 2\n+chat\n+NEW");
    assert.deepEqual({ ...h.view(), git: h.view().git.replace(/refs\/heads\/aside.*\n/, "") }, was);
    assert.deepEqual([h.state().pending, h.card().files.map(({ branch }) => branch)], [[], ["aside", "aside"]]);
    assert.match(await h.told(), /The user put your work on a new branch, aside\./);

    await h.send("/undo");
    assert.deepEqual([h.view(), h.card().files.map(({ branch }) => branch)], [was, [undefined, undefined]]);
    await h.send("/restore");
    assert.equal(h.state().pending.length, 2);
  });

  it("says where an edit rests on the user's uncommitted work", async () => {
    const before = "sed -i 's/line 11/mine/' a.txt; echo x > untracked";
    const h = await propose({ before }, edit("a.txt", "mine", "ours"), edit("untracked", "x", "y"));
    await h.send("/apply --to-branch aside");
    assert.equal(changes(h), "Fix it\n-line 11\n+ours\n+y");
    assert.match(h.noticeAt(-1, "not-on-branch"), /^In a\.txt, untracked, the branch has your uncommitted work too/);
  });

  it("leaves ignored files pending", async () => {
    const h = await propose({}, edit("b.txt", "b", "c"), write("keys.local", "x\n"));
    await h.send("/apply --to-branch aside");
    assert.deepEqual([changes(h), h.state().pending.map(({ path }) => path)], ["Fix it\n-b\n+c", ["keys.local"]]);
    assert.match(h.noticeAt(-1, "not-on-branch"), /keys\.local/);
  });

  it("holds what the chat has applied already, and an edit that no longer fits", async () => {
    const h = await propose({}, edit("b.txt", "b", "c"), edit("a.txt", "line 2\n", "chat\n"));
    await h.send("/apply b.txt");
    bash(h.top, "sed -i 's/line 2$/mine/' a.txt");
    await h.send("/apply --to-branch aside");
    assert.equal(changes(h), "Fix it\n-line 2\n+chat\n-b\n+c");
  });

  it("stores files as git add would", async () => {
    const before = "git config core.autocrlf true; rm b.txt; git checkout -q b.txt";
    const h = await propose({ before }, edit("b.txt", "b", "c"));
    await h.send("/apply --to-branch aside");
    assert.deepEqual([h.read("b.txt"), bash(h.top, "git cat-file -s aside:b.txt")], ["b\r\n", "2"]);
  });

  it("works before the first commit, and from a subfolder", async () => {
    const top = scratchFolder({ "app/x": "x\n" });
    const h = await propose({ top, before: "git init -q -b main", folder: "app" }, write("new.txt", "new\n"));
    await h.send("/apply --to-branch aside");
    assert.equal(bash(top, "git ls-tree -r --name-only aside"), "app/new.txt");
  });

  it("keeps the chat's commits, and adds one for the rest", async () => {
    const h = await startGitChat({ files, before: "sed -i 's/line 11/mine/' a.txt" });
    await h.run(
      "git switch -qc topic; echo c > b.txt; git commit -qm own b.txt; sed -i 's/line 2$/chat/' a.txt; echo b > b.txt",
    );
    await h.send("/apply --to-branch aside");
    assert.equal(changes(h), "Go on\n-line 2\n+chat\n-c\n+b\nown\n-b\n+c");
    assert.deepEqual([bash(h.top, "git branch"), h.state().git], ["  aside\n* main", []]);
  });

  it("does not take back the user's work where the chat has committed it", async () => {
    const h = await startGitChat({ files, before: "sed -i 's/line 11/mine/' a.txt" });
    await h.run("git commit -qam own; sed -i 's/line 2$/chat/' a.txt");
    await h.send("/apply --to-branch aside");
    assert.equal(changes(h), "Go on\n-line 2\n+chat\nown\n-line 11\n+mine");
  });

  it("refuses, and loses nothing", async () => {
    const h = await propose({ top: scratchRepository(files) }, edit("b.txt", "b", "c"));
    for (const name of ["", "main", "-x", "a..b", "HEAD", "@{-1}"]) await h.send(`/apply --to-branch ${name}`);
    bash(h.top, "rm -rf .git");
    await h.send("/apply --to-branch aside");
    assert.deepEqual(h.notices(), ["usage", ...Array(6).fill("no-branch")]);
    assert.equal(h.state().pending.length, 1);
  });
});
