// What Node calls a pipe is a socket, which Linux cannot open by name. So `echo x > /dev/stderr` would fail.
import { execFile } from "node:child_process";
import fs from "node:fs";
import { Socket } from "node:net";
import os from "node:os";
import path from "node:path";
import { promisify } from "node:util";

export interface Pipe {
  reader: Socket;
  /** The descriptor for a child's `stdio`. Close it once the child has started. */
  writer: number;
}

export function openPipe(file: string): Pipe {
  const fd = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
  return { writer: fs.openSync(file, "w"), reader: new Socket({ fd, readable: true, writable: false }) };
}

/** Undefined where Node's own will do, or must. */
export async function outputPipes(): Promise<{ stdout: Pipe; stderr: Pipe } | undefined> {
  if (process.platform !== "linux") return undefined;
  let folder: string | undefined;
  try {
    folder = fs.mkdtempSync(path.join(os.tmpdir(), "pair-pipes-"));
    const [stdout, stderr] = [path.join(folder, "out"), path.join(folder, "err")];
    await promisify(execFile)("mkfifo", [stdout, stderr], { env: { PATH: "/usr/bin:/bin" } });
    return { stdout: openPipe(stdout), stderr: openPipe(stderr) };
  } catch {
    return undefined;
  } finally {
    if (folder) fs.rmSync(folder, { recursive: true, force: true });
  }
}
