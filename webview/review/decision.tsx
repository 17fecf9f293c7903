import type { VNode } from "preact";
import type { FileChange } from "../../src/protocol/items";
import type { ReviewIntent } from "../../src/protocol/review";
import type { ChatState } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { IconButton } from "../controls/buttons";
import { Menu, MenuItem } from "../controls/menu";
import { dispatch, runCommand } from "../host";
import { focusInput, scrollToEnd } from "../store";
import { Button } from "../toolkit";

function decide(intent: ReviewIntent): void {
  dispatch(intent);
  focusInput();
  if (intent.kind === "apply" && intent.andContinue) scrollToEnd();
}

function rework(): void {
  runCommand("rework");
  focusInput();
  scrollToEnd();
}

/** Stands in the place of Apply while that cannot succeed. The files' rows say why. */
function ClashChoice({ files, busy }: { files: readonly FileChange[]; busy: boolean }): VNode {
  const canMerge = files.some(({ clash }) => clash === "mergeable");
  return (
    <>
      {canMerge && (
        <Button primary onClick={() => runCommand("merge")}>
          {t("Merge")}
        </Button>
      )}
      <Button primary={!canMerge} disabled={busy} onClick={rework}>
        {t("Let the model redo it")}
      </Button>
    </>
  );
}

/** The panel's one main button, and the other ways to decide on all that is pending. */
export function Decision({ state: { pending, git, busy, task } }: { state: ChatState }): VNode | null {
  // The edits are half done, and another process is adding to them.
  if (task?.running && !busy) return null;
  const canApply = !git.some(({ blocked }) => blocked);
  const clashing = pending.filter(({ clash }) => clash);
  const isOne = pending.length === 1 && git.length === 0;
  const created = pending.flatMap(({ file, operation }) => (["create", "folder"].includes(operation) ? file : []));
  return (
    <div class="buttons decision">
      {clashing.length > 0 ? (
        <ClashChoice files={clashing} busy={busy} />
      ) : (
        canApply && (
          <Button primary onClick={() => decide({ kind: "apply" })}>
            {isOne ? t("Apply edit") : t("Apply all")}
          </Button>
        )
      )}
      <Button onClick={() => decide({ kind: "discard" })}>{isOne ? t("Discard") : t("Discard all")}</Button>
      {canApply && clashing.length === 0 && (
        <Menu label={t("More decisions")} icon="ellipsis">
          {!busy && (
            <MenuItem
              icon="debug-continue"
              label={t("Apply and continue")}
              onChoose={() => decide({ kind: "apply", andContinue: true })}
            />
          )}
          <MenuItem icon="comment" label={t("Reject with a comment…")} onChoose={() => decide({ kind: "reject" })} />
          {created.length > 0 && created.length < pending.length && (
            <MenuItem
              icon="trash"
              label={t("Discard the new files")}
              onChoose={() => decide({ kind: "discard", files: created })}
            />
          )}
        </Menu>
      )}
    </div>
  );
}

/** Shown on the row that is pointed at or has the focus, as in Source Control. */
export function FileDecision({ file, canApply }: { file: string; canApply: boolean }): VNode {
  const on = (kind: "apply" | "discard" | "reject") => (): void => dispatch({ kind, files: [file] });
  return (
    <div class="icons on-row">
      {canApply && <IconButton icon="check" label={t("Apply this file")} onClick={on("apply")} />}
      <IconButton icon="trash" label={t("Discard this file")} onClick={on("discard")} />
      <IconButton icon="comment" label={t("Reject with a comment")} onClick={on("reject")} />
    </div>
  );
}
