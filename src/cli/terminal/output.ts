import { painterFor, type Paint } from "./style";

/** Somewhere to print, which knows whether its last line is finished. */
export interface Output {
  readonly paint: Paint;
  /** A program or a file takes it, and not a person. */
  readonly isRedirected?: boolean;
  /** Unpainted text that goes on where the last left off. */
  stream(text: string, kind: "markdown" | "verbatim"): void;
  /** Finishes the streamed text, and then prints whole lines. */
  print(text?: string): void;
}

export function streamOutput(stream: NodeJS.WriteStream, env: NodeJS.ProcessEnv): Output {
  let midLine = false;
  return {
    paint: painterFor(stream, env),
    isRedirected: !stream.isTTY,
    stream(text) {
      if (!text) return;
      stream.write(text);
      midLine = !text.endsWith("\n");
    },
    print(text) {
      const whole = (midLine ? "\n" : "") + (text ? `${text}\n` : "");
      if (whole) stream.write(whole);
      midLine = false;
    },
  };
}

export const SILENT: Output = { paint: (_colour, text) => text, stream: () => {}, print: () => {} };
