// Probes a sandbox and runs commands in it, for tests that need a process or a mount table of their own.
import { chooseTree } from "../../../../src/run/tree/choose";
import { probeOverlay } from "../../../../src/run/tree/probe";
import { TreeRunner } from "../../../../src/run/tree/runner";
import { proofsClearedAway } from "../../../../src/run/wall/proof";

async function main({ options, scripts = [], edits = {}, shown = [], chooses = false }) {
  const chat = { file: "driven", hasPending: () => false, markUsed: () => false };
  const { copy } = chooses ? await chooseTree(options.stateFolder, options, true) : {};
  const sandbox = new TreeRunner({ ...options, chat, copy: () => copy, shown: () => shown });
  const problem = await probeOverlay(options.stateFolder, { ...options, shown: () => shown });
  await proofsClearedAway();
  const layer = new Map(
    Object.entries<string>(edits).map(([file, text]) => [
      file,
      { kind: "file", bytes: Buffer.from(text), mode: 0o644 },
    ]),
  );
  const results: unknown[] = [];
  for (const script of scripts) {
    let output = "";
    const onData = (bytes) => {
      output += bytes;
      console.log(String(bytes));
    };
    const command = { file: "sh", args: ["-c", script], cwd: options.roots[0], env: options.env };
    results.push(
      await sandbox.run(command, layer, { onData }).then(
        ({ changes }) => ({ output, changed: changes.map(({ file }) => file) }),
        (error) => ({ refused: error.problem.kind }),
      ),
    );
  }
  await sandbox.dispose();
  console.log(JSON.stringify({ problem, results }));
}

void main(JSON.parse(process.argv[2]));
