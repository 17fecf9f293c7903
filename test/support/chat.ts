/**
 * A real chat in a scratch folder and home, against the simulator. It is closed after each test.
 *
 *   const h = await startChat({ files: { "a.ts": "one\n" }, answer: "yes" });
 *   h.sim.reply({ calls: [{ name: "read_file", args: { path: "a.ts" } }] }, "Done.");
 *   await h.send("Read it");              // also "/command" and "!command"
 *   h.results();  h.items("notice");  h.notices();  h.state();  h.sent();  h.read("a.ts");  await h.reopen();
 *
 * `answer` (or `h.answer = …`) answers each question: an option's id or role, `{ option, text }`, or a function of
 * the question that gives one of those. It is "no" by default. `null` leaves it open: `await h.question()`, then
 * `await h.respond("yes")`. Every question is kept in `h.questions`.
 */
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { TERMINAL_CAN } from "../../src/cli/capabilities";
import { runnerFrontEnd } from "../../src/cli/runner-front-end";
import { EDITOR_CAN } from "../../src/editor/capabilities";
import { openChat } from "../../src/host/open-chat";
import { TaskRunner } from "../../src/host/task-runner";
import type { Chat } from "../../src/protocol/chat";
import { textOf } from "../simulator";
import { COPY } from "./pairings";
import { afterTest, scratchFolder, scratchSimulator, SYSTEM_ENV, writeFiles } from "./scratch";

const QUICK_RETRY = { maxAttempts: 4, initialBackoffMs: 2, maxBackoffMs: 10 };

/** In this process, and no longer than the test. With the chat's own `fetch`, which keeps a gateway's address on loopback. */
function runTasksHere(given, env, runners, fetch) {
  const runner = new TaskRunner(given, { ...runnerFrontEnd(given, env), ...(fetch && { fetch }) });
  return new Promise<void>((resolve) => {
    const ended = runner.run(resolve);
    const stop = () => (runner.stop(), ended);
    runners.push({ ended, stop, env, wake: () => runner.wake() });
    afterTest(stop);
  });
}

/**
 * Commands run in the sandbox where that works, as in the product.
 * Options: files, homeFiles (under ~/.reasonix), settings, env, script, simulator (its options), trusted, flags,
 * answer, mode, name, temporary, kind, frontEnd (more members), and root, roots, home or sim to share another chat's.
 */
