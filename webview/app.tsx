import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { useAttachmentDrop } from "./composer/attachments";
import { Composer } from "./composer/composer";
import { StatusLine } from "./composer/status-line";
import { isComposing } from "./controls/keys";
import { KeyForm } from "./dock/key-form";
import { PlanChecklist } from "./dock/plan-checklist";
import { QuestionCard } from "./dock/question-card";
import { Queue, WaitingTask } from "./dock/queue";
import { dispatch } from "./host";
import { InboxView } from "./inbox/inbox-view";
import { hasPending, ReviewBox } from "./review/review-box";
import { chat, inbox } from "./store";
import { Announcer } from "./views/announcer";
import { Conversation } from "./views/conversation";
import { TitleBar } from "./views/title-bar";

/** Pickers and text boxes that use Esc themselves keep it from getting here. */
function stopOnEscape(event: KeyboardEvent): void {
  const state = chat.peek();
  if (event.key === "Escape" && !isComposing(event) && (state?.busy || state?.question)) dispatch({ kind: "stop" });
}

export function App(): VNode | null {
  const dropping = useAttachmentDrop();
  useEffect(() => {
    document.addEventListener("keydown", stopOnEscape);
    return () => document.removeEventListener("keydown", stopOnEscape);
  }, []);

  const state = chat.value;
  if (!state) return null;
  return (
    <main class={dropping ? "dropping" : undefined}>
      <h1 class="visually-hidden">Reasonix Pair</h1>
      <div class="chat" inert={inbox.value !== undefined}>
        <TitleBar key={state.name} title={state.title} />
        <Conversation state={state} />
        <div class="dock">
          {state.key.status !== "present" && <KeyForm status={state.key} />}
          {state.plan && <PlanChecklist plan={state.plan} asking={state.question !== undefined} />}
          <WaitingTask state={state} />
          {state.queued.length > 0 && <Queue messages={state.queued} />}
          {(hasPending(state) || state.shell.ignored.length > 0) && <ReviewBox key={state.name} state={state} />}
          {state.question && <QuestionCard key={state.question.id} question={state.question} />}
        </div>
        <Composer state={state} />
        <StatusLine state={state} />
      </div>
      {inbox.value && <InboxView page={inbox.value} current={state.name} />}
      <Announcer />
    </main>
  );
}
