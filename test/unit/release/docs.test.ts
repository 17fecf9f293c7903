import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { format } from "oxfmt";
import { slashCommands } from "../../../src/features";
import { markdownTable } from "../../../src/support/text";
import { builtPackage, scratchCli } from "../../support/cli";
import { cliCommands, manifest } from "./surface";

const read = (file) => fs.readFileSync(file, "utf8");
const english = JSON.parse(read("package.nls.json"));
const label = (text) => english[text.replaceAll("%", "")] ?? text;
const cell = (text) =>
  text
    .replaceAll("|", "\\|")
    .replace(/`#reasonixPair\.(\w+)#`/g, "`$1`")
    .replace(/\s+/g, " ");
const code = (text) => `\`${text}\``;
const table = (header, rows) =>
  markdownTable(
    header,
    rows.map((row) => row.map(cell)),
  );
const pages = ["README.md", "README.zh-CN.md", ...fs.readdirSync("docs").map((name) => `docs/${name}`)];
const sources = () =>
  ["src", "webview"]
    .flatMap((folder) =>
      fs
        .readdirSync(folder, { recursive: true })
        .filter((name) => /\.tsx?$/.test(name))
        .map((name) => read(path.join(folder, name))),
    )
    .join("\n");

function tables() {
  const slash = slashCommands();
  const keyOf = (id) =>
    manifest.contributes.keybindings
      .filter(({ command }) => command === id)
      .map(({ key, mac }) => `${code(key)} (macOS ${code(mac)})`)
      .join();
  const own = manifest.contributes.commands.filter(
    ({ command, title }) => !label(title).startsWith("/") && !command.includes(".sidebar."),
  );
  const cli = cliCommands();
  const shared = cli[0].command.options;
  const usage = ({ name, command }) => {
    const args = command.registeredArguments.map((argument) =>
      argument.required ? argument.name().toUpperCase() : `[${argument.name().toUpperCase()}]`,
    );
    const flags = command.options.filter((option) => !shared.some(({ flags }) => flags === option.flags));
    return [name, ...args, ...flags.map((option) => `[${option.flags}]`)].join(" ");
  };
  return {
    slash: table(
      ["Command", "What it does"],
      slash.map((it) => [
        [`${it.name} ${it.usage ?? ""}`.trim(), ...(it.aliases ?? [])].map((name) => code(`/${name}`)).join(", "),
        it.description(),
      ]),
    ),
    editor: table(
      ["Id after `reasonixPair.`", "Title", "Key"],
      own.map(({ command, title }) => [code(command.replace("reasonixPair.", "")), label(title), keyOf(command)]),
    ),
    settings: table(
      ["Setting", "Default", "Meaning"],
      Object.entries(manifest.contributes.configuration.properties).map(([id, it]) => [
        code(id.replace("reasonixPair.", "")),
        code(JSON.stringify(it.default)),
        label(it.markdownDescription),
      ]),
    ),
    subcommands: table(
      ["Subcommand", "What it does"],
      cli.map((entry) => [code(usage(entry)), entry.command.description()]),
    ),
    flags: table(
      ["Flag", "Meaning"],
      shared.map(({ flags, description }) => [code(flags), description]),
    ),
  };
}

describe("the docs", () => {
  it("list the commands, settings and flags as the code has them", async () => {
    const file = "docs/reference.md";
    let text = read(file);
    for (const [name, markdown] of Object.entries(tables())) {
      const marked = new RegExp(`(<!-- ${name} -->)[^]*?(<!-- end -->)`);
      assert.match(text, marked);
      text = text.replace(marked, (_all, start, end) => `${start}\n\n${markdown}\n\n${end}`);
    }
    text = (await format(file, text, JSON.parse(read(".oxfmtrc.json")))).code;
    if (process.env.UPDATE_FIXTURES) fs.writeFileSync(file, text);
    assert.equal(read(file), text, "Run the tests with UPDATE_FIXTURES=1.");
  });

  it("name every variable that the code reads, and every file that it stores", () => {
    const source = sources();
    const variables = [...source.matchAll(/env\.((?:DEEPSEEK|REASONIX)_\w+)/g)];
    const files = [...source.matchAll(/ownPath\([\w.]+, "([^"]+)"/g)];
    assert.ok(variables.length > 0 && files.length > 0);
    assert.deepEqual(
      [...variables, ...files].map(([, name]) => name).filter((name) => !read("docs/reference.md").includes(name)),
      [],
    );
  });

  it("name only test files that exist", () => {
    const named = [...pages, "test/README.md"].flatMap((page) => read(page).match(/\btest\/[\w/-]+\.test\.ts/g) ?? []);
    assert.deepEqual(
      named.filter((file) => !fs.existsSync(file)),
      [],
    );
  });

  it("link only to what exists, and the README to every page", () => {
    const anchorsOf = (file) =>
      [...read(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
        title
          .toLowerCase()
          .replace(/[^\p{L}\d -]/gu, "")
          .replaceAll(" ", "-"),
      );
    for (const page of [...pages, "test/README.md", "benchmarks/README.md"]) {
      const text = read(page).replace(/`[^`\n]*`/g, "");
      for (const [, name, anchor] of text.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)/g)) {
        const target = name ? path.join(path.dirname(page), name) : page;
        assert.ok(
          fs.existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)),
          `${page}: ${name}#${anchor}`,
        );
      }
    }
    for (const readme of pages.slice(0, 2))
      assert.deepEqual(
        pages.slice(2).filter((page) => !read(readme).includes(page)),
        [],
      );
  });

  for (const readme of pages.slice(0, 2)) {
    it(`${readme}'s example runs as written, and as CommonJS`, async function () {
      this.timeout(60_000);
      const example = /```js\n([^]*?)```/.exec(read(readme))[1];
      const [, names, body] = /^import (\{[^}]*\}) from "reasonix-pair";([^]*)/.exec(example);
      const files = {
        "example.mjs": example,
        "example.cjs": `const ${names} = require("reasonix-pair");\n(async () => {${body}})();`,
      };
      const script = ({ lastText }) =>
        lastText === "42" ? "It is 42." : { calls: [{ name: "add", args: { a: 17, b: 25 } }] };
      const project = await scratchCli({ files, script });
      fs.cpSync(builtPackage(), path.join(project.root, "node_modules/reasonix-pair"), { recursive: true });
      for (const file of Object.keys(files)) {
        const { stdout, stderr } = await project.spawnIn(process.execPath, [file]).ended;
        assert.match(stdout, /It is 42\..*turns: 2/s, stderr);
      }
    });
  }
});
