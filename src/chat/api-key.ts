import { DeepSeekClient } from "../deepseek/client";
import { Endpoint, isForGateway } from "../deepseek/endpoint";
import type { FrontEnd } from "../protocol/front-end";
import type { Settings } from "../protocol/settings";
import type { ChatState } from "../protocol/state";
import type { Config } from "../support/config";
import { explain } from "../support/errors";
import { SHORTEST_KEY } from "../workspace/processes/environment";
import type { ChatPart } from "./part";
import type { View } from "./view/view";

interface Needs {
  frontEnd: FrontEnd;
  settings: () => Settings;
  config: () => Config;
  view: View;
  model: () => string;
}

const SECRET_NAME = "apiKey";

interface Key {
  value: string;
  source(): string;
  /** Whose it is, as the name of a secret. Missing where the environment pairs it with the address. */
  owner: string | undefined;
}

/** A gateway's key is stored under its origin, so that no change of address can take it elsewhere. */
function secretNameFor({ url, baseUrl }: Endpoint): string {
  return `${SECRET_NAME} ${url?.origin ?? baseUrl}`;
}

/** Finds, checks and keeps the keys, and gives each only to the address that it belongs to. */
export class ApiKey implements ChatPart {
  /** By the name of the secret. */
  private readonly stored = new Map<string, string | undefined>();
  /** A key entered in this chat outranks the environment's, which must have been refused. */
  private readonly entered = new Map<string, string>();
  private problem: string | undefined;
  private checking = false;

  constructor(private readonly chat: Needs) {}

  start(): Promise<void> {
    return this.reload();
  }

  /** Another chat or window may have stored a key. */
  async reload(): Promise<void> {
    await this.freshSecrets();
    this.problem = undefined;
  }

  /** `secrets`, after a new look into the storage. */
  async freshSecrets(): Promise<string[]> {
    const endpoint = this.endpoint();
    for (const name of endpoint.official ? [SECRET_NAME] : [SECRET_NAME, secretNameFor(endpoint)]) {
      this.stored.set(name, await this.chat.frontEnd.secrets.get(name).catch(() => undefined));
    }
    return this.secrets();
  }

  /**
   * The setting names a gateway. The variable outranks it, and is taken for a plain proxy of DeepSeek unless the
   * setting agrees or a model's id has a slash, as none of DeepSeek's has. A resumed chat may be on an older model.
   */
  endpoint(): Endpoint {
    const setting = new Endpoint(this.chat.settings().baseUrl, true);
    const variable = this.chat.frontEnd.env.DEEPSEEK_BASE_URL?.trim();
    if (!variable) return setting;
    const agrees = new Endpoint(variable).baseUrl === setting.baseUrl;
    const models = [this.chat.model(), this.chat.settings().model];
    return new Endpoint(variable, agrees || models.some((model) => model.includes("/")));
  }

  client(apiKey: string = this.inUse()?.value ?? ""): DeepSeekClient {
    const { fetch: usual, modelFetch: fetch = usual, patience } = this.chat.frontEnd;
    const endpoint = this.endpoint();
    const { baseUrl, query, gateway } = endpoint;
    const sideModel = endpoint.modelId(this.chat.model());
    return new DeepSeekClient({ ...patience, apiKey, baseUrl: baseUrl + query, gateway, sideModel, fetch });
  }

  /** Keeps the key if the server accepts it, and otherwise throws with the reason. */
  async enter(typed: string, signal?: AbortSignal): Promise<void> {
    const key = typed.trim().replace(/^(["'])(.*)\1$/, "$2");
    this.checking = true;
    this.chat.view.redraw();
    try {
      const client = this.client(key);
      const { endpoint } = client;
      const dialect = await client.checkKey(signal);
      const isDeepSeeks = endpoint.official || (!endpoint.gateway && dialect === "deepseek");
      const name = isDeepSeeks ? SECRET_NAME : secretNameFor(endpoint);
      await this.chat.frontEnd.secrets.set(name, key);
      this.entered.set(name, key);
      this.problem = undefined;
    } finally {
      this.checking = false;
      this.chat.view.redraw();
    }
  }

  /** Makes the front end ask for a key again. */
  refuse(error: unknown): void {
    this.problem = explain(error);
    this.chat.view.redraw();
  }

  /** For the process that runs tasks. */
  value(): string | undefined {
    return this.inUse()?.value;
  }

  /** Where the key in use comes from, for a user who has several. */
  source(): string | undefined {
    return this.inUse()?.source();
  }

  /** Every key that this chat knows of, whichever address it is for. */
  secrets(): string[] {
    return this.known().flatMap(({ value }) => (value.length >= SHORTEST_KEY ? [value] : []));
  }

  redact(text: string): string {
    return this.secrets().reduce((masked, key) => masked.replaceAll(key, "[DeepSeek key]"), text);
  }

  state(): ChatState["key"] {
    const usable = this.inUse() !== undefined && !this.problem;
    const status = this.checking ? "checking" : usable ? "present" : "missing";
    const { gateway, host } = this.endpoint();
    return { status, problem: this.problem, gateway: gateway ? host : undefined };
  }

  private inUse(): Key | undefined {
    const endpoint = this.endpoint();
    const owners = [undefined, secretNameFor(endpoint), ...(endpoint.gateway ? [] : [SECRET_NAME])];
    return this.known().find(({ owner }) => owners.includes(owner));
  }

  /** The strongest first. */
  private known(): Key[] {
    const { env, secrets } = this.chat.frontEnd;
    const config = this.chat.config();
    const secret = ([name, value]: [string, string | undefined]): Key[] => {
      const file = name === SECRET_NAME && !this.stored.get(name) ? "config.json" : "secrets.json";
      return key(value, name, () => secrets.place?.() ?? file);
    };
    const stored = [...this.stored].flatMap(secret);
    return [
      ...[...this.entered].flatMap(secret),
      ...key(env.DEEPSEEK_API_KEY, env.DEEPSEEK_BASE_URL?.trim() ? undefined : SECRET_NAME, () => "DEEPSEEK_API_KEY"),
      ...stored.filter(({ owner }) => owner !== SECRET_NAME),
      ...stored.filter(({ owner }) => owner === SECRET_NAME),
      ...key(
        config.apiKey,
        isForGateway(config) ? secretNameFor(new Endpoint(config.baseUrl)) : SECRET_NAME,
        () => "config.json",
      ),
    ];
  }
}

function key(value: unknown, owner: Key["owner"], source: Key["source"]): Key[] {
  return typeof value === "string" && value.trim() ? [{ value: value.trim(), owner, source }] : [];
}
