import path from "node:path";
import type { Overlay } from "../proposal/overlay";
import { someOf } from "../tools/output-cap";
import { pathWithin } from "../workspace/boundary";
import { IgnoreRules } from "../workspace/ignore";
import { linkTarget } from "../workspace/real-path";
import { survey, type SearchScope, type Survey, type SurveyEntry } from "../workspace/walk";
import type { Workspace } from "../workspace/workspace";
import { statIfPresent } from "../proposal/content";
import type { TreeView } from "./tree-view";

/** What searches and trees pass over in some folders, so that no result passes for the whole truth. */
export class Unsearched {
  private readonly workspace: Workspace;

  private constructor(
    /** What is looked through: the private tree's own files too, where ignored files are. */
    readonly overlay: Overlay,
    private readonly scopes: readonly SearchScope[],
    readonly entries: readonly SurveyEntry[],
    readonly complete: boolean,
  ) {
    this.workspace = overlay.workspace;
  }

  static async in(view: TreeView, scopes: readonly SearchScope[], maxDepth?: number): Promise<Unsearched> {
    const surveys: Survey[] = await Promise.all(scopes.map((scope) => survey(scope, maxDepth)));
    const entries = surveys.flatMap((each) => each.entries);
    for (const link of entries.filter(({ skipped }) => skipped === "link")) {
      link.isFolder = (await statIfPresent(link.file).catch(() => undefined))?.isDirectory() ?? false;
    }
    const rules = new Map<string, IgnoreRules>();
    /** The outermost ignored folder on the way to a path, or the path itself if that is ignored. */
    const ignoredPart = (root: string, file: string, isFolder: boolean): string | undefined => {
      const own = rules.get(root) ?? IgnoreRules.at(root, view);
      rules.set(root, own);
      const names = pathWithin(root, file)?.split("/").filter(Boolean) ?? [];
      const count = names.findIndex((_, at) =>
        own.ignores(names.slice(0, at + 1).join("/"), isFolder || at < names.length - 1),
      );
      return count < 0 ? undefined : path.join(root, ...names.slice(0, count + 1));
    };
    const takesIgnored =
      view.unproposed.size > 0 &&
      scopes.every((scope) => scope.includeDeps || ignoredPart(scope.root, scope.folder, true));
    const known = new Set(entries.map(({ file }) => file));
    for (const { file, operation } of takesIgnored ? [] : view.unproposed.values()) {
      const part = ignoredPart(view.workspace.rootOf(file) ?? file, file, operation === "folder") ?? file;
      if (operation !== "delete" && !known.has(part) && known.add(part))
        entries.push({ file: part, isFolder: part !== file || operation === "folder", skipped: "ignored" });
    }
    return new Unsearched(
      takesIgnored ? view : view.proposed,
      scopes,
      entries,
      surveys.every((each) => each.complete),
    );
  }

  /** `wants` says which files matter. A folder always may. */
  ignored(wants: (file: string) => boolean): string[] {
    const names = this.skipped("ignored", wants).map((entry) => this.shown(entry));
    const deeper = !this.complete && !this.scopes.every((scope) => scope.includeDeps);
    if (names.length === 0) return deeper ? ["ignored files, if any (set include_deps: true)"] : [];
    return [`ignored: ${someOf(names)}${deeper ? ", maybe others" : ""} (set include_deps: true)`];
  }

  /** With `all`, also those that lead to what was searched under its own name. */
  links(wants: (file: string) => boolean, all = false): string[] {
    const [inside, outside] = [[] as string[], [] as string[]];
    for (const link of this.skipped("link", wants)) {
      const target = this.targetOf(link.file);
      const arrow = `${this.shown(link)} → ${target === undefined ? linkTarget(link.file) : this.workspace.display(target)}`;
      if (target === undefined) outside.push(arrow);
      else if (all || !this.wasSearched(target) || !(link.isFolder || wants(target))) inside.push(arrow);
    }
    return [
      ...(inside.length > 0 ? [`links: ${someOf(inside)} (give one as path)`] : []),
      ...(outside.length > 0 ? [`links out of the workspace: ${someOf(outside)} (use a command)`] : []),
    ];
  }

  secrets(wants: (file: string) => boolean): string[] {
    const isSecret = this.workspace.secretTest();
    const names = this.entries
      .filter(({ file, isFolder }) => !isFolder && isSecret(file) && wants(file))
      .map((entry) => this.shown(entry));
    return names.length > 0 ? [`may hold secrets: ${someOf(names)} (read_file asks the user)`] : [];
  }

  private skipped(why: SurveyEntry["skipped"], wants: (file: string) => boolean): SurveyEntry[] {
    return this.entries.filter(({ file, isFolder, skipped }) => skipped === why && (isFolder || wants(file)));
  }

  private shown({ file, isFolder }: SurveyEntry): string {
    return this.workspace.display(file) + (isFolder ? "/" : "");
  }

  private targetOf(link: string): string | undefined {
    try {
      return this.workspace.canonical(this.workspace.resolve(link, "read"));
    } catch {
      return undefined;
    }
  }

  private wasSearched(target: string): boolean {
    const holds = (folder: string): boolean => pathWithin(folder, target) !== undefined;
    const isIgnored = this.entries.some(({ file, skipped }) => skipped === "ignored" && holds(file));
    return !isIgnored && this.scopes.some(({ folder }) => holds(folder));
  }
}

/** A result, and under it one line for all that it leaves out. */
export function withGaps(text: string, gaps: readonly string[], title = "Not searched"): string {
  return gaps.length > 0 ? `${text}\n[${title}. ${gaps.join("; ")}]` : text;
}
