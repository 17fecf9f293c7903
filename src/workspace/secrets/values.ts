import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import fs from "node:fs/promises";
import { decodeUserText } from "../../support/user-files";
import { READ_AT_ONCE } from "../path-state";
import { mayBeWrittenSince, sameStamp, stampOf, statOf, type Stamp } from "../stamp";
import { secretsInBlocks } from "./blocks";
import { PRIVATE_KEY } from "./files";
import { isCommonWord, looksSecret, secretsByForm, type Span } from "./forms";
import { gitSettings, readStored, type StoredFile } from "./in-git";
import { saltedHash, type KnownSecrets } from "./mask";

export const MAX_SECRET_FILE_BYTES = 16 * 2 ** 20;
export const LARGEST_WITH_STAND_INS = 2 ** 18;
const FILES_AT_ONCE = 64;
const SHORTEST_PASSWORD = 6;
const SHORTEST_VALUE = 8;
const SHORTEST_KEY_LINE = 16;

const SECRET_NAME =
  /(key|token|secret|password|passwd|passphrase|pass|credentials?|auth|(^|_)(pwd?|pat|jwt|pin|salt|pepper|seed|mnemonic))(_|\d*$)/i;
/** `AUTH_URL` and `TOKEN_TTL` say something about a secret, and are none. */
const ABOUT_A_SECRET =
  /_(ur[il]|host|port|domain|endpoint|path|file|dir|sock|name|user(name)?|type|mode|method|provider|driver|algorithm|header|prefix|issuer|audience|region|enabled|ttl|timeout|lifetime|length|expir[a-z]*(_[a-z]+)?)$|^(old)?pwd$|(cache|partition|sort|primary|foreign|routing|project|queue)_key$/i;
const ENDS_AS_SECRET = new RegExp(`${SECRET_NAME.source}$`, "i");
const ASSIGNMENT = /^(?:#\s*)?(?:export\s+)?("?([\w./:@-]+)"?\s*[=:]\s*)(.*)$/;
const NETRC_PASSWORD = /\bpassword\s+(\S+)/;
const URL_PASSWORD = /:\/\/[^\s:/@]*:([^\s/@]+)@/;
const PLAIN_WORD = /^([a-z]{1,15}|[\d.]{1,15})$/i;
/** The body of a key, or a later line of a quoted value. */
const KEY_LINE = /^\s*([\w+/-]{16,}=*)["']?$/;
/** Builds put these in the page, where the user's browser needs them. */
const PUBLIC_NAME = /^(\w+_)?PUBLIC_|^(VITE|REACT_APP|VUE_APP|GATSBY)_/i;
/** Switches decide what runs, and ids are looked up in the user's data. */
const NO_CREDENTIAL = /^(skip|use|disable|enable|require)_|_(id|address|hash|sha|commit|version)$/i;
const ONE_TOKEN = /^(?=.*[A-Za-z\d+/]{20})[\w+/=.-]+$/;
/** What gives a value its form: a prefix such as `sk_live_`, a key's frame, escapes, variables and Base64's last sign. */
const KEPT_OR_RUN =
  /^(?=.{24})(?:base64:|0x|[a-z]{2,5}[_-](?:live_|test_)?)|-----[A-Z ]+-----|\\.|%[\dA-F]{2}|\$\{\w+\}|\w=+$|([A-Za-z\d]+?)(?=\w=+$|[^A-Za-z\d]|$)/g;
const ALPHABETS = [
  "0123456789",
  "0123456789abcdef",
  "0123456789abcdefABCDEF",
  "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ",
];

function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name) && !ABOUT_A_SECRET.test(name);
}

export const isWorthHiding = (value: string): boolean => value.length >= SHORTEST_PASSWORD && !isCommonWord(value);

function hide(secrets: KnownSecrets, value: string | undefined, shortest: number): void {
  if (value === undefined || value.length < shortest || isCommonWord(value)) return;
  secrets.set(value, 0);
  // A key's lines are Base64 already.
  if (value.length >= SHORTEST_VALUE && shortest < SHORTEST_KEY_LINE)
    for (const it of encodings(value)) secrets.set(it, 0);
}

