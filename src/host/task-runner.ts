// Runs one runner's tasks, a few at once, and returns when none is left. It learns of them from their tickets alone,
// and sleeps until one changes or comes due.
import { runnerLock } from "../features/tasks/hand-over";
import { LOOK_EVERY_MS } from "../features/tasks/notices";
import { markTicketFailed, ticketsIn } from "../log/task";
import { isAtWork, tryLock, untilAwake } from "../log/turn-lock";
import type { Chat } from "../protocol/chat";
import type { FrontEnd, HandOver } from "../protocol/front-end";
import { explain } from "../support/errors";
import { watchFolder } from "../support/watch-folder";
import { openChat } from "./open-chat";

/** In a project, by all of its runners. */
export const TASKS_AT_ONCE = 3;
/** Before a task is taken up again that could not be moved, as when another process was busy with it. It doubles. */
const REST_MS = 250;
const LONGEST_REST_MS = 60_000;

type Waiting = ReturnType<typeof ticketsIn>[number];

export class TaskRunner {
  private readonly active = new Map<string, Promise<void>>();
  private readonly rests = new Map<string, { ms: number; until: number }>();
  private readonly stopping = new AbortController();
  private wake = (): void => {};

  constructor(
    private readonly given: HandOver,
    private readonly frontEnd: FrontEnd,
  ) {}

  /** `onPresent` says that this runner, or another in its place, will find any task that is stored from now on. */
  async run(onPresent: () => void): Promise<void> {
    const { home, folder, runner } = this.given;
    const lock = runnerLock(home, folder, runner);
    await untilAwake(lock, onPresent);
    // Whoever gives a task while the lock is held starts no runner, so the tickets are read once more without it.
    do {
      const unlock = await tryLock(lock);
      onPresent();
      if (!unlock) return;
      const watcher = watchFolder(folder, (entry) => /\.(task|running|lock)$/.test(entry) && this.wake());
      await this.work().finally(() => {
        watcher?.close();
        unlock();
      });
    } while (!this.stopping.signal.aborted && this.waiting().some((task) => task.runner === runner));
  }

  /** The tasks go on with the next start. */
  stop(): void {
    this.stopping.abort();
    this.wake();
  }

  private waiting(): Waiting[] {
    return ticketsIn(this.given.folder).filter(({ status }) => status === "waiting");
  }

  private async work(): Promise<void> {
    const { active, rests } = this;
    const dueAt = ({ name, notBefore = 0 }: Waiting): number => Math.max(notBefore, rests.get(name)?.until ?? 0);
    while (!this.stopping.signal.aborted) {
      const all = this.waiting().filter(({ name }) => !active.has(name));
      const own = all.filter(({ runner }) => runner === this.given.runner);
      if (own.length + active.size === 0) return;
      const now = Date.now();
      const elsewhere = all.filter(({ file }) => isAtWork(file));
      const due = own.filter((task) => dueAt(task) <= now && !elsewhere.includes(task));
      const room = Math.max(0, TASKS_AT_ONCE - active.size - elsewhere.length);
      for (const task of due.slice(0, room)) active.set(task.name, this.take(task));
      const pauses = own.map((task) => dueAt(task) - now).filter((ms) => ms > 0);
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, Math.min(LOOK_EVERY_MS, ...pauses));
        this.wake = () => resolve(clearTimeout(timer));
      });
    }
    await Promise.all(active.values());
  }

  private async take({ name, file }: Waiting): Promise<void> {
    try {
      const chat = await openChat({ name, roots: this.given.roots, frontEnd: this.frontEnd });
      const isUntouched = await this.drive(chat).finally(() => chat.dispose());
      const ms = Math.min(2 * (this.rests.get(name)?.ms ?? REST_MS / 2), LONGEST_REST_MS);
      if (isUntouched) this.rests.set(name, { ms, until: Date.now() + ms });
      else this.rests.delete(name);
    } catch (error) {
      markTicketFailed(file, explain(error));
    } finally {
      this.active.delete(name);
      this.wake();
    }
  }

  /** Until the task ends, waits, is cancelled or asks. Says whether it stands where it stood. */
  private async drive(chat: Chat): Promise<boolean> {
    const { signal } = this.stopping;
    const before = JSON.stringify(chat.state().task);
    let leave = (): void => {};
    const left = new Promise<void>((resolve) => (leave = resolve));
    signal.addEventListener("abort", leave);
    chat.onEvent((event) => {
      if (event.kind !== "state") return;
      const { question, task, busy } = event.state;
      if (question || (task?.status === "cancelled" && !busy)) leave();
    });
    if (!signal.aborted) await Promise.race([chat.dispatch({ kind: "runTask" }), left]);
    signal.removeEventListener("abort", leave);
    return JSON.stringify(chat.state().task) === before;
  }
}
