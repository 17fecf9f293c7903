// Not `withFileLock`, which waits seconds for a dead owner and cannot tell whether a chat is at work.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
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

/** Whether a living process is in the middle of a turn. A dead one's lock counts for nothing, at once. */
export function isLocked(chatFile: string): boolean {
  const file = companion(chatFile, "lock");
  if (!fs.existsSync(file)) return false;
  const age = Date.now() - (fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0);
  if (age > STALE_MS) return false;
  const [pid, host] = (readIfPresent(file)?.toString() ?? "").split("@");
  if (!host) return age < EMPTY_STALE_MS;
  return host !== os.hostname() || isAlive(Number(pid));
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

/** Holds a chat for one turn, and resolves to the function that lets it go. */
export async function lockForTurn(chatFile: string): Promise<() => void> {
  const file = companion(chatFile, "lock");
  ensureFolder(path.dirname(file));
  const takeOver = (): boolean => {
    if (isLocked(chatFile)) return false;
    fs.rmSync(file, { force: true });
    return claim(file);
  };
  if (!claim(file) && (isLocked(chatFile) || !(await withFileLock(file, takeOver)))) {
    const text = t("This chat is busy in another window or terminal. Wait for that turn to end, or start a /new one.");
    throw new Failure("busy-elsewhere", text);
  }
  const heartbeat = setInterval(() => fs.utimes(file, new Date(), new Date(), () => {}), HEARTBEAT_MS).unref();
  return () => {
    clearInterval(heartbeat);
    fs.rmSync(file, { force: true });
  };
}
