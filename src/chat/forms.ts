import type { FeatureIntent } from "../protocol/intents";
import type { Form, FormField, FormValues } from "../protocol/items";
import { explain } from "../support/errors";
import { t } from "../support/l10n";
import type { Services } from "./feature";

type Needs = Services<"view" | "redact" | "workspace">;

/** Shows one form of its name, at the end of the chat. */
export function showForm({ view }: Needs, title: string, form: Form): void {
  const id = `form-${form.name}`;
  view.list.remove(id);
  view.show({ kind: "card", title, form }, id);
}

/** This project comes first. A chat without one has nothing to choose. */
export function scopeFields({ workspace }: Needs): FormField[] {
  const options = [
    { value: "project", label: t("This project only") },
    { value: "global", label: t("All projects") },
  ];
  return workspace ? [{ id: "scope", label: t("Use it in"), type: "radio", options }] : [];
}

/** Hands the values to `take` once, if the form has this name. What that throws is shown in the form, which stays. */
export async function takeForm(
  { view, redact }: Needs,
  name: Form["name"],
  { item: id, values }: Extract<FeatureIntent, { kind: "submitForm" }>,
  take: (values: FormValues) => Promise<void>,
): Promise<void> {
  const card = view.list.get(id);
  if (card?.kind !== "card" || card.form?.name !== name || card.form.sending) return;
  const form = { ...card.form, problem: undefined };
  view.show({ ...card, form: { ...form, sending: true } }, id);
  try {
    if (values) await take(values);
    view.list.remove(id);
  } catch (error) {
    view.show({ ...card, form: { ...form, problem: redact(explain(error)) } }, id);
  }
}
