import fs from "node:fs";
import path from "node:path";

export const FILES = { "src/a.ts": "// a\nconst one = 1;\nconst two = 2;\n", "b.txt": "old\n", "empty.txt": "" };

export const onDisk = (code, file) => fs.readFileSync(path.join(code.folder, file), "utf8");
export const runs = (command) => ({ calls: [{ name: "run_command", args: { command } }] });
export const options = (panel) => panel.getByRole("listbox", { name: "Suggestions" }).getByRole("option");
