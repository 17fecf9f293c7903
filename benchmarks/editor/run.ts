// npm run bench -- editor [--small]
// The editor's speed, measured in real VS Code from the packaged VSIX. Only DeepSeek is simulated.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fenced, markdownTable } from "../../src/support/text";
import { ask, conversation, input, replied } from "../../test/browser/editor-steps";
import { packageExtension } from "../../test/harness/build.mjs";
import { scratchFolder, until } from "../../test/harness/system.mjs";
import { countTokens, startSimulator } from "../../test/simulator";
import { timeKeys, timeOpening, watchInbox, watchTasks } from "./in-panel";
import { installWithoutStartUp, openWindow } from "./window";

const SIZE = process.argv.includes("--small")
  ? { runs: 2, messages: 500, replyBytes: 10_000, files: 5000 }
  : { runs: 5, messages: 5000, replyBytes: 100_000, files: 100_000 };
const FEW_MESSAGES = 50;
const TOKENS_A_SECOND = 500;
const PACE_MS = 10;
const CODE_LINE = "const node = parse(tokens.next(), { strict: true });\n";
const NEEDLE = "needleInTheHaystack";
/** About 320 tokens, so that 5,000 messages are just over 800,000, and the streamed replies still fit the window. */
const PARAGRAPH = [
  "The **parser** in `src/parse.ts` reads one token at a time, and hands each finished node to its caller. ".repeat(6),
  "- It keeps no state between files.\n- An error names its line and column.\n- Comments are dropped early.\n- It never reads ahead.",
  `\`\`\`ts\n${CODE_LINE.repeat(8)}\`\`\``,
].join("\n\n");

type Row = [what: string, measured: string, baseline: string];

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];
const ms = (value: number) => `${value.toFixed(0)} ms`;
const count = (value: number) => value.toLocaleString("en-US");

async function repeat<Result>(work: (run: number) => Promise<Result>): Promise<Result[]> {
  const results = [];
  for (let run = 0; run < SIZE.runs; run++) results.push(await work(run));
  return results;
}

/** Lets VS Code finish its own start-up, which would otherwise be billed to us. */
const settle = () => sleep(3000);

async function activationRow({ probe, reload }): Promise<Row> {
  const runs = await repeat(async (run) => {
    if (run > 0) await reload();
    await probe("heapMegabytes");
    await settle();
    return [await probe("activation"), await probe("activation", "vscode.simple-browser")];
  });
  const [ours, tiny] = [0, 1].map((column) => median(runs.map((run) => run[column])));
  return ["Activation", ms(ours), `${ms(tiny)}, Simple Browser, a tiny built-in extension`];
}

async function packageRow(): Promise<Row> {
  const megabytes = (file: string) => fs.statSync(file).size / 1e6;
  const size = megabytes(await packageExtension());
  const { rgPath } = await import("@vscode/ripgrep");
  const baseline = `${megabytes(rgPath).toFixed(2)} MB, one ripgrep binary, which it does without`;
  return ["VSIX", `${size.toFixed(2)} MB`, baseline];
}

async function longChatRows({ code, probe, reload }, sim): Promise<Row[]> {
  let panel = await code.openPanel();
  const titleButton = (name) => code.page.locator(".sidebar .title-actions").getByRole("button", { name });
  const newChat = async () => {
    await titleButton("New Chat").click();
    await conversation(panel).locator("[data-kind=reply]").first().waitFor({ state: "detached" });
    await until("the last chat to close", async () => (await probe("openChats")) === 1);
  };
  const open = async (messages: number) => {
    await newChat();
    await titleButton("History").click();
    return timeOpening(panel, `Chat of ${messages} messages`, `Answer ${messages} of ${messages}.`);
  };
  for (const messages of [FEW_MESSAGES, SIZE.messages]) {
    await ask(panel, sim, `Chat of ${messages} messages`);
    await probe("grow", messages, PARAGRAPH);
    await newChat();
  }
  await code.command("View: Show Explorer");
  await reload();
  const heapWithoutUs = await probe("heapMegabytes");
  await settle();
  panel = await code.openPanel();
  const times = await repeat(async () => [await open(FEW_MESSAGES), await open(SIZE.messages)]);
  const [few, many] = [0, 1].map((column) => median(times.map((run) => run[column])));

  const longestTasks = async (work: () => Promise<unknown>): Promise<number[]> => {
    const [inPanel] = await Promise.all([watchTasks(panel), probe("watchTasks")]);
    await work();
    return [...(await inPanel()), await probe("longestTask")];
  };
  const { usage, raw } = await ask(panel, sim, "Warm the cache");
  const idle = await longestTasks(settle);
  const stream = async (body: string, ending: string): Promise<number[]> => {
    const text = `${body}\n\n${ending}`;
    const chunkSize = Math.ceil(((text.length / countTokens(text)) * TOKENS_A_SECOND * PACE_MS) / 1000);
    sim.reply({ text, chunkSize, paceMs: PACE_MS });
    await input(panel).fill("Write a lot");
    const next = sim.request(sim.requests.length);
    const longest = await longestTasks(async () => {
      await input(panel).press("Enter");
      // Looking for text in the page is itself a long task, so wait on the server instead.
      await next.then((request) => request.closed);
      await sleep(500);
    });
    await replied(panel, ending);
    return longest;
  };
  const filled = (piece: string) => piece.repeat(Math.ceil(SIZE.replyBytes / piece.length));
  const streams = {
    Markdown: await stream(filled(`${PARAGRAPH}\n\n`), "The end."),
    "one code block": await stream(fenced(filled(CODE_LINE), "ts"), "That was the code."),
  };
  const heap = (await probe("heapMegabytes")) - heapWithoutUs;

  const both = ([task, gap, inHost]: number[]) =>
    `panel ${task ? ms(task) : "under 50 ms"} (timer gap ${ms(gap)}), host ${ms(inHost)}`;
  return [
    [
      `Open a chat of ${count(SIZE.messages)} messages`,
      `${ms(many)} (${(many / few).toFixed(2)}×)`,
      `${ms(few)}, ${FEW_MESSAGES} messages`,
    ],
    ...Object.entries(streams).map(([kind, longest]): Row => [
      `Longest task while ${SIZE.replyBytes / 1000} KB of ${kind} stream into it`,
      both(longest),
      `${both(idle)}, idle`,
    ]),
    [
      `Our heap with ${count(usage.prompt_tokens)} tokens`,
      `${heap.toFixed(0)} MB`,
      `${(raw.length / 2 ** 20).toFixed(1)} MB, the request's own text`,
    ],
  ];
}

