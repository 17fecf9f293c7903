import { isForGateway } from "../deepseek/endpoint";
import type { Secrets } from "../protocol/front-end";
import { readConfig, updateConfig } from "../support/config";
import { newerFormat } from "../support/errors";
import { ownPath } from "../support/home";
import { withFileLock, writePrivate } from "../support/storage";
import { isObject, readUserJson } from "../support/user-files";

const SECRETS_FORMAT = 1;

/**
 * DeepSeek's key goes where Reasonix keeps it, and is read from there with the rest of the config. Where that place is a
 * gateway's, it joins the gateways' keys in a file of our own.
 */
export function secretsInHome(home: string): Secrets {
  const file = ownPath(home, "secrets.json");
  const read = (): Record<string, unknown> => {
    const { value, problem } = readUserJson(file);
    if (problem) throw new Error(problem);
    if (Number(value.format) > SECRETS_FORMAT) {
      throw newerFormat(file);
    }
    return isObject(value.secrets) ? value.secrets : {};
  };
  return {
    async get(name) {
      const value = read()[name];
      return typeof value === "string" ? value : undefined;
    },
    async set(name, value) {
      const inConfig = name === "apiKey" && !isForGateway(readConfig(home)) && read()[name] === undefined;
      if (inConfig) return updateConfig(home, ["apiKey"], () => value);
      return withFileLock(file, () => {
        return writePrivate(file, JSON.stringify({ format: SECRETS_FORMAT, secrets: { ...read(), [name]: value } }));
      });
    },
  };
}
