import type { VNode } from "preact";
import type { Intent, Target } from "../../src/protocol/intents";
import type { EditsItem, FileChange } from "../../src/protocol/items";
import { t } from "../../src/support/l10n";
import { IconButton } from "../controls/buttons";
import { Icon } from "../controls/icon";
import { dispatch, openTarget } from "../host";
import { splitPath } from "../model/format";
import { chat, transcript } from "../store";
import { Button } from "../toolkit";
import { CommitList } from "./commit-list";
import { IgnoredFiles } from "./ignored-files";
import { VerdictBlock } from "./verdict";

export function EditCard({ item: { id, files, card, git = [] } }: { item: EditsItem & { id: string } }): VNode | null {
  const verdict = chat.value?.verdict;
  const isLast = transcript.lastCard.value === id;
  const ignored = (isLast && chat.value?.shell.ignored) || [];
  if (files.length + git.length + ignored.length === 0) return null;
  const count = new Set(files.map(({ file }) => file)).size;
  const having = (...statuses: FileChange["status"][]): FileChange[] =>
    files.filter(({ status }) => statuses.includes(status));
  const has = (status: FileChange["status"]): boolean => [...files, ...git].some((it) => it.status === status);
  const title =
    count === 0 ? t("No file differs") : count === 1 ? t("Changes to 1 file") : t("Changes to {0} files", count);
  const button = (intent: Intent, icon: string, label: string, title: string): VNode => (
    <button type="button" class="quiet" title={title} onClick={() => dispatch(intent)}>
      <Icon name={icon} />
      {label}
    </button>
  );
  const created = files.filter(({ operation }) => operation === "create" || operation === "folder");
  const apart = created.length < files.length ? created : [];
  const scratch = apart.filter(({ status }) => status === "pending").map(({ file }) => file);
  const rows = (changes: FileChange[]): VNode[] =>
    changes.map((change) => (
      <FileRow key={`${change.status} ${change.file}`} change={change} card={card} compact={count > 2} />
    ));
  return (
    <div class="box edit-card">
      <div class="box-title">
        <span class="clip muted">{files.length + git.length === 0 ? t("Nothing to apply yet") : title}</span>
        {files.length > 1 && <LineCounts files={having("pending", "applied")} />}
        <div class="icons end">
          {having("applied").length > 1 && (
            <IconButton
              icon="diff-multiple"
              label={t("Review the applied edits")}
              onClick={() => openTarget({ kind: "applied", card })}
            />
          )}
          {has("applied") &&
            button({ kind: "undo", scope: { card } }, "discard", t("Undo"), t("Take back these edits"))}
          {has("undone") && button({ kind: "redo", card }, "redo", t("Redo"), t("Apply these edits again"))}
        </div>
      </div>
      {verdict?.card === card && <VerdictBlock verdict={verdict} />}
      {rows(files.filter((change) => !apart.includes(change)))}
      {apart.length > 0 && (
        <div class="file-row file-line muted small">
          <span class="folder clip">{t("New files")}</span>
          {scratch.length > 1 && (
            <button type="button" class="text-link" onClick={() => dispatch({ kind: "discard", files: scratch })}>
              {t("Discard the new files")}
            </button>
          )}
        </div>
      )}
      {rows(apart)}
      {git.map((it, index) => (
        <CommitList key={index} git={it} card={card} />
      ))}
      <IgnoredFiles rows={ignored} />
    </div>
  );
}

const ICONS = { edit: "file", create: "new-file", delete: "diff-removed", move: "arrow-right", folder: "new-folder" };

export function LineCounts({ files }: { files: readonly FileChange[] }): VNode {
  const added = files.reduce((sum, file) => sum + file.added, 0);
  const removed = files.reduce((sum, file) => sum + file.removed, 0);
  return (
    <span class="counts small">
      {added > 0 && <span class="added">+{added}</span>} {removed > 0 && <span class="removed">−{removed}</span>}
    </span>
  );
}

function describeOperation({ operation, movedFrom = "" }: FileChange): string | undefined {
  const words = { create: t("new"), delete: t("deleted"), move: t("from {0}", movedFrom), folder: t("new folder") };
  return operation === "edit" ? undefined : words[operation];
}

/** A file that is no longer changed opens as itself, where it is still there. */
function targetOf({ file, operation, status }: FileChange, card: string | undefined): Target | undefined {
  if (operation === "folder") return undefined;
  if (status === "pending") return { kind: "diff", file };
  if (status === "applied") return { kind: "applied", card, file };
  return operation === "edit" || operation === "delete" ? { kind: "file", path: file } : undefined;
}

function Decision({ file, card, compact }: { file: string; card?: string; compact: boolean }): VNode {
  const apply = (): void => dispatch({ kind: "apply", files: [file], card });
  const canApply = !chat.value?.git.some(({ blocked }) => blocked);
  const discard = (): void => dispatch({ kind: "discard", files: [file], card });
  const reject = (
    <IconButton
      icon="comment"
      label={t("Reject with a comment")}
      onClick={() => dispatch({ kind: "reject", files: [file], card })}
    />
  );
  return compact ? (
    <div class="icons">
      {canApply && <IconButton icon="check" label={t("Apply edit")} onClick={apply} />}
      <IconButton icon="trash" label={t("Discard")} onClick={discard} />
      {reject}
    </div>
  ) : (
    <div class="buttons">
      {canApply && (
        <Button primary onClick={apply}>
          {t("Apply edit")}
        </Button>
      )}
      <Button onClick={discard}>{t("Discard")}</Button>
      {reject}
    </div>
  );
}

interface FileRowProps {
  change: FileChange;
  card?: string;
  /** Keeps a long list to one line a file. */
  compact: boolean;
}

export function FileRow({ change, card, compact }: FileRowProps): VNode {
  const { file, path, operation, status, warning } = change;
  const { name, folder } = splitPath(path);
  const pending = status === "pending";
  const target = targetOf(change, card);
  const outcomes = {
    applied: t("Applied"),
    discarded: t("Discarded"),
    undone: t("Undone"),
    dropped: t("Dropped"),
    reverted: t("Reverted"),
  };
  const facts = [describeOperation(change), change.detail, folder].filter(Boolean).join(" · ");
  const label = pending
    ? t("Open diff of {0}", path)
    : status === "applied"
      ? t("Review the applied edit to {0}", path)
      : t("Open {0}", path);
  return (
    <div class="file-row" role="group" aria-label={path} data-status={status}>
      <div class="file-line">
        <button
          type="button"
          class="file"
          aria-label={label}
          title={target ? label : path}
          disabled={!target}
          onClick={() => target && openTarget(target)}
        >
          <Icon name={ICONS[operation]} />
          <span class="name clip">{name}</span>
        </button>
        <span class="folder clip muted small" title={facts}>
          {facts}
        </span>
        <LineCounts files={[change]} />
        {pending && compact && <Decision file={file} card={card} compact />}
        {!pending && (
          <span class="muted small clip">{change.branch ? t("On {0}", change.branch) : outcomes[status]}</span>
        )}
        {(status === "discarded" || status === "dropped") && (
          <IconButton
            icon="history"
            label={t("Bring back")}
            onClick={() => dispatch({ kind: "restore", card, file })}
          />
        )}
      </div>
      {pending && !compact && <Decision file={file} card={card} compact={false} />}
      {warning && (
        <p class="caution small">
          <Icon name="warning" label={t("Warning")} />
          <span>{warning}</span>
        </p>
      )}
    </div>
  );
}
