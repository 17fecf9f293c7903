// What Node calls a pipe is a socket, which Linux cannot open by name. So `echo x > /dev/stderr` would fail.
import { execFile } from "node:child_process";
import fs from "node:fs";
import { Socket } from "node:net";
import os from "node:os";
import path from "node:path";
import { promisify } from "node:util";

const MADE_AT_ONCE = 32;
/** A handle that only names its file, and needs no permission on it. */
export const O_PATH = 0o10000000;
/** Unused pipes, which have no name left. */
const spares: number[] = [];

export interface Pipe {
  reader: Socket;
  /** The descriptor for a child's `stdio`. Close it once the child has started. */
  writer: number;
}

export function openPipe(file: string): Pipe {
  const fd = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
  return { writer: fs.openSync(file, "w"), reader: new Socket({ fd, readable: true, writable: false }) };
}

/** One process makes many, since to start it costs as much as a small command. */
async function makeSpares(): Promise<void> {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "pair-pipes-"));
  try {
    const files = Array.from({ length: MADE_AT_ONCE }, (_, number) => path.join(folder, String(number)));
    await promisify(execFile)("mkfifo", files, { env: { PATH: "/usr/bin:/bin" } });
    for (const file of files) spares.push(fs.openSync(file, O_PATH));
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}

/** Undefined where Node's own will do, or must. */
export async function outputPipes(): Promise<{ stdout: Pipe; stderr: Pipe } | undefined> {
  if (process.platform !== "linux") return undefined;
  if (spares.length < 2) await makeSpares().catch(() => {});
  const handles = spares.splice(0, 2);
  try {
    const [stdout, stderr] = handles.map((handle) => openPipe(`/proc/self/fd/${handle}`));
    return stdout && stderr && { stdout, stderr };
  } catch {
    return undefined;
  } finally {
    for (const handle of handles) fs.closeSync(handle);
  }
}
