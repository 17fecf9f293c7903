import type { Services } from "../../chat/feature";
import { explain, Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { revealInvisible } from "../../support/terminal-text";
import { approve, isApproved } from "../../workspace/approvals";
import { canBlock, type Hook } from "./hook";
import { fingerprintOf, type HookSource } from "./sources";

type Needs = Services<"frontEnd" | "view" | "questions">;

const KIND = "hooks";

export function describeHook({ event, match, command, cwd }: Hook): string {
  return revealInvisible(`${event}${match ? ` (${match})` : ""}: ${command}${cwd ? `  [cwd: ${cwd}]` : ""}`);
}

/** Lets a project's hooks run only once the user has seen them as they are now. */
export class HookTrust {
  /** Shared, so that tools that run together raise one question; kept, so that a no lasts for this chat. */
  private readonly answers = new Map<string, Promise<boolean>>();
  /** Counts even where the home folder cannot be written. */
  private readonly approvedHere = new Set<string>();

  constructor(private readonly chat: Needs) {}

  isApproved(source: HookSource): boolean {
    const { home, flags } = this.chat.frontEnd;
    if (source.scope === "user" || flags?.trust) return true;
    const fingerprint = fingerprintOf(source);
    return this.approvedHere.has(`${source.file}\n${fingerprint}`) || isApproved(home, source.cwd, KIND, fingerprint);
  }

  standing(source: HookSource): string {
    if (!this.chat.frontEnd.isTrusted()) return t("Off in an untrusted workspace");
    if (source.scope === "user") return t("Yours");
    return this.isApproved(source) ? t("The project's, approved") : t("The project's, not approved");
  }

  async allows(source: HookSource, signal: AbortSignal): Promise<boolean> {
    if (this.isApproved(source)) return true;
    if (this.chat.frontEnd.flags?.trust === false) return false;
    const fingerprint = fingerprintOf(source);
    const key = `${source.file}\n${fingerprint}`;
    const answer = this.answers.get(key) ?? this.ask(source, fingerprint, signal);
    this.answers.set(key, answer);
    return answer.catch((error: unknown) => {
      this.answers.delete(key);
      throw error;
    });
  }

  forgetAnswers(): void {
    this.answers.clear();
  }

  private async ask(source: HookSource, fingerprint: string, signal: AbortSignal): Promise<boolean> {
    const { chat } = this;
    const { option } = await chat.questions.ask(
      {
        topic: "trust",
        title: t("Run this project's hooks?"),
        detail: t("They are in {0}. You are asked again when they, or a script that they start, change.", source.file),
        code: source.hooks.map(describeHook).join("\n"),
        warning: t("Hooks run on your machine with your rights, and see your prompts and tool results."),
        options: [
          { id: "approve", label: t("Approve"), role: "yes" },
          { id: "decline", label: t("Not now"), role: "no" },
        ],
      },
      signal,
    );
    if (option !== "approve" && option !== "decline" && source.hooks.some(({ event }) => canBlock(event))) {
      throw new Failure(
        "hook-blocked",
        t(
          "The guards in {0} are new or changed, and nobody approved them. Pass --trust, or --no-trust to go without.",
          source.file,
        ),
      );
    }
    if (option !== "approve") {
      chat.view.notice("hooks-off", t("This project's hooks are off. /hooks reload asks again."));
      return false;
    }
    this.approvedHere.add(`${source.file}\n${fingerprint}`);
    await approve(chat.frontEnd.home, source.cwd, KIND, fingerprint).catch((error: unknown) => {
      chat.view.notice("not-remembered", t("That could not be remembered: {0}", explain(error)));
    });
    return true;
  }
}
