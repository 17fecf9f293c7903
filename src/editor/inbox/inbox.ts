// The inbox of one window: the host's list by stage, with verdicts that hold today. It knows nothing of VS Code.
import type { ChatHost } from "../../host/chat-host";
import type { Chat } from "../../protocol/chat";
import type { InboxPage, InboxRequest } from "../../protocol/inbox";
import type { ChatSummary } from "../../protocol/state";
import { CHAT_STAGES, type ChatStage } from "../../protocol/tasks";
import { Emitter, type Unsubscribe } from "../../support/emitter";
import { FreshVerdicts } from "./fresh-verdicts";

const [FIRST_ROWS, MORE_ROWS] = [20, 100];
const GATHER_MS = 50;
/** After this, what the user stopped or left unfinished is history. A task that has failed stays until they act. */
const UNFINISHED_FOR_MS = 24 * 3_600_000;

function stageOf({ state, task, updatedAt }: ChatSummary): ChatStage {
  return state === "failed" && task?.status !== "failed" && Date.now() - updatedAt > UNFINISHED_FOR_MS ? "done" : state;
}

export class Inbox {
  private readonly changes = new Emitter();
  readonly onChange = this.changes.subscribe;
  private readonly verdicts: FreshVerdicts;
  /** Once for each piece of work that needs it open. */
  private readonly borrowed: Chat[] = [];
  private readonly acting = new Set<string>();
  private readonly stopListening: Unsubscribe[];
  private telling: NodeJS.Timeout | undefined;
  private stranded: string[] = [];
  private wasInSight = false;

  constructor(
    readonly host: ChatHost,
    private readonly isInSight: () => boolean,
    private readonly onFailure: (error: unknown) => void,
  ) {
    const changed = (): void => this.changed();
    this.verdicts = new FreshVerdicts({ host, isInSight, withChat: this.withChat.bind(this), onChange: changed });
    this.stopListening = [
      host.onListChange(changed),
      host.onClose(changed),
      host.onEvent(({ event }) => event.kind === "state" && isInSight() && changed()),
    ];
  }

  async page({ query, more }: InboxRequest): Promise<InboxPage> {
    this.sightChanged();
    const chats = await this.host.list(query);
    const groups = CHAT_STAGES.map((stage) => {
      const all = chats.filter((chat) => stageOf(chat) === stage);
      // A name begins with its chat's date. By the last change, rows would swap places under the pointer.
      if (stage !== "done") all.sort((a, b) => (a.name < b.name ? -1 : 1) * (stage === "waiting" ? 1 : -1));
      const shown = all.slice(0, FIRST_ROWS + MORE_ROWS * more.filter((each) => each === stage).length);
      const rows = shown.map((chat) => ({
        ...chat,
        verdict: undefined,
        ...this.verdicts.of(chat),
        state: stage,
        isStranded: this.stranded.includes(chat.name),
        isActing: this.acting.has(chat.name),
      }));
      return { stage, count: all.length, rows };
    });
    return { query, groups: groups.filter(({ count }) => count > 0) };
  }

  /** No verdict that was earned before counts any longer. */
  filesChanged(log?: string): void {
    if (log && !this.verdicts.follow(log)) return;
    this.verdicts.forget();
    if (this.isInSight()) this.changed();
  }

  /** A watcher can miss a change, so each look at the inbox starts afresh. */
  sightChanged(): void {
    if (this.wasInSight === (this.wasInSight = this.isInSight())) return;
    this.filesChanged();
    if (this.wasInSight) this.resume().catch(this.onFailure);
  }

  uses(chat: Chat): boolean {
    return this.borrowed.includes(chat);
  }

  /** Opens a chat for as long as `work` takes. */
  async withChat<Result>(name: string, work: (chat: Chat) => Promise<Result>): Promise<Result> {
    const chat = await this.host.open({ name });
    this.borrowed.push(chat);
    try {
      return await work(chat);
    } finally {
      this.borrowed.splice(this.borrowed.indexOf(chat), 1);
      this.host.closeIfUnused(chat);
    }
  }

  /** A row does one thing at a time, so that a second press does nothing. */
  async once(name: string, work: () => Promise<void>): Promise<void> {
    if (this.acting.has(name)) return;
    this.acting.add(name);
    this.changed();
    await work().finally(() => {
      this.resume().catch(this.onFailure);
      this.acting.delete(name);
      this.changed();
    });
  }

  dispose(): void {
    clearTimeout(this.telling);
    for (const stop of this.stopListening) stop();
  }

  /** A runner that has died is started again, so that what is shown as waiting will run. */
  private async resume(): Promise<void> {
    if (!(await this.host.list()).some(({ state }) => state === "waiting")) return;
    this.stranded = await this.host.tasks.resume();
    this.changed();
  }

  private changed(): void {
    this.telling ??= setTimeout(() => {
      this.telling = undefined;
      this.changes.emit();
      this.verdicts.earn().catch(this.onFailure);
    }, GATHER_MS);
  }
}
