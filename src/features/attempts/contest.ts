// One attempt's part in its task. Each leaves its result as it ends, and the last one to end chooses. That happens
// before its own task ends, so after a crash the choice is made again by whoever goes on with that.
import { setTimeout as sleep } from "node:timers/promises";
import { verdictOf } from "../../chat/checking";
import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { allPending, proposalOf } from "../../chat/review";
import { decide } from "../../chat/review/decisions";
import { attemptsOf, contenders, updateAttempts, type AttemptResult, type Attempts } from "../../log/attempts";
import { ChatFile, newHeader } from "../../log/chat-file";
import { ChatLog } from "../../log/chat-log";
import { readTicket, setTaskStatus, TASK, TASK_STATUS } from "../../log/task";
import { isAtWork } from "../../log/turn-lock";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import type { ToolArgs } from "../../tools/tool";
import type { PathChange } from "../../workspace/path-state";
import { best, leaders } from "./rank";

export type ContestNeeds = Parameters<typeof decide>[0] & Services<"identity" | "log" | "permissions">;

const LOOK_AGAIN_MS = 50;
const MAX_SHARED_BYTES = 16 * 2 ** 20;

export const storeOf = (file: string): ChatFile => new ChatFile(file, newHeader("", [], "code"));

export class Contest implements ChatPart {
  private isClosed = false;

  constructor(private readonly chat: ContestNeeds) {}

  async beforeMessage(): Promise<void> {
    const runner = this.chat.parts.find((part) => part.checkRunner)?.checkRunner;
    if (this.contends && !(await runner?.hasSandbox()))
      throw new Failure("no-sandbox", t("Attempts need a private checkout each. /sandbox says why there is none."));
  }

  /** These would reach the other attempts. */
  async beforeTool(name: string, args: ToolArgs): Promise<string | undefined> {
    if (!(name === "remember" || name === "forget" || args.needs === "direct") || !this.contends) return undefined;
    return "Not done: this chat can change neither memory nor the user's real files. Go on without that.";
  }

  /** To apply an attempt is to take it. */
  async afterApply(): Promise<void> {
    const attempts = attemptsOf(this.chat.identity.file);
    if (attempts) await take(attempts, attempts.own);
  }

  async endAttempt(finished: boolean): Promise<boolean> {
    const found = attemptsOf(this.chat.identity.file);
    if (!found) return true;
    const { own } = found;
    let attempts: Attempts | undefined = found;
    const message = this.chat.log.last("user", ({ typed }) => typed !== undefined)?.id;
    const earlier = attempts.results[own - 1];
    // It has been given more to do since.
    if (attempts.chosen && earlier && earlier.message !== message) return true;
    if (!attempts.chosen || !earlier) {
      const result = { ...(await this.result(finished)), message };
      if (this.isClosed) return false;
      attempts = await updateAttempts(attempts.file, ({ results }) => ({ results: results.with(own - 1, result) }));
    }
    if (attempts && !attempts.chosen && haveEnded(attempts, own)) attempts = await this.choose(attempts);
    if (!attempts?.chosen) return false;
    const chosen = attempts.chats[attempts.chosen.attempt - 1];
    if (attempts.chosen.attempt !== own) {
      if (chosen && !attempts.delivered && attempts.chosen.by !== "user") await this.wake(chosen.file);
      return false;
    }
    await updateAttempts(attempts.file, () => ({ delivered: true }));
    if (finished) await this.autoApply();
    return finished;
  }

  dispose(): void {
    this.isClosed = true;
  }

  private get contends(): boolean {
    return contenders(this.chat.identity.file) > 1;
  }

  private async result(finished: boolean): Promise<AttemptResult> {
    const { log, parts } = this.chat;
    const proposal = proposalOf(this.chat);
    const verdict = await verdictOf(parts);
    const changes = parts.find((part) => part.change)?.change?.() ?? [];
    const kind = verdict?.standing === "current" ? verdict.kind : "untested";
    const judged = kind === "failed" && verdict?.without === "failed" ? "failed-before" : kind;
    const patch = await proposal.patch().catch(() => undefined);
    const json = asJson(changes);
    return {
      standing: !finished ? "unfinished" : allPending(proposal).length === 0 ? "unchanged" : judged,
      files: proposal.pending().length,
      outputTokens: log.records.reduce((sum, record) => sum + (record.type === "call" ? record.usage.output : 0), 0),
      changes: json && log.blobs.put(json),
      patch: patch?.length && patch.length <= MAX_SHARED_BYTES ? log.blobs.put(patch) : undefined,
    };
  }

