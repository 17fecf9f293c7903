import { FLASH, PRO } from "../../deepseek/models";
import type { Settings } from "../../protocol/settings";
import type { Words } from "./types";

interface SettingEntry {
  /** Markdown. */
  about: Words;
  /** JSON Schema, beyond the type and the default. */
  schema?: Record<string, unknown>;
}

const perMillion = { type: "number", minimum: 0 };
const rates = {
  type: "object",
  required: ["hit", "miss", "output"],
  properties: { hit: perMillion, miss: perMillion, output: perMillion, halfOffPeak: { type: "boolean" } },
  additionalProperties: false,
};

function budget(period: string, periodZh: string, [more, moreZh]: Words = ["", ""]): SettingEntry {
  return {
    about: [
      `The most that ${period} may cost, in \`#reasonixPair.currency#\`. It warns at 80% and pauses once reached. 0 means no budget.${more}`,
      `${periodZh}的费用上限，单位为 \`#reasonixPair.currency#\`。达到 80% 时提醒，用完后暂停。0 表示不设预算。${moreZh}`,
    ],
    schema: { minimum: 0 },
  };
}

/** In the order of the settings editor. */
export const SETTING_ENTRIES: Record<keyof Settings, SettingEntry> = {
  model: {
    about: [
      `The model of a new chat, such as \`${FLASH}\` or \`${PRO}\`. \`/model\` changes it for one chat.`,
      `新对话使用的模型，例如 \`${FLASH}\` 或 \`${PRO}\`。\`/model\` 可为单个对话更改。`,
    ],
    schema: { minLength: 1, examples: [FLASH, PRO] },
  },
  effort: {
    about: ["How hard the model of a new chat thinks.", "新对话中模型的思考强度。"],
    schema: { enum: ["low", "high", "max"] },
  },
  nativeThinking: {
    about: ["The model of a new chat reasons before it answers.", "新对话中，模型先推理再回答。"],
  },
  enableThinking: {
    about: [
      "Guided thinking: before each answer, one extra call works out which of your guidelines apply.",
      "引导式思考：每次回答前额外调用一次，判断你的哪些准则适用。",
    ],
  },
  thinkBlocks: {
    about: ["How the panel shows the model's thinking.", "面板如何显示模型的思考过程。"],
    schema: { enum: ["show", "fold", "hide"] },
  },
  harvest: {
    about: [
      "In a new chat, a cheap extra call sums up the reasoning as subgoals, hypotheses, uncertainties and rejected paths.",
      "在新对话中，用一次低成本调用把推理整理为子目标、假设、不确定点和已排除的路径。",
    ],
  },
  branches: {
    about: [
      "How many samples a new chat takes of each turn's first step. Each one is billed.",
      "新对话对每轮第一步采样的次数。每次采样都会计费。",
    ],
    schema: { type: "integer", minimum: 1, maximum: 8 },
  },
  maxSteps: {
    about: ["A turn pauses after this many steps, and offers to go on.", "一轮达到此步数后暂停，并可选择继续。"],
    schema: { type: "integer", minimum: 1 },
  },
  summarizeAtTokens: {
    about: [
      "A chat of more tokens than this is summarised when its turn ends, which makes each later request cheaper. Recent turns, your own words, the plan and pending edits stay. 0 means never.",
      "对话超过此 token 数时，会在本轮结束后生成摘要，使之后的每次请求更便宜。最近几轮、你的原话、计划和待处理的修改都会保留。0 表示从不。",
    ],
    schema: { type: "integer", minimum: 0 },
  },
  autoApply: {
    about: [
      "Write edits without your review. The status bar shows it, and `/undo` still works. Changes to REASONIX.md, AGENTS.md, CLAUDE.md, skills, .git, .vscode and .reasonix always wait for you.",
      "不经审阅直接写入修改。状态栏会显示此状态，`/undo` 仍然可用。对 REASONIX.md、AGENTS.md、CLAUDE.md、技能、.git、.vscode 和 .reasonix 的修改始终需要你确认。",
    ],
  },
  writableFolder: {
    about: [
      "The only folder that edits may change, relative to the workspace, such as `src`. Empty means all of it. A workspace's value counts only while your own is empty.",
      "唯一允许修改的文件夹，相对于工作区，例如 `src`。留空表示整个工作区。仅当用户设置为空时，工作区的值才会生效。",
    ],
  },
  shell: {
    about: [
      "The shell that runs commands: bash, zsh or PowerShell, by name or path. Empty means bash, and on Windows PowerShell.",
      "运行命令的 shell：bash、zsh 或 PowerShell 的名称或路径。留空表示 bash；在 Windows 上为 PowerShell。",
    ],
  },
  sandbox: {
    about: [
      "Run the model's commands without a question on the pending edits, in a sandbox or on a copy. Off, they run on your real files and ask first.",
      "在 Linux 上，模型的命令无需询问即在沙箱中基于待处理的修改运行。关闭后，命令在真实文件上运行，并会先询问。",
    ],
  },
  downloads: {
    about: [
      "Let commands in the sandbox download packages from your registries without a question.",
      "允许沙箱中的命令无需询问即从你的软件包仓库下载软件包。",
    ],
  },
  commandTimeoutSeconds: {
    about: [
      "How long a command may run, unless the model asks for another limit.",
      "命令最长可运行的秒数，除非模型指定了其他时限。",
    ],
    schema: { minimum: 1 },
  },
  checks: {
    about: [
      "The commands that check this project, such as `npm run ci`. Empty means those that its manifests declare.",
      "用于检查此项目的命令，例如 `npm run ci`。留空表示使用项目清单中声明的命令。",
    ],
    schema: { type: "array", items: { type: "string" } },
  },
  checkTimeoutSeconds: {
    about: [
      "How long a check may run. 0 means that checks run only with `/check`.",
      "一项检查最长可运行的秒数。0 表示只在使用 `/check` 时运行检查。",
    ],
    schema: { minimum: 0, maximum: 86_400 },
  },
  currency: {
    about: [
      "The currency of costs and budgets. Each has its own DeepSeek price list; nothing is converted.",
      "费用和预算的货币。每种货币使用各自的 DeepSeek 价目表，不做汇率换算。",
    ],
    schema: { enum: ["USD", "CNY"] },
  },
  prices: {
    about: [
      'Your own prices per million tokens, by model and currency: `{ "my-model": { "USD": { "hit": 0.01, "miss": 0.3, "output": 1.2 } } }`. Past costs never change.',
      '自定义每百万 token 的价格，按模型和货币填写：`{ "my-model": { "USD": { "hit": 0.01, "miss": 0.3, "output": 1.2 } } }`。已产生的费用不会改变。',
    ],
    schema: {
      additionalProperties: { type: "object", properties: { USD: rates, CNY: rates }, additionalProperties: false },
    },
  },
  turnBudget: budget("one turn", "每轮", [" Unless set, it is $2 or ¥14.", "未设置时为 $2 或 ¥14。"]),
  chatBudget: budget("one chat", "每个对话"),
  dayBudget: budget("one day", "每天"),
  memory: {
    about: ["Load REASONIX.md and saved memories into chats.", "将 REASONIX.md 和已保存的记忆载入对话。"],
  },
  web: { about: ["Let the model search the web and fetch pages.", "允许模型搜索网页并获取页面。"] },
  baseUrl: {
    about: [
      "The address of a gateway that serves DeepSeek's models. Empty means DeepSeek itself.",
      "提供 DeepSeek 模型的网关地址。留空表示直接使用 DeepSeek。",
    ],
  },
  searxngUrl: {
    about: [
      "The address of a SearXNG server for web searches. Empty means DeepSeek's own search.",
      "用于网页搜索的 SearXNG 服务器地址。留空表示使用 DeepSeek 自己的搜索。",
    ],
  },
  checkForUpdates: {
    about: [
      "Look for a newer release at most once a day, where a release source is set.",
      "在设置了发布源时，每天最多检查一次新版本。",
    ],
  },
};
