import path from "node:path";
import type { JSONPath } from "jsonc-parser";
import { badUsage } from "../../chat/commands/slash";
import type { Services } from "../../chat/feature";
import { updateConfig, type Config } from "../../support/config";
import { Failure, needsFolder } from "../../support/errors";
import { t } from "../../support/l10n";
import { realSpelling } from "../../support/project";
import { statOf } from "../../workspace/stamp";
import { catalogue, catalogueSpec } from "./client/catalogue";
import { parseSpec, quoteWord, splitWords } from "./client/spec";
import { Mcp } from "./mcp";
import type { ConfiguredServer } from "./sources";

export type AddNeeds = Services<"frontEnd" | "config" | "workspace"> & { mcp: Mcp };

/** A catalogue name with its folder, or a spec. */
function specFor(root: string | undefined, given: string): string {
  const [name = "", ...folder] = splitWords(given);
  const named = folder.join(" ");
  const listed = catalogueSpec(
    name,
    !named ? root : /^~([\\/]|$)/.test(named) ? named : path.resolve(root ?? "", named),
  );
  if (listed && (folder.length === 0 || !catalogue().some(({ spec }) => spec === listed))) return listed;
  if (/^[\w-]+$/.test(given)) {
    throw new Failure(
      "not-found",
      t("The catalogue has no {0}. To run it as a command, type /mcp add {0}={0}.", given),
    );
  }
  return given;
}

/** A server for all projects starts in each one's folder, where a file of this one is not found by its short name. */
function withFullPaths(root: string, text: string): string {
  const { name, spec } = parseSpec(text);
  if (spec.transport !== "stdio") return text;
  const isOwnFile = (word: string): boolean =>
    /[./\\]/.test(word) && !path.isAbsolute(word) && statOf(path.join(root, word))?.isFile() === true;
  const words = [spec.command, ...spec.args];
  if (!words.some(isOwnFile)) return text;
  return `${name}=${words.map((word) => quoteWord(isOwnFile(word) ? path.join(root, word) : word)).join(" ")}`;
}

/** `keys` is `mcp`, or `projects`, a root and `mcp`. */
function specsAt(config: Config, [, root]: JSONPath): unknown {
  return root === undefined ? config.mcp : config.projects?.[root]?.mcp;
}

/** What `/mcp add` does with its argument. */
export async function addServer(chat: AddNeeds, argument: string): Promise<void> {
  const [, chosen, wanted = ""] = /^(?:--(project|global)(?:\s+|$))?(.*)$/s.exec(argument.trim()) ?? [];
  if (wanted === "" || wanted.startsWith("-")) {
    throw badUsage("mcp", "add [--project | --global] NAME | SPEC");
  }
  const [root] = chat.workspace?.roots ?? [];
  if (chosen === "project" && root === undefined) throw needsFolder();
  const given = specFor(root, wanted);
  const { name, named } = parseSpec(given);
  await saveServer(chat, named || !/^[A-Za-z_]/.test(name) ? given : `${name}=${given}`, chosen === "global");
}

/** Adds a server to config.json, and starts it. Without variables it is in the form that Reasonix reads too. */
export async function saveServer(
  chat: AddNeeds,
  given: string,
  forAll: boolean,
  variables: Record<string, string> = {},
): Promise<void> {
  const { home, flags } = chat.frontEnd;
  if (flags?.noConfig) throw new Error(t("config.json is not read under --no-config. Use --mcp SPEC instead."));
  const [root] = chat.workspace?.roots ?? [];
  const spec = forAll && root !== undefined ? withFullPaths(root, given) : given;
  const { name, spec: parsed } = parseSpec(spec);
  const { set } = chat.mcp;
  await set.reload();
  if (set.servers.some(({ config }) => config.name === name)) {
    throw new Failure("name-taken", t("Another server is named {0}. Rename one of them.", name));
  }
  const owner = forAll || root === undefined ? [] : ["projects", realSpelling(root)];
  const keys = [...owner, "mcp"];
  if (Object.keys(variables).length > 0) {
    const entry =
      parsed.transport === "stdio"
        ? { command: parsed.command, args: parsed.args, env: variables }
        : { url: parsed.url, headers: variables };
    await updateConfig(home, [...owner, "mcpServers", name], () => entry);
  } else if (Array.isArray(specsAt(chat.config(), keys))) await updateConfig(home, [...keys, -1], () => spec);
  else await updateConfig(home, keys, (config) => [specsAt(config, keys) ?? [], spec].flat());
  await set.reload();
}

export async function removeServer(chat: AddNeeds, { name, origin, file, written }: ConfiguredServer): Promise<void> {
  if (origin !== "config") throw new Error(t("{0} comes from {1}. Remove it there.", name, file ?? "--mcp"));
  if (written.spec === undefined) await updateConfig(chat.frontEnd.home, written.keys, () => undefined);
  else await removeSpec(chat, written.keys, written.spec);
  await chat.mcp.set.reload();
}

/** By its index, which keeps the comments in the list. */
async function removeSpec(chat: AddNeeds, keys: JSONPath, spec: string): Promise<void> {
  const specs = specsAt(chat.config(), keys);
  const index = [specs].flat().indexOf(spec);
  await updateConfig(chat.frontEnd.home, Array.isArray(specs) ? [...keys, index] : keys, (config) => {
    if ([specsAt(config, keys)].flat()[index] !== spec) throw new Error(t("config.json changed meanwhile. Try again."));
    return undefined;
  });
}
