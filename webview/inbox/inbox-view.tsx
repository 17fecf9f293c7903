import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { InboxPage, InboxRequest } from "../../src/protocol/inbox";
import { describeStage, type ChatStage } from "../../src/protocol/tasks";
import { t } from "../../src/support/l10n";
import { IconButton } from "../controls/buttons";
import { consume, isComposing, moveFocus } from "../controls/keys";
import { TextBox } from "../controls/text-box";
import { post } from "../host";
import { focusInput } from "../store";
import { act } from "./row-buttons";
import { Row } from "./row";

function titleOf(stage: ChatStage): string {
  return stage === "failed" ? t("Failed or stopped") : describeStage(stage);
}

function onKeyDown(event: KeyboardEvent): void {
  if (isComposing(event) || !["Escape", "ArrowUp", "ArrowDown"].includes(event.key)) return;
  if (event.target instanceof HTMLTextAreaElement) return;
  consume(event);
  if (event.key === "Escape") return focusInput();
  document.activeElement?.closest("li")?.querySelector<HTMLElement>(".open-chat")?.focus();
  const stops = document.querySelectorAll<HTMLElement>(".inbox-search input, .open-chat");
  moveFocus([...stops], event.key === "ArrowUp" ? -1 : 1);
}

export function InboxView({ page: { query, groups }, current }: { page: InboxPage; current: string }): VNode {
  const [request, setRequest] = useState<InboxRequest>({ query: "", more: [] });
  useEffect(() => post({ kind: "watchInbox", request }), [request]);
  useEffect(() => () => post({ kind: "watchInbox" }), []);
  const first = groups[0]?.rows[0];
  const atWork = groups.find(({ rows }) => rows.some(({ task }) => task?.status === "waiting"));
  return (
    <section class="inbox" aria-label={t("Inbox")} tabIndex={-1} onKeyDown={onKeyDown}>
      <div class="inbox-search">
        <IconButton icon="arrow-left" label={t("Back to the chat")} onClick={focusInput} />
        <TextBox
          label={t("Search chats")}
          placeholder={t("Search chats")}
          type="search"
          value={request.query}
          takesFocus
          onInput={(text) => setRequest({ query: text, more: [] })}
          onSubmit={() => first && act({ kind: "open", name: first.name })}
        />
      </div>
      <div class="scroll">
        {groups.map(({ stage, count, rows }) => (
          <div key={stage} role="group" aria-label={titleOf(stage)} data-stage={stage}>
            <div class="stage small">
              <h2>{titleOf(stage)}</h2>
              <span class="muted">{count}</span>
              {stage === atWork?.stage && !query && (
                <button
                  type="button"
                  class="text-link end"
                  title={t("Tasks go on when VS Code is closed. Stopped ones keep their text and their edits.")}
                  onClick={() => act({ kind: "stopAll" })}
                >
                  {t("Stop all tasks")}
                </button>
              )}
            </div>
            <ul>
              {rows.map((row) => (
                <Row key={`${row.source}/${row.name}`} row={row} current={row.name === current} />
              ))}
            </ul>
            {count > rows.length && (
              <button
                type="button"
                class="text-link older"
                onClick={() => setRequest({ ...request, more: [...request.more, stage] })}
              >
                {t("Show more")}
              </button>
            )}
          </div>
        ))}
        {groups.length === 0 && (
          <p class="muted empty">
            {query ? t("No chat matches.") : t("No chats in this folder yet. Tasks that you hand over show here too.")}
          </p>
        )}
      </div>
    </section>
  );
}
