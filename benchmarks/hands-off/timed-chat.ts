import { fork } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import type { Chat } from "../../src/protocol/chat";
import type { Settings } from "../../src/protocol/settings";
import type { Question } from "../../src/protocol/state";
import { PAIRING_VARIABLE } from "../../src/run/tree/choose";
import type { Body } from "../../test/simulator";
import { builtHost } from "../support/built-host";
import { bareFrontEnd } from "../support/front-end";

export interface TimedChat {
  chat: Chat;
  /** Each was answered with yes. */
  questions: Question[];
  /** One turn with a step for each command. `before` runs ahead of each step, and is not timed. */
  run(commands: string[], before?: (command: string) => Promise<void>): Promise<Step[]>;
  close(): Promise<void>;
}

export interface Step {
  /** From the whole reply being at hand to the next request: all that the chat does, and nothing of the simulator's. */
  ms: number;
  /** What the model was sent. */
  result: string;
}

export async function startTimedChat(
  root: string,
  env: NodeJS.ProcessEnv,
  sandbox: boolean,
  more: Partial<Settings> = {},
): Promise<TimedChat> {
  const model = fork(path.join(__dirname, "model.ts"), { execArgv: ["--import", "tsx"] });
  const ended = once(model, "exit");
  const heard = async (): Promise<NodeJS.ProcessEnv> => {
    const [message] = await Promise.race([once(model, "message"), ended]);
    if (model.exitCode !== null || model.signalCode) throw new Error("The simulator has ended.");
    return message;
  };
  const address = await heard();
  let lastRequest = "";
  let between = async (): Promise<void> => {};
  let [repliedAt, times] = [0, [] as number[]];
  const timedFetch: typeof fetch = async (url, init) => {
    if (init?.method !== "POST") return fetch(url, init);
    times.push(performance.now() - repliedAt);
    lastRequest = init.body as string;
    const response = await fetch(url, init);
    const reply = new Response(await response.arrayBuffer(), response);
    await between();
    repliedAt = performance.now();
    return reply;
  };
  const settings = () => ({
    checkForUpdates: false,
    maxSteps: 10_000,
    checkTimeoutSeconds: 0,
    downloads: false,
    ...more,
    sandbox,
  });
  const home = path.join(env.HOME!, ".reasonix");
  const wall = process.env[PAIRING_VARIABLE];
  const flags = wall === "none" ? { unconfined: true } : { sandbox };
  const frontEnd = bareFrontEnd(
    home,
    { ...env, ...address, [PAIRING_VARIABLE]: wall },
    { fetch: timedFetch, settings, flags },
  );
  const chat = await builtHost().openChat({ frontEnd, roots: [root] });
  const questions: Question[] = [];
  chat.onEvent((event) => {
    const question = event.kind === "state" ? event.state.question : undefined;
    if (!question || question.id === questions.at(-1)?.id) return;
    questions.push(question);
    const option = question.options.find(({ role }) => role === "yes")!.id;
    setImmediate(() => void chat.dispatch({ kind: "answer", question: question.id, answer: { option } }));
  });

  async function run(commands: string[], before = async (_command: string) => {}): Promise<Step[]> {
    times = [];
    between = async () => void (times.length <= commands.length && (await before(commands[times.length - 1]!)));
    model.send(commands);
    await heard();
    await chat.dispatch({ kind: "send", text: "Do the task." });
    if (times.length !== commands.length + 1) {
      const notice = chat.page().items.findLast((item) => item.kind === "notice");
      throw new Error(`The turn ended after ${times.length} requests. ${notice?.text ?? ""}`);
    }
    const results = (JSON.parse(lastRequest) as Body).messages.filter(({ role }) => role === "tool");
    return results
      .slice(-commands.length)
      .map(({ content }, index) => ({ ms: times[index + 1]!, result: String(content) }));
  }

  async function close(): Promise<void> {
    await chat.dispose();
    model.kill();
    await ended;
  }

  return { chat, questions, run, close };
}
