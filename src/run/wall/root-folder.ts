// bubblewrap's words for a command's root folder: the mounts, with the credentials in them covered.
import fs from "node:fs";
import { whileFilesStay } from "../../workspace/file-memo";
import { isFolder, isWithin, look, namesIn, realPathIfPresent } from "../files";
import type { Ceilings } from "./ceilings";
import type { Mounts } from "./mounts";

export interface Confinement {
  network: boolean;
  ceilings: Ceilings;
  /** What is covered within the mounts. */
  hidden: readonly string[];
  /** What this command may read although it is covered, or not among the mounts. */
  revealed: readonly string[];
  /** Files that are shown with this text. */
  redacted: ReadonlyMap<string, string>;
  /** Folders of the user's that are shown read-only at `originalOf`. */
  originals: readonly string[];
  /** More that is shown read-only. A socket among them can be connected to. */
  binds?: readonly (readonly [source: string, at: string])[];
}

export function originalOf(folder: string): string {
  return `/run/pair/original${folder}`;
}

type Mount = readonly [at: string, ...words: string[]];

const readOnly = (source: string, at: string): Mount => [at, "--ro-bind-try", source, at];

function showPlain(file: string): Mount {
  return look(file)?.isSymbolicLink() ? [file, "--symlink", fs.readlinkSync(file), file] : readOnly(file, file);
}

/** Of /run, where services listen, only the name server's address and the ways to programs are shown. */
const runFolder = whileFilesStay((PATH: string = "", runtime: string = ""): Mount[] => {
  const links = namesIn("/run")
    .map((name) => `/run/${name}`)
    .filter((file) => look(file)?.isSymbolicLink());
  const isOwn = (file = ""): boolean => isWithin("/run", file) && !links.some((link) => isWithin(link, file));
  const resolver = realPathIfPresent("/etc/resolv.conf") ?? "";
  const programs = [...new Set(PATH.split(":"))].filter(isOwn).flatMap((folder): Mount[] => {
    const real = realPathIfPresent(folder);
    return real && real !== folder ? [[folder, "--symlink", real, folder]] : [];
  });
  return [
    ["/run", "--tmpfs", "/run"],
    ...links.map(showPlain),
    ...programs,
    ...(isOwn(resolver) ? [readOnly(resolver, resolver)] : []),
    ...(isOwn(runtime) ? [[runtime, "--dir", runtime] as const] : []),
  ];
});

export function mountWords(mounts: Mounts, env: Record<string, string>, confinement: Confinement): string[] {
  const { hidden, revealed, redacted, originals, binds = [] } = confinement;
  const showAs = (file: string, text: string): Mount => readOnly(mounts.fileWith(text), file);
  const blank = (file: string): Mount => showAs(file, redacted.get(file) ?? "");
  const zones = mounts.layout.zones.map(({ folder }) => folder);
  // What lies in a hidden folder is shown only when it is, or lies in, a zone of its own there.
  const isCovered = (file: string, by: string): boolean =>
    isWithin(by, file) && !zones.some((zone) => zone !== by && isWithin(by, zone) && isWithin(zone, file));
  const masks = hidden.filter((file) => !revealed.includes(file));
  const isOpened = (file: string, by: string): boolean =>
    revealed.some((shown) => isWithin(by, shown) && isWithin(shown, file));
  const outermost = masks.filter(
    (file) => !masks.some((by) => by !== file && isCovered(file, by) && !isOpened(file, by)),
  );
  const folders = outermost.filter(isFolder);
  const isShown = (file: string): boolean => !masks.some((by) => isCovered(file, by));
  const all: Mount[] = [
    ["/proc", "--proc", "/proc"],
    ["/dev", "--dev", "/dev"],
    ["/dev/shm", "--bind", mounts.sharedMemory, "/dev/shm"],
    ...runFolder(env.PATH, env.XDG_RUNTIME_DIR),
    ...originals.map((folder) => readOnly(folder, originalOf(folder))),
    ...mounts.plain.filter(isShown).map(showPlain),
    ...mounts.pieces
      .filter(({ folder }) => isShown(folder))
      .map((it): Mount => [it.folder, it.zone ? "--bind" : "--ro-bind", mounts.source(it), it.folder]),
    ...folders.map((folder): Mount => [folder, "--tmpfs", folder]),
    ...outermost.filter((file) => !folders.includes(file)).map(blank),
    ...[...redacted].filter(([file]) => isShown(file)).map(([file, text]) => showAs(file, text)),
    ...revealed.map((file) => readOnly(mounts.overlaid.get(file) ?? file, file)),
    ...binds.map(([source, at]) => readOnly(source, at)),
  ];
  return [
    ...all.sort(([a], [b]) => a.length - b.length).flatMap(([, ...words]) => words),
    ...[...folders, "/"].flatMap((folder) => ["--remount-ro", folder]),
  ];
}
