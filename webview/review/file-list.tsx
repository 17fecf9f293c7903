import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Target } from "../../src/protocol/intents";
import type { FileChange } from "../../src/protocol/items";
import { t } from "../../src/support/l10n";
import { Caution } from "../controls/caution";
import { Icon } from "../controls/icon";
import { consume } from "../controls/keys";
import { openTarget } from "../host";
import { splitPath } from "../model/format";

const PAGE = 250;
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

export function filesLabel(count: number): string {
  return count === 1 ? t("1 file") : t("{0} files", count);
}

export function statusLabel(status: FileChange["status"]): string {
  return {
    pending: t("Pending"),
    applied: t("Applied"),
    discarded: t("Discarded"),
    undone: t("Undone"),
    dropped: t("Dropped"),
    reverted: t("Reverted"),
  }[status];
}

function describeOperation({ operation, movedFrom = "" }: FileChange): string | undefined {
  const words = { create: t("new"), delete: t("deleted"), move: t("from {0}", movedFrom), folder: t("new folder") };
  return operation === "edit" ? undefined : words[operation];
}

/** A file that is no longer changed opens as itself, where it is still there. */
function linkOf({ file, path, operation, status }: FileChange, card?: string): [label: string, target?: Target] {
  if (operation === "folder") return [path];
  if (status === "pending") return [t("Open diff of {0}", path), { kind: "diff", file }];
  if (status === "applied") return [t("Review the applied edit to {0}", path), { kind: "applied", card, file }];
  return operation === "edit" || operation === "delete" ? [t("Open {0}", path), { kind: "file", path: file }] : [path];
}

interface FileListProps<File> {
  files: readonly File[];
  card?: string;
  /** What stands at the end of a row. */
  end(file: File): ComponentChildren;
}

/** One line a file. Tab stops at one row however many there are, and the arrows, Home and End go to the others. */
export function FileList<File extends FileChange>({ files, card, end }: FileListProps<File>): VNode {
  const [limit, setLimit] = useState(PAGE);
  const [focused, setFocused] = useState(0);
  const shown = files.slice(0, limit);
  const current = Math.min(focused, shown.length - 1);
  const onKeyDown = (event: KeyboardEvent & { currentTarget: HTMLElement }): void => {
    const next = { ArrowUp: current - 1, ArrowDown: current + 1, Home: 0, End: shown.length - 1 }[event.key];
    if (next === undefined) return;
    consume(event);
    event.currentTarget.querySelectorAll<HTMLElement>(".file")[next]?.focus();
  };
  return (
    <div onKeyDown={onKeyDown}>
      {shown.map((change, index) => {
        const { name, folder } = splitPath(change.path);
        const [label, target] = linkOf(change, card);
        // A new file has its icon, so its folder gets the little room that there is.
        const how = [describeOperation(change), change.detail];
        const facts = (change.operation === "create" ? [folder, ...how] : [...how, folder]).filter(Boolean).join(" · ");
        return (
          <div
            key={change.file}
            class="file-row"
            role="group"
            aria-label={change.path}
            data-status={change.status}
            onFocusIn={() => setFocused(index)}
          >
            <div class="file-line">
              <button
                type="button"
                class="file"
                aria-label={label}
                aria-disabled={!target}
                title={[label, facts].filter(Boolean).join("\n")}
                tabIndex={index === current ? 0 : -1}
                onClick={() => target && openTarget(target)}
              >
                <Icon name={ICONS[change.operation]} />
                <span class="name clip">{name}</span>
              </button>
              <span class="folder clip muted small">{facts}</span>
              <LineCounts files={[change]} />
              {end(change)}
            </div>
            {change.warning && <Caution text={change.warning} small />}
          </div>
        );
      })}
      {files.length > limit && (
        <button type="button" class="file-row text-link small" onClick={() => setLimit(limit + PAGE)}>
          {t("{0} more", files.length - limit)}
        </button>
      )}
    </div>
  );
}
