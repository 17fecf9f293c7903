import path from "node:path";
import { foldersAbove, textOf } from "../files";

/**
 * pnpm moves its store where it cannot link from there into the project, as between two overlays, and then refuses what
 * was installed from the usual one. This names the store that the project was installed from.
 */
export function pnpmStore(cwd: string, view: (file: string) => string): Record<string, string> {
  for (const folder of [cwd, ...foldersAbove(cwd).reverse()]) {
    const record = textOf(view(`${folder}/node_modules/.modules.yaml`));
    const store = /^\s*"?storeDir"?: *["']?(\/[^"'\n]+)/m.exec(record)?.[1];
    if (!store) continue;
    const major = Number(/packageManager"?: *["']?pnpm@(\d+)/.exec(record)?.[1]);
    return { [major < 11 ? "npm_config_store_dir" : "pnpm_config_store_dir"]: path.dirname(store) };
  }
  return {};
}
