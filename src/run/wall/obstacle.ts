// Guesses from a command's output whether the sandbox was in its way. Programs tell that only in words.
import path from "node:path";
import type { Obstacle } from "../runner";

const anyOf = (...patterns: string[]): RegExp => new RegExp(patterns.join("|"), "i");

const SEATBELT_REFUSAL = process.platform === "darwin" ? ["Operation not permitted"] : [];
const SIGNS: readonly (readonly [kind: Obstacle["kind"], sign: RegExp])[] = [
  ["signing", anyOf("failed to sign the data", "Couldn't load public key", "unable to sign the tag")],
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
  ["read-only", anyOf("\\bEROFS\\b", "Read-only file system", ...SEATBELT_REFUSAL)],
  [
    "privilege",
    anyOf(
      "^sudo: ",
      "snap-confine|cannot change profile for the next exec|snap (cgroup|system profiles)|please report: running",
      "no new privileges",
      "\\bEOVERFLOW\\b",
      "Value too large for defined data type",
    ),
  ],
];

const KEPT_CHARACTERS = 32_000;
const MOST_PATHS = 200;
const LONGEST_LINE = 400;

export class ObstacleWatch {
  private head = "";
  private tail = "";

  constructor(
    private readonly command: string,
    private readonly network: boolean,
  ) {}

  add(bytes: Buffer): void {
    if (this.head.length < KEPT_CHARACTERS) this.head += bytes.subarray(0, KEPT_CHARACTERS).toString();
    else this.tail = (this.tail + bytes.subarray(-KEPT_CHARACTERS).toString()).slice(-KEPT_CHARACTERS);
  }

  /** `hiddenIn` gives the first path in a text that the wall kept from the command. */
  find(failed: boolean, hiddenIn: (text: string) => string | undefined): Obstacle | undefined {
    const output = this.head + this.tail;
    // `pip install x | tail` fails with exit 0, so there the last lines count if they speak of an error.
    const all = output.split("\n").map((line) => line.slice(0, LONGEST_LINE).trim());
    const lines = failed
      ? all
      : all.slice(-12).filter((line) => /^(npm )?(error|fatal|curl|\w+: cannot)\b/i.test(line));
    const hidden = hiddenIn([this.command, ...lines].join("\n"));
    for (const [kind, sign] of SIGNS) {
      const evidence = kind === "network" && this.network ? undefined : lines.find((line) => sign.test(line));
      if (evidence && !(hidden && kind === "read-only")) return { kind, evidence };
    }
    return hidden ? { kind: "hidden", evidence: hidden } : undefined;
  }
}

/** The paths that a command or its output names, where they are absolute, from the home, or lead out of `cwd`. */
export function pathsIn(text: string, cwd: string, home: string): string[] {
  const names = text.match(/(?<![\w./~-])(~|\$HOME"?|\$\{HOME\}"?|\.\.)?\/[^\s"'`:,;|&()<>*?]+/g) ?? [];
  const distinct = [...new Set(names)].slice(0, MOST_PATHS);
  return distinct.map((name) =>
    path.resolve(
      cwd,
      name.replace(/^(~|\$\{?HOME\}?"?)/, () => home),
    ),
  );
}
