import fs from "node:fs";
import path from "node:path";
import type { Services } from "../../chat/feature";
import type { ChatPart, CheckUp } from "../../chat/part";
import { settingsChosen, settingsInConfig, settingsInEnvironment, type SettingsLayer } from "../../protocol/settings";
import { configFile, readConfig } from "../../support/config";
import { t } from "../../support/l10n";
import { PlaceInFile } from "../../support/place";
import { realSpelling } from "../../support/project";
import type { Report } from "../../workspace/load-text";

type Needs = Services<"frontEnd" | "config" | "workspace" | "view">;

/** Warns of a setting that is not used, before anything is spent without it. */
export class SettingsCheck implements ChatPart {
  constructor(private readonly chat: Needs) {}

  start(): void {
    this.layers(this.chat.view.warnOnce);
  }

  beforeRequest(): Promise<boolean> {
    this.layers(this.chat.view.warnOnce);
    return Promise.resolve(true);
  }

  checkUp(report: Report): CheckUp {
    const { home, flags } = this.chat.frontEnd;
    if (!flags?.noConfig) readConfig(home, report);
    const lines = new Map<string, string>();
    for (const [source, layer] of this.layers(report)) {
      for (const [key, value] of Object.entries(layer)) lines.set(key, `${key}: ${shown(value)} · ${source}`);
    }
    return { title: t("Settings"), lines: [...lines.values()] };
  }

  /** From the weakest to the strongest. */
  private layers(report: Report): [source: string, layer: SettingsLayer][] {
    const { frontEnd } = this.chat;
    const file = configFile(frontEnd.home);
    const chosen = frontEnd.settingsSource();
    const environment = t("The environment");
    for (const root of this.chat.workspace?.roots ?? []) {
      const misplaced = configFile(path.join(root, ".reasonix"));
      if (!fs.existsSync(misplaced) || realSpelling(misplaced) === realSpelling(file)) continue;
      report(t("{0} is not read. What it says belongs in {1}.", misplaced, file));
    }
    return [
      [file, settingsInConfig(this.chat.config(), PlaceInFile.inJsonFile(file, report))],
      [chosen, settingsChosen(frontEnd.settings(), PlaceInFile.in(chosen, report))],
      [environment, settingsInEnvironment(frontEnd.env, PlaceInFile.in(environment, report))],
    ];
  }
}

/** People paste a check-up into bug reports, so an address loses the parts that may hold a token. */
function shown(value: unknown): string {
  const isAddress = typeof value === "string" && /^\w+:\/\//.test(value);
  return JSON.stringify(isAddress ? value.replace(/[?#].*/s, "").replace(/^(\w+:\/\/)[^/]*@/, "$1") : value);
}
