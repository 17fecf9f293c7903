import { Secrets } from "../../../../src/workspace/secrets/secrets";

/** The mask that a command's output passes in these folders. */
export const maskIn = (roots: string[], env = {}, named = []) =>
  new Secrets({ roots, env, keys: async () => [], mayRunGit: () => false }).forOutput(named);
