import type { Services } from "../../chat/feature";
import type { QuestionOption } from "../../protocol/state";
import { t } from "../../support/l10n";
import { plainLine } from "../../support/terminal-text";
import { isObject } from "../../support/user-files";
import { approve } from "../../workspace/approvals";
import { APPROVAL_KIND, approvalText, visible } from "./launch-plan";
import type { ConfiguredServer } from "./sources";
import { inputSecrets } from "./variables";

type Needs = Services<"frontEnd" | "workspace" | "questions">;

function shownFile(chat: Needs, { file = "" }: ConfiguredServer): string {
  return chat.workspace?.display(file) ?? file;
}

/** Shows a project's server, and stores the approval. Resolves to whether it was given. */
export async function askApproval(chat: Needs, server: ConfiguredServer, signal: AbortSignal): Promise<boolean> {
  const code = approvalText(server);
  const { option } = await chat.questions.ask(
    {
      topic: "trust",
      title: t("Start the project's MCP server {0}?", server.name),
      detail: t("It comes from {0}. You will be asked again if it changes.", shownFile(chat, server)),
      code,
      warning: t("It acts with your rights, and gets the variables that it names."),
      options: [
        { id: "approve", label: t("Approve"), role: "yes" },
        { id: "deny", label: t("Not now"), role: "no" },
      ],
    },
    signal,
  );
  if (option === "approve") await approve(chat.frontEnd.home, server.root ?? "", APPROVAL_KIND, code);
  return option === "approve";
}

function choicesOf(options: unknown): { label: string; value: string }[] {
  return (Array.isArray(options) ? options : []).flatMap((option: unknown) => {
    const { label, value } = isObject(option) ? option : { label: option, value: option };
    return typeof value === "string" ? [{ label: plainLine(label ?? value, 100), value }] : [];
  });
}

/** Asks for one of VS Code's `${input:ID}` values, and keeps it with the secrets. Resolves to whether it was given. */
export async function askInput(
  chat: Needs,
  server: ConfiguredServer,
  id: string,
  signal: AbortSignal,
): Promise<boolean> {
  const input = server.inputs.find((candidate) => candidate.id === id) ?? { password: true };
  const choices = choicesOf(input.options);
  const preset = typeof input.default === "string" ? input.default : undefined;
  const first = Math.max(
    0,
    choices.findIndex(({ value }) => value === preset),
  );
  const accept: QuestionOption[] =
    choices.length > 0
      ? choices.map(({ label, value }, index) => ({
          id: String(index),
          label,
          detail: label === value ? undefined : visible(JSON.stringify(value)),
          role: index === first ? "yes" : undefined,
        }))
      : [{ id: "save", label: t("Save"), role: "yes" }];
  const answer = await chat.questions.ask(
    {
      topic: "confirm",
      title: t("The MCP server {0} needs {1}", server.name, plainLine(id, 60)),
      detail: plainLine(input.description, 300) || undefined,
      input: choices.length > 0 ? undefined : { value: preset, secret: input.password === true },
      options: [...accept, { id: "skip", label: t("Not now"), role: "no" }],
    },
    signal,
  );
  const typed = answer.option === "save" ? (answer.text?.trim() ?? preset) : undefined;
  const value = choices.length > 0 ? choices.find((_, index) => String(index) === answer.option)?.value : typed;
  const [secret = ""] = inputSecrets(chat.frontEnd.home, server, id);
  if (value !== undefined) await chat.frontEnd.secrets.set(secret, value);
  return value !== undefined;
}
