import type { VNode } from "preact";
import type { IgnoredRow } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { Icon } from "../controls/icon";
import { dispatch } from "../host";
import { busy } from "../store";

/** What commands wrote under ignored names. Apply leaves each out, unless it is kept. */
export function IgnoredFiles({ rows }: { rows: readonly IgnoredRow[] }): VNode | null {
  if (rows.length === 0) return null;
  const words = { create: t("new"), edit: t("changed"), delete: t("deleted") };
  return (
    <div class="file-row ignored" role="group" aria-label={t("Ignored files")}>
      <div class="file-line muted small">{t("Ignored files, left out unless you keep them")}</div>
      {rows.map(({ path, operation, files }) => (
        <div class="file-line" key={path}>
          <Icon name={path.endsWith("/") ? "folder" : "file"} />
          <span class="clip" title={path}>
            {path}
          </span>
          <span class="folder clip muted small">
            {files > 1 ? `${t("{0} files", files)} · ${words[operation]}` : words[operation]}
          </span>
          {!busy.value && (
            <button
              type="button"
              class="text-link small"
              aria-label={t("Keep {0}", path)}
              title={t("Add {0} to the pending edits", path)}
              onClick={() => dispatch({ kind: "keep", path })}
            >
              {t("Keep")}
            </button>
          )}
        </div>
      ))}
    </div>
  );
}
