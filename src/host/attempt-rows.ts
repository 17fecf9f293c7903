// In every list, the attempts at a task are one row, under the task's name and with the cost of them all.
import { attemptsOf, leadOf } from "../log/attempts";
import type { ChatSummary } from "../protocol/state";

/** `rows` are the newest first, and stay so. */
export function foldAttempts(rows: readonly ChatSummary[], fileOf: (name: string) => string): ChatSummary[] {
  const folded = new Set<string>();
  return rows.flatMap((row) => {
    const attempts = row.name.includes("-attempt-") && !folded.has(row.name) ? attemptsOf(fileOf(row.name)) : undefined;
    if (!attempts) return folded.has(row.name) ? [] : row;
    const all = attempts.chats.flatMap(({ name }) => rows.find((it) => it.name === name) ?? []);
    for (const { name } of all) folded.add(name);
    const lead = all.find(({ name }) => name === leadOf(attempts)?.name) ?? row;
    // One that still works costs money, whatever has been chosen.
    const busy = (["needs-you", "running", "waiting"] as const).find((it) => all.some(({ state }) => state === it));
    const costs = all.map(({ costUsd }) => costUsd);
    const joined = (key: "cost" | "saved"): string | undefined =>
      all.flatMap((it) => it[key] ?? []).join(" + ") || undefined;
    return {
      ...lead,
      ...(!attempts.chosen && { verdict: undefined, pending: [] }),
      ...{ name: attempts.name, updatedAt: row.updatedAt, state: busy ?? lead.state },
      task: (all.find(({ state }) => state === busy) ?? lead).task,
      costUsd: costs.includes(null) ? null : costs.reduce((sum: number, cost) => sum + (cost ?? 0), 0),
      ...{ cost: joined("cost"), saved: joined("saved") },
    };
  });
}
