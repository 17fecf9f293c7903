import type { ResolvedPath } from "../workspace/workspace";
import type { Draft } from "../proposal/draft";
import { noSuchPath, resolveAnySpelling } from "../proposal/near-path";
import type { Overlay } from "../proposal/overlay";
import type { EditCall } from "../proposal/proposing";
import type { Reach, TreeView } from "./tree-view";

/** What the file tools need of a chat. */
export interface FileAccess {
  overlay(): Overlay;
  /** The same with what only the private tree has, at or under `input` or else every root. */
  view(input: string | undefined, reach: Reach): Promise<TreeView>;
  /** Rejects when the file is a secret that the user keeps from the model. */
  allowRead(file: string, signal: AbortSignal): Promise<void>;
  /** Undefined where that is no image. Rejects for one that cannot be sent. */
  picture(input: string, signal: AbortSignal): Promise<{ path: string; url: string } | undefined>;
  takesImages(): boolean;
  /** Whether the latest read of `subject` gave this text and is still in the request. */
  wasJustRead(subject: string, text: string): boolean;
  /** Notes the text that a read was taken from. */
  noteRead(file: string, text: string): void;
  /** Throws when the file has changed since the model read it, as a rewrite would lose that change. */
  checkUnchanged(input: string): Promise<void>;
  /** Adds what `change` drafts to the proposal, and says what became of it. */
  propose(call: EditCall, change: (draft: Draft) => Promise<void>, signal: AbortSignal): Promise<string>;
}

/** With `file` made canonical, as the overlay names files. */
export function locate(overlay: Overlay, input: string): ResolvedPath {
  const resolved = resolveAnySpelling(overlay.workspace, input, "read");
  return { ...resolved, file: overlay.nameOf(resolved) };
}

/** The folder that `input` names or, without it, every root. */
export async function foldersOf(overlay: Overlay, input: string | undefined): Promise<ResolvedPath[]> {
  if (!input || input === ".") return overlay.workspace.roots.map((root) => locate(overlay, root));
  const folder = locate(overlay, input);
  const kind = await overlay.kind(folder.file);
  if (!kind) throw await noSuchPath(overlay, folder);
  if (kind === "file") throw new Error(`${folder.path} is a file. Use read_file.`);
  return [folder];
}

export function firstLines(lines: readonly string[], limit: number, advice: string): string {
  const more = lines.length > limit ? [`[${lines.length - limit} more; ${advice}]`] : [];
  return [...lines.slice(0, limit), ...more].join("\n");
}
