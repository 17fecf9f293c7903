export interface Import {
  target: string;
  line: number;
  /** It can only mean a file, unlike `@alice` or `@types/node`. */
  certain: boolean;
}

/** Each `@path` outside code. */
export function importsIn(text: string): Import[] {
  let fence: string | undefined;
  return text.split("\n").flatMap((line, index) => {
    const marks = /^\s*(`{3,}(?!.*`)|~{3,})/.exec(line)?.[1];
    const wasInside = fence !== undefined;
    if (marks && (!fence || marks.startsWith(fence))) fence = fence ? undefined : marks;
    if (wasInside || marks) return [];
    const prose = line.replace(/(?<!`)(`+)[^`]+\1/g, " ");
    return [...prose.matchAll(/(?<=^|[\s(*（：，、])@((?:\\ |[^\s，。、；：）]){1,500})/g)].map(([, written = ""]) => {
      const target = written.replace(/#.*|[.,;:!?)\]*]+$/g, "").replaceAll("\\ ", " ");
      return { target, line: index + 1, certain: /\.(md|mdx|markdown|txt)$/i.test(target) };
    });
  });
}
