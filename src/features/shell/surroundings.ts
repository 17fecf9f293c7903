// What a check rests on outside the project, so that a verdict can follow that too.
import path from "node:path";
import type { Check, Surroundings } from "../../chat/checking";
import type { Services } from "../../chat/feature";
import { packageFolders } from "../../run/tree/copy/python";
import { packagesOf } from "../../run/wall/shown";
import { realSpelling } from "../../support/project";
import { readShown } from "../../workspace/approvals";
import { pathWithin } from "../../workspace/boundary";
import { findProgram } from "../../workspace/processes/shells";
import { statOf } from "../../workspace/stamp";
import { repositoriesOf } from "./show";

/** What manifests' scripts start, without the check's own words saying so. */
const INTERPRETERS = ["node", "python", "python3"];

export function surroundingsOf(chat: Services<"frontEnd" | "programs">): Surroundings {
  const [roots, { home }] = [chat.programs.roots(), chat.frontEnd];
  const isIn = (folders: readonly string[], file: string): boolean =>
    folders.some((it) => pathWithin(realSpelling(it), realSpelling(file)) !== undefined);
  const repositories = [...new Set(repositoriesOf(chat))].filter((top) => !isIn(roots, top));
  // A whole home never rests.
  const others = [...roots.flatMap(packagesOf), ...readShown(home, roots[0]).filter((it) => !isIn([it], home))];
  const isApart = (file: string): boolean => !isIn([...repositories, ...roots], path.dirname(file));
  return { repositories, others: others.filter(isApart), hidden: [home] };
}

/** An install or an upgrade replaces a program, or an entry in the folder of a Python's packages. */
export function toolchainOf(checks: readonly Check[], env: NodeJS.ProcessEnv): string {
  const names = checks.flatMap(({ command }) => command.match(/(?<=^|[;&|(]\s*)[\w.+-]+(?=\s|$)/g) ?? []);
  const programs = [...new Set([...INTERPRETERS, ...names])].flatMap((name) => findProgram(name, env) ?? []);
  const pythons = programs.filter((it) => /^py/.test(path.basename(it))).map((it) => path.dirname(it));
  const sites = packageFolders(env.HOME ? [...pythons, path.join(env.HOME, ".local/bin")] : pythons);
  const stamps = [...programs, ...sites].map((file) => statOf(file));
  return stamps.flatMap((it) => (it ? `${it.ino} ${it.size} ${it.mtimeMs}` : [])).join();
}
