import type { Action } from "../../protocol/intents";
import type { CardItem, Chart, FileChange, GitSummary, NoticeItem, ToolItem } from "../../protocol/items";
import type { IgnoredRow, FileChoice, PlanState, Question } from "../../protocol/state";
import { describeResult, describeVerdict, type Verdict } from "../../protocol/verdict";
import { t } from "../../support/l10n";
import { oneLine } from "../../support/text";
import { columns, widthOf, wrap } from "./layout";
import { renderMarkdown } from "./markdown";
import { inert, type Colour, type Paint } from "./style";

const BAR_WIDTH = 30;
const SERIES_MARKS = ["█", "▓", "▒", "░", "▪", "·", "•"];
const MARK_COLOURS = { good: "green", info: "dim", warning: "yellow", bad: "red" } as const;
const NOTICE_COLOURS: Record<NoticeItem["level"], Colour> = {
  info: "dim",
  repair: "cyan",
  warning: "yellow",
  error: "red",
};

/** A terminal has no buttons, so each is shown as what to type. */
function actionHints(actions: readonly Action[] = []): string {
  const hints = actions.flatMap(({ label, intent, typed }) => {
    if (typed) return `${label}: ${typed}`;
    if (intent.kind === "command") return `${label}: /${intent.name} ${intent.args ?? ""}`.trimEnd();
    return intent.kind === "open" && intent.target.kind === "url" ? `${label}: ${intent.target.url}` : [];
  });
  return inert(hints.join(" · "));
}

function stack(...parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join("\n");
}

export function noticeText({ level, text, actions }: NoticeItem, paint: Paint): string {
  return wrap(stack(paint(NOTICE_COLOURS[level], inert(text)), paint("dim", actionHints(actions))));
}

export function toolText({ name, subject }: ToolItem, paint: Paint): string {
  return `${paint("cyan", "●")} ${inert(name)} ${paint("dim", inert(subject))}`.trimEnd();
}

export function toolFailureText({ text }: ToolItem, paint: Paint): string {
  return paint("red", `  ✗ ${inert(oneLine(text, 200))}`);
}

function statusWord(status: FileChange["status"]): string {
  const words = {
    pending: t("Proposed"),
    applied: t("Applied"),
    discarded: t("Discarded"),
    undone: t("Undone"),
    dropped: t("Dropped"),
    reverted: t("Reverted"),
  };
  return words[status];
}

export function gitText({ status, path, commits, more, effects, blocked, warning }: GitSummary, paint: Paint): string {
  const lines = [
    ...(blocked ? [] : commits.map(({ id, subject }) => `${paint("yellow", id.slice(0, 7))} ${inert(subject)}`)),
    ...[...(more > 0 ? [t("{0} more", more)] : []), ...effects].map((line) => paint("dim", inert(line))),
    ...[blocked ?? warning ?? []].flat().map((line) => paint("yellow", inert(line))),
  ];
  return stack(
    `${paint("bold", statusWord(status))} git ${inert(path ?? "")}`.trimEnd(),
    ...lines.map((line) => `  ${line}`),
  );
}

export function fileText(
  { status, path, movedFrom, added, removed, detail, warning, branch }: FileChange,
  paint: Paint,
): string {
  const name = inert(movedFrom ? `${movedFrom} → ${path}` : path);
  const line = `${paint("bold", branch ? t("On {0}", inert(branch)) : statusWord(status))} ${name} ${paint("green", `+${added}`)} ${paint("red", `-${removed}`)}`;
  return stack(detail ? `${line} ${paint("dim", detail)}` : line, warning && paint("yellow", `  ${inert(warning)}`));
}

export function cardText(
  { title, charts = [], markdown, rows = [], details, actions }: CardItem,
  paint: Paint,
): string {
  const rowTexts = rows.map(({ mark, label, detail, links = [], actions: own }) => {
    const notes = [inert(detail ?? ""), actionHints(own)].filter(Boolean).join(" · ");
    if (!mark) return `  ${inert(label)}  ${paint("dim", notes)}`.trimEnd();
    const places = links.map((link) => paint("cyan", inert(link.label)));
    const heading = [`${paint(MARK_COLOURS[mark.level], `${mark.label}:`)} ${inert(label)}`, ...places].join("  ");
    return stack(heading, notes && paint("dim", notes.replace(/^/gm, "  "))).replace(/^/gm, "  ");
  });
  return stack(
    paint("bold", inert(title)),
    markdown && renderMarkdown(markdown, paint),
    wrap(stack(...rowTexts)),
    ...charts.map((chart) => `\n${chartText(chart, paint)}`),
    details && renderMarkdown(details, paint),
    paint("dim", actionHints(actions)),
  );
}

