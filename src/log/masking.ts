import type { UserMessage } from "../deepseek/wire";
import type { RecordBody } from "./records";

type Masker = (text: string) => string;

export function maskedContent(content: UserMessage["content"], mask: Masker): UserMessage["content"] {
  if (typeof content === "string") return mask(content);
  return content.map((part) => (part.type === "text" ? { ...part, text: mask(part.text) } : part));
}

/** Two kinds of text stay as they are: the model's own, and what the user typed to it, which is theirs to send. */
export function masked(body: RecordBody, mask: Masker): RecordBody {
  switch (body.type) {
    case "prefix":
      return { ...body, system: mask(body.system) };
    case "user": {
      const { typed = "", message } = body;
      const afterTyped: Masker = (text) =>
        text.startsWith(typed) ? typed + mask(text.slice(typed.length)) : mask(text);
      return { ...body, message: { ...message, content: maskedContent(message.content, afterTyped) } };
    }
    case "toolResult":
      return { ...body, message: { ...body.message, content: mask(body.message.content) } };
    case "note":
      return { ...body, text: mask(body.text) };
    case "break":
      return body.summary ? { ...body, summary: { ...body.summary, text: mask(body.summary.text) } } : body;
    default:
      return body;
  }
}
