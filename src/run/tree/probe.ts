import fs from "node:fs";
import path from "node:path";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import { look, textOf } from "../files";
import { RunnerError, type RunnerProblem } from "../runner";
import { THIS_MACHINE, unknownProblem, wrongSystem } from "../wall/failure";
import type { WallOptions } from "../wall/wall";
import { Checkout } from "./checkout";
import { realRoots } from "./spelling";
import { removeTree, treePath } from "./store";

const TIMEOUT_MS = 20_000;

/** Runs a command on these very roots, which must see a pending edit and leave the disk alone. Undefined if it did. */
export async function probeOverlay(stateFolder: string, options: WallOptions): Promise<RunnerProblem | undefined> {
  const system = wrongSystem(THIS_MACHINE);
  if (system) return system;
  // Without its capabilities, root could change none of another user's files.
  const foreign = process.getuid?.() === 0 && options.roots.find((root) => look(`${root}/.`)?.uid);
  if (foreign) {
    const cause = t("{0} belongs to another user, whose files root cannot change in the sandbox.", foreign);
    return { kind: "owner", cause, mend: t("Run as the user who owns it.") };
  }
  const place = treePath(stateFolder);
  let checkout: Checkout | undefined;
  let said = "";
  try {
    const roots = realRoots(options.roots);
    const [cwd = "/"] = roots;
    const file = path.join(cwd, `.sandbox-probe-${process.pid}`);
    checkout = await Checkout.open(place, { ...options, roots, spellings: new Map(), copy: undefined });
    await checkout.surface.change(file, (entry) => fs.writeFileSync(entry, "edit\n", { flag: "wx" }));
    const args = ["-c", 'read -r word < "$0" && echo "$word seen" > "$0"', file];
    const onData = (bytes: Buffer): string => (said += bytes.toString());
    const { ending } = await checkout.surface.wall.run(
      { file: "/bin/sh", args, cwd, env: {}, timeoutMs: TIMEOUT_MS, onData },
      { isOurs: true },
    );
    const works = textOf(checkout.surface.view(file)) === "edit seen\n" && !look(file);
    return works ? undefined : unknownProblem(said.trim() || ending.kind);
  } catch (error) {
    return error instanceof RunnerError ? error.problem : unknownProblem(explain(error));
  } finally {
    await checkout?.close();
    await removeTree(place);
  }
}
