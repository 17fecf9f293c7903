import { start } from "../shell/sandbox-chat";

export { edit, sh } from "../shell/sandbox-chat";
export const write = (path, content) => ({ name: "write_file", args: { path, content } });
export const remove = (path) => ({ name: "delete_file", args: { path } });

/** `make test` runs each script in tests/. */
export const PROJECT = {
  Makefile: 'test:\n\t@for t in tests/*.sh; do sh $$t || { echo "$$t is red"; exit 1; }; done\n',
  "a.txt": "broken\n",
  "b.txt": "good\n",
  "tests/b.sh": "grep -q good b.txt\n",
  ".gitignore": "*.local.json\nout/\n",
};
export const FIX = { name: "edit_file", args: { path: "a.txt", search: "broken", replace: "fixed" } };
export const BREAK = { name: "edit_file", args: { path: "b.txt", search: "good", replace: "bad" } };
export const TEST = write("tests/a.sh", "grep -q fixed a.txt\n");

/** A verdict in a few words, such as "failed before" or "untested: flaky". */
export function inShort(verdict) {
  if (!verdict) return "none";
  const { standing, kind, reason, without } = verdict;
  if (standing !== "current") return standing;
  return reason ? `${kind}: ${reason.code}` : kind === "failed" && without === "failed" ? "failed before" : kind;
}

export async function startChecked(files = {}, options = {}) {
  const h = await start({ ...PROJECT, ...files }, options);
  /** Each run of a check by the host, as where it ran. */
  const runs: string[] = [];
  const runner = h.services.parts.find((part) => part.checkRunner).checkRunner;
  for (const site of ["inCleanTree", "inModelsTree", "onRealFiles"]) {
    const run = runner[site].bind(runner);
    runner[site] = (...args) => (runs.push(site), run(...args));
  }
  const settled = async () => inShort(await h.chat.query({ kind: "verdict", wait: true }));
  return Object.assign(h, {
    runs,
    settled,
    /** As it is after a look at the files, without waiting for the checks. */
    looked: async () => inShort(await h.chat.query({ kind: "verdict" })),
    shown: () => inShort(h.state().verdict),
    /** One turn, and its verdict. The model answers each follow-up with words alone. */
    async judged(...calls) {
      h.sim.reply(...calls.map((call) => ({ calls: [call] })), "Done.");
      await h.send("Go.");
      return settled();
    },
    followUps: () => h.log.path.filter((record) => record.followsUp).length,
  });
}
