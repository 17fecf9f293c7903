import { Notebook } from "../edits/notebook";
import type { History } from "../log/history";
import { Comparison } from "../proposal/comparison";
import type { Draft } from "../proposal/draft";
import type { PendingEdit } from "../proposal/overlay";
import type { Proposal } from "../proposal/proposal";
import type { Proposed, Proposing, Risk } from "../proposal/proposing";
import { t } from "../support/l10n";
import { findPlaceholder, strayMask } from "./elision";
import { SteeringFiles } from "./steering-files";

interface RiskContext {
  history: History;
  autoApplies(): boolean;
  filesRead(): Iterable<string>;
}

/** Says of each edit why it must not be applied unseen, if so. */
export class Risks {
  private steering: SteeringFiles;
  /** The files that auto-apply has deleted in this turn, with lines that the model never read. */
  private readonly deletedUnread = new Set<string>();

  constructor(
    private readonly proposal: Proposal,
    private readonly model: RiskContext,
  ) {
    this.steering = new SteeringFiles(proposal.workspace, proposal.env);
  }

  endTurn(): void {
    this.steering = new SteeringFiles(this.proposal.workspace, this.proposal.env);
    this.deletedUnread.clear();
  }

  /** To delete a file and write it anew is to replace it, so the deletion is taken back and joins the new edit. */
  async propose(proposing: Omit<Proposing, "risk">): Promise<Proposed> {
    const { proposal } = this;
    let anew: string[] = [];
    const change = async (draft: Draft): Promise<void> => {
      await proposing.change(draft);
      const made = draft.changed().filter(({ operation }) => operation === "create" || operation === "move");
      anew = made.map(({ file }) => file).filter((file) => this.deletedUnread.has(file));
      if (anew.length > 0) throw new Error("Written anew.");
    };
    const risk: Proposing["risk"] = (...given) => this.risk(...given);
    return proposal.propose({ ...proposing, change, risk }).catch(async (error: unknown) => {
      if (anew.length === 0) throw error;
      await proposal.applied.undoDeletions(anew);
      const afterDeleting = async (draft: Draft): Promise<void> => {
        for (const file of anew) if (await draft.kind(file)) await draft.delete(file);
        await proposing.change(draft);
      };
      return proposal.propose({ ...proposing, change: afterDeleting, risk });
    });
  }

  private risk(entry: PendingEdit, comparison: Comparison, draft: Draft): Risk {
    const { workspace } = this.proposal;
    const { file, from, base } = entry;
    const stray = strayMask(comparison, base, workspace.secrets.mask);
    if (stray) {
      throw new Error(
        `${stray} would be written into ${workspace.display(file)} in a secret's place. Only edit_file, write_file and blocks put a value back, and only in the file that holds it: read that again, or copy the value by command.`,
      );
    }
    const placeholder = findPlaceholder(comparison);
    if (placeholder)
      return { warning: t('"{0}" seems to stand for code that would be lost.', placeholder), placeholder };
    const paths = [...new Set([file, from ?? file])].map((each) => workspace.named(each, "read"));
    if (paths.some((path) => path.protected || this.steering.includes(path.file, this.model.filesRead()))) {
      return { warning: t("This file steers the agent, git or the editor. Read the change with care.") };
    }
    if (paths.some((path) => path.secret)) return { warning: t("This file may hold keys or passwords.") };
    const inCells =
      draft.cellsRewritten.has(file) && new Comparison(cellLines(file, base), cellLines(file, entry.text));
    const unquoted = draft.rewritten.has(file) || this.deletedUnread.has(file) ? comparison : inCells;
    if (entry.operation === "delete" && this.model.autoApplies() && this.losesUnread(comparison))
      this.deletedUnread.add(file);
    if (entry.operation === "delete" || !unquoted || !this.losesUnread(unquoted)) return {};
    return { warning: t("This replaces lines that the model has not read."), unread: true };
  }

  /** Whether a line would go that is nowhere in what DeepSeek is sent. */
  private losesUnread(comparison: Comparison): boolean {
    const lost = comparison.changes.flatMap((change) => comparison.removedLines(change)).map((line) => line.trim());
    if (lost.every((line) => line === "")) return false;
    const sent = this.model.history.entries.map(({ message }) => JSON.stringify(message)).join("\n");
    let at = 0;
    return lost.some((line) => {
      const once = JSON.stringify(line).slice(1, -1);
      // Lines were mostly read in order. Those in a call's arguments are escaped twice.
      for (const [needle, start] of [
        [once, at],
        [once, 0],
        [JSON.stringify(once).slice(1, -1), 0],
      ] as const) {
        at = sent.indexOf(needle, start);
        if (at >= 0) return false;
      }
      return true;
    });
  }
}

/** A notebook as the model reads it, less the headings, whose numbers shift. */
function cellLines(file: string, text: string): string {
  return (Notebook.open(file, text)?.show() ?? text).replace(/^\[(cell \d+: \w+|no cells)\]\n/gm, "");
}
