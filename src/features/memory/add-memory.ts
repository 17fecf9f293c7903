import type { Services } from "../../chat/feature";
import { scopeFields, showForm } from "../../chat/forms";
import { t } from "../../support/l10n";
import { oneLine } from "../../support/text";
import type { MemoryPart } from "./memory";

type Needs = Services<"settings" | "redact" | "workspace" | "view"> & { memory: MemoryPart };

const NAME_WORDS = 4;

export function showMemoryForm(chat: Needs): void {
  const label = t("What should the model know in every chat?");
  const placeholder = t("We use pnpm, never npm.");
  showForm(chat, t("Add a memory"), {
    name: "memory",
    submit: t("Remember"),
    fields: [{ id: "text", label, type: "document", placeholder }, ...scopeFields(chat)],
  });
}

/** Saves the user's own words, under a name that replaces no other memory. */
export async function addMemory(
  { memory, settings, redact, workspace }: Needs,
  text: string,
  forAll: boolean,
): Promise<void> {
  if (!settings().memory) throw new Error(t("Memory is off. Turn on the memory setting first."));
  const content = redact(text.trim());
  if (!content) throw new Error(t("Write what is to be remembered."));
  const scope = forAll || !workspace ? "global" : "project";
  const words =
    content
      .toLowerCase()
      .normalize("NFD")
      .replace(/\p{M}/gu, "")
      .match(/[a-z\d]+/g) ?? [];
  const written = words.slice(0, NAME_WORDS).join("-").slice(0, 32).replace(/-$/, "");
  const stem = written.length < 3 || written === "memory" ? "note" : written;
  let name = stem;
  for (let count = 2; (await memory.holders(scope, name)).length > 0; count++) name = `${stem}-${count}`;
  const entry = { name, type: scope === "global" ? "user" : "project", description: oneLine(content, 150), content };
  const [folder] = memory.foldersOf(scope);
  await memory.record(folder, await folder.write(entry), entry);
}
