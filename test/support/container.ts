import fs from "node:fs";
import path from "node:path";

const ROOT = path.resolve(__dirname, "../..");

/**
 * The words that run a program as a container would: with processes, a network and temp folders of its own, and all else
 * read-only. Commands that have no wall are tried only in there. `shown` are further folders under /tmp that it needs.
 */
export function inContainer(temp: string, shown: readonly string[] = []): string[] {
  const needed = [ROOT, fs.realpathSync(path.join(ROOT, "node_modules")), ...shown];
  return [
    ...["bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"],
    ...["--tmpfs", "/run", "--bind", temp, "/tmp", ...needed.flatMap((folder) => ["--ro-bind", folder, folder])],
    ...["--dir", "/tmp/home", "--setenv", "HOME", "/tmp/home", "--unsetenv", "TMPDIR", "--uid", "1000"],
  ];
}
