import { defineFeature, type Services } from "../../chat/feature";
import { Mcp } from "./mcp";
import { mcpCommand } from "./mcp-command";
import { promptCommand } from "./prompt-command";
import { resourceCommand } from "./resource-command";

type Needs = Services<
  "frontEnd" | "identity" | "log" | "config" | "redact" | "workspace" | "parts" | "view" | "questions" | "briefing"
>;

export const mcpFeature = defineFeature({
  create: (chat: Needs) => ({ mcp: new Mcp(chat) }),
  commands: [mcpCommand, resourceCommand, promptCommand],
});
