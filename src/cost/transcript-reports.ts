import { parseJson } from "../support/json";
import { t } from "../support/l10n";
import { sharedEnds } from "../support/line-diff";
import { escapeMarkdown, fenced, markdownTable, oneLine, safeSlice } from "../support/text";
import { formatCount, formatMoney } from "./format";
import { claudeEquivalent } from "./prices";
import { cacheCounts, claudeCachedTotal, formatCost, formatHitRate, hitRate, type Totals } from "./totals";
import { transcriptTotals, type Transcript, type TranscriptEntry } from "./transcript";
import { claudeMethod } from "./usage-stats";

const COST_DECIMALS = 6;
const EXCERPT_LENGTH = 200;
const SHOWN_OUTPUT = 2000;
const STANDALONE = new Set<string | undefined>(["harvest", "aside", "search"]);

interface Figure {
  label: string;
  value: number | undefined;
  shown: string;
  isShare?: boolean;
}

function dollars(totals: Totals): string {
  return formatCost(totals, "USD", COST_DECIMALS);
}

function prefixHashes({ entries }: Transcript): Set<string> {
  const ownCalls = entries.filter(({ purpose }) => !STANDALONE.has(purpose));
  return new Set(ownCalls.flatMap(({ call }) => call?.prefixHash ?? []));
}

function figures(transcript: Transcript): Figure[] {
  const totals = transcriptTotals(transcript);
  const count = (label: string, value: number | undefined): Figure => ({ label, value, shown: formatCount(value) });
  const money = (label: string, value: number | undefined): Figure => ({
    label,
    value,
    shown: formatMoney(value, "USD", COST_DECIMALS),
  });
  const withRole = (role: string): number => transcript.entries.filter((entry) => entry.role === role).length;
  const hashes = prefixHashes(transcript).size;
  return [
    count(t("Turns"), withRole("user")),
    count(t("Calls"), totals.calls),
    count(t("Tool calls"), withRole("tool")),
    count(t("Cached tokens"), cacheCounts(totals).hit),
    count(t("Missed tokens"), cacheCounts(totals).miss),
    count(t("Output tokens"), totals.output),
    { label: t("Cache hit"), value: hitRate(totals), shown: formatHitRate(totals), isShare: true },
    { label: t("Cost"), value: totals.unpriced > 0 ? undefined : totals.cost.USD, shown: dollars(totals) },
    money(t("On Claude"), claudeEquivalent(totals)),
    money(t("On Claude, with its cache"), claudeCachedTotal(totals)),
    { label: t("Distinct prefixes"), value: undefined, shown: hashes > 0 ? String(hashes) : t("not recorded") },
  ];
}

function remarks({ file, entries, damaged }: Transcript): string[] {
  const [name, runs] = [escapeMarkdown(file), entries.at(-1)?.run ?? 1];
  return [
    ...(runs > 1 ? [t("{0} holds {1} runs, which are added up.", name, runs)] : []),
    ...damaged
      .slice(0, 1)
      .map((line) => t("{0}, line {1}: unreadable. Lines left out: {2}.", name, line, damaged.length)),
  ];
}

function summary(transcript: Transcript): string[] {
  const rows = figures(transcript).map(({ label, shown }) => [label, shown]);
  return [markdownTable([t("Figure"), t("Value")], rows), ...remarks(transcript), claudeMethod()];
}

export function statsReport(transcript: Transcript): string {
  return [`# ${escapeMarkdown(transcript.file)}`, ...summary(transcript)].join("\n\n");
}

function clipped(text: string): string {
  return text.length > SHOWN_OUTPUT ? `${safeSlice(text, 0, SHOWN_OUTPUT)}…` : text;
}

function callLine(entry: TranscriptEntry): string[] {
  if (!entry.call) return [];
  const totals = transcriptTotals({ entries: [entry] });
  const { hit, miss } = cacheCounts(totals);
  const tokens = t("{0} cached, {1} missed, {2} out", ...[hit, miss, totals.output].map(formatCount));
  const parts = [entry.purpose, entry.call.model, tokens, dollars(totals), entry.call.prefixHash];
  return [`> ${escapeMarkdown(parts.filter(Boolean).join(" · "))}`];
}

function replayed(entry: TranscriptEntry): string[] {
  const { role, content, tool = "", args = "" } = entry;
  switch (role) {
    case "user":
      return [`## ${t("Turn {0}", entry.turn)}`, `**${t("User")}**`, fenced(content)];
    case "assistant_final":
      return [...(content ? [`**${t("Assistant")}**`, fenced(content)] : []), ...callLine(entry)];
    case "tool":
      return [
        `**${t("Tool")}** ${escapeMarkdown(oneLine(`${tool} ${args}`, EXCERPT_LENGTH))}`,
        fenced(clipped(content)),
      ];
    case "error":
      return [`**${t("Error")}** ${escapeMarkdown(oneLine(content, SHOWN_OUTPUT))}`];
    default:
      return callLine(entry);
  }
}

