import * as z from "zod/mini";
import type { ImageFile } from "./images";
import { inboxAction, inboxRequest, type InboxPage } from "./inbox";
import { intent } from "./intents";
import type { Page } from "./items";
import type { Attachment } from "./message";
import type { ChatEvent, ChatState, Completions } from "./state";

/** From the panel to the extension host, which parses each one. */
export const panelMessage = z.discriminatedUnion("kind", [
  /** The script has loaded, at first or after being hidden; the host answers with `open`. */
  z.object({ kind: z.literal("ready") }),
  z.object({ kind: z.literal("intent"), intent }),
  z.object({ kind: z.literal("older"), before: z.string() }),
  z.object({ kind: z.literal("complete"), request: z.number(), text: z.string() }),
  /** The input of `chat` changed. `returned` counts the `draft` events since `open` that this text includes. */
  z.object({
    kind: z.literal("typed"),
    chat: z.string(),
    text: z.string(),
    guided: z.optional(z.boolean()),
    returned: z.number(),
  }),
  z.object({ kind: z.literal("addImage"), url: z.string() }),
  z.object({ kind: z.literal("rowImage"), name: z.string() }),
  z.object({ kind: z.literal("removeImage"), index: z.number() }),
  z.object({ kind: z.literal("removeChip"), key: z.string() }),
  z.object({ kind: z.literal("drop"), uris: z.array(z.string()) }),
  z.object({ kind: z.literal("copy"), text: z.string() }),
  z.object({ kind: z.literal("insert"), text: z.string() }),
  /** The host keeps this for each chat, across reloads. `anchor` is the item at the top; none means the end. */
  z.object({ kind: z.literal("remember"), anchor: z.optional(z.string()), offset: z.number() }),
  /** The inbox is shown, and is sent again whenever it changes. Without `request`, it was left. */
  z.object({ kind: z.literal("watchInbox"), request: z.optional(inboxRequest) }),
  z.object({ kind: z.literal("inbox"), action: inboxAction }),
]);
export type PanelMessage = z.output<typeof panelMessage>;

export interface Chip {
  key: string;
  label: string;
  kind: NonNullable<Attachment["kind"]>;
  tokens: number;
}

export type HostMessage =
  /** Shows a chat from the start. The page reaches back to `anchor`; `inputs` are for ↑ and ↓, oldest first. */
  | {
      kind: "open";
      state: ChatState;
      page: Page;
      inputs: string[];
      draft: string;
      guided?: boolean;
      anchor?: string;
      offset: number;
    }
  /** The host gathers the events of a few milliseconds into one message. */
  | { kind: "events"; events: ChatEvent[] }
  | { kind: "older"; page: Page }
  | { kind: "completions"; request: number; completions: Completions }
  | { kind: "chips"; chips: Chip[] }
  | { kind: "images"; images: string[] }
  | { kind: "rowImage"; name: string; url?: string }
  /** The user picked these in the editor. Only the page can scale them. */
  | { kind: "attach"; files: ImageFile[] }
  /** Only with `show` does it bring the inbox into view. */
  | { kind: "inbox"; page: InboxPage; show: boolean }
  /** Moves the focus to the input, adding `text` to the draft. */
  | { kind: "focus"; text?: string };
