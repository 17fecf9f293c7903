import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { ChatState } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { Icon } from "../controls/icon";
import { Link } from "../controls/link";
import { TextBox } from "../controls/text-box";
import { dispatch } from "../host";
import { Button } from "../toolkit";

const KEYS_PAGE = "https://platform.deepseek.com/api_keys";

export function KeyForm({ status }: { status: ChatState["key"] }): VNode {
  const [key, setKey] = useState("");
  const checking = status.status === "checking";
  const { gateway } = status;
  const title = gateway ? t("Connect to {0}", gateway) : t("Connect to DeepSeek");
  const save = (): void => {
    if (!checking && key.trim()) dispatch({ kind: "setKey", key: key.trim() });
  };
  return (
    <section class="box question" aria-label={title}>
      <div class="question-title">
        <Icon name="key" />
        <h2>{title}</h2>
      </div>
      <p class="muted">
        {t("Paste your API key. It is checked, then kept in VS Code's secret storage.")}{" "}
        {gateway ? (
          t("Enter the gateway's own key, not DeepSeek's. If it needs none, enter any word.")
        ) : (
          <Link target={{ kind: "url", url: KEYS_PAGE }}>{t("Get a key")}</Link>
        )}
      </p>
      <TextBox
        label={gateway ? t("Your API key for {0}", gateway) : t("DeepSeek API key")}
        placeholder="sk-…"
        type="password"
        value={key}
        onInput={setKey}
        onSubmit={save}
      />
      {status.problem && !checking && (
        <p class="caution" role="alert">
          <Icon name="error" />
          <span>{status.problem}</span>
        </p>
      )}
      <div class="buttons">
        <Button primary onClick={save}>
          {checking ? t("Checking…") : t("Save key")}
        </Button>
      </div>
    </section>
  );
}
