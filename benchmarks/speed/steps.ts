import { subscribe, unsubscribe } from "node:diagnostics_channel";
import path from "node:path";
import { openChat } from "../../src/host/open-chat";
import { startSimulator, type ScriptedCall } from "../../test/simulator";
import { scratchPlace, type Agent } from "../agents/agent";
import { pairCall } from "../agents/pair";
import { createProject } from "../support/project";
import { bareFrontEnd } from "../support/front-end";

const READS_WHILE_FILLING = 8;
const PROMPT = "Read lib/command.js.";

interface StepTimes {
  times: number[];
  tokens: number;
}

/** A model that reads until the history is long enough, and then reads ten lines a step until `times` is full. */
async function startReader(call: Agent["call"], historyTokens: number, steps: number) {
  let reads = 0;
  const read = (lines: number): ScriptedCall => {
    // No two in a row overlap, since an agent may leave out lines that it has just shown.
    const first = ((++reads * 101) % 2003) + 1;
    return call({ kind: "read", path: "lib/command.js", lines: [first, first + lines], holds: "" });
  };
  const times: number[] = [];
  let measuring = false;
  const sim = await startSimulator({
    chunkSize: 4000,
    script({ index, body }) {
      measuring = (sim.requests[index - 1]?.usage?.prompt_tokens ?? 0) >= historyTokens;
      if (times.length >= steps || !body.tools) return { reasoning: "That is enough.", text: "Done." };
      const calls = measuring ? [read(10)] : Array.from({ length: READS_WHILE_FILLING }, () => read(100));
      return { reasoning: "The next part of the file should tell me more about how this works. ".repeat(3), calls };
    },
    // The simulator shares this process, and what it keeps must not weigh on the garbage collector.
    onRequest: (request) => Object.assign(request, { raw: "", body: { ...request.body, messages: [] } }),
  });
  const place = scratchPlace(sim);
  await createProject(place.project, place.env);
  return {
    place,
    record: (ms: number) => void (measuring && times.length < steps && times.push(ms)),
    async finish(): Promise<StepTimes> {
      await sim.close();
      place.remove();
      if (times.length < steps) throw new Error(`The chat ended after ${sim.requests.length} requests.`);
      return { times, tokens: Math.max(...sim.requests.map(({ usage }) => usage?.prompt_tokens ?? 0)) };
    },
  };
}

/** As the server sees it: milliseconds from the end of a reply to the start of the next request. */
export async function stepTimesFromOutside(agent: Agent, historyTokens: number, steps: number): Promise<StepTimes> {
  const { place, record, finish } = await startReader(agent.call, historyTokens, steps);
  let repliedAt = 0;
  const listeners = Object.entries({
    "http.server.response.finish": () => void (repliedAt = performance.now()),
    "http.server.request.start": () => record(performance.now() - repliedAt),
  });
  for (const [channel, listener] of listeners) subscribe(channel, listener);
  agent.configure(place);
  await agent.session(place, "steps", [PROMPT]);
  for (const [channel, listener] of listeners) unsubscribe(channel, listener);
  return finish();
}

/**
 * Milliseconds from a whole reply being at hand to the next request being ready as bytes: parsing, logging to disk,
 * metering, one real read_file, and building the request.
 */
export async function stepTimes(historyTokens: number, steps: number): Promise<StepTimes> {
  const { place, record, finish } = await startReader(pairCall, historyTokens, steps);
  let repliedAt = 0;
  const timedFetch: typeof fetch = async (url, init) => {
    if (init?.method !== "POST") return fetch(url, init);
    const body = Buffer.from(init.body as string);
    record(performance.now() - repliedAt);
    const response = await fetch(url, { ...init, body });
    const reply = await response.arrayBuffer();
    repliedAt = performance.now();
    return new Response(reply, response);
  };

  const frontEnd = bareFrontEnd(path.join(place.home, ".reasonix"), place.env, { fetch: timedFetch });
  const chat = await openChat({ frontEnd, roots: [place.project] });
  await chat.dispatch({ kind: "send", text: PROMPT });
  await chat.dispose();
  return finish();
}
