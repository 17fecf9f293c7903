// What tools make for themselves, and can make again. Nobody wants it listed, reviewed or kept.
import fs from "node:fs";
import path from "node:path";
import { isDependencyName } from "../workspace/ignore";

const FOLDERS = new RegExp(
  `^(${[
    "bower_components|\\.pnpm-store|\\.npm|\\.yarn|venv|(site|dist)-packages|\\.bundle|\\.terraform|\\.git",
    "\\.hypothesis|\\.gradle|CMakeFiles|\\.dart_tool|\\.nyc_output",
    "\\.(.*[_-])?cache|\\.turbo|\\.vite|\\.next|\\.nuxt|\\.svelte-kit|\\.angular",
  ].join("|")})$`,
);
const FILES = /(\.py[co]|\.tsbuildinfo|^\.(eslint|stylelint)cache|^\.coverage(\..+)?|^\.DS_Store)$/;
/** Among what `isCachePath` takes, these hold code that a check runs. */
export const PACKAGES = /^(node_modules|bower_components|\.?venv|(site|dist)-packages|\.bundle|\.yarn|\.[tn]ox)$/;
const TRACES = /\.(log|pid|lock|sock|tmp|sw[a-p])(\.\d+)?$|-(shm|journal)$|~$/;
/** These say which packages a check gets. Libraries often ignore theirs. */
const LOCKFILE =
  /^(Cargo|Gemfile|Pipfile|Podfile|bun|composer|conan|deno|flake|mix|pdm|pixi|poetry|pubspec|renv|uv|yarn)\.lock$/;
/** Editors and language servers keep writing there, and a build makes it again from the sources. */
const TOOL_STATE = /^\.(idea|vs|vscode|history|metals|bloop|reasonix)$/;
/** Any folder can have such a name, so it is a tool's only with one of these in it. */
const TOOL_MARKS = new Map([
  ["target", ["CACHEDIR.TAG", ".rustc_info.json", "../Cargo.toml", "../pom.xml", "../build.sbt"]],
  ["obj", ["project.assets.json"]],
  ["coverage", ["lcov.info", "coverage-final.json", "clover.xml", ".resultset.json", "tmp"]],
]);

/** Whether an ignored path, given from the project's root, is or lies in a dependency folder or a cache. */
export function isCachePath(relative: string): boolean {
  const names = relative.split(/[\\/]/);
  return names.some((name) => isDependencyName(name) || FOLDERS.test(name)) || FILES.test(names.at(-1) ?? "");
}

/** Whether an ignored path is a tool's own, which it can make again. Packages are not. In them, go only by `isCachePath`. */
export function isToolState(file: string, byAnyName = true): boolean {
  const name = path.basename(file);
  if (PACKAGES.test(name)) return false;
  const isTools = (): boolean =>
    TOOL_STATE.test(name) || (TOOL_MARKS.get(name) ?? []).some((mark) => fs.existsSync(path.join(file, mark)));
  return isCachePath(name) || /^\.vite(st|-temp)$/.test(name) || (byAnyName && isTools());
}

/** Whether an ignored file is one that programs keep beside their work, and remove again. */
export function isTrace(file: string): boolean {
  return TRACES.test(file) && !LOCKFILE.test(path.basename(file));
}
