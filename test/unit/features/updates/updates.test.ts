import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { checkDaily } from "../../../../src/features/updates/releases";
import { startChat } from "../../../support/chat";
import { scratchCli } from "../../../support/cli";
import { scratchFolder } from "../../../support/scratch";
import { closedPort, listen } from "../../../support/servers";

describe("updates", () => {
  async function releaseServer(changes = {}) {
    const asked = [];
    const server = http.createServer((request, response) => {
      asked.push(request.url);
      response.end(
        JSON.stringify({ name: "reasonix-pair", version: "99.0.0", dist: { tarball: `${url}/99.tgz` }, ...changes }),
      );
    });
    const url = `http://127.0.0.1:${await listen(server)}`;
    return { url, asked, env: { REASONIX_PAIR_RELEASE_URL: url } };
  }

  it("make no request without a release source, and say how to update", async () => {
    const h = await startChat({ frontEnd: { fetch: () => assert.fail("a request was made") } });
    await h.send("/update");
    assert.match(h.noticeAt(0, "no-release-source"), /git pull/);
    assert.match((await (await scratchCli()).run(["update"])).stdout, /no release source/);
  });

  it("install the source's own archive, and nothing on a dry run", async function () {
    if (process.platform === "win32") this.skip();
    const cli = await scratchCli({ files: { "bin/npm": '#!/bin/sh\necho "$@" > npm-args\n' } });
    fs.chmodSync(path.join(cli.root, "bin/npm"), 0o755);
    const { url, env } = await releaseServer();
    const PATH = path.join(cli.root, "bin");
    assert.match((await cli.run(["update", "--dry-run"], [], { ...env, PATH })).stdout, /→ 99\.0\.0/);
    assert.ok(!fs.existsSync(path.join(cli.root, "npm-args")));
    await cli.run(["update"], [], { ...env, PATH });
    assert.equal(cli.read("npm-args"), `install --global ${url}/99.tgz\n`);
  });

  it("ignore another package, and an archive from elsewhere", async () => {
    for (const changes of [{ name: "reasonix" }, { dist: { tarball: "reasonix" } }]) {
      const h = await startChat({ env: (await releaseServer(changes)).env, settings: { checkForUpdates: false } });
      await h.send("/update");
      assert.match(h.noticeAt(0, "not-a-release"), /reasonix-pair/);
    }
  });

  it("are checked in the background once a day, unless turned off, and silently offline", async () => {
    const { url, env, asked } = await releaseServer();
    const h = await startChat({ env, settings: { checkForUpdates: false } });
    await h.send("hi");
    assert.deepEqual(asked, []);
    h.settings.checkForUpdates = true;
    await h.reopen();
    await h.until(() => h.noticesOf("new-release").includes("99.0.0"));
    assert.deepEqual([await checkDaily(h.home, url), asked.length], [undefined, 1]);
    assert.equal(await checkDaily(scratchFolder(), `http://127.0.0.1:${await closedPort()}`), undefined);
  });
});
