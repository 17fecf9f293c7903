import os from "node:os";
import path from "node:path";
import { foldersFromTop, realSpelling } from "../../support/project";
import { statOf } from "../stamp";
import { deniedLines, deniedPaths, denier } from "./denied";
import { isSecretPath, SecretFiles } from "./files";
import { looksSecret, type Span } from "./forms";
import type { StoredFile } from "./in-git";
import { Mask, PLACEHOLDER, placeholderFor, type KnownSecrets } from "./mask";
import { isWorthHiding, readSmall, remotePasswords, secretsInEnvironment, SecretValues, standInFor } from "./values";

interface Sources {
  roots: readonly string[];
  env: NodeJS.ProcessEnv;
  /** Ours, which nothing reveals. */
  keys(): Promise<string[]>;
  mayRunGit(): boolean;
}

interface Denied {
  until: number;
  found: Promise<{ paths: string[]; lines: string }>;
}

export interface PrivateThings {
  denied: readonly string[];
  secret: readonly string[];
  /** The credentials in git's settings. */
  inGit: readonly string[];
}

const MAX_MET = 1000;
const SHORTEST_MET = 10;
const LONG_TEXT = 16_000;
/** Between two messages, the denied paths are looked for again as often as takes a fiftieth of the time. */
const DENIED_LAST = { perMsSpent: 50, atMostMs: 60_000 };
const NO_SOURCES: Sources = { roots: [], env: {}, keys: async () => [], mayRunGit: () => false };

/** One chat's mask: it follows the project's secret files, and what the user has let the model see of them. */
export class Secrets {
  readonly files: SecretFiles;
  /** In the rest of a root's repository, which commands can read. */
  private readonly around: SecretFiles;
  private current = new Mask();
  /** Also knows the ordinary lines of the secret files, which only a program would print. */
  private strict = this.current;
  private readonly values = new SecretValues();
  /** What the masks were made from. */
  private learnt: readonly unknown[] = [];
  private latest: Promise<unknown> | undefined;
  private keys: string[] = [];
  /** What was hidden once stays hidden without its name or its frame, as in a line from the middle of a key. */
  private readonly met = new Set<string>();
  private readonly shown = new Map<string, string>();
  private lastLong: { mask: Mask; text: string; spans: Span[] } | undefined;
  private denied: Denied | undefined;
  private privateThings: PrivateThings = { denied: [], secret: [], inGit: [] };

  constructor(private readonly sources: Sources = NO_SOURCES) {
    this.files = new SecretFiles(sources.roots);
    const tops = sources.roots.map((root) => foldersFromTop(root, os.homedir())[0]);
    this.around = new SecretFiles(tops.filter((top) => !sources.roots.includes(top)));
  }

  readonly mask = (text: string): string => {
    const spans = this.spansIn(text);
    for (const value of spans.map((span) => text.slice(...span))) {
      if (this.met.size < MAX_MET && value.length >= SHORTEST_MET && looksSecret(value)) this.met.add(value);
    }
    return this.current.hide(text, spans);
  };

  /** For what a program wrote, in which the lines of secret and denied files are hidden too, as in its output. */
  maskWritten(text: string): string {
    return this.strict.apply(text);
  }

  /** The user may have added a rule or a denied file since their last message. */
  refreshForMessage(): Promise<unknown> {
    this.denied = undefined;
    return this.refresh();
  }

  /** Learns the values anew. It does not wait for the search of a large project's deep folders. */
  refresh(): Promise<unknown> {
    return (this.latest = this.files.list(false).then((files) => this.learn(files)));
  }

  /** Waits for the latest refresh, which may have been left to run beside a request. */
  ready(): Promise<unknown> {
    return this.latest ?? this.refresh();
  }

  /** The mask for a program's output. `named` are secret files beyond the project's, or git's old versions of them. */
  async forOutput(named: readonly (string | StoredFile)[] = []): Promise<Mask> {
    return this.learn(await this.files.list(), named);
  }

  /** The user has said that the model may see this file. */
  async reveal(file: string): Promise<void> {
    this.shown.set(file, await readSmall(file));
  }