/** Each bar is followed by its total, and the axis runs below. An empty bar is not worth a line. */
function chartText({ title, series, bars, scale }: Chart, paint: Paint): string {
  const drawn = bars.filter(({ values }) => values.some((value) => value > 0));
  const labelWidth = Math.max(0, ...drawn.map((bar) => widthOf(bar.label)));
  const barWidth = Math.min(BAR_WIDTH, Math.floor(columns() / 3));
  const mark = (index: number): string => SERIES_MARKS[index % SERIES_MARKS.length] ?? "";
  const lines = drawn.map(({ label, values, total }) => {
    let [bar, sum] = ["", 0];
    for (const [index, value] of values.entries()) {
      sum += Math.max(0, value);
      bar = bar.padEnd(Math.round((sum / scale.top) * barWidth), mark(index));
    }
    return `  ${label}${" ".repeat(labelWidth - widthOf(label))} │${bar.padEnd(barWidth)} ${total}`;
  });
  const [zero = "", top = ""] = [scale.ticks[0], scale.ticks.at(-1)];
  const indent = " ".repeat(labelWidth + 3);
  lines.push(`${indent}└${"─".repeat(barWidth - 1)}┘`, `${indent}${zero} ${top.padStart(barWidth - zero.length)}`);
  const legend = series.map((name, index) => `${mark(index)} ${name}`.replaceAll(" ", "\u00a0")).join("  ");
  return `${inert(stack(title, ...lines))}\n${paint("dim", wrap(inert(`  ${legend}`)))}\n`;
}

export function planText({ steps }: PlanState, paint: Paint): string {
  return stack(...steps.map(({ title, done }) => `  ${done ? paint("green", "[x]") : "[ ]"} ${inert(title)}`));
}

/** `chosen` stands for the rows' own ticks. */
export function filesText({ rows }: FileChoice, paint: Paint, chosen?: ReadonlySet<string>): string {
  const lines = rows.map((row, index) => {
    const tick = (chosen?.has(row.id) ?? row.chosen) ? "[x]" : "[ ]";
    const notes = [row.note && paint("dim", `(${row.note})`), row.warning && paint("red", row.warning)];
    const number = String(index + 1).padStart(String(rows.length).length);
    return [`  ${number} ${tick} ${row.letter}`, inert(row.label), ...notes].filter(Boolean).join(" ");
  });
  return lines.join("\n");
}

export function verdictText(verdict: Verdict, paint: Paint): string {
  const { mark, title, detail, caveats } = describeVerdict(verdict);
  const colours = {
    proven: "green",
    passed: "green",
    failed: "red",
    untested: "yellow",
    stale: "dim",
    running: "dim",
  } as const;
  const checks = verdict.standing === "current" ? verdict.checks : [];
  const offers = verdict.offers?.map((command) => `/check add ${command}`);
  const hints = [
    mark === "failed" && t("/check output shows why."),
    (mark === "stale" || /^(not-run|stopped|apply-first|needs-approval)$/.test(verdict.reason?.code ?? "")) &&
      mark !== "running" &&
      t("/check runs the checks."),
    ...(offers?.length === 0 ? [t("/check add COMMAND names one.")] : (offers ?? [])),
  ];
  return [
    `${paint(colours[mark], title)}  ${inert(detail)}`,
    ...checks.map((check) => `  ${inert(check.command)} ${paint("dim", `· ${inert(describeResult(check))}`)}`),
    ...caveats.map((caveat) => `  ${paint("yellow", inert(caveat))}`),
    ...hints.flatMap((hint) => (hint ? `  ${paint("dim", inert(hint))}` : [])),
  ]
    .map((line) => wrap(line))
    .join("\n");
}

export function ignoredText(rows: readonly IgnoredRow[], paint: Paint): string {
  const words = { create: t("new"), edit: t("changed"), delete: t("deleted") };
  const lines = rows.map(({ path, operation, files }) => {
    const facts = [...(files > 1 ? [t("{0} files", files)] : []), words[operation]].join(" · ");
    return wrap(`${paint("yellow", t("Left out"))}  ${inert(path)} ${paint("dim", `· ${facts}`)}`);
  });
  return lines.length > 0 ? [...lines, paint("dim", t("/keep PATH adds one to the edits."))].join("\n") : "";
}

/** Without `numbered`, only y and n can answer. */
export function questionText(question: Question, numbered: boolean, paint: Paint): string {
  const options = question.options.flatMap(({ label, detail, warning, role }, index) => {
    const key = role ? role.charAt(0) : numbered ? String(index + 1) : undefined;
    const more = detail ? paint("dim", ` · ${inert(detail)}`) : "";
    const risk = warning ? paint("red", ` ${inert(warning)}`) : "";
    return key ? wrap(`  ${paint("bold", `[${key}]`)} ${inert(label)}${more}${risk}`) : [];
  });
  const canEdit = numbered && question.document !== undefined;
  return stack(
    paint("yellow", wrap(`? ${inert(question.title)}`)),
    question.code && paint("bold", inert(question.code).replace(/^/gm, "    ")),
    question.document && renderMarkdown(question.document, paint),
    question.detail && wrap(inert(question.detail)),
    question.warning && paint("red", wrap(inert(question.warning))),
    question.files && filesText(question.files, paint),
    question.input?.value && inert(question.input.value).replace(/^/gm, "    "),
    ...(numbered && question.input ? [] : options),
    canEdit ? `  ${paint("bold", "[e]")} ${t("Edit it first")}` : undefined,
  );
}
