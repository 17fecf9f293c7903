import fs from "node:fs";
import path from "node:path";
import { badUsage, completions, splitWord, type SlashCommand } from "../../chat/commands/slash";
import { defineFeature, type Services } from "../../chat/feature";
import { takeForm } from "../../chat/forms";
import { commandAction } from "../../protocol/intents";
import { t } from "../../support/l10n";
import { ensureFolder } from "../../support/storage";
import { checkPath } from "../../workspace/boundary";
import { homeRoots } from "../../workspace/load-text";
import { addMemory, showMemoryForm } from "./add-memory";
import { entryCard, listCard, pinnedCard } from "./cards";
import { undoChanges } from "./changes";
import { noSuchMemory, SCOPES, type Scope } from "./folder";
import { MemoryPart, type StoredMemory } from "./memory";
import { NotesPart } from "./notes";
import { NOTES_FILE } from "./notes-reader";

type Needs = Services<"frontEnd" | "identity" | "log" | "settings" | "redact" | "workspace" | "view" | "briefing"> & {
  notes: NotesPart;
  memory: MemoryPart;
};

const USAGE =
  "[add [--global] TEXT | list | show NAME | open NAME | forget NAME | clear SCOPE confirm | undo | notes [global]]";

function isScope(word: string): word is Scope {
  return SCOPES.includes(word as Scope);
}

/** Takes `NAME`, `SCOPE/NAME` or `SCOPE NAME`. */
async function locate(chat: Needs, reference: string): Promise<[StoredMemory, ...StoredMemory[]]> {
  if (reference === "") throw new Error(t("Name a memory. /memory list shows them all."));
  const memory = chat.memory;
  const [first, rest] = splitWord(reference.replace("/", " "));
  const [scopes, asked] = isScope(first) && rest ? [[first], rest] : [memory.scopes, reference];
  const [found, ...others] = (await Promise.all(scopes.map((scope) => memory.holders(scope, asked)))).flat();
  if (!found) throw noSuchMemory(reference);
  if (others.some(({ folder }) => folder.scope !== found.folder.scope)) {
    throw new Error(t("Both scopes have that name. Say global/{0} or project/{0}.", asked));
  }
  return [found, ...others];
}

async function clear(chat: Needs, args: string): Promise<void> {
  const [scope, confirmation] = splitWord(args);
  if (!isScope(scope)) throw badUsage("memory", "clear global|project confirm");
  const memory = chat.memory;
  const held = await Promise.all(
    memory.foldersOf(scope).map(async (folder) => ({ folder, all: await folder.listed() })),
  );
  const names = held.flatMap(({ all }) => all);
  if (names.length === 0) return chat.view.notice("no-memories", t("The scope {0} has no memories.", scope));
  if (confirmation !== "confirm") {
    const text = t("This forgets every memory in the scope {0}, {1} in all.", scope, names.length);
    return chat.view.notice("forget-all", text, [commandAction(t("Forget all"), "memory", `clear ${scope} confirm`)]);
  }
  for (const { folder, all } of held) if (all.length > 0) await memory.record(folder, await folder.remove(all));
}

async function openNotes(chat: Needs, where: string): Promise<void> {
  const all = await chat.notes.followed();
  // Such a file may lie outside the workspace, where no link leads.
  const isListed = all.some(
    ({ notes, waiting, replaced }) =>
      [...notes, ...waiting].some(({ file }) => file === where) || replaced.includes(where),
  );
  if (isListed) return chat.frontEnd.open({ kind: "file", path: where });
  const pinned =
    where === ""
      ? (all[1] ?? all[0])
      : all.find(({ owner, folder }) => where === (owner === "user" ? "global" : folder));
  if (!pinned) throw badUsage("memory", "notes [global]");
  const roots = pinned.owner === "user" ? homeRoots(pinned.folder) : [pinned.folder];
  const file =
    pinned.notes.findLast(({ importedBy }) => !importedBy)?.file ??
    checkPath(roots, path.join(pinned.folder, NOTES_FILE)).file;
  ensureFolder(pinned.folder);
  if (!fs.existsSync(file)) fs.appendFileSync(file, "");
  await chat.frontEnd.open({ kind: "file", path: file });
}

async function run(chat: Needs, args: string): Promise<void> {
  const [verb, rest] = splitWord(args);
  const memory = chat.memory;
  switch (verb) {
    case "":
      return memory.cards.show(() => pinnedCard(chat));
    case "add":
      if (rest === "" && chat.frontEnd.can.redraw) return showMemoryForm(chat);
      if (rest === "") throw badUsage("memory", "add [--global] TEXT");
      return addMemory(chat, rest.replace(/^--(global|project)(\s|$)/, ""), /^--global(\s|$)/.test(rest));
    case "list":
      return memory.cards.show(() => listCard(chat));
    case "show":
      for (const entry of await locate(chat, rest)) await memory.cards.show(() => entryCard(chat, entry));
      return;
    case "open": {
      const [{ folder, name }] = await locate(chat, rest);
      return chat.frontEnd.open({ kind: "file", path: folder.fileOf(name) });
    }
    case "forget":
      return memory.remove(await locate(chat, rest));
    case "clear":
      return clear(chat, rest);
    case "undo":
      await undoChanges(chat, rest);
      return memory.cards.redraw();
    case "notes":
      return openNotes(chat, rest);
    default:
      throw badUsage("memory", USAGE);
  }
}

const memoryCommand: SlashCommand<Needs> = {
  name: "memory",
  usage: USAGE,
  description: () => t("Show and manage the notes and memory that the model is given"),
  whileBusy: true,
  complete(chat, args) {
    const { folders, scopes } = chat.memory;
    const references = folders.flatMap((folder) => folder.names().map((name) => `${folder.scope}/${name}`));
    const inserts = [
      ...["add ", "list", "show ", "open ", "forget ", "clear ", "undo", "notes", "notes global"],
      ...["show", "open", "forget"].flatMap((verb) => references.map((reference) => `${verb} ${reference}`)),
      ...scopes.map((scope) => `clear ${scope}`),
    ];
    return completions(
      args,
      inserts.map((insert) => ({ insert })),
    );
  },
  run,
};

type PartNeeds = Services<
  "frontEnd" | "identity" | "log" | "settings" | "redact" | "workspace" | "proposal" | "view" | "questions" | "briefing"
>;

export const memoryFeature = defineFeature({
  create: (chat: PartNeeds) => ({ notes: new NotesPart(chat), memory: new MemoryPart(chat) }),
  commands: [memoryCommand],
  intents: {
    submitForm: (chat, intent) =>
      takeForm(chat, "memory", intent, ({ text = "", scope }) => addMemory(chat, text, scope === "global")),
  },
});
