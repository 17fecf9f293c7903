// npm run bench -- secrets [--show]
// Masks every source file of the installed npm packages and of Python's standard library, which hold no live secret:
// so whatever is hidden there is a false alarm, or an example with a real secret's look. --show lists each.
// Then it counts the random values that are missed where only a name in code says what they are.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { Mask } from "../../src/workspace/secrets/mask";
import { printTable } from "../support/report";

const SOURCE = /\.([cm]?[jt]s|py|json|md|ya?ml|toml|txt|sh|html|xml)$/;
const LARGEST_FILE = 512 * 1024;
const python = spawnSync("python3", ["-c", "import sysconfig; print(sysconfig.get_path('stdlib'), end='')"]);
const corpora = {
  "npm packages": path.join(__dirname, "../../node_modules/"),
  "Python's standard library": python.stdout?.toString(),
};

function measure(name: string, folder: string): (string | number)[] {
  const mask = new Mask();
  const sum = { files: 0, lines: 0, characters: 0, touched: 0, hidden: 0, ms: 0 };
  for (const entry of fs.readdirSync(folder, { recursive: true, withFileTypes: true })) {
    const file = path.join(entry.parentPath, entry.name);
    if (!entry.isFile() || file.includes("-packages") || !SOURCE.test(file) || fs.statSync(file).size > LARGEST_FILE)
      continue;
    const text = fs.readFileSync(file, "utf8");
    const before = process.cpuUsage();
    const spans = mask.find(text);
    sum.ms += process.cpuUsage(before).user / 1000;
    sum.files++;
    sum.lines += text.split("\n").length;
    sum.characters += text.length;
    sum.touched += Math.sign(spans.length);
    sum.hidden += spans.length;
    for (const [start, end] of process.argv.includes("--show") ? spans : []) {
      const shown = `${text.slice(Math.max(0, start - 30), start)}⟦${text.slice(start, Math.min(end, start + 50))}⟧`;
      console.log(path.relative(folder, file), JSON.stringify(shown));
    }
  }
  const perResult = ((sum.ms / sum.characters) * 32_000).toFixed(2);
  return [name, sum.files, sum.lines, sum.touched, sum.hidden, perResult];
}

console.log("What the mask hides in ordinary code (measured)\n");
printTable(
  ["Corpus", "Files", "Lines", "Files with a mask", "Masks", "CPU ms per 32,000 characters"],
  Object.entries(corpora).flatMap(([name, folder]) => (folder ? [measure(name, folder)] : [])),
);

const SAMPLES = 10_000;

function missed(name: string, encoding: "hex" | "base64url", length: number): (string | number)[] {
  const values = Array.from({ length: SAMPLES }, (_, n) => createHash("sha256").update(`${n}`).digest(encoding));
  const lines = values.map((value) => `${name}: ${value.slice(0, length)}`);
  const count = lines.filter((line) => new Mask().apply(line) === line).length;
  return [`${name}, ${length} of ${encoding}`, SAMPLES, count];
}

printTable(
  ["Random value", "Samples", "Missed"],
  [missed("password", "base64url", 14), missed("apiKey", "base64url", 32), missed("token", "hex", 32)],
);
