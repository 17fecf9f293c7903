import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";
import { quoteWord } from "../../../../src/features/mcp/client/spec";
import { afterTest, scratchFolder } from "../../../support/scratch";

const entryOf = (name: string) => path.resolve(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);
export const commandLine = (...args: string[]) => [process.execPath, ...args].map(quoteWord).join(" ");
export const realServer = (name: "everything" | "filesystem", ...args: string[]) => commandLine(entryOf(name), ...args);

// The server would listen on every interface, and does not print a port that the system chose.
const ON_LOOPBACK = `import { Server } from "node:net";
const { listen } = Server.prototype;
Server.prototype.listen = function (port) {
  return listen.call(this, Number(port), "127.0.0.1", () => console.log("PORT " + this.address().port));
};`;

/** The real server-everything over HTTP. */
export async function everythingOverHttp(transport: "sse" | "streamableHttp", port = "0") {
  const args = [
    "--import",
    `data:text/javascript,${encodeURIComponent(ON_LOOPBACK)}`,
    entryOf("everything"),
    transport,
  ];
  const child = spawn(process.execPath, args, {
    env: { ...process.env, PORT: port },
    stdio: ["ignore", "pipe", "ignore"],
  });
  const exited = once(child, "exit");
  const kill = () => (child.kill("SIGKILL"), exited);
  afterTest(kill);
  const lines = readline.createInterface({ input: child.stdout });
  const bound = await new Promise<string>((resolve) =>
    lines.on("line", (line) => line.startsWith("PORT ") && resolve(line.slice(5))),
  );
  return { url: `http://127.0.0.1:${bound}/${transport === "sse" ? "sse" : "mcp"}`, port: bound, kill };
}

export const toolsNamed = (...names: string[]) => names.map((name) => ({ name, inputSchema: { type: "object" } }));

/** See scripted-server.mjs for what a script can hold. */
export function scriptedServer(script: Record<string, unknown>) {
  const file = path.join(scratchFolder(), "script.json");
  const change = (values: Record<string, unknown>) => {
    fs.writeFileSync(`${file}.new`, JSON.stringify(Object.assign(script, values)));
    fs.renameSync(`${file}.new`, file);
  };
  change({});
  const entries = () =>
    fs.existsSync(`${file}.log`)
      ? fs
          .readFileSync(`${file}.log`, "utf8")
          .split("\n")
          .slice(0, -1)
          .map((line) => JSON.parse(line))
      : [];
  const args = [path.join(__dirname, "scripted-server.mjs"), file];
  return {
    change,
    line: commandLine(...args),
    entry: { command: process.execPath, args },
    starts: () => entries().filter(({ pid, helper }) => pid && !helper),
    alive: () => entries().filter(({ pid }) => pid && isAlive(pid)).length,
    received: (method: string) => entries().filter((entry) => entry.method === method),
  };
}

function isAlive(pid: number) {
  try {
    process.kill(pid, 0);
    return (
      process.platform === "win32" ||
      !execFileSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" })
        .trim()
        .startsWith("Z")
    );
  } catch {
    return false;
  }
}

/** For what happens in another process. Mocha's time limit ends a wait in vain. */
export async function eventually(holds: () => unknown) {
  while (!holds()) await new Promise((resolve) => setTimeout(resolve, 10).unref());
}

/** The text of the latest card's rows, by label. */
export const rowsOf = (h) =>
  Object.fromEntries(
    h
      .items("card")
      .at(-1)
      .rows.map((row) => [row.label, row.detail]),
  );

/** Waits until no server of the chat is still connecting, and gives what /mcp then shows. */
export async function settled(h) {
  await h.command("mcp");
  await h.until(() => !Object.values<string>(rowsOf(h)).some((detail) => /^(re)?connecting/.test(detail)));
  return rowsOf(h);
}

/** Runs a turn in which the model makes these calls, and gives their results. */
export async function callTools(h, ...calls: [name: string, args?: object][]) {
  h.sim.reply({ calls: calls.map(([name, args = {}]) => ({ name: "use_tool", args: { name, args } })) }, "Done.");
  await h.send("Go");
  return h.results().slice(-calls.length);
}

export const configWith = (config: object) => ({ "config.json": JSON.stringify(config) });
