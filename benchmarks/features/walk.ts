// One walk through the product's features, on any project.
import fs from "node:fs";
import path from "node:path";
import { writeFiles } from "../../test/harness/system.mjs";
import type { ScriptedCall } from "../../test/simulator";
import { commitAll, git } from "../hands-off/trees";

export interface Stop {
  what: string;
  input: string;
  /** What the model does with it, before it answers. */
  calls?: ScriptedCall[];
  answer?: string;
  /** It sets no check off. */
  isReport?: boolean;
  /** Throws unless it has had its effect on the project. */
  check?(root: string): void;
}

const MANY = 200;
const testFor = (value: number): string => `require("node:assert").equal(require("./value"), ${value});\n`;
const run = (command: string): ScriptedCall => ({ name: "run_command", args: { command } });
const write = (file: string, content: string): ScriptedCall => ({ name: "write_file", args: { path: file, content } });

/** A committed copy of `source`, with one check of its own. */
export function prepare(source: string, root: string): number {
  // A copy of a link would lead the walk into the folder itself.
  fs.cpSync(fs.realpathSync(source), root, {
    recursive: true,
    verbatimSymlinks: true,
    filter: (file) => path.basename(file) !== ".git",
  });
  writeFiles(root, {
    "walk/package.json": JSON.stringify({ scripts: { test: "node value.test.js" } }),
    "walk/value.js": "module.exports = 0;\n",
    "walk/value.test.js": testFor(0),
    ...Object.fromEntries(Array.from({ length: MANY }, (_, n) => [`walk/many/${n}.txt`, "old line\n".repeat(100)])),
  });
  commitAll(root);
  return git(root, "ls-files", "-z").split("\0").length - 1;
}

const holds = (file: string, text: string) => (root: string) => {
  if (!fs.readFileSync(path.join(root, file), "utf8").includes(text)) throw new Error(`${file} lacks ${text}.`);
};

export const WALK: Stop[] = [
  { what: "A first message", input: "Hello" },
  { what: "A mention", input: "Look at @walk/value.js" },
  { what: "A search", input: "Search", calls: [{ name: "search_content", args: { pattern: "TODO.*later" } }] },
  { what: "Finding files", input: "Find", calls: [{ name: "search_files", args: { pattern: "**/*.json" } }] },
  { what: "The first command", input: "Run", calls: [run("ls")] },
  { what: "`git status` as a command", input: "Again", calls: [run("git status --short")] },
  {
    what: "An edit and its test, to Proven",
    input: "Fix",
    calls: [write("walk/value.js", "module.exports = 1;\n"), write("walk/value.test.js", testFor(1))],
  },
  { what: "`/review`", input: "/review", answer: JSON.stringify({ asked: [], findings: [] }) },
  { what: "Apply", input: "/apply", check: holds("walk/value.js", "1") },
  {
    what: `A command changes ${MANY} files, to Passed`,
    input: "Format",
    calls: [run("sed -i s/old/new/ walk/many/*")],
  },
  { what: "Apply of those", input: "/apply", check: holds("walk/many/7.txt", "new") },
  { what: "Undo of those", input: "/undo", check: holds("walk/many/7.txt", "old") },
  { what: "`/commit`", input: '/commit "Fix"', check: holds(".git/COMMIT_EDITMSG", "Fix") },
  { what: "The model commits", input: "Commit", calls: [run("echo a > walk/a.txt; git add walk; git commit -qm A")] },
  { what: "`/apply --to-branch`", input: "/apply --to-branch a", check: holds(".git/refs/heads/a", "\n") },
  ...["/cost", "/stats", "/sessions", "/doctor"].map((input) => ({ what: `\`${input}\``, input, isReport: true })),
];
