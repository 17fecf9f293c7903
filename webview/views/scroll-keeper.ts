import { signal } from "@preact/signals";
import type { ScrollPosition } from "../store";

/** Scrolling down to this near the end follows the stream again. */
const END_MARGIN = 32;
const LOAD_MARGIN = 300;

interface ScrollListener {
  onPlace(place: ScrollPosition): void;
  onNearTop(): void;
}

/** Keeps the view at the end as it grows, but never for someone who scrolled up, unfolded a row, selects or edits. */
export class ScrollKeeper {
  readonly following = signal(true);
  private view: HTMLElement | undefined;
  private place: ScrollPosition = { offset: 0 };
  private lastTop = 0;
  private pressed = false;

  constructor(private readonly listener: ScrollListener) {}

  /** Returns the way to let go of it. */
  attach(view: HTMLElement): () => void {
    this.view = view;
    const listening = new AbortController();
    const options = { signal: listening.signal, passive: true };
    view.addEventListener("scroll", () => this.onScroll(view), options);
    view.addEventListener(
      "wheel",
      (event) => event.deltaY < 0 && view.scrollTop > 0 && this.settle(view, false),
      options,
    );
    view.addEventListener("pointerdown", (event) => (this.pressed = event.button === 0), options);
    for (const type of ["pointerup", "pointercancel", "blur"]) {
      window.addEventListener(type, () => (this.pressed = false), options);
    }
    view.addEventListener(
      "click",
      ({ target }) => target instanceof Element && target.closest("[aria-expanded=false]") && this.settle(view, false),
      { ...options, capture: true },
    );
    view.addEventListener(
      "focusin",
      ({ target }) => target instanceof HTMLTextAreaElement && this.settle(view, false),
      options,
    );
    const sizes = new ResizeObserver(() => this.onResize(view));
    for (const element of [view, ...view.children]) sizes.observe(element);
    return () => {
      listening.abort();
      sizes.disconnect();
    };
  }

  goTo(place: ScrollPosition): void {
    const { view } = this;
    if (!view) return;
    const anchor = place.anchor === undefined ? null : view.querySelector(`[data-id="${CSS.escape(place.anchor)}"]`);
    view.scrollTop = anchor ? view.scrollTop + topIn(view, anchor) + place.offset : view.scrollHeight;
    this.settle(view, gapBelow(view) <= 1);
  }

  /** Call after items were added above. */
  keepPlace(): void {
    this.goTo(this.place);
  }

  private onScroll(view: HTMLElement): void {
    const moved = view.scrollTop - this.lastTop;
    const gap = gapBelow(view);
    if (moved < 0 && gap > 1) this.settle(view, false);
    else this.settle(view, this.following.peek() || (moved > 0 && gap < END_MARGIN));
    if (moved < 0 && view.scrollTop < LOAD_MARGIN) this.listener.onNearTop();
  }

  private onResize(view: HTMLElement): void {
    if (view.clientHeight === 0) return;
    if (gapBelow(view) <= 1) return this.settle(view, true);
    if (!this.following.peek()) return;
    if (hasSelection(view)) return this.settle(view, false);
    // A press may be the start of a selection, or only a click: wait and see.
    if (this.pressed) return;
    view.scrollTop = view.scrollHeight;
    this.settle(view, true);
  }

  private settle(view: HTMLElement, following: boolean): void {
    this.lastTop = view.scrollTop;
    this.following.value = following;
    this.place = following ? { offset: 0 } : currentPlace(view);
    this.listener.onPlace(this.place);
  }
}

function topIn(view: Element, element: Element): number {
  return element.getBoundingClientRect().top - view.getBoundingClientRect().top;
}

function firstInSight(view: Element, parent: Element | null | undefined): HTMLElement | undefined {
  const { top } = view.getBoundingClientRect();
  return ([...(parent?.children ?? [])] as HTMLElement[]).find((child) => child.getBoundingClientRect().bottom > top);
}

function currentPlace(view: HTMLElement): ScrollPosition {
  const item = firstInSight(view, firstInSight(view, view.querySelector(".items")));
  return item ? { anchor: item.dataset.id, offset: Math.round(-topIn(view, item)) } : { offset: 0 };
}

function gapBelow(view: HTMLElement): number {
  return view.scrollHeight - view.clientHeight - view.scrollTop;
}

function hasSelection(view: HTMLElement): boolean {
  const selection = document.getSelection();
  return selection !== null && !selection.isCollapsed && view.contains(selection.anchorNode);
}
