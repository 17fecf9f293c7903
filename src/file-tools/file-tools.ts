import type { Tool } from "../tools/tool";
import type { FileAccess } from "./file-access";
import { searchFilesTool } from "./find-files";
import { directoryTreeTool, fileInfoTool, listDirectoryTool } from "./listings";
import { readFileTool } from "./read-file";
import { searchContentTool } from "./search";
import { writingTools } from "./writing";

export function fileTools(files: FileAccess): Tool[] {
  const reading = [
    readFileTool,
    listDirectoryTool,
    directoryTreeTool,
    searchFilesTool,
    searchContentTool,
    fileInfoTool,
  ];
  return [...reading.map((make) => make(files)), ...writingTools(files)];
}
