import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Action } from "../../src/protocol/intents";
import { dispatch, post } from "../host";
import { Button } from "../toolkit";
import { Icon } from "./icon";

const COPIED_MS = 1_500;

interface IconButtonProps {
  icon: string;
  label: string;
  disabled?: boolean;
  onClick(): void;
}

export function IconButton({ icon, label, disabled, onClick }: IconButtonProps): VNode {
  return (
    <button
      type="button"
      class="quiet icon-only"
      aria-label={label}
      title={label}
      disabled={disabled}
      onClick={onClick}
    >
      <Icon name={icon} />
    </button>
  );
}

export function CopyButton({ label, text }: { label: string; text(): string }): VNode {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    if (!copied) return;
    const timer = setTimeout(() => setCopied(false), COPIED_MS);
    return () => clearTimeout(timer);
  }, [copied]);
  const copy = (): void => {
    post({ kind: "copy", text: text() });
    setCopied(true);
  };
  return <IconButton icon={copied ? "check" : "copy"} label={label} onClick={copy} />;
}

interface DisclosureProps {
  open: boolean;
  /** The arrow comes first, as in a tree. */
  leading?: boolean;
  title?: string;
  onToggle(open: boolean): void;
  children: ComponentChildren;
}

/** The row that folds and unfolds what follows it. */
export function Disclosure({ open, leading, title, onToggle, children }: DisclosureProps): VNode {
  const arrow = <Icon name={open ? "chevron-down" : "chevron-right"} />;
  return (
    <button type="button" class="disclosure" aria-expanded={open} title={title} onClick={() => onToggle(!open)}>
      {leading && arrow}
      {children}
      {!leading && arrow}
    </button>
  );
}

/** `about` tells a screen reader which row's "Remove" this is. */
export function Actions({ actions, about }: { actions: readonly Action[] | undefined; about?: string }): VNode | null {
  if (!actions?.length) return null;
  return (
    <div class="buttons" role="group" aria-label={about}>
      {actions.map(({ label, intent, primary }) => (
        <Button primary={primary} onClick={() => dispatch(intent)}>
          {label}
        </Button>
      ))}
    </div>
  );
}
