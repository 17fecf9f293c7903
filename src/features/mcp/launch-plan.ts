import type { Services } from "../../chat/feature";
import { explain } from "../../support/errors";
import { plainLine } from "../../support/terminal-text";
import { isApproved } from "../../workspace/approvals";
import { childEnvironment } from "../../workspace/processes/environment";
import { digest } from "./client/names";
import type { ServerSpec } from "./client/spec";
import type { ConfiguredServer } from "./sources";
import { inputSecrets, inputsOf, resolveSpec } from "./variables";

type Needs = Services<"frontEnd" | "redact" | "workspace">;

export const APPROVAL_KIND = "mcp";

/** Whether a configured server may run now, and as what. */
export type LaunchPlan =
  | { kind: "run"; key: string; spec: ServerSpec; env: Record<string, string> }
  | { kind: "disabled" | "untrusted" | "unapproved" }
  | { kind: "needsInput"; ids: string[] }
  | { kind: "broken"; reason: string };

/** All that decides what a project's server does, but for the inputs that the user types. A change to it asks again. */
export function approvalText(server: ConfiguredServer): string {
  const { transport, ...spec } = server.spec;
  const shown = { ...spec, envFile: server.envFile };
  return visible(JSON.stringify({ [server.name]: shown }, null, 2));
}

/** JSON with its invisible characters spelled out, so that what is approved is what was seen. */
export function visible(json: string): string {
  return json.replace(/[\u007f-\u009f\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]/g, (character) => {
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });
}

export async function planLaunch(chat: Needs, server: ConfiguredServer): Promise<LaunchPlan> {
  const { frontEnd } = chat;
  if (server.disabled) return { kind: "disabled" };
  if (!frontEnd.isTrusted()) return { kind: "untrusted" };
  const needsApproval = server.origin === "project" && !frontEnd.flags?.trust;
  if (needsApproval && !isApproved(frontEnd.home, server.root ?? "", APPROVAL_KIND, approvalText(server))) {
    return { kind: "unapproved" };
  }
  try {
    const inputs = new Map<string, string>();
    for (const id of inputsOf(server)) {
      const stored = await Promise.all(
        inputSecrets(frontEnd.home, server, id).map((name) => frontEnd.secrets.get(name)),
      );
      const value = stored.find((one) => one !== undefined);
      if (value !== undefined) inputs.set(id, value);
    }
    const ids = inputsOf(server).filter((id) => !inputs.has(id));
    if (ids.length > 0) return { kind: "needsInput", ids };
    const env = childEnvironment(frontEnd.env, (text) => chat.redact(text));
    const spec = resolveSpec(server, { env, inputs, roots: chat.workspace?.roots ?? [] });
    return { kind: "run", key: digest([frontEnd.home, server.name, spec]), spec, env };
  } catch (error) {
    return { kind: "broken", reason: plainLine(explain(error), 400) };
  }
}
