// A button often goes once it has acted, and the browser then drops the focus. It is caught here, for the whole panel.

const PLACES = ".inbox, .review, .edit-card";
/** Opening a row or folding a box decides nothing, so an Enter too many does no harm there. */
const ROWS = ".open-chat, .file";
const HEADS = ".inbox-search input, .disclosure";

const rowsOf = (place: Element | null): HTMLElement[] => [...(place?.querySelectorAll<HTMLElement>(ROWS) ?? [])];

let last: { element: Element; place: Element | null; row: number } | undefined;

function remember({ target }: FocusEvent): void {
  const element = target as Element;
  const place = element.closest(PLACES);
  const own = element.closest("li, .file-row")?.querySelector<HTMLElement>(ROWS);
  last = { element, place, row: own ? rowsOf(place).indexOf(own) : -1 };
}

/** To the row that now stands where it was, or the head of its box, or else the input. */
function restore(): void {
  if (document.activeElement !== document.body || !document.hasFocus()) return;
  const place = last?.place?.isConnected ? last.place : null;
  const rows = rowsOf(place);
  const row = rows[Math.min(last?.row ?? -1, rows.length - 1)];
  (row ?? place?.querySelector<HTMLElement>(HEADS) ?? document.getElementById("message"))?.focus();
}

export function keepFocus(): void {
  document.addEventListener("focusin", remember);
  window.addEventListener("focus", () => {
    last = undefined;
    restore();
  });
  // Only for an element that has gone: a user who clicks on plain text may be selecting it.
  const observer = new MutationObserver(() => last?.element.isConnected === false && restore());
  observer.observe(document.body, { subtree: true, childList: true });
}
