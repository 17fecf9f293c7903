import { createHash } from "node:crypto";
import fs from "node:fs";
import { projectSpellings } from "../log/chat-folder";
import { ownPath, projectHash } from "../support/home";
import { t } from "../support/l10n";
import { readUserFile } from "../support/place";
import { projectKey } from "../support/project";
import { anything, choice, each, list, object, record, text, type Reader } from "../support/schema";
import { withFileLock, writePrivate } from "../support/storage";
import { noteLook, noteRead, whileFilesStay } from "./file-memo";

const APPROVALS_FORMAT = 1;
/** For each kind; the oldest is then asked about again. */
const MAX_APPROVALS = 200;

/** As words. One typed as a whole, such as "npm test", is plain too, unless it has quotes. */
const grant: Reader<string[]> = (value, place) => {
  const words = typeof value === "string" && !/["']/.test(value) ? (value.match(/\S+/g) ?? []) : value;
  if (Array.isArray(words) && words.length > 0) return list(text)(words, place);
  return place.warn(t('Expected the first words of a command, as in ["npm", "test"], so it is not used.'));
};

const wayOut = object({
  route: choice(["network", "direct", "reach", "registry"]),
  words: grant,
  line: text,
  place: text,
});
const schema = object({
  ...{ version: anything, root: anything, seen: record(each(text)) },
  ...{ grants: each(grant), waysOut: each(wayOut), shown: each(text), unconfined: anything },
});

/** Lets commands go without a question: those that start with `words`, or exactly this `line`. */
export interface StoredRule {
  /** `run` is on the real files while nothing is pending. The others are ways out of the sandbox. */
  allows: "run" | "network" | "direct" | "reach" | "registry";
  words?: readonly string[];
  line?: string;
  /** With `reach` a service, and with `registry` an origin. These hold for every command. */
  place?: string;
}

interface Approvals {
  /** Hashes of what the user has seen, by kind. */
  seen: Record<string, string[]>;
  rules: StoredRule[];
  /** Paths outside the project that the sandbox shows. */
  shown: string[];
  /** Whether commands may run on a copy where there is no wall. Missing until the user has been asked. */
  unconfined?: boolean;
}

interface ApprovalsFile extends Approvals {
  file: string;
  problems: string[];
}

function fileFor(home: string, key: string): string {
  return ownPath(home, "approvals", `${key}.json`);
}

/** It lies outside the repository, so a project cannot approve itself. */
export function approvalsFile(home: string, root: string): string {
  return fileFor(home, projectKey(root));
}

/** A file that is not whole JSON, or is newer than we are, approves nothing. */
function readFile(file: string): ApprovalsFile {
  const nothing: ApprovalsFile = { file, problems: [], seen: {}, rules: [], shown: [] };
  noteRead(file);
  const { value, place } = readUserFile(file, (problem) => nothing.problems.push(problem));
  if (nothing.problems.length > 0) return nothing;
  if (Number(value.version) > APPROVALS_FORMAT) {
    return { ...nothing, problems: [t("{0} was written by a newer Reasonix Pair. Update to change it.", file)] };
  }
  const { seen = {}, grants = [], waysOut = [], shown = [], unconfined } = schema(value, place) ?? {};
  const rules = [
    ...grants.map((words): StoredRule => ({ allows: "run", words })),
    ...waysOut.flatMap(({ route, words, line, place }): StoredRule[] =>
      route ? [{ allows: route, words, line, ...(place && { place }) }] : [],
    ),
  ];
  return { ...nothing, seen, rules, shown, unconfined: typeof unconfined === "boolean" ? unconfined : undefined };
}

/** The project's own file, and then any under another spelling of its path. */
const read = whileFilesStay((home: string, root: string): Approvals & { files: ApprovalsFile[] } => {
  noteLook(root);
  const spellings = projectSpellings(home, root);
  spellings.forEach(noteLook);
  const files = spellings.map((spelling) => readFile(fileFor(home, projectHash(spelling))));
  const seen: Approvals["seen"] = {};
  for (const [kind, hashes] of files.flatMap((file) => Object.entries(file.seen))) {
    seen[kind] = [...new Set([...hashes, ...(Object.hasOwn(seen, kind) ? (seen[kind] ?? []) : [])])];
  }
  return {
    files,
    seen,
    rules: distinct(files.flatMap(({ rules }) => rules)),
    shown: distinct(files.flatMap(({ shown }) => shown)),
    unconfined: files.find(({ unconfined }) => unconfined !== undefined)?.unconfined,
  };
});

/** Gathers all into the project's own file, or a revoked grant would live on under another spelling. */
async function update(home: string, root: string, change: (approvals: Approvals) => Partial<Approvals>): Promise<void> {
  const own = approvalsFile(home, root);
  await withFileLock(own, async () => {
    const { files, ...approvals } = read(home, root);
    // Writing would drop what could not be read.
    const [problem] = files.flatMap(({ problems }) => problems);
    if (problem) throw new Error(problem);
    const { seen, rules, shown, unconfined } = { ...approvals, ...change(approvals) };
    const grants = rules.flatMap(({ allows, words }) => (allows === "run" ? [words] : []));
    const waysOut = rules.flatMap(({ allows: route, ...names }) => (route === "run" ? [] : { route, ...names }));
    const next = {
      version: APPROVALS_FORMAT,
      root,
      seen,
      grants,
      waysOut,
      ...(shown.length > 0 && { shown }),
      unconfined,
    };
    await writePrivate(own, `${JSON.stringify(next, null, 2)}\n`);
    for (const { file } of files) if (file !== own) fs.rmSync(file, { force: true });
  });
}

function distinct<Value>(values: readonly Value[]): Value[] {
  return [...new Map(values.map((value) => [JSON.stringify(value), value])).values()];
}

function fingerprint(content: string): string {
  return createHash("sha256").update(content).digest("hex");
}

/** Whether the user has approved exactly this content, such as a project's hooks or one of its MCP servers. */
export function isApproved(home: string, root: string, kind: string, content: string): boolean {
  return read(home, root).seen[kind]?.includes(fingerprint(content)) ?? false;
}

export function approve(home: string, root: string, kind: string, content: string): Promise<void> {
  const hash = fingerprint(content);
  return update(home, root, ({ seen }) => {
    const others = seen[kind]?.filter((other) => other !== hash) ?? [];
    return { seen: { ...seen, [kind]: [...others, hash].slice(-MAX_APPROVALS) } };
  });
}

export function readRules(home: string, root: string): { rules: StoredRule[]; problems: string[] } {
  const { rules, files } = read(home, root);
  return { rules, problems: files.flatMap(({ problems }) => problems) };
}

export function readShown(home: string, root: string): string[] {
  return read(home, root).shown;
}

export function changeShown(home: string, root: string, change: (shown: string[]) => string[]): Promise<void> {
  return update(home, root, ({ shown }) => ({ shown: change(shown) }));
}

export function readUnconfined(home: string, root: string): boolean | undefined {
  return read(home, root).unconfined;
}

export function storeUnconfined(home: string, root: string, unconfined: boolean): Promise<void> {
  return update(home, root, () => ({ unconfined }));
}

export function changeRules(home: string, root: string, change: (rules: StoredRule[]) => StoredRule[]): Promise<void> {
  return update(home, root, ({ rules }) => ({ rules: distinct(change(rules)) }));
}
