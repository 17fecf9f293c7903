import { MASK, PLACEHOLDER } from "../workspace/secrets/mask";
import type { Comparison } from "../proposal/comparison";

const COMMENT = /^(\/\/|\/\*|\{\/\*|#|<!--|--|;|\*|\.\.\.|…)/;
const STANDS_FOR_CODE =
  /\b(as before|same as (above|before)|unchanged|omitted|(rest|remainder) of|remains? the same|(existing|previous|remaining|other) (code|content|methods|functions|handlers|imports|tests|implementation))\b|^\W*(\.\.\.|…)\W*$|其余|省略|保持不变|同上|原有代码/i;
const MAX_PLACEHOLDER_LENGTH = 160;
const MIN_LOST_LINES = 5;

/** The lines that `mask`, which the model saw in the place of a secret, would be written over. */
function linesUnder(comparison: Comparison, mask: string): string[] {
  const holdsMask = (lines: string[]): boolean => lines.some((line) => line.includes(mask));
  return comparison.changes.flatMap((change) => {
    const removed = holdsMask(comparison.addedLines(change)) ? comparison.removedLines(change) : [];
    return holdsMask(removed) ? [] : removed;
  });
}

/** A mask that no value was put back for. Earlier versions' masks, and the sandbox's, name no value. */
export function strayMask(comparison: Comparison, base: string, mask: (text: string) => string): string | undefined {
  const added = comparison.changes.flatMap((change) => comparison.addedLines(change)).join("\n");
  const named = added.match(PLACEHOLDER)?.find((placeholder) => !base.includes(placeholder));
  const hidesSecret = (old: string): boolean =>
    added.includes(old) && linesUnder(comparison, old).some((line) => mask(line) !== line);
  return named ?? [MASK, "[DeepSeek key]"].find(hidesSecret);
}

/** What stands where text was dropped: a masked value, or a comment such as `// other handlers as before`. */
export function findPlaceholder(comparison: Comparison): string | undefined {
  if (linesUnder(comparison, MASK).length > 0) return MASK;
  const { added, removed } = comparison.counts();
  if (added === 0 || removed - added < MIN_LOST_LINES) return undefined;
  const old = new Set(
    comparison.changes.flatMap((change) => comparison.removedLines(change)).map((line) => line.trim()),
  );
  return comparison.changes
    .flatMap((change) => comparison.addedLines(change))
    .map((line) => line.trim())
    .find(
      (line) =>
        line.length <= MAX_PLACEHOLDER_LENGTH && COMMENT.test(line) && STANDS_FOR_CODE.test(line) && !old.has(line),
    );
}