  private async choose(attempts: Attempts): Promise<Attempts | undefined> {
    const results = [...attempts.results];
    const changes = attempts.chats.map(({ file }, at) => fromJson(storeOf(file).blobs.get(results[at]?.changes ?? "")));
    const tester = this.chat.parts.find((part) => part.tryTests);
    // The others' tests can only part those that are level, and only tell where the checks pass otherwise.
    const level = leaders(results, 1).filter((number) => /^(proven|passed)$/.test(results[number - 1]?.standing ?? ""));
    for (const number of level.length > 1 ? level : []) {
      const [result, code, tried] = [results[number - 1], changes[number - 1], { passed: [], failed: [] } as Tried];
      for (const [at, tests] of changes.entries()) {
        const outcome = code && tests && at + 1 !== number ? await tester?.tryTests?.(code, tests) : undefined;
        if (outcome) tried[outcome].push(at + 1);
      }
      if (result) results[number - 1] = { ...result, passes: tried.passed, fails: tried.failed };
    }
    if (this.isClosed) return undefined;
    return updateAttempts(attempts.file, ({ chosen }) => (chosen ? {} : { results, chosen: best(results) }));
  }

  /** The chosen one's task has ended, and is taken up once more to deliver its result. */
  private async wake(file: string): Promise<void> {
    const log = new ChatLog(storeOf(file));
    const { delivery = {} } = (log.lastingFact(TASK)?.setup ?? {}) as { delivery?: object };
    if (!Object.values(delivery).some(Boolean)) return;
    // It may have left its result only a moment ago.
    while (isAtWork(file) && !this.isClosed) await sleep(LOOK_AGAIN_MS);
    log.catchUp();
    if (log.lastingFact(TASK_STATUS)?.kind === "ended" && !attemptsOf(file)?.delivered)
      setTaskStatus(file, log, { kind: "waiting" });
  }

  /** It was held back while the others worked. A flagged edit still waits for the user. */
  private async autoApply(): Promise<void> {
    const proposal = proposalOf(this.chat);
    const isPlain = proposal.commits.onlyAdds() && !proposal.pending().some(({ warning }) => warning);
    if (!this.chat.permissions.now().autoApply || allPending(proposal).length === 0) return;
    if (isPlain) await decide(this.chat, { kind: "apply" }, new AbortController().signal);
    else this.chat.view.notice("left-pending", t("Auto-apply left this attempt pending, since it needs your review."));
  }
}

type Tried = Record<"passed" | "failed", number[]>;

export async function take({ file }: Attempts, attempt: number): Promise<void> {
  await updateAttempts(file, ({ chosen }) => (chosen?.attempt === attempt ? {} : { chosen: { attempt, by: "user" } }));
}

/** One that failed may have been started again, and one that was cancelled leaves no result. */
function haveEnded({ results, chats }: Attempts, own: number): boolean {
  return chats.every(({ file }, at) => {
    const [result, status] = [results[at], readTicket(file)?.status];
    if (at + 1 === own || (result && result.standing !== "unfinished")) return true;
    return status === "failed" || status === "cancelled" || (!!result && !status);
  });
}

function asJson(changes: readonly PathChange[]): string | undefined {
  const states = changes.flatMap(({ before, after }) => [before, after]);
  const size = states.reduce((sum, state) => sum + (state?.kind === "file" ? state.bytes.length : 0), 0);
  if (size > MAX_SHARED_BYTES) return undefined;
  const plain = (state: PathChange["after"]): unknown =>
    state?.kind === "file" ? { ...state, bytes: (state.bytes as Buffer).toString("base64") } : state;
  return JSON.stringify(
    changes.map(({ file, before, after }) => ({ file, before: plain(before), after: plain(after) })),
  );
}

function fromJson(bytes: Buffer | undefined): PathChange[] | undefined {
  const revive = (key: string, value: unknown): unknown =>
    key === "bytes" ? Buffer.from(String(value), "base64") : value;
  return bytes && (JSON.parse(bytes.toString(), revive) as PathChange[]);
}
