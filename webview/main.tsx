import "@vscode/codicons/dist/codicon.css";
import { render } from "preact";
import type { HostMessage } from "../src/protocol/panel";
import { useTranslations, type Translations } from "../src/support/l10n";
import { App } from "./app";
import { keepFocus } from "./controls/focus-keeper";
import { post } from "./host";
import { receive } from "./receive";
import "./styles/base.css";
import "./styles/composer.css";
import "./styles/controls.css";
import "./styles/dock.css";
import "./styles/inbox.css";
import "./styles/items.css";
import "./styles/markdown.css";
import "./styles/review.css";
import "./styles/views.css";

useTranslations(JSON.parse(document.getElementById("translations")?.textContent || "{}") as Translations);
window.addEventListener("message", (event: MessageEvent<HostMessage>) => receive(event.data));
// A button acts once. By a double click's second click, another file's button may stand in its place.
window.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !(event.target as Element).closest("button:not([aria-expanded]), vscode-button")) return;
    event.stopPropagation();
    event.preventDefault();
  },
  { capture: true },
);
keepFocus();
render(<App />, document.getElementById("root") ?? document.body);
post({ kind: "ready" });
