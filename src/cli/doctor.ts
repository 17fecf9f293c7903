import type { CardItem } from "../protocol/items";
import { TerminalSession } from "./session";
import { cardText } from "./terminal/item-text";
import { SILENT } from "./terminal/output";
import { painterFor } from "./terminal/style";

/** `doctor`: the card of /doctor, from a chat that stores nothing and approves nothing. A warning makes the status 1. */
export async function printCheckUp(folder: string): Promise<void> {
  const console = { answers: SILENT, others: SILENT, recalls: false, answer: () => Promise.resolve(undefined) };
  const session = new TerminalSession([folder], { session: false }, console);
  try {
    await session.open({});
    await session.chat.dispatch({ kind: "command", name: "doctor" });
    const card = session.chat.page().items.findLast((item): item is CardItem & { id: string } => item.kind === "card");
    if (card) process.stdout.write(`${cardText({ ...card, actions: [] }, painterFor(process.stdout, process.env))}\n`);
    if (card?.rows?.length !== 0) process.exitCode = 1;
  } finally {
    await session.close();
  }
}
