import * as vscode from "vscode";
import type { Destination } from "../protocol/front-end";
import { fileName } from "./edit-text";

const SCHEME = "reasonix-pair-text";

/** Shows texts such as a tool's whole output, in tabs that never ask to be saved. */
export class ReadOnlyTexts {
  private readonly texts = new Map<string, string>();
  private count = 0;

  register(): vscode.Disposable {
    return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent: (uri) => this.texts.get(uri.query),
    });
  }

  async show({ title, text, language = "plaintext", line = 1 }: Extract<Destination, { kind: "text" }>): Promise<void> {
    const query = String(++this.count);
    this.texts.set(query, text);
    try {
      const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${fileName(title)}`, query });
      const document = await vscode.workspace.openTextDocument(uri);
      const known = (await vscode.languages.getLanguages()).includes(language);
      await vscode.window.showTextDocument(
        await vscode.languages.setTextDocumentLanguage(document, known ? language : "plaintext"),
        { selection: new vscode.Range(line - 1, 0, line - 1, 0) },
      );
    } finally {
      this.texts.delete(query);
    }
  }
}