export async function startChat(options: Record<string, unknown> = {}) {
  const { files, homeFiles, settings = {}, env, script, simulator, trusted = true, flags, kind = "editor" } = options;
  const root = options.root ?? options.roots?.[0] ?? path.join(scratchFolder(), "project");
  const home = options.home ?? path.join(scratchFolder(), ".reasonix");
  fs.mkdirSync(root, { recursive: true });
  writeFiles(root, files);
  writeFiles(home, homeFiles);
  const sim = options.sim ?? (await scratchSimulator({ script, ...simulator }));
  const secrets = new Map();
  const waiters = new Set<() => void>();

  const h = {
    chat: undefined as unknown as Chat,
    /** A back door, which no front end has. */
    get services() {
      return h.chat.services;
    },
    get log() {
      return h.services.log;
    },
    sim,
    root,
    home,
    settings,
    secrets,
    trusted,
    env: { ...SYSTEM_ENV, HOME: path.dirname(home), ...sim.env, ...env },
    answer: options.answer === undefined ? "no" : options.answer,
    questions: [],
    events: [],
    /** What the front end was asked to show. */
    opened: [],
    /** The task runners that it has started, each with its `ended`. */
    runners: [],
    send: (text, attachments?) => h.chat.dispatch({ kind: "send", text }, attachments),
    command: (name, args?) => h.chat.dispatch({ kind: "command", name, args }),
    stop: () => h.chat.dispatch({ kind: "stop" }),
    state: () => h.chat.state(),
    items(ofKind?) {
      let page = h.chat.page();
      const items = page.items;
      while (page.hasOlder) items.unshift(...(page = h.chat.page({ before: items[0].id })).items);
      return items.filter((item) => !ofKind || item.kind === ofKind);
    },
    /** Their codes. */
    notices: () => h.items("notice").map((item) => item.code),
    /** The text of the notice at `index`, which must have this code. Match it for its data, not its wording. */
    noticeAt(index, code) {
      assert.equal(h.notices().at(index), code, `Notice ${index} is not ${code}: ${JSON.stringify(h.items("notice"))}`);
      return h.items("notice").at(index).text;
    },
    /** The texts of the notices with this code, or of all, a line each. */
    noticesOf: (code?) =>
      h
        .items("notice")
        .flatMap((item) => (!code || item.code === code ? item.text : []))
        .join("\n"),
    /** The tool results, as the model was or will be sent them. */
    results: () => h.log.path.flatMap((record) => (record.type === "toolResult" ? record.message.content : [])),
    /** All text of a request; by default the latest. */
    sent: (index = -1) => sim.requests.at(index).body.messages.map(textOf).join("\n"),
    read: (name, encoding: BufferEncoding = "utf8") => fs.readFileSync(path.resolve(root, name), encoding),
    write: (name, content) => writeFiles(root, { [name]: content }),
    /** Resolves with the first truthy value of `probe`, which is tried after each event. */
    async until(probe) {
      while (!probe()) await new Promise<void>((resolve) => waiters.add(resolve));
      return probe();
    },
    question: () => h.until(() => h.state().question),
    respond(answer, question = h.state().question) {
      const given = typeof answer === "string" ? { option: answer } : answer;
      const option =
        question.options.find(({ id }) => id === given.option) ??
        question.options.find(({ role }) => role === given.option);
      return h.chat.dispatch({
        kind: "answer",
        question: question.id,
        answer: { ...given, option: option?.id ?? given.option },
      });
    },
    /** Closes the chat and opens it again, as a reload does. Pass `{ name: undefined }` for a new chat. */
    async reopen(changes = {}) {
      await h.chat.dispose();
      await open({ name: h.chat.name, ...changes });
      return h.chat;
    },
  };

  const frontEnd = {
    id: kind,
    can: kind === "editor" ? EDITOR_CAN : TERMINAL_CAN,
    settingsSource: () => (kind === "editor" ? "VS Code's settings" : "The command line"),
    keys: () => [["Shift+Enter", "Break the line"]],
    home,
    env: h.env,
    flags: COPY?.name === "none" ? { unconfined: true, ...flags } : flags,
    patience: { retry: QUICK_RETRY },
    secrets: { get: async (name) => secrets.get(name), set: async (name, value) => void secrets.set(name, value) },
    // No test may reach a real registry. Windows would ask about the copy first.
    settings: () => ({ downloads: false, ...(process.platform === "win32" && { sandbox: false }), ...h.settings }),
    isTrusted: () => h.trusted,
    open: async (destination) => void h.opened.push(destination),
    editText: async (title, text, onChange) => void h.opened.push({ kind: "edit", title, text, onChange }),
    startRunner: (given, env) => runTasksHere(given, env, h.runners, options.frontEnd?.fetch),
    ...options.frontEnd,
  };

  async function open(more) {
    const { mode, temporary, roots = [root] } = options;
    const chat = (h.chat = await openChat({ frontEnd, roots, mode, temporary, ...more }));
    afterTest(() => chat.dispose());
    let answered;
    chat.onEvent((event) => {
      h.events.push(event);
      for (const wake of waiters) wake();
      waiters.clear();
      const question = event.kind === "state" ? event.state.question : undefined;
      if (!question || question.id === answered) return;
      answered = question.id;
      h.questions.push(question);
      void Promise.resolve(typeof h.answer === "function" ? h.answer(question) : h.answer).then((answer) => {
        if (answer != null) return h.respond(answer, question);
      });
    });
  }

  await open({ name: options.name });
  return Object.assign(h, { frontEnd });
}

/** The same with the sandbox off, so that commands ask first and reach the files. */
export function startOnRealFiles(options: Record<string, unknown> = {}) {
  return startChat({ ...options, settings: { sandbox: false, ...options.settings } });
}
