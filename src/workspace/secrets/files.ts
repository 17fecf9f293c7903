import fs from "node:fs/promises";
import path from "node:path";
import { mayBeWrittenSince, sameStamp, stampOf, statOf, type Stamp } from "../stamp";

export const ENV_FILE = /^\.env(rc)?$|^\.env[._-]|\.env$|^\.dev\.vars($|\.)/;
const SECRET_SETTINGS =
  /^(terraform|secrets?|.*\.auto)\.tfvars(\.json)?$|^\.?secrets\.(toml|ya?ml|json)$|(^credentials|^client_secret.*|service[_-]?account([_-]?key)?|-adminsdk-.*)\.json$/;
export const TEMPLATE = /[._-](example|sample|template|dist|defaults|schema)(\.env)?$|^(example|sample|template)\.env$/;
export const PRIVATE_KEY = /^id_(rsa|dsa|ecdsa|ed25519)[\w-]*$|\.(pem|key|p8|p12|pfx|ppk|jks|keystore)$/;
const CREDENTIALS = new Set([".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials"]);
/** Also that of a bare repository, a submodule and a linked worktree. */
const GIT_CONFIG = /\.git\/((modules|worktrees)\/.+\/)?config(\.worktree)?$/;
const CREDENTIALS_IN_FOLDER = new Set([
  ".aws/credentials",
  ".docker/config.json",
  "git/credentials",
  ".reasonix/config.json",
]);

/** Whether a path, by its name alone, holds keys or passwords. Either separator and any case will do. */
export function isSecretPath(file: string): boolean {
  const segments = file.toLowerCase().split(/[\\/]/);
  const name = segments.at(-1) ?? "";
  const folder = segments.at(-2);
  if (ENV_FILE.test(name)) return !TEMPLATE.test(name);
  if (folder === ".ssh") return !/\.pub$|^(config|known_hosts|authorized_keys)$/.test(name);
  if (name.startsWith("config") && GIT_CONFIG.test(segments.join("/"))) return true;
  return (
    PRIVATE_KEY.test(name) ||
    SECRET_SETTINGS.test(name) ||
    CREDENTIALS.has(name) ||
    CREDENTIALS_IN_FOLDER.has(`${folder}/${name}`)
  );
}

const MAX_SCANNED_FOLDERS = 20_000;
/** The folders nearest the roots are read before every command, and the rest once a minute. */
const NEAR_FOLDERS = 200;
const DEEP_SCAN_LASTS_MS = 60_000;
const BATCH = 32;
const NOT_THE_USERS = new Set([".git", "node_modules", "site-packages", "__pycache__", ".cache"]);

interface SecretScan {
  files: string[];
  /** Each `.git`, folder or file. */
  repositories: string[];
  complete: boolean;
}

interface FolderListing {
  secrets: string[];
  folders: string[];
  repository?: string;
}

async function list(folder: string): Promise<FolderListing> {
  const listing: FolderListing = { secrets: [], folders: [] };
  for (const entry of await fs.readdir(folder, { withFileTypes: true }).catch(() => [])) {
    const file = `${folder}${path.sep}${entry.name}`;
    if (entry.name === ".git") listing.repository = file;
    if (!entry.isDirectory()) {
      if (isSecretPath(file)) listing.secrets.push(file);
    } else if (!NOT_THE_USERS.has(entry.name)) listing.folders.push(file);
  }
  return listing;
}

const listed = new Map<string, { stamp: Stamp; listing: FolderListing }>();

/** A folder's times change with its entries, except on some of Windows' drives. */
async function listIfChanged(folder: string): Promise<FolderListing> {
  const stats = process.platform === "win32" ? undefined : statOf(folder);
  if (!stats || mayBeWrittenSince(stats, Date.now())) return list(folder);
  const known = listed.get(folder);
  if (known && sameStamp(known.stamp, stats)) return known.listing;
  const listing = await list(folder);
  if (listed.size >= MAX_SCANNED_FOLDERS) listed.clear();
  listed.set(folder, { stamp: stampOf(stats), listing });
  return listing;
}

async function scan(roots: readonly string[], limit: number): Promise<SecretScan> {
  const folders = [...roots];
  const files: string[] = [];
  const repositories: string[] = [];
  const read = async (folder: string): Promise<void> => {
    const listing = await (limit === NEAR_FOLDERS ? listIfChanged(folder) : list(folder));
    for (const file of listing.secrets) files.push(file);
    for (const subfolder of listing.folders) folders.push(subfolder);
    if (listing.repository) repositories.push(listing.repository);
  };
  let next = 0;
  while (next < Math.min(folders.length, limit)) {
    const batch = folders.slice(next, next + BATCH);
    next += batch.length;
    await Promise.all(batch.map(read));
  }
  return { files, repositories, complete: next === folders.length };
}

/** Finds a workspace's .env files and private keys, ignored by git or not. */
export class SecretFiles {
  /** As the latest `list` found it: that, and the `.git` of each repository and submodule near the roots. */
  latest = { files: [] as string[], repositories: [] as string[] };
  private deep?: { at: number; files: Promise<string[]> };
  private lastDeep: string[] = [];

  constructor(private readonly roots: readonly string[]) {}

  /** Without `waits`, the deep folders are as the last finished search found them. */
  async list(waits: boolean = true): Promise<string[]> {
    const near = await scan(this.roots, NEAR_FOLDERS);
    this.latest = {
      files: near.complete ? near.files : await this.withDeep(near.files, waits),
      repositories: near.repositories,
    };
    return this.latest.files;
  }

  private async withDeep(near: readonly string[], waits: boolean): Promise<string[]> {
    if (!this.deep || Date.now() - this.deep.at > DEEP_SCAN_LASTS_MS) {
      this.deep = {
        at: Date.now(),
        files: scan(this.roots, MAX_SCANNED_FOLDERS).then(({ files }) => (this.lastDeep = files)),
      };
    }
    return [...new Set([...near, ...(waits ? await this.deep.files : this.lastDeep)])];
  }
}
