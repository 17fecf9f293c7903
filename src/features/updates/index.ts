import type { SlashCommand } from "../../chat/commands/slash";
import { defineFeature, type Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { t } from "../../support/l10n";
import { VERSION } from "../../support/version";
import { checkDaily, newerRelease, releaseSource, updateFromSource, type Release } from "./releases";

type Needs = Services<"frontEnd" | "settings" | "view">;

function releaseNews({ version }: Release): string {
  return t("Reasonix Pair {0} is out. Update it in the Extensions view, or with `reasonix-pair update`.", version);
}

class UpdateCheck implements ChatPart {
  constructor(private readonly chat: Needs) {}

  start(): void {
    const { env, home, fetch } = this.chat.frontEnd;
    const source = releaseSource(env);
    if (!source || !this.chat.settings().checkForUpdates) return;
    void checkDaily(home, source, fetch).then(
      (release) => release && this.chat.view.notice("new-release", releaseNews(release)),
    );
  }
}

const updateCommand: SlashCommand<Needs> = {
  name: "update",
  description: () => t("Check for a newer release"),
  async run(chat) {
    const source = releaseSource(chat.frontEnd.env);
    if (!source) return chat.view.notice("no-release-source", updateFromSource());
    const release = await newerRelease(source, chat.frontEnd.fetch);
    chat.view.notice(
      release ? "new-release" : "up-to-date",
      release ? releaseNews(release) : t("Reasonix Pair {0} is the newest release.", VERSION),
    );
  },
};

export const updatesFeature = defineFeature({
  create: (chat: Needs) => ({ updates: new UpdateCheck(chat) }),
  commands: [updateCommand],
});
