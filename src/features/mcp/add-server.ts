import path from "node:path";
import type { JSONPath } from "jsonc-parser";
import { badUsage } from "../../chat/commands/slash";
import type { Services } from "../../chat/feature";
import { updateConfig, type Config } from "../../support/config";
import { Failure, needsFolder } from "../../support/errors";
import { t } from "../../support/l10n";
import { realSpelling } from "../../support/project";
import { pathWithin } from "../../workspace/boundary";
import { catalogue, catalogueSpec } from "./client/catalogue";
import { parseSpec, splitWords } from "./client/spec";
import { Mcp } from "./mcp";
import type { ConfiguredServer } from "./sources";

type Needs = Services<"frontEnd" | "config" | "workspace"> & { mcp: Mcp };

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

/** Such a server would hand this project's files to the chats of every other. */
function pointsInto(root: string, text: string): boolean {
  const { spec } = parseSpec(text);
  const words = spec.transport === "stdio" ? [spec.command, ...spec.args] : [];
  return words
    .map((word) => word.replace(/^--?[\w-]+=/, ""))
    .some((word) => path.isAbsolute(word) && pathWithin(realSpelling(root), realSpelling(word)) !== undefined);
}

/** `keys` is `mcp`, or `projects`, a root and `mcp`. */
function specsAt(config: Config, [, root]: JSONPath): unknown {
  return root === undefined ? config.mcp : config.projects?.[root]?.mcp;
}

/** Adds a server to config.json, and starts it. One for all projects is in the form that Reasonix reads too. */
export async function addServer(chat: Needs, argument: string): Promise<void> {
  const { home, flags } = chat.frontEnd;
  if (flags?.noConfig) throw new Error(t("config.json is not read under --no-config. Use --mcp SPEC instead."));
  const [, chosen, wanted = ""] = /^(?:--(project|global)(?:\s+|$))?(.*)$/s.exec(argument.trim()) ?? [];
  if (wanted === "" || wanted.startsWith("-")) {
    throw badUsage("mcp", "add [--project | --global] NAME | SPEC");
  }
  const [root] = chat.workspace?.roots ?? [];
  if (chosen === "project" && root === undefined) throw needsFolder();
  const given = specFor(root, wanted);
  const { name, named } = parseSpec(given);
  const spec = named || !/^[A-Za-z_]/.test(name) ? given : `${name}=${given}`;
  const forProject = root !== undefined && (chosen ? chosen === "project" : pointsInto(root, spec));
  const { set } = chat.mcp;
  await set.reload();
  if (set.servers.some(({ config }) => config.name === name)) {
    throw new Failure("name-taken", t("Another server is named {0}. Rename one of them.", name));
  }
  const keys = forProject ? ["projects", realSpelling(root), "mcp"] : ["mcp"];
  if (Array.isArray(specsAt(chat.config(), keys))) await updateConfig(home, [...keys, -1], () => spec);
  else await updateConfig(home, keys, (config) => [specsAt(config, keys) ?? [], spec].flat());
  await set.reload();
}

export async function removeServer(chat: Needs, { name, origin, file, written }: ConfiguredServer): Promise<void> {
  if (origin !== "config") throw new Error(t("{0} comes from {1}. Remove it there.", name, file ?? "--mcp"));
  if (written.spec === undefined) await updateConfig(chat.frontEnd.home, written.keys, () => undefined);
  else await removeSpec(chat, written.keys, written.spec);
  await chat.mcp.set.reload();
}

/** By its index, which keeps the comments in the list. */
async function removeSpec(chat: Needs, keys: JSONPath, spec: string): Promise<void> {
  const specs = specsAt(chat.config(), keys);
  const index = [specs].flat().indexOf(spec);
  await updateConfig(chat.frontEnd.home, Array.isArray(specs) ? [...keys, index] : keys, (config) => {
    if ([specsAt(config, keys)].flat()[index] !== spec) throw new Error(t("config.json changed meanwhile. Try again."));
    return undefined;
  });
}
