import fs from "node:fs";
import { MESSAGE_LIMIT, type Attachment } from "../protocol/message";
import { t } from "../support/l10n";
import { fenced } from "../support/text";
import { decodeUserText } from "../support/user-files";

/** No character takes more than four bytes. */
const MAX_BYTES = 4 * MESSAGE_LIMIT;
/** A program before us in a pipeline needs a moment to start. A parent process that has input writes it at once. */
const FIRST_BYTE_MS = { pipeline: 300, parent: 20 };
const SLOW_MS = 3000;
const NEWLINE = 0x0a;

function tooLong(): Error {
  return new Error(
    t("The input has more than {0} characters, which is the limit. Save it to a file and name that.", MESSAGE_LIMIT),
  );
}

/** All of stdin. `say` hears when that takes long. */
export async function readStdin(say: (text: string) => void): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  const slow = setTimeout(() => say(t("Waiting for the end of the input…")), SLOW_MS);
  try {
    for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > MAX_BYTES) throw tooLong();
      chunks.push(chunk);
    }
  } finally {
    clearTimeout(slow);
  }
  const text = decodeUserText(Buffer.concat(chunks));
  if (text.length > MESSAGE_LIMIT) throw tooLong();
  if (text.includes("\0")) throw new Error(t("The input is not text, so it was not sent."));
  return text;
}

/**
 * What is piped in beside a task. A pipe that stays silent is not waited for, since many programs leave one open
 * without meaning to use it; `onLate` hears if it speaks after all.
 */
async function readIfPiped(say: (text: string) => void, onLate: () => void): Promise<string> {
  const stats = fs.fstatSync(0);
  // A terminal, or /dev/null.
  if (stats.isCharacterDevice()) return "";
  const { stdin } = process;
  if (stats.isFile()) return readStdin(say);
  const spoke = await new Promise<boolean>((resolve) => {
    const onReadable = (): void => settle(true);
    const settle = (value: boolean): void => {
      clearTimeout(timer);
      stdin.off("readable", onReadable);
      resolve(value);
    };
    // On a busy machine a timer can fire before bytes that are there already have been polled for.
    const giveUp = (): void => void setImmediate(() => settle(false));
    const timer = setTimeout(giveUp, stats.isSocket() ? FIRST_BYTE_MS.parent : FIRST_BYTE_MS.pipeline);
    stdin.once("readable", onReadable).on("error", () => settle(false));
  });
  if (spoke) return readStdin(say);
  if (stats.isFIFO()) say(t('The pipe is silent, so the task goes without it. To wait for it: run "TASK" -'));
  stdin.once("data", onLate).resume();
  return "";
}

/** Resolves as soon as one line of stdin is too long for a message, before it fills the memory. */
export function overlongLine(): Promise<Error> {
  return new Promise((resolve) => {
    let size = 0;
    process.stdin.on("data", (chunk: Buffer) => {
      const end = chunk.lastIndexOf(NEWLINE);
      size = end < 0 ? size + chunk.length : chunk.length - end;
      if (size <= MAX_BYTES) return;
      process.stdin.destroy();
      resolve(tooLong());
    });
  });
}

/** What is piped in, to go with a task; with `waits`, however late it comes. */
export async function pipedAttachments(
  waits: boolean,
  say: (text: string) => void,
  onLate: () => void,
): Promise<Attachment[]> {
  const piped = (await (waits ? readStdin(say) : readIfPiped(say, onLate))).trimEnd();
  return piped ? [{ key: "stdin", label: "stdin", text: `Piped in:\n${fenced(piped)}` }] : [];
}
