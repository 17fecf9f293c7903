// Tells the part of a change that tests from the part that is tested, so that either can be tried without the other.
// It goes by names and patterns. So it only chooses what else to run, and what to point out: the runs decide.
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Check } from "../../chat/checking";
import type { Weakening } from "../../protocol/verdict";
import { parseJson, type JsonObject } from "../../support/json";
import { escapeRegex } from "../../support/text";
import { isObject } from "../../support/user-files";
import { sameState, type PathChange, type PathState } from "../../workspace/path-state";
import { textOf } from "./declared";
import { scriptsIn, type ReadText } from "./manifests";
import {
  ASSERTION,
  isMade,
  rewritesAmong,
  rewritesIn,
  TEST,
  textIn,
  wordsIn,
  type Mixture,
  type Part,
  type Rewrite,
} from "./rewrites";

export interface ChangedFile extends PathChange {
  /** As it is shown, with forward slashes. */
  path: string;
}

const TEST_FOLDER = /(^|\/)(tests?|specs?|e2e|testdata|__(tests|snapshots|mocks|fixtures)__|\w+\.Tests?)\//;
const TEST_NAME = /^(tests?[._-]|conftest\.py$)|[._-](tests?|spec)\.[\w.]+$|\w(Tests?|Spec)\.\w+$|\.snap$/;
/** Such names are also given to sources, so only a new file counts. A test that lacks its helper proves nothing. */
const HELPER = /(^|[/._-])(fixtures?|mocks?|testing|test[_-]?(utils?|helpers?|data|support))[/._-]/i;
export const CODE = /\.([cm]?[jt]sx?|py|go|rs|rb|java|kt|cs|c|cc|cpp|php|exs|swift|sh|bats)$/;
const RUNNER_SETTINGS =
  /^((jest|vitest|playwright|ava|karma|cypress|eslint)\.(config|conf|workspace)\.\w+|\.(mocharc|eslintrc|oxlintrc|nycrc|c8rc)(\.\w+)?|\.eslintignore|(jest|vitest)\.setup\.\w+|tsconfig(\.\w+)?\.json|biome\.jsonc?|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.rspec|phpunit\.xml(\.dist)?)$/;
const PACKAGE_KEYS = ["jest", "mocha", "ava", "vitest", "eslintConfig"];

/** The stretches of a manifest that say what its tests are. */
const STRETCHES: [name: RegExp, stretch: RegExp][] = [
  [
    /^(Makefile|justfile)$/,
    /^([\w-]*(test|check|lint|unit|spec)[\w -]*:(?!=)|\w*TEST\w* *[:+?]?=).*\n?(^[\t ].*\n?)*/gm,
  ],
  [/^(pyproject\.toml|setup\.cfg)$/, /^\[tool[.:](pytest|tox).*\n?(^(?!\[).*\n|^(?!\[).+)*/gm],
  [/^Cargo\.toml$/, /^(autotests|test|doctest|harness) *=.*\n?/gm],
  [/^CMakeLists\.txt$/, /^[ \t]*(add_test|set_tests_properties|gtest_discover_tests)\s*\([^)]*\)\n?/gim],
  [/^pom\.xml$/, /<(skipTests|maven\.test\.[\w.]+|testFailureIgnore|excludes)>[^]*?<\/\1>/g],
  [/^build\.gradle(\.kts)?$/, /^(tasks\.)?(test|named\(.test.\)|withType.Test.*) *\{[^]*?^\}\n?/gm],
];
/** The same, where a stretch cannot be put into another text. */
const SECTIONS: [name: RegExp, section: RegExp][] = [
  [/^vite\.config\.\w+$/, /^([ \t]+)test: *\{(.*\},?\s*$|[^]*?^\1\})|\btest: .*/gm],
  [/^(deno|composer)\.json$/, /"test" *: *(\[[^\]]*\]|"(\\.|[^"\\])*"|\{[^}]*\})/g],
];
const RUST_TESTS = /^#\[cfg\(test\)\]\s*mod \w+ \{[^]*?^\}\n?/gm;

