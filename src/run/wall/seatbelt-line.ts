// Reads a policy and prints the line of shell that runs its command under Seatbelt. It has a process of its own, since
// the library blocks and goes by its process's folder. esbuild makes it dist/seatbelt.js.
import fs from "node:fs";
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import type { Policy } from "./seatbelt";

const NAME_SERVICE = "/private/var/run/mDNSResponder";

/** The library takes a name with one of these for a pattern, so each becomes the pattern for any one character. */
function literally(files: readonly string[]): string[] {
  return files.flatMap((file) => {
    const pattern = file.replace(/[*?[\]]/g, "?");
    return pattern.includes("?") ? [pattern, `${pattern}/**`] : [file];
  });
}

const policy = JSON.parse(fs.readFileSync(0, "utf8")) as Policy;
const { command, network } = policy;
const line = wrapCommandWithSandboxMacOS({
  command,
  binShell: "/bin/sh",
  readConfig: { denyOnly: literally(policy.denied), allowWithinDeny: literally(policy.readable) },
  writeConfig: { allowOnly: literally(policy.writable), denyWithinAllow: [] },
  // Its own word for an open network opens every Unix socket too, and Docker's leads to the real files.
  needsNetworkRestriction: true,
  allowUnixSockets: [...policy.sockets, ...(network ? [NAME_SERVICE] : [])],
  allowLocalBinding: true,
  enableWeakerNetworkIsolation: network,
});
process.stdout.write(network ? line.replace('(remote ip "localhost:*")', '(remote ip "*:*")') : line);
