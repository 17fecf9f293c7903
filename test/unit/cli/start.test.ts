import assert from "node:assert/strict";
import fs from "node:fs";
import { builtPackage, scratchCli } from "../../support/cli";
import { scratchFolder } from "../../support/scratch";

describe("the CLI's start", () => {
  it("points a task without a subcommand to run", async () => {
    const { status, stderr } = await (await scratchCli()).run(["fix it"]);
    assert.equal(status, 1);
    assert.match(stderr, /^fix it is no subcommand.*reasonix-pair run/);
  });
});

describe("the CLI's compiled form", () => {
  it("is stored by the first run that stores anything, and set aside when it is damaged or the code has changed", async () => {
    const packageFolder = scratchFolder();
    fs.cpSync(builtPackage(), packageFolder, { recursive: true });
    const cli = await scratchCli({ packageFolder });
    const help = async () => (await cli.run(["--help"], [], { NODE_COMPILE_CACHE: undefined })).stdout;
    const [stored, code] = [`${cli.home}/pair/compiled/other.v8`, `${packageFolder}/dist/cli-main.js`];
    const usual = await help();
    assert.equal(fs.existsSync(cli.home), false);
    fs.mkdirSync(`${cli.home}/pair`, { recursive: true });
    await help();
    const { ino, size } = fs.statSync(stored);
    assert.deepEqual([await help(), fs.statSync(stored).ino], [usual, ino]);
    fs.truncateSync(stored, size >> 1);
    assert.equal(await help(), usual);
    fs.writeFileSync(code, fs.readFileSync(code, "utf8").replaceAll("Usage:", "Using:"));
    assert.equal(await help(), usual.replace("Usage:", "Using:"));
  });
});