export function replayReport(transcript: Transcript): string {
  const story = transcript.entries.flatMap(replayed);
  return [`# ${escapeMarkdown(transcript.file)}`, ...story, `## ${t("Totals")}`, ...summary(transcript)].join("\n\n");
}

function steps({ entries }: Transcript): TranscriptEntry[] {
  return entries.filter(({ role, content, purpose }) =>
    role === "assistant_final" ? content !== "" && purpose === undefined : role === "user" || role === "tool",
  );
}

function compactJson(text = ""): string {
  return JSON.stringify(parseJson(text)) ?? text;
}

function stepText({ role, tool, args, content }: TranscriptEntry): string {
  return role === "tool" ? `${tool} ${compactJson(args)} → ${content}` : content;
}

function difference(a: TranscriptEntry | undefined, b: TranscriptEntry | undefined): string {
  if (!a || !b) return t("run {0} ends here", a ? "B" : "A");
  if (a.role !== b.role) return t("they take different steps");
  if (a.role === "user") return t("the user's messages differ");
  if (a.role !== "tool") return t("the replies differ");
  const isSameCall = a.tool === b.tool && compactJson(a.args) === compactJson(b.args);
  return isSameCall ? t("the tool's results differ") : t("the tool calls differ");
}

function parting(a: Transcript, b: Transcript): string[] {
  const [left, right] = [steps(a), steps(b)];
  for (let index = 0; index < Math.max(left.length, right.length); index++) {
    const [one, other] = [left[index], right[index]];
    const [first = "", second = ""] = [one, other].map((step) => step && stepText(step));
    if (one?.role === other?.role && first === second) continue;
    const from = Math.max(0, sharedEnds(first, second).head - EXCERPT_LENGTH / 2);
    const excerpt = (text: string): string =>
      escapeMarkdown((from > 0 ? "…" : "") + oneLine(safeSlice(text, from), EXCERPT_LENGTH)) || "–";
    return [
      t("The runs part in turn {0}, at step {1}: {2}.", (one ?? other)?.turn ?? 1, index + 1, difference(one, other)),
      `- A: ${excerpt(first)}\n- B: ${excerpt(second)}`,
    ];
  }
  return [t("The runs never part: their messages, tool calls and results are the same.")];
}

function change(a: Figure, b: Figure | undefined): string {
  if (a.value === undefined || b?.value === undefined || (a.value === 0 && !a.isShare)) return "–";
  const delta = a.isShare ? b.value - a.value : b.value / a.value - 1;
  const signed = `${delta > 0 ? "+" : ""}${(delta * 100).toFixed(1)}`;
  return a.isShare ? t("{0} points", signed) : `${signed}%`;
}

function turnTable(a: Transcript, b: Transcript): string {
  const turns = new Map<string, [TranscriptEntry[], TranscriptEntry[]]>();
  for (const side of [0, 1] as const) {
    for (const entry of (side === 0 ? a : b).entries) {
      const key = entry.run > 1 ? t("{0} (run {1})", entry.turn, entry.run) : String(entry.turn);
      const sides = turns.get(key) ?? [[], []];
      turns.set(key, sides);
      sides[side].push(entry);
    }
  }
  const cells = (entries: TranscriptEntry[]): string[] => {
    const totals = transcriptTotals({ entries });
    return [formatCount(totals.calls), formatHitRate(totals), dollars(totals)];
  };
  const header = ["A", "B"].flatMap((side) =>
    [t("Calls"), t("Cache hit"), t("Cost")].map((name) => `${side}: ${name}`),
  );
  const rows = [...turns].map(([turn, sides]) => [turn, ...sides.flatMap(cells)]);
  return markdownTable([t("Turn"), ...header], rows);
}

export function diffReport(a: Transcript, b: Transcript): string {
  const others = figures(b);
  const rows = figures(a).map((figure, index) => {
    return [figure.label, figure.shown, others[index]?.shown ?? "", change(figure, others[index])];
  });
  return [
    `# ${t("Two runs compared")}`,
    `- A: ${escapeMarkdown(a.file)}\n- B: ${escapeMarkdown(b.file)}`,
    markdownTable([t("Figure"), "A", "B", t("Change")], rows),
    ...remarks(a),
    ...remarks(b),
    `## ${t("Where they part")}`,
    ...parting(a, b),
    `## ${t("By turn")}`,
    turnTable(a, b),
  ].join("\n\n");
}
