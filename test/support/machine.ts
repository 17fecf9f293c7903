import { spawnSync } from "node:child_process";

const NAMESPACES = [
  "--unshare-user",
  "--uid",
  "0",
  "--unshare-net",
  "--unshare-pid",
  "--dev-bind",
  "/",
  "/",
  "--proc",
  "/proc",
];
const known = new Map<boolean, string | undefined>();

/** Why this machine cannot run the tests of a Linux wall, or with `mounts` of the overlay. In CI they fail instead. */
export function whyNoSandbox(mounts: boolean): string | undefined {
  if (process.platform !== "linux") return "this sandbox needs Linux";
  if (process.env.CI) return undefined;
  if (!known.has(mounts)) {
    const words = mounts ? ["mount", "-t", "tmpfs", "tmpfs", "/tmp"] : ["true"];
    const { status, stderr, error } = spawnSync("bwrap", [...NAMESPACES, ...words], { encoding: "utf8" });
    const said = error?.message ?? stderr.split("\n")[0];
    known.set(mounts, status === 0 ? undefined : `${said}; see "The sandbox does not start" in docs/trouble.md`);
  }
  return known.get(mounts);
}
