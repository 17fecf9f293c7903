// What tools make for themselves, and can make again. Nobody wants it listed, reviewed or kept.
import { isDependencyName } from "../workspace/ignore";

const FOLDERS = new RegExp(
  `^(${[
    "bower_components|\\.pnpm-store|\\.npm|\\.yarn|venv|(site|dist)-packages|\\.bundle|\\.terraform|\\.git",
    "\\.hypothesis|\\.gradle|CMakeFiles|\\.dart_tool|\\.nyc_output",
    "\\.(.*[_-])?cache|\\.turbo|\\.vite|\\.next|\\.nuxt|\\.svelte-kit|\\.angular",
  ].join("|")})$`,
);
const FILES = /(\.py[co]|\.tsbuildinfo|^\.(eslint|stylelint)cache|^\.coverage(\..+)?|^\.DS_Store)$/;

/** Whether an ignored path, given from the project's root, is or lies in a dependency folder or a cache. */
export function isCachePath(relative: string): boolean {
  const names = relative.split(/[\\/]/);
  return names.some((name) => isDependencyName(name) || FOLDERS.test(name)) || FILES.test(names.at(-1) ?? "");
}
