import assert from "node:assert/strict";
import fs from "node:fs";
import { DailySpend, MAX_USAGE_LINE_BYTES, usageFile } from "../../../src/cost/usage-log";
import { usageAnswer, usageStats, usageTables } from "../../../src/cost/usage-stats";
import { scratchHome, shared } from "../../support/folders";

const NOW = new Date(2026, 11, 25, 12).getTime();
const line = (daysAgo, extra = {}) =>
  JSON.stringify({
    ts: new Date(2026, 11, 25 - daysAgo).getTime(),
    session: null,
    model: "deepseek-chat",
    promptTokens: 1000,
    completionTokens: 0,
    cacheHitTokens: 750,
    cacheMissTokens: 250,
    costUsd: 1,
    claudeEquivUsd: 10,
    ...extra,
  }) + "\n";

describe("usage statistics", () => {
  it("count Reasonix's own lines at the cost that it stored", async function () {
    const { periods, skipped } = await usageStats(shared(this, "reasonix-home"));
    const { turns, hit, miss, cost, claude } = periods.all;
    assert.deepEqual(
      [turns, hit, miss, cost.USD.toFixed(7), claude.toFixed(4), skipped],
      [4, 26880, 11120, "0.0023428", "0.1164", 0],
    );
  });

  it("sum by period, turn, day and model", async () => {
    const ours = { v: 1, turn: "a", costCny: 7, model: "deepseek-v4-pro" };
    const lines = [
      line(30),
      line(29),
      line(7),
      line(6),
      line(0, ours),
      line(0, ours),
      line(0, { ...ours, turn: null }),
    ];
    const stats = await usageStats(scratchHome({ "usage.jsonl": lines.join("") }), NOW);
    const report = usageTables(stats, "USD");
    assert.ok(report.includes("| Turns | 1 | 2 | 4 | 5 |\n| Calls | 3 | 4 | 6 | 7 |\n| Cache hit | 75.0% |"), report);
    assert.ok(report.includes("| Cost | $3.00 | $4.00 | $6.00 | $7.00 |\n| On Claude | $30.00 |"), report);
    assert.match(report, /\| Saved \| 90.0% \|.*with its cache.*\$3 per million/s);
    assert.ok(usageTables(stats, "CNY").includes("| Cost | ¥21.00 | ¥21.00 + $1.00 |"));
    assert.deepEqual(
      stats.days.map(({ day, models }) => `${day} ${models.map(({ model }) => model)}`),
      [
        "2026-11-26 deepseek-flash",
        "2026-12-18 deepseek-flash",
        "2026-12-19 deepseek-flash",
        "2026-12-25 deepseek-v4-pro",
      ],
    );
  });

  it("read past damaged, huge and newer lines, and say so", async () => {
    const bad = [
      '{"ts":17\n',
      "null\n",
      line(0, { costUsd: "1" }),
      line(0, { v: 2 }),
      `${"x".repeat(MAX_USAGE_LINE_BYTES * 1.5)}\n`,
    ];
    const text = `\uFEFF${line(0).trim()}\r\n${bad.join("")}${line(0).trim()}`;
    const stats = await usageStats(scratchHome({ "usage.jsonl": text }), NOW);
    assert.equal(stats.periods.all.calls, 2);
    assert.match(usageAnswer(stats, "USD"), /could not be read: 6/);
    assert.match(usageAnswer(await usageStats(scratchHome()), "USD"), /No usage yet/);
  });

  it("follow today's spending through half-written lines, a rewritten file and midnight", async () => {
    const home = scratchHome({ "usage.jsonl": line(1) + line(0) + line(0).slice(0, 50) });
    const today = new DailySpend(home);
    const spent = async (now = NOW) => today.refresh(now).then(() => today.in("USD"));
    assert.equal(await spent(), 1);
    fs.appendFileSync(usageFile(home), line(0).slice(50));
    assert.deepEqual(await Promise.all([spent(), spent()]), [2, 2]);
    fs.writeFileSync(usageFile(home), line(0));
    assert.equal(await spent(), 1);
    assert.equal(await spent(NOW + 86_400_000), 0);
  });
});
