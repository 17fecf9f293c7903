import type { VNode } from "preact";
import type { IgnoredRow } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { Icon } from "../controls/icon";
import { dispatch } from "../host";
import { splitPath } from "../model/format";
import { busy } from "../store";

/** What commands wrote under ignored names. Apply leaves each out, unless it is kept. */
export function IgnoredFiles({ rows, named }: { rows: readonly IgnoredRow[]; named: boolean }): VNode | null {
  if (rows.length === 0) return null;
  return (
    <div class="file-row ignored" role="group" aria-label={t("Ignored files")}>
      {named && <p class="muted small">{t("Ignored, and left out unless kept")}</p>}
      {rows.map((row) => (
        <IgnoredLine key={row.path} {...row} />
      ))}
    </div>
  );
}

function IgnoredLine({ path, operation, files }: IgnoredRow): VNode {
  const { name, folder } = splitPath(path);
  const words = { create: t("new"), edit: t("changed"), delete: t("deleted") };
  const facts = [files > 1 && t("{0} files", files), words[operation], folder].filter(Boolean).join(" · ");
  // Beside a deletion, "Keep" would seem to promise the opposite of what it does.
  const label = operation === "delete" ? t("Delete too") : t("Keep");
  return (
    <div class="file-line" title={path}>
      <Icon name={path.endsWith("/") ? "folder" : "file"} />
      <span class="clip">{name}</span>
      <span class="folder clip muted small">{facts}</span>
      {!busy.value && (
        <button
          type="button"
          class="text-link small"
          aria-label={`${label} ${path}`}
          title={t("Add {0} to the pending edits", path)}
          onClick={() => dispatch({ kind: "keep", path })}
        >
          {label}
        </button>
      )}
    </div>
  );
}
