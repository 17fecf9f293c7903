import { useComputed } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ChatState } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { IconButton } from "../controls/buttons";
import { Group, GROUP_SIZE } from "../controls/group";
import { Icon } from "../controls/icon";
import { post } from "../host";
import { ItemView } from "../items/item-view";
import { Bubble } from "../items/user-message";
import type { TranscriptRow } from "../model/transcript";
import { rememberPlace, scrollToEnd, thinkBlocks, transcript, wantedPlace } from "../store";
import { ScrollKeeper } from "./scroll-keeper";
import { Welcome } from "./welcome";

let requestedBefore: TranscriptRow | undefined;

function loadOlder(): void {
  const [first] = transcript.entries.peek();
  if (!first || first === requestedBefore || !transcript.hasOlder.peek()) return;
  requestedBefore = first;
  post({ kind: "older", before: first.id });
}

const keeper = new ScrollKeeper({ onPlace: rememberPlace, onNearTop: loadOlder });

function Items({ entries }: { entries: readonly TranscriptRow[] }): VNode {
  const groups = Map.groupBy(entries, ({ position }) => Math.floor(position / GROUP_SIZE));
  return (
    <div class="items">
      {[...groups].map(([key, members]) => (
        <Group key={key} members={members} draw={(entry) => <ItemView key={entry.id} entry={entry} />} />
      ))}
    </div>
  );
}

function JumpToEnd(): VNode | null {
  if (keeper.following.value) return null;
  return (
    <div class="jump">
      <IconButton icon="arrow-down" label={t("Scroll to the end")} onClick={scrollToEnd} />
    </div>
  );
}

export function Conversation({ state }: { state: ChatState }): VNode {
  const view = useRef<HTMLDivElement>(null);
  const entries = transcript.entries.value;
  const place = wantedPlace.value;
  const reached = useRef<typeof place>(undefined);
  useLayoutEffect(() => (view.current ? keeper.attach(view.current) : undefined), []);
  useLayoutEffect(() => {
    if (reached.current === place) keeper.keepPlace();
    else keeper.goTo(place);
    reached.current = place;
  }, [place, entries[0]]);

  return (
    <div class="conversation">
      <div ref={view} class="viewport" role="log" aria-live="off" aria-label={t("Conversation")} tabIndex={0}>
        <div class="content">
          <h2 class="visually-hidden">{t("Conversation")}</h2>
          {transcript.hasOlder.value && (
            <button type="button" class="text-link older" onClick={loadOlder}>
              {t("Show earlier messages")}
            </button>
          )}
          {entries.length === 0 && !state.busy && <Welcome state={state} />}
          <Items key={state.name} entries={entries} />
          <Sending state={state} />
          <Activity state={state} />
        </div>
      </div>
      <JumpToEnd />
    </div>
  );
}

/** A message that a question or a slow server holds up. */
function Sending({ state: { sending, question, activity } }: { state: ChatState }): VNode | null {
  if (!sending || !(question ?? activity)) return null;
  // Its own row comes a frame before the state that says so.
  const last = transcript.entries.value.at(-1)?.item.value;
  if (last?.kind === "user" && last.text === sending) return null;
  return (
    <div class="user-line sending">
      <Bubble text={sending} />
    </div>
  );
}

function Countdown({ until }: { until: number }): VNode {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 250);
    return () => clearInterval(timer);
  }, []);
  return (
    <span class="countdown" role="timer">
      {t("Next try in {0} s", Math.max(0, Math.ceil((until - now) / 1_000)))}
    </span>
  );
}

function Activity({ state }: { state: ChatState }): VNode | null {
  const { busy, question, activity } = state;
  // A thought that streams has a spinner of its own.
  const isThinking = useComputed(() => {
    const last = transcript.entries.value.at(-1)?.item.value;
    return last?.kind === "think" && last.streaming && thinkBlocks.value !== "hide";
  }).value;
  if (!busy || (isThinking && activity?.until === undefined)) return null;
  return (
    <p class="activity muted">
      <Icon name={question ? "watch" : "loading"} />
      <span>
        {question ? t("Waiting for your answer") : (activity?.text ?? t("Working…"))}
        {activity?.until !== undefined && <Countdown until={activity.until} />}
      </span>
    </p>
  );
}
