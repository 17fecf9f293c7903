import * as z from "zod/mini";
import { ownPath } from "../../support/home";
import { readIfPresent, writePrivate } from "../../support/storage";
import { isObject } from "../../support/user-files";
import type { ToolListing } from "./client/listing";

const LISTING_FORMAT = 1;

const tool = z.object({
  name: z.string(),
  description: z.string(),
  parameters: z.record(z.string(), z.unknown()),
  readOnlyHint: z.boolean(),
  needsTask: z.boolean(),
});
const stored = z.object({
  version: z.literal(LISTING_FORMAT),
  listing: z.object({ tools: z.array(tool), skipped: z.array(z.string()), instructions: z.string() }),
});

function listingFile(home: string, key: string): string {
  return ownPath(home, "mcp-tools", `${key}.json`);
}

function readJson(file: string): unknown {
  try {
    return JSON.parse(readIfPresent(file)?.toString() ?? "null");
  } catch {
    return undefined;
  }
}

/** What the server listed last time. It stands in while the server starts, so that no message has to wait for it. */
export function readCachedListing(home: string, key: string): ToolListing | undefined {
  return z.safeParse(stored, readJson(listingFile(home, key))).data?.listing;
}

/** Losing this cache only makes the tools arrive a step later, so a failure is not reported. */
export async function cacheListing(home: string, key: string, listing: ToolListing): Promise<void> {
  const file = listingFile(home, key);
  const text = JSON.stringify({ version: LISTING_FORMAT, listing });
  const before = readJson(file);
  if ((isObject(before) && Number(before.version) > LISTING_FORMAT) || JSON.stringify(before) === text) return;
  await writePrivate(file, text).catch(() => {});
}
