import { Mutex } from "async-mutex";
import type { Services } from "../../chat/feature";
import { commandAction } from "../../protocol/intents";
import type { Unsubscribe } from "../../support/emitter";
import { t } from "../../support/l10n";
import { Connection } from "./client/connection";
import type { ToolListing } from "./client/listing";
import { LoginNeeded } from "./client/oauth";
import type { Surroundings } from "./client/session";
import type { ServerSpec } from "./client/spec";
import type { LaunchPlan } from "./launch-plan";
import { cacheListing, readCachedListing } from "./listing-cache";

type Needs = Services<"frontEnd" | "identity" | "redact" | "view">;

const SKIPPED_SHOWN = 10;

/** One chat's hold on a server that runs. It tells the user of failures, each once. */
export class RunningServer {
  readonly key: string;
  readonly connection: Connection;
  readonly startedAt = Date.now();
  private readonly lease: Lease;
  private readonly unsubscribe: Unsubscribe;
  private cached?: ToolListing;
  private seen?: ToolListing;
  private reported?: Error;
  private readonly saving = new Mutex();

  constructor(
    private readonly chat: Needs,
    private readonly name: string,
    plan: Extract<LaunchPlan, { kind: "run" }>,
    onChange: () => void,
  ) {
    const { home, fetch, secrets } = chat.frontEnd;
    this.key = plan.key;
    this.lease = leaseConnection(plan.key, plan.spec, { env: plan.env, fetch, secrets });
    this.connection = this.lease.connection;
    this.cached = this.connection.listing ?? readCachedListing(home, plan.key);
    this.report();
    this.unsubscribe = this.connection.onChange(() => {
      this.report();
      onChange();
    });
  }

  get listing(): ToolListing | undefined {
    return this.connection.listing ?? this.cached;
  }

  async release(): Promise<void> {
    this.unsubscribe();
    await Promise.all([this.lease.release(), this.saving.waitForUnlock()]);
  }

  private report(): void {
    const { chat, name } = this;
    const { status, failure, listing } = this.connection;
    if (listing && listing !== this.seen) {
      const skipped = listing.skipped.filter((line) => !this.seen?.skipped.includes(line)).slice(0, SKIPPED_SHOWN);
      if (skipped.length > 0) chat.view.notice("mcp-tools-left-out", t("MCP server {0}: {1}", name, skipped.join(" ")));
      if (chat.identity.file) void this.saving.runExclusive(() => cacheListing(chat.frontEnd.home, this.key, listing));
      this.seen = listing;
    }
    if (status !== "failed" || !failure || failure === this.reported) return;
    [this.reported, this.cached] = [failure, undefined];
    if (failure instanceof LoginNeeded) {
      chat.view.notice("mcp-login-needed", t("MCP server {0}: {1}", name, failure.message), [
        commandAction(t("Sign in"), "mcp", `login ${name}`),
      ]);
    } else {
      chat.view.notice("mcp-failed", chat.redact(t("The MCP server {0} failed. {1}", name, failure.message)), [
        commandAction(t("Logs"), "mcp", `logs ${name}`),
        commandAction(t("Restart"), "mcp", `restart ${name}`),
      ]);
    }
  }
}

export interface Lease {
  connection: Connection;
  /** The last one to let go ends the server. */
  release(): Promise<void>;
}

const shared = new Map<string, { connection: Connection; holders: number }>();
let closed: Promise<unknown> = Promise.resolve();

/** The one connection that all chats of this process have to a server. It starts once those that are ending have ended. */
function leaseConnection(key: string, spec: ServerSpec, surroundings: Surroundings): Lease {
  let entry = shared.get(key);
  if (!entry) {
    entry = { connection: new Connection(spec, surroundings, closed), holders: 0 };
    shared.set(key, entry);
    entry.connection.connect().catch(() => {});
  }
  const held = entry;
  held.holders++;
  return {
    connection: held.connection,
    async release() {
      if (--held.holders > 0) return;
      shared.delete(key);
      const closing = held.connection.close();
      closed = Promise.all([closed, closing]).then(() => {});
      await closing;
    },
  };
}
