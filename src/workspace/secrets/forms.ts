// Secrets that are known by their look: secretlint's rules, and the kinds that those lack. None spans a line break.

/** A piece of a text, from `start` up to `end`. */
export type Span = [start: number, end: number];

interface Finding {
  message: { id: string; data: Record<string, string> };
  range: Span;
}

/** Our own rules hide a URL's password alone, and a key also where it is cut off. No comment may switch a rule off. */
const UNUSED_RULES = /basicauth|privatekey|gcp|filter-comments/;
let scanners: ((content: string) => void)[] | undefined;
let findings: Finding[] = [];

/** The rules are run without @secretlint/core, which answers only later and keeps a profile of every call for good. */
function scanned(text: string): Span[] {
  // oxlint-disable-next-line typescript/no-require-imports -- a record is masked at once, so this cannot wait
  scanners ??= (require("./secretlint.vendor") as typeof import("./secretlint.vendor")).rules
    .filter(({ meta }) => !UNUSED_RULES.test(meta.id))
    .map((rule) => {
      const createTranslator = () => (id: string, data: object) => ({ id, data });
      const context = { createTranslator, report: (finding: Finding) => findings.push(finding) };
      const handlers = rule.create(context as never, {});
      return (content) => void handlers.file?.({ content, filePath: "text" } as never);
    });
  findings = [];
  for (const scan of scanners) scan(text);
  return findings.map(({ message, range }) => {
    // Some rules give the value's length from where its name starts.
    const start = Math.max(range[0], text.indexOf(message.data.KEY ?? "", range[0]));
    return [start, start + range[1] - range[0]];
  });
}

