// One line for what a turn changed. What is pending is decided in the review; what was applied is undone here.
import { useComputed } from "@preact/signals";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { EditsItem } from "../../src/protocol/items";
import { t } from "../../src/support/l10n";
import { Disclosure, IconButton } from "../controls/buttons";
import { Icon } from "../controls/icon";
import { dispatch, openTarget } from "../host";
import { cardFiles, stands, type CardFile } from "../model/card-files";
import { splitPath } from "../model/format";
import { CommitList, describeGit } from "../review/commit-list";
import { FileList, filesLabel, LineCounts, statusLabel } from "../review/file-list";
import { hasPending, showReview } from "../review/review-box";
import { VerdictBlock } from "../review/verdict";
import { chat } from "../store";

const isGone = (status: CardFile["status"]): boolean => status === "discarded" || status === "dropped";

function Outcome({ change: { file, status, branch, partly }, card }: { change: CardFile; card: string }): VNode {
  const words = [branch ? t("On {0}", branch) : statusLabel(status), ...partly.map(statusLabel)];
  return (
    <>
      <span class="outcome muted small clip" title={words.join(", ")}>
        {partly.length > 0 ? t("{0} in part", words[0] ?? "") : words[0]}
      </span>
      {[status, ...partly].some(isGone) && (
        <IconButton icon="history" label={t("Bring back")} onClick={() => dispatch({ kind: "restore", card, file })} />
      )}
    </>
  );
}

function CardButton({ icon, label, onClick }: { icon: string; label: string; onClick(): void }): VNode {
  return (
    <button type="button" class="quiet" onClick={onClick}>
      <Icon name={icon} />
      {label}
    </button>
  );
}

export function EditCard({ item: { files: rows, card, git = [] } }: { item: EditsItem }): VNode | null {
  const [open, setOpen] = useState(false);
  // While anything is pending, the verdict stands beside the button that applies it.
  const verdict = useComputed(() => {
    const state = chat.value;
    return state?.verdict?.card === card && !hasPending(state) ? state.verdict : undefined;
  }).value;
  if (rows.length + git.length === 0) return null;
  const files = cardFiles(rows);
  const [status = "pending", ...others] = new Set([...files, ...git].map((it) => it.status));
  const has = (wanted: CardFile["status"]): boolean => [...rows, ...git].some((it) => it.status === wanted);
  const [first, ...more] = files;
  const subject = !first ? describeGit(git) : more.length > 0 ? filesLabel(files.length) : splitPath(first.path).name;
  const branch = files.find((it) => it.branch)?.branch;
  const verb = status === "pending" ? t("Proposed") : branch ? t("On {0}", branch) : statusLabel(status);
  const outcome = others.length > 0 ? t("Changed") : verb;
  const pending = rows.flatMap((it) => (it.status === "pending" ? it.file : []));
  const undo = (
    <CardButton icon="discard" label={t("Undo")} onClick={() => dispatch({ kind: "undo", scope: { card } })} />
  );
  const redo = <CardButton icon="redo" label={t("Redo")} onClick={() => dispatch({ kind: "redo", card })} />;
  return (
    <div class="box edit-card" data-status={others.length > 0 ? "mixed" : status}>
      <div class="box-title">
        <Disclosure leading open={open} title={`${outcome} ${subject}`} onToggle={setOpen}>
          <span class="outcome muted clip">{outcome}</span>{" "}
          <span class="one-line">
            <span class="clip">{subject}</span> <LineCounts files={rows.filter(stands)} />
          </span>
        </Disclosure>
        {has("pending") ? (
          <CardButton icon="arrow-down" label={t("Review")} onClick={showReview} />
        ) : has("applied") ? (
          undo
        ) : has("undone") ? (
          redo
        ) : (
          [...rows, ...git].some((it) => isGone(it.status)) && (
            <IconButton
              icon="history"
              label={t("Bring all back")}
              onClick={() => dispatch({ kind: "restore", card })}
            />
          )
        )}
      </div>
      {open && (
        <>
          <div class="scroll changes">
            <FileList files={files} card={card} end={(change) => <Outcome change={change} card={card} />} />
            {git.map((it, index) => (
              <CommitList key={index} git={it} card={card} />
            ))}
          </div>
          <div class="card-buttons">
            {rows.some((it) => it.status === "applied") && (
              <CardButton
                icon="diff-multiple"
                label={t("Review the applied edits")}
                onClick={() => openTarget({ kind: "applied", card })}
              />
            )}
            {has("pending") && has("applied") && undo}
            {has("undone") && (has("pending") || has("applied")) && redo}
            {pending.length > 0 && (
              <CardButton
                icon="trash"
                label={t("Discard this turn's edits")}
                onClick={() => dispatch({ kind: "discard", files: pending, card })}
              />
            )}
          </div>
        </>
      )}
      {verdict && <VerdictBlock verdict={verdict} />}
    </div>
  );
}
