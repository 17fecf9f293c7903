// Guesses from a command's output whether the sandbox was in its way. Programs tell that only in words.
export interface Obstacle {
  kind: "network" | "read-only" | "socket" | "hidden" | "rename" | "privilege";
  /** The line of output that says so, or for `hidden` the path. */
  evidence: string;
}

const anyOf = (...patterns: string[]): RegExp => new RegExp(patterns.join("|"), "i");

const SIGNS: readonly (readonly [kind: Obstacle["kind"], sign: RegExp])[] = [
  [
    "rename",
    anyOf(
      "\\bEXDEV\\b",
      "cross-device link",
      "(remove|rmdir|rename|move).*(\\bEBUSY\\b|resource busy)",
      "EBUSY.*(rmdir|rename)",
    ),
  ],
  [
    "socket",
    anyOf(
      "(connect|dial unix|refused).*(\\.sock(et)?\\b|\\.s\\.PGSQL|/run/)",
      "Docker daemon|connect to (the )?bus|(authentication|your) agent|open display",
      "\\bEAFNOSUPPORT\\b|Address family not supported",
    ),
  ],
  [
    "network",
    anyOf(
      "\\b(ENETUNREACH|EAI_AGAIN|ENOTFOUND|ECONNREFUSED)\\b|Network is unreachable|Connection refused",
      "(could not|couldn't|unable to|failed to) (resolve (host|proxy|address)|connect to)|failure (in name resolution|resolving)",
      "Name or service not known|Failed to establish a new connection|UnknownHostException|dns error|dial (tcp|udp)",
      "\\(from versions: none\\)",
    ),
  ],
  ["read-only", anyOf("\\bEROFS\\b", "Read-only file system")],
  ["privilege", anyOf("^sudo: ", "no new privileges", "\\bEOVERFLOW\\b", "Value too large for defined data type")],
];

const KEPT_CHARACTERS = 32_000;
const LONGEST_LINE = 400;

export class ObstacleWatch {
  private head = "";
  private tail = "";

  constructor(
    private readonly command: string,
    private readonly hidden: readonly string[],
    private readonly home: string | undefined,
    private readonly network: boolean,
  ) {}

  add(bytes: Buffer): void {
    if (this.head.length < KEPT_CHARACTERS) this.head += bytes.subarray(0, KEPT_CHARACTERS).toString();
    else this.tail = (this.tail + bytes.subarray(-KEPT_CHARACTERS).toString()).slice(-KEPT_CHARACTERS);
  }

  find(failed: boolean): Obstacle | undefined {
    const output = this.head + this.tail;
    const hidden = this.hidden.find((file) => this.names(this.command, file) || (failed && this.names(output, file)));
    // `pip install x | tail` fails with exit 0, so there the last lines count if they speak of an error.
    const all = output.split("\n").map((line) => line.slice(0, LONGEST_LINE).trim());
    const lines = failed
      ? all
      : all.slice(-12).filter((line) => /^(npm )?(error|fatal|curl|\w+: cannot)\b/i.test(line));
    for (const [kind, sign] of SIGNS) {
      const evidence = kind === "network" && this.network ? undefined : lines.find((line) => sign.test(line));
      if (evidence && !(hidden && kind === "read-only")) return { kind, evidence };
    }
    return hidden ? { kind: "hidden", evidence: hidden } : undefined;
  }

  private names(text: string, file: string): boolean {
    const inHome = this.home && file.startsWith(`${this.home}/`) ? file.slice(this.home.length) : undefined;
    const spellings = [file, ...(inHome ? ["~", "$HOME", "${HOME}", '$HOME"'].map((home) => home + inHome) : [])];
    return spellings.some((spelling) => text.split(spelling).some((rest, index) => index > 0 && !/^[\w.-]/.test(rest)));
  }
}
