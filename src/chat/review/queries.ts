import { byPath } from "../../proposal/file-change";
import { checkBranchName } from "../../proposal/to-branch";
import type { QueryHandlers, ReviewQueryKind } from "../../protocol/queries";
import type { Services } from "../feature";
import { proposalOf } from "../review";
import { beforeDelivery } from "./delivered";
import { imagesIn } from "../turns/stored-images";

export const reviewQueries: QueryHandlers<
  Services<"review" | "frontEnd" | "log" | "view" | "parts">,
  ReviewQueryKind
> = {
  sides: (chat, { file }) => proposalOf(chat).sides(file),
  hunks: (chat, { file, typed }) => proposalOf(chat).hunks(file, typed),
  bytes: (chat, { file, applied }) => proposalOf(chat).bytes(file, applied),
  image({ log }, { name }) {
    const [item, index] = name.split(":");
    if (index === undefined) return log.blobs.get(name)?.toString();
    const sent = log.last("user", ({ id }) => id === item);
    return sent && imagesIn(sent.message)[Number(index)];
  },
  isAmendable: (chat, { file }) => proposalOf(chat).isAmendable(file),
  appliedDiffs: async ({ review }, { card, file }) =>
    (await review?.proposal.applied.diffs(card, file))?.sort((a, b) => byPath(a.change, b.change)) ?? [],
  appliedFiles(chat) {
    const { applied } = proposalOf(chat);
    return [...applied.files(), ...applied.unsaved()];
  },
  async patch(chat) {
    const [tryDelivered, patch] = [await beforeDelivery(chat), await proposalOf(chat).patch()];
    await tryDelivered();
    return patch;
  },
  checkBranchName: (chat, { name }) =>
    checkBranchName(proposalOf(chat).workspace.roots[0] ?? "", chat.frontEnd.env, name),
  movedTo(chat, { file }) {
    const proposal = proposalOf(chat);
    const old = proposal.workspace.respell(file);
    const now = proposal.movedTo(old);
    return now === old ? undefined : now;
  },
};
