import { errorCode, Failure, innermost } from "../support/errors";
import { t } from "../support/l10n";
import type { NoticeCode } from "../support/notice-codes";
import { oneLine } from "../support/text";
import { isObject } from "../support/user-files";

export type FailureKind =
  | "key"
  | "balance"
  | "overflow"
  | "moderation"
  | "model"
  | "request"
  | "certificate"
  | "proxy"
  | "busy"
  | "network"
  | "stalled"
  | "cut";

const WORTH_RETRYING = new Set<FailureKind>(["busy", "network", "stalled", "cut"]);

export interface FailureDetails {
  status?: number;
  retryAfterMs?: number;
  /** The context window that an overflow named. */
  window?: number;
  /** No connection could be opened at all. */
  unreachable?: boolean;
  /** The host of the gateway that refused, where it was not DeepSeek. */
  gateway?: string;
  /** The server's own words. */
  said?: string;
}

/** A failed request. Its message is for the user, and names the way out. */
export class DeepSeekError extends Failure {
  override readonly name = "DeepSeekError";

  constructor(
    readonly kind: FailureKind,
    message: string,
    readonly details: FailureDetails = {},
    code: NoticeCode = `api-${kind}`,
  ) {
    super(code, message);
  }

  get retryable(): boolean {
    return WORTH_RETRYING.has(this.kind);
  }
}

export function missingKey(gateway?: string): DeepSeekError {
  const text = gateway
    ? t(
        "There is no API key for {0}, and DeepSeek's is not sent there. Enter one with /setup (any word, if it needs none), or set both DEEPSEEK_BASE_URL and DEEPSEEK_API_KEY.",
        gateway,
      )
    : t("There is no DeepSeek API key. Enter one with /setup, or set DEEPSEEK_API_KEY.");
  return new DeepSeekError("key", text, { gateway }, "no-key");
}

export function cutOff(): DeepSeekError {
  return new DeepSeekError("cut", t("The reply broke off before its end."));
}

