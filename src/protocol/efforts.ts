// What the picker and /effort say of the choices. The figures are from DeepSeek's report on V4.1-Flash, but for the
// size of a step at max effort, which is from a public run of 111 tasks. docs/cost.md has the sources.
import type { Effort } from "../deepseek/wire";
import { t } from "../support/l10n";

export const EFFORTS: readonly Effort[] = ["low", "high", "max"];

/** The output of a task of 100 steps at max effort. */
export const TASK_OUTPUT_TOKENS = 143_000;

/** Max makes an agent's run 1.6 to 1.8 times as long as high does. Of low it is only known that it is shorter still. */
export const OUTPUT_SHARE: Record<Effort, { sign: string; share: number }> = {
  low: { sign: "<", share: 0.6 },
  high: { sign: "~", share: 0.6 },
  max: { sign: "~", share: 1 },
};

export function effortNote(isPriced: boolean): string {
  return isPriced
    ? t("Estimated output of a long task, at the price now. DeepSeek finds high nearly as good as max.")
    : t("Estimated output, compared with max. DeepSeek finds high nearly as good as max.");
}

export function modelNote(): string {
  return t("DeepSeek's own figures put flash above pro for coding (DeepSWE: 74.2 and 62.7), and pro costs more.");
}
