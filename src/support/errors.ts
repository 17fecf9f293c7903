import { t } from "./l10n";
import type { NoticeCode } from "./notice-codes";

/** An error that code, or a test, tells from others. Its message is for the user, and its code goes on to the notice. */
export class Failure extends Error {
  constructor(
    readonly code: NoticeCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export const needsFolder = (): Failure =>
  new Failure("needs-folder", t("This needs a folder. Open one, and start a new chat."));

export const newerFormat = (file: string): Failure =>
  new Failure("newer-format", t("{0} was written by a newer Reasonix Pair. Update to open it; it is unchanged.", file));

/** The code of the notice that shows this error. One that only rewords its cause has the code of that. */
export function codeOf(error: unknown): NoticeCode {
  if (error instanceof Failure) return error.code;
  if (isDiskFull(error)) return "disk-full";
  return error instanceof Error && error.cause ? codeOf(error.cause) : "failed";
}

const isDiskFull = (error: unknown): boolean => ["ENOSPC", "EDQUOT", "EFBIG"].includes(errorCode(error) ?? "");

export function errorCode(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === "string" ? code : undefined;
}

/** Nothing stands at the path, or a file stands where one of its folders would. */
export function isMissing(error: unknown): boolean {
  return errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR";
}

/** For `explain`: a failed write knows only a descriptor or a temporary name. */
export function withPath(error: unknown, file: string): unknown {
  return error instanceof Error ? Object.assign(error, { path: file }) : error;
}

/** The error at the end of a chain of causes: "fetch failed" names nothing. */
export function innermost(error: unknown, depth = 0): unknown {
  const inner: unknown = error instanceof AggregateError ? error.errors[0] : error instanceof Error && error.cause;
  return inner instanceof Error && depth < 8 ? innermost(inner, depth + 1) : error;
}

/** An error as one line. The usual failures of a disk get their cause and the way out. */
export function explain(error: unknown): string {
  const file = (error as { path?: string } | null | undefined)?.path ?? t("the file");
  if (isDiskFull(error))
    return t("The disk is full, so {0} could not be written. Free some space and try again.", file);
  switch (errorCode(error)) {
    case "EROFS":
      return t("{0} is on a read-only disk. Make it writable and try again.", file);
    case "EACCES":
    case "EPERM":
      return t("Permission was denied for {0}. Check its owner and mode, and try again.", file);
    case "ERR_UNC_HOST_NOT_ALLOWED":
      return t(
        "{0}. Add that server to VS Code's setting security.allowedUNCHosts, and restart VS Code.",
        (error as Error).message,
      );
    default:
      return error instanceof Error ? error.message : String(error);
  }
}
