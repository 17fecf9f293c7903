import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { t } from "../../src/support/l10n";
import { post } from "../host";
import { rowImages } from "../store";

/** An image is heavy, so it comes apart from its item. A click shows it at its full size. */
export function StoredImage({ name, label }: { name: string; label: string }): VNode {
  const [isWhole, setWhole] = useState(false);
  useEffect(() => (rowImages.peek()[name] ? undefined : post({ kind: "rowImage", name })), [name]);
  const url = rowImages.value[name];
  return (
    <button
      type="button"
      class="row-image"
      aria-pressed={isWhole}
      title={t("Full size")}
      onClick={() => setWhole(!isWhole)}
    >
      {url && <img src={url} alt={label} />}
    </button>
  );
}
