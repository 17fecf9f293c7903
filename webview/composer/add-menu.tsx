import type { VNode } from "preact";
import type { ChatState } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { Menu, MenuItem } from "../controls/menu";
import { runCommand } from "../host";
import { addToDraft } from "../store";
import { pickImages } from "./attachments";

/** All that can be given to the model, for those who know neither @ nor a slash command. */
export function AddMenu({ state }: { state: ChatState }): VNode {
  return (
    <Menu label={t("Attach or add")} icon="add">
      {state.mode === "code" && (
        <MenuItem icon="file" label={t("File, folder or symbol…")} onChoose={() => addToDraft("@")} />
      )}
      <MenuItem icon="file-media" label={t("Image…")} onChoose={pickImages} />
      <hr />
      <MenuItem icon="plug" label={t("MCP servers")} onChoose={() => runCommand("mcp")} />
      <MenuItem icon="notebook" label={t("Memory")} onChoose={() => runCommand("memory")} />
      <MenuItem icon="mortar-board" label={t("Skills")} onChoose={() => runCommand("skill")} />
      <hr />
      <MenuItem icon="question" label={t("All commands")} onChoose={() => runCommand("help")} />
    </Menu>
  );
}
