import { existsSync, lstatSync } from "node:fs";
import path from "node:path";
import { t } from "../support/l10n";
import { checkPath, LOCAL_RULES, pathWithin, shownPath, type PathRules, type ResolvedPath } from "./boundary";
import type { FrozenFiles } from "./frozen";
import { ignoresCase, sameButForCase, spelledAsListed } from "./letter-case";
import { denier } from "./secrets/denied";
import { isSecretPath } from "./secrets/files";
import { Secrets } from "./secrets/secrets";

export interface OpenDocument {
  /** The editor's text, unsaved typing included, with the editor's line endings. */
  text: string;
  dirty: boolean;
  /** VS Code's name for the encoding that it would save in, such as `utf8bom` or `gbk`. */
  encoding: string;
}

/** The documents that an editor holds. Files are named by absolute path. */
export interface OpenDocuments {
  get(file: string): OpenDocument | undefined;
  /** The encoding that the settings name for a file, which counts before any guess. */
  configuredEncoding?(file: string): string | undefined;
  /** The files that hold unsaved typing. */
  unsaved(): string[];
  /** The files that the user has saved since that time. */
  savedSince?(time: number): string[];
  /** Changes the buffer in one undoable step, touching only what differs, and takes no focus. */
  edit(file: string, text: string): Promise<void>;
  /** Saves without formatters or other save participants, where the editor allows that. */
  save(file: string): Promise<void>;
  /** Resolves once a clean buffer shows the bytes that were written under it. */
  reloaded(file: string): Promise<void>;
}

export type { ResolvedPath } from "./boundary";

/** Often links, as when AGENTS.md leads to another agent's notes. */
const SENSITIVE_NAMES = [
  "REASONIX.md",
  "AGENTS.md",
  "CLAUDE.md",
  "CLAUDE.local.md",
  ".vscode",
  ".reasonix",
  ".agents",
  ".claude",
  ".codex",
  ".cursor",
  ".env",
  ".env.local",
];

export interface WorkspaceOptions {
  /** Absolute paths. A relative path means the first, unless it starts with another's name. */
  roots: readonly string[];
  documents?: OpenDocuments;
  ripgrepPaths?: readonly string[];
  /** The only folder that may be written; empty means all of the roots. */
  writableFolder?: () => string;
  /** The paths by which the first root was opened before, such as a link that is gone now. */
  formerRoots?: () => readonly string[];
  rules?: PathRules;
  secrets?: Secrets;
}

const MOST_SHOWN = 50_000;

/** The folders that a chat works in, and the one check that every read and write of a file goes through. */
export class Workspace {
  /** A card asks for each of its thousands of paths at every change. */
  private readonly shown = new Map<string, string>();
  readonly roots: readonly string[];
  readonly documents: OpenDocuments | undefined;
  readonly ripgrepPaths: readonly string[];
  readonly secrets: Secrets;
  /** Set while this process runs the chat's task. */
  frozen: FrozenFiles | undefined;
  private readonly rules: PathRules;
  private realRoots: string[] | undefined;

  constructor(private readonly options: WorkspaceOptions) {
    this.rules = options.rules ?? { ...LOCAL_RULES, realPath: (file) => this.realPath(file) };
    this.roots = options.roots.map((root) => this.rules.paths.resolve(root));
    this.secrets = options.secrets ?? new Secrets();
    this.documents = options.documents;
    this.ripgrepPaths = options.ripgrepPaths ?? [];
  }

  display(file: string): string {
    if (this.shown.size > MOST_SHOWN) this.shown.clear();
    const shown = this.shown.get(file) ?? shownPath(this.roots, file, this.rules.paths);
    this.shown.set(file, shown);
    return shown;
  }

  /** Throws, naming the real path, when `input` leaves the roots or, for a write, the writable folder. */
  resolve(input: string, access: "read" | "write"): ResolvedPath {
    return this.checked(checkPath(this.roots, input, this.rules), access);
  }

  /** The same for a canonical name, where it stands: no link at or above it is followed. */
  named(file: string, access: "read" | "write"): ResolvedPath {
    const { paths, realPath } = this.rules;
    const inPlace = (given: string): string => {
      const root = this.rootOf(given);
      return root === undefined ? realPath(given) : paths.resolve(realPath(root), paths.relative(root, given));
    };
    return this.checked(checkPath(this.roots, file, { paths, realPath: inPlace }), access);
  }

