// `run --attempts`: the attempts work side by side in this process, and only the best one's output is shown.
import { formatMoney } from "../cost/format";
import { createAttempts } from "../log/attempts";
import { locateChat, newChatName } from "../log/chat-folder";
import { describePrice, type AttemptsReport } from "../protocol/attempts";
import { resolveSettings } from "../protocol/settings";
import { readConfig } from "../support/config";
import { defaultHome } from "../support/home";
import { t } from "../support/l10n";
import { settingsFrom, type ChatFlags } from "./options";
import type { TerminalSession } from "./session";
import type { Output } from "./terminal/output";

/** Refuses the flags that attempts cannot honour, and gives the price to show first. */
export function priceOfAttempts(flags: ChatFlags): string {
  const { attempts = 1, session, sandbox, transcript } = flags;
  const other = session === false ? "--no-session" : sandbox === false ? "--no-sandbox" : transcript && "--transcript";
  if (other)
    throw new Error(t("Each attempt has a stored chat and a checkout of its own, so {0} cannot be used.", other));
  const config = flags.config === false ? {} : readConfig(defaultHome());
  const { turnBudget, currency } = resolveSettings(config, settingsFrom(flags), process.env);
  const budget = turnBudget > 0 ? formatMoney(turnBudget, currency, 2) : undefined;
  return `${t("{0} attempts.", attempts)} ${describePrice(attempts, budget)}`;
}

/** Stores them, and gives their chats' names. */
export function beginAttempts({ session, attempts = 1 }: ChatFlags): string[] {
  const file = locateChat(defaultHome(), [process.cwd()], session || newChatName());
  return createAttempts(file, attempts).chats.map(({ name }) => name);
}

/** Keeps what goes to these outputs, in order, until `release` passes it on. */
export function held(outputs: readonly Output[]): { outputs: Output[]; release(): void } {
  let waiting: (() => void)[] | undefined = [];
  const pass = (write: () => void): void => void (waiting ? waiting.push(write) : write());
  return {
    outputs: outputs.map((output) => ({
      ...output,
      stream: (text, kind) => pass(() => output.stream(text, kind)),
      print: (text) => pass(() => output.print(text)),
    })),
    release() {
      for (const write of waiting ?? []) write();
      waiting = undefined;
    },
  };
}

/** Once each has had its turn. Where none has finished, the first stands for them all. */
export async function chooseAmong(sessions: readonly TerminalSession[]): Promise<AttemptsReport & { at: number }> {
  const end = (session: TerminalSession): Promise<AttemptsReport> =>
    session.chat.query({ kind: "endAttempt", finished: (session.outcome ?? "failed") === "done" });
  let report: AttemptsReport = { attempts: [] };
  for (const session of sessions) report = await end(session);
  const at = report.attempts.findIndex(({ chosen }) => chosen);
  const chosen = sessions[at];
  // The last has learnt of the choice by making it.
  if (chosen && chosen !== sessions.at(-1)) await end(chosen);
  return { ...report, at: Math.max(0, at) };
}
