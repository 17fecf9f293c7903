import type { Services } from "../../chat/feature";
import { formatCount } from "../../cost/format";
import { estimateTokens } from "../../deepseek/tokens";
import { commandAction, type Action } from "../../protocol/intents";
import type { CardItem, Row } from "../../protocol/items";
import { t } from "../../support/l10n";
import { escapeMarkdown, fenced, oneLine } from "../../support/text";
import { orReport } from "../../workspace/load-text";
import { MemoryPart, type StoredMemory } from "./memory";
import { NotesPart, whenGiven, type FollowedNotes } from "./notes";
import { NOTES_FILE } from "./notes-reader";

type Needs = Services<"settings" | "workspace"> & { notes: NotesPart; memory: MemoryPart };

const PREVIEW_LENGTH = 120;

const addAction = (): Action => commandAction(t("Add a memory"), "memory", "add");

function entryActions(reference: string, hasFile = true): Action[] {
  const forget = commandAction(t("Forget"), "memory", `forget ${reference}`);
  return hasFile ? [commandAction(t("Open"), "memory", `open ${reference}`), forget] : [forget];
}

function notesRows(chat: Needs, { owner, folder, notes, waiting, replaced }: FollowedNotes): Row[] {
  const row = (file: string, detail: string): Row => ({
    label: chat.notes.shown(file),
    detail,
    actions: [commandAction(t("Open"), "memory", `notes ${file}`)],
  });
  if (notes.length + waiting.length > 0 || owner === "folder" || owner === "rule") {
    return [
      ...notes.map(({ file, text }) =>
        row(file, t("About {0} tokens: {1}", formatCount(estimateTokens(text)), oneLine(text, PREVIEW_LENGTH))),
      ),
      ...waiting.map((rule) => row(rule.file, whenGiven(rule))),
      ...replaced.map((file) => row(file, t("not read, since there is a {0}", NOTES_FILE))),
    ];
  }
  const project = folder === chat.workspace?.roots[0] ? "notes" : `notes ${folder}`;
  return [
    {
      label: owner === "user" ? `~/.reasonix/${NOTES_FILE}` : NOTES_FILE,
      detail: owner === "user" ? t("No notes for all projects yet.") : t("No notes for this project yet."),
      actions: [commandAction(t("Create"), "memory", owner === "user" ? "notes global" : project)],
    },
  ];
}

async function entryRows(chat: Needs): Promise<Row[]> {
  const { folders, report } = chat.memory;
  const rows: Row[] = [];
  for (const folder of folders) {
    const files = new Set(folder.names());
    for (const name of await folder.listed()) {
      const memory = await orReport(report, () => folder.read(name, report));
      const label = `${folder.scope}/${name}`;
      const detail = files.has(name) ? memory?.description : t("Its file is gone, but the index still lists it.");
      rows.push({ label, detail, actions: entryActions(label, files.has(name)) });
    }
  }
  return rows;
}

export async function pinnedCard(chat: Needs): Promise<CardItem> {
  const title = t("Pinned notes and memory");
  if (!chat.settings().memory) {
    const markdown = t("Memory is off, by `REASONIX_MEMORY` or the `memory` setting, so nothing is pinned.");
    return { kind: "card", title, markdown };
  }
  const memory = chat.memory;
  const notes = (await chat.notes.followed()).flatMap((followed) => notesRows(chat, followed));
  const indexes: string[] = [];
  for (const scope of memory.scopes) {
    const lines = await memory.pinnedLines(scope);
    if (lines.length > 0) indexes.push(`**${scope}/MEMORY.md**`, fenced(lines.join("\n")));
  }
  return {
    kind: "card",
    title,
    markdown: indexes.join("\n\n") || t("No memories yet. Add one, or ask the model to remember something."),
    rows: notes,
    actions: [addAction(), ...(indexes.length > 0 ? [commandAction(t("Manage memories"), "memory", "list")] : [])],
  };
}

export async function listCard(chat: Needs): Promise<CardItem> {
  const rows = await entryRows(chat);
  const markdown = rows.length > 0 ? undefined : t("No memories yet. Add one, or ask the model to remember something.");
  return { kind: "card", title: t("Memories"), markdown, rows, actions: [addAction()] };
}

export async function entryCard(chat: Needs, { folder, name }: StoredMemory): Promise<CardItem> {
  const memory = await folder.read(name, chat.memory.report);
  const reference = `${folder.scope}/${name}`;
  if (!memory)
    return { kind: "card", title: reference, markdown: escapeMarkdown(t("There is no memory named {0}.", name)) };
  return {
    kind: "card",
    title: memory.type ? `${reference} (${memory.type})` : reference,
    markdown: fenced(`${memory.description}\n\n${memory.content}`),
    actions: entryActions(reference),
  };
}
