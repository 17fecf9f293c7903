// A rough reading of any command line, in any shell: which programs it starts, with which words.
// It is good for a warning, a question or a label, and never for a permission, which takes parse.ts.
// tree-sitter cannot stand in for it: there is no grammar for cmd.exe, and bash's fails on valid lines whose later
// commands a warning must still see, such as `cat <<EOF > a; git reset --hard` or `python - <<EOF &`.
import type { Dialect } from "../../../workspace/processes/shells";
import { programOf, unwrap } from "./wrappers";
import { texts, type Joint, type Word } from "./script";

const MAX_DEPTH = 4;
/** More than any command that is let run. */
const MAX_LENGTH = 32_768;

export interface RoughCommand {
  /** As it was written, with its redirections. */
  typed: string;
  /** Without quotes. Variables and `~` stand as they were written. */
  words: Word[];
  /** The files that it is redirected from or into. */
  redirects: Word[];
  /** What joins it to the next command. */
  joint: Joint | "&";
  /** How many subshells it is inside. */
  depth: number;
  /** Its status is not passed on: it is in `$(…)`, a condition, a loop, or a PowerShell block. */
  enclosed: boolean;
}

const SHELL = /^(ba|da|z|k)?sh$/;
const KEYWORD = /^(if|then|elif|else|while|until|do|!)$/;
/** How Windows PowerShell 5.1 spells `&&`. */
const IF_PASSED = /(?<passed>[;\n][ \t]*if\s*\(\s*\$\?\s*\)\s*\{\s*)/iy;
const SUBSTITUTION = /\$\(([^()]*)\)|`([^`]*)`/g;

const TOKEN = new RegExp(
  [
    String.raw`(?<blank>[ \t\r]+|#.*)`,
    String.raw`(?<merge>[\d*]?[<>]&[\d-])`,
    String.raw`(?<heredoc>\d?<<(?!<)-?)`,
    String.raw`(?<redirect><<<|[\d&*]?(?:>[>|&]?|<>?)(?!\())`,
    String.raw`(?<joint>&&|\|\||\|&|[;|&\n])`,
    String.raw`(?<open>[$<>@]?\()`,
    String.raw`(?<close>\))`,
  ].join("|"),
  "y",
);
const POSIX_PIECE = String.raw`'(?<single>[^']*)'?|"(?<double>(?:[^"\\]|\\[^])*)"?|\\(?<escaped>[^]?)|(?<bare>\x60[^\x60]*\x60|\$\{[^{}]*\}|(?!\$\()[^ \t\r\n;|&<>()])`;
/** A backslash is a part of a path here. */
const WINDOWS_PIECE = String.raw`@'[^]*?\n'@|@"[^]*?\n"@|'(?<single>[^']*)'?|"(?<double>(?:[^"\x60]|\x60[^])*)"?|\x60(?<escaped>[^]?)|(?<bare>(?!\$\()[^ \t\r\n;|&<>(){}])`;

const PIECES = { posix: new RegExp(POSIX_PIECE, "y"), windows: new RegExp(WINDOWS_PIECE, "y") };

export function outline(source: string, dialect: Dialect): RoughCommand[] {
  const isWindows = dialect === "powershell" || (dialect === "other" && process.platform === "win32");
  return new Outliner(source.slice(0, MAX_LENGTH), isWindows ? "windows" : "posix", 0).read();
}

class Outliner {
  private readonly commands: RoughCommand[] = [];
  private position = 0;
  private current: RoughCommand | undefined;
  /** The commands that each open bracket has interrupted, and whether it gives text rather than a status. */
  private readonly brackets: { outer: RoughCommand | undefined; substitutes: boolean }[] = [];
  /** For each open brace of PowerShell's, whether it hides the status of what is in it. */
  private readonly blocks: boolean[] = [];
  private heredocs: { end: string; reader: RoughCommand }[] = [];
  /** The command that a following operator belongs to. */
  private last: RoughCommand | undefined;
  private readonly starts = new Map<RoughCommand, number>();

  constructor(
    private readonly source: string,
    private readonly syntax: keyof typeof PIECES,
    private readonly nesting: number,
  ) {}

