import type { VNode } from "preact";
import type { FileChange } from "../../src/protocol/items";
import { t } from "../../src/support/l10n";
import { Icon } from "../controls/icon";
import { runCommand } from "../host";
import { busy, focusInput, scrollToEnd } from "../store";
import { Button } from "../toolkit";

function rework(): void {
  runCommand("rework");
  focusInput();
  scrollToEnd();
}

/** Stands in the place of Apply while that cannot succeed. */
export function ClashChoice({ files }: { files: readonly FileChange[] }): VNode | null {
  const clashing = files.filter(({ clash }) => clash);
  if (!clashing[0]) return null;
  const canMerge = clashing.some(({ clash }) => clash === "mergeable");
  return (
    <div class="box-body">
      <p class="caution small">
        <Icon name="git-merge" />
        <span>
          {clashing.length > 1 ? t("{0} edits clash with your files.", clashing.length) : clashing[0].warning}
        </span>
      </p>
      <div class="buttons">
        {canMerge && (
          <Button primary onClick={() => runCommand("merge")}>
            {t("Merge")}
          </Button>
        )}
        <Button primary={!canMerge} disabled={busy.value} onClick={rework}>
          {t("Let the model redo it")}
        </Button>
      </div>
    </div>
  );
}
