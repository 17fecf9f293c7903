import fs from "node:fs";
import path from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { startChat } from "../../support/chat";

export { Buffers } from "./buffers";

export const edit = (file, search, replace) => ({ name: "edit_file", args: { path: file, search, replace } });
export const write = (file, content) => ({ name: "write_file", args: { path: file, content } });
export const move = (source, destination) => ({ name: "move_file", args: { source, destination } });
export const remove = (file) => ({ name: "delete_file", args: { path: file } });
export const read = (file, more = {}) => ({ name: "read_file", args: { path: file, ...more } });
export const block = (file, search, replace) =>
  `${file}\n<<<<<<< SEARCH\n${search}\n=======\n${replace}\n>>>>>>> REPLACE`;
export const numbered = (count) => Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join("");
/** Twelve numbered lines, but for those that are given by their number. */
export const lines = (others = {}) => numbered(12).replace(/line (\d+)/g, (line, number) => others[number] ?? line);

export async function decideHunk(h, name, index, accept, comment?) {
  const hunks = await h.review().hunks(h.file(name));
  await h.review().decideHunk(h.file(name), hunks[index].id, accept, comment);
}

/** A chat with short ways to make the model call tools, and to look at the result. */
export async function startReview(options = {}) {
  const h = await startChat({ ...options, frontEnd: { ripgrepPaths: [rgPath], ...options.frontEnd } });
  return Object.assign(h, {
    review: () => h.services.proposal,
    file: (name) => path.join(h.root, name),
    bytes: (name) => fs.readFileSync(path.join(h.root, name)),
    exists: (name) => fs.existsSync(path.join(h.root, name)),
    rows: (card = -1) =>
      h
        .items("edits")
        .at(card)
        .files.map((row) => `${row.status} ${row.operation} ${row.path} +${row.added} -${row.removed}`),
    /** One turn with these calls. Resolves to their results. */
    async call(...calls) {
      h.sim.reply({ calls }, "Done.");
      await h.send("Go on");
      return h.results().slice(-calls.length);
    },
    /** What the app tells the model with the next message. */
    async told() {
      await h.send("And?");
      const { messages } = h.sim.requests.at(-1).body;
      const news = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
      return news.map(({ content }) => content).join("\n");
    },
  });
}
