import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { slashCommandId } from "../../../src/editor/ids";
import { manifestFiles } from "../../../src/editor/manifest/files";
import { slashCommands } from "../../../src/features";
import { DEFAULT_SETTINGS } from "../../../src/protocol/settings";

const root = path.resolve(__dirname, "../../..");
const read = (file: string) => fs.readFileSync(path.join(root, file), "utf8");
const manifest = JSON.parse(read("package.json"));
const english = JSON.parse(read("package.nls.json"));
const chinese = JSON.parse(read("package.nls.zh-cn.json"));
const { commands, menus, keybindings, configuration, walkthroughs, jsonValidation } = manifest.contributes;
const properties = Object.entries<{ default: unknown; scope: string }>(configuration.properties);
const ids: string[] = commands.map((entry) => entry.command);

describe("the manifest", () => {
  it("is what the tables generate", () => {
    for (const [file, text] of Object.entries(manifestFiles(root))) {
      assert.ok(read(file) === text, `${file} is out of date: run npm run manifest`);
    }
  });

  it("has every text in English and in Chinese", () => {
    const used = [...read("package.json").matchAll(/"%([\w.-]+)%"/g)].map((match) => match[1]);
    assert.deepEqual(Object.keys(english).sort(), used.sort());
    const untranslated = used.filter((key) => !/\p{Script=Han}/u.test(chinese[key] ?? ""));
    assert.deepEqual(untranslated, []);
  });

  it("puts every slash command of the editor in the palette, under its own name", () => {
    const hidden = menus.commandPalette.filter((entry) => entry.when === "false").map((entry) => entry.command);
    for (const { name } of slashCommands()) {
      const entry = commands.find(({ command }) => command === slashCommandId(name));
      assert.ok(english[entry.title.slice(1, -1)].startsWith(`/${name}: `), name);
      assert.ok(!hidden.includes(entry.command), name);
    }
    for (const id of ["plan", "commit", "applyPlan"]) assert.ok(ids.includes(`reasonixPair.${id}`), id);
  });

  it("names each command once, and refers to no other", () => {
    assert.deepEqual([...new Set(ids)], ids);
    const linked = [...read("package.nls.json").matchAll(/command:(reasonixPair[\w.]+)/g)].map((match) => match[1]);
    const bound = [...Object.values<{ command: string }[]>(menus).flat(), ...keybindings].map((entry) => entry.command);
    const behindSidebar = ids.filter((id) => id.includes(".sidebar.")).map((id) => id.replace(".sidebar.", "."));
    assert.deepEqual(
      [...linked, ...bound, ...behindSidebar].filter((id) => !ids.includes(id)),
      [],
    );
  });

  it("has each setting with the engine's default", () => {
    const defaults = properties.map(([id, { default: value }]) => [id.replace("reasonixPair.", ""), value]);
    assert.deepEqual(Object.fromEntries(defaults), DEFAULT_SETTINGS);
  });

  it("lets a workspace set only how the model thinks, its checks, and a narrower folder to write in", () => {
    const open = properties
      .filter(([, { scope }]) => scope !== "application" && scope !== "machine")
      .map(([id]) => id.replace("reasonixPair.", ""));
    assert.deepEqual(open, [
      "model",
      "effort",
      "nativeThinking",
      "enableThinking",
      "thinkBlocks",
      "harvest",
      "writableFolder",
      "checks",
      "checkTimeoutSeconds",
    ]);
  });

  it("uses no proposed API, and activates only once start-up has finished", () => {
    assert.equal(manifest.enabledApiProposals, undefined);
    assert.deepEqual(
      manifest.activationEvents.filter((event) => /^(\*|onStartupFinished|workspaceContains)/.test(event)),
      ["onStartupFinished"],
    );
  });

  it("names only pictures and schemas that exist", () => {
    const files = [
      manifest.icon,
      manifest.contributes.viewsContainers.activitybar[0].icon,
      ...walkthroughs[0].steps.map((step) => step.media.svg),
      ...jsonValidation.map((entry) => entry.url),
    ];
    assert.deepEqual(
      files.filter((file) => !fs.existsSync(path.join(root, file))),
      [],
    );
  });
});
