// Files in a copy at another path can hold that path. A filter takes it out of whatever git reads from them, so that
// they are not listed as changed, and no commit holds it. It is given by a variable, and only for the copy's repositories.
import fs from "node:fs";
import path from "node:path";
import { quoted } from "../../../workspace/processes/shells";
import { slashed, textOf } from "../../files";
import type { Relocation } from "./relocation";

/** git's protocol for a filter that lasts: lists of packets, each after its length, and ended by an empty one. */
const FILTER = `const fs = require("fs");
const patiently = (call) => { for (;;) try { return call(); } catch (error) { if (error.code !== "EAGAIN") process.exit(); } };
function read(size) {
  const bytes = Buffer.alloc(size);
  for (let at = 0; at < size; ) at += patiently(() => fs.readSync(0, bytes, at, size - at)) || process.exit();
  return bytes;
}
function list(packets = []) {
  for (let size; (size = parseInt(read(4), 16)); ) packets.push(read(size - 4));
  return packets;
}
function send(...lists) {
  const frame = (packet) => [Buffer.from((packet.length + 4).toString(16).padStart(4, "0")), Buffer.from(packet)];
  const bytes = Buffer.concat(lists.flatMap((packets) => [...packets.flatMap(frame), Buffer.from("0000")]));
  for (let at = 0; at < bytes.length; ) at += patiently(() => fs.writeSync(1, bytes, at));
}
function cleaned(packets) {
  if (packets.length > 256 || packets[0]?.subarray(0, 8000).includes(0)) return packets;
  const restore = (text, [source, flags, by]) => text.replace(new RegExp(source, flags), by);
  const bytes = Buffer.from(RESTORERS.reduce(restore, Buffer.concat(packets).toString("latin1")), "latin1");
  return Array.from({ length: Math.ceil(bytes.length / 65000) }, (_, n) => bytes.subarray(n * 65000, (n + 1) * 65000));
}
list(), send(["git-filter-server\\n", "version=2\\n"]);
list(), send(["capability=clean\\n"]);
for (;;) list(), send(["status=success\\n"], cleaned(list()), []);
`;

/** Writes it into `folder`, and gives the setting for GIT_CONFIG_PARAMETERS. */
export function writeGitFilter(folder: string, { files, restorers }: Relocation, env: NodeJS.ProcessEnv): string {
  const write = (name: string, text: string): string => {
    fs.writeFileSync(`${folder}/${name}`, text);
    return `${folder}/${name}`;
  };
  const patterns = JSON.stringify(restorers.map(([{ source, flags }, by]) => [source, flags, by]));
  const script = write("filter.cjs", `const RESTORERS = ${patterns};\n${FILTER}`);
  const usual = path.join(env.XDG_CONFIG_HOME || path.join(env.HOME ?? "", ".config"), "git", "attributes");
  const attributes = write("attributes", `* filter=pair\n${textOf(usual)}`);
  const program = `ELECTRON_RUN_AS_NODE=1${quoted([slashed(process.execPath), script], "bash")}`;
  const settings = [
    ...["[core]", `attributesFile = ${JSON.stringify(attributes)}`, "longpaths = true"],
    ...['[filter "pair"]', `process = ${JSON.stringify(program)}`, ""],
  ];
  const pattern = files.replace(/[*?[\\]/g, "\\$&");
  return quoted([`includeIf.gitdir/i:${pattern}/.path=${write("gitconfig", settings.join("\n"))}`], "bash").trim();
}