/** As programs print a value: in a URL, JSON, XML, hex, and Base64, where it can start at any of three offsets. */
export function encodings(value: string): string[] {
  const bytes = Buffer.from(value);
  const inBase64 = [0, 1, 2].flatMap((skipped) => {
    const whole = bytes.subarray(skipped, bytes.length - ((bytes.length - skipped) % 3));
    return [whole.toString("base64"), whole.toString("base64url")];
  });
  const inXml = value.replace(/[&<>"]/g, (sign) => `&${{ "&": "amp", "<": "lt", ">": "gt" }[sign] ?? "quot"};`);
  const inUrl = [encodeURIComponent(String(bytes)), String(new URLSearchParams({ "": value })).slice(1)];
  return [...inUrl, JSON.stringify(value).slice(1, -1), inXml, bytes.toString("hex"), ...inBase64];
}

function unquoted(value: string): string {
  const quote = /^["'`]/.exec(value)?.[0];
  if (!quote) return value.split(" #")[0]?.trim() ?? "";
  const end = value.lastIndexOf(quote);
  return value.slice(1, end > 0 ? end : undefined);
}

function addLine(secrets: KnownSecrets, line: string): void {
  hide(secrets, URL_PASSWORD.exec(line)?.[1], SHORTEST_PASSWORD);
  const [, lead, name = "", written = ""] = ASSIGNMENT.exec(line) ?? [];
  const value = unquoted(written);
  if (!line.startsWith("#")) hide(secrets, NETRC_PASSWORD.exec(line)?.[1], SHORTEST_PASSWORD);
  if (lead === undefined || /^=*$/.test(value)) {
    return hide(secrets, KEY_LINE.exec(line)?.[1], SHORTEST_KEY_LINE);
  }
  if (line.startsWith("#") && !isSecretName(name) && !looksSecret(value)) return;
  if (value.startsWith("-----BEGIN") && value.endsWith("-----") && !value.includes("END")) return;
  const isSecret = (isSecretName(name) || looksSecret(value)) && !isCommonWord(value);
  // An ordinary value is masked where its line is shown, and not in `NODE_ENV=test jest`.
  const end = isSecret ? "" : "\n";
  secrets.set(`${lead}${written}${end}`, lead.length).set(`${name}=${value}${end}`, name.length + 1);
  for (const piece of isSecret ? value.split("\\n") : []) {
    if (!piece.startsWith("-----")) hide(secrets, piece, isSecretName(name) ? SHORTEST_PASSWORD : SHORTEST_VALUE);
  }
}

/** Of the same length and signs, and the same each time, so that a program which checks its form takes it. */
export function standInFor(secret: string): string {
  return secret.replace(KEPT_OR_RUN, (kept, run?: string) => {
    if (!run) return kept;
    const letters = ALPHABETS.find((them) => [...run].every((it) => them.includes(it))) ?? "";
    let hash = saltedHash(run);
    return run.replace(/./g, () =>
      letters.charAt((hash = createHash("sha256").update(hash).digest()).readUInt16LE() % letters.length),
    );
  });
}

function withStandInsAt(text: string, original: string, spans: readonly Span[]): string {
  return spans.reduce(
    (made, [start, end]) => made.slice(0, start) + standInFor(original.slice(start, end)) + made.slice(end),
    text,
  );
}

/** A line with its credential made up. Narrower than the mask, since a changed `AUTH_STRATEGY=jwt` would change what runs. */
function lineWithStandIn(line: string): string {
  const [, , name = "", written = ""] = ASSIGNMENT.exec(line.trim()) ?? [];
  if (PUBLIC_NAME.test(name)) return line;
  const value = unquoted(written.replace(/,$/, ""));
  const isNamed = ENDS_AS_SECRET.test(name) && isSecretName(name);
  const isRandom = ONE_TOKEN.test(value) && looksSecret(value) && !ABOUT_A_SECRET.test(name);
  const secrets = [
    ...[URL_PASSWORD, NETRC_PASSWORD, KEY_LINE].map((pattern) => pattern.exec(line)?.[1]),
    ...secretsByForm(line).map((span) => line.slice(...span)),
    (isNamed || isRandom) &&
    !NO_CREDENTIAL.test(name) &&
    !/^(\w+:\/\/|[~.]{0,2}\/[\w.-]+\/|\.\/|\$[({A-Z]|[{[]$)/.test(value)
      ? value
      : undefined,
  ].filter((it): it is string => !!it && isWorthHiding(it));
  return withStandInsAt(
    line,
    line,
    secrets.map((it) => [line.lastIndexOf(it), line.lastIndexOf(it) + it.length]),
  );
}

/** A secret file's text as a command gets it, while that can reach nothing that the credentials open. */
export function withStandIns(text: string): string {
  return withStandInsAt(text.replace(/.+/g, lineWithStandIn), text, secretsInBlocks(text, () => false).spans);
}

/** A variable's value is judged by its name and its form, and not by looking random, as many do. */
export function environmentWithStandIns(env: Record<string, string>): Record<string, string> {
  const entries = Object.entries(env).map(([name, value]) => {
    const mayHoldOne = isSecretName(name) || (URL_PASSWORD.test(value) && !/_proxy$/i.test(name));
    return [name, mayHoldOne ? withStandIns(`${name}=${value}`).slice(name.length + 1) : value] as const;
  });
  return Object.fromEntries(entries);
}

/** A password for development is often the user's or the database's name, which stands all over the code. */
function plainNames(lines: readonly string[]): string[] {
  return lines.flatMap((line) => {
    const [, , name = "", written = ""] = ASSIGNMENT.exec(line) ?? [];
    const value = unquoted(written);
    return /_(user(name)?|name|db|database)$/i.test(name) && !looksSecret(value) ? value : [];
  });
}

export async function readSmall(file: string): Promise<string> {
  try {
    const stats = statOf(file);
    if (!stats?.isFile() || stats.size > MAX_SECRET_FILE_BYTES) return "";
    const text = decodeUserText(stats.size <= READ_AT_ONCE ? readFileSync(file) : await fs.readFile(file));
    const onlyCertificates =
      text.includes("-----BEGIN CERTIFICATE") && /\.pem$/i.test(file) && !text.includes("PRIVATE");
    return onlyCertificates ? "" : text;
  } catch {
    return "";
  }
}

const IN_GIT_SETTINGS = [
  new RegExp(URL_PASSWORD, "g"),
  /https?:\/\/([\w.-]{20,})[:@]/g,
  /\b(?:authorization: *\w+|[\w-]*token:) +([^\s"']+)/gi,
  /(?:password|smtppass|\.pass|token)(?:=|\n| = )([^\s"';$]+)/gi,
];

/** The passwords and tokens in git's settings: in the URLs that `git remote -v` prints, in headers and in helpers. */
export async function remotePasswords(
  roots: readonly string[],
  env: NodeJS.ProcessEnv,
  near: readonly string[],
): Promise<string[]> {
  const { listings, files } = await gitSettings(roots, env, near);
  const text = [...listings, ...(await Promise.all(files.map(readSmall)))].join(" \n");
  return IN_GIT_SETTINGS.flatMap((pattern) => [...text.matchAll(pattern)].flatMap(([, secret]) => secret ?? []));
}

/** The tokens in `env`, and `keys`. */
export function secretsInEnvironment(env: NodeJS.ProcessEnv, keys: readonly string[] = []): KnownSecrets {
  const secrets: KnownSecrets = new Map();
  for (const key of keys) hide(secrets, key, SHORTEST_PASSWORD);
  for (const [name, value = ""] of Object.entries(env)) {
    hide(secrets, URL_PASSWORD.exec(value)?.[1], SHORTEST_VALUE);
    const isSecret = isSecretName(name) || ((SECRET_NAME.test(name) || /cookie/i.test(name)) && looksSecret(value));
    if (!isSecret || /^(\/|[a-z]:\\)/i.test(value)) continue;
    for (const line of value.split("\n")) if (!PLAIN_WORD.test(line)) hide(secrets, line.trim(), SHORTEST_VALUE);
  }
  return secrets;
}

function secretsInText(text: string): KnownSecrets {
  const secrets: KnownSecrets = new Map();
  const lines = text.split("\n").map((line) => line.trim());
  for (const line of lines) addLine(secrets, line);
  for (const value of plainNames(lines)) secrets.delete(value);
  return secrets;
}

/** Reads secret files, on disk or as git has stored them. An unchanged file gives the very same map again. */
export class SecretValues {
  private readonly read = new Map<string, { stamp: Stamp; secrets: KnownSecrets }>();

  async of(files: readonly (string | StoredFile)[], env: NodeJS.ProcessEnv): Promise<KnownSecrets[]> {
    const one = (file: string | StoredFile): Promise<KnownSecrets> =>
      typeof file === "string" ? this.onDisk(file) : readStored(file, env, MAX_SECRET_FILE_BYTES).then(secretsInText);
    const all: KnownSecrets[] = [];
    for (let at = 0; at < files.length; at += FILES_AT_ONCE)
      all.push(...(await Promise.all(files.slice(at, at + FILES_AT_ONCE).map(one))));
    return all.filter(({ size }) => size > 0);
  }

  private async onDisk(file: string): Promise<KnownSecrets> {
    const [stats, known, now] = [statOf(file), this.read.get(file), Date.now()];
    if (known && sameStamp(known.stamp, stats)) return known.secrets;
    const text = await readSmall(file);
    // The model would take a stand-in for the true value.
    const secrets = secretsInText(
      text.length > LARGEST_WITH_STAND_INS || PRIVATE_KEY.test(file) ? text : `${text}\n${withStandIns(text)}`,
    );
    if (stats && !mayBeWrittenSince(stats, now)) this.read.set(file, { stamp: stampOf(stats), secrets });
    return secrets;
  }
}
