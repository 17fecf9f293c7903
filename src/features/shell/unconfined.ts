// Where a machine has no wall, the user says once for each project whether commands may run on a copy all the same.
import type { Services } from "../../chat/feature";
import type { RunnerProblem } from "../../run/runner";
import { t } from "../../support/l10n";
import { readUnconfined, storeUnconfined } from "../../workspace/approvals";

type Needs = Services<"frontEnd" | "workspace" | "view" | "questions">;

export class Unconfined {
  /** In this chat, where the answer could not be stored, or there was none. */
  private given: boolean | undefined;
  /** The user's word in this chat outranks `--unconfined`. */
  private hasAnswered = false;

  constructor(private readonly chat: Needs) {}

  private get place(): [home: string, root: string] {
    return [this.chat.frontEnd.home, this.chat.workspace?.roots[0] ?? ""];
  }

  /** Undefined until the user has been asked. */
  get isAllowed(): boolean | undefined {
    const { flags = {} } = this.chat.frontEnd;
    if (flags.sandbox || (flags.unconfined && !this.hasAnswered)) return !flags.sandbox;
    return this.given ?? readUnconfined(...this.place) ?? (flags.scripted && !flags.unwatched ? false : undefined);
  }

  async ask({ cause, mend }: RunnerProblem, signal: AbortSignal): Promise<void> {
    const { option } = await this.chat.questions.ask(
      {
        topic: "confirm",
        title: t("Let commands run on a copy of this project, without asking?"),
        detail: [
          t("The model can then test its edits before you apply them."),
          t("There is no sandbox here. {0} {1}", cause, mend),
        ].join("\n"),
        warning: t(
          "Nothing confines these commands: they can use the network, and read or change whatever you can. You are still asked when one names a secret file, a path of yours outside the project, or a git remote.",
        ),
        options: [
          { id: "copy", label: t("Run on a copy"), detail: t("In this project. /sandbox takes it back."), role: "yes" },
          { id: "real", label: t("Ask each time"), detail: t("Commands run on your real files."), role: "no" },
        ],
      },
      signal,
    );
    if (option === "copy" || option === "real") await this.set(option === "copy");
    else this.given = false;
  }

  async set(isAllowed: boolean): Promise<void> {
    [this.given, this.hasAnswered] = [isAllowed, true];
    await this.chat.view.warnOnFailure(async () => {
      await storeUnconfined(...this.place, isAllowed);
      this.given = undefined;
    });
  }
}