/** The chat goes to no address but the one that the user named. */
export function redirected(host: string, location: string): DeepSeekError {
  const text = t(
    "{0} sends requests on to {1}. Correct the base URL, or sign in to your network.",
    host,
    oneLine(location.replace(/[?#].*/s, ""), 200),
  );
  return new DeepSeekError("request", text);
}

export function webPageFrom(host: string): DeepSeekError {
  const text = t(
    "{0} answered with a web page. Check the base URL, which usually ends in /v1, and whether your network asks you to sign in.",
    host,
  );
  return new DeepSeekError("request", text);
}

/** What a server answered in place of a reply. */
export interface Refusal {
  /** Missing for an error inside a response that began with 200. */
  status?: number;
  body: unknown;
  retryAfter?: string | null;
  gateway?: string;
  /** To be masked, should the server repeat it. */
  apiKey: string;
}

// Few servers give these causes a code, so their wording is read here, once, and becomes a kind.
const anyOf = (...wordings: RegExp[]): RegExp => new RegExp(wordings.map(({ source }) => source).join("|"), "i");
const WINDOW = anyOf(
  /(?:context length is(?: only)?|maximum model length of) (\d[\d,]{2,})(?![\d,k])/,
  /(?:maximum|model's|available) context (?:length|size|window)(?: is| of)? \(?(\d[\d,]{3,})(?![\d,k])/,
  /max_(?:prompt_tokens|seq_len) \((\d+)/,
  /tokens > (\d+) maximum/,
);
const OVERFLOW = anyOf(
  /context[_ ](?:length|size|window)[_ ](?:has been )?exceeded/,
  /(?:exceeds?|longer than) .{0,40}context (?:length|size|window|limit)/,
  /input tokens? exceeds? the limit|range of input length|(?:prompt|input) is too long/,
  // vLLM's default is the room that the prompt leaves.
  /max_tokens must be at least 1, got [-0]/,
);
const UNKNOWN_MODEL =
  /supported API model names|not a valid model|model_not_found|model\b.{0,120}\bnot exist|model ['"].{1,120}['"] not found/i;
const MODERATED = /Content Exists Risk|input was flagged/i;
const NO_BALANCE = /balance is insufficient|insufficient[ _](?:balance|credits|user_quota)/i;
/** OpenRouter's 404 where no provider takes the request, as with images. The address is right. */
const NO_PROVIDER = /no endpoints found/i;

/** Reads `{error: {message}}`, `{error: "…"}`, `{code, message}`, `{detail}` and bare text. */
function readBody(body: unknown): { said: string; codes: unknown[] } {
  const error = isObject(body) ? (body.error ?? body) : body;
  const asText = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
  if (!isObject(error)) return { said: asText(error), codes: [] };
  // OpenRouter keeps its provider's own words under `metadata`.
  const { raw, error_type: type } = isObject(error.metadata) ? error.metadata : {};
  const said = [error.message ?? error.msg ?? error.detail ?? error, raw].map(asText).join(" ");
  return { said, codes: [error.code, error.type, type] };
}

export function fromRefusal({ status: given, body, retryAfter, gateway, apiKey }: Refusal): DeepSeekError {
  const { said: whole, codes } = readBody(body);
  const code = typeof codes[0] === "object" ? NaN : Number(codes[0]);
  const status = given ?? (code >= 400 && code < 600 ? code : 503);
  const kind = kindOf(status, `${whole} ${JSON.stringify(codes)}`);
  const said = oneLine(whole.replaceAll(apiKey, "[key]"), 400);
  const window = kind === "overflow" ? windowIn(whole) : undefined;
  const text = gateway ? gatewayAdvice(kind, status, said, gateway) : advice(kind, status, said);
  return new DeepSeekError(kind, text, { status, gateway, said, window, retryAfterMs: waitFor(retryAfter) });
}

function windowIn(said: string): number | undefined {
  return Number(WINDOW.exec(said)?.slice(1).join("").replaceAll(",", "")) || undefined;
}

function kindOf(status: number, said: string): FailureKind {
  if (status === 401) return "key";
  if (status === 402 || NO_BALANCE.test(said)) return "balance";
  // A rate limit is often worded in tokens too.
  if (status === 408 || status === 429) return "busy";
  if (status === 413 || WINDOW.test(said) || OVERFLOW.test(said)) return "overflow";
  if (MODERATED.test(said)) return "moderation";
  if (UNKNOWN_MODEL.test(said)) return "model";
  return status >= 500 && status !== 501 ? "busy" : "request";
}

function advice(kind: FailureKind, status: number, said: string): string {
  if (kind === "key") {
    return t("DeepSeek did not accept the API key. Check it at platform.deepseek.com and enter it again.");
  }
  if (kind === "balance")
    return t("Your DeepSeek balance is used up. Top up at platform.deepseek.com, then try again.");
  if (kind === "busy") return t("DeepSeek is busy or failing (HTTP {0}): {1}", status, said);
  if (kind === "overflow")
    return t("This chat no longer fits the model's context. Run /compact, or start a /new chat.");
  if (kind === "moderation") return t("DeepSeek's content filter refused the latest message. Drop it to go on.");
  if (kind === "model") return t("DeepSeek does not know this model. Choose another with /models. It said: {0}", said);
  if (status === 400 || status === 422) return t("DeepSeek refused the request (HTTP {0}): {1}", status, said);
  return t("The API answered HTTP {0}: {1} Check DEEPSEEK_BASE_URL and your proxy.", status, said);
}

function gatewayAdvice(kind: FailureKind, status: number, said: string, host: string): string {
  if (kind === "key") return t("{0} did not accept the API key. Enter its own key with /setup.", host);
  if (kind === "balance") return t("Your balance at {0} is used up. Top up there, then try again.", host);
  if (kind === "busy") return t("{0} is busy or failing (HTTP {1}): {2}", host, status, said);
  if (kind === "overflow") return advice(kind, status, said);
  if (kind === "moderation") return t("The content filter at {0} refused the latest message. Drop it to go on.", host);
  if (kind === "model") return t("{0} does not know this model. Choose another with /models. It said: {1}", host, said);
  if ((status === 404 || status === 405) && !NO_PROVIDER.test(said)) {
    return t("{0} answered HTTP {1}: {2} Check the base URL, which usually ends in /v1.", host, status, said);
  }
  return t("{0} refused the request (HTTP {1}): {2}", host, status, said);
}

function waitFor(retryAfter: string | null | undefined): number | undefined {
  if (!retryAfter) return undefined;
  const ms = /^[\d.]+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return Number.isFinite(ms) ? Math.max(0, ms) : undefined;
}

const UNREACHABLE_CODES = new Set([
  "ECONNREFUSED",
  "ENOTFOUND",
  "EAI_AGAIN",
  "ENETUNREACH",
  "EHOSTUNREACH",
  "UND_ERR_CONNECT_TIMEOUT",
]);

/** Turns what `fetch` threw into advice. */
export function fromConnection(error: unknown, host: string): DeepSeekError {
  const root = innermost(error);
  if (root instanceof DeepSeekError) return root;
  const code = errorCode(root) ?? "";
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code)) {
    return new DeepSeekError(
      "certificate",
      t(
        "The certificate of {0} is not trusted ({1}). If a proxy inspects your traffic, add its certificate to the system or to NODE_EXTRA_CA_CERTS.",
        host,
        code,
      ),
    );
  }
  const cause = code || oneLine(String((root as Partial<Error> | undefined)?.message), 200);
  const text = t("The connection to {0} failed ({1}). Check your network and proxy.", host, cause);
  return new DeepSeekError("network", text, { unreachable: UNREACHABLE_CODES.has(code) });
}
