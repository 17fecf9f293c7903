// /preview opens a job's server in the user's browser. One behind the wall gets a port on this machine's loopback, for
// as long as the job runs.
import net from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { badUsage, type SlashCommand } from "../../chat/commands/slash";
import type { Services } from "../../chat/feature";
import type { ShellState } from "../../protocol/state";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { listenersOf, type Listener } from "../../workspace/processes/listening";
import { forward, LOOPBACK } from "./forwarder";
import type { Job, Jobs } from "./jobs";
import type { Runners } from "./runners";

type Needs = Services<"frontEnd" | "view"> & { runners: Runners };

const LONGEST_PAUSE_MS = 15_000;
const PRINTED = /\b(https?):\/\/(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d{1,5})(\/[^\s"'<>)]*)?/g;

/** What a job has printed of an address counts only for its scheme and its path. */
interface Served extends Listener {
  job: Job;
  printed?: { scheme: string; path: string };
}

/** Those whose address it has printed come first, as a debugger's or a compiler's port is not the page. */
async function servedBy(job: Job): Promise<Served[]> {
  if (job.ending || job.pid === undefined) return [];
  const printed = new Map<number, Served["printed"]>();
  for (const [, scheme = "", port, path = "/"] of job.output.text().matchAll(PRINTED))
    if (!printed.has(Number(port))) printed.set(Number(port), { scheme, path });
  const listeners =
    process.platform === "linux"
      ? await listenersOf(job.pid)
      : [...printed.keys()].map((port) => ({ host: "localhost", port, isApart: false }));
  const served = listeners.map((listener) => ({ ...listener, job, printed: printed.get(listener.port) }));
  return served.sort((a, b) => Number(!a.printed) - Number(!b.printed));
}

export class Previews {
  private readonly serving = new Set<Job>();
  /** By job and port behind the wall, the port on this machine. */
  private readonly forwarded = new Map<string, Promise<number>>();

  constructor(
    private readonly chat: Needs,
    private readonly jobs: Jobs,
  ) {
    jobs.onStart((job) => void this.awaitServer(job));
  }

  state(): ShellState["previews"] {
    return [...this.serving].flatMap(({ ending, id, row }) => (ending ? [] : { job: id, row }));
  }

  /** Without a job, the latest that serves. The other ports are forwarded too, since a page may call them. */
  async open(id?: number): Promise<void> {
    const chosen = id === undefined ? undefined : this.jobs.get(id);
    const all = (await Promise.all(this.jobs.list().toReversed().map(servedBy))).flat();
    const own = all.filter(({ job }) => job === (chosen ?? job));
    const main = own.find(({ printed }) => printed) ?? own[0];
    if (!main) {
      const what = chosen ? t("Job {0} listens on no port.", chosen.id) : t("No job of this chat listens on a port.");
      throw new Failure("no-server", `${what} ${t("Ask the model to start the dev server.")}`);
    }
    const url = await this.addressOf(main);
    const others = await Promise.all(all.filter((each) => each !== main).map((each) => this.addressOf(each)));
    if (others.length > 0) this.chat.view.notice("also-served", t("Also served: {0}", others.join(", ")));
    await this.chat.frontEnd.open({ kind: "url", url });
  }

  private async addressOf(served: Served): Promise<string> {
    const { job, host, port, isApart, printed } = served;
    const { scheme, path } = printed ?? { scheme: "http", path: "/" };
    if (!isApart) return `${scheme}://${net.isIPv6(host) ? `[${host}]` : host}:${port}${path}`;
    const key = `${job.id} ${port}`;
    const forwarding = this.forwarded.get(key) ?? this.forward(served);
    this.forwarded.set(key, forwarding);
    forwarding.catch(() => this.forwarded.delete(key));
    return `${scheme}://${LOOPBACK}:${await forwarding}${path}`;
  }

  private async forward({ job, host, port }: Served): Promise<number> {
    const crossing = await this.chat.runners.sandbox.crossing();
    return crossing ? forward(crossing, host, port, job.ended) : port;
  }

  /** A server need not print anything, so this looks, ever less often. */
  private async awaitServer(job: Job): Promise<void> {
    for (let pause = 200; !job.ending; pause = Math.min(pause * 1.3, LONGEST_PAUSE_MS)) {
      await sleep(pause, undefined, { ref: false });
      if ((await servedBy(job)).length === 0) continue;
      this.serving.add(job);
      this.chat.view.redraw();
      await job.ended.catch(() => {});
      this.serving.delete(job);
    }
  }
}

export const previewCommand: SlashCommand<{ previews: Previews }> = {
  name: "preview",
  usage: "[JOB]",
  description: () => t("Open the chat's dev server in your browser"),
  needsWorkspace: true,
  whileBusy: true,
  run({ previews }, args) {
    if (!/^\d*$/.test(args)) throw badUsage("preview", "[JOB]");
    return previews.open(args ? Number(args) : undefined);
  },
};
