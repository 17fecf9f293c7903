import { randomBytes } from "node:crypto";
import type { Translations } from "../../support/l10n";

export interface PageOptions {
  /** The origin from which the webview serves the extension's files. */
  cspSource: string;
  script: string;
  style: string;
  language: string;
  translations: Translations | undefined;
}

/** The panel's page. It can run one script and reach no server. */
export function panelPage({ cspSource, script, style, language, translations }: PageOptions): string {
  const nonce = randomBytes(18).toString("base64");
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${cspSource} 'nonce-${nonce}'`,
    `font-src ${cspSource}`,
    `img-src ${cspSource} data:`,
    "base-uri 'none'",
    "form-action 'none'",
  ].join("; ");
  const strings = JSON.stringify(translations ?? {}).replaceAll("<", "\\u003c");
  return `<!doctype html>
<html lang="${escapeHtml(language)}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${escapeHtml(policy)}">
<meta property="csp-nonce" content="${nonce}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Reasonix Pair</title>
<link rel="stylesheet" href="${escapeHtml(style)}">
</head>
<body>
<div id="root"></div>
<script type="application/json" id="translations">${strings}</script>
<script nonce="${nonce}" src="${escapeHtml(script)}"></script>
</body>
</html>`;
}

export function escapeHtml(value: string): string {
  return value.replaceAll("&", "&amp;").replaceAll('"', "&quot;").replaceAll("<", "&lt;");
}
