import * as vscode from "vscode";
import { SIDEBAR_VIEW } from "../ids";
import { ChatView } from "./chat-view";

export class Sidebar extends ChatView implements vscode.WebviewViewProvider {
  private view?: vscode.WebviewView;
  private title = "";

  get visible(): boolean {
    return this.view?.visible ?? false;
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    view.onDidChangeVisibility(() => this.changes.emit());
    view.onDidDispose(() => {
      this.view = undefined;
      this.detach();
    });
    this.attach(view.webview);
    this.setTitle(this.title);
    this.changes.emit();
  }

  async reveal(focus: boolean): Promise<void> {
    await vscode.commands.executeCommand(`${SIDEBAR_VIEW}.focus`, { preserveFocus: !focus });
  }

  async close(): Promise<void> {
    if (this.visible) await vscode.commands.executeCommand("workbench.action.closeSidebar");
  }

  setTitle(title: string): void {
    this.title = title;
    if (this.view) this.view.description = title;
  }
}