  read(): RoughCommand[] {
    let wanted: string | undefined;
    while (this.position < this.source.length) {
      const start = this.position;
      if (this.syntax === "windows" && this.match(IF_PASSED)) {
        this.join("&&");
        this.blocks.push(false);
        continue;
      }
      const token = this.match(TOKEN);
      if (!token) this.addWord(wanted);
      else if (token.joint) this.join(token.joint);
      else if (token.open) {
        this.brackets.push({ outer: this.current, substitutes: token.open !== "(" });
        this.current = undefined;
      } else if (token.close) {
        const outer = this.brackets.pop()?.outer;
        [this.current, this.last] = [outer, outer ?? this.last];
      }
      if (token?.blank) continue;
      wanted = token?.heredoc ? "<<" : token?.redirect;
      if (!this.current) continue;
      if (!this.starts.has(this.current)) this.starts.set(this.current, start);
      this.current.typed = this.source.slice(this.starts.get(this.current), this.position);
    }
    return this.commands.flatMap((command) => this.withScript(command));
  }

  private match(pattern: RegExp): Partial<Record<string, string>> | undefined {
    pattern.lastIndex = this.position;
    const found = pattern.exec(this.source);
    if (found) this.position = pattern.lastIndex;
    return found?.groups;
  }

  private addWord(redirect: string | undefined): void {
    const start = this.position;
    const word = { text: "", glob: false, end: start };
    for (let piece; (piece = this.match(PIECES[this.syntax]));) {
      const { single, double, escaped, bare } = piece;
      word.text += single ?? double?.replace(/\\(["$`])/g, "$1") ?? escaped?.replace("\n", "") ?? bare ?? "";
      word.glob ||= bare === "*" || bare === "?";
      for (const [, dollar, ticks] of (double ?? bare ?? "").replace(/\\[^]/g, "__").matchAll(SUBSTITUTION)) {
        this.commands.push(...this.nested(dollar ?? ticks ?? "", true));
      }
    }
    word.end = this.position;
    if (this.position === start) this.takeBrace();
    else if (redirect === "<<") this.heredocs.push({ end: word.text, reader: this.command() });
    else if (redirect) this.command().redirects.push(...(redirect === "<<<" ? [] : [word]));
    else if (this.current?.words.length) this.current.words.push(word);
    else if (KEYWORD.test(word.text)) this.command().enclosed = true;
    else if (!/^[{}]?$/.test(word.text)) this.command().words.push(word);
  }

  /** PowerShell's braces end a command. */
  private takeBrace(): void {
    if (this.source[this.position++] === "{") this.blocks.push(true);
    else this.blocks.pop();
    this.current = undefined;
  }

  private command(): RoughCommand {
    if (this.current) return this.current;
    const enclosed = (this.brackets.at(-1)?.substitutes ?? false) || this.blocks.includes(true);
    const depth = this.brackets.length;
    this.current = this.last = { typed: "", words: [], redirects: [], joint: ";", depth, enclosed };
    this.commands.push(this.current);
    return this.current;
  }

  private join(operator: string): void {
    const joint = operator === "\n" ? ";" : operator === "|&" ? "|" : (operator as RoughCommand["joint"]);
    if (this.last && joint !== ";") this.last.joint = joint;
    this.current = undefined;
    if (operator === "\n") this.skipHeredocs();
  }

  /** A here-document is data, unless a shell reads it. */
  private skipHeredocs(): void {
    for (const { end, reader } of this.heredocs) {
      const lines: string[] = [];
      while (this.position < this.source.length) {
        const line = this.match(/(?<line>[^\n]*)\n?/y)?.line ?? "";
        if (line.trim() === end) break;
        lines.push(line);
      }
      if (SHELL.test(programOf(unwrap(reader.words).words))) this.commands.push(...this.nested(lines.join("\n"), true));
    }
    this.heredocs = [];
  }

  /** The commands of `bash -c "…"` stand in its place. */
  private withScript(command: RoughCommand): RoughCommand[] {
    const { words } = unwrap(command.words);
    const at = SHELL.test(programOf(words)) ? texts(words).findIndex((text) => /^-[a-z]*c$/.test(text)) : -1;
    const inner = at < 0 ? [] : this.nested(words[at + 1]?.text ?? "", command.enclosed, command.depth);
    const last = inner.at(-1);
    if (!last) return [command];
    if (last.joint === ";") last.joint = command.joint;
    last.redirects.push(...command.redirects, ...words.slice(at + 2));
    return inner;
  }

  private nested(source: string, enclosed: boolean, depth = this.brackets.length): RoughCommand[] {
    if (this.nesting >= MAX_DEPTH) return [];
    return new Outliner(source, this.syntax, this.nesting + 1).read().map((command) => {
      return { ...command, depth: depth + command.depth + 1, enclosed: enclosed || command.enclosed };
    });
  }
}
