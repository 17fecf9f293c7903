import type { CommandInfo } from "../../protocol/intents";
import { CHAT_WAITING, SECTION, SIDEBAR_VIEW, TAB_VIEW } from "../ids";
import type { Contributions, MenuEntry } from "./types";

type Row = readonly [title: string, titleZh: string, icon?: string];

/** The editor's own commands, under `reasonixPair.`. */
const EDITOR_COMMANDS = {
  focus: ["Open Chat", "打开对话"],
  newTab: ["New Chat in Editor Tab", "在编辑器标签页中新建对话", "add"],
  openInTab: ["Move Chat to Editor Tab", "将对话移到编辑器标签页", "link-external"],
  newTemporaryChat: ["New Temporary Chat", "新建临时对话"],
  newChatMode: ["New Chat Without Files (Chat Mode)", "新建不访问文件的对话（聊天模式）"],
  history: ["Show Inbox and History", "显示收件箱和历史记录", "inbox"],
  showWaiting: ["Show the Chat That Is Waiting", "显示正在等待的对话", "bell-dot"],
  stop: ["Stop", "停止"],
  openSettings: ["Open Settings", "打开设置"],
  openWalkthrough: ["Get Started", "快速入门"],
  addSelection: ["Add to Reasonix Chat", "添加到 Reasonix 对话"],
  addFiles: ["Add Files to Reasonix Chat", "将文件添加到 Reasonix 对话"],
  addTerminalSelection: ["Add Terminal Selection to Reasonix Chat", "将终端选区添加到 Reasonix 对话"],
  draftCommitMessage: ["Draft Commit Message with Reasonix", "用 Reasonix 起草提交信息", "sparkle"],
} as const satisfies Record<string, Row>;

export type EditorCommand = keyof typeof EDITOR_COMMANDS;

export interface SidebarEntry {
  /** The command that it runs on the sidebar's chat, whichever chat was used last. */
  runs: string;
  group: string;
  row: Row;
}

/** The sidebar's title buttons and menu, under `reasonixPair.sidebar.`. */
export const SIDEBAR_MENU: readonly SidebarEntry[] = [
  { runs: "new", group: "navigation", row: ["New Chat", "新建对话", "add"] },
  { runs: "history", group: "navigation", row: ["Inbox and History", "收件箱和历史记录", "inbox"] },
  { runs: "newTemporaryChat", group: "1_chats", row: ["New Temporary Chat", "新建临时对话"] },
  { runs: "newChatMode", group: "1_chats", row: ["New Chat Without Files", "新建不访问文件的对话"] },
  { runs: "newTab", group: "1_chats", row: ["New Chat in Editor Tab", "在编辑器标签页中新建对话"] },
  { runs: "openInTab", group: "1_chats", row: ["Move Chat to Editor Tab", "将对话移到编辑器标签页"] },
  { runs: "memory", group: "2_knowledge", row: ["Memory", "记忆"] },
  { runs: "skill", group: "2_knowledge", row: ["Skills", "技能"] },
  { runs: "hooks", group: "2_knowledge", row: ["Hooks", "钩子"] },
  { runs: "mcp", group: "2_knowledge", row: ["MCP Servers", "MCP 服务器"] },
  { runs: "cost", group: "3_cost", row: ["Cost of This Chat", "本次对话的费用"] },
  { runs: "stats", group: "3_cost", row: ["Usage Statistics", "用量统计"] },
  { runs: "setup", group: "4_setup", row: ["Setup", "设置向导"] },
  { runs: "openSettings", group: "4_setup", row: ["Settings", "设置"] },
];

export function sidebarCommandId({ runs }: SidebarEntry): string {
  return `${SECTION}.sidebar.${runs}`;
}

function entry(name: EditorCommand, when: string, group?: string): MenuEntry {
  return { command: `${SECTION}.${name}`, when, group };
}

const inSidebar = `view == ${SIDEBAR_VIEW}`;
const inTab = `activeWebviewPanelId == ${TAB_VIEW}`;
const onFile = "resourceScheme =~ /^(file|vscode-remote|untitled)$/";

const rows = [
  ...Object.entries<Row>(EDITOR_COMMANDS).map(([name, row]) => [`${SECTION}.${name}`, row] as const),
  ...SIDEBAR_MENU.map((item) => [sidebarCommandId(item), item.row] as const),
];

export const contributions: Contributions = {
  commands: rows.map(([command, [title, titleZh, icon]]) => ({ command, title, titleZh, icon: icon && `$(${icon})` })),
  menus: {
    commandPalette: [
      entry("showWaiting", CHAT_WAITING),
      entry("addSelection", "editorIsOpen"),
      entry("addTerminalSelection", "terminalHasBeenCreated"),
      ...SIDEBAR_MENU.map((item) => ({ command: sidebarCommandId(item), when: "false" })),
    ],
    "view/title": [
      entry("showWaiting", `${inSidebar} && ${CHAT_WAITING}`, "navigation@0"),
      ...SIDEBAR_MENU.map((item, index) => ({
        command: sidebarCommandId(item),
        when: inSidebar,
        group: `${item.group}@${index + 1}`,
      })),
    ],
    "editor/title": [entry("newTab", inTab, "navigation@1"), entry("history", inTab, "navigation@2")],
    "editor/context": [entry("addSelection", onFile, `${SECTION}@1`)],
    "explorer/context": [entry("addFiles", onFile, `${SECTION}@1`)],
    "terminal/context": [{ command: `${SECTION}.addTerminalSelection`, group: `${SECTION}@1` }],
    "scm/title": [entry("draftCommitMessage", "scmProvider == git", "navigation")],
  },
  keybindings: [
    { command: `${SECTION}.focus`, key: "ctrl+'", mac: "cmd+'" },
    { command: `${SECTION}.addSelection`, key: "ctrl+shift+'", mac: "cmd+shift+'", when: "editorTextFocus" },
  ],
  // Tasks are counted, announced and taken up after a reboot, whether or not a chat is in view.
  activationEvents: [`onWebviewPanel:${TAB_VIEW}`, "onStartupFinished"],
};

/** Such a command cannot run as it is, so the palette starts it in the input instead. */
export function needsArguments({ usage }: CommandInfo): boolean {
  return usage !== undefined && !usage.startsWith("[");
}
