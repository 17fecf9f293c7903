import { t } from "../support/l10n";

export const MAX_ATTEMPTS = 4;

/** What is shown before they are paid for. `budget` is the most that all of them may cost, as it is shown. */
export function describePrice(attempts: number, budget?: string): string {
  const price = t("About {0}× the price of one.", attempts);
  return budget ? `${price} ${t("They share the budget of {0}.", budget)}` : price;
}

/** How one attempt at a task has ended. */
export interface AttemptReport {
  /** Its chat's name. */
  session: string;
  chosen: boolean;
  verdict: "proven" | "passed" | "failed" | "untested";
  /** The other attempts, from 1, whose tests it was tried on and fails. */
  failsTestsOf: number[];
  costUsd: number | null;
}

export interface AttemptsReport {
  attempts: AttemptReport[];
  /** For the user. Missing until one is chosen. */
  reason?: string;
}
