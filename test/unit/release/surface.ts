import fs from "node:fs";
import { buildProgram } from "../../../src/cli/program";
import { slashCommands } from "../../../src/features";
import * as library from "../../../src/index";

export const manifest = JSON.parse(fs.readFileSync("package.json", "utf8"));

export function cliCommands(parent = buildProgram(), prefix = "") {
  return parent.commands.flatMap((command) => {
    const name = `${prefix}${command.name()}`;
    return [{ name, command }, ...cliCommands(command, `${name} `)];
  });
}

/** The names that the user docs show and the product has. Hook envelopes are pinned with the hooks' own tests. */
export function documentedNames() {
  const [reference, libraryPage] = ["reference", "cli"].map((page) => fs.readFileSync(`docs/${page}.md`, "utf8"));
  const shownIn = (text) => (name) => new RegExp(`\`${name.replace(/[.?]/g, "\\$&")}[\`( ]`).test(text);
  const rowOf = (name) => libraryPage.split("\n").find((line) => line.startsWith(`| \`${name}(`)) ?? "";
  const members = (name) => Object.getOwnPropertyNames(library[name].prototype ?? {}).filter(shownIn(rowOf(name)));
  return [
    ...Object.keys(library)
      .filter(shownIn(libraryPage))
      .flatMap((name) => [`export ${name}`, ...members(name).map((member) => `export ${name}.${member}`)]),
    ...cliCommands().flatMap(({ name, command }) => [
      `cli ${name}`,
      ...command.options.map(({ flags }) => `cli ${name} ${flags}`),
    ]),
    ...slashCommands()
      .flatMap(({ name, aliases = [] }) => [name, ...aliases].map((each) => `/${each}`))
      .filter(shownIn(reference))
      .map((name) => `slash ${name}`),
    ...manifest.contributes.commands.flatMap(({ command }) =>
      command.includes(".sidebar.") ? [] : `command ${command}`,
    ),
    ...Object.keys(manifest.contributes.configuration.properties).map((id) => `setting ${id}`),
  ].sort();
}
