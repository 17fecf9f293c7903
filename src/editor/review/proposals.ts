import { createHash } from "node:crypto";
import * as vscode from "vscode";
import type { Chat } from "../../protocol/chat";
import type { FileChange } from "../../protocol/items";
import type { OpenChats } from "../open-chats";
import { CURRENT_SCHEME, PROPOSED_SCHEME } from "./contributions";

/** One pending file of one chat, with the addresses of its two sides. */
export interface ProposedFile {
  chat: Chat;
  change: FileChange;
  current: vscode.Uri;
  proposed: vscode.Uri;
}

/** Names a chat in an address, where case is lost. It is the same after a reload, so restored tabs find their chat. */
export function chatKey(chat: Chat): string {
  return createHash("sha256").update(chat.name).digest("hex").slice(0, 8);
}

export function chatOf(chats: OpenChats, key: string): Chat | undefined {
  return chats.all().find((chat) => chatKey(chat) === key);
}

interface Listing {
  files: readonly ProposedFile[];
  byPath: Map<string, ProposedFile>;
}

const listings = new WeakMap<Chat, Listing>();

/** Each open side looks itself up on each update. A listing lasts until the chat's edits change. */
function listingOf(chat: Chat): Listing {
  const known = listings.get(chat);
  if (known) return known;
  const files = listFiles(chat);
  const listing = { files, byPath: new Map(files.filter(hasDiff).map((file) => [file.proposed.path, file])) };
  listings.set(chat, listing);
  const unsubscribe = chat.onChange(({ kind }) => {
    if (kind !== "edits") return;
    listings.delete(chat);
    unsubscribe();
  });
  return listing;
}

export function proposedFiles(chat: Chat): readonly ProposedFile[] {
  return listingOf(chat).files;
}

function listFiles(chat: Chat): ProposedFile[] {
  return chat.state().pending.map((change) => {
    const proposed = address(chat, PROPOSED_SCHEME, change.path);
    // A move's left side shows the old name, and finds its entry by the new one.
    const query = change.movedFrom === undefined ? "" : proposed.path;
    const current = address(chat, CURRENT_SCHEME, change.movedFrom ?? change.path).with({ query });
    return { chat, change, current, proposed };
  });
}

export function address(chat: Chat, scheme: string, shownPath: string): vscode.Uri {
  return vscode.Uri.from({ scheme, authority: chatKey(chat), path: `/${shownPath.replaceAll("\\", "/")}` });
}

/** A new folder has nothing to compare. */
function hasDiff({ change }: ProposedFile): boolean {
  return change.operation !== "folder";
}

export function filesWithDiff(chat: Chat): ProposedFile[] {
  return proposedFiles(chat).filter(hasDiff);
}

export function isSide(uri: vscode.Uri): boolean {
  return uri.scheme === PROPOSED_SCHEME || uri.scheme === CURRENT_SCHEME;
}

/** The pending file that has `uri` as one of its sides. */
export function findProposed(chats: OpenChats, uri: vscode.Uri): ProposedFile | undefined {
  const chat = isSide(uri) ? chatOf(chats, uri.authority) : undefined;
  return chat && sideIn(chat, uri);
}

export function sideIn(chat: Chat, uri: vscode.Uri): ProposedFile | undefined {
  if (!isSide(uri) || uri.authority !== chatKey(chat)) return undefined;
  return listingOf(chat).byPath.get(uri.query || uri.path);
}
