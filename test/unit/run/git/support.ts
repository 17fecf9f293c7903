import assert from "node:assert/strict";
import path from "node:path";
import { treesFolder } from "../../../../src/run/tree/store";
import { startChat } from "../../../support/chat";
import { bash, GIT_ENV, gitView, scratchRepository, workingFiles } from "../../../support/git";
import { COPY } from "../../../support/pairings";
import { scratchFolder } from "../../../support/scratch";

export const TWELVE_LINES = Array.from({ length: 12 }, (_, index) => `line ${index + 1}\n`).join("");
export const SIDE = "git switch -qc side; echo side > a.txt; git commit -qam side; git switch -q main";
/** `main` and `side` have each changed a.txt. */
export const CLASH = `${SIDE}; echo main > a.txt; git commit -qam main`;

/** A chat with a sandbox, in a repository that `before` has prepared. `folder` is the project, from the top. */
export async function startGitChat({
  before = "",
  files,
  init,
  folder = ".",
  settings,
  ...options
}: Record<string, unknown> = {}) {
  const top = options.top ?? scratchRepository(files, init);
  bash(top, before);
  const root = path.resolve(top, folder);
  // With no wall, git that reaches a remote or the home asks.
  const answer = COPY?.name === "none" ? "yes" : "no";
  const h = await startChat({ root, answer, env: GIT_ENV, settings: { sandbox: true, ...settings }, ...options });
  const view = (at = top) => ({ git: gitView(at), files: workingFiles(at) });
  return Object.assign(h, {
    top,
    view,
    /** One turn with this command. Resolves to its result. */
    async run(command) {
      h.sim.reply({ calls: [{ name: "run_command", args: { command } }] }, "Done.");
      await h.send("Go on");
      return h.results().at(-1);
    },
    async loseTree() {
      await h.chat.dispose();
      bash(h.home, `chmod -R u+rwX ${treesFolder(h.home)}; rm -r ${treesFolder(h.home)}`);
      await h.reopen();
    },
    card: () => h.items("edits").at(-1),
    subjects: () => h.state().git.flatMap(({ commits }) => commits.map(({ subject }) => subject)),
    /** What the app tells the model with the next message. */
    async told() {
      await h.send("And?");
      const { messages } = h.sim.requests.at(-1).body;
      const news = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
      return news.map(({ content }) => content).join("\n");
    },
  });
}

/** Runs each script as a command of its own, and holds Apply, Undo and redo against plain bash on a copy. */
export async function likePlainGit(h, scripts: string[], inside: string[] = []) {
  const copy = path.join(scratchFolder(), path.basename(h.top));
  bash(h.top, `cp -a . ${copy}`);
  const was = h.view();
  for (const script of scripts) {
    bash(path.join(copy, path.relative(h.top, h.root)), script);
    await h.run(script);
    assert.deepEqual(h.view(), was, "the user's repository is untouched");
  }
  const views = (top) => [".", ...inside].map((folder) => h.view(path.join(top, folder)));
  await h.send("/apply");
  assert.deepEqual([h.notices(), h.state().pending, h.state().git], [[], [], []]);
  assert.deepEqual(views(h.top), views(copy));
  await h.send("/undo");
  assert.deepEqual(h.view(), was);
  await h.send("/redo");
  assert.deepEqual(views(h.top), views(copy));
}
