import { useComputed } from "@preact/signals";
import type { VNode } from "preact";
import { useErrorBoundary, useState } from "preact/hooks";
import type { CardItem, CostItem, Item, NoticeItem, ThinkItem } from "../../src/protocol/items";
import { t } from "../../src/support/l10n";
import { Actions, CopyButton, Disclosure, IconButton } from "../controls/buttons";
import { Icon } from "../controls/icon";
import { ActionLink } from "../controls/link";
import { runCommand } from "../host";
import { Markdown } from "../markdown/markdown";
import { formatDuration } from "../model/format";
import type { TranscriptRow } from "../model/transcript";
import { busy, thinkBlocks, transcript } from "../store";
import { BarChart } from "./bar-chart";
import { CardForm } from "./card-form";
import { EditCard } from "./edit-card";
import { ToolRow } from "./tool-row";
import { UserMessage } from "./user-message";

function Notice({ code, level, text, actions }: Omit<NoticeItem, "kind">): VNode {
  const labels = { info: undefined, repair: t("Repaired"), warning: t("Warning"), error: t("Error") };
  return (
    <div class="notice" data-code={code} data-level={level}>
      <Icon name={level === "repair" ? "wrench" : level} label={labels[level]} />
      <div>
        <p class="literal scroll">{text}</p>
        <Actions actions={actions} />
      </div>
    </div>
  );
}

function renderItem(item: Item): VNode {
  switch (item.kind) {
    case "user":
      return <UserMessage item={item} />;
    case "reply":
      return <Markdown text={item.text} streaming={item.streaming} />;
    case "think":
      return <ThinkBlock item={item} />;
    case "tool":
      return <ToolRow item={item} />;
    case "edits":
      return <EditCard item={item} />;
    case "notice":
      return <Notice {...item} />;
    case "card":
      return <Card item={item} />;
    case "cost":
      return <TurnFooter item={item} />;
  }
}

export function ItemView({ entry }: { entry: TranscriptRow }): VNode {
  const [failure] = useErrorBoundary() as [unknown, unknown];
  const item = entry.item.value;
  const streaming = item.kind === "reply" && item.streaming;
  return (
    <div class="item" data-id={item.id} data-kind={item.kind} aria-busy={streaming || undefined}>
      {failure ? (
        <Notice code="failed" level="warning" text={t("This item cannot be shown: {0}", String(failure))} />
      ) : (
        renderItem(item)
      )}
    </div>
  );
}

/** More rows than this scroll within their card, and leave the chat in reach. */
const MANY_ROWS = 20;
const MARK_ICONS = { good: "pass", info: "info", warning: "warning", bad: "error" };

export function Card({ item }: { item: CardItem & { id?: string } }): VNode {
  const [open, setOpen] = useState(!item.folded);
  const [detailed, setDetailed] = useState(false);
  const isLong = (item.rows?.length ?? 0) > MANY_ROWS;
  return (
    <div class="box card" role="group" aria-label={item.title}>
      <h2 class="box-title">
        <Disclosure open={open} title={item.title} onToggle={setOpen}>
          <span class={open ? "literal" : "clip"}>{item.title}</span>
        </Disclosure>
      </h2>
      {open && (
        <div class="box-body stack">
          {item.markdown && <Markdown text={item.markdown} />}
          {item.form && item.id && <CardForm item={item.id} form={item.form} />}
          {item.rows?.length ? (
            <ul class={isLong ? "rows scroll" : "rows"}>
              {item.rows.map(({ mark, label, detail, links, actions }) => (
                <li>
                  <div data-mark={mark?.level}>
                    {mark && <Icon name={MARK_ICONS[mark.level]} label={mark.label} />}
                    <p class="literal">{label}</p>
                    {detail && <p class="literal muted small">{detail}</p>}
                    {links?.map((link) => (
                      <ActionLink {...link} />
                    ))}
                  </div>
                  <Actions actions={actions} about={label} />
                </li>
              ))}
            </ul>
          ) : null}
          {item.charts?.map((chart) => chart.series.length > 0 && <BarChart chart={chart} />)}
          {item.details && (
            <Disclosure open={detailed} onToggle={setDetailed}>
              <span class="small">{t("All figures")}</span>
            </Disclosure>
          )}
          {item.details && detailed && <Markdown text={item.details} />}
          <Actions actions={item.actions} />
        </div>
      )}
    </div>
  );
}

function TurnFooter({ item }: { item: CostItem & { id: string } }): VNode {
  const [open, setOpen] = useState(false);
  const canRetry = useComputed(() => transcript.lastTurnEnd.value === item.id && !busy.value);
  return (
    <>
      <div class="turn-footer small">
        <CopyButton label={t("Copy reply")} text={() => transcript.repliesBefore(item.id)} />
        {canRetry.value && <IconButton icon="refresh" label={t("Retry")} onClick={() => runCommand("retry")} />}
        <Disclosure open={open} title={item.detail} onToggle={setOpen}>
          <span class={open ? undefined : "one-line"}>
            {item.text.split(/(?= · )/).map((figure) => (
              <span>{figure}</span>
            ))}
          </span>
        </Disclosure>
      </div>
      {open && <p class="cost-detail literal muted small">{item.detail}</p>}
    </>
  );
}

/** Enough to fill the few lines that a folded block shows while it streams. */
const PREVIEW_LENGTH = 1_200;

function preview(text: string): string {
  // Moving the start in whole steps keeps the lines from wrapping anew with each token.
  const start = Math.max(0, Math.floor(text.length / PREVIEW_LENGTH) - 1) * PREVIEW_LENGTH;
  return text.slice(start);
}

function ThinkBlock({ item }: { item: ThinkItem }): VNode | null {
  const [chosen, setChosen] = useState<boolean>();
  if (thinkBlocks.value === "hide") return null;
  const open = chosen ?? thinkBlocks.value === "show";
  const guided = item.source === "guided";
  const facts = [item.ms === undefined ? undefined : formatDuration(item.ms), item.cost].filter(Boolean);
  return (
    <div data-source={item.source}>
      <Disclosure open={open} onToggle={setChosen}>
        <Icon name={item.streaming ? "loading" : guided ? "compass" : "lightbulb"} />
        <span>{guided ? t("Guided thinking") : t("Thinking")}</span> <span class="clip small">{facts.join(" · ")}</span>
      </Disclosure>
      {open && (
        <div class="thought">
          <Markdown text={item.text} streaming={item.streaming} />
        </div>
      )}
      {!open && item.streaming && item.text && (
        <div class="thought preview" aria-hidden="true">
          <p>{preview(item.text)}</p>
        </div>
      )}
    </div>
  );
}