/** Each run is the first look at the inbox in a new window. */
async function inboxRows({ code, probe, reload }, sim): Promise<Row[]> {
  await ask(await code.openPanel(), sim, "One of many");
  const chats = path.join(code.home, ".reasonix/pair/chats");
  const log = fs.readdirSync(chats, { recursive: true, encoding: "utf8" }).find((name) => name.endsWith(".jsonl"));
  const stem = path.join(chats, log.replace(/\.jsonl$/, ""));
  const timeWith = async (total: number) => {
    for (let index = 1; index < total; index++)
      for (const kind of ["jsonl", "title", "summary"]) fs.copyFileSync(`${stem}.${kind}`, `${stem}-${index}.${kind}`);
    const times = await repeat(async () => {
      await reload();
      const panel = await code.openPanel();
      await settle();
      const paintedAt = await watchInbox(panel);
      const start = await probe("showInbox");
      return (await paintedAt()) - start;
    });
    return median(times);
  };
  const [few, many] = [await timeWith(10), await timeWith(1000)];
  return [["Open the inbox with 1,000 chats", `${ms(many)} (${(many / few).toFixed(2)}×)`, `${ms(few)}, 10 chats`]];
}

function manyFiles(): string {
  const { folder } = scratchFolder("many-files");
  for (let index = 0; index < SIZE.files; index++) {
    const parent = path.join(folder, `package${index % 100}`, `feature${Math.floor(index / 100) % 20}`);
    const body = `export const value${index} = compute(${index}, "some text to search through");\n`.repeat(15);
    fs.mkdirSync(parent, { recursive: true });
    fs.writeFileSync(path.join(parent, `component${index}.txt`), index % 2500 === 0 ? `${body}${NEEDLE}\n` : body);
  }
  return folder;
}

async function manyFilesRows({ code, probe }): Promise<Row[]> {
  const panel = await code.openPanel();
  await settle();
  await probe("search", NEEDLE);
  const searches = await repeat<{ ours: number; bare: number }>(() => probe("search", NEEDLE));
  const [ours, bare] = [median(searches.map((run) => run.ours)), median(searches.map((run) => run.bare))];

  const [first] = await timeKeys(panel, "@");
  await settle();
  const runs = await repeat(() => timeKeys(panel, "@feature7/comp4711"));
  const slowest = Math.max(...runs[0].map((_, key) => median(runs.map((run) => run[key]))));
  const findFiles = median(await repeat<number>(() => probe("findFiles", "4711")));
  return [
    [
      `Content search over ${count(SIZE.files)} files`,
      `${ms(ours)} (${(ours / bare).toFixed(2)}×)`,
      `${ms(bare)}, bare ripgrep`,
    ],
    [
      `Slowest key of the @ picker over ${count(SIZE.files)} files`,
      `${ms(slowest)}; the very first @, ${ms(first)}`,
      `${ms(findFiles)}, VS Code's findFiles`,
    ],
  ];
}

async function inWindow(options: object, measure: (window) => Promise<Row[]>): Promise<Row[]> {
  const window = await openWindow(options);
  return measure(window).finally(window.code.stop);
}

async function main(): Promise<void> {
  await installWithoutStartUp();
  const sim = await startSimulator();
  const settings = { "files.watcherExclude": { "**": true } };
  const rows = [
    await packageRow(),
    ...(await inWindow({ env: sim.env }, async (window) => [
      await activationRow(window),
      ...(await longChatRows(window, sim)),
    ])),
    ...(await inWindow({ env: sim.env }, (window) => inboxRows(window, sim))),
    ...(await inWindow({ env: sim.env, folder: manyFiles(), settings }, manyFilesRows)),
  ];
  await sim.close();
  console.log(
    `Measured in code-server and headless Chromium on ${os.cpus().length} × ${os.cpus()[0].model}; medians of ${SIZE.runs} runs.\n`,
  );
  console.log(markdownTable(["What", "Measured", "Baseline"], rows));
}

void main();
