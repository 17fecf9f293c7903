// The recorded replies of many tasks at once, and a stand-in for bash that gives the recorded outputs.
import fs from "node:fs";
import path from "node:path";
import { writeFiles } from "../../test/harness/system.mjs";
import { textOf, type Script, type ScriptedReply } from "../../test/simulator";
import type { Task } from "../replay/script";
import { pick, seeded } from "../support/random";

export const FAULT_RATE = 0.05;
export const PROJECT = { "result.txt": "none\n", "steps.txt": "" };

const FAULTS: ((reply: ScriptedReply) => ScriptedReply)[] = [
  () => ({ fault: 429, retryAfter: 0 }),
  () => ({ fault: 500 }),
  () => ({ fault: 503 }),
  (reply) => ({ ...reply, fault: "error", keepAlives: 2 }),
  (reply) => ({ ...reply, fault: "reset", faultAfter: 30 }),
  (reply) => ({ ...reply, fault: "cut" }),
];

export const promptOf = (task: Task, number: number): string => `Task ${number}: ${task.prompt}`;

/** It runs nothing that was recorded. It tells the witness of each step, since a crash takes back what it wrote. */
export function writeStandIn(folder: string, tasks: Task[], witnessPort: number): string {
  const script = `#!/bin/bash
[[ "$*" =~ replay\\ ([0-9]+-[0-9]+) ]] || exit 0
step=\${BASH_REMATCH[1]}
exec 3<>/dev/tcp/127.0.0.1/${witnessPort} && echo "$step" >&3 && read -r _ <&3
echo "$step" >> steps.txt
tail -n +2 "\${0%/*}/$step"
exit "$(head -n 1 "\${0%/*}/$step")"
`;
  for (const [number, { steps }] of tasks.entries()) {
    for (const [at, { run }] of steps.entries())
      if (run) writeFiles(folder, { [`${number}-${at}`]: `${run.exitCode}\n${run.output}` });
  }
  fs.writeFileSync(path.join(folder, "bash"), script, { mode: 0o755 });
  return path.join(folder, "bash");
}

export class Model {
  faults = 0;
  isDown = false;
  private readonly random = seeded("tasks");

  constructor(
    private readonly tasks: Task[],
    private readonly faultRate: number,
  ) {}

  /** Every task ends by changing the same line of the same file. */
  readonly script: Script = ({ body: { messages } }) => {
    const number = Number(messages.map((message) => /^Task (\d+): /.exec(textOf(message))?.[1]).find(Boolean));
    const { steps } = this.tasks[number]!;
    const at = Math.min(messages.filter(({ tool_calls }) => tool_calls).length, steps.length - 1);
    const { reasoning, text, run } = steps[at]!;
    const command = run && `replay ${number}-${at} <<'RECORDED'\n${run.command}\nRECORDED`;
    const block = `result.txt\n<<<<<<< SEARCH\nnone\n=======\ntask ${number}\n>>>>>>> REPLACE`;
    const reply = command
      ? { reasoning, text, calls: [{ name: "run_command", args: { command } }] }
      : { reasoning, text: `${text}\n\n${block}` };
    if (this.isDown) return { fault: 503 };
    if (this.random() >= this.faultRate) return reply;
    this.faults++;
    return pick(this.random, FAULTS)(reply);
  };
}
