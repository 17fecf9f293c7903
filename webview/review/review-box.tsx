// The one place to decide on what is pending, whichever turns it came from. The chat's cards only point here.
import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ChatState } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { Disclosure, IconButton } from "../controls/buttons";
import { Caution } from "../controls/caution";
import { openTarget } from "../host";
import { transcript } from "../store";
import { CommitList, describeGit } from "./commit-list";
import { Decision, FileDecision } from "./decision";
import { FileList, filesLabel, LineCounts } from "./file-list";
import { IgnoredFiles } from "./ignored-files";
import { VerdictBlock } from "./verdict";

/** A list of more rows starts folded. */
const FEW = 4;

const requests = signal(0);

/** Unfolds the review, and moves the focus there. */
export function showReview(): void {
  requests.value++;
}

export function hasPending({ pending, git }: ChatState): boolean {
  return pending.length + git.length > 0;
}

export function ReviewBox({ state }: { state: ChatState }): VNode {
  const { pending, git, verdict, busy, question } = state;
  const { ignored } = state.shell;
  // A question gets the room, and afterwards the list is as it was.
  const [choices, setChoices] = useState<Record<string, boolean>>({});
  const chosen = choices[question?.id ?? ""];
  const setChosen = (open: boolean): void => setChoices({ ...choices, [question?.id ?? ""]: open });
  const box = useRef<HTMLElement>(null);
  const [asked, seen] = [requests.value, useRef(requests.peek())];
  useLayoutEffect(() => {
    if (asked === seen.current) return;
    setChosen(true);
    box.current?.querySelector("button")?.focus();
  }, [asked]);

  const rows = pending.length + git.length * FEW + ignored.length;
  const open = chosen ?? (rows <= FEW && transcript.endsWithEdits.value && !question);
  const leftOut = ignored.reduce((sum, { files }) => sum + files, 0);
  const [title, ...rest] = [
    pending.length > 0 && t("{0} pending", filesLabel(pending.length)),
    git.length > 0 && describeGit(git),
    leftOut > 0 && t("{0} ignored, and left out", filesLabel(leftOut)),
  ].filter(Boolean);
  const blocked = git.find((it) => it.blocked)?.blocked;
  // What needs a close look is never folded away.
  const listed = open ? pending : pending.filter(({ warning }) => warning);
  const warnings = git.flatMap((it) => it.blocked ?? it.warning ?? []);
  // While the model works, the checks have yet to run, and saying so is only noise.
  const isDue = busy && (verdict?.standing === "stale" || verdict?.kind === "untested");
  const canApply = hasPending(state) && !blocked && !pending.some(({ clash }) => clash);
  return (
    <section ref={box} class="box review" aria-label={t("Pending edits")}>
      <div class="box-title">
        <Disclosure leading open={open} onToggle={setChosen}>
          <span class="clip">{title}</span> <LineCounts files={pending} />
        </Disclosure>
        {pending.length > 0 && (
          <IconButton icon="diff-multiple" label={t("Review all")} onClick={() => openTarget({ kind: "diff" })} />
        )}
      </div>
      {(!open || rows > FEW) && rest.length > 0 && <p class="folded muted small">{rest.join(" · ")}</p>}
      <div class="scroll changes">
        <FileList
          files={listed}
          end={({ file, clash }) => <FileDecision file={file} canApply={!blocked && !clash} />}
        />
        {open && git.map((it) => <CommitList key={it.file} git={it} />)}
        {open && <IgnoredFiles rows={ignored} named={hasPending(state)} />}
      </div>
      {warnings.map((text) => (
        <Caution text={text} small />
      ))}
      {canApply && verdict && !isDue && (open || !question) && <VerdictBlock verdict={verdict} />}
      {hasPending(state) && !question && <Decision state={state} />}
    </section>
  );
}
