import fs from "node:fs";
import { sync as spawnSync } from "cross-spawn";
import { readTranscript } from "../cost/transcript";
import { diffReport, replayReport, statsReport } from "../cost/transcript-reports";
import { catalogueMarkdown } from "../features/mcp/client/catalogue";
import { inspectServer } from "../features/mcp/client/inspect";
import { usageCard } from "../features/meter/usage-card";
import { newerRelease, PACKAGE_NAME, releaseSource, updateFromSource } from "../features/updates/releases";
import { resolveSettings } from "../protocol/settings";
import { readConfig } from "../support/config";
import { defaultHome } from "../support/home";
import { t } from "../support/l10n";
import { VERSION } from "../support/version";
import { childEnvironment } from "../workspace/processes/environment";
import { proxyFetch } from "./proxy";
import { secretsInHome } from "./secrets";
import { cardText } from "./terminal/item-text";
import { renderMarkdown } from "./terminal/markdown";
import { inert, painterFor } from "./terminal/style";

export function print(markdown: string): void {
  process.stdout.write(`${renderMarkdown(markdown, painterFor(process.stdout, process.env))}\n`);
}

export async function printStats(transcript: string | undefined): Promise<void> {
  if (transcript !== undefined) return print(statsReport(readTranscript(transcript)));
  const home = defaultHome();
  const { currency } = resolveSettings(readConfig(home), {}, process.env);
  say(cardText(await usageCard(home, currency, false), painterFor(process.stdout, process.env)));
}

export function printReplay(file: string): void {
  print(replayReport(readTranscript(file)));
}

/** `md` is a file to write, or `true` for Markdown on stdout. */
export function printDiff(a: string, b: string, md: string | boolean | undefined): void {
  const report = diffReport(readTranscript(a), readTranscript(b));
  if (md === true) return void process.stdout.write(`${inert(report)}\n`);
  if (md) fs.writeFileSync(md, `${report}\n`);
  print(report);
}

export function printCatalogue(): void {
  print(catalogueMarkdown());
}

export async function printServer(spec: string): Promise<void> {
  const { env } = process;
  print(
    await inspectServer(spec, {
      env,
      cwd: process.cwd(),
      fetch: proxyFetch(env),
      secrets: secretsInHome(defaultHome()),
    }),
  );
}

function say(text: string): void {
  process.stdout.write(`${text}\n`);
}

export async function update(dryRun: boolean): Promise<void> {
  const source = releaseSource(process.env);
  if (!source) return say(updateFromSource());
  const release = await newerRelease(source, proxyFetch(process.env));
  if (!release) return say(t("Reasonix Pair {0} is the newest release.", VERSION));
  // The source's own archive, never a registry's package of our name.
  const args = ["install", "--global", release.archive];
  say(`${PACKAGE_NAME} ${VERSION} → ${release.version}: npm ${args.join(" ")}`);
  if (dryRun) return;
  const { status } = spawnSync("npm", args, { stdio: "inherit", env: childEnvironment(process.env) });
  if (status !== 0) throw new Error(t("npm could not install the release. Run the command above yourself."));
}
