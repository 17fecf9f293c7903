import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { installFor } from "../../../../src/features/shell/dependencies";
import { scratchFolder } from "../../../support/scratch";
import { describeOnLinux } from "../../run/tree/support";
import { sh, start } from "./sandbox-chat";

const json = (value) => JSON.stringify(value, null, 2);
const needs = (dependencies, more = {}) => json({ dependencies, ...more });
const installed = (name, version) => ({ [`node_modules/${name}/package.json`]: json({ version }) });
const inVenv = (name) => ({ [`.venv/lib/python3.12/site-packages/${name}.dist-info/METADATA`]: "" });
const npmLock = (version) => json({ packages: { "node_modules/a": { version }, "node_modules/mac": { version } } });

describe("what applied manifests need installed", () => {
  const pip = ".venv/bin/python -m pip install";
  // prettier-ignore
  const table = [
    ["package.json", "{}", needs({ a: "^1.2.0" }), {}, ".: npm install: a"],
    ["package.json", "{}", needs({ a: "^1.2.0" }), installed("a", "1.3.0"), undefined],
    ["package.json", needs({ a: "1" }), needs({ a: "2" }), installed("a", "1.3.0"), ".: npm install: a"],
    ["package.json", needs({ a: "1", b: "1" }), needs({ a: "1" }, { name: "x" }), {}, undefined],
    ["package.json", "{}", "{ not JSON", {}, undefined],
    ["package.json", "{}", needs({ a: "1" }), { "package.json": json({ packageManager: "yarn@4.1.0" }) }, ".: yarn install: a"],
    ["apps/web/package.json", "", needs({ "@x/a": "1" }), { "pnpm-lock.yaml": "" }, ".: pnpm install: @x/a"],
    ["apps/web/package.json", "", needs({ a: "workspace:*" }), installed("a", "0.0.1"), undefined],
    ["package-lock.json", npmLock("1.0.0"), npmLock("1.0.1"), installed("a", "1.0.0"), ".: npm install: a"],
    ["package-lock.json", npmLock("1.0.0"), npmLock("1.0.1"), installed("a", "1.0.1"), undefined],
    ["yarn.lock", "", 'a@^1:\n  version "1.0.1"\n', installed("a", "1.0.0"), ".: yarn install: a"],
    ["pnpm-lock.yaml", "", "packages:\n\n  '@x/a@1.0.1':\n", installed("@x/a", "1.0.0"), ".: pnpm install: @x/a"],
    ["requirements.txt", "", "# web\nFlask>=3\n-e .\n", {}, `.: python3 -m venv .venv && ${pip} -r requirements.txt: Flask`],
    ["requirements.txt", "", "py-yaml[x]==6.0 # pinned\nwin; os_name=='nt'", inVenv("Py_YAML-6.0.0"), undefined],
    ["requirements.txt", "", "flask>=3.10", inVenv("flask-3.9"), `.: ${pip} -r requirements.txt: flask`],
    ["pyproject.toml", "", '[project]\ndependencies = [\n  "a[x]>=1",\n  "b",\n]\n', { ...inVenv("a-1"), "uv.lock": "" }, ".: uv sync: b"],
    ["pyproject.toml", "", '[tool.poetry.dependencies]\npython = "^3"\nb = "^2"\n', { "poetry.lock": "" }, ".: poetry install: b"],
    ["pyproject.toml", "", '[tool.ruff]\nselect = ["E"]\n', {}, undefined],
    ["composer.json", "{}", json({ require: { php: "^8", "a/a": "~1.0", "b/b": "^2.0" } }), { "vendor/composer/installed.json": json([{ name: "a/a", version: "v1.2.0" }]) }, ".: composer install: b/b"],
    ["Gemfile", 'gem "rails"\n', 'gem "rails" # web\ngroup :test do\n  gem "rspec", "~> 3"\nend\n', {}, ".: bundle install: rspec"],
    ["Gemfile.lock", "    rack (3.0.1)\n", "    rack (3.0.2)\n      base64 (>= 0)\n", {}, ".: bundle install: rack"],
    ["ios/Podfile", "", "  pod 'Alamofire', '~> 5'\n", {}, "ios: pod install: Alamofire"],
    ["mix.exs", "", '[{:jason, "~> 1.4"}, {:ok, 1}]', {}, ".: mix deps.get: jason"],
    ["Cargo.toml", "", '[dependencies]\nserde = "1"\n', {}, undefined],
  ];

  it("follows from the manifest, the project's package manager and what is there", () => {
    for (const [name, before, after, files, expected] of table) {
      const root = scratchFolder(files);
      const install = installFor({ file: path.join(root, name), before, after }, root, {});
      const shown = install && `${path.relative(root, install.cwd) || "."}: ${install.command}: ${install.packages}`;
      assert.equal(shown, expected, `${name}: ${after}`);
    }
  });
});

