import type { FrontEnd } from "../protocol/front-end";
import { Failure } from "../support/errors";
import { t } from "../support/l10n";
import { childEnvironment } from "../workspace/processes/environment";
import type { StoredFile } from "../workspace/secrets/in-git";
import type { Mask } from "../workspace/secrets/mask";
import type { Secrets } from "../workspace/secrets/secrets";
import type { Workspace } from "../workspace/workspace";

interface Needs {
  frontEnd: FrontEnd;
  secrets: Secrets;
  redact: (text: string) => string;
  workspace: Workspace | undefined;
}

/** What every program that a chat starts needs: where it may run, its environment, and a mask for its output. */
export class Programs {
  constructor(private readonly chat: Needs) {}

  /** Throws where nothing may run. */
  roots(): readonly [string, ...string[]] {
    const [first, ...others] = this.chat.workspace?.roots ?? [];
    if (first === undefined) throw new Failure("needs-folder", t("Commands need an open folder."));
    if (!this.chat.frontEnd.isTrusted()) {
      throw new Failure("untrusted", t("Nothing runs in an untrusted workspace. Trust this folder to run commands."));
    }
    return [first, ...others];
  }

  environment(): Record<string, string> {
    return childEnvironment(this.chat.frontEnd.env, (text) => this.chat.redact(text));
  }

  /** As the latest mask has found them. */
  secretFiles(): string[] {
    return this.chat.secrets.files.latest.files;
  }

  /** Output is masked as it streams, since it is shown and cut before it is logged. */
  mask(named?: readonly (string | StoredFile)[]): Promise<Mask> {
    return this.chat.secrets.forOutput(named);
  }
}
