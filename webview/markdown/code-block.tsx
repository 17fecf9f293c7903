import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { t } from "../../src/support/l10n";
import { CopyButton, IconButton } from "../controls/buttons";
import { useDrawn } from "../controls/drawn";
import { post } from "../host";
import { codeChunks, highlight } from "./highlight";

interface ChunkProps {
  code: string;
  language: string;
  finished: boolean;
  /** Highlighting a long block that arrives at once would hold up the panel, so its middle waits to be seen. */
  mayWait: boolean;
}

function Chunk({ code, language, finished, mayWait }: ChunkProps): VNode {
  const element = useRef<HTMLSpanElement>(null);
  const [waits, setWaits] = useState(mayWait);
  useLayoutEffect(() => {
    const onChange = (event: Event): void => {
      if (!(event as ContentVisibilityAutoStateChangeEvent).skipped) setWaits(false);
    };
    if (waits) element.current?.addEventListener("contentvisibilityautostatechange", onChange);
  }, []);
  const plain = waits && finished;
  return useDrawn(
    () => (
      <span
        ref={element}
        class={finished ? "chunk finished" : "chunk"}
        style={finished ? { "--lines": code.split("\n").length - 1 } : undefined}
      >
        {plain ? code : highlight(code, language)}
      </span>
    ),
    [code, language, finished, plain],
  );
}

export function CodeBlock({ code, info = "" }: { code: string; info?: string }): VNode {
  const language = /^[\w+#-]*/.exec(info)?.[0] ?? "";
  return (
    <div class="code-block">
      <div class="hover-actions">
        <CopyButton label={t("Copy code")} text={() => code} />
        <IconButton icon="insert" label={t("Insert at cursor")} onClick={() => post({ kind: "insert", text: code })} />
      </div>
      <pre>
        <code>
          {codeChunks(code).map((chunk, index, chunks) => (
            <Chunk
              key={index}
              code={chunk}
              language={language}
              finished={index < chunks.length - 1}
              mayWait={index > 0 && index < chunks.length - 1}
            />
          ))}
        </code>
      </pre>
    </div>
  );
}
