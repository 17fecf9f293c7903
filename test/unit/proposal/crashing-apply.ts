// Applies a chat's proposal, and is killed just before the file operation that matches the last argument.
import fs from "node:fs/promises";
import { openChat } from "../../../src/host/open-chat";

// A test runner that is given this folder loads this file too.
if (require.main === module) {
  const [root, home, name, fatal] = process.argv.slice(2);

  for (const operation of ["writeFile", "rename", "rm"]) {
    const real = fs[operation];
    fs[operation] = async (...args) => {
      const call = [operation, ...args.filter((arg) => typeof arg === "string")].join(" ");
      const isFatal = new RegExp(fatal).test(call);
      if (isFatal && operation === "writeFile") await real(args[0], (await args[1].next()).value.slice(0, 2));
      if (isFatal && fatal.endsWith("|afterwards")) await real(...args);
      if (isFatal) process.kill(process.pid, "SIGKILL");
      return real(...args);
    };
  }

  const frontEnd = {
    id: "cli",
    can: {},
    settingsSource: () => "",
    home,
    env: {},
    secrets: { get: async () => undefined },
    settings: () => ({}),
    isTrusted: () => true,
  };
  void openChat({ frontEnd, roots: [root], name }).then((chat) => chat.dispatch({ kind: "command", name: "apply" }));
}
