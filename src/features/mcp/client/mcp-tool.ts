import { explain } from "../../../support/errors";
import type { JsonObject } from "../../../support/json";
import { stringifyExact } from "../../../support/long-numbers";
import { plainLine } from "../../../support/terminal-text";
import { isObject } from "../../../support/user-files";
import type { Tool, ToolArgs, ToolContext, ToolOutput } from "../../../tools/tool";
import { NotConnected, type Connection } from "./connection";
import { callOutput } from "./content";
import type { ToolInfo } from "./listing";
import { LoginNeeded } from "./oauth";
import type { RequestOptions } from "./session";

const CALL_TIMEOUT_MS = 5 * 60_000;

/** A server's tool as one of ours. It counts as writing, whatever the server claims. */
export function mcpTool(name: string, info: ToolInfo, connection: Connection): Tool {
  return {
    name,
    description: info.description,
    parameters: info.parameters,
    listing: "none",
    external: true,
    keepsLongNumbers: true,
    access: () => "write",
    subject: (args) => (Object.keys(args).length > 0 ? plainLine(stringifyExact(args), 120) : ""),
    run: (args, context) => call(connection, info, args, context),
  };
}

async function call(connection: Connection, info: ToolInfo, args: ToolArgs, context: ToolContext): Promise<ToolOutput> {
  const params = { name: info.name, arguments: args };
  const options: RequestOptions = {
    signal: context.signal,
    timeoutMs: connection.spec.callTimeoutMs ?? CALL_TIMEOUT_MS,
    onProgress: (progress) => context.report({ ...progress, message: plainLine(progress.message, 200) || undefined }),
  };
  try {
    return callOutput(
      await (info.needsTask ? runTask(connection, params, options) : connection.request("tools/call", params, options)),
    );
  } catch (error) {
    context.signal.throwIfAborted();
    if (error instanceof NotConnected || error instanceof LoginNeeded)
      throw new Error(`Not run: the MCP server is unavailable. ${error.message}`, { cause: error });
    const answered = isObject(error) && error.name === "McpError" && connection.status === "connected";
    if (answered) throw error;
    throw new Error(`Outcome unknown, not retried: the call may have had its effect. ${explain(error)}`, {
      cause: error,
    });
  }
}

/** `tasks/result` answers only when the task has ended, so there is nothing to poll. */
async function runTask(connection: Connection, params: JsonObject, options: RequestOptions): Promise<JsonObject> {
  const created = await connection.request("tools/call", { ...params, task: {} }, options);
  if (!isObject(created.task)) return created;
  const { taskId } = created.task;
  try {
    return await connection.request("tasks/result", { taskId }, options);
  } catch (error) {
    if (connection.status === "connected") connection.request("tasks/cancel", { taskId }).catch(() => {});
    throw error;
  }
}
