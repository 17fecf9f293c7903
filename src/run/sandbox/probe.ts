import fs from "node:fs";
import path from "node:path";
import { t } from "../../support/l10n";
import { RunnerError, type RunnerProblem } from "../runner";
import { unknownProblem } from "./failure";
import { Sandbox, type SandboxOptions } from "./sandbox";
import { look } from "./trees";

const TIMEOUT_MS = 20_000;

/** Runs a command on these very roots, which must see a pending edit and leave the disk alone. Undefined if it did. */
export async function probeSandbox(options: SandboxOptions): Promise<RunnerProblem | undefined> {
  const [cwd = "/"] = options.roots;
  // Without its capabilities, root could change none of another user's files.
  const foreign = process.getuid?.() === 0 && options.roots.find((root) => look(`${root}/.`)?.uid);
  if (foreign) {
    const cause = t("{0} belongs to another user, whose files root cannot change in the sandbox.", foreign);
    return { kind: "owner", cause, mend: t("Run as the user who owns it.") };
  }
  const file = path.join(cwd, `.sandbox-probe-${process.pid}`);
  const sandbox = new Sandbox(options);
  let said = "";
  try {
    const { ending, changes } = await sandbox.run({
      file: "/bin/sh",
      args: ["-c", 'read -r word < "$0" && echo "$word seen" > "$0"', file],
      cwd,
      env: options.env.HOME ? { HOME: options.env.HOME } : {},
      layer: new Map([[file, { kind: "file", bytes: Buffer.from("edit\n"), mode: 0o644 }]]),
      timeoutMs: TIMEOUT_MS,
      onData: (bytes) => (said += bytes.toString()),
    });
    const after = changes[0]?.after;
    const works = after?.kind === "file" && after.bytes.toString() === "edit seen\n" && !fs.existsSync(file);
    return works ? undefined : unknownProblem(said.trim() || ending.kind);
  } catch (error) {
    if (error instanceof RunnerError) return error.problem;
    throw error;
  } finally {
    await sandbox.dispose();
  }
}
