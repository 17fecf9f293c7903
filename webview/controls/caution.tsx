import type { VNode } from "preact";
import { t } from "../../src/support/l10n";
import { Icon } from "./icon";

export function Caution({ text, small }: { text: string; small?: boolean }): VNode {
  return (
    <span class={small ? "caution small" : "caution"}>
      <Icon name="warning" label={t("Warning")} />
      <span class="literal">{text}</span>
    </span>
  );
}
