import type { FrontEnd } from "../protocol/front-end";
import { Failure } from "../support/errors";
import { t } from "../support/l10n";
import { childEnvironment } from "../workspace/processes/environment";
import { SecretFiles } from "../workspace/secrets/files";
import type { StoredFile } from "../workspace/secrets/in-git";
import type { Mask } from "../workspace/secrets/mask";
import { loadMask, remotePasswords } from "../workspace/secrets/values";
import type { Workspace } from "../workspace/workspace";

interface Needs {
  frontEnd: FrontEnd;
  apiKeys: () => Promise<string[]>;
  redact: (text: string) => string;
  workspace: Workspace | undefined;
}

/** What every program that a chat starts needs: where it may run, its environment, and a mask for its output. */
export class Programs {
  private secrets: SecretFiles | undefined;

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

  secretFiles(): Promise<string[]> {
    return (this.secrets ??= new SecretFiles(this.chat.workspace?.roots ?? [])).list();
  }

  /** Hides the values in `files`, which are the project's secret files unless given. */
  async mask(files?: readonly (string | StoredFile)[]): Promise<Mask> {
    const keys = [...(await this.chat.apiKeys()), ...(await remotePasswords(this.chat.workspace?.roots ?? []))];
    return loadMask(files ?? (await this.secretFiles()), this.chat.frontEnd.env, keys);
  }
}
