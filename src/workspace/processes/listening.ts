// The TCP ports on which a process and its descendants listen, as Linux's /proc tells. Elsewhere there are none.
import fs from "node:fs/promises";

export interface Listener {
  /** Where it can be reached from its own network. */
  host: string;
  port: number;
  /** That network is not this process's. */
  isApart: boolean;
}

const LISTENING = "0A";
const textOf = (file: string): Promise<string> => fs.readFile(file, "latin1").catch(() => "");
const linkOf = (file: string): Promise<string> => fs.readlink(file).catch(() => "");
const namesIn = (folder: string): Promise<string[]> => fs.readdir(folder).catch(() => []);

/** One whose parent has ended is known by its process group or, behind the wall, by its UTS namespace. */
async function family(pid: string): Promise<Set<string>> {
  const all = (await namesIn("/proc")).filter((name) => /^\d+$/.test(name));
  const ownUts = await linkOf("/proc/self/ns/uts");
  const processes = await Promise.all(
    all.map(async (id) => {
      const [stat, uts] = await Promise.all([textOf(`/proc/${id}/stat`), linkOf(`/proc/${id}/ns/uts`)]);
      const [, , parent, group] = stat.slice(stat.lastIndexOf(")")).split(" ");
      return { id, parent, group, uts: uts === ownUts ? "" : uts };
    }),
  );
  const found = new Set([pid]);
  for (const known of found) {
    const uts = processes.find(({ id }) => id === known)?.uts;
    for (const it of processes)
      if (it.parent === known || it.group === known || (uts && it.uts === uts)) found.add(it.id);
  }
  return found;
}

/** /proc writes an address in words of four bytes, each backwards. Any address is reached by loopback. */
function hostOf(hex: string): string {
  if (hex.length > 8 && !hex.startsWith("0000000000000000FFFF0000")) return "::1";
  const host = Buffer.from(hex.slice(-8), "hex").reverse().join(".");
  return host === "0.0.0.0" ? "127.0.0.1" : host;
}

/** One for each port, the lowest first. */
export async function listenersOf(pid: number): Promise<Listener[]> {
  const byPort = new Map<number, Listener>();
  const ownNetwork = await linkOf("/proc/self/ns/net");
  for (const member of await family(String(pid))) {
    const folder = `/proc/${member}`;
    const open = await Promise.all((await namesIn(`${folder}/fd`)).map((name) => linkOf(`${folder}/fd/${name}`)));
    if (!open.some((link) => link.startsWith("socket:"))) continue;
    const isApart = (await linkOf(`${folder}/ns/net`)) !== ownNetwork;
    for (const line of `${await textOf(`${folder}/net/tcp6`)}${await textOf(`${folder}/net/tcp`)}`.split("\n")) {
      const [, local = "", , state, , , , , , inode] = line.trim().split(/\s+/);
      if (state !== LISTENING || !open.includes(`socket:[${inode}]`)) continue;
      const [address = "", hexPort = ""] = local.split(":");
      const port = parseInt(hexPort, 16);
      byPort.set(port, { host: hostOf(address), port, isApart });
    }
  }
  return [...byPort.values()].sort((a, b) => a.port - b.port);
}
