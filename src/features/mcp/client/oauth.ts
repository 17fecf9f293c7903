import { randomUUID } from "node:crypto";
import type { AddressInfo } from "node:net";
import type { OAuthClientProvider, OAuthDiscoveryState } from "@modelcontextprotocol/sdk/client/auth.js";
import type { OAuthClientInformationMixed, OAuthTokens } from "@modelcontextprotocol/sdk/shared/auth.js";
import { isLoopback } from "../../../support/endpoints";
import { Failure } from "../../../support/errors";
import type { JsonObject } from "../../../support/json";
import { t } from "../../../support/l10n";
import { plainLine } from "../../../support/terminal-text";
import { digest } from "./names";
import type { HttpSpec } from "./spec";

const LOGIN_FORMAT = 1;
const LOGIN_TIMEOUT_MS = 5 * 60_000;

export interface SecretStore {
  get(name: string): Promise<string | undefined>;
  set(name: string, value: string | undefined): Promise<void>;
}

/** What a server's 401 or 403 said about signing in. */
export interface Challenge {
  resourceMetadataUrl?: URL;
  scope?: string;
}

/** The server wants the user to sign in, which only the user may begin. */
export class LoginNeeded extends Error {
  constructor(readonly challenge: Challenge) {
    super(t("It asks you to sign in."));
  }
}

interface Login {
  version: number;
  redirectUrl: string;
  client?: OAuthClientInformationMixed;
  tokens?: OAuthTokens;
}

export function loginSecret(spec: HttpSpec): string {
  return `mcp.oauth.${digest(spec.url)}`;
}

async function readLogin(secrets: SecretStore, spec: HttpSpec): Promise<Login | undefined> {
  let login: Login | undefined;
  try {
    login = JSON.parse((await secrets.get(loginSecret(spec))) ?? "") as Login;
  } catch {
    return undefined;
  }
  if (!(login?.version > LOGIN_FORMAT)) return login ?? undefined;
  throw new Error(t("Its sign-in was stored by a newer Reasonix Pair. Update, or sign out with /mcp logout."));
}

interface LoginStore {
  read(): Promise<Login | undefined>;
  write(login: Login): Promise<void>;
}

