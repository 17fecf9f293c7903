// Where no wall shows the copy at the project's own path, paths are translated at the border: the project's on the way
// in, and the copy's on the way out. The copy mirrors absolute paths, so that is only adding and removing a prefix, and
// what goes in and out again is the same, byte for byte.
import { isWithin, look, slashed } from "../../files";

/** What may stand before a path: no part of a longer one, but an option, a scheme or an escaped line break. */
const BEFORE = String.raw`(?<=^|[^\w\x80-\xff.~/\\})*-]|(?:^|[^\w/.-])-[A-Za-z]+|:-|file:/{2,3}|\\[nt]|\\\\\?\\)`;
const AFTER = String.raw`(?![\w\x80-\xff@+~-]|\.\w)`;
const SEPARATOR = String.raw`(?:/|\\{1,2})`;
/** What a network path begins with. A copy has those in a folder UNC. */
const SHARE = String.raw`(?://|(?:\\\\){1,2})`;
/** Plain, as some write it in JSON, and in a URL's query. */
const SLASHES = ["/", String.raw`\\/`, "%2[Ff]"];
/** The end of a tree's name, which outlasts most ways of rewriting a path. */
const MARK = /[\da-f]{12}(?=\/files$)/;
const SPACE = String.raw`(?:\\? |%20)`;

/** Text is handled as its bytes, one to a character. */
const asBytes = (text: string): string => Buffer.from(text).toString("latin1");

function patternOf(name: string): string {
  return asBytes(name).replace(/[^\w\x80-\xff]/g, (sign) => (sign === " " ? SPACE : `\\${sign}`));
}

/** However it is spelled. */
const plain = (text: string): string =>
  text
    .toLowerCase()
    .replace(/\\? |%20/g, " ")
    .replace(/[\\/:]+/g, "/")
    .replace(/^\//, "");

export class Relocation {
  /** Replacing each gives the project's paths back. */
  readonly restorers: [pattern: RegExp, replacement: string][];
  private readonly paths: RegExp;
  /** Text without one of these holds no path. It is much quicker to look for. */
  private readonly hints: RegExp;
  private readonly prefix: string;
  private readonly hasDrives: boolean;

  /** `files` mirrors the `folders`. All have forward slashes. */
  constructor(
    readonly files: string,
    readonly folders: readonly string[],
  ) {
    this.prefix = asBytes(files);
    const hasDrives = (this.hasDrives = !files.startsWith("/"));
    const flags = hasDrives ? "gi" : "g";
    const below = (folder: string): string => folder.slice(2).split("/").map(patternOf).join(SEPARATOR);
    // Git Bash writes C:\a as /c/a.
    const top = (folder: string): string => (folder[0] === "/" ? SHARE : `(?:${folder[0]}:|/${folder[0]})`);
    const whole = (folder: string): string => (hasDrives ? top(folder) + below(folder) : patternOf(folder));
    this.paths = new RegExp(`${BEFORE}(?:${folders.map(whole).join("|")})${AFTER}(?=(?:/([^/\\s"'\`]*))?)`, flags);
    this.hints = new RegExp(folders.map(hasDrives ? below : patternOf).join("|"), flags.slice(1));
    // A program there may print what is not ASCII in its own code page.
    const inner = below(files).replace(/[\x80-\xff]+/g, "[^/\\n]{1,80}?");
    const toDrive = `${inner}${SEPARATOR}([a-z])\\b`;
    this.restorers = hasDrives
      ? [
          [new RegExp(`${files[0]}:${toDrive}`, flags), "$1:"],
          [new RegExp(`/${files[0]}${toDrive}`, flags), "/$1"],
          [new RegExp(`${top(files)}${inner}(${SEPARATOR})UNC(?=${SEPARATOR})`, flags), "$1"],
        ]
      : SLASHES.map((slash) => [new RegExp(`${files.split("/").map(patternOf).join(slash)}(?=${slash})`, flags), ""]);
  }

  /** Whether it is part of the original. */
  covers(file: string): boolean {
    return this.folders.some((folder) => isWithin(folder, slashed(file)));
  }

  /** For a command, or a variable. */
  inward(text: string): string {
    return this.hints.test(asBytes(text)) ? this.add(Buffer.from(text), () => true).toString() : text;
  }

  outward(text: string): string {
    return this.restore(Buffer.from(text)).toString();
  }

  /** For a file's bytes. In a project at /app, "/app/login" is a route, unless there is such a file. */
  relocate(bytes: Buffer): Buffer {
    const isPath = (folder: string, next = ""): boolean =>
      folder.lastIndexOf("/") !== 0 || next.includes(".") || look(`${folder}/${next}`) !== undefined;
    return this.add(bytes, isPath);
  }

  /** Like `relocate`, it gives the same buffer where nothing changes. */
  restore(bytes: Buffer): Buffer {
    const text = bytes.toString("latin1");
    const restored = this.restorers.reduce((rest, [pattern, by]) => rest.replace(pattern, by), text);
    return restored.length === text.length ? bytes : Buffer.from(restored, "latin1");
  }

  /** Whether the copy's path is in it, also in a form that cannot be restored. */
  isNamedIn(text: string): boolean {
    const mark = MARK.exec(this.files)?.[0];
    return this.outward(text) !== text || (mark !== undefined && text.includes(mark));
  }

  /** How many bytes at the end may be the start of the prefix, and so have to wait for the rest. */
  unfinished(bytes: Buffer): number {
    const tail = bytes.subarray(-3 * this.prefix.length).toString("latin1");
    const full = `${plain(this.prefix)}/${this.hasDrives ? "unc/" : ""}`;
    for (let at = tail.lastIndexOf("\n") + 1; at < tail.length; at++) {
      if (tail[at] !== "/" && !(this.hasDrives && tail[at]?.toLowerCase() === full[0])) continue;
      if (full.startsWith(plain(tail.slice(at).replace(/(\\|%2?)$/, "")))) return tail.length - at;
    }
    return 0;
  }

  private add(bytes: Buffer, isPath: (folder: string, next?: string) => boolean): Buffer {
    const text = bytes.toString("latin1");
    if (!this.hints.test(text)) return bytes;
    const moved = text.replace(this.paths, (found, next?: string) => (isPath(found, next) ? this.moved(found) : found));
    return moved.length === text.length ? bytes : Buffer.from(moved, "latin1");
  }

  /** The prefix is spelled as the path is. */
  private moved(found: string): string {
    const space = new RegExp(this.hasDrives ? " |%20" : SPACE).exec(found)?.[0] ?? " ";
    const prefix = this.prefix.replaceAll(" ", space);
    if (!this.hasDrives) return prefix + found;
    const half = new RegExp(`^${SHARE}`).exec(found)?.[0].replace(/^(.+)\1$/, "$1");
    if (half) return `${prefix}/UNC`.replaceAll("/", half) + found.slice(half.length);
    const separator = new RegExp(SEPARATOR).exec(found.slice(2))?.[0] ?? "/";
    const [drive, letter] =
      found[0] === "/" ? [`/${prefix[0]?.toLowerCase()}`, found[1]] : [prefix.slice(0, 2), found[0]];
    return drive + `${prefix.slice(2)}/${letter}`.replaceAll("/", separator) + found.slice(2);
  }
}
