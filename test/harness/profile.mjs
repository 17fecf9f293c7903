import fs from "node:fs";
import path from "node:path";
import { ROOT, scratchEnvironment, scratchFolder, writeFiles } from "./system.mjs";

export const SAMPLE_PROJECT = path.join(ROOT, "test/sample-project");

/** No welcome page, no built-in chat, and nothing that calls out. */
export const QUIET_SETTINGS = {
  "chat.disableAIFeatures": true,
  "extensions.autoCheckUpdates": false,
  "extensions.autoUpdate": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  // In a folder of this name, the editor does not notice changes.
  "files.watcherExclude": { "**/unwatched/**": true },
  "git.openRepositoryInParentFolders": "never",
  "json.schemaDownload.enable": false,
  "npm.fetchOnlinePackageInfo": false,
  "remote.autoForwardPorts": false,
  "security.workspace.trust.startupPrompt": "never",
  "telemetry.telemetryLevel": "off",
  "typescript.disableAutomaticTypeAcquisition": true,
  "update.mode": "none",
  "workbench.enableExperiments": false,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
  "workbench.tips.enabled": false,
};

/** A scratch home has no keychain, and a Mac would raise a dialog about that. */
export const NO_KEYCHAIN = ["--use-inmemory-secretstorage", "--use-mock-keychain"];

export function profileArguments(base) {
  return ["--user-data-dir", path.join(base, "data"), "--extensions-dir", path.join(base, "extensions")];
}

/** A throwaway VS Code profile, home and project. Without `files`, the project is a copy of the sample. */
export function scratchProfile({ files, homeFiles = {}, settings = {}, env = {}, sandbox = true } = {}) {
  const { folder: base, remove } = scratchFolder("pair");
  const home = path.join(base, "home");
  const project = path.join(base, files ? "project" : "sample-project");
  writeFiles(home, homeFiles);
  if (files) writeFiles(project, files);
  else fs.cpSync(SAMPLE_PROJECT, project, { recursive: true });

  writeFiles(base, { "data/User/settings.json": JSON.stringify({ ...QUIET_SETTINGS, ...settings }, null, 2) });

  // code-server watches the file of remote settings, but not that of user settings.
  const remote = {};
  const setSettings = (changes) =>
    writeFiles(base, { "data/Machine/settings.json": JSON.stringify(Object.assign(remote, changes), null, 2) });
  setSettings(sandbox ? {} : { "reasonixPair.sandbox": false });
  return { base, home, project, setSettings, remove, env: { ...scratchEnvironment(home), ...env } };
}
