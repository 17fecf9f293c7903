// Several attempts at one task, each an ordinary chat. log/attempts.ts ties them together, `contest` keeps one apart
// from the others and reports its end, and `rank` says which is the best. Here the user compares them, and takes another.
// The model sees nothing of this.
import path from "node:path";
import { badUsage, completeWords, type SlashCommand } from "../../chat/commands/slash";
import { defineFeature, type Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { formatCount } from "../../cost/format";
import { attemptsOf, type AttemptResult, type Attempts } from "../../log/attempts";
import { readSummary } from "../../log/summary";
import type { AttemptsReport } from "../../protocol/attempts";
import { commandAction } from "../../protocol/intents";
import type { CardItem, Row } from "../../protocol/items";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { watchFolder } from "../../support/watch-folder";
import { Contest, storeOf, take, type ContestNeeds } from "./contest";

type Needs = Services<"identity" | "view" | "frontEnd">;
type Own = Attempts & { own: number };

const USAGE = "[diff | take N]";
const CARD = "attempts";

function reasonOf({ chosen, results }: Attempts): string | undefined {
  if (!chosen) return undefined;
  const why = {
    verdict: t("No other has as good a verdict."),
    tests: t("Of those with the best verdict, it does best on the others' tests."),
    output: t("The checks do not tell it from the next best, and it wrote the least."),
    user: t("You took it."),
  }[chosen.by];
  return `${t("Attempt {0} of {1} is the result.", chosen.attempt, results.length)} ${why}`;
}

function markOf(result: AttemptResult | null | undefined): Row["mark"] {
  const marks = {
    proven: ["good", t("Proven")],
    passed: ["good", t("Passed")],
    untested: ["info", t("Not tested")],
    "failed-before": ["bad", t("Failed, as before")],
    failed: ["bad", t("Failed")],
    unchanged: ["info", t("No change")],
    unfinished: ["warning", t("Did not finish")],
  } as const;
  const [level, label] = result ? marks[result.standing] : (["info", t("No result yet")] as const);
  return { level, label };
}

function cardOf(attempts: Own, drawsMarks: boolean): CardItem {
  const rows = attempts.chats.map(({ name, file }, at): Row => {
    const [number, result] = [at + 1, attempts.results[at]];
    const { passes = [], fails = [] } = result ?? {};
    const facts = [
      // An icon does not tell Proven from Passed.
      drawsMarks && markOf(result)?.label,
      passes.length > 0 && t("passes the tests of {0}", passes.join(", ")),
      fails.length > 0 && t("fails the tests of {0}", fails.join(", ")),
      result && (result.files === 1 ? t("1 file") : t("{0} files", result.files)),
      result && t("{0} tokens written", formatCount(result.outputTokens)),
      readSummary(file)?.cost,
    ];
    const actions = [
      number !== attempts.own && commandAction(t("Open"), "sessions", name),
      number !== attempts.chosen?.attempt && !!result && commandAction(t("Take"), "attempts", `take ${number}`),
    ];
    return {
      mark: markOf(result),
      label: number === attempts.own ? t("Attempt {0} (this chat)", number) : t("Attempt {0}", number),
      detail: facts.filter(Boolean).join(" · "),
      actions: actions.filter((action) => action !== false),
    };
  });
  return {
    ...{ kind: "card", title: t("Attempts"), rows },
    markdown: reasonOf(attempts) ?? t("None is chosen yet."),
    actions: [commandAction(t("Compare the diffs"), "attempts", "diff")],
  };
}

function reportOf(attempts: Attempts): AttemptsReport {
  const reports = attempts.chats.map(({ name, file }, at) => {
    const { standing = "unfinished", fails = [] } = attempts.results[at] ?? {};
    const verdict = (["proven", "passed", "failed"] as const).find((kind) => standing.startsWith(kind));
    const [chosen, costUsd = 0] = [attempts.chosen?.attempt === at + 1, readSummary(file)?.costUsd];
    return { session: name, chosen, verdict: verdict ?? ("untested" as const), failsTestsOf: fails, costUsd };
  });
  return { attempts: reports, reason: reasonOf(attempts) };
}

/** The card follows the attempts' file, whichever process writes that. */
class AttemptsCard implements ChatPart {
  private watcher: ReturnType<typeof watchFolder>;

  constructor(private readonly chat: Needs) {}

  start(): void {
    const { identity, frontEnd } = this.chat;
    const attempts = attemptsOf(identity.file);
    if (!attempts || frontEnd.flags?.scripted) return;
    this.show();
    if (frontEnd.can.redraw)
      this.watcher = watchFolder(
        path.dirname(attempts.file),
        (it) => it === `${attempts.name}.attempts` && this.show(),
      );
  }

  show(): void {
    const { identity, view, frontEnd } = this.chat;
    const attempts = attemptsOf(identity.file);
    view.list.remove(CARD);
    if (attempts) view.show(cardOf(attempts, frontEnd.can.redraw), frontEnd.can.redraw ? CARD : undefined);
  }

  dispose(): void {
    this.watcher?.close();
  }
}

function diffsOf({ chats, results }: Attempts): string {
  const diffs = chats.map(({ file }, at) => {
    const patch = storeOf(file).blobs.get(results[at]?.patch ?? "");
    return `# ${t("Attempt {0}", at + 1)}: ${markOf(results[at])?.label}\n\n${patch?.toString() ?? ""}`;
  });
  return diffs.join("\n");
}

const attemptsCommand: SlashCommand<Needs & { attemptsCard: AttemptsCard }> = {
  name: "attempts",
  usage: USAGE,
  description: () => t("Compare the attempts at this task, or take another"),
  needsWorkspace: true,
  whileBusy: true,
  complete: completeWords("diff", "take "),
  async run({ identity, frontEnd, attemptsCard }, args) {
    const attempts = attemptsOf(identity.file);
    if (!attempts)
      throw new Failure("not-found", t("This chat is no attempt. Ask for some beside Send, or with --attempts."));
    if (!args.trim()) return attemptsCard.show();
    if (args.trim() === "diff") return frontEnd.open({ kind: "text", title: t("Attempts"), text: diffsOf(attempts) });
    const number = Number(/^take\s+(\d)$/.exec(args.trim())?.[1]);
    const chat = attempts.chats[number - 1];
    if (!chat) throw badUsage("attempts", `[diff | take 1-${attempts.chats.length}]`);
    await take(attempts, number);
    if (number === attempts.own) attemptsCard.show();
    else await frontEnd.open({ kind: "chat", name: chat.name });
  },
};

export const attemptsFeature = defineFeature({
  create: (chat: ContestNeeds & Needs) => ({ contest: new Contest(chat), attemptsCard: new AttemptsCard(chat) }),
  commands: [attemptsCommand],
  queries: {
    async endAttempt({ contest, identity }, { finished }) {
      await contest.endAttempt(finished);
      const attempts = attemptsOf(identity.file);
      return attempts ? reportOf(attempts) : { attempts: [] };
    },
  },
});
