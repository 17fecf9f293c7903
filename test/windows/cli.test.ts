import assert from "node:assert/strict";
import path from "node:path";
import { holdAfter } from "../simulator";
import { scratchCli } from "../support/cli";
import { scratchFolder } from "../support/scratch";
import { block, edit, read, write } from "../unit/proposal/support";
import { namesIn, startOnWindows } from "./support";

describe("the CLI on Windows", () => {
  it("proposes, applies in a later run, goes on cached and undoes, keeping CRLF", async () => {
    const cli = await scratchCli({ files: { "src/a.txt": "一\r\nzero\r\n" } });
    cli.sim.reply({ calls: [read("src\\a.txt")] }, block("src\\a.txt", "一", "two\nthree"));
    const first = await cli.run(["code"], ["change it"]);
    assert.match(first.stdout, /src\/a\.txt[^]*-一[^]*\+two/, first.stderr);
    assert.deepEqual([first.status, cli.read("src/a.txt")], [0, "一\r\nzero\r\n"]);

    await cli.run(["code", cli.root.toLowerCase().replaceAll("\\", "/")], ["/apply", "thanks"]);
    assert.equal(cli.read("src/a.txt"), "two\r\nthree\r\nzero\r\n");
    assert.ok(cli.sim.requests[2].extendsPrevious && cli.sim.requests[2].usage.prompt_cache_hit_tokens > 0);
    await cli.run(["code"], ["/undo"]);
    assert.equal(cli.read("src/a.txt"), "一\r\nzero\r\n");
    assert.deepEqual(cli.sim.problems(), []);
  });

  it("holds its chat against the editor for a turn, and no longer once it is killed", async () => {
    const cli = await scratchCli();
    const hold = holdAfter(1);
    cli.sim.reply({ text: "Slow.", hold });
    const { child, ended } = cli.start(["code", "--session", "held"]);
    child.stdin.write("go\n");
    await hold.reached;
    const h = await startOnWindows({ root: cli.root, home: cli.home, sim: cli.sim, name: "held" });
    await h.send("Me too");
    assert.ok(h.notices().includes("busy-elsewhere"));
    child.kill();
    await ended;
    cli.sim.reply("Free again.");
    await h.send("Now");
    assert.equal(h.items("reply").at(-1).text, "Free again.");
  });

  it("takes back a batch that a crash cut short, under another spelling of the project too", async () => {
    const cli = await scratchCli({ files: { "a.txt": "a\n", "b.txt": "b\n" } });
    const h = await startOnWindows({ root: cli.root.toLowerCase(), home: cli.home, sim: cli.sim, name: "crash" });
    await h.call(edit("a.txt", "a", "A"), edit("b.txt", "b", "B"), write("new/c.txt", "C\n"));
    const crash = `const fs = require("fs/promises"), { writeFile } = fs;
      fs.writeFile = (to, ...rest) => (to.endsWith("b.txt") ? process.kill(process.pid) : writeFile(to, ...rest));`;
    const preload = path.join(scratchFolder({ "crash.cjs": crash }), "crash.cjs");
    const run = cli.spawnIn(process.execPath, ["-r", preload, cli.script, "code", "--session", "crash"]);
    run.child.stdin.end("/apply\n");
    await run.ended;
    assert.deepEqual([h.read("a.txt"), h.read("b.txt")], ["A\n", "b\n"]);
    await h.reopen();
    assert.deepEqual([h.read("a.txt"), namesIn(h.root)], ["a\n", ["a.txt", "b.txt"]]);
    await h.send("/apply");
    assert.deepEqual([h.read("a.txt"), h.read("b.txt"), h.read("new/c.txt")], ["A\n", "B\n", "C\n"]);
  });
});
