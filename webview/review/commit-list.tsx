import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { GitSummary } from "../../src/protocol/items";
import { t } from "../../src/support/l10n";
import { IconButton } from "../controls/buttons";
import { Icon } from "../controls/icon";
import { dispatch } from "../host";
import { statusLabel } from "./file-list";

const FOLDED_COMMITS = 5;

function countCommits(git: readonly GitSummary[]): number {
  return git.reduce((sum, { commits, more }) => sum + commits.length + more, 0);
}

export function describeGit(git: readonly GitSummary[]): string {
  const count = git.some(({ blocked }) => blocked) ? 0 : countCommits(git);
  return count === 0 ? t("Changes in git") : count === 1 ? t("1 commit") : t("{0} commits", count);
}

/** What git commands did to one repository: its new commits, and the rest in plain words. */
export function CommitList({ git, card }: { git: GitSummary; card?: string }): VNode {
  const { file, path, commits, effects, status, blocked } = git;
  const [open, setOpen] = useState(false);
  const shown = blocked ? [] : open ? commits : commits.slice(0, FOLDED_COMMITS);
  const hidden = blocked ? 0 : countCommits([git]) - shown.length;
  const title = describeGit([git]);
  return (
    <div class="file-row commits" role="group" aria-label={title} data-status={status}>
      <div class="file-line">
        <Icon name="source-control" />
        <span class="name clip">{title}</span>
        <span class="folder clip muted small" title={path}>
          {path}
        </span>
        {card !== undefined && <span class="muted small">{statusLabel(status)}</span>}
        {card === undefined && !blocked && (
          <IconButton
            icon="trash"
            label={t("Discard what git did, and keep the edits")}
            onClick={() => dispatch({ kind: "discard", files: [], git: true })}
          />
        )}
        {(status === "discarded" || status === "dropped") && (
          <IconButton
            icon="history"
            label={t("Bring back")}
            onClick={() => dispatch({ kind: "restore", card, file })}
          />
        )}
      </div>
      <ul class="small">
        {shown.map(({ id, subject }) => (
          <li key={id} class="file-line" title={subject}>
            <span class="commit-id muted">{id.slice(0, 7)}</span>
            <span class="clip">{subject}</span>
          </li>
        ))}
        {hidden > 0 && (
          <li>
            <button type="button" class="text-link" aria-disabled={open} onClick={() => setOpen(true)}>
              {t("{0} more", hidden)}
            </button>
          </li>
        )}
        {effects.map((effect) => (
          <li key={effect} class="muted">
            {effect}
          </li>
        ))}
      </ul>
    </div>
  );
}
