import { Failure } from "../../support/errors";
import { ownPath } from "../../support/home";
import { t } from "../../support/l10n";
import { writePrivate } from "../../support/storage";
import { isObject, readUserJson } from "../../support/user-files";
import { VERSION } from "../../support/version";

export const PACKAGE_NAME = "reasonix-pair";
const CHECK_FORMAT = 1;
const DAY_MS = 24 * 60 * 60_000;
const TIMEOUT_MS = 5000;
const RELEASE_VERSION = /^\d+\.\d+\.\d+$/;

/**
 * The address of the newest release's manifest. None is built in: while the package is unpublished, anyone could take
 * its name.
 */
export function releaseSource(env: NodeJS.ProcessEnv): string | undefined {
  return env.REASONIX_PAIR_RELEASE_URL?.trim() || undefined;
}

export function updateFromSource(): string {
  return t(
    "This is Reasonix Pair {0}. It has no release source yet, so nothing was checked. To update, run `git pull`, `npm ci` and `npm run package` in its checkout, and install the VSIX.",
    VERSION,
  );
}

function isNewer(version: string): boolean {
  return version.localeCompare(VERSION, "en", { numeric: true }) > 0;
}

export interface Release {
  version: string;
  archive: string;
}

/** The newest release, where that is newer than ours. The manifest has npm's `name`, `version` and `dist.tarball`. */
export async function newerRelease(source: string, request: typeof fetch = fetch): Promise<Release | undefined> {
  const manifest: unknown = await request(source, { signal: AbortSignal.timeout(TIMEOUT_MS) })
    .then((response) => (response.ok ? response.json() : Promise.reject(new Error(`HTTP ${response.status}`))))
    .catch((error: Error) => {
      throw new Error(t("{0} could not be read ({1}). Check your network and try again.", source, error.message));
    });
  const { name, version, dist } = isObject(manifest) ? manifest : {};
  const archive = URL.parse(String(isObject(dist) && dist.tarball));
  if (
    name !== PACKAGE_NAME ||
    archive?.origin !== new URL(source).origin ||
    typeof version !== "string" ||
    !RELEASE_VERSION.test(version)
  ) {
    const text = t("{0} does not describe a release of {1}, so it is ignored.", source, PACKAGE_NAME);
    throw new Failure("not-a-release", text);
  }
  return isNewer(version) ? { version, archive: archive.href } : undefined;
}

/** Checks at most once a day, and says nothing when it cannot. */
export async function checkDaily(home: string, source: string, request?: typeof fetch): Promise<Release | undefined> {
  const file = ownPath(home, "update-check.json");
  const { format = CHECK_FORMAT, checkedAt } = readUserJson(file).value;
  if (format !== CHECK_FORMAT || (typeof checkedAt === "number" && Date.now() - checkedAt < DAY_MS)) return undefined;
  try {
    await writePrivate(file, JSON.stringify({ format: CHECK_FORMAT, checkedAt: Date.now() }));
    return await newerRelease(source, request);
  } catch {
    return undefined;
  }
}
