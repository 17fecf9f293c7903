// When the large ignored folders are walked: before a verdict is acted on, and a little after any other look.
import type { Subjects } from "./subject";

const MIN_PAUSE_MS = 500;
/** Sweeps that nobody waits for take a tenth of the time at most. */
const PAUSE_PER_MS = 10;

export class Sweeps {
  private readonly closing = new AbortController();
  private timer: NodeJS.Timeout | undefined;
  private pauseMs = MIN_PAUSE_MS;

  constructor(
    private readonly subjects: Subjects,
    private readonly onChange: () => Promise<void>,
  ) {}

  soon(): void {
    if (this.subjects.needsSweep && !this.closing.signal.aborted)
      this.timer ??= setTimeout(() => void this.now(), this.pauseMs).unref();
  }

  async now(): Promise<void> {
    if (await this.walk()) await this.onChange();
  }

  /** Says whether a folder has changed. */
  async walk(): Promise<boolean> {
    clearTimeout(this.timer);
    this.timer = undefined;
    const started = performance.now();
    // Only closing makes it fail.
    const hasChanged = await this.subjects.sweep(this.closing.signal).catch(() => false);
    this.pauseMs = Math.max(MIN_PAUSE_MS, (performance.now() - started) * PAUSE_PER_MS);
    return hasChanged;
  }

  close(): void {
    clearTimeout(this.timer);
    this.closing.abort();
  }
}
