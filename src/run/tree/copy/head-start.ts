// On Linux, `cp` brings a first copy's plain folders on every core, while the look at each file follows behind it and
// makes good whatever it leaves undone.
import fs from "node:fs";
import path from "node:path";
import { onEachCore } from "../../each-core";

const SCRIPT = 'for it; do cp -RPT --reflink=auto --preserve=mode,timestamps -- "$it" "$0$it"; printf .; done';

export class HeadStart {
  private readonly arrivals = new Map<string, Promise<unknown>>();
  private readonly stopping = new AbortController();
  private readonly ended: Promise<unknown>;

  constructor(folders: readonly string[], mirror: string, signal?: AbortSignal) {
    const own = process.platform === "linux" ? folders : [];
    for (const above of new Set(own.map((it) => path.dirname(it)))) fs.mkdirSync(mirror + above, { recursive: true });
    const resolvers = new Map<string, () => void>();
    this.ended = onEachCore(SCRIPT, own, {
      given: mirror,
      onFinished: (folder) => resolvers.get(folder)?.(),
      signal: AbortSignal.any([this.stopping.signal, ...(signal ? [signal] : [])]),
    });
    for (const folder of own) {
      const finished = new Promise<void>((resolve) => resolvers.set(folder, resolve));
      this.arrivals.set(folder, Promise.race([finished, this.ended]));
    }
  }

  /** Resolves once `cp` writes there no more. Undefined for a path that is not one of its folders. */
  arrivalOf(file: string): Promise<unknown> | undefined {
    return this.arrivals.get(file);
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.ended;
  }
}
