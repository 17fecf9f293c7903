import { currentModel, FLASH, PRO } from "./models";

const DEFAULT_BASE_URL = "https://api.deepseek.com";

/** The form of the keys that DeepSeek issues. */
export const DEEPSEEK_KEY = /^sk-[0-9a-f]{32}$/;

/** A wire format. `relay` is any other gateway, which is sent DeepSeek's own fields. */
export type ApiDialect = "deepseek" | "openrouter" | "siliconflow" | "vllm" | "ollama" | "relay";

/** How to ask for one model at one address. Any dialect but `deepseek` is a gateway's. */
export interface ModelRoute {
  dialect: ApiDialect;
  model: string;
}

export interface ModelInfo {
  id: string;
  name?: string;
  owned_by?: string;
  context_window?: number;
  input_modalities?: string[];
}

const KNOWN_HOSTS: readonly [RegExp, ApiDialect][] = [
  [/^api\.deepseek\.com$/, "deepseek"],
  [/(^|\.)openrouter\.ai$/, "openrouter"],
  [/(^|\.)siliconflow\.(cn|com)$/, "siliconflow"],
];

/** An address, and what can be told of it without a request. */
export class Endpoint {
  readonly baseUrl: string;
  /** What followed the address, such as `?api-version=1`. It goes with each request. */
  readonly query: string;
  /** Missing where the address is no http(s) URL. */
  readonly url: URL | undefined;
  /** DeepSeek's own host. */
  readonly official: boolean;
  /** It has keys of its own. Any other address is taken for DeepSeek, or a plain proxy of it. */
  readonly gateway: boolean;
  private readonly known: ApiDialect | undefined;

  constructor(address: string | undefined, namedAsGateway = false) {
    const [, place = "", query = ""] = /^([^?#]*)([^#]*)/.exec(address?.trim() ?? "") ?? [];
    this.query = query;
    // Gateways' consoles often show the whole address of the call.
    this.baseUrl = place.replace(/(\/chat\/completions)?\/*$/, "") || DEFAULT_BASE_URL;
    this.url = /^https?:\/\//i.test(this.baseUrl) && URL.canParse(this.baseUrl) ? new URL(this.baseUrl) : undefined;
    const hostname = this.url?.hostname.replace(/\.$/, "") ?? "";
    this.known = KNOWN_HOSTS.find(([pattern]) => pattern.test(hostname))?.[1];
    this.official = this.known === "deepseek";
    this.gateway = this.known ? !this.official : namedAsGateway;
  }

  get host(): string {
    return this.url?.host ?? this.baseUrl;
  }

  /** An id that DeepSeek has retired may be a gateway's name for its own model. */
  modelId(id: string): string {
    return this.official ? currentModel(id) : id;
  }

  /** The dialect in which to ask for `model`, unless only the server's list of models can tell. */
  dialectFor(model: string): ApiDialect | undefined {
    return this.known ?? (!this.gateway && (model === FLASH || model === PRO) ? "deepseek" : undefined);
  }
}

/** Who stands behind an address, by the owners in its list of models. */
export function dialectOf(models: readonly ModelInfo[]): ApiDialect {
  if (models.some(({ owned_by: owner }) => owner === "vllm")) return "vllm";
  // Ollama's owner is whoever published the model, but each of its ids ends in a tag.
  if (models.length > 0 && models.every(({ id }) => /:[\w.-]+$/.test(id))) return "ollama";
  const isDeepSeek = models.some(({ id }) => id === FLASH) && models.every((model) => model.owned_by === "deepseek");
  return isDeepSeek ? "deepseek" : "relay";
}

/** Reasonix may keep a gateway's key in config.json, beside its own `baseUrl`. */
export function isForGateway({ apiKey, baseUrl }: { apiKey?: string; baseUrl?: string }): boolean {
  return !new Endpoint(baseUrl).official && !DEEPSEEK_KEY.test(String(apiKey).trim());
}
