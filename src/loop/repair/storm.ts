import { createHash } from "node:crypto";
import { isObject } from "../../support/user-files";
import type { ToolArgs, ToolOutput } from "../../tools/tool";

const STOPPED_AT = 3;
/** A model that goes on after being told twice will not find its way out. */
const HOPELESS_AT = 5;

/** Finds loops: the same call with the same result, again and again, while no other call brings anything new. */
export class RepeatedCallWatch {
  hopeless = false;
  /** A digest of each call's latest result. */
  private readonly results = new Map<string, string>();
  /** How often each call has given that result since the last news. */
  private readonly counts = new Map<string, number>();
  private world = "";

  /** Whether one more of the same result would make a loop. */
  isDue(name: string, args: ToolArgs): boolean {
    return (this.counts.get(keyOf(name, args)) ?? 0) + 1 >= STOPPED_AT;
  }

  /** Counts a call's result, and says whether it makes a loop. */
  loops(name: string, args: ToolArgs, { text, unchanged }: ToolOutput): boolean {
    const key = keyOf(name, args);
    const result = createHash("sha1").update(text).digest("base64");
    if (!unchanged && this.results.get(key) !== result) {
      this.results.set(key, result);
      this.counts.clear();
    }
    const count = (this.counts.get(key) ?? 0) + 1;
    this.counts.set(key, count);
    if (count >= HOPELESS_AT) this.hopeless = true;
    return count >= STOPPED_AT;
  }

  /** `world` stands for what can change without a call, such as what the user applied or said. */
  observe(world: string): void {
    if (world !== this.world) this.counts.clear();
    this.world = world;
  }
}

function keyOf(name: string, args: ToolArgs): string {
  const sorted = (_key: string, value: unknown): unknown =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return JSON.stringify([name, args], sorted);
}
