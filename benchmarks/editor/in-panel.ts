// Measurements made by the panel's own clock, so that driving the browser adds nothing to them.
import type { Frame } from "playwright-core";

/** tsx wraps named functions in a helper, which the page must have too. */
async function prepare(panel: Frame): Promise<void> {
  await panel.evaluate("window.__name = (value) => value");
}

/** From the click on a chat in the history to the frame that shows its last message. */
export async function timeOpening(panel: Frame, title: string, lastText: string): Promise<number> {
  await prepare(panel);
  return panel.locator(".open-chat", { hasText: title }).evaluate(async (row: HTMLElement, text) => {
    const start = performance.now();
    row.click();
    do await new Promise(requestAnimationFrame);
    while (!document.querySelector("[role=log]").textContent.includes(text));
    await new Promise((painted) => setTimeout(painted));
    return performance.now() - start;
  }, lastText);
}

/** The returned function gives the time of the frame that first showed the inbox's rows. */
export async function watchInbox(panel: Frame): Promise<() => Promise<number>> {
  await prepare(panel);
  const watch = await panel.evaluateHandle(() => {
    const painted = async () => {
      do await new Promise(requestAnimationFrame);
      while (!document.querySelector(".open-chat"));
      await new Promise((next) => setTimeout(next));
      return performance.timeOrigin + performance.now();
    };
    return { at: painted() };
  });
  return () => watch.evaluate(({ at }) => at);
}

/** For each key of `typed`, the time until the frame that shows its suggestions. */
export async function timeKeys(panel: Frame, typed: string): Promise<number[]> {
  await prepare(panel);
  return panel.locator("#message").evaluate(async (box: HTMLTextAreaElement, keys) => {
    const times = [];
    box.focus();
    for (let length = 1; length <= keys.length; length++) {
      const listening = new AbortController();
      const answered = new Promise<void>((done) => {
        addEventListener("message", ({ data }) => data.kind === "completions" && done(), listening);
      });
      const start = performance.now();
      box.value = keys.slice(0, length);
      box.dispatchEvent(new InputEvent("input", { bubbles: true }));
      await answered;
      await new Promise(requestAnimationFrame);
      times.push(performance.now() - start);
      listening.abort();
      await new Promise((next) => setTimeout(next, 120));
    }
    return times;
  }, typed);
}

/**
 * The returned function gives the longest task that the browser reported, which is 0 where none took over 50 ms, and
 * the longest time for which a timer could not run, which also counts waiting between tasks.
 */
export async function watchTasks(panel: Frame): Promise<() => Promise<[task: number, gap: number]>> {
  await prepare(panel);
  const watch = await panel.evaluateHandle(() => {
    const seen = { last: performance.now(), task: 0, gap: 0, timer: undefined, observer: undefined };
    seen.observer = new PerformanceObserver((list) => {
      seen.task = Math.max(seen.task, ...list.getEntries().map(({ duration }) => duration));
    });
    seen.observer.observe({ entryTypes: ["longtask"] });
    seen.timer = setInterval(() => {
      seen.gap = Math.max(seen.gap, performance.now() - seen.last);
      seen.last = performance.now();
    }, 1);
    return seen;
  });
  return () =>
    watch.evaluate(({ timer, observer, task, gap }) => {
      clearInterval(timer);
      observer.disconnect();
      return [task, gap];
    });
}
