// What no command may read.
import path from "node:path";
import { whileFilesStay } from "../../workspace/file-memo";
import { MASK } from "../../workspace/secrets/mask";
import { realPathIfPresent, textOf } from "../files";

const CREDENTIALS_IN_HOME = [
  ...[".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".oci", ".password-store", ".pki", ".vault-token"],
  ...[".netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".git-credentials", ".Xauthority", ".mozilla"],
  ...[".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".terraform.d/credentials.tfrc.json"],
  ...[".cache/huggingface/token", ".local/share/keyrings", ".local/share/kwalletd", ".bash_history", ".zsh_history"],
  ...[".reasonix", ".claude", ".claude.json", ".codex", ".vscode-server/data", ".local/share/code-server/User"],
  ...["Library/Keychains", "Library/Cookies", "Library/Application Support"],
];
const CREDENTIALS_IN_CONFIG = [
  ...["gh", "hub", "glab-cli", "gcloud", "doctl", "op", "rclone", "sops", "git/credentials", "github-copilot"],
  ...["containers/auth.json", "google-chrome", "chromium", "BraveSoftware", "microsoft-edge", "Code", "code-server"],
];
const START_UP_FILES = [
  ...[".bashrc", ".bash_profile", ".bash_login", ".bash_aliases", ".profile", ".zshrc", ".zshenv", ".zprofile"],
  ...[".config/fish/config.fish", ".config/fish/fish_variables", "/etc/environment"],
];
/** Where Homebrew's and MacPorts' services keep their databases and sockets. */
const SERVICES = ["/opt/homebrew", "/opt/local", "/usr/local", "/home/linuxbrew/.linuxbrew"].map((it) => `${it}/var`);
const PROXY = /^(https?|ftp|all)_proxy$/i;
const SERVICE_TOKEN = /(^|_)(TOKEN|API_KEY|SECRET_ACCESS_KEY)$/i;
const SHORTEST_TOKEN = 16;

/** The shell's start-up files by real path, each with its text. */
export function startUpFiles(home: string | undefined): (readonly [string, string])[] {
  const files = home ? START_UP_FILES.flatMap((name) => realPathIfPresent(path.resolve(home, name)) ?? []) : [];
  return files.map((file) => [file, textOf(file)] as const).filter(([, text]) => text);
}

/** Those that hold our key, each with its text as a command may see it. */
export function withoutKey(
  files: readonly (readonly [string, string])[],
  redact: (text: string) => string,
): [string, string][] {
  return files.flatMap(([file, text]): [string, string][] => {
    if (redact(text) === text) return [];
    // A plain word in the key's place keeps the file valid, however it was quoted.
    const plain = text.replace(/[^\s"'=:;]+/g, (word) => (redact(word) === word ? word : "masked"));
    return [[file, redact(plain)]];
  });
}

/**
 * Without the network a service's token opens nothing. It stays set, since programs check for that as they start. No
 * proxy can be reached, and one that is set would stand between a command and the chat's own servers.
 */
export function withoutWaysOut(env: Record<string, string>): Record<string, string> {
  const isToken = (name: string, value: string): boolean => SERVICE_TOKEN.test(name) && value.length >= SHORTEST_TOKEN;
  const kept = Object.entries(env).filter(([name]) => !PROXY.test(name));
  return {
    ...Object.fromEntries(kept.map(([name, value]) => [name, isToken(name, value) ? MASK : value])),
    no_proxy: "*",
    NO_PROXY: "*",
  };
}

/** The real paths of all that exists and that no command may read. */
export const hiddenPaths = whileFilesStay((given: readonly string[], env: NodeJS.ProcessEnv): string[] => {
  const under = (folder: string | undefined, names: readonly string[]): string[] =>
    folder ? names.map((name) => path.join(folder, name)) : [];
  const files = [
    ...given,
    ...SERVICES,
    ...under(env.HOME, CREDENTIALS_IN_HOME),
    ...under(env.HOME && path.join(env.HOME, ".config"), CREDENTIALS_IN_CONFIG),
    ...under(env.XDG_CONFIG_HOME, CREDENTIALS_IN_CONFIG),
    // Root reads these without any capability.
    ...(process.getuid?.() === 0 ? ["/etc/shadow", "/etc/ssh", "/etc/ssl/private"] : []),
  ];
  return [...new Set(files.flatMap((file) => realPathIfPresent(file) ?? []))];
});
