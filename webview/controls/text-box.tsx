import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { consume, isComposing } from "./keys";

export const SUBMIT_KEYS = navigator.userAgent.includes("Macintosh") ? "⌘Enter" : "Ctrl+Enter";

interface TextBoxProps {
  label: string;
  value: string;
  placeholder?: string;
  /** In a document, Enter breaks the line and `SUBMIT_KEYS` submit, as in Source Control. */
  type?: "text" | "multiline" | "document" | "password" | "search";
  /** Only for a box that the user has just asked for. */
  takesFocus?: boolean;
  onInput(value: string): void;
  onSubmit(): void;
}

/** Enter submits and Shift+Enter breaks the line, but not during an IME composition. */
export function TextBox(props: TextBoxProps): VNode {
  const { label, value, placeholder, type = "text", takesFocus, onInput, onSubmit } = props;
  const box = useRef<HTMLInputElement & HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    if (!takesFocus) return;
    box.current?.focus();
    box.current?.setSelectionRange(value.length, value.length);
  }, []);

  const onKeyDown = (event: KeyboardEvent): void => {
    const submits = type === "document" ? event.ctrlKey || event.metaKey : !event.shiftKey;
    if (event.key !== "Enter" || !submits || isComposing(event)) return;
    consume(event);
    // A held Enter must not go on to answer the question that it brought up.
    if (!event.repeat) onSubmit();
  };
  const shared = {
    ref: box,
    class: type === "document" ? "text-box document" : "text-box",
    "aria-label": label,
    value,
    placeholder,
    onKeyDown,
    onInput: () => onInput(box.current?.value ?? ""),
  };
  if (type === "multiline" || type === "document") return <textarea {...shared} rows={value.split("\n", 10).length} />;
  return <input {...shared} type={type as "text"} autocomplete="off" spellcheck={false} />;
}
