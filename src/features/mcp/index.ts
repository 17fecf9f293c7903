import { defineFeature, type Services } from "../../chat/feature";
import { takeForm } from "../../chat/forms";
import { serversCard } from "./cards";
import { Mcp } from "./mcp";
import { mcpCommand } from "./mcp-command";
import { promptCommand } from "./prompt-command";
import { resourceCommand } from "./resource-command";
import { addFromForm } from "./server-form";

type Needs = Services<
  "frontEnd" | "identity" | "log" | "config" | "redact" | "workspace" | "parts" | "view" | "questions" | "briefing"
>;

export const mcpFeature = defineFeature({
  create: (chat: Needs) => ({ mcp: new Mcp(chat) }),
  commands: [mcpCommand, resourceCommand, promptCommand],
  intents: {
    submitForm: (chat, intent) =>
      takeForm(chat, "mcp", intent, async (values) => {
        await addFromForm(chat, values);
        await chat.mcp.cards.show(() => serversCard(chat, chat.mcp));
      }),
  },
});
