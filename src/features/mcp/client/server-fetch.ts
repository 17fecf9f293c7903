import { t } from "../../../support/l10n";
import { markLongNumbers } from "../../../support/long-numbers";
import type { HttpSpec } from "./spec";

/** In characters. */
export const MAX_MESSAGE_SIZE = 32 * 1024 * 1024;

export function messageTooLarge(): string {
  return t("It sent a message of more than {0} MB.", MAX_MESSAGE_SIZE / 1024 / 1024);
}

/** The server's URL and the headers that go to it. A user and password in the URL become a header, as in a browser. */
export function endpointOf(spec: HttpSpec): { url: URL; headers: Headers } {
  if (!/^https?:\/\//i.test(spec.url) || !URL.canParse(spec.url)) {
    throw new Error(t("Its URL is not a valid http(s) address."));
  }
  const url = new URL(spec.url);
  const headers = new Headers();
  if (url.username || url.password) {
    const credentials = Buffer.from(decodeURIComponent(`${url.username}:${url.password}`));
    headers.set("authorization", `Basic ${credentials.toString("base64")}`);
    url.username = url.password = "";
  }
  for (const [name, value] of Object.entries(spec.headers ?? {})) {
    try {
      headers.set(name, value);
    } catch {
      // The original error quotes the value, which may be a token.
      throw new Error(t("Its header {0} holds a character that HTTP does not allow.", name));
    }
  }
  return { url, headers };
}

/** Keeps the long numbers of a tool's data and of its schema. */
export function withExactData(message: string): string {
  return /"(structuredContent|toolResult|inputSchema)"\s*:/.test(message) ? markLongNumbers(message) : message;
}

/** Hands a body on in whole messages, and ends it where one outgrows the limit. */
export function inWholeMessages(response: Response, onExcess: (error: Error) => void): Response {
  if (response.status !== 200 || !response.body) return response;
  const isEventStream = response.headers.get("content-type")?.includes("event-stream");
  // An event's id is no JSON.
  const exact = (text: string): string =>
    isEventStream
      ? text
          .split(/^((?:id|event|retry)?:.*)$/m)
          .map(withExactData)
          .join("")
      : withExactData(text);
  let [pending, tail] = ["", ""];
  const splitter = new TransformStream<string, string>({
    transform(chunk, controller) {
      const end = isEventStream ? [...(tail + chunk).matchAll(/\n\r?\n|\r\r/g)].at(-1) : undefined;
      const cut = end ? Math.max(0, end.index + end[0].length - tail.length) : 0;
      if (cut > 0) controller.enqueue(exact(pending + chunk.slice(0, cut)));
      pending = (cut > 0 ? "" : pending) + chunk.slice(cut);
      tail = (tail + chunk).slice(-2);
      if (pending.length <= MAX_MESSAGE_SIZE) return;
      const error = new Error(messageTooLarge());
      onExcess(error);
      controller.error(error);
    },
    flush: (controller) => controller.enqueue(exact(pending)),
  });
  const body = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(splitter);
  return new Response(body.pipeThrough(new TextEncoderStream()), { headers: [...response.headers] });
}
