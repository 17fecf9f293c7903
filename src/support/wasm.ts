import v8 from "node:v8";

/** V8's own, which cannot be read: in Node 22 and later, and in Node 20. */
const USUAL_BUDGETS = [13_000_000, 1_800_000];
const setBudget = (budget: number): void => v8.setFlagsFromString(`--wasm-tiering-budget=${budget}`);

let loading: Promise<unknown> = Promise.resolve();

/**
 * V8 takes a function as huge as a grammar's lexer for hot after a few calls. It then spends half a second and 40 MB on
 * it, which the process waits for as it ends. A module keeps the budget that it was loaded with.
 */
export function withLateOptimizing<Module>(load: () => Promise<Module>): Promise<Module> {
  // An editor's flags may be frozen, and its process lasts.
  if (process.versions.electron) return load();
  const loaded = loading.then(async () => {
    // Stored code is good only under the same flags.
    const tag = v8.cachedDataVersionTag();
    setBudget(2 ** 31 - 1);
    return load().finally(() => USUAL_BUDGETS.some((budget) => (setBudget(budget), v8.cachedDataVersionTag() === tag)));
  });
  loading = loaded.catch(() => {});
  return loaded;
}
