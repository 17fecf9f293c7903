// The detached process that runs tasks, for the editor too. esbuild makes it dist/task-runner.js.
import { json } from "node:stream/consumers";
import { TaskRunner } from "../host/task-runner";
import type { HandOver } from "../protocol/front-end";
import { useTranslations } from "../support/l10n";
import { runnerFrontEnd } from "./runner-front-end";

async function main(): Promise<void> {
  const given = (await json(process.stdin)) as HandOver;
  useTranslations(given.translations);
  const runner = new TaskRunner(given, runnerFrontEnd(given, process.env));
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => runner.stop());
  // As in the editor, a stray error in one task must not end the others, since nobody is there to start them again.
  process.on("uncaughtException", () => {});
  // Whoever started us stops listening after the first word.
  process.stdout.on("error", () => {});
  await runner.run(() => process.stdout.write("\n"));
}

void main().finally(() => process.exit());
