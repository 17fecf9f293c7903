// Runs a Mac's policy through the same library's back end for Linux, which takes bubblewrap and socat. There each
// command has a network and processes of its own, and no Unix sockets at all.
import { once } from "node:events";
import fs from "node:fs";
import { getApplySeccompBinaryPath } from "@anthropic-ai/sandbox-runtime/dist/sandbox/generate-seccomp-filter.js";
import { wrapCommandWithSandboxLinux } from "@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js";
import { seatbelt } from "../../../../src/run/wall/seatbelt";

const PROXY_PORT = 3128;
const AWAIT_PROXY = "until grep -q ':0C38 0*:0000 0A' /proc/net/tcp; do :; done";

export const SEATBELT_ON_LINUX = seatbelt({
  async listen(proxy, folder) {
    // The whole path can be too long for a socket.
    const handle = fs.openSync(folder, "r");
    await once(proxy.listen(`/proc/self/fd/${handle}/p`), "listening");
    proxy.on("close", () => fs.closeSync(handle));
    return PROXY_PORT;
  },
  async lineFor({ command, denied, readable, writable, network }, folder) {
    const socket = `${folder}/p`;
    const isFile = (file) => !file.startsWith("/dev/");
    const line = await wrapCommandWithSandboxLinux({
      command: network ? command : `${AWAIT_PROXY}; ${command}`,
      binShell: "/bin/bash",
      readConfig: { denyOnly: denied, allowWithinDeny: [...readable, folder, getApplySeccompBinaryPath()] },
      writeConfig: { allowOnly: writable.filter(isFile), denyWithinAllow: [] },
      ...{ needsNetworkRestriction: !network, httpSocketPath: socket, socksSocketPath: socket },
      ripgrepConfig: { command: "true" },
    });
    return line.replaceAll(`UNIX-CONNECT:${socket}`, "UNIX-CONNECT:p").replace(/^bwrap /, `bwrap --chdir '${folder}' `);
  },
});