describeOnLinux("the offer to install", () => {
  const files = {
    "package.json": "{}\n",
    ".npmrc": "offline=true\naudit=false\nfund=false\nupdate-notifier=false\ninstall-links=true\n",
    "a/package.json": '{"name":"a","version":"1.0.0"}',
    "b/package.json": '{"name":"b","version":"1.0.0"}',
  };
  const offer = (h) => h.items("notice").find(({ code }) => code === "install-needed");
  const write = (name, content) => ({ name: "write_file", args: { path: name, content } });

  it("comes from the applied manifest, lasts through a reload, and replays nothing", async () => {
    const h = await start(files);
    await h.turn(sh("npm install ./a ./b; echo more >> notes.txt"), sh("npm uninstall b"));
    assert.equal(offer(h), undefined);
    await h.reopen();
    await h.send("/apply");
    await h.reopen();
    assert.match(offer(h).text, /not installed: a\. To get them: npm install$/);
    await h.chat.dispatch(offer(h).actions[0].intent);
    const there = ["a", "b"].filter((name) => fs.existsSync(path.join(h.root, "node_modules", name)));
    assert.deepEqual([there, h.notices(), h.read("notes.txt")], [["a"], [], "more\n"]);
  });

  it("is not made for a discarded manifest, and goes with an undo or a no", async () => {
    const h = await start(files);
    await h.turn(sh(`echo '${needs({ a: "1" })}' > package.json; touch c`));
    await h.send("/discard package.json");
    await h.send("/apply");
    await h.send("/install");
    assert.deepEqual(h.notices(), ["nothing-to-install"]);
    await h.send("/restore");
    await h.send("/apply");
    assert.ok(offer(h));
    await h.send("/undo");
    await h.until(() => !offer(h));
    await h.send("/redo");
    await h.until(() => offer(h));
    await h.send("/install maybe");
    assert.equal(h.notices().at(-1), "usage");
    await h.send("/install no");
    await h.reopen();
    assert.deepEqual([offer(h), h.items("tool").length], [undefined, 1]);
  });

  it("is made for a manifest that has moved away from its packages", async () => {
    const h = await start({ "app/package.json": needs({ a: "1" }), "app/node_modules/a/package.json": "{}" });
    await h.turn(sh("mv app web"));
    await h.send("/apply");
    assert.match(offer(h).text, /not installed: a\. .*npm install/);
  });

  it("says that a manifest was applied without its lockfile, until that follows", async () => {
    const h = await start({ ...files, "package-lock.json": "" });
    await h.turn(sh(`echo '${needs({ a: "1" })}' > package.json`), write("package-lock.json", npmLock("1.0.0")));
    await h.send("/discard package-lock.json");
    await h.send("/apply");
    const warned = () => /package\.json.*package-lock\.json/.test(h.noticesOf("lockfile-behind"));
    assert.ok(warned());
    await h.send("/restore");
    await h.send("/apply");
    await h.until(() => !warned());
  });
});
