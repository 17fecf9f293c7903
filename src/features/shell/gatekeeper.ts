// Tells the wall's gate what the user allows: downloads, the registries that only the project names, and single services.
// The model is told of each grant in a note.
import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { someOf } from "../../chat/questions";
import { commandAction } from "../../protocol/intents";
import type { Section } from "../../protocol/part";
import { realPathIfPresent } from "../../run/files";
import type { GatePolicy } from "../../run/gate/gate";
import { isSocket, parseService } from "../../support/endpoints";
import { t } from "../../support/l10n";
import { revealInvisible } from "../../support/terminal-text";
import { oneLine } from "../../support/text";
import type { CommandRequest } from "./command";
import type { Rules } from "./rules";

type Needs = Services<"frontEnd" | "settings" | "view" | "briefing" | "questions"> & { rules: Rules };

const LISTED_PACKAGES = 12;

export class Gatekeeper implements ChatPart, GatePolicy {
  /** All that this chat's commands have downloaded, in order. */
  readonly packages = new Set<string>();
  private shown = 0;
  /** The questions about registries that are open, and those that got no yes. */
  private readonly asked = new Map<string, Promise<boolean>>();
  private readonly refused = new Set<string>();
  private readonly closing = new AbortController();

  constructor(private readonly chat: Needs) {}

  allowsDownloads(): boolean {
    return this.chat.settings().downloads;
  }

  proxies(): NodeJS.ProcessEnv | undefined {
    return this.chat.frontEnd.proxies?.();
  }

  services(): string[] {
    return this.chat.rules.places("reach");
  }

  trusts(origin: string): boolean | undefined {
    if (this.chat.rules.places("registry").includes(origin)) return true;
    return this.refused.has(origin) ? false : undefined;
  }

  askToTrust(origin: string): Promise<boolean> {
    if (this.refused.has(origin)) return Promise.resolve(false);
    const asking = this.asked.get(origin) ?? this.askAbout(origin).finally(() => this.asked.delete(origin));
    this.asked.set(origin, asking);
    return asking;
  }

  onDownload(name: string): void {
    this.packages.add(revealInvisible(oneLine(name, 100)));
  }

  /** Gets the user's word for the service that a command asks for, and throws where it is no. */
  async grant({ reach, reason, command }: CommandRequest, signal: AbortSignal): Promise<void> {
    const { rules, questions, briefing } = this.chat;
    const named = reach?.trim() && parseService(reach);
    if (!named) return;
    // The user is to see where a link leads.
    const place = (isSocket(named) && realPathIfPresent(named)) || named;
    if (this.services().some((it) => it === named || it === place)) return;
    const { option, text } = await questions.ask(
      {
        topic: "command",
        title: t("Let commands reach {0}?", revealInvisible(place)),
        code: revealInvisible(command),
        detail: reason && t("The model says: {0}", revealInvisible(oneLine(reason, 500))),
        warning: isSocket(place)
          ? t("What they do there is real. Through a socket such as Docker's, they can do all that you can.")
          : t("What they do there is real, and /undo does not take it back."),
        options: [
          { id: "chat", label: t("Allow in this chat"), role: "yes" },
          { id: "always", label: t("Always allow"), detail: t("In this project. /permissions takes it back.") },
          { id: "deny", label: t("Deny"), role: "no", asksText: t("Tell the model why (optional)") },
        ],
      },
      signal,
    );
    if (option === "deny") throw new Error(`The user denied ${place}${text?.trim() ? `: ${text.trim()}` : "."}`);
    if (option !== "chat" && option !== "always") {
      throw new Error(`Not run: ${place} needs approval, and nobody answered. The user can give it with --reach.`);
    }
    await rules.addOrWarn([{ source: option === "chat" ? "chat" : "stored", allows: "reach", place }]);
    briefing.changed();
  }

  /** For a chat that has a sandbox. */
  section(): Section {
    const [services, registries] = [this.services(), this.chat.rules.places("registry")];
    const lines = [
      !this.allowsDownloads() && "Package downloads are switched off.",
      services.length > 0 && `Your commands may reach: ${services.join(", ")}.`,
      registries.length > 0 && `The user allows these registries of the project: ${registries.join(", ")}.`,
    ];
    const text = lines.filter(Boolean).join(" ");
    return { key: "gate", text, change: () => text || "Your commands may download packages, and reach nothing else." };
  }

  afterTurn(): void {
    const names = [...this.packages].slice(this.shown);
    if (names.length === 0) return;
    this.shown = this.packages.size;
    const isLong = names.length > LISTED_PACKAGES;
    const all = { label: someOf(names), actions: [commandAction(t("Show all"), "sandbox", "packages")] };
    const rows = isLong ? [all] : names.map((label) => ({ label }));
    this.chat.view.show({ kind: "card", title: t("Packages downloaded into the sandbox"), rows });
  }

  dispose(): void {
    this.closing.abort();
  }

  /** The download waits meanwhile. Should its tool give up first, the model learns the answer from a note. */
  private async askAbout(place: string): Promise<boolean> {
    const { rules, questions, briefing } = this.chat;
    const reply = await questions.askAside(
      {
        topic: "confirm",
        title: t("Download packages from {0}?", revealInvisible(place)),
        detail: t("The project or a pending edit names this registry, and your own settings do not."),
        warning: t("Commands could then send it whatever they can read."),
        options: [
          {
            id: "always",
            label: t("Always allow"),
            detail: t("In this project. /permissions takes it back."),
            role: "yes",
          },
          { id: "deny", label: t("Deny"), role: "no" },
        ],
      },
      this.closing.signal,
    );
    if (reply?.option === "always") await rules.addOrWarn([{ source: "stored", allows: "registry", place }]);
    else if (reply && !this.closing.signal.aborted) {
      this.refused.add(place);
      briefing.tell(`The user has not allowed the registry ${place}.`);
    }
    briefing.changed();
    return reply?.option === "always";
  }
}