  /** What puts the secrets of `original` back into the model's text for that file. Other placeholders stay. */
  unmasker(original: string): (text: string) => string {
    let values: Map<string, string | undefined> | undefined;
    const valuesOf = (): Map<string, string | undefined> => {
      const found = new Map<string, string | undefined>();
      for (const span of [...this.current.find(original), ...this.strict.find(original)]) {
        const value = original.slice(...span);
        const placeholder = placeholderFor(value);
        // Two values that share a placeholder cannot be told apart.
        found.set(placeholder, !found.has(placeholder) || found.get(placeholder) === value ? value : undefined);
      }
      return found;
    };
    return (text) =>
      text.replace(PLACEHOLDER, (placeholder) => (values ??= valuesOf()).get(placeholder) ?? placeholder);
  }

  /** As the latest mask knows them, less the secret files that the user has let the model see. */
  async list(): Promise<PrivateThings> {
    await this.ready();
    return this.privateThings;
  }

  private deniedNow(): Denied {
    const started = performance.now();
    if (this.denied && started < this.denied.until) return this.denied;
    const found = Promise.all(this.sources.roots.map((root) => deniedPaths(root))).then(async (all) => {
      const lines = (await deniedLines(all.flat())).join("");
      const spent = performance.now() - started;
      denied.until = started + Math.min(spent * DENIED_LAST.perMsSpent, DENIED_LAST.atMostMs);
      return { paths: all.flat(), lines };
    });
    const denied: Denied = { until: started + DENIED_LAST.atMostMs, found };
    return (this.denied = denied);
  }

  /** The model pages through a long file, and each page takes the spans of all of it. */
  private spansIn(text: string): Span[] {
    if (text.length < LONG_TEXT) return this.current.find(text);
    if (this.lastLong?.mask !== this.current || this.lastLong.text !== text)
      this.lastLong = { mask: this.current, text, spans: this.current.find(text) };
    return this.lastLong.spans;
  }

  private async learn(files: readonly string[], named: readonly (string | StoredFile)[] = []): Promise<Mask> {
    const { roots, env } = this.sources;
    this.keys = await this.sources.keys();
    const inGit = this.sources.mayRunGit() ? await remotePasswords(roots, env, this.files.latest.repositories) : [];
    const secret = [...files, ...(await this.around.list(false))];
    const inFiles = await this.values.of([...new Set([...named, ...secret])], env);
    const { paths, lines: denied } = await this.deniedNow().found;
    this.privateThings = {
      denied: paths,
      inGit: inGit.filter(isWorthHiding),
      secret: secret.filter((file) => !this.shown.has(realSpelling(file))),
    };
    const sources = [JSON.stringify([env, this.keys, inGit]), this.met.size, denied, ...inFiles];
    if (sources.length === this.learnt.length && sources.every((it, at) => it === this.learnt[at])) return this.strict;
    this.learnt = sources;
    const loose = secretsInEnvironment(env, [...this.keys, ...inGit, ...inGit.filter(isWorthHiding).map(standInFor)]);
    const known: KnownSecrets = new Map([loose, ...inFiles].flatMap((it) => [...it]));
    for (const text of [...this.met, ...(denied.match(/[^\n]*\n/g) ?? [])]) if (!known.has(text)) known.set(text, 0);
    const isShown = (value: string): boolean =>
      [...this.shown.values()].some((text) => text.includes(value)) && !this.keys.some((key) => value.includes(key));
    this.current = new Mask(new Map([...known].filter(([text]) => !text.endsWith("\n"))), isShown);
    const isDenied = (name: string): boolean =>
      roots.some((root) =>
        [name, name.replace(/^\w\//, "")].map((each) => path.resolve(root, each)).some(denier(root, "read")),
      );
    const isDeniedFile = (name: string): boolean =>
      !isSecretPath(name) && roots.some((root) => statOf(path.resolve(root, name))?.isFile()) && isDenied(name);
    const isSecretFile = (name: string): boolean => isSecretPath(name) || isDenied(name);
    return (this.strict = new Mask(known, isShown, isSecretFile, isDeniedFile));
  }
}