/** What examples, defaults and tests have in a secret's place. Hiding `postgres` everywhere would garble the code. */
const COMMON_WORDS = String.raw`my|your|the|some|super|top|new|old|db|user|pass(word|wd|phrase)?|pwd?|secret|token|api|key|auth|change|me|it|here|admin|root|guest|test(ing)?|dev(elopment)?|local(host)?|default|postgres(ql)?|mysql|mariadb|mongo(db)?|redis|minio|rabbitmq|docker|foo|bar|baz|true|false|null|none|undefined|required|string|value|changeme|example`;
const COMMON_WORD = new RegExp(`^(${COMMON_WORDS})$`, "i");
const COMMON_PHRASE = new RegExp(`^(${COMMON_WORDS}|123|[_.-])+$`, "i");
const STANDS_IN =
  /example|placeholder|redacted|your[_-]|\.\.\.|…|(.)\1{5}|\*\*\*|^[$%<{[(]|[$#%]\{|\{\{|\$\(|%\(?\w*\)?s$/i;

export function isCommonWord(value: string): boolean {
  return COMMON_WORD.test(value);
}

function isStandIn(value: string): boolean {
  return STANDS_IN.test(value) || (value.length <= 24 && COMMON_PHRASE.test(value));
}

/** What names, paths, hosts and versions are made of: words, short numbers, and the likes of `s3`, `utf8` or `MyApp`. */
const ORDINARY_PART =
  /^([a-z]{0,20}\d{0,4}[a-z]?|[A-Z]{1,20}\d{0,4}|[a-z]*([A-Z][a-z]{2,20})+|[A-Z][a-z]+\d|\d{1,11})$/;
const SEPARATORS = /[\s./\\:_,@=?&~<>[\]{}()"'-]+/;
const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/i;

/** For a value whose name tells little. Masking `shop-api` or `src/uploads` wherever it occurs would garble output. */
export function looksSecret(value: string): boolean {
  const parts = value.split(SEPARATORS);
  return UUID.test(value) || parts.some((part) => part.length > 40 || (part.length >= 6 && !ORDINARY_PART.test(part)));
}

/** The pieces of a name such as `base64UrlEncode` or `sha256WithRSA`. */
const PIECES = /[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g;
const WORD = /^(?=.*[aeiouy])(?!.*[^aeiouy]{5})(?!.*q[^ul])[a-z]{3,}$/i;

/** In a name most letters belong to words. By chance few do. */
function isMadeOfWords(value: string): boolean {
  const pieces = value.match(PIECES) ?? [];
  const inWords = pieces.filter((piece) => WORD.test(piece) && /[a-z]/.test(piece)).join("").length;
  const numbers = pieces.filter((piece) => /\d/.test(piece));
  return /^\D/.test(value) && numbers.length <= 2 && inWords >= 0.75 * pieces.join("").replace(/\d/g, "").length;
}

export function looksRandom(value: string, shortest: number): boolean {
  const isMixed = [/[a-z]/, /[A-Z]/, /\d/].every((kind) => kind.test(value));
  if (value.length < shortest || !(isMixed || looksSecret(value))) return false;
  return /\d|[a-z][A-Z]/.test(value) && !isMadeOfWords(value);
}

const PASSWORD = "pass(?:word|wd|phrase)|[_.-](?:pass|pwd?)";
const CREDENTIAL = String.raw`secret|token(?<!(?:request|continuation|next|page|change|publickey)_?token)|credentials?|(?:api|access|account|secret|private|signing|encryption|master|license|auth|app)[_-]?key(?:_base|-data)?|_auth|[?&]sig`;
const VALUE = String.raw`[^\s"'\`\\]`;
const VENDORS = [
  String.raw`[sr]k_live_\w{16,}|whsec_\w{24,}|sk-[\w-]{32,}|AIza[\w-]{35}|GOCSPX-[\w-]{28}|ya29\.[\w-]{40,}`,
  String.raw`(?:AKIA|ASIA)[A-Z2-7]{16}\b|glpat-[\w.-]{20,}|hf_[A-Za-z]{34}\b|pypi-Ag[\w-]{50,}|dop_v1_[\da-f]{64}`,
  String.raw`AGE-SECRET-KEY-1\w{58}|eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}`,
].join("|");

/** Each pattern's last group is the value, and ends the match. */
const FORMS: [RegExp, (value: string, match: RegExpExecArray) => boolean][] = [
  [new RegExp(String.raw`(?<![\w-])(${VENDORS})`, "g"), (value) => /^A[KS]IA/.test(value) || looksSecret(value)],
  [/:\/\/[^\s:/@"'`]{0,99}:([^\s/"'`\\]{6,200})(?=@[\w[])/g, (value) => !/[{}]|^\d+[?#,]/.test(value)],
  [/https?:\/\/([\w-]{20,200})(?=(?::[\w-]*)?@\w)/g, (value) => looksRandom(value, 20)],
  [
    /https:\/\/(?:hooks\.[\w.-]+|[\w.-]*webhook[\w.-]*|[\w.-]+(?:\/[\w.-]+){0,3}\/(?:web)?hooks?)\/([\w/@?=&%-]{20,})/g,
    (value) => looksRandom(value, 20),
  ],
  [/\b(?:Bearer|Basic) ([\w.~+/-]{16,}=*)/g, (value) => looksRandom(value, 16)],
  [/PRIVATE KEY(?: BLOCK)?-----(?:\\+[nr]| )+([A-Za-z\d+/]{32}(?:[A-Za-z\d+/= ]|\\+[nr/])*)/g, () => true],
  // Connection strings: Go's for MySQL, JDBC's, and libpq's.
  [/:(?<=[\w.-]:)([^\s"'`@]{6,200})(?=@(?:tcp|unix)\()/g, (value) => !/[{}]/.test(value)],
  [
    /(?:\w[?&]|\b(?:host|port|user|dbname)=[\w.-]{1,99} |-D[\w.]{0,99})[pP]assword=([\w!@#%^*+/~-]{6,})(?=[\s&"'`]|$)/g,
    () => true,
  ],
  // PHP's constants, as in wp-config.php.
  [
    /define\( ?["']\w{0,64}(?:PASSWORD|SECRET|TOKEN|_KEY|_SALT)["'], ?["']([^"'\n]{8,200})(?=["'])/g,
    (value) => /\d/.test(value) && looksRandom(value, 8),
  ],
  // A whole value in YAML or a properties file, with whatever signs.
  [
    new RegExp(String.raw`(?:${PASSWORD})(?:: |=)([^\s"'\`()[\]{}<>,;.=]{8,200})$`, "gim"),
    (value) => /\d/.test(value) && looksRandom(value, 8),
  ],
  // A line of `env` or of a shell script, where the name is enough.
  [
    new RegExp(
      String.raw`(?:PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD|SECRET|TOKEN|(?:API|ACCESS|SECRET|PRIVATE)_KEY)=["']?(${VALUE}{6,})`,
      "g",
    ),
    (value) => !/[(,;)]$|^[~.]?\/[a-z]+\/|^[\w.]+[([]|^[A-Z_]+$/.test(value),
  ],
  // In code and settings a name is often given something else, so the value must look the part too.
  [
    new RegExp(
      String.raw`(?:${PASSWORD})\\?["']?(?:[ \t]*(?:=>|:=|[:=])[ \t]*\\?["'\`]|>)([^\s"'\`\\<]{8,})(?=["'\`\\]|</)`,
      "gi",
    ),
    (value) =>
      looksRandom(value, 8) || (/[a-z]/i.test(value) && /\d/.test(value) && !/^[a-z_.-]+\d{1,3}$/i.test(value)),
  ],
  [
    new RegExp(
      String.raw`(?:(${PASSWORD})|${CREDENTIAL})\\?["']?(?:[ \t]*(?:=>|:=|[:=])[ \t]*\\?["'\`]?|>)([\w+/~.!@#%^*-]{8,}=*)(?![\w([]|\.\w)`,
      "gi",
    ),
    (value, [, isPassword]) =>
      looksRandom(value, isPassword ? 8 : 16) && !/^(~|\.\.?)\/|^[a-z_$]\w*(\.[a-z_]\w{0,24})+$/i.test(value),
  ],
];

export function secretsByForm(text: string): Span[] {
  const spans = scanned(text).filter((span) => looksSecret(text.slice(...span)) && !isStandIn(text.slice(...span)));
  for (const [pattern, fits] of FORMS) {
    for (const match of text.matchAll(pattern)) {
      const [value, end] = [match.at(-1) ?? "", match.index + match[0].length];
      if ((value.length > 200 || !isStandIn(value)) && fits(value, match)) spans.push([end - value.length, end]);
    }
  }
  return spans;
}

/** For a warning, which the start of a key is enough for. */
export function holdsSecret(text: string): boolean {
  return /-----BEGIN [A-Z ]{0,20}PRIVATE KEY/.test(text) || secretsByForm(text).length > 0;
}
