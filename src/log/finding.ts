// What checks have found, as it is stored. The panel reads these types too, so this file imports nothing.

export interface CheckResult {
  /** With its folder before it, where that is not the project's. */
  command: string;
  /** `unknown`: it could not run or finish, or its result says nothing of the change. */
  outcome: "passed" | "failed" | "unknown";
  /** Its own count, such as "12 passed". */
  summary?: string;
  /** The blob that holds what it printed. */
  output?: string;
  /** Where it had the user's private files, and fails without them too: the blob that holds what it printed then. */
  outputForModel?: string;
}

/** Why a change is not tested. */
export interface Reason {
  code:
    | "no-checks"
    | "not-run"
    | "untrusted"
    | "apply-first"
    | "needs-approval"
    | "conflict"
    | "unsaved"
    | "stopped"
    | "too-long"
    | "not-installed"
    | "no-tests"
    | "install-failed"
    | "walled"
    | "wrong-code"
    | "unseen"
    | "cut-short"
    | "flaky"
    | "rests-on"
    | "weakened"
    | "maybe-weakened"
    | "files-changed"
    | "other";
  /** The files, the command or the cause, as they are shown. */
  about?: string;
}

/** A way in which the change makes the checks easier to pass. */
export interface Weakening {
  kind: "removes" | "skips" | "redefines";
  path: string;
}

/** What the project's checks say of one tree. */
export interface Finding {
  kind: "proven" | "passed" | "failed" | "untested";
  reason?: Reason;
  /** How they went without the change, where that is known. */
  without?: "passed" | "failed";
  /** The tests that were rewritten to ask for the new behaviour, as they are shown. The former ones fail. */
  reexpects?: string;
  checks: CheckResult[];
  weakenings: Weakening[];
}
