import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { commandAction } from "../../src/protocol/intents";
import type { ToolItem } from "../../src/protocol/items";
import { t } from "../../src/support/l10n";
import { CopyButton, Disclosure, IconButton } from "../controls/buttons";
import { Icon } from "../controls/icon";
import { ActionLink } from "../controls/link";
import { StoredImage } from "../controls/stored-image";
import { dispatch } from "../host";
import { chat } from "../store";

/** A tool that is not listed here, such as an MCP server's, goes by its own name. */
function describe(name: string): [icon: string, verb: string] {
  switch (name) {
    case "read_file":
      return ["file", t("Read")];
    case "list_directory":
    case "directory_tree":
      return ["folder", t("List")];
    case "search_files":
      return ["search", t("Find files")];
    case "search_content":
      return ["search", t("Search")];
    case "edit_file":
      return ["edit", t("Edit")];
    case "write_file":
      return ["new-file", t("Write")];
    case "move_file":
      return ["arrow-right", t("Move")];
    case "delete_file":
      return ["trash", t("Delete")];
    case "run_command":
      return ["terminal", t("Run")];
    case "run_background":
      return ["server-process", t("Start job")];
    case "job_output":
      return ["output", t("Read job")];
    case "stop_job":
      return ["debug-stop", t("Stop job")];
    case "list_jobs":
      return ["server-process", t("List jobs")];
    case "search_history":
      return ["history", t("Search this chat")];
    case "read_history":
      return ["history", t("Read this chat")];
    case "web_search":
      return ["globe", t("Search the web")];
    case "web_fetch":
      return ["globe", t("Fetch")];
    case "submit_plan":
    case "revise_plan":
      return ["checklist", t("Plan")];
    case "mark_step_complete":
      return ["check", t("Done:")];
    case "ask_choice":
      return ["question", t("Question")];
    default:
      return ["tools", name];
  }
}

function Progress({ done, total, message }: NonNullable<ToolItem["progress"]>): VNode {
  return (
    <div class="tool-progress muted small">
      {total ? <progress aria-label={t("Progress")} max={total} value={done} /> : null}
      <span class="clip">{[total ? `${done}/${total}` : done, message].filter(Boolean).join(" · ")}</span>
    </div>
  );
}

function PreviewLink({ row }: { row: string }): VNode | null {
  const job = chat.value?.shell.previews.find((preview) => preview.row === row)?.job;
  if (job === undefined) return null;
  return (
    <div class="tool-progress">
      <ActionLink {...commandAction(t("Open in the browser"), "preview", `${job}`)} />
    </div>
  );
}

/** Their subject is prose, and their answer only steers the model. The plan has its card and its checklist. */
const PLANNING = new Set(["submit_plan", "revise_plan", "mark_step_complete"]);

export function ToolRow({ item }: { item: ToolItem & { id: string } }): VNode {
  const [chosen, setChosen] = useState<boolean>();
  const { name, subject, status, text } = item;
  const running = status === "running";
  // A task runs dozens of commands, so only the user's own stay open.
  const open = chosen ?? (text !== "" && (running || !!item.image || item.id.startsWith("tool-user-")));
  const [icon, verb] = describe(name);
  const openOutput = (): void => dispatch({ kind: "openOutput", item: item.id });
  if (PLANNING.has(name) && status !== "failed") {
    return (
      <p class="tool file-line muted" data-tool={name} data-status={status} title={subject}>
        <Icon name={icon} />
        <span class="verb clip">{verb}</span> <span class="clip">{subject}</span>
      </p>
    );
  }
  return (
    <div class="tool" data-tool={name} data-status={status}>
      <Disclosure open={open} title={`${name} ${subject}`} onToggle={setChosen}>
        {status === "done" ? (
          <Icon name={icon} />
        ) : (
          <Icon name={running ? "loading" : "error"} label={running ? t("Running") : t("Failed")} />
        )}
        <span class="verb clip">{verb}</span> <span class="subject clip">{subject}</span>
      </Disclosure>
      {name === "run_background" && <PreviewLink row={item.id} />}
      {running && item.progress && <Progress {...item.progress} />}
      {open && item.image && <StoredImage name={item.image} label={subject} />}
      {open && !item.image && (
        <div class="code-block output">
          <div class="hover-actions">
            <CopyButton label={t("Copy output")} text={() => text} />
            <IconButton icon="go-to-file" label={t("Open in editor")} onClick={openOutput} />
          </div>
          <div class={running || (chosen === undefined && !item.clipped) ? "scroll from-end" : "scroll"}>
            <pre>{text.trimEnd() || t("No output.")}</pre>
          </div>
          {item.clipped && (
            <button type="button" class="text-link small" onClick={openOutput}>
              {t("Open full output")}
            </button>
          )}
        </div>
      )}
    </div>
  );
}
