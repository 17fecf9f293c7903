// Probes a sandbox and runs commands in it, for tests that need a process or a mount table of their own.
import { probeSandbox } from "../../../../src/run/sandbox/probe";
import { Sandbox } from "../../../../src/run/sandbox/sandbox";

async function main({ options, scripts = [], edits = {} }) {
  const problem = await probeSandbox(options);
  const sandbox = new Sandbox(options);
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
    const command = { file: "sh", args: ["-c", script], cwd: options.roots[0], env: options.env, layer, onData };
    results.push(
      await sandbox.run(command).then(
        ({ changes }) => ({ output, changed: changes.map(({ file }) => file) }),
        (error) => ({ refused: error.problem.kind }),
      ),
    );
  }
  await sandbox.dispose();
  console.log(JSON.stringify({ problem, results }));
}

void main(JSON.parse(process.argv[2]));
