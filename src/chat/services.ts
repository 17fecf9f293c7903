// The order of making is the order of imports: each service knows only those above it. The few calls that go the
// other way are passed as functions.
import type { ModelFiles } from "../file-tools/model-files";
import { projectSpellings } from "../log/chat-folder";
import { pathsOf } from "../log/moved-project";
import type { ChatLog } from "../log/chat-log";
import { History } from "../log/history";
import type { AppliedFile } from "../proposal/deciding";
import { Proposal } from "../proposal/proposal";
import type { FrontEnd } from "../protocol/front-end";
import type { Settings } from "../protocol/settings";
import type { ChatState } from "../protocol/state";
import { StoredConfig, type Config } from "../support/config";
import { ToolRegistry } from "../tools/registry";
import { Secrets } from "../workspace/secrets/secrets";
import { Workspace } from "../workspace/workspace";
import { ApiKey } from "./api-key";
import { SlashCommands, type ChatCommand } from "./commands/slash";
import type { ChatIdentity } from "./identity";
import { givenOptions, ModelOptions } from "./model-options";
import type { OtherChats } from "./other-chats";
import type { ChatPart } from "./part";
import { ModelPermissions } from "./permissions";
import { Programs } from "./programs";
import { Questions } from "./questions";
import { currentCard, Review } from "./review";
import { Title } from "./title";
import { Briefing } from "./turns/briefing";
import { Compaction } from "./turns/compaction";
import { Requests } from "./turns/requests";
import { Turns } from "./turns/turns";
import { Unsent } from "./turns/unsent";
import { Messages } from "./turns/user-message";
import { View } from "./view/view";

/** All that a chat is made of. Only the session holds the whole; a feature names the few that it needs. */
export interface ChatServices {
  frontEnd: FrontEnd;
  identity: ChatIdentity;
  otherChats: OtherChats;
  log: ChatLog;
  history: History;
  settings: () => Settings;
  /** config.json, or nothing under `--no-config`. */
  config: () => Config;
  /** Takes our own key out of what is shown, stored or handed to a program. The log masks what the model is sent. */
  redact: (text: string) => string;
  secrets: Secrets;
  /** These four are missing in chat mode. */
  workspace: Workspace | undefined;
  proposal: Proposal | undefined;
  files: ModelFiles | undefined;
  review: Review | undefined;
  tools: ToolRegistry;
  parts: readonly ChatPart[];
  view: View;
  apiKey: ApiKey;
  options: ModelOptions;
  programs: Programs;
  title: Title;
  unsent: Unsent;
  questions: Questions;
  briefing: Briefing;
  permissions: ModelPermissions;
  requests: Requests;
  messages: Messages;
  compaction: Compaction;
  turns: Turns;
  commands: SlashCommands;
  state: () => ChatState;
}

type Given = Pick<ChatServices, "frontEnd" | "identity" | "otherChats" | "log" | "parts" | "state"> & {
  mode: "code" | "chat";
  settings(config: () => Config): Settings;
  /** Like `parts`, it is filled once the services exist. */
  allCommands: readonly ChatCommand[];
};

export function createServices({ mode, allCommands, settings: resolve, ...given }: Given): ChatServices {
  const { frontEnd, identity, log, parts } = given;
  const { home, documents, ripgrepPaths } = frontEnd;
  const { roots } = identity;
  const stored = new StoredConfig(home, (problem) => queueMicrotask(() => view.warnOnce(problem)));
  const config = (): Config => (frontEnd.flags?.noConfig ? {} : stored.value());
  const settings = (): Settings => resolve(config);
  const redact = (text: string): string => apiKey.redact(text);
  const apiKeys = (): Promise<string[]> => apiKey.freshSecrets();
  const history = new History(log);
  const mayRunGit = (): boolean => mode === "code" && frontEnd.isTrusted();
  const secrets = new Secrets({ roots: mode === "code" ? roots : [], env: frontEnd.env, keys: apiKeys, mayRunGit });
  // A key that was entered just now is not among the secrets yet.
  log.mask = (text) => redact(secrets.mask(text));

  const writableFolder = (): string => settings().writableFolder;
  const formerRoots = (): string[] => [projectSpellings, pathsOf].flatMap((list) => list(home, roots[0] ?? ""));
  const workspace =
    mode === "code"
      ? new Workspace({ roots, documents, ripgrepPaths, writableFolder, formerRoots, secrets })
      : undefined;
  const raise = async (event: "beforeApply" | "afterApply", files: AppliedFile[]): Promise<void> => {
    for (const part of parts) await view.warnOnFailure(() => part[event]?.(files));
  };
  const proposal =
    workspace &&
    new Proposal({
      workspace,
      log,
      home,
      env: given.frontEnd.env,
      owner: identity.file && identity.name,
      keys: apiKeys,
      card: () => currentCard(log),
      around: { before: (files) => raise("beforeApply", files), after: (files) => raise("afterApply", files) },
    });
  const base = { ...given, history, config, settings, redact, secrets, workspace, proposal, tools: new ToolRegistry() };

  const programs: Programs = new Programs(base);
  const view: View = new View(base);
  const apiKey: ApiKey = new ApiKey({ ...base, view, model: () => givenOptions(base).model });
  const options = new ModelOptions({ ...base, apiKey });
  const title = new Title({ ...base, view });
  const unsent = new Unsent({ ...base, view, isAsking: (box) => questions.shows(box) });
  const questions: Questions = new Questions({ ...base, view, unsent, holder: () => turns.signal });
  const briefing = new Briefing({ ...base, view });
  const permissions = new ModelPermissions({ ...base, view, briefing });
  const early = { ...base, programs, view, apiKey, options, title, unsent, questions, briefing, permissions };

  const review = proposal && new Review(early, proposal);
  const requests = new Requests({ ...early, review });
  const messages = new Messages(early);
  const compaction = new Compaction({ ...early, requests });
  const turns: Turns = new Turns({ ...early, review, requests, messages });
  const commands = new SlashCommands({ workspace, turns }, allCommands);
  return { ...early, review, files: review?.files, requests, messages, compaction, turns, commands };
}
