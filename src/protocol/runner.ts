import { t } from "../support/l10n";
import type { ShellState } from "./state";

type RunnerState = NonNullable<ShellState["runner"]>;

/** For the line under the input. */
export function nameOfRunner({ kind, isCopy, copied }: RunnerState): string {
  if (copied !== undefined) return t("Copying {0}%", copied);
  return { sandbox: isCopy ? t("Sandboxed copy") : t("Sandbox"), copy: t("Unconfined copy"), direct: t("Real files") }[
    kind
  ];
}

/** In plain words, and the same in every front end. */
export function describeRunner({ kind, isCopy, problem = "" }: RunnerState): string {
  return {
    sandbox: isCopy
      ? t("Commands run in a sandbox, on a copy with the pending edits. Your files stay as they are until you apply.")
      : t("Commands run in a sandbox, on the pending edits. Your files stay as they are until you apply."),
    copy: t("Commands run on a copy with the pending edits, but nothing confines them. {0}", problem),
    direct: t(
      "Commands run on your real files. They ask first, unless they only read or you always allow them. {0}",
      problem,
    ),
  }[kind].trim();
}
