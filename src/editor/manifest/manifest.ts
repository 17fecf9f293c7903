import { slashCommands } from "../../features";
import type { CommandInfo } from "../../protocol/intents";
import { DEFAULT_SETTINGS, type Settings } from "../../protocol/settings";
import { useTranslations, type Translations } from "../../support/l10n";
import { COUNT_VIEW, SECTION, SIDEBAR_VIEW, slashCommandId, WALKTHROUGH } from "../ids";
import { contributions as language } from "../language/contributions";
import { contributions as review } from "../review/contributions";
import { contributions as own } from "./commands";
import { SETTING_SCOPES } from "./setting-scopes";
import { SETTING_ENTRIES } from "./settings";
import type { CommandEntry, Contributions, MenuEntry, Words } from "./types";
import { WALKTHROUGH_ABOUT, WALKTHROUGH_STEPS, WALKTHROUGH_TITLE } from "./walkthrough";

const CATEGORY = "Reasonix";
const ICON = "media/activity.svg";

/** Files a text under `key`, and gives the reference that stands for it in package.json. */
type Say = (key: string, words: Words) => string;

export interface Manifest {
  /** The fields of package.json that VS Code reads. */
  fields: Record<string, unknown>;
  english: Record<string, string>;
  chinese: Record<string, string>;
}

/** `bundle` is the Chinese for `t`, in which the slash commands describe themselves. */
export function buildManifest(bundle: Translations): Manifest {
  const english: Record<string, string> = {};
  const chinese: Record<string, string> = {};
  const say: Say = (key, words) => {
    [english[key], chinese[key]] = words;
    return `%${key}%`;
  };
  const areas: Contributions[] = [own, slashContributions(bundle), review, language];
  const fields = {
    icon: "media/icon.png",
    categories: ["AI", "Chat", "Programming Languages"],
    extensionKind: ["workspace"],
    activationEvents: [...new Set(areas.flatMap((area) => area.activationEvents))],
    capabilities: capabilities(say),
    contributes: {
      viewsContainers: { activitybar: [{ id: SECTION, title: CATEGORY, icon: ICON }] },
      views: {
        [SECTION]: [
          { type: "webview", id: SIDEBAR_VIEW, name: CATEGORY, icon: ICON },
          { id: COUNT_VIEW, name: CATEGORY, icon: ICON, when: "false" },
        ],
      },
      commands: areas.flatMap((area) => area.commands).map((entry) => command(entry, say)),
      menus: menus(areas),
      keybindings: areas.flatMap((area) => area.keybindings),
      resourceLabelFormatters: Object.entries(review.labels).map(([scheme, label]) => ({
        scheme,
        formatting: { label: say(`label.${scheme}`, label), separator: "/", stripPathStartingSeparator: true },
      })),
      configurationDefaults: review.configurationDefaults,
      configuration: { title: "Reasonix Pair", properties: settings(say) },
      jsonValidation: [{ fileMatch: "**/.reasonix/settings.json", url: "./media/schemas/settings.schema.json" }],
      walkthroughs: [walkthrough(say)],
    },
  };
  return { fields, english, chinese };
}

function slashContributions(bundle: Translations): Contributions {
  const title = (slash: CommandInfo, translations?: Translations): string => {
    useTranslations(translations);
    return `/${slash.name}: ${slash.description().replace(/[.。]$/, "")}`;
  };
  const slashes = slashCommands();
  return {
    commands: slashes.map((slash) => ({
      command: slashCommandId(slash.name),
      titleZh: title(slash, bundle),
      title: title(slash),
    })),
    menus: {
      commandPalette: slashes
        .filter((slash) => slash.needsWorkspace)
        .map((slash) => ({ command: slashCommandId(slash.name), when: "workspaceFolderCount > 0" })),
    },
    keybindings: [],
    activationEvents: [],
  };
}

function command({ command, title, titleZh, ...rest }: CommandEntry, say: Say): object {
  const key = command.replace(SECTION, "command");
  return { command, title: say(key, [title, titleZh]), category: CATEGORY, ...rest };
}

function menus(areas: readonly Contributions[]): Record<string, MenuEntry[]> {
  const merged: Record<string, MenuEntry[]> = {};
  for (const [menu, entries] of areas.flatMap((area) => Object.entries(area.menus))) {
    (merged[menu] ??= []).push(...entries);
  }
  return merged;
}

function settings(say: Say): Record<string, object> {
  const properties = Object.entries(SETTING_ENTRIES).map(([name, { about, schema }], order) => {
    const key = name as keyof Settings;
    const property = {
      type: typeof DEFAULT_SETTINGS[key],
      default: DEFAULT_SETTINGS[key],
      ...schema,
      scope: SETTING_SCOPES[key],
      order,
      markdownDescription: say(`setting.${key}`, about),
    };
    return [`${SECTION}.${key}`, property] as const;
  });
  return Object.fromEntries(properties);
}

function capabilities(say: Say): object {
  const untrusted: Words = [
    "In Restricted Mode no command, hook or MCP server runs, and the workspace's settings are ignored.",
    "在受限模式下，不会运行任何命令、钩子或 MCP 服务器，工作区的设置也会被忽略。",
  ];
  const virtual: Words = [
    "A virtual workspace has no files on disk, so chats there have no file or shell tools.",
    "虚拟工作区在磁盘上没有文件，因此其中的对话没有文件或 shell 工具。",
  ];
  const restrictedConfigurations = Object.entries(SETTING_SCOPES)
    .filter(([, scope]) => scope === "window")
    .map(([key]) => `${SECTION}.${key}`);
  return {
    untrustedWorkspaces: { supported: "limited", description: say("untrusted", untrusted), restrictedConfigurations },
    virtualWorkspaces: { supported: "limited", description: say("virtual", virtual) },
  };
}

function walkthrough(say: Say): object {
  const steps = WALKTHROUGH_STEPS.map(({ id, title, about, button, command, picture, doneWhen }) => {
    const text = (language: 0 | 1): string =>
      `${about[language]}\n[${button[language]}](command:${SECTION}.${command})`;
    return {
      id,
      title: say(`walkthrough.${id}.title`, title),
      description: say(`walkthrough.${id}.description`, [text(0), text(1)]),
      media: { svg: `media/walkthrough/${id}.svg`, altText: say(`walkthrough.${id}.picture`, picture) },
      completionEvents: doneWhen ?? [`onCommand:${SECTION}.${command}`],
    };
  });
  return {
    id: WALKTHROUGH,
    title: say("walkthrough.title", WALKTHROUGH_TITLE),
    description: say("walkthrough.description", WALKTHROUGH_ABOUT),
    steps,
  };
}
