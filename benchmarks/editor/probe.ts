// A second extension, which measures from inside the extension host what the driver asks of it over loopback.
import { execFile } from "node:child_process";
import fs from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import v8 from "node:v8";
import vm from "node:vm";
import * as vscode from "vscode";
import type { Chat } from "../../src/protocol/chat";

const OURS = "reasonix-pair.reasonix-pair";

const currentChat = (): Promise<Chat> => vscode.extensions.getExtension(OURS).exports.chats.current();

const SCHEDULED = "/proc/thread-self/schedstat";

/** A clock that stands while this thread waits for a core, where Linux tells that. */
function ownTime(): number {
  const waited = fs.existsSync(SCHEDULED) ? Number(fs.readFileSync(SCHEDULED, "latin1").split(" ")[1]) : 0;
  return performance.now() - waited / 1e6;
}

async function timed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

let stopWatching: () => number;

const measurements = {
  /** Reading, compiling and running the extension's code, and its `activate`. */
  activation(id = OURS) {
    const extension = vscode.extensions.getExtension(id);
    if (extension.isActive) throw new Error(`${id} was activated before it was needed`);
    return timed(() => extension.activate());
  },

  heapMegabytes() {
    v8.setFlagsFromString("--expose-gc");
    vm.runInNewContext("gc")();
    return process.memoryUsage().heapUsed / 2 ** 20;
  },

  /** Repeats the records of the chat's one turn with other texts, until it has so many messages. */
  async grow(messages: number, paragraph: string) {
    const { log } = (await currentChat()).services;
    const turn = log.path.slice(log.path.findIndex((record) => record.type === "turnStart"));
    for (let index = 2; index < messages; index += 2) {
      const question = `Question ${index}: what does this part do?`;
      const answer = `${paragraph}\n\nAnswer ${index + 2} of ${messages}.`;
      for (const { id: _id, parent: _parent, at: _at, ...body } of turn) {
        if (body.type === "user" && body.typed)
          log.append({ type: "user", typed: question, message: { role: "user", content: question } });
        if (body.type === "assistant") log.append({ ...body, message: { ...body.message, content: answer } });
        if (body.type === "fact" && body.key.startsWith("item:")) log.append({ ...body, key: `${body.key}-${index}` });
        if (["turnStart", "call", "turnEnd"].includes(body.type)) log.append(body);
      }
    }
  },

  /** Until the checks have ended too, unless it only reports: to ask for the verdict is to look at every file. */
  async send({ input: text, isReport }: { input: string; isReport?: boolean }) {
    const chat = await currentChat();
    return timed(async () => {
      await chat.dispatch({ kind: "send", text });
      if (!isReport) await chat.query({ kind: "verdict", wait: true });
    });
  },

  /** Gives the time at which it was asked for, by the clock that the panel has too. */
  async showInbox() {
    const start = performance.timeOrigin + performance.now();
    await vscode.commands.executeCommand("reasonixPair.history");
    return start;
  },

  async openChats() {
    return vscode.extensions.getExtension(OURS).exports.chats.all().length;
  },

  watchTasks() {
    let [last, longest] = [ownTime(), 0];
    const timer = setInterval(() => {
      const now = ownTime();
      [last, longest] = [now, Math.max(longest, now - last)];
    }, 1);
    stopWatching = () => (clearInterval(timer), longest);
  },

  longestTask: () => stopWatching(),

  async search(pattern: string) {
    const chat = await currentChat();
    const tool = chat.services.parts
      .flatMap((part) => part.tools?.() ?? [])
      .find(({ name }) => name === "search_content");
    const ripgrep = chat.services.frontEnd.ripgrepPaths.find((file) => fs.existsSync(file));
    const context = { callId: "search", signal: new AbortController().signal, report() {} };
    let found: unknown;
    const ours = await timed(async () => (found = await tool.run({ pattern }, context)));
    if (!JSON.stringify(found).includes(pattern)) throw new Error(`The search missed: ${JSON.stringify(found)}`);
    const bare = await timed(() => promisify(execFile)(ripgrep, ["-n", pattern, "."], { cwd: chat.roots[0] }));
    return { ours, bare };
  },

  findFiles: (name: string) => timed(() => vscode.workspace.findFiles(`**/*${name}*`, undefined, 50)),
};

export type Measurements = typeof measurements;

export function activate(): void {
  const server = createServer(async (request, response) => {
    const [name, ...args] = (await json(request)) as [string, ...unknown[]];
    try {
      response.end(JSON.stringify({ value: await measurements[name](...args) }));
    } catch (error) {
      response.end(JSON.stringify({ error: String(error) }));
    }
  });
  server.listen(0, "127.0.0.1", () =>
    fs.writeFileSync(`${__dirname}/port`, String((server.address() as AddressInfo).port)),
  );
}
