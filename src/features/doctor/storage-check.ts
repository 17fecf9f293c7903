import type { Services } from "../../chat/feature";
import type { ChatPart, CheckUp } from "../../chat/part";
import { compressOldChats, sizeOfChats } from "../../log/old-outputs";
import { t } from "../../support/l10n";

/** Says what the chats take on disk, and compresses old ones while the model is first waited for. */
export class StorageCheck implements ChatPart {
  private readonly closing = new AbortController();
  private compressing: Promise<void> | undefined;

  constructor(private readonly chat: Services<"frontEnd">) {}

  async beforeRequest(): Promise<boolean> {
    // What cannot be compressed stays as it is.
    this.compressing ??= compressOldChats(this.chat.frontEnd.home, this.closing.signal).catch(() => {});
    return true;
  }

  async checkUp(): Promise<CheckUp> {
    await this.compressing;
    const { folder, chats, bytes } = await sizeOfChats(this.chat.frontEnd.home);
    const size = t("Chats: {0}, in {1} MB", chats, (bytes / 2 ** 20).toFixed(1));
    return { title: t("Storage"), lines: [`${size} · ${folder}`] };
  }

  async dispose(): Promise<void> {
    this.closing.abort();
    await this.compressing;
  }
}
