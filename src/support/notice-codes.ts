// Every notice has a code, which says what happened and decides its level. Messages that mean the same share one.

// oxfmt-ignore
const CODES = {
  info: [
    "also-served", "auto-off", "auto-on", "back-in-input", "branch-made",
    "delivery-checking", "delivery-passed", "delivery-proven", "check-sent-back", "checks",
    "cleared", "comment", "commit-cancelled", "commit-gone",
    "commit-message-kept", "committed", "compaction-payback", "currency", "edit-unsaved", "effort-changed",
    "errors-gone", "errors-moved", "errors-unchecked", "folder-not-compared", "from-old-release", "git-bash-found",
    "how-to-apply", "ignored-gone", "imported", "jobs-stopped", "key-saved", "mcp-allowed", "mcp-login-needed", "mcp-revoked", "mcp-signed-out",
    "mcp-signing-in", "mcp-starting", "merged", "no-clash", "reworking", "memory-undone", "model-changed", "model-options", "neighbour-edits", "new-release", "no-chats",
    "no-checks", "no-jobs", "no-memories", "no-off-peak-price", "no-reasoning", "no-release-source", "no-task-waiting",
    "notes-given", "nothing-applied", "nothing-changed", "nothing-discarded", "nothing-pending", "nothing-sent",
    "nothing-to-install", "nothing-to-redo", "nothing-to-shorten", "nothing-to-undo", "off-peak-saved", "patch-written",
    "pending-again", "plan-mode", "prefix-refreshed", "redone", "reverted", "not-shown", "sandbox-on", "setup-done", "shell",
    "shortened", "starts-now", "stopped", "summarised", "task-paused", "task-waiting",
    "thinking-changed", "undone", "up-to-date",
  ],
  repair: [
    "arguments-mended", "arguments-nested", "call-cut-off", "call-interrupted", "call-recovered", "damaged-lines",
    "edit-refused", "history-mended", "loop-stopped", "part-dropped", "reply-empty",
  ],
  warning: [
    "applied-unchecked", "branch-switched", "delivery-untested",
    "budget-near", "budget-reached", "budget-unchecked", "budget-unpriced", "call-loop", "cannot-test",
    "changes-dropped", "commits-withheld", "edits-given-up", "errors-introduced", "file-problem", "folder-stays", "field-left-out", "history-dropped",
    "forget-all", "guided-failed", "hard-link-parted", "harvest-failed", "hook-warning", "hooks-off",
    "ignored-left-out", "image-gone", "images-dropped", "import-stale", "install-needed", "key-lost", "last-chat-lost",
    "left-out-of-proposal", "lockfile-behind", "mcp-failed", "mcp-not-listed", "mcp-tools-left-out", "not-signed", "other-half",
    "no-price", "no-web-search", "not-attached", "not-auto-applied", "not-on-branch", "not-remembered", "not-stored",
    "not-summarised", "not-tracked", "not-undoable", "output-limit", "patch-without-commits", "reached-project", "runs-unseen",
    "sandbox-failed", "sandbox-off", "selection-stale", "setting-overrides", "step-limit", "summary-from-excerpts",
    "thought-loop", "transcript-failed", "turn-unfinished", "typing-dropped", "unsent-unreadable", "usage-not-saved",
    "write-interrupted",
  ],
  error: [
    "api-balance", "api-busy", "api-certificate", "api-cut", "api-key", "api-model", "api-moderation", "api-network",
    "api-overflow", "api-proxy", "api-request", "api-stalled", "blocked", "busy", "busy-elsewhere", "changed-meanwhile",
    "changed-since-shown", "chat-deleted", "clash", "copy-damaged", "disk-full", "failed", "git-hook-refused",
    "git-moved", "git-not-ready", "hook-blocked", "image-too-large", "input-late", "left-pending", "mcp-login-page",
    "mcp-login-refused", "memory-changed", "message-too-long", "name-a-server", "name-taken", "needs-folder",
    "newer-format", "no-answer", "no-balance", "no-branch", "no-findings", "no-git-identity", "no-key", "no-plan", "no-repository",
    "no-sandbox", "no-server", "no-summary", "no-usable-reply", "no-vision", "not-a-release", "not-allowable", "not-found",
    "not-pending", "not-restored", "not-sent", "not-taken-back", "nothing-kept", "nothing-to-commit", "nothing-to-read",
    "other-branch",
    "other-edits-pending", "pending-elsewhere", "read-only", "shell-not-found", "stale-edit", "unknown-command",
    "unsaved-typing", "untrusted", "usage", "work-dropped",
  ],
} as const;

export type NoticeLevel = keyof typeof CODES;
export type NoticeCode = (typeof CODES)[NoticeLevel][number];

export function levelOf(code: NoticeCode): NoticeLevel {
  return (["info", "repair", "warning"] as const).find((level) => CODES[level].some((one) => one === code)) ?? "error";
}
