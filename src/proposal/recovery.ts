import type { ChatLog } from "../log/chat-log";
import { liftReview } from "../log/old-formats";
import { REVIEW } from "../log/review-events";
import { explain } from "../support/errors";
import { t } from "../support/l10n";
import type { NoticeCode } from "../support/notice-codes";
import { isReplayed, takeBack } from "../workspace/git/replay";
import { usersSite } from "../workspace/git/site";
import type { Workspace } from "../workspace/workspace";
import { Journal } from "./journal";
import type { Ledger } from "./ledger";
import { gitPlace, namesOf } from "./names";

interface Store {
  workspace: Workspace;
  log: ChatLog;
  ledger: Ledger;
  env: NodeJS.ProcessEnv;
  owner: string | undefined;
  journals(): string[];
  warn(code: NoticeCode, text: string): void;
}

/** Settles each batch that a crash interrupted in this folder: one that was written whole stays, any other goes. */
export async function recover(store: Store): Promise<void> {
  try {
    for (const folder of store.journals()) {
      for await (const journal of Journal.abandoned(folder))
        await settle(store, journal).finally(() => journal.release());
    }
  } catch (error) {
    store.warn("not-taken-back", t("An interrupted edit could not be taken back. {0}", explain(error)));
  }
}

async function settle(store: Store, journal: Journal): Promise<void> {
  const { receipt, changes, git } = journal;
  const site = usersSite(store.env);
  const isOurs = receipt?.chat === store.owner;
  if (receipt && !isOurs && changes.length + git.length === 0) return;
  if (!(await journal.isComplete()) || !(await isReplayed(site, git))) {
    await takeBack(site, git);
    await journal.rollBack();
    const files = changes
      .filter(({ after }) => after?.kind !== "folder")
      .map(({ file }) => store.workspace.respell(file))
      .concat(git.length > 0 ? gitPlace(store.workspace) : []);
    store.warn(
      "write-interrupted",
      t("Writing {0} was interrupted, so all of it was taken back. Try again.", namesOf(store.workspace, files)),
    );
  } else if (receipt && isOurs) {
    const event = liftReview(receipt.format, receipt.event, store.log.records);
    if (!store.ledger.events.has(event.id)) store.log.setFact(REVIEW, event);
  } else if (receipt) {
    // The files may change before that chat is opened, so only the receipt waits for it.
    (await Journal.begin(store.journals()[0] ?? "", [], receipt)).release();
  }
  await journal.close();
}
