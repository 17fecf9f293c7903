import type { Section } from "../protocol/part";

interface List {
  key: string;
  pin: "user" | "project";
  title: string;
  /** How the model uses the list. */
  usage: string;
  lines: readonly string[];
}

/** The first lines that fit in `length` characters. */
export function fitting(lines: readonly string[], length: number): readonly string[] {
  let used = 0;
  const end = lines.findIndex((line) => (used += line.length + 1) > length);
  return end < 0 ? lines : lines.slice(0, end);
}

/** A list whose changes reach the model as the lines that came and went. */
export function listSection({ key, pin, title, usage, lines }: List): Section {
  const text = lines.length > 0 ? [`# ${title} (${usage})`, ...lines].join("\n") : "";
  return {
    key,
    pin,
    text,
    change(told) {
      if (told === "") return text;
      const [before, now] = [new Set(told.split("\n").slice(1)), new Set(lines)];
      const gone = [...before].filter((line) => !now.has(line));
      const added = lines.filter((line) => !before.has(line));
      return [
        ...(gone.length > 0 ? [`${title}, removed:`, ...gone] : []),
        ...(added.length > 0 ? [`${title}, added:`, ...added] : []),
      ].join("\n");
    },
  };
}
