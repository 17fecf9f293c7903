import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { FileChange, GitSummary } from "../../src/protocol/items";
import type { ReviewIntent } from "../../src/protocol/review";
import { t } from "../../src/support/l10n";
import { Disclosure, IconButton } from "../controls/buttons";
import { dispatch, openTarget } from "../host";
import { CommitList, describeGit } from "../items/commit-list";
import { FileRow, LineCounts } from "../items/edit-card";
import { VerdictBlock, VerdictMark } from "../items/verdict";
import { chat, focusInput, scrollToEnd } from "../store";
import { Button } from "../toolkit";

function decide(intent: ReviewIntent): void {
  dispatch(intent);
  focusInput();
  if (intent.kind === "apply" && intent.andContinue) scrollToEnd();
}

interface PendingBarProps {
  files: readonly FileChange[];
  git: readonly GitSummary[];
  busy: boolean;
}

export function PendingBar({ files, git, busy }: PendingBarProps): VNode {
  const [open, setOpen] = useState(false);
  const verdict = chat.value?.verdict;
  const blocked = git.find((it) => it.blocked)?.blocked;
  const count = files.length === 1 ? t("1 file pending") : t("{0} files pending", files.length);
  return (
    <section class="box pending" aria-label={t("Pending edits")}>
      <div class="box-title">
        <Disclosure open={open} onToggle={setOpen}>
          <span class="clip">{files.length > 0 ? count : describeGit(git)}</span> <LineCounts files={files} />
        </Disclosure>
        <div class="icons end">
          {verdict && <VerdictMark verdict={verdict} />}
          {files.length > 0 && (
            <IconButton icon="diff-multiple" label={t("Review all")} onClick={() => openTarget({ kind: "diff" })} />
          )}
          <IconButton icon="trash" label={t("Discard all")} onClick={() => decide({ kind: "discard" })} />
        </div>
      </div>
      {open && (
        <div class="scroll">
          {verdict && <VerdictBlock verdict={verdict} />}
          {files.map((change) => (
            <FileRow key={change.file} change={change} compact />
          ))}
          {git.map((it) => (
            <CommitList key={it.path} git={it} />
          ))}
        </div>
      )}
      {files.length > 0 && git.length > 0 && !blocked && !open && (
        <p class="box-body muted small">+ {describeGit(git)}</p>
      )}
      {blocked ? (
        <p class="box-body muted small">{t("There is nothing to apply yet.")}</p>
      ) : (
        <div class="buttons box-body">
          <Button primary onClick={() => decide({ kind: "apply" })}>
            {t("Apply all")}
          </Button>
          {!busy && (
            <Button onClick={() => decide({ kind: "apply", andContinue: true })}>{t("Apply and continue")}</Button>
          )}
        </div>
      )}
    </section>
  );
}
