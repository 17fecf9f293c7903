import * as vscode from "vscode";
import { resolveSettings, type Settings } from "../protocol/settings";
import { readConfig } from "../support/config";
import { defaultHome } from "../support/home";
import { isObject } from "../support/user-files";
import { SECTION } from "./ids";
import { SETTING_SCOPES } from "./manifest/setting-scopes";

/** Only what the user set, so that a default here never hides a choice in config.json. */
export class ChosenSettings {
  private known?: Partial<Settings>;

  get(): Partial<Settings> {
    return (this.known ??= read());
  }

  /** Calls `listener` when a setting changes, or the workspace becomes trusted. */
  watch(listener: () => void): vscode.Disposable {
    const changed = (): void => {
      this.known = undefined;
      listener();
    };
    return vscode.Disposable.from(
      vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration(SECTION) && changed()),
      vscode.workspace.onDidGrantWorkspaceTrust(changed),
    );
  }
}

/** The values are as the user typed them, and the chat checks them. */
function read(): Partial<Settings> {
  const configuration = vscode.workspace.getConfiguration(SECTION);
  const section = vscode.workspace.getConfiguration().inspect(SECTION);
  const keys = Object.entries(SETTING_SCOPES);
  const own = setOnly([
    ...unknownIn(section?.globalValue),
    ...keys.map(([key]): SettingEntry => [key, configuration.inspect(key)?.globalValue]),
  ]);
  if (!vscode.workspace.isTrusted) return own;
  // A workspace may narrow where edits go, but never replace the user's own limit.
  const hasLimit = resolveSettings(readConfig(defaultHome()), own, {}).writableFolder !== "";
  const open = keys.filter(([key, scope]) => scope === "window" && !(key === "writableFolder" && hasLimit));
  return setOnly([
    ...Object.entries(own),
    // Under a name that no setting has, these are warned of and never taken: a spelling must not get round a scope.
    ...unknownIn(section?.workspaceValue).map(([key, value]): SettingEntry => [`workspace.${key}`, value]),
    ...open.map(([key]): SettingEntry => [key, configuration.inspect(key)?.workspaceValue]),
  ]);
}

type SettingEntry = [key: string, value: unknown];

function unknownIn(section: unknown): SettingEntry[] {
  return Object.entries(isObject(section) ? section : {}).filter(([key]) => !Object.hasOwn(SETTING_SCOPES, key));
}

function setOnly(entries: readonly SettingEntry[]): Partial<Settings> {
  return Object.fromEntries(entries.filter(([, value]) => value != null));
}
