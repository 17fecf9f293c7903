import fs from "node:fs";
import path from "node:path";
import { t } from "../../support/l10n";
import { look } from "../files";
import type { RunnerProblem } from "../runner";
import { THIS_MACHINE, wrongSystem } from "../wall/failure";
import { asProblem, Stage } from "../wall/proof";
import type { WallOptions } from "../wall/wall";
import { Checkout } from "./checkout";
import { realRoots } from "./spelling";
import { removeTree, treePath } from "./store";

/** Mounts the overlay on these very roots, and puts its wall to the proof. Undefined if it held. */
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
  let [stage, checkout]: [Stage?, Checkout?] = [];
  try {
    const roots = realRoots(options.roots);
    const { edit, file, project } = (stage = new Stage());
    const staged = stage.added({ ...options, env: options.env, roots });
    const { surface } = (checkout = await Checkout.open(place, { ...staged, spellings: new Map(), copy: undefined }));
    for (const each of [file, ...roots.map((root) => path.join(root, `.sandbox-probe-${process.pid}`))])
      await surface.change(each, (entry) => fs.writeFileSync(entry, edit));
    return await stage.problemOf(surface.wall, project, surface.view(project));
  } catch (error) {
    return asProblem(error);
  } finally {
    stage?.clearAway(checkout?.close(), () => removeTree(place));
  }
}
