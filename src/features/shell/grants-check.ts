import type { Services } from "../../chat/feature";
import type { ChatPart, CheckUp } from "../../chat/part";
import { approvalsFile, readGrants } from "../../workspace/approvals";
import { t } from "../../support/l10n";
import type { Report } from "../../workspace/load-text";
import { chooseShell } from "../../workspace/processes/shells";
import { formatGrant } from "./policy/grants";
import { whyGrantCannotWork } from "./policy/questions";

type Needs = Services<"frontEnd" | "settings" | "workspace">;

/** Lists the allowed commands for /doctor. One that was typed into their file has met no other check. */
export class GrantsCheck implements ChatPart {
  constructor(private readonly chat: Needs) {}

  async checkUp(report: Report): Promise<CheckUp> {
    const { frontEnd, workspace } = this.chat;
    const title = t("Allowed commands in this project");
    const lines = (frontEnd.flags?.allow ?? []).map((grant) => `${grant} · --allow`);
    const [root] = workspace?.roots ?? [];
    if (!workspace || root === undefined) return { title, lines };
    const file = approvalsFile(frontEnd.home, root);
    const { grants, problems } = readGrants(frontEnd.home, root);
    problems.forEach((problem) => report(problem));
    for (const text of grants.map(formatGrant)) {
      lines.push(`${text} · ${file}`);
      const { dialect } = chooseShell(this.chat.settings().shell, frontEnd.env);
      const why = await whyGrantCannotWork(text, dialect, workspace.roots);
      if (why) report(`${file}: ${why}`);
    }
    return { title, lines };
  }
}
