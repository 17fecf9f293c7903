// Not `withFileLock`, which waits seconds for a dead owner and cannot tell whether a chat is at work.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { errorCode, Failure, withPath } from "../support/errors";
import { t } from "../support/l10n";
import { isAlive } from "../support/processes";
import { ensureFolder, readIfPresent, withFileLock } from "../support/storage";
import { companion } from "./chat-file";

const HEARTBEAT_MS = 10_000;
/** For an owner on another machine, or a process id that was given out again. */
const STALE_MS = 60_000;
/** A lock is empty between its creation and its first write. */
const EMPTY_STALE_MS = 2000;

/** Whether a living process is in the middle of a turn. */
export function isLocked(chatFile: string): boolean {
  return isHeld(companion(chatFile, "lock"));
}

/** The same, or it is running the chat's task, whose checks come after the turn. */
export function isAtWork(chatFile: string): boolean {
  return isLocked(chatFile) || isHeld(companion(chatFile, "running"));
}

/** A dead process's lock counts for nothing, at once. */
export function isHeld(file: string): boolean {
  if (!fs.existsSync(file)) return false;
  const age = Date.now() - (fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0);
  if (age > STALE_MS) return false;
  const [pid, host] = (readIfPresent(file)?.toString() ?? "").split("@");
  if (!host) return age < EMPTY_STALE_MS;
  return host !== os.hostname() || isAlive(Number(pid));
}

/** After the machine has slept, a living owner's lock looks stale until its next heartbeat. This waits for that. */
export async function untilAwake(file: string, onWait: () => void): Promise<void> {
  const [pid, host] = (readIfPresent(file)?.toString() ?? "").split("@");
  if (isHeld(file) || host !== os.hostname() || !isAlive(Number(pid))) return;
  onWait();
  await sleep(1.5 * HEARTBEAT_MS);
}

function claim(file: string): boolean {
  try {
    fs.writeFileSync(file, `${process.pid}@${os.hostname()}`, { flag: "wx", mode: 0o600 });
    return true;
  } catch (error) {
    if (errorCode(error) === "EEXIST") return false;
    if (errorCode(error) === "ENOSPC") fs.rmSync(file, { force: true });
    throw withPath(error, file);
  }
}

/** Resolves to the function that lets the lock go, or to nothing where another holds it. */
export async function tryLock(file: string): Promise<(() => void) | undefined> {
  ensureFolder(path.dirname(file));
  const takeOver = (): boolean => {
    if (isHeld(file)) return false;
    fs.rmSync(file, { force: true });
    return claim(file);
  };
  if (!claim(file) && (isHeld(file) || !(await withFileLock(file, takeOver)))) return undefined;
  const beat = (): void => fs.utimes(file, Date.now() / 1000, Date.now() / 1000, () => {});
  const heartbeat = setInterval(beat, HEARTBEAT_MS).unref();
  // The disk's clock may not be ours, as on a network drive.
  beat();
  return () => {
    clearInterval(heartbeat);
    fs.rmSync(file, { force: true });
  };
}

/** Holds a chat for one turn, and resolves to the function that lets it go. */
export async function lockForTurn(chatFile: string): Promise<() => void> {
  const unlock = await tryLock(companion(chatFile, "lock"));
  if (unlock) return unlock;
  const text = t("This chat is busy in another window or terminal. Wait for that turn to end, or start a /new one.");
  throw new Failure("busy-elsewhere", text);
}
