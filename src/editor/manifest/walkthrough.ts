import { EDIT_PROPOSED, HAS_KEY, SECTION } from "../ids";
import type { Words } from "./types";

interface Step {
  /** Also names its picture in media/walkthrough. */
  id: string;
  title: Words;
  about: Words;
  button: Words;
  command: string;
  picture: Words;
  /** The events that tick the step. Without them, its button does. */
  doneWhen?: readonly string[];
}

export const WALKTHROUGH_TITLE: Words = ["Get Started with Reasonix Pair", "Reasonix Pair 快速入门"];
export const WALKTHROUGH_ABOUT: Words = [
  "From a DeepSeek key to your first reviewed edit.",
  "从 DeepSeek 密钥到你的第一次审阅修改。",
];

export const WALKTHROUGH_STEPS: readonly Step[] = [
  {
    id: "key",
    title: ["Paste your DeepSeek key", "粘贴你的 DeepSeek 密钥"],
    about: [
      "Create a key at [platform.deepseek.com](https://platform.deepseek.com/api_keys) and paste it into the chat's key box. It is checked, then kept in VS Code's secret storage.",
      "在 [platform.deepseek.com](https://platform.deepseek.com/api_keys) 创建密钥，并粘贴到对话的密钥输入框。密钥经验证后保存在 VS Code 的机密存储中。",
    ],
    button: ["Open Chat", "打开对话"],
    command: "focus",
    picture: ["A key in a masked box, with a tick", "已隐藏的密钥输入框和一个对勾"],
    // VS Code misses a context key that was set before its walkthroughs were loaded.
    doneWhen: [`onContext:${HAS_KEY}`, `onCommand:${SECTION}.focus`],
  },
  {
    id: "preset",
    title: ["Pick a preset", "选择预设"],
    about: [
      "**fast** is the default and the cheapest. **smart** adds a summary of the reasoning. **max** takes the best of three answers from the larger model.",
      "**fast** 是默认预设，也最省钱。**smart** 会附加推理摘要。**max** 使用更大的模型，并从三个回答中择优。",
    ],
    button: ["Choose a Preset", "选择预设"],
    command: "setup",
    picture: ["The presets fast, smart and max", "fast、smart 和 max 三种预设"],
  },
  {
    id: "mcp",
    title: ["Add MCP servers, if you like", "按需添加 MCP 服务器"],
    about: [
      "Pick from the catalogue, or keep those in .vscode/mcp.json. A project's servers start only after you approve them.",
      "从目录中挑选，或沿用 .vscode/mcp.json 中的服务器。项目自带的服务器须经你批准后才会启动。",
    ],
    button: ["Show MCP Servers", "显示 MCP 服务器"],
    command: "mcp",
    picture: ["A chat connected to three servers", "一个对话连接着三个服务器"],
  },
  {
    id: "edit",
    title: ["Review your first edit", "审阅你的第一次修改"],
    about: [
      "Ask for a small fix, then click the file above the input to open the diff. Nothing is written until you choose **Apply edit**, and ``/undo`` takes it back.",
      "请求一个小修复，然后点击输入框上方的文件查看差异。在你选择**应用修改**之前不会写入任何内容，``/undo`` 可以撤销。",
    ],
    button: ["Ask for a Change", "请求修改"],
    command: "focus",
    picture: ["A diff with one line removed and one added", "删除一行并新增一行的差异"],
    doneWhen: [`onContext:${EDIT_PROPOSED}`],
  },
  {
    id: "cost",
    title: ["See what it cost", "查看费用"],
    about: [
      "The status bar shows the cache hit and the cost of the turn and the chat. Click it to see each call, and why it cost what it did.",
      "状态栏显示缓存命中率以及本轮和整个对话的费用。点击可查看每次调用及其费用构成。",
    ],
    button: ["Show the Cost", "显示费用"],
    command: "cost",
    picture: ["A bar for each call, mostly cached", "每次调用一根柱形，大部分已缓存"],
  },
];
