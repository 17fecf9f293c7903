import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { UserItem } from "../../src/protocol/items";
import { resendBox, sentImage } from "../../src/protocol/message";
import { t } from "../../src/support/l10n";
import { useBox, type Box } from "../controls/box";
import { IconButton } from "../controls/buttons";
import { Icon } from "../controls/icon";
import { onEscape } from "../controls/keys";
import { StoredImage } from "../controls/stored-image";
import { TextBox } from "../controls/text-box";
import { dispatch } from "../host";
import { imagesLabel } from "../model/format";
import { busy, focusInput, scrollToEnd } from "../store";
import { Button } from "../toolkit";

/** A longer one, such as a pasted log, scrolls within its bubble. */
const LONG_MESSAGE = 600;

type Props = { item: UserItem & { id: string } };

interface ChipProps {
  icon: string;
  label: string;
  onRemove?(): void;
}

function Chip({ icon, label, onRemove }: ChipProps): VNode {
  return (
    <li class="chip" title={label}>
      <Icon name={icon} />
      <span class="clip">{label}</span>
      {onRemove && <IconButton icon="close" label={t("Remove {0}", label)} onClick={onRemove} />}
    </li>
  );
}

function ResendForm({ item, box }: Props & { box: Box }): VNode {
  const { text = "", write: setText } = box;
  const [without, setWithout] = useState<string[]>([]);
  const [withoutImages, setWithoutImages] = useState(false);
  const context = item.context.filter((label) => !without.includes(label));
  const images = withoutImages ? 0 : item.images;
  const form = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => form.current?.scrollIntoView({ block: "nearest" }), []);
  const blocked = busy.value || (text.trim() === "" && images === 0);
  const close = (): void => box.write(undefined);
  const resend = (restoreFiles: boolean): void => {
    if (blocked) return;
    dispatch({ kind: "resend", item: item.id, text, restoreFiles, without, withoutImages });
    box.leave();
    scrollToEnd();
  };
  return (
    <div ref={form} class="stack" onKeyDown={onEscape(close)}>
      <TextBox
        label={t("Edited message")}
        type="multiline"
        value={text}
        takesFocus
        onInput={setText}
        onSubmit={() => resend(false)}
      />
      {(context.length > 0 || images > 0) && (
        <ul class="chips" aria-label={t("Context")}>
          {context.map((label) => (
            <Chip icon="attach" label={label} onRemove={() => setWithout([...without, label])} />
          ))}
          {images > 0 && <Chip icon="file-media" label={imagesLabel(images)} onRemove={() => setWithoutImages(true)} />}
        </ul>
      )}
      <p class="muted small">
        {t("The chat goes on from here. What commands did outside the project, or to ignored files, stays.")}
      </p>
      <div class="buttons">
        <Button primary disabled={blocked} onClick={() => resend(false)}>
          {t("Resend")}
        </Button>
        <Button disabled={blocked} onClick={() => resend(true)}>
          {t("Restore files and resend")}
        </Button>
        <Button onClick={close}>{t("Cancel")}</Button>
      </div>
    </div>
  );
}

export function Bubble({ text }: { text: string }): VNode {
  return <p class={text.length > LONG_MESSAGE ? "bubble literal scroll" : "bubble literal"}>{text}</p>;
}

export function UserMessage({ item }: Props): VNode {
  const box = useBox(resendBox(item.id));
  if (box.text !== undefined) return <ResendForm item={item} box={box} />;
  const goBack = (): void => {
    dispatch({ kind: "goBack", item: item.id });
    focusInput();
  };
  return (
    <div class="user-message">
      <h2 class="visually-hidden">{t("Your message")}</h2>
      <div class="user-line">
        <IconButton icon="discard" label={t("Go back to before this message")} onClick={goBack} />
        <IconButton icon="edit" label={t("Edit and resend")} onClick={() => box.write(item.text)} />
        {item.text && <Bubble text={item.text} />}
      </div>
      {item.attached.length > 0 && (
        <ul class="chips" aria-label={t("Sent with it")}>
          {item.attached.map((label) => (
            <Chip icon="attach" label={label} />
          ))}
        </ul>
      )}
      {item.images > 0 && (
        <div class="thumbnails">
          {Array.from({ length: item.images }, (_, index) => (
            <StoredImage name={sentImage(item.id, index)} label={t("Image {0}", index + 1)} />
          ))}
        </div>
      )}
    </div>
  );
}
