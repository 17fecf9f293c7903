const DEEPSEEK_KEY_NAME = /^DEEPSEEK_.*(KEY|TOKEN)$/i;
/**
 * An editor's own. Inherited, the first turns every Electron program into plain Node, and by an AppImage's second, zsh
 * gives every program the editor's name, which cargo and others go by.
 */
const EDITORS_OWN = ["ELECTRON_RUN_AS_NODE", "ARGV0"];
export const SHORTEST_KEY = 8;

/**
 * The environment for any process that we start. The DeepSeek key is left out under every name that holds it.
 * `redact` is the chat's, which also knows a key that came from secret storage or config.json.
 */
export function childEnvironment(env: NodeJS.ProcessEnv, redact?: (text: string) => string): Record<string, string> {
  const entries = Object.entries(env).filter((entry): entry is [string, string] => entry[1] !== undefined);
  const keys = entries
    .filter(([name, value]) => DEEPSEEK_KEY_NAME.test(name) && value.trim().length >= SHORTEST_KEY)
    .map(([, value]) => value.trim());
  const holdsKey = (value: string): boolean =>
    keys.some((key) => value.includes(key)) || (redact !== undefined && redact(value) !== value);
  const passed = entries.filter(([name]) => !EDITORS_OWN.includes(name) && !DEEPSEEK_KEY_NAME.test(name));
  const isClean = !holdsKey(passed.map(([, value]) => value).join("\0"));
  return Object.fromEntries(isClean ? passed : passed.filter(([, value]) => !holdsKey(value)));
}
