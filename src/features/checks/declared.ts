// Which commands are the project's checks: those that the user has named, or else its manifests', and those added.
import fs from "node:fs";
import path from "node:path";
import type { Check } from "../../chat/checking";
import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { proposalOf } from "../../chat/review";
import type { Section } from "../../protocol/part";
import { ownPath } from "../../support/home";
import { t } from "../../support/l10n";
import { readUserFile } from "../../support/place";
import { projectKey } from "../../support/project";
import { anything, each, object, text } from "../../support/schema";
import { withFileLock, writePrivate } from "../../support/storage";
import { oneLine } from "../../support/text";
import { loadText } from "../../workspace/load-text";
import type { PathState } from "../../workspace/path-state";
import { declaredChecks, scriptsIn, type ReadText } from "./manifests";

type Needs = Services<"frontEnd" | "settings" | "workspace" | "review" | "view">;

export const CHECKS_FORMAT = 1;
const MAX_SCRIPT_LENGTH = 80;
const schema = object({ version: anything, root: anything, added: each(text), askedOn: text });

/** What the user has said of one project's checks. */
interface Choices {
  added: string[];
  /** The card that asked for a check. */
  askedOn?: string;
}

export const textOf = (state: PathState | undefined): string | undefined =>
  state?.kind === "file" ? state.bytes.toString() : undefined;

export class DeclaredChecks implements ChatPart {
  constructor(private readonly chat: Needs) {}

  private get roots(): readonly string[] {
    return this.chat.workspace?.roots ?? [];
  }

  private get file(): string {
    return ownPath(this.chat.frontEnd.home, "checks", `${projectKey(this.roots[0] ?? "")}.json`);
  }

  /** For a change to these files, in the tree that `layer` makes of the disk. Without files: those of the roots. */
  for(files: readonly string[], layer: ReadonlyMap<string, PathState | undefined> = new Map()): Check[] {
    const { workspace, settings, frontEnd } = this.chat;
    const [named, folder = ""] = [frontEnd.flags?.checks ?? settings().checks, this.roots[0]];
    const oneInEach = new Map(files.map((file) => [path.dirname(file), file]));
    const starts = [...oneInEach].map(([start, file]): [string, string] => [start, workspace?.rootOf(file) ?? folder]);
    const folders = files.length > 0 ? starts : this.roots.map((root): [string, string] => [root, root]);
    const found = named.length > 0 ? [] : declaredChecks(folders, this.reader(layer));
    const own = [...new Set([...named, ...this.choices().added])].map((command) => ({ command, folder }));
    return [...found.filter((check) => !own.some((other) => isSame(check, other))), ...own];
  }

  reader(layer: ReadonlyMap<string, PathState | undefined> = new Map()): ReadText {
    return (file) => {
      if (layer.has(file)) return textOf(layer.get(file));
      const drift = this.chat.workspace?.frozen?.drift;
      if (drift?.has(file)) return textOf(drift.get(file));
      try {
        return loadText(this.roots, file);
      } catch {
        // A large or binary lockfile still tells by being there.
        return fs.existsSync(file) ? "" : undefined;
      }
    };
  }

  /** With its folder, where that is not the project's. */
  show({ command, folder }: Check): string {
    return folder === this.roots[0] ? command : `(${proposalOf(this.chat).workspace.display(folder)}) ${command}`;
  }

  sections(): Section[] {
    if (!this.chat.workspace) return [];
    const lines = this.for([]).map((check) => {
      const name = /^(?:npm|pnpm|yarn|bun) (?:run )?(\S+)$/.exec(check.command)?.[1] ?? "";
      const script = scriptsIn(this.reader()(path.join(check.folder, "package.json")))[name];
      return this.show(check) + (typeof script === "string" ? ` (${oneLine(script, MAX_SCRIPT_LENGTH)})` : "");
    });
    const heading = "Checks, which the app runs on your change when you finish";
    return [{ key: "checks", text: lines.length > 0 ? `${heading}: ${lines.join("; ")}` : "" }];
  }

  choices(report: (problem: string) => void = this.chat.view.warnOnce): Choices {
    const { value, place } = readUserFile(this.file, report);
    if (Number(value.version) > CHECKS_FORMAT) {
      report(t("{0} was written by a newer Reasonix Pair. Update to change it.", this.file));
      return { added: [] };
    }
    const { added = [], askedOn } = schema(value, place) ?? {};
    return { added, askedOn };
  }

  choose(change: (choices: Choices) => Partial<Choices>): Promise<void> {
    return withFileLock(this.file, () => {
      // Writing would drop what could not be read.
      const choices = this.choices((problem) => {
        throw new Error(problem);
      });
      const next = { version: CHECKS_FORMAT, root: this.roots[0], ...choices, ...change(choices) };
      return writePrivate(this.file, `${JSON.stringify(next, null, 2)}\n`);
    });
  }
}

export function isSame(a: Check, b: Check): boolean {
  return a.command === b.command && a.folder === b.folder;
}
