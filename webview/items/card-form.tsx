import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Form, FormField, FormValues } from "../../src/protocol/items";
import { t } from "../../src/support/l10n";
import { Icon } from "../controls/icon";
import { onEscape } from "../controls/keys";
import { SUBMIT_KEYS, TextBox } from "../controls/text-box";
import { dispatch } from "../host";
import { Button } from "../toolkit";

export function CardForm({ item, form }: { item: string; form: Form }): VNode {
  // Not in a box of the chat, which would store a token that was typed here.
  const [values, setValues] = useState<FormValues>(() =>
    Object.fromEntries(
      form.fields.map((field) => [field.id, "options" in field ? (field.options[0]?.value ?? "") : ""]),
    ),
  );
  const change = (more: FormValues): void => setValues((now) => ({ ...now, ...more }));
  const send = (given?: FormValues): void => dispatch({ kind: "submitForm", item, values: given });
  const [submit, cancel] = [() => send(values), () => send()];
  const first = form.fields.find((field) => !("options" in field));

  const render = (field: FormField): VNode => {
    const { id, label } = field;
    if (!("options" in field)) {
      return (
        <label class="field" title={field.type === "document" ? `${form.submit}: ${SUBMIT_KEYS}` : undefined}>
          {label}
          <TextBox
            {...field}
            value={values[id] ?? ""}
            takesFocus={field === first}
            onInput={(text) => change({ [id]: text })}
            onSubmit={submit}
          />
          {field.hint && <span class="muted small">{field.hint}</span>}
        </label>
      );
    }
    const choose = (value: string): void =>
      change({ [id]: value, ...field.options.find((option) => option.value === value)?.fills });
    if (field.type === "select") {
      return (
        <label class="field">
          {label}
          <select class="text-box" value={values[id]} onChange={(event) => choose(event.currentTarget.value)}>
            {field.options.map((option) => (
              <option value={option.value}>{option.label}</option>
            ))}
          </select>
        </label>
      );
    }
    return (
      <fieldset class="field">
        <legend>{label}</legend>
        {field.options.map((option) => (
          <label>
            <input
              type="radio"
              name={`${item}-${id}`}
              checked={values[id] === option.value}
              onChange={() => choose(option.value)}
            />
            {option.label}
          </label>
        ))}
      </fieldset>
    );
  };

  return (
    <div class="stack" onKeyDown={onEscape(cancel)}>
      {form.fields.map(render)}
      {form.problem && (
        <p class="caution" role="alert">
          <Icon name="error" />
          <span>{form.problem}</span>
        </p>
      )}
      <div class="buttons">
        <Button primary onClick={submit}>
          {form.submit}
        </Button>
        <Button onClick={cancel}>{t("Cancel")}</Button>
      </div>
    </div>
  );
}