function makeProvider(spec: HttpSpec, start: Login, store: LoginStore): OAuthClientProvider {
  const { clientId, clientSecret } = spec.oauth ?? {};
  const configured = clientId ? { client_id: clientId, client_secret: clientSecret } : undefined;
  const change = async (values: Partial<Login>): Promise<void> =>
    store.write({ ...start, ...(await store.read()), ...values });
  let verifier = "";
  return {
    redirectUrl: start.redirectUrl,
    clientMetadata: {
      client_name: "Reasonix Pair",
      redirect_uris: [start.redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
      // Without it an OpenID server assumes a web application, which may not redirect to this machine.
      ...{ application_type: "native" },
    },
    clientInformation: async () => (await store.read())?.client ?? configured,
    saveClientInformation: (client) => change({ client }),
    tokens: async () => (await store.read())?.tokens,
    saveTokens: (tokens) => change({ tokens }),
    invalidateCredentials: (scope) =>
      change(scope === "all" ? { client: undefined, tokens: undefined } : { tokens: undefined }),
    saveCodeVerifier: (value) => void (verifier = value),
    codeVerifier: () => verifier,
    redirectToAuthorization: () => {},
  };
}

/** Sends and refreshes the stored tokens, and never opens a browser. Another window may refresh them too. */
export async function storedLogin(secrets: SecretStore, spec: HttpSpec): Promise<OAuthClientProvider | undefined> {
  const login = await readLogin(secrets, spec);
  if (!login?.tokens) return undefined;
  return makeProvider(spec, login, {
    read: () => readLogin(secrets, spec),
    write: (next) => secrets.set(loginSecret(spec), JSON.stringify(next)),
  });
}

export interface SignInOptions {
  secrets: SecretStore;
  challenge?: Challenge;
  fetch?: typeof fetch;
  signal: AbortSignal;
  /** Sends the user to the authorization page. */
  visit(url: string): Promise<void>;
}

/** The authorization code flow with PKCE, answered on a loopback port. Nothing is stored unless it succeeds. */
export async function signIn(spec: HttpSpec, options: SignInOptions): Promise<void> {
  await readLogin(options.secrets, spec);
  const { auth } = await import("./mcp-sdk.vendor");
  const signal = AbortSignal.any([options.signal, AbortSignal.timeout(LOGIN_TIMEOUT_MS)]);
  const state = randomUUID();
  const callback = await listenForAnswer(redirectFor(spec), state, signal);
  try {
    let login: Login = { version: LOGIN_FORMAT, redirectUrl: callback.url };
    let asked: OAuthDiscoveryState | undefined;
    const provider: OAuthClientProvider = {
      ...makeProvider(spec, login, {
        read: () => Promise.resolve(login),
        write: (next) => Promise.resolve(void (login = next)),
      }),
      state: () => state,
      // The code goes to the server that issued it, whatever the MCP server names by then.
      saveDiscoveryState: (found) => void (asked = found),
      discoveryState: () => asked,
      redirectToAuthorization(url) {
        if (/^https?:$/.test(url.protocol)) return options.visit(url.href);
        throw new Failure("mcp-login-page", t("The server's sign-in page is not a web address, so it was not opened."));
      },
    };
    const fetchFn: typeof fetch = (url, init) => (options.fetch ?? fetch)(url, { ...init, signal });
    const scope = spec.oauth?.scopes?.join(" ") || options.challenge?.scope;
    const request = { ...options.challenge, scope, serverUrl: spec.url, fetchFn };
    await auth(provider, request);
    await auth(provider, { ...request, authorizationCode: codeIn(await callback.answer, asked) });
    await options.secrets.set(loginSecret(spec), JSON.stringify(login));
  } finally {
    callback.close();
  }
}

/** A given client is registered for one exact address, which by Claude Code's custom is on `localhost`. */
function redirectFor({ oauth }: HttpSpec): URL {
  const usual = `http://${oauth?.clientId ? "localhost" : "127.0.0.1"}:${oauth?.callbackPort ?? 0}/callback`;
  const url = URL.parse(oauth?.redirectUri ?? usual);
  if (url?.protocol === "http:" && isLoopback(url.hostname)) return url;
  throw new Error(
    t(
      "Its redirectUri, {0}, must be an http address on localhost, 127.0.0.1 or [::1].",
      plainLine(oauth?.redirectUri, 200),
    ),
  );
}

/** By RFC 9207 an answer that names another issuer, or none where one was promised, is not even read for its error. */
function codeIn(answer: URLSearchParams, asked: OAuthDiscoveryState | undefined): string {
  const metadata: JsonObject | undefined = asked?.authorizationServerMetadata;
  const issuer = answer.get("iss");
  if (issuer !== null || metadata?.authorization_response_iss_parameter_supported === true) {
    const server = URL.parse(asked?.authorizationServerUrl ?? "");
    // Metadata can claim anyone's name.
    const isAsked = URL.parse(issuer ?? "")?.origin === server?.origin && (!metadata || issuer === metadata.issuer);
    const text = t(
      "The answer came from {0}, and not from the server that was asked, so the sign-in was dropped.",
      plainLine(issuer ?? t("unknown"), 200),
    );
    if (!isAsked) throw new Failure("mcp-login-refused", text);
  }
  const code = answer.get("code");
  if (code) return code;
  const reason = plainLine(answer.get("error_description") ?? answer.get("error"), 200);
  throw new Failure("mcp-login-refused", t("The sign-in was refused: {0}", reason));
}

async function listenForAnswer(
  url: URL,
  state: string,
  signal: AbortSignal,
): Promise<{ url: string; answer: Promise<URLSearchParams>; close(): void }> {
  const server = (await import("node:http")).createServer();
  const host = url.hostname === "[::1]" ? "::1" : "127.0.0.1";
  await new Promise<void>((resolve, reject) => server.once("error", reject).listen(Number(url.port), host, resolve));
  const answer = new Promise<URLSearchParams>((resolve, reject) => {
    signal.addEventListener("abort", () => reject(new Error(t("The sign-in was stopped, or took too long."))));
    server.on("request", (request, response) => {
      const query = new URLSearchParams(request.url?.replace(/^[^?]*/, ""));
      const headers = { "content-type": "text/plain; charset=utf-8", connection: "close" };
      if (query.get("state") !== state) return void response.writeHead(400, headers).end();
      response.writeHead(200, headers).end(t("You can close this tab and go back to Reasonix Pair."));
      resolve(query);
    });
  });
  answer.catch(() => {});
  url.port = String((server.address() as AddressInfo).port);
  return { url: url.href, answer, close: () => void server.close().unref() };
}
