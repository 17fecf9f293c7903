// An MCP server that misbehaves on request. It reads its script from a JSON file, anew for each message.
import { spawn } from "node:child_process";
import fs from "node:fs";
import readline from "node:readline";

const [file] = process.argv.slice(2);
const script = () => JSON.parse(fs.readFileSync(file, "utf8"));
const record = (entry) => fs.appendFileSync(`${file}.log`, `${JSON.stringify(entry)}\n`);
const write = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const text = (value) => ({ content: [{ type: "text", text: value }] });

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

if (script().stubborn) {
  process.on("SIGTERM", () => {});
  setInterval(() => {}, 1000);
  record({
    pid: spawn(process.execPath, ["-e", "setInterval(() => {}, 1000)"], { stdio: "ignore" }).pid,
    helper: true,
  });
}
const earlier = fs.existsSync(`${file}.log`)
  ? fs
      .readFileSync(`${file}.log`, "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
  : [];
record({ pid: process.pid, doubled: earlier.some(({ pid, helper }) => pid && !helper && isAlive(pid)) });
console.log("Starting, says a banner on stdout");
if (script().stderr) console.error(script().stderr);
if (script().exit) process.exit(script().exit);

function page(key, cursor) {
  const { [key]: items = [], pageSize = Infinity, endless } = script();
  const start = Number(cursor ?? 0);
  const more = endless || start + pageSize < items.length;
  return {
    [key]: items.slice(start, start + pageSize),
    nextCursor: more ? String(endless ? start + 1 : start + pageSize) : undefined,
  };
}

function call({ name, arguments: args, _meta }) {
  if (name === "die") process.exit(3);
  if (name === "env") return text(JSON.stringify({ cwd: process.cwd(), argv: process.argv.slice(3), ...process.env }));
  if (name === "flood") return text("x".repeat(33 * 1024 * 1024));
  if (name === "raw") return args.result;
  if (name === "announce") write({ method: "notifications/tools/list_changed" });
  if (name !== "hang") return text(`${name} got ${JSON.stringify(args)}`);
  write({ method: "notifications/progress", params: { progressToken: _meta.progressToken, progress: 1, total: 4 } });
}

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: script().capabilities ?? { tools: { listChanged: true }, resources: {}, prompts: {} },
    serverInfo: { name: "scripted", version: "1" },
  }),
  "tools/list": ({ cursor }) => page("tools", cursor),
  "resources/list": ({ cursor }) => page("resources", cursor),
  "prompts/list": ({ cursor }) => page("prompts", cursor),
  "resources/read": ({ uri }) => ({ contents: [{ uri, text: script().text }] }),
  "prompts/get": () => ({ messages: [{ role: "user", content: { type: "text", text: script().text } }] }),
  "tools/call": call,
};

for await (const line of readline.createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  record({ id, method, params });
  while (script().hold === method) await new Promise((resolve) => setTimeout(resolve, 10));
  if (id === undefined) continue;
  const { error } = script();
  const result = methods[method]?.(params);
  if (error) write({ id, error });
  else if (result) write({ id, result });
  else if (!methods[method]) write({ id, error: { code: -32601, message: "Method not found" } });
}
