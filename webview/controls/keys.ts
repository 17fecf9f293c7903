/** Safari ends a composition before the Enter that confirms it, which then shows only as key code 229. */
export function isComposing(event: KeyboardEvent): boolean {
  return event.isComposing || event.keyCode === 229;
}

export function hasModifier(event: KeyboardEvent): boolean {
  return event.shiftKey || event.ctrlKey || event.altKey || event.metaKey;
}

/** Keeps a key from the browser, from the panel's other handlers and from VS Code. */
export function consume(event: Event): void {
  event.preventDefault();
  event.stopPropagation();
}

/** For a whole form, since an Esc that got past one of its buttons would stop the turn. */
export function onEscape(close: () => void): (event: KeyboardEvent) => void {
  return (event) => {
    if (event.key !== "Escape" || isComposing(event)) return;
    consume(event);
    close();
  };
}

/** Moves the focus among `elements`, round the ends. */
export function moveFocus(elements: readonly HTMLElement[], step: 1 | -1): void {
  const index = elements.findIndex((element) => element === document.activeElement);
  elements.at((index + step) % elements.length)?.focus();
}
