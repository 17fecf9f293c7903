import * as z from "zod/mini";
import { defineTool, type Tool } from "../tools/tool";
import type { Draft } from "../proposal/draft";
import type { FileAccess } from "./file-access";

type Definition<Shape extends z.ZodMiniObject> = Pick<
  Tool<z.output<Shape>>,
  "name" | "description" | "listing" | "unlisted" | "subject"
> & {
  args: Shape;
  /** May resolve to a remark for the model. */
  change(draft: Draft, args: z.output<Shape>): Promise<string | void>;
};

export const editArgs = z.object({
  path: z.string(),
  search: z.string(),
  replace: z.string(),
  replace_all: z.optional(z.boolean().check(z.describe("every match, as for a rename; returns the count"))),
  whole_word: z.optional(z.boolean().check(z.describe("skip matches inside longer names"))),
  insert_line: z.optional(z.number()),
  cell: z.optional(z.number()),
  cell_mode: z.optional(z.enum(["replace", "insert", "delete"])),
  cell_type: z.optional(z.enum(["code", "markdown", "raw"])),
});

export function draftEdit(draft: Draft, args: z.output<typeof editArgs>): Promise<string> {
  const { path, search, replace, replace_all: all, whole_word: wholeWord, insert_line: insertLine, cell } = args;
  return draft.edit(path, [
    { search, replace, all, wholeWord, insertLine, cell, cellMode: args.cell_mode, cellType: args.cell_type },
  ]);
}

/** The tools that change files. Each only drafts: nothing reaches the disk until it is applied. */
export function writingTools(files: FileAccess): Tool[] {
  function writing<Shape extends z.ZodMiniObject>({ change, ...definition }: Definition<Shape>): Tool {
    return defineTool({
      ...definition,
      access: "write",
      edits: true,
      async run(args, { signal }) {
        let remark = "";
        const drafting = async (draft: Draft): Promise<void> => void (remark = (await change(draft, args)) ?? "");
        const outcome = await files.propose({ toolName: definition.name, toolArgs: args }, drafting, signal);
        return remark ? `${outcome} ${remark}` : outcome;
      },
    });
  }

  return [
    writing({
      name: "edit_file",
      description:
        "Replace text in a file. search must match exactly, with its indentation and without line numbers, and only once unless replace_all is set.",
      listing: "schema",
      args: editArgs,
      unlisted: ["insert_line", "cell", "cell_mode", "cell_type"],
      subject: ({ path }) => path,
      change: draftEdit,
    }),
    writing({
      name: "write_file",
      description: "Create a file, with its folders, or replace all of one that you have read.",
      listing: "schema",
      args: z.object({ path: z.string(), content: z.string() }),
      subject: ({ path }) => path,
      async change(draft, { path, content }) {
        await files.checkUnchanged(path);
        return draft.write(path, content);
      },
    }),
    writing({
      name: "create_directory",
      description: "Make an empty folder",
      listing: "signature",
      args: z.object({ path: z.string() }),
      subject: ({ path }) => path,
      change: (draft, { path }) => draft.createFolder(path),
    }),
    writing({
      name: "move_file",
      description: "Move or rename a file or folder",
      listing: "signature",
      args: z.object({ source: z.string(), destination: z.string() }),
      subject: ({ source, destination }) => `${source} → ${destination}`,
      change: (draft, { source, destination }) => draft.move(source, destination),
    }),
    writing({
      name: "delete_file",
      description: "Delete one file",
      listing: "signature",
      args: z.object({ path: z.string() }),
      subject: ({ path }) => path,
      change: (draft, { path }) => draft.delete(path),
    }),
  ];
}
