// No wall at all, for a machine that has none and a user who has said so. Commands can reach whatever the user can; all
// that is kept from them is the credentials in the environment.
import { runChild } from "../../workspace/processes/child";
import { MASK } from "../../workspace/secrets/mask";
import { isFolder, mirrored, realPathIfPresent } from "../files";
import { NoSuchFolder } from "../runner";
import type { WallMaker } from "./wall";

const PASSWORD = /PASS(WORD|WD|PHRASE)S?($|_)|(_|SSH|PG)PASS$|_PWD$/i;
const CREDENTIAL =
  /(TOKEN|SECRETS?|(API|ACCESS|PRIVATE|SECRET)_?KEYS?)($|_)|(^|_)(PAT|CRED(ENTIAL)?S?|AUTH(ORIZATION)?)($|_)|_(KEY\d*|WEBHOOK(_URL)?)$/i;
const AGENT = /^(SSH_AUTH_SOCK|GPG_AGENT_INFO|\w+_ASKPASS\w*|VSCODE_GIT_\w+|REMOTE_CONTAINERS_IPC)$/i;
/** In an address, where a token may stand for the user, or in a connection string. */
const WITHIN_A_VALUE =
  /(?<=:\/\/[^\s/:@]*:)[^\s/@]+(?=@)|(?<=https?:\/\/)[^\s/:@]+(?=:?@)|(?<=(password|pwd|token|secret|(account|access|api)_?key)=)[^\s;&"']+/gi;
/** Such as `AUTH_ENABLED=true`. A password can be a short number. */
const SWITCH = /^([01]?|true|false|yes|no|on|off)$/i;
const COUNT = /^\d{1,6}$/;

/** A masked one stays set, since programs check for that as they start. */
export function withoutCredentialsIn(env: Record<string, string>): Record<string, string> {
  const masked = (name: string, value: string): string => {
    const isCredential = PASSWORD.test(name) || (CREDENTIAL.test(name) && !COUNT.test(value));
    if (isCredential && !SWITCH.test(value)) return MASK;
    // A command has no other way out, and the shell's own line is no credential.
    return /_proxy$|^REASONIX_PAIR_/i.test(name) ? value : value.replace(WITHIN_A_VALUE, "masked");
  };
  const kept = Object.entries(env).filter(([name]) => !AGENT.test(name));
  return Object.fromEntries(kept.map(([name, value]) => [name, masked(name, value)]));
}

/** A command that the user has let out, with `network`, has the credentials too. */
export const NO_WALL: WallMaker = {
  name: "none",
  atRealPath: false,
  open: async (_options, { files }) => ({
    isAlive: true,
    async prepare() {},
    async run(program, { network, isOurs } = {}) {
      if (!isFolder(realPathIfPresent(program.cwd) ?? "")) throw new NoSuchFolder(program.cwd);
      const env = network ? program.env : withoutCredentialsIn(program.env);
      const ending = await runChild({ ...program, env, realPipes: !isOurs, brief: isOurs });
      return { ending, notes: [], isKeptFrom: () => false };
    },
    view: (file) => mirrored(files, file),
    original: (folder) => folder,
    crossing: () => undefined,
    async close() {},
  }),
};
