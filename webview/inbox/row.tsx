import type { VNode } from "preact";
import type { InboxRow } from "../../src/protocol/inbox";
import { describeVerdict } from "../../src/protocol/verdict";
import { t } from "../../src/support/l10n";
import { IconButton } from "../controls/buttons";
import { Icon } from "../controls/icon";
import { formatAge, splitPath } from "../model/format";
import { VERDICT_ICONS } from "../review/verdict";
import { focusInput } from "../store";
import { act, RowButtons } from "./row-buttons";
import { describeOutcome, describeProgress } from "./task-words";

const NAMED_FILES = 3;
let ageWords: Intl.RelativeTimeFormat | undefined;

function Standing({ row: { verdict, clashes, state } }: { row: InboxRow }): VNode | null {
  if (state === "running")
    return (
      <span class="standing" data-verdict="running">
        <Icon name="loading" /> {t("Working…")}
      </span>
    );
  if (clashes) {
    return (
      <span class="standing" data-verdict="clash">
        <Icon name="warning" /> {t("Clashes with your files")}
      </span>
    );
  }
  if (!verdict) return null;
  const { mark, title } = describeVerdict({ ...verdict, checks: [], weakenings: [] });
  return (
    <span class="standing" data-verdict={mark}>
      <Icon name={VERDICT_ICONS[mark]} /> {mark === "stale" ? t("Not checked on today's files") : title}
    </span>
  );
}

function filesOf({ pending }: InboxRow): string {
  const names = pending.slice(0, NAMED_FILES).map((path) => splitPath(path).name);
  return pending.length > 1 ? t("{0} files: {1}", pending.length, names.join(", ")) : names.join();
}

export function Row({ row, current }: { row: InboxRow; current: boolean }): VNode {
  const { name, state, source, cost, saved, updatedAt, task, pending } = row;
  const on = (kind: "open" | "openInTab" | "rename" | "export" | "delete") => (): void => act({ kind, name });
  const title = row.title || t("Untitled chat");
  ageWords ??= new Intl.RelativeTimeFormat(document.documentElement.lang || "en", { numeric: "auto" });
  const facts = [
    state === "done" && row.isTask && describeOutcome(row),
    (state === "done" || !row.isTask) && formatAge(Date.now() - updatedAt, ageWords),
    cost,
    saved && t("saved {0}", saved),
    current && t("current"),
    source === "reasonix" && t("from Reasonix"),
  ].filter(Boolean);
  const progress = describeProgress(row);
  return (
    <li aria-busy={row.isActing}>
      <button
        type="button"
        class="open-chat"
        title={[task?.text ?? title, progress, pending.slice(0, 20).join("\n")].filter(Boolean).join("\n\n")}
        aria-current={current}
        onClick={current ? focusInput : on("open")}
      >
        <span class="clip name">{title}</span> {progress && <span class="progress small">{progress}</span>}{" "}
        {pending.length > 0 && <span class="clip muted small">{filesOf(row)}</span>}{" "}
        <span class="facts small">
          <Standing row={row} /> {facts.length > 0 && <span class="muted clip">{facts.join(" · ")}</span>}
        </span>
      </button>
      <RowButtons row={row} />
      <div class="icons on-chat">
        <IconButton icon="link-external" label={t("Open in a tab")} onClick={on("openInTab")} />
        {source === "pair" && (
          <>
            <IconButton icon="edit" label={t("Rename")} onClick={on("rename")} />
            <IconButton icon="markdown" label={t("Export to Markdown")} onClick={on("export")} />
            {state !== "running" && <IconButton icon="trash" label={t("Delete")} onClick={on("delete")} />}
          </>
        )}
      </div>
    </li>
  );
}
