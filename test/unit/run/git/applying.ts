// Applies a chat's proposal in a process of its own, with the git that is in the last argument.
import { openChat } from "../../../../src/host/open-chat";

const [root, home, name, bin] = process.argv.slice(2);
const frontEnd = {
  ...{ id: "cli", can: {}, home, env: { PATH: bin }, secrets: { get: async () => undefined } },
  ...{ settings: () => ({}), settingsSource: () => "", isTrusted: () => true },
};
void openChat({ frontEnd, roots: [root], name }).then((chat) => chat.dispatch({ kind: "apply" }));
