import { chatCommands } from "../chat/commands/chat-commands";
import { contextCommands } from "../chat/commands/context-commands";
import { infoCommands } from "../chat/commands/info-commands";
import { modelCommands } from "../chat/commands/model-commands";
import { reviewCommands } from "../chat/commands/review-commands";
import { setupCommands } from "../chat/commands/setup-commands";
import { defineFeature, type Feature, type Services } from "../chat/feature";
import { Resumption } from "../chat/turns/resumption";
import type { CommandInfo } from "../protocol/intents";
import { attemptsFeature } from "./attempts";
import { checksFeature } from "./checks";
import { commitFeature } from "./commit";
import { doctorFeature } from "./doctor";
import { hooksFeature } from "./hooks";
import { longChatsFeature } from "./long-chats";
import { mcpFeature } from "./mcp";
import { memoryFeature } from "./memory";
import { mentionsFeature } from "./mentions";
import { meterFeature } from "./meter";
import { neighboursFeature } from "./neighbours";
import { planFeature } from "./plan";
import { projectFeature } from "./project";
import { secondReadingFeature } from "./second-reading";
import { shellFeature } from "./shell";
import { sideQuestionsFeature } from "./side-questions";
import { skillsFeature } from "./skills";
import { offPeakFeature, tasksFeature } from "./tasks";
import { updatesFeature } from "./updates";
import { webFeature } from "./web";

/** The order is that of the guards, of the tools in the prefix and of the commands in /help. */
export const FEATURES: readonly Feature[] = [
  defineFeature({ commands: [...infoCommands, ...chatCommands] }),
  doctorFeature,
  planFeature,
  hooksFeature,
  defineFeature({ commands: reviewCommands }),
  mentionsFeature,
  secondReadingFeature,
  commitFeature,
  shellFeature,
  checksFeature,
  neighboursFeature,
  defineFeature({ commands: [...modelCommands, ...contextCommands] }),
  projectFeature,
  sideQuestionsFeature,
  memoryFeature,
  skillsFeature,
  webFeature,
  mcpFeature,
  tasksFeature,
  attemptsFeature,
  offPeakFeature,
  meterFeature,
  longChatsFeature,
  defineFeature({
    create: (chat: Services<"frontEnd" | "identity" | "log" | "history" | "parts" | "view" | "unsent" | "turns">) => ({
      resumption: new Resumption(chat),
    }),
    commands: setupCommands,
  }),
  updatesFeature,
];

/** The one table from which help, completion, the palette and the CLI are made. */
export function slashCommands(): CommandInfo[] {
  return FEATURES.flatMap((feature) => feature.commands);
}
