import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { focusInput } from "../store";
import { Icon } from "./icon";
import { consume, moveFocus } from "./keys";

const STEPS: Record<string, 1 | -1> = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1 };
const MARGIN = 8;

interface MenuProps {
  label: string;
  /** The button shows an icon, or else says what is chosen. */
  icon?: string;
  summary?: string;
  /** Marks a choice that changes what a message does. */
  tint?: "info" | "warning";
  children: ComponentChildren;
}

/** A button whose menu opens above it. A choice closes the menu, and leads back to the input. */
export function Menu({ label, icon, summary, tint, children }: MenuProps): VNode {
  const [open, setOpen] = useState(false);
  const button = useRef<HTMLButtonElement>(null);
  const menu = useRef<HTMLDivElement>(null);
  const name = summary === undefined ? label : `${label}: ${summary}`;
  useLayoutEffect(() => {
    if (!menu.current || !button.current) return;
    // Fixed, since the dock would clip it.
    const { top, left } = button.current.getBoundingClientRect();
    Object.assign(menu.current.style, {
      bottom: `${innerHeight - top + 4}px`,
      left: `${Math.max(MARGIN, Math.min(left, innerWidth - menu.current.offsetWidth - MARGIN))}px`,
      maxHeight: `${top - MARGIN}px`,
    });
    // A menu of choices starts at the chosen one, and a menu of actions at the first.
    const chosen = summary === undefined ? null : menu.current.querySelector<HTMLElement>("[aria-checked=true]");
    (chosen ?? menu.current.querySelector("button"))?.focus();
  }, [open]);

  const onKeyDown = (event: KeyboardEvent): void => {
    const step = STEPS[event.key];
    if (!step && event.key !== "Escape") return;
    consume(event);
    if (step) return moveFocus([...(menu.current?.querySelectorAll("button") ?? [])], step);
    setOpen(false);
    button.current?.focus();
  };
  const onClick = ({ target }: MouseEvent): void => {
    if (!(target as Element).closest("button")) return;
    setOpen(false);
    focusInput();
  };
  return (
    <div
      class="picker"
      onFocusOut={(event) => event.currentTarget.contains(event.relatedTarget as Node | null) || setOpen(false)}
    >
      <button
        ref={button}
        type="button"
        class={summary === undefined ? "quiet icon-only" : "quiet"}
        data-tint={tint}
        aria-label={name}
        aria-haspopup="menu"
        aria-expanded={open}
        title={name}
        onClick={() => setOpen(!open)}
      >
        {icon && <Icon name={icon} />}
        {summary !== undefined && (
          <>
            <span class="clip">{summary}</span>
            <Icon name="chevron-down" />
          </>
        )}
      </button>
      {open && (
        <div
          ref={menu}
          class="popup menu"
          role="menu"
          aria-label={label}
          tabIndex={-1}
          onKeyDown={onKeyDown}
          onClick={onClick}
        >
          {children}
        </div>
      )}
    </div>
  );
}

interface MenuItemProps {
  label: string;
  detail?: string;
  icon?: string;
  /** With it, the item is a switch, or with `radio` one of several choices. */
  checked?: boolean;
  radio?: boolean;
  onChoose(): void;
}

export function MenuItem({ label, detail, icon, checked, radio, onChoose }: MenuItemProps): VNode {
  const role = checked === undefined ? "menuitem" : radio ? "menuitemradio" : "menuitemcheckbox";
  return (
    <button type="button" class="menu-item" role={role} aria-checked={checked} tabIndex={-1} onClick={onChoose}>
      <Icon name={icon ?? (checked ? "check" : "blank")} />
      <span>
        {label} {detail && <span class="muted small">{detail}</span>}
      </span>
    </button>
  );
}
