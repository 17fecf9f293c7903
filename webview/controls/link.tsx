import type { ComponentChildren, VNode } from "preact";
import type { Action, Target } from "../../src/protocol/intents";
import { dispatch, openTarget } from "../host";
import { consume } from "./keys";

/** The address stays out of `href`, so only the host, which checks it, can open it. */
export function Link({ target, children }: { target: Target; children: ComponentChildren }): VNode {
  const open = (event: Event): void => {
    consume(event);
    openTarget(target);
  };
  return (
    <a href="#" title={target.kind === "url" ? target.url : target.kind === "file" ? target.path : ""} onClick={open}>
      {children}
    </a>
  );
}

export function ActionLink({ label, intent }: Action): VNode {
  const act = (event: Event): void => {
    consume(event);
    dispatch(intent);
  };
  return (
    <a href="#" class="action-link small" onClick={act}>
      {label}
    </a>
  );
}
