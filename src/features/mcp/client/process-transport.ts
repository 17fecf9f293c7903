import type { ChildProcess } from "node:child_process";
import fs from "node:fs";
import type { Readable } from "node:stream";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js";
import { errorCode, explain } from "../../../support/errors";
import { t } from "../../../support/l10n";
import { stringifyExact } from "../../../support/long-numbers";
import { hasSurvivors, killTree, killTreeWithHost, OWN_GROUP } from "../../../workspace/processes/process-tree";
import { MAX_MESSAGE_SIZE, messageTooLarge, withExactData } from "./server-fetch";
import type { StdioSpec } from "./spec";

const EXIT_GRACE_MS = 300;

type Sdk = typeof import("./mcp-sdk.vendor");

/**
 * MCP over stdio. The SDK's own transport ends only its direct child, which for `npx` or `uvx` is not the server.
 * This one gives the server a process group, and ends the group.
 */
export class ProcessTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** Why the server is gone, once it is. */
  failure?: string;
  private child?: ChildProcess;
  private ended: Promise<unknown> = Promise.resolve();
  private releaseGuard?: () => void;
  private closing?: Promise<void>;

  constructor(
    private readonly sdk: Sdk,
    private readonly spec: StdioSpec,
    private readonly env: Record<string, string>,
    private readonly log: (line: string) => void,
  ) {}

  async start(): Promise<void> {
    const { command, args, cwd } = this.spec;
    if (cwd && !fs.existsSync(cwd)) throw new Error(t("Its folder {0} does not exist. Correct its cwd.", cwd));
    const child = this.sdk.spawn(command, args, { ...OWN_GROUP, cwd, env: { ...this.env, ...this.spec.env } });
    this.child = child;
    if (child.pid !== undefined) this.releaseGuard = killTreeWithHost(child.pid);
    this.ended = new Promise((resolve) => child.once("close", resolve));
    child.stdin?.on("error", () => {});
    this.readLines(child.stdout, (line) => this.receive(line));
    this.readLines(child.stderr, this.log);
    child.on("exit", (code, signal) => this.fail(t("Its process ended ({0}).", signal ?? `exit ${code}`)));
    child.on("error", (error) => {
      const missing = t("The command {0} was not found. Install it, or give its full path.", command);
      this.fail(errorCode(error) === "ENOENT" ? missing : explain(error));
    });
    await new Promise((resolve, reject) => child.once("spawn", resolve).once("error", reject));
  }

  send(message: JSONRPCMessage): Promise<void> {
    this.child?.stdin?.write(`${stringifyExact(message)}\n`);
    return Promise.resolve();
  }

  close(): Promise<void> {
    return (this.closing ??= this.stop());
  }

  private async stop(): Promise<void> {
    const { child } = this;
    child?.stdin?.end();
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, EXIT_GRACE_MS);
      void this.ended.then(() => resolve(clearTimeout(timer)));
    });
    const running = child?.exitCode === null && child.signalCode === null;
    if (child?.pid !== undefined && (running || hasSurvivors(child.pid))) await killTree(child.pid);
    this.releaseGuard?.();
    for (const stream of [child?.stdin, child?.stdout, child?.stderr]) stream?.destroy();
    this.onclose?.();
  }

  private fail(reason: string): void {
    if (!this.closing) this.failure = reason;
    void this.close();
  }

  /** Many servers print a banner to stdout, so a line that is no message is only logged. */
  private receive(line: string): void {
    let message: JSONRPCMessage;
    try {
      message = this.sdk.JSONRPCMessageSchema.parse(JSON.parse(withExactData(line)));
    } catch {
      return this.log(line);
    }
    this.onmessage?.(message);
  }

  private readLines(stream: Readable | null, onLine: (line: string) => void): void {
    let pending = "";
    stream?.setEncoding("utf8").on("end", () => onLine(pending));
    stream?.on("data", (chunk: string) => {
      const lines = chunk.split("\n");
      lines[0] = pending + lines[0];
      pending = lines.pop() ?? "";
      lines.forEach((line) => onLine(line));
      if (pending.length <= MAX_MESSAGE_SIZE) return;
      pending = "";
      stream.destroy();
      this.fail(messageTooLarge());
    });
  }
}
