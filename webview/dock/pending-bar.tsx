import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { FileChange } from "../../src/protocol/items";
import type { ReviewIntent } from "../../src/protocol/review";
import { t } from "../../src/support/l10n";
import { Disclosure, IconButton } from "../controls/buttons";
import { dispatch, openTarget } from "../host";
import { Checks, ChecksMark } from "../items/checks";
import { FileRow, LineCounts } from "../items/edit-card";
import { focusInput, scrollToEnd } from "../store";
import { Button } from "../toolkit";

function decide(intent: ReviewIntent): void {
  dispatch(intent);
  focusInput();
  if (intent.kind === "apply" && intent.andContinue) scrollToEnd();
}

export function PendingBar({ files, busy }: { files: readonly FileChange[]; busy: boolean }): VNode {
  const [open, setOpen] = useState(false);
  return (
    <section class="box pending" aria-label={t("Pending edits")}>
      <div class="box-title">
        <Disclosure open={open} onToggle={setOpen}>
          <span class="clip">{files.length === 1 ? t("1 file pending") : t("{0} files pending", files.length)}</span>{" "}
          <LineCounts files={files} />
        </Disclosure>
        <div class="icons end">
          <ChecksMark />
          <IconButton icon="diff-multiple" label={t("Review all")} onClick={() => openTarget({ kind: "diff" })} />
          <IconButton icon="trash" label={t("Discard all")} onClick={() => decide({ kind: "discard" })} />
        </div>
      </div>
      {open && (
        <div class="scroll">
          {files.map((change) => (
            <FileRow key={change.file} change={change} compact />
          ))}
          <Checks />
        </div>
      )}
      <div class="buttons box-body">
        <Button primary onClick={() => decide({ kind: "apply" })}>
          {t("Apply all")}
        </Button>
        {!busy && (
          <Button onClick={() => decide({ kind: "apply", andContinue: true })}>{t("Apply and continue")}</Button>
        )}
      </div>
    </section>
  );
}
