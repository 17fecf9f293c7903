import assert from "node:assert/strict";
import net from "node:net";
import { builtPackage, scratchCli } from "../../support/cli";
import { listen } from "../../support/servers";
import { serveRegistry } from "../run/gate/registry";
import { describeOnLinux, itWith, node } from "../run/tree/support";

const sh = (command, more = {}) => ({ calls: [{ name: "run_command", args: { command, ...more } }] });

describeOnLinux("the CLI's downloads and services", function () {
  this.timeout(60_000);
  before(() => void builtPackage());

  itWith(["npm"], "installs with no question, reaches the port of --reach, and is denied another", async () => {
    const registry = await serveRegistry("npm", { isPublic: true });
    const port = await listen(net.createServer((socket) => socket.end("one row")));
    const cli = await scratchCli({ files: { "package.json": "{}" } });
    const query = node(`net.connect(${port}).pipe(process.stdout)`);
    cli.sim.reply(sh("npm install left"), sh(query), sh("true", { reach: "db.test:5432" }), "Done.");
    const env = { ...registry.env, NO_PROXY: "127.0.0.1", npm_config_registry: registry.url };
    const { stdout, stderr } = await cli.run(["run", "--reach", String(port), "Go"], [], env);
    assert.match(stdout + stderr, /left 1\.2\.3/);
    assert.match(
      JSON.stringify(cli.sim.requests.at(-1).body),
      /added 1 package.*one row.*db\.test:5432 needs approval/,
    );
  });
});
