/** The prefix of every command, setting and view id. */
export const SECTION = "reasonixPair";
export const SIDEBAR_VIEW = "reasonixPair.chat";
/** Never shown. It bears the count on the activity bar, which a webview can do only once it has been opened. */
export const COUNT_VIEW = "reasonixPair.count";
export const TAB_VIEW = "reasonixPair.chatTab";
export const WALKTHROUGH = "reasonixPair.getStarted";

// Context keys, for the manifest's `when` clauses.
export const CHAT_WAITING = "reasonixPair.chatWaiting";
export const HAS_KEY = "reasonixPair.hasKey";
export const EDIT_PROPOSED = "reasonixPair.editProposed";

/** `apply-plan` is `reasonixPair.applyPlan`. */
export function slashCommandId(name: string): string {
  return `${SECTION}.${name.replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase())}`;
}
