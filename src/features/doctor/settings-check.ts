import fs from "node:fs";
import path from "node:path";
import type { JSONPath } from "jsonc-parser";
import type { Services } from "../../chat/feature";
import type { ChatPart, CheckUp } from "../../chat/part";
import {
  DEFAULT_SETTINGS,
  settingsChosen,
  settingsInConfig,
  settingsInEnvironment,
  type SettingsLayer,
} from "../../protocol/settings";
import { configFile, readConfig } from "../../support/config";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { PlaceInFile } from "../../support/place";
import { realSpelling } from "../../support/project";
import { nearest } from "../../support/spelling";
import type { Report } from "../../workspace/load-text";

type Needs = Services<"frontEnd" | "config" | "workspace" | "view">;

const LIMITS = /Budget$|^(maxSteps|writableFolder|currency)$/;

/** Warns of a setting that is not used, before anything is spent without it. Without a limit, nothing is spent. */
export class SettingsCheck implements ChatPart {
  constructor(private readonly chat: Needs) {}

  start(): void {
    this.layers(this.chat.view.warnOnce);
  }

  async beforeRequest(): Promise<boolean> {
    const faults: { problem: string; keys: JSONPath }[] = [];
    const note = (problem: string, keys: JSONPath = []): void => void faults.push({ problem, keys });
    const { home, flags } = this.chat.frontEnd;
    if (!flags?.noConfig) readConfig(home, note);
    const layers = this.layers((problem, keys) => {
      this.chat.view.warnOnce(problem);
      if (keys) note(problem, keys);
    });
    const isSet = (limit: string): boolean => layers.some(([, layer]) => limit in layer);
    const lost = faults.find(({ keys }) => {
      const limit = nearest(String(keys.at(-1)).replace(/^.*\./, ""), Object.keys(DEFAULT_SETTINGS)) ?? "";
      return keys.length === 0 || keys.join() === "pair" || (LIMITS.test(limit) && !isSet(limit));
    });
    if (!lost) return true;
    throw new Failure("budget-unchecked", `${t("Stopped, since a budget or a limit may be lost.")} ${lost.problem}`);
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
  private layers(report: (problem: string, keys?: JSONPath) => void): [source: string, layer: SettingsLayer][] {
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
