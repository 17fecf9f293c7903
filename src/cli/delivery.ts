// Where `run` puts its result when it is not to touch the files: on a new branch, or in a patch.
import fs from "node:fs";
import path from "node:path";
import type { Chat } from "../protocol/chat";
import { codeOf, explain } from "../support/errors";
import { t } from "../support/l10n";
import type { ChatFlags } from "./options";

/** Throws for what would fail only once the task is paid for. */
export async function checkDelivery(chat: Chat, { toBranch, patch }: ChatFlags): Promise<void> {
  if (toBranch !== undefined) await chat.query({ kind: "checkBranchName", name: toBranch });
  if (patch === undefined) return;
  const [file, folder] = [path.resolve(patch), path.dirname(path.resolve(patch))];
  const isFolder = (name: string): boolean => fs.statSync(name, { throwIfNoEntry: false })?.isDirectory() ?? false;
  if (isFolder(file)) throw new Error(t("{0} is a folder. Give --patch the name of a file.", file));
  if (!isFolder(folder)) throw new Error(t("The folder {0} does not exist.", folder));
  fs.accessSync(fs.existsSync(file) ? file : folder, fs.constants.W_OK);
}

/** Reports a failure in the chat. Returns what was written. */
export async function deliver(
  chat: Chat,
  { toBranch, patch }: ChatFlags,
): Promise<{ branch?: string; patch?: string }> {
  const { git } = chat.state();
  const blocked = git.find((it) => it.blocked)?.blocked;
  const delivered: { branch?: string; patch?: string } = {};
  try {
    if (blocked !== undefined) throw new Error(blocked);
    if (patch !== undefined) {
      const bytes = await chat.query({ kind: "patch" });
      fs.writeFileSync(patch, bytes);
      delivered.patch = patch;
      const text = bytes.length > 0 ? t("The patch is in {0}.", patch) : t("No file changed, so {0} is empty.", patch);
      chat.notice("patch-written", text);
      if (git.length > 0 && toBranch === undefined)
        chat.notice("patch-without-commits", t("A patch holds only files. For the commits, use --to-branch."));
    }
    if (toBranch !== undefined) {
      await chat.decide({ kind: "applyToBranch", name: toBranch });
      delivered.branch = toBranch;
    }
  } catch (error) {
    chat.notice(codeOf(error), explain(error));
  }
  return delivered;
}
