// What a script's task made and will not deliver. Nobody is there to see a warning, so lost work is a failure.
import type { Chat } from "../protocol/chat";
import { t } from "../support/l10n";

const MAX_NAMED = 10;

const some = (paths: readonly string[]): string =>
  paths.slice(0, MAX_NAMED).join(", ") + (paths.length > MAX_NAMED ? `, … (+${paths.length - MAX_NAMED})` : "");

export async function failOnDroppedWork(chat: Chat): Promise<void> {
  const { dropped } = await chat.query({ kind: "leftOut" });
  if (dropped.length > 0) chat.notice("work-dropped", t("What commands did to these was dropped: {0}", some(dropped)));
}

/** At the end of `run`. Gives the paths for `--json`. */
export async function reportLeftOut(chat: Chat, delivered: { branch?: string; patch?: string }): Promise<string[]> {
  const { ignored, dropped } = await chat.query({ kind: "leftOut" });
  const { temporary, name, pending, git } = chat.state();
  const waiting = [...pending.map(({ path }) => path), ...(git.length > 0 ? [t("the git history")] : [])];
  if (temporary && delivered.patch === undefined && waiting.length > 0) {
    const text =
      delivered.branch === undefined
        ? t(
            "With --no-session nobody can apply the edits to {0}, so they are lost. Add --auto-apply, --to-branch or --patch, or keep the chat.",
            some(waiting),
          )
        : t("The edits to {0} are not on the branch, so they are lost. Add --patch, or keep the chat.", some(waiting));
    chat.notice("work-dropped", text);
  }
  const reopen = `reasonix-pair code --session ${JSON.stringify(name)}`;
  if (!temporary && delivered.patch === undefined && waiting.length > 0) {
    chat.notice("how-to-apply", t("To apply what is pending: {0}, then /apply.", reopen));
  }
  if (ignored.length > 0) {
    const way = temporary
      ? t("With --no-session they are gone. To get them, keep the chat, or use --no-sandbox.")
      : t("To get them: {0}, then /keep PATH and /apply.", reopen);
    chat.notice("ignored-left-out", `${t("Ignored files were left out: {0}.", some(ignored))} ${way}`);
  }
  return [...new Set([...ignored, ...dropped])].sort();
}
