import assert from "node:assert/strict";
import fs from "node:fs";
import { foldIgnored } from "../../../../src/features/shell/ignored-rows";
import { describeOnLinux, snapshot } from "../../run/tree/support";
import { edit, sh, start } from "./sandbox-chat";

const FILES = {
  ".gitignore": "lib/\ndist/\n*.db\n.env.local\nold/\n.cache/\n",
  "a.txt": "one\n",
  "dev.db": "1",
  "old/a": "a",
  "migrate.sh": "echo 2 > dev.db; rm -r old",
};
const BUILD = "mkdir -p dist/js; echo a > dist/js/a.js; echo b > dist/index.html";
const listed = (h) => h.state().shell.ignored.map(({ path, operation, files }) => `${operation} ${path} ${files}`);

describeOnLinux("ignored files that a command writes", () => {
  it("are named by what was written, apart from dependencies and caches, on a card of their own", async () => {
    const h = await start(FILES);
    const caches = "mkdir -p node_modules/x .cache __pycache__; touch node_modules/x/i.js .cache/c __pycache__/a.pyc";
    const source = "mkdir -p src/lib; echo 1 > src/lib/one.js";
    const results = await h.turn(sh("sh migrate.sh"), sh(`${BUILD}; ${source}`), sh(caches));
    assert.match(results[0], /\/keep: dev\.db \(changed\), old\/a \(deleted\)\]$/);
    assert.match(results[1], /\/keep: dist\/ \(2 files, new\), src\/lib\/one\.js \(new\)\]$/);
    assert.equal(results[2], "[exit 0]");
    assert.deepEqual(listed(h), ["edit dev.db 1", "create dist/ 2", "delete old/a 1", "create src/lib/one.js 1"]);
    const last = h.items().slice(-3);
    assert.deepEqual([last.map(({ kind }) => kind), h.pending()], [["reply", "edits", "cost"], []]);
  });

  it("leave the list once the sandbox and the user's files agree again", async () => {
    const h = await start(FILES);
    await h.turn(sh(`${BUILD}; echo 2 > dev.db; echo A=1 > .env.local`), sh("rm -r dist; printf 1 > dev.db"));
    assert.deepEqual(listed(h), ["create .env.local 1"]);
    h.write(".env.local", "A=1\n");
    await h.send("Look.");
    assert.deepEqual(listed(h), []);
  });

  it("are still listed after a reload, with nothing pending, and can be kept then", async () => {
    const h = await start(FILES);
    await h.turn(sh(BUILD));
    await h.reopen();
    assert.deepEqual([listed(h), h.items("edits").length], [["create dist/ 2"], 1]);
    await h.send("/keep dist");
    await h.send("/apply");
    assert.equal(h.read("dist/index.html"), "b\n");
  });

  it("are listed as deleted where their folder goes, and stay until that is kept", async () => {
    const h = await start({ ...FILES, "app/main.js": "start()", "app/dev.db": "rows" });
    await h.turn(sh("rm -r app"));
    assert.deepEqual(listed(h), ["delete app/dev.db 1"]);
    await h.send("/apply");
    assert.deepEqual(snapshot(`${h.root}/app`), { "dev.db": "rows" });
  });

  it("are kept as edits, which are applied and undone like any other", async () => {
    const h = await start(FILES);
    const before = snapshot(h.root);
    await h.turn(sh(`${BUILD}; sh migrate.sh; echo A=1 > .env.local`));
    for (const path of ["dist", "./dev.db", ".env.local"]) await h.send(`/keep ${path}`);
    await h.chat.dispatch({ kind: "keep", path: "old/" });
    assert.deepEqual([listed(h), h.items("edits").length, h.items("edits")[0].files.length], [[], 1, 5]);
    await h.send("/apply");
    assert.deepEqual(
      ["dist/js/a.js", "dev.db", ".env.local"].map((name) => h.read(name)),
      ["a\n", "2\n", "A=1\n"],
    );
    assert.equal(snapshot(h.root)["old/a"], undefined);
    await h.send("/undo");
    assert.deepEqual(snapshot(h.root), before);
    await h.send("Thanks.");
    assert.match(h.sent(), /The user kept ignored files; changed: dist\/index\.html \(new\)/);
  });

  it("follow later commands once kept, after Apply too, until they are discarded", async () => {
    const h = await start(FILES);
    await h.turn(sh(BUILD));
    await h.send("/keep dist/");
    await h.turn(sh("echo c > dist/js/a.js; echo d > dist/js/d.js; rm dist/index.html"));
    await h.send("/apply");
    assert.deepEqual(snapshot(`${h.root}/dist`), { js: "folder", "js/a.js": "c\n", "js/d.js": "d\n" });
    await h.turn(sh("echo e > dist/js/a.js"));
    assert.deepEqual([h.pending(), listed(h)], [["edit dist/js/a.js"], []]);
    await h.send("/apply");

    await h.turn(sh("echo 2 > dev.db"));
    await h.send("/keep dev.db");
    await h.send("/discard");
    await h.turn(sh("echo 3 > dev.db"));
    assert.deepEqual([h.pending(), listed(h)], [[], ["edit dev.db 1"]]);
  });

  it("are read and edited by the file tools as commands left them", async () => {
    const h = await start(FILES);
    const read = (path) => ({ name: "read_file", args: { path } });
    const made = "mkdir -p lib node_modules/x; echo one > lib/a.js; echo doc > node_modules/x/README; echo 2 >> dev.db";
    await h.turn(sh(made), sh("chmod +x lib/a.js"));
    await h.reopen();
    const results = await h.turn(read("lib/a.js"), read("node_modules/x/README"), read("dev.db"), read("old/a"));
    assert.deepEqual([results, h.pending()], [["1: one", "1: doc", "1: 12", "1: a"], []]);
    await h.turn(edit("lib/a.js", "none", "two"), edit("dev.db", "12", "13"));
    assert.deepEqual(h.pending(), ["edit dev.db"]);
    h.sim.reply("lib/a.js\n<<<<<<< SEARCH\none\n=======\ntwo\n>>>>>>> REPLACE");
    await h.send("Go.");
    await h.send("/apply");
    assert.deepEqual([h.read("lib/a.js"), h.read("dev.db")], ["two\n", "13\n"]);
    assert.ok(fs.statSync(`${h.root}/lib/a.js`).mode & 0o100);
  });

  it("are listed and searched by the file tools as commands left them", async () => {
    const h = await start(FILES);
    const call = (name, args = {}) => ({ name, args });
    await h.turn(sh(`${BUILD}; rm old/a; mkdir -p node_modules/x; echo needle > node_modules/x/i.js`));
    const expected = [
      [call("list_directory"), /^dist\/$[^]*^node_modules\/$/m],
      [call("list_directory", { path: "dist" }), /^index.html\njs\/$/],
      [call("list_directory", { path: "old" }), /empty folder/],
      [call("read_file", { path: "node_modules" }), /It holds:\nx\/$/],
      [call("read_file", { path: "old/a" }), /does not exist/],
      [call("directory_tree"), /^((?!index).|\n)*ignored: .*dist\/((?!index).)*$/],
      [call("directory_tree", { path: "dist" }), /^index.html\njs\/\n a.js$/],
      [call("search_files", { pattern: "i.js" }), /^node_modules\/x\/i.js \[ignored\]$/],
      [call("search_content", { pattern: "needle" }), /^No matches[^]*ignored: .*node_modules\//],
      [call("search_content", { pattern: "needle", include_deps: true }), /^node_modules\/x\/i.js\n1: needle$/],
      [call("search_content", { pattern: "needle", path: "node_modules/x" }), /^node_modules\/x\/i.js\n1: needle$/],
      [call("get_file_info", { path: "dist/index.html" }), /1 lines.*as in the sandbox/],
    ];
    const results = await h.turn(...expected.map(([each]) => each));
    expected.forEach(([, pattern], index) => assert.match(results[index], pattern));
  });

  it("are gone for the file tools where a command has deleted them among the dependencies", async () => {
    const packages = Object.fromEntries(["x/a", "x/b", "y/lib/c"].map((name) => [`node_modules/${name}`, "needle"]));
    const h = await start({ ...FILES, ...packages });
    const [, ...results] = await h.turn(
      sh("rm -r node_modules/x/a node_modules/y"),
      ...["x/a", "y/lib/c"].map((name) => ({ name: "read_file", args: { path: `node_modules/${name}` } })),
      { name: "list_directory", args: { path: "node_modules/x" } },
      { name: "search_content", args: { pattern: "needle", include_deps: true } },
    );
    for (const result of results.slice(0, 2)) assert.match(result, /does not exist/);
    assert.deepEqual([results.slice(2), h.pending()], [["b", "node_modules/x/b\n1: needle"], []]);
  });

  it("are deleted and moved by the file tools, also with their folder", async () => {
    const h = await start({ ...FILES, "src/a.js": "a" });
    const move = (source, destination) => ({ name: "move_file", args: { source, destination } });
    const results = await h.turn(
      sh(`${BUILD}; echo rows > src/new.db`),
      move("a.txt", "dist/index.html"),
      { name: "delete_file", args: { path: "dist/index.html" } },
      move("dist/js/a.js", "built.js"),
      move("src", "app"),
      sh("find dist src app built.js -type f 2>&- | sort"),
    );
    assert.match(results[1], /exists already/);
    assert.match(results.at(-1), /^app\/a.js\napp\/new.db\nbuilt.js\n\[exit/);
    assert.deepEqual([h.pending().sort(), listed(h)], [["create app/new.db", "create built.js", "move app/a.js"], []]);
  });

  it("go with the rest of a refused command's changes, unless that would lose an earlier one's", async () => {
    const h = await start(FILES, { settings: { writableFolder: "dist" } });
    const [, result, seen] = await h.turn(
      sh("echo 1 > own.db"),
      sh(`${BUILD}; rm dev.db; echo 2 >> own.db; echo x > a.txt`),
      sh("cat dev.db own.db; find dist -type f"),
    );
    assert.match(result, /refused/);
    assert.deepEqual([seen.split("[")[0].replace(/find: .*\n/, ""), listed(h)], ["11\n2\n", ["create own.db 1"]]);
  });

  it("are proposed once a later command has git take them in", async () => {
    const h = await start(FILES);
    h.git("init", "-q");
    await h.turn(sh(`${BUILD}; touch -d yesterday dist/* dist/js/* dist`), sh("git add -f dist/js"));
    assert.deepEqual([h.pending(), listed(h)], [["create dist/js/a.js"], ["create dist/index.html 1"]]);
  });

  it("are not lost to a file or a folder that a tool would put in their place", async () => {
    const h = await start(FILES);
    const write = (path) => ({ name: "write_file", args: { path, content: "x" } });
    const [, ...results] = await h.turn(sh(BUILD), write("dist/index.html/a"), write("dist/js"), write("dist/js/b.js"));
    assert.deepEqual(results, ["dist/index.html is a file, not a folder.", "dist/js is a folder.", "Proposed."]);
  });

  it("are kept one by one, so a deletion brings no unrelated file along", async () => {
    const h = await start(FILES);
    await h.turn(sh(`${BUILD}; rm dev.db`));
    await h.send("/keep dev.db");
    assert.deepEqual([h.pending(), listed(h)], [["delete dev.db"], ["create dist/ 2"]]);
  });

  it("give way to what the user has written since, also after a reload, and the user is told", async () => {
    const h = await start(FILES);
    await h.turn(sh("echo model >> dev.db"));
    await h.reopen();
    h.write("dev.db", "the user's rows");
    await h.send("/keep dev.db");
    assert.deepEqual([h.pending(), h.notices()], [[], ["ignored-gone", "nothing-kept"]]);
  });

  it("are refused by name where they cannot be kept, and stay listed", async () => {
    const h = await start(FILES);
    await h.send("/keep dist");
    await h.turn(
      edit("a.txt", "one", "two"),
      sh("truncate -s 3G big.db; mkdir dist; cd dist; truncate -s 16M $(seq 33)"),
    );
    for (const path of ["", "a.txt", "../x", "big.db", "dist"]) await h.send(`/keep ${path}`);
    const expected = [
      /No command has left/,
      /keep PATH/,
      /a\.txt is not among.*big\.db, dist\//,
      /outside/,
      /larger than 2048 MB/,
      /more than 10000 files or 512 MB/,
    ];
    assert.deepEqual(h.notices(), ["nothing-kept", "usage", "nothing-kept", "failed", "nothing-kept", "nothing-kept"]);
    expected.forEach((pattern, index) => assert.match(h.items("notice")[index].text, pattern));
    assert.deepEqual([h.pending(), listed(h)], [["edit a.txt"], ["create big.db 1", "create dist/ 33"]]);
  });
});

describe("the list of ignored files", () => {
  it("ends in a row for all of them where it would be long", () => {
    const rows = foldIgnored(Array.from({ length: 40 }, (_, index) => ({ path: `${index}.o`, operation: "create" })));
    assert.deepEqual([rows.length, rows.at(-1)], [12, { path: "./", operation: "create", files: 40 }]);
  });
});
