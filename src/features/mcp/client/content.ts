import { isDeepStrictEqual } from "node:util";
import { objectsIn, type JsonObject } from "../../../support/json";
import { parseExact, stringifyExact } from "../../../support/long-numbers";
import { plainLine } from "../../../support/terminal-text";
import { decodeUserText, isObject } from "../../../support/user-files";
import type { ToolOutput } from "../../../tools/tool";

function omitted(kind: string, mimeType: unknown, base64: unknown): string {
  const bytes = typeof base64 === "string" ? Buffer.byteLength(base64, "base64") : 0;
  return `[${[kind, plainLine(mimeType, 80)].join(" ").trim()}, ${bytes} bytes, not shown]`;
}

function resourceText(resource: unknown): string {
  if (!isObject(resource)) return "";
  const { text, blob, mimeType } = resource;
  if (typeof text === "string") return text;
  const isText = typeof mimeType === "string" && /^text\/|json|xml/.test(mimeType);
  return isText && typeof blob === "string"
    ? decodeUserText(Buffer.from(blob, "base64"))
    : omitted("binary", mimeType, blob);
}

function blockText(block: JsonObject): string {
  if (block.type === "resource") {
    const uri = isObject(block.resource) ? plainLine(block.resource.uri, 2000) : "";
    return `${uri && `[resource ${uri}]\n`}${resourceText(block.resource)}`;
  }
  if (block.type === "resource_link") {
    return `[resource ${plainLine(block.uri, 2000)}] ${plainLine(block.description ?? block.name, 300)}`.trim();
  }
  return typeof block.text === "string" ? block.text : omitted(plainLine(block.type, 40), block.mimeType, block.data);
}

/** Servers often repeat their text as data, some under one key such as `result`. That is not paid for twice. */
function repeats(structured: unknown, texts: readonly string[]): boolean {
  const values = isObject(structured) ? Object.values(structured) : [];
  const forms = values.length === 1 ? [structured, values[0]] : [structured];
  return texts.some((text) => forms.some((form) => form === text || isDeepStrictEqual(form, parseExact(text))));
}

/** The result of `tools/call`: its content, and its structured data. */
export function callOutput(result: JsonObject): ToolOutput {
  const parts = objectsIn(result.content).map(blockText);
  const structured = result.structuredContent ?? result.toolResult;
  if (structured != null && !repeats(structured, parts)) parts.push(stringifyExact(structured));
  return { text: parts.filter(Boolean).join("\n") || "(no output)", failed: result.isError === true };
}

/** The result of `resources/read`. */
export function resourceContents(result: JsonObject): string {
  return objectsIn(result.contents).map(resourceText).join("\n\n") || "(empty)";
}

/** The result of `prompts/get`, as one message from the user. */
export function promptText(result: JsonObject): string {
  const messages = objectsIn(result.messages);
  const isDialogue = messages.some(({ role }) => role === "assistant");
  return messages
    .map(({ role, content }) => {
      const text = objectsIn([content].flat()).map(blockText).join("\n");
      return isDialogue ? `${role === "assistant" ? "Assistant" : "User"}: ${text}` : text;
    })
    .join("\n\n");
}
