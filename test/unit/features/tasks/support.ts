import assert from "node:assert/strict";
import { ChatHost } from "../../../../src/host/chat-host";
import { messageOf } from "../../../../src/protocol/message";
import { textOf } from "../../../simulator";
import { startChat } from "../../../support/chat";
import { afterTest } from "../../../support/scratch";

/** A Tuesday, in Beijing: the peak is from 9 to 12 and from 14 to 18. */
export const at = (time: string) => Date.parse(`2026-12-29T${time}:00+08:00`);
export const read = (path = "a.txt") => ({ calls: [{ name: "read_file", args: { path } }] });
export const edit = (search, replace, path = "a.txt") => ({
  calls: [{ name: "edit_file", args: { path, search, replace } }],
});
export const run = (command) => ({ calls: [{ name: "run_command", args: { command } }] });

/** Plays each task's replies, by the task's text and by how far its chat has come. */
export function byTask(plays) {
  return ({ body: { messages } }) => {
    const start = messages.findLastIndex((message) => message.role === "user" && textOf(message) in plays);
    const step = messages.slice(start).filter(({ role }) => role === "assistant").length;
    const reply = plays[textOf(messages[start])][step] ?? "Done.";
    return typeof reply === "function" ? reply() : reply;
  };
}

/** A chat, with a host beside it and a clock that the test sets. */
export async function startTasks({ time = "13:00", ...options } = {}) {
  const { now } = Date;
  let offset = at(time) - now();
  if (time !== "now") Date.now = () => now() + offset;
  afterTest(() => (Date.now = now));
  const h = await startChat({ files: { "a.txt": "one\n" }, simulator: { now: () => Date.now() }, ...options });
  const host = new ChatHost({
    ...{ home: h.home, roots: () => [h.root], isInUse: () => true },
    frontEndFor: () => h.frontEnd,
    onFailure: (error) => assert.ifError(error),
  });
  afterTest(() => host.closeAll());
  const tasks = async () => (await host.list()).filter(({ isTask }) => isTask);
  const row = async (title) => (await tasks()).find((each) => each.title === title);
  return Object.assign(h, {
    ...{ host, tasks, row },
    add: (text, more = {}) => host.tasks.add({ message: messageOf({ text }), ...more }),
    /** As after a sleep: the clock has moved, and the runner looks at it. */
    wakeAt(later) {
      offset = at(later) - now();
      for (const runner of h.runners) runner.wake();
    },
    /** Resolves once no runner is left. */
    finished: () => Promise.all(h.runners.map(async ({ ended }) => ended)),
    async reaches(title, isThere) {
      for (;;) {
        let stop;
        const changed = new Promise((resolve) => (stop = host.onListChange(resolve)));
        const found = await row(title);
        if (found && isThere(found)) return (stop(), found);
        await changed;
        stop();
      }
    },
    states: async () => Object.fromEntries((await tasks()).map(({ title, state }) => [title, state])),
    openTask: async (title) => h.reopen({ name: (await row(title)).name }),
  });
}
