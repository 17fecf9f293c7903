import type { Intent, Target } from "../src/protocol/intents";
import type { PanelMessage } from "../src/protocol/panel";
import type { ChatState } from "../src/protocol/state";

/** What VS Code keeps of the page across a reload. */
type Kept = Partial<Pick<ChatState, "name" | "mode" | "temporary">> & { typing?: Record<string, string | undefined> };

declare function acquireVsCodeApi(): {
  postMessage(message: PanelMessage): void;
  getState(): Kept | undefined;
  setState(state: Kept): void;
};

const vscode = acquireVsCodeApi();

export function post(message: PanelMessage): void {
  vscode.postMessage(message);
}

/** VS Code hands this to the host when it restores a chat's tab. */
export function markChat({ name, mode, temporary }: ChatState): void {
  vscode.setState({ ...vscode.getState(), name, mode, temporary });
}

/** For a box in the inbox, whose chat is not open to keep the text. */
export function keepTyping(chat: string, text: string | undefined): void {
  vscode.setState({ ...vscode.getState(), typing: { ...vscode.getState()?.typing, [chat]: text } });
}

export function keptTyping(chat: string): string | undefined {
  const text = vscode.getState()?.typing?.[chat];
  return typeof text === "string" ? text : undefined;
}

export function dispatch(intent: Intent): void {
  post({ kind: "intent", intent });
}

export function runCommand(name: string, args?: string): void {
  dispatch({ kind: "command", name, args });
}

export function openTarget(target: Target): void {
  dispatch({ kind: "open", target });
}