  /** The innermost root that holds `file`, by name alone. */
  rootOf(file: string): string | undefined {
    const around = this.roots.filter((root) => pathWithin(root, file, this.rules.paths) !== undefined);
    return around.sort((a, b) => b.length - a.length)[0];
  }

  /** A name that was stored while the project was open under another spelling, as it is spelled now. */
  respell(file: string): string {
    const { paths } = this.rules;
    const root = this.rootOf(file);
    if (root !== undefined) return paths.resolve(root, paths.relative(root, file));
    try {
      return paths.join(this.canonical(this.resolve(paths.dirname(file), "read")), paths.basename(file));
    } catch {
      const names = this.options.formerRoots?.().map((former) => pathWithin(former, file, paths));
      const name = names?.find((each) => each !== undefined);
      return name === undefined ? file : paths.join(this.roots[0] ?? "", name);
    }
  }

  /** The disk's name for what answers to the canonical name `file`, where that is in another case. */
  otherSpelling(file: string): string | undefined {
    const root = this.rootOf(file);
    if (root === undefined || !ignoresCase(path.dirname(file))) return undefined;
    const onDisk = this.canonical({ root, real: this.rules.realPath(file) });
    return onDisk !== file && sameButForCase(onDisk, file) ? onDisk : undefined;
  }

  /** Linux follows links, but gives a name back in the case in which it was asked. */
  private realPath(file: string): string {
    const real = LOCAL_RULES.realPath(file);
    if (process.platform !== "linux" || this.roots.includes(file)) return real;
    for (const root of (this.realRoots ??= this.roots.map(LOCAL_RULES.realPath))) {
      if (real.startsWith(`${root}/`)) return spelledAsListed(root, real.slice(root.length + 1));
    }
    return real;
  }

  private checked(resolved: ResolvedPath, access: "read" | "write"): ResolvedPath {
    for (const { name, real } of this.linkedPlaces()) {
      if (isSecretPath(name)) resolved.secret ||= real === resolved.real;
      else resolved.protected ||= pathWithin(real, resolved.real, this.rules.paths) !== undefined;
    }
    const deniedBy =
      access === "write" && [resolved.file, this.canonical(resolved)].map(denier(resolved.root, access)).find(Boolean);
    if (deniedBy) throw new Error(t("{0} is denied by {1}.", resolved.path, deniedBy));
    const folder = access === "write" ? this.options.writableFolder?.().trim() : undefined;
    if (!folder) return resolved;
    const writable = checkPath(this.roots, folder, this.rules);
    if (pathWithin(writable.real, resolved.real, this.rules.paths) !== undefined) return resolved;
    throw new Error(t("{0} is read-only: the writableFolder setting allows only {1}.", resolved.path, writable.path));
  }

  /** For many files at once: whether one is a secret by its name, by a link such as `.env` to it, or by a deny rule. */
  secretTest(): (file: string) => boolean {
    const secrets = this.linkedPlaces().filter(({ name }) => isSecretPath(name));
    const linked = secrets.flatMap(({ real }) => this.roots.map((root) => this.canonical({ root, real })));
    const deniers = this.roots.map((root) => denier(root, "read"));
    return (file) => isSecretPath(file) || linked.includes(file) || deniers.some((denies) => denies(file));
  }

  /** The real places behind the protected and secret names at the top of the roots that are links. */
  private linkedPlaces(): { name: string; real: string }[] {
    const { paths, realPath } = this.rules;
    return this.roots.flatMap((root) =>
      SENSITIVE_NAMES.flatMap((name) => {
        const link = paths.join(root, name);
        return existsSync(link) && lstatSync(link).isSymbolicLink() ? [{ name, real: realPath(link) }] : [];
      }),
    );
  }

  /** The one name that all links to a file share: its real place, under the root as the user opened it. */
  canonical({ root, real }: Pick<ResolvedPath, "root" | "real">): string {
    const { paths, realPath } = this.rules;
    return paths.resolve(root, paths.relative(realPath(root), real));
  }
}
