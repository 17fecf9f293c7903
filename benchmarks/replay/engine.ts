import path from "node:path";
import { EDITOR_CAN } from "../../src/editor/capabilities";
import { openChat } from "../../src/host/open-chat";
import type { Chat } from "../../src/protocol/chat";
import type { Settings } from "../../src/protocol/settings";
import type { Agent } from "../agents/agent";
import { pairCall } from "../agents/pair";
import { bareFrontEnd } from "../support/front-end";

/** What a replay needs of an agent. */
export interface Player extends Omit<Agent, "oneShot"> {
  /** The time at which its requests are billed, where that is not a peak hour. */
  now?: () => number;
}

interface Variant {
  name?: string;
  settings?: Partial<Settings>;
  /** Each prompt is given as by `run --off-peak`, in the last moment of a peak. */
  isOffPeak?: boolean;
}

const END_OF_PEAK = Date.parse("2026-12-22T10:00Z");

/** The engine shares this process's clock, which is put back to the last moment of a peak. */
async function sendOffPeak(chat: Chat, text: string): Promise<void> {
  const realNow = Date.now;
  const offset = END_OF_PEAK - 50 - realNow();
  try {
    Date.now = () => realNow() + offset;
    await chat.dispatch({ kind: "send", text, literal: true });
  } finally {
    Date.now = realNow;
  }
}

/** The editor's chat with its default settings, and a user who says yes to every question. */
export function engine({ name = "Reasonix Pair", settings = {}, isOffPeak = false }: Variant = {}): Player {
  return {
    name,
    now: isOffPeak ? () => Date.now() : undefined,
    configure({ env, shell }) {
      // The stand-in reads the files beside it, and the sandbox shows what is on the path.
      if (shell) env.PATH = `${env.PATH}${path.delimiter}${path.dirname(shell)}`;
    },
    call: pairCall,

    async session({ project, home, env, shell }, chatName, prompts) {
      const frontEnd = bareFrontEnd(path.join(home, ".reasonix"), env, {
        can: EDITOR_CAN,
        flags: { offPeak: isOffPeak },
        settings: () => ({ checkForUpdates: false, maxSteps: 10_000, shell, ...settings }),
      });
      const chat = await openChat({ frontEnd, roots: [project], name: chatName });
      let answered: unknown;
      chat.onEvent((event) => {
        const question = event.kind === "state" ? event.state.question : undefined;
        if (!question || question.id === answered) return;
        answered = question.id;
        const option = question.options.find(({ role }) => role === "yes")?.id ?? "";
        setImmediate(() => void chat.dispatch({ kind: "answer", question: question.id, answer: { option } }));
      });
      try {
        for (const text of prompts) {
          await (isOffPeak ? sendOffPeak(chat, text) : chat.dispatch({ kind: "send", text, literal: true }));
        }
      } finally {
        await chat.dispose();
      }
    },
  };
}