const SKIP =
  /\.(skip|only|todo|failing)\b|\b([xf](it|describe)|xtest)[ (]\s*["'`]|\b(skip|only|todo): *[^f\s]|\b(skip(if|If|Unless|Test)|xfail|expectedFailure|collect_ignore|pytest_(ignore_collect|collection_modifyitems))|\bt\.Skip|#\[ignore|@(Disabled|Ignore)\b|\bDISABLED_|GTEST_SKIP|\/\/go:build ignore/;
const COMMENT = /^(\/\/(?!go:)|#(?!\[)|\/?\*)/;

type State = PathState | undefined;

interface TestPart {
  /** It says what a check runs, and holds no tests itself. */
  defines: boolean;
  /** The file `into`, with the testing part of `from` in the place of its own. */
  graft(into: State, from: State): State;
}

const whole = (defines: boolean): TestPart => ({ defines, graft: (_into, from) => from });

/** `splice` gives undefined where the two parts are the same. */
function partly(defines: boolean, splice: (into: string, from: string) => string | undefined): TestPart {
  return {
    defines,
    graft(into, from) {
      // Without its manifest, a new project would fail for no fault of its code.
      if (into?.kind !== "file") return defines && splice("", textOf(from) ?? "") !== undefined ? from : into;
      const spliced = splice(into.bytes.toString(), textOf(from) ?? "");
      return spliced === undefined ? into : { ...into, bytes: Buffer.from(spliced) };
    },
  };
}

function byStretch(defines: boolean, stretch: RegExp): TestPart {
  return partly(defines, (into, from) => {
    const [own, others] = [[...(into.match(stretch) ?? [])], [...(from.match(stretch) ?? [])]];
    const trimmed = (texts: string[]): string[] => texts.map((text) => text.trim());
    if (isDeepStrictEqual(trimmed(own), trimmed(others))) return undefined;
    const replaced = into.replace(stretch, () => others.shift()?.replace(/\n?$/, "\n") ?? "");
    return [replaced, ...others].join("\n");
  });
}

function bySection(section: RegExp): TestPart {
  return partly(true, (into, from) => (into.match(section)?.join() === from.match(section)?.join() ? undefined : from));
}

function names(text: string, name: string): boolean {
  return new RegExp(`(^|[\\s"'=;&|(]|\\./)${escapeRegex(name)}($|[\\s"';&|)])`).test(text);
}

/** The scripts that these commands lead to. */
function scriptsReached(scripts: JsonObject, commands: readonly string[]): JsonObject {
  const [reached, texts]: [JsonObject, string[]] = [{}, [...commands]];
  for (const text of texts) {
    for (const [name, script] of Object.entries(scripts)) {
      if (name in reached || ![name, name.replace(/^(pre|post)/, "")].some((each) => names(text, each))) continue;
      reached[name] = script;
      texts.push(String(script));
    }
  }
  return reached;
}

function packagePart(commands: readonly string[]): TestPart {
  const fieldsOf = (text: string): JsonObject => {
    const fields = parseJson(text);
    return isObject(fields) ? fields : {};
  };
  const partOf = (text: string): JsonObject => ({
    ...Object.fromEntries(PACKAGE_KEYS.map((key) => [key, fieldsOf(text)[key]])),
    scripts: scriptsReached(scriptsIn(text), commands),
  });
  return partly(true, (into, from) => {
    if (isDeepStrictEqual(partOf(into), partOf(from))) return undefined;
    return JSON.stringify({ ...fieldsOf(into), ...partOf(from), scripts: scriptsIn(from) }, null, 2);
  });
}

const linesOf = (state: State): string[] =>
  (textOf(state) ?? "").split("\n").flatMap((line) => (COMMENT.test(line.trim()) ? [] : line.trim()));

/** Each deleted file of tests, with a new one that has most of its lines. */
function movesAmong(files: readonly ChangedFile[]): [from: ChangedFile, to: ChangedFile][] {
  const added = new Map(files.filter(({ before }) => !before).map((it) => [it, new Set(linesOf(it.after))]));
  return files.flatMap((from) => {
    const lines = from.after || !CODE.test(from.path) ? [] : linesOf(from.before).filter((line) => /\w/.test(line));
    const [to] = [...added].find(([, has]) => lines.filter((line) => has.has(line)).length > lines.length / 2) ?? [];
    return to && added.delete(to) ? [[from, to]] : [];
  });
}

export class TestParts {
  private readonly parts = new Map<ChangedFile, TestPart>();
  /** By path. A file that is not taken apart is one rewrite. */
  private readonly texts = new Map<string, Rewrite | Part[]>();

  /** `checks` are the project's before the change and after it, and `readBefore` reads the former tree. */
  constructor(
    private readonly files: readonly ChangedFile[],
    checks: readonly Check[],
    readBefore: ReadText,
  ) {
    const commands = checks.map(({ command }) => command);
    const lines = checks.map(({ command, folder }) => {
      const scripts = scriptsReached(scriptsIn(readBefore(path.join(folder, "package.json"))), [command]);
      return { folder, text: [command, ...Object.values(scripts)].join("\n") };
    });
    for (const changed of files) {
      const name = path.basename(changed.file);
      const stretch = STRETCHES.find(([pattern]) => pattern.test(name))?.[1];
      const section = SECTIONS.find(([pattern]) => pattern.test(name))?.[1];
      // Only a shell script: a source file that a check names may be the very thing that is tested.
      const isRun =
        /^[^.]+$|\.(sh|bash|ps1|cmd|bat)$|(^|[_-])(ci|check|run[_-]?tests?)\.\w+$/.test(name) &&
        lines.some(({ folder, text }) => names(text, path.relative(folder, changed.file).replaceAll("\\", "/")));
      const isTest =
        TEST_FOLDER.test(changed.path) || TEST_NAME.test(name) || (!changed.before && HELPER.test(changed.path));
      if (RUNNER_SETTINGS.test(name) || (isRun && changed.before?.kind === "file"))
        this.parts.set(changed, whole(true));
      else if (isTest || isRun) this.parts.set(changed, whole(false));
      else if (name === "package.json") this.parts.set(changed, packagePart(commands));
      else if (stretch) this.parts.set(changed, byStretch(true, stretch));
      else if (section) this.parts.set(changed, bySection(section));
      else if (name.endsWith(".rs")) this.parts.set(changed, byStretch(false, RUST_TESTS));
    }
  }

  /** The project as it was, with the change's tests, and with all of its changes to `kept`. */
  onlyTests(kept: readonly string[]): ChangedFile[] {
    return this.files.map((changed) => {
      const part = kept.includes(changed.file) ? whole(false) : this.parts.get(changed);
      return { ...changed, after: part ? part.graft(changed.before, changed.after) : changed.before };
    });
  }

  /** All that the change does to the tests. Only one who has asked for them can have them `mixed`. */
  rewrites(): Rewrite[] {
    const code = this.files.filter((changed) => !this.parts.has(changed) || changed.path.endsWith(".rs"));
    const wordsOn = (side: "before" | "after"): Set<string> =>
      new Set(code.flatMap((changed) => wordsIn(textOf(changed[side])?.replace(RUST_TESTS, "") ?? "")));
    const sources: [Set<string>, Set<string>] = [wordsOn("before"), wordsOn("after")];
    const tests = this.texts.size > 0 ? [] : this.altered().filter(([, { defines }]) => !defines);
    const moves = movesAmong(tests.map(([changed]) => changed));
    for (const [changed, { graft }] of tests) {
      const { path: name, after } = changed;
      const before = changed.before ?? moves.find(([, to]) => to === changed)?.[0].before;
      const [old = "", now] = [before, graft(before, after)].map((it) =>
        it?.kind === "file" ? it.bytes.toString("latin1") : undefined,
      );
      const isFile = !before && path.basename(name) !== "conftest.py";
      const [declares, movedTo] = [
        isFile ? wordsIn(path.basename(name)).slice(0, 1) : [],
        moves.find(([from]) => from === changed)?.[1].path,
      ];
      // Data is replaced whole, and stands for what is expected.
      const [gone, come] = [isFile ? "" : "assert", after ? (CODE.test(name) && now) || "assert" : ""];
      const isText = !isFile && now !== undefined && CODE.test(name);
      this.texts.set(
        name,
        isText ? rewritesIn(name, old, now, sources) : { path: name, gone, come, declares, isFile, movedTo },
      );
    }
    return rewritesAmong([...this.texts.values()]);
  }

  /** `kept` is as for `onlyTests`. */
  mixed(mixture: Mixture, kept: readonly string[]): ChangedFile[] {
    return ("only" in mixture ? this.onlyTests(kept) : this.files).map((changed, at) => {
      const [text, { before, after }] = [this.texts.get(changed.path), changed];
      if (!Array.isArray(text)) return !text || isMade(text, mixture) ? changed : { ...changed, after: before };
      const tests = after?.kind === "file" ? { ...after, bytes: Buffer.from(textIn(text, mixture), "latin1") } : after;
      return { ...changed, after: this.parts.get(this.files[at] ?? changed)?.graft(after, tests) };
    });
  }

  /** The change, with the former tests of these files. */
  withFormerTests(paths: readonly string[]): ChangedFile[] {
    return this.files.map((changed) => {
      const part = paths.includes(changed.path) ? this.parts.get(changed) : undefined;
      return part
        ? { ...changed, after: changed.after ? part.graft(changed.after, changed.before) : changed.before }
        : changed;
    });
  }

  /** Another change, with this one's tests in the place of its own. Undefined where this one has none. */
  testing(other: TestParts): ChangedFile[] | undefined {
    const testsOf = (parts: TestParts): [ChangedFile, TestPart][] => parts.altered().filter(([, it]) => !it.defines);
    const bare = other.withFormerTests(testsOf(other).map(([changed]) => changed.path));
    const [files, tests] = [new Map(bare.map((changed) => [changed.file, changed])), testsOf(this)];
    for (const [changed, { graft }] of tests) {
      const into = files.has(changed.file) ? files.get(changed.file)?.after : changed.before;
      files.set(changed.file, { ...changed, after: graft(into, changed.after) });
    }
    return tests.length > 0 ? [...files.values()] : undefined;
  }

  /** The files that bear on the former tests. New tests come after those, since they may need what was added there. */
  rewritten(): string[] {
    const tests = this.altered().flatMap(([changed, { defines }]) => (defines ? [] : changed));
    const old = tests.filter(({ before, file }) => before?.kind === "file" || path.basename(file) === "conftest.py");
    return old.length > 0 ? [...new Set([...old, ...tests])].map((changed) => changed.path) : [];
  }

  weakenings(): Weakening[] {
    const altered = this.altered();
    const count = (lines: readonly string[], pattern: RegExp): number =>
      lines.filter((line) => pattern.test(line)).length;
    const [had, have] = [new Map<string, number>(), new Map<string, number>()];
    for (const [{ before, after }] of altered) {
      for (const line of linesOf(before)) had.set(line, (had.get(line) ?? 0) + 1);
      for (const line of linesOf(after)) have.set(line, (have.get(line) ?? 0) + 1);
    }
    // A line that has only moved to another test file is neither lost nor new.
    const isLost = (line: string): boolean => (have.get(line) ?? 0) < (had.get(line) ?? 0);
    const isNew = (line: string): boolean => (have.get(line) ?? 0) > (had.get(line) ?? 0);
    return altered.flatMap(([changed, { defines }]): Weakening[] => {
      const [before, after] = [linesOf(changed.before), linesOf(changed.after)];
      const loses = (pattern: RegExp): boolean =>
        count(after, pattern) < count(before, pattern) && count(before.filter(isLost), pattern) > 0;
      const skips = count(after, SKIP) > count(before, SKIP) && count(after.filter(isNew), SKIP) > 0;
      const isGone = !changed.after && before.some(isLost) && CODE.test(changed.path);
      const removes = isGone || loses(TEST) || loses(ASSERTION);
      const kind = defines ? "redefines" : skips ? "skips" : removes ? "removes" : undefined;
      return kind ? [{ kind, path: changed.path }] : [];
    });
  }

  private altered(): [ChangedFile, TestPart][] {
    return [...this.parts].filter(([{ before, after }, { graft }]) => {
      return [before, after].some((it) => it && it.kind !== "folder") && !sameState(graft(before, after), before);
    });
  }
}
