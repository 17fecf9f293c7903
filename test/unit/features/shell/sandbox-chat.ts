import { execFileSync } from "node:child_process";
import { startChat } from "../../../support/chat";

export const sh = (command, more = {}) => ({ name: "run_command", args: { command, ...more } });
export const edit = (path, search, replace) => ({ name: "edit_file", args: { path, search, replace } });
export const MAKEFILE = "test:\n\t@grep -q fixed a.txt && echo '1 passed' || { echo '1 failed'; exit 1; }\n";

/** A chat, with what tests of the sandbox need of it. */
export async function start(files = {}, options = {}) {
  const h = await startChat({ files, ...options });
  return Object.assign(h, {
    /** One turn with a step for each call; gives their results. */
    async turn(...calls) {
      h.sim.reply(...calls.map((call) => ({ calls: [call] })), "Done.");
      await h.send("Go.");
      return h.results().slice(-calls.length);
    },
    pending: () => h.state().pending.map(({ path, operation }) => `${operation} ${path}`),
    verdict: async () => (await h.chat.query({ kind: "verdict", wait: true }))?.kind,
    git: (...args) =>
      execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.invalid", ...args], {
        cwd: h.root,
      }).toString(),
  });
}
