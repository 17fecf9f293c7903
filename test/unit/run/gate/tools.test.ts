import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { describeOnLinux, itWith } from "../tree/support";
import { serveRegistry, TOKEN } from "./registry";
import { gated } from "./support";

const PACKAGE = { "package.json": "{}", ".gitignore": "node_modules\n.yarn\n.pnp.*\n" };
const itSlowly = (tools, title, body) =>
  process.env.REASONIX_PAIR_QUICK
    ? it.skip(`${title} (skipped: slow; run with --all)`, body)
    : itWith(tools, title, body);

/** No file of the home and no variable holds the token, and the file host never gets it. */
async function assertTokenStaysOutside(p, registry) {
  assert.equal((await p.run(`env | grep ${TOKEN}; grep -rl ${TOKEN} ~`)).output, "");
  assert.deepEqual(
    registry.requests.filter((it) => it.url.startsWith("files.test") && it.authorization),
    [],
  );
  assert.deepEqual(p.user.asked, []);
}

describeOnLinux("downloads: real package tools", function () {
  this.timeout(90_000);

  for (const [where, options] of Object.entries({
    "over HTTPS, through the user's proxy": {},
    "over HTTP, on the host's loopback": { secure: false, named: false },
  })) {
    itWith(["npm"], `npm installs from a private registry ${where}, and keeps its settings`, async () => {
      const registry = await serveRegistry("npm", options);
      const p = gated(PACKAGE, { ".npmrc": `${registry.npmrc}ignore-scripts=true\nsave-exact=true\n` }, registry.env);
      const { changed, notes, obstacle } = await p.ok("npm install left && test ! -e node_modules/left/ran");
      assert.deepEqual(JSON.parse(changed["package.json"][1]).dependencies, { left: "1.2.3" });
      const { resolved } = JSON.parse(changed["package-lock.json"][1]).packages["node_modules/left"];
      assert.equal(resolved, `${registry.files}/left/-/left-1.2.3.tgz`);
      assert.deepEqual([notes, obstacle, p.user.downloaded], [[], undefined, ["left 1.2.3"]]);
      await assertTokenStaysOutside(p, registry);
    });
  }

  itWith(
    ["npm"],
    "npm cannot publish, and reaches its registry by the proxy and authority of its own settings",
    async () => {
      const registry = await serveRegistry("npm");
      const npmrc = `${registry.npmrc}https-proxy=${registry.proxy.url}\ncafile=${registry.caFile}\n`;
      const p = gated({ "package.json": '{"name":"left","version":"2.0.0"}' }, { ".npmrc": npmrc });
      const { code, output, notes } = await p.run("npm view left version && npm publish");
      assert.match(output, /^1\.2\.3[^]*refused PUT to registry\.test/);
      assert.deepEqual([code, notes], [1, ["the sandbox allows only downloads, and refused PUT to registry.test"]]);
      assert.deepEqual([...new Set(registry.requests.map(({ method }) => method))], ["GET"]);
    },
  );

  itSlowly(["pnpm"], "pnpm installs", async () => {
    const registry = await serveRegistry("npm");
    const p = gated(PACKAGE, { ".npmrc": `${registry.npmrc}ignore-scripts=true\n` }, registry.env);
    const { changed } = await p.ok("pnpm add left && test -e node_modules/left/index.js");
    assert.ok(changed["pnpm-lock.yaml"][1].includes(registry.files));
    await assertTokenStaysOutside(p, registry);
  });

  itSlowly(["yarn"], "yarn installs", async () => {
    const registry = await serveRegistry("npm");
    const berry = `npmRegistryServer: "${registry.url}"\nnpmAuthToken: ${TOKEN}\nenableTelemetry: false\n`;
    const isClassic = String(execFileSync("yarn", ["--version"], { cwd: "/" })).startsWith("1.");
    const home = isClassic ? { ".npmrc": registry.npmrc } : { ".yarnrc.yml": berry };
    const p = gated({ ...PACKAGE, "yarn.lock": "" }, home, registry.env);
    assert.match((await p.ok("yarn add left")).changed["yarn.lock"][1], /files\.test/);
    await assertTokenStaysOutside(p, registry);
  });

  itSlowly(["pip", "python3"], "pip installs", async () => {
    const registry = await serveRegistry("python");
    const conf = `[global]\nindex-url = ${registry.withLogin}/simple\ndisable-pip-version-check = true\n`;
    const p = gated({}, { ".config/pip/pip.conf": conf }, registry.env);
    await p.ok("python3 -m pip install --target /tmp/site left && test -e /tmp/site/left.py");
    assert.deepEqual(p.user.downloaded, ["left 1.2.3"]);
    await assertTokenStaysOutside(p, registry);
  });

  itSlowly(["uv", "python3"], "uv installs, also straight from its lockfile in another tree", async () => {
    const registry = await serveRegistry("python");
    const files = {
      "pyproject.toml": '[project]\nname="a"\nversion="1"\nrequires-python=">=3.8"\ndependencies=["left"]',
    };
    const env = { ...registry.env, UV_DEFAULT_INDEX: `${registry.withLogin}/simple` };
    const lock = (await gated(files, {}, env).ok("uv lock")).changed["uv.lock"][1];
    assert.ok(lock.includes(`${registry.url}/simple`) && lock.includes(`${registry.files}/f/`), lock);
    const p = gated({ ...files, "uv.lock": lock }, {}, env);
    await p.ok("uv sync --frozen && .venv/bin/python -c 'import left'");
    await assertTokenStaysOutside(p, registry);
  });

  itSlowly(["cargo"], "cargo fetches", async () => {
    const registry = await serveRegistry("cargo");
    const home = {
      ".cargo/config.toml": `[source.crates-io]\nreplace-with="own"\n[registries.own]\nindex="sparse+${registry.url}/"\n`,
      ".cargo/credentials.toml": `[registries.own]\ntoken = "${TOKEN}"\n`,
    };
    const manifest = '[package]\nname="a"\nversion="0.1.0"\nedition="2021"\n[dependencies]\nleft="1"\n';
    const p = gated({ "Cargo.toml": manifest, "src/lib.rs": "" }, home, registry.env);
    await p.ok("cargo fetch");
    assert.deepEqual(p.user.downloaded, ["left 1.2.3"]);
    await assertTokenStaysOutside(p, registry);
  });

  itSlowly(["go", "python3"], "Go downloads, with the login of .netrc, from where its proxy redirects", async () => {
    const registry = await serveRegistry("go");
    const home = { ".netrc": `machine registry.test\nlogin me\npassword ${TOKEN}\n` };
    const p = gated({ "go.mod": "module a\n" }, home, { ...registry.env, GOPROXY: registry.url, GOSUMDB: "off" });
    assert.ok((await p.ok("go get example.test/left@v1.2.3")).changed["go.sum"]);
    assert.deepEqual(p.user.downloaded, ["example.test/left v1.2.3"]);
    await assertTokenStaysOutside(p, registry);
  });

  itSlowly(["mvn"], "Maven downloads", async () => {
    const registry = await serveRegistry("maven");
    const server = `<servers><server><id>own</id><username>me</username><password>${TOKEN}</password></server></servers>`;
    const mirror = `<mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>${registry.url}</url></mirror></mirrors>`;
    const parent = "<parent><groupId>t</groupId><artifactId>left</artifactId><version>1.2.3</version></parent>";
    const pom = `<project><modelVersion>4.0.0</modelVersion>${parent}<artifactId>a</artifactId></project>`;
    const p = gated(
      { "pom.xml": pom },
      { ".m2/settings.xml": `<settings>${server}${mirror}</settings>` },
      registry.env,
    );
    await p.ok('MAVEN_OPTS="$MAVEN_OPTS -Duser.home=$HOME" mvn -B validate');
    await assertTokenStaysOutside(p, registry);
  });
});
