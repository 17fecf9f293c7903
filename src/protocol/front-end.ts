import type { ClientOptions } from "../deepseek/client";
import type { Translations } from "../support/l10n";
import type { OpenDocuments } from "../workspace/workspace";
import type { Target } from "./intents";
import type { FrontEndPart } from "./part";
import type { Settings } from "./settings";

/** By the time a front end gets a `file` target, its path is absolute. */
export type Destination =
  | Target
  | { kind: "text"; title: string; text: string; language?: string; line?: number }
  /** Replaces this chat with the named one, or with a new one. */
  | { kind: "chat"; name?: string; mode?: "code" | "chat"; temporary?: boolean }
  | { kind: "exit" };

/** Holds the DeepSeek key under `apiKey`, and MCP servers' tokens. */
export interface Secrets {
  get(name: string): Promise<string | undefined>;
  set(name: string, value: string | undefined): Promise<void>;
  /** Where they are kept, as the user is told. Without it: in our home's files. */
  place?(): string;
}

/** What a front end can do. The chat never asks which one it is. */
export interface Capabilities {
  /** Change an item after it has been shown. */
  redraw: boolean;
  /** Open the `diff` and `applied` targets. */
  showDiffs: boolean;
  /** Open the `settings` target. */
  openSettings: boolean;
  /** Show the meter at all times. */
  showMeter: boolean;
  /** Fit a table with long cells. */
  showWideTables: boolean;
  /** Hold text in its input, which the user finds there again. */
  keepInput: boolean;
  /** Stay open between turns, and bring its chats back after a restart. */
  stayOpen: boolean;
}

/** All that the process which runs tasks is told. Its tasks bring the rest. */
export interface HandOver extends Pick<FrontEnd, "home" | "ripgrepPaths" | "patience"> {
  roots: readonly string[];
  /** Where the project's chats are. */
  folder: string;
  /** It runs the tasks that bear this mark. */
  runner: string;
  key: string;
  translations: Translations;
}

/** The few things that differ between the editor and the terminal. Questions travel in the chat's state. */
export interface FrontEnd {
  /** Keeps what was typed here and not sent apart from what was typed in other front ends. It names stored files. */
  readonly id: string;
  readonly can: Capabilities;
  /** `~/.reasonix`. */
  readonly home: string;
  readonly env: NodeJS.ProcessEnv;
  readonly secrets: Secrets;
  /** Only what the user set: VS Code's settings, or flags. */
  settings(): Partial<Settings>;
  /** Where those come from, as the user is told. */
  settingsSource(): string;
  /** In an untrusted workspace nothing runs. */
  isTrusted(): boolean;
  open(destination: Destination): Promise<void>;
  /** Lets the user change a text in an editor. Each change is reported until `signal` ends the editing. */
  editText(title: string, text: string, onChange: (text: string) => void, signal: AbortSignal): Promise<void>;
  /** The same, but only in an editor that a reload left open. */
  resumeEditing?: FrontEnd["editText"];
  /** Its own keys and what they do, for /keys. */
  keys(): [key: string, effect: string][];
  readonly documents?: OpenDocuments;
  /** Runs before each decision and turn, to `amend` with what is typed on proposed sides. A rejection stops those. */
  handOverTyping?(): Promise<void>;
  /** Whether it has such typing to hand over. */
  hasTyping?(): boolean;
  /** Goes through the user's proxy, where the global `fetch` does not. */
  readonly fetch?: typeof fetch;
  /** Takes its place for the model's API. */
  readonly modelFetch?: typeof fetch;
  /** A proxy that is set in the front end, as `https_proxy`, `http_proxy` and `no_proxy`. */
  proxies?(): Record<string, string> | undefined;
  readonly patience?: Pick<ClientOptions, "retry" | "timeoutMs" | "queueTimeoutMs">;
  /** In the place of the detached process. */
  startRunner?(given: HandOver, env: Record<string, string>): Promise<void>;
  /** Where ripgrep may be, tried before PATH. */
  readonly ripgrepPaths?: readonly string[];
  /** Parts that only this front end has, such as the editor's language tools. */
  readonly parts?: readonly FrontEndPart[];
  readonly flags?: {
    /** `--mcp` specs. */
    mcp?: readonly string[];
    /** `--allow` grants, for this run only. */
    allow?: readonly string[];
    /** `--reach` services, for this run only. */
    reach?: readonly string[];
    /** `--check` commands, which may run on the real files. */
    checks?: readonly string[];
    /** `--trust`: the project's hooks and MCP servers run without a question. */
    trust?: boolean;
    /** `--sandbox`: where that does not work, nothing runs. */
    sandbox?: boolean;
    /** `--unconfined`: where there is no wall, commands run on a copy without the question. */
    unconfined?: boolean;
    /** `run --off-peak`: each request waits for off-peak hours. */
    offPeak?: boolean;
    /** No person is there, so nothing starts that this run did not ask for. */
    scripted?: boolean;
    /** Nobody sees what is shown, so warnings are stored for whoever opens the chat. */
    unwatched?: boolean;
    /** `--no-config`: config.json is not read. */
    noConfig?: boolean;
  };
}
