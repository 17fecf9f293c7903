// What the model's commands do not get. No mask knows a text that a program has turned round or drawn, so the chat's
// tree lacks the denied paths and the private keys, and its secret files hold stand-ins for their credentials. The true
// ones are there for a command that the user has let have them. The checks have a tree of their own.
import fs from "node:fs";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { someOf } from "../../chat/questions";
import { factKey } from "../../log/chat-log";
import { commandAction } from "../../protocol/intents";
import { isWithin, look, slashed } from "../../run/files";
import type { Changes, Layer, UnproposedFile } from "../../run/runner";
import { NOTHING_WITHHELD, withheldAt, type Withheld } from "../../run/tree/withheld";
import { withoutWaysOut } from "../../run/wall/hidden";
import { held } from "../../support/bytes";
import { t } from "../../support/l10n";
import { realSpelling } from "../../support/project";
import { readShown } from "../../workspace/approvals";
import { pathWithin } from "../../workspace/boundary";
import { moving } from "../../workspace/git/change";
import { readable } from "../../workspace/git/site";
import { INDEX } from "../../workspace/git/state";
import { IgnoreRules } from "../../workspace/ignore";
import type { FileState, PathChange } from "../../workspace/path-state";
import { commandsDenier, GENERATED, versionOfRules } from "../../workspace/secrets/denied";
import { ENV_FILE, PRIVATE_KEY } from "../../workspace/secrets/files";
import {
  environmentWithStandIns,
  LARGEST_WITH_STAND_INS,
  standInFor,
  withStandIns,
} from "../../workspace/secrets/values";

type Needs = Services<"frontEnd" | "log" | "workspace" | "proposal" | "programs" | "briefing" | "view"> & {
  /** Whether every command can reach something that a credential opens. */
  reachesOut(): boolean;
};

/** What the user has let one command have. */
interface Leave {
  network: boolean;
  reveal?: readonly string[];
}

/** The private paths where such a command has written ignored files. */
const WRITTEN = factKey<string[]>("withheldWritten");
const HOW_TO_ASK =
  "name the file in the command, as in `: FILE; COMMAND`, which asks the user, or ask them to /show it";

const real = (file: string): string => slashed(realSpelling(file));
/** Follows no link at the path's end. */
const realEntry = (file: string): string => slashed(path.join(real(path.dirname(file)), path.basename(file)));

export class Withholding implements ChatPart {
  /** As the tree was last given it. */
  now = NOTHING_WITHHELD;
  private readonly leaves = new Set<Leave>();
  /** By a secret file's text. */
  private readonly standIns = new Map<string, string>();
  /** Whether each is the user's own, and not the project's test data. */
  private readonly isUntracked = new Map<string, boolean>();
  private told = "";

  constructor(private readonly chat: Needs) {}

  /** Whether the model's commands get anything else than the checks do. */
  async isAtWork(): Promise<boolean> {
    // The wall keeps services' tokens from both.
    const env = withoutWaysOut(this.chat.programs.environment());
    const { files, swaps } = await this.find(new Map());
    return (
      files.size + (this.chat.reachesOut() ? 0 : swaps.length) > 0 ||
      !isDeepStrictEqual(env, this.environment(env, false))
    );
  }

  beforeMessage(): void {
    this.isUntracked.clear();
  }

  recap(): string | undefined {
    return this.told || undefined;
  }

  environment(env: Record<string, string>, network: boolean): Record<string, string> {
    return network || this.chat.reachesOut() ? env : environmentWithStandIns(env);
  }

  /** The tree has the true files for as long as the command runs, and its changes are taken. */
  async during<Result>(leave: Leave, command: () => Promise<Result>): Promise<Result> {
    this.leaves.add(leave);
    const result = await command().finally(() => this.leaves.delete(leave));
    if (!leave.network && !leave.reveal?.length) this.tell();
    return result;
  }

  /** `layer` is by real paths. */
  async over(layer: Layer): Promise<Withheld> {
    return (this.now = await this.find(layer));
  }

  /** Is given all ignored files that commands have written. Withholding their place would lose them. */
  async keepOpen(ignored: readonly UnproposedFile[]): Promise<void> {
    const { log, workspace } = this.chat;
    const { denied = [], secret = [] } = (ignored.length > 0 && (await workspace?.secrets.list())) || {};
    const places = [...denied.map(realEntry), ...secret.map(real)].filter((it) => !withheldAt(this.now.files, it));
    const names = places.length > 0 ? ignored.map(({ file }) => realEntry(file)) : [];
    const written = places.filter((place) => names.some((file) => isWithin(place, file)));
    if (!isDeepStrictEqual(written, log.lastingFact(WRITTEN) ?? [])) log.setFact(WRITTEN, written);
  }

  /** Whether a command wrote this ignored file, such as a log, in the place of a withheld one. It is dropped alone. */
  isScratch(file: string): boolean {
    const [at, root] = [withheldAt(this.now.files, realEntry(file)), this.chat.workspace?.rootOf(file)];
    if (!at || !root || !this.now.isDenied(realEntry(file)) || this.now.files.get(at)) return false;
    return IgnoreRules.at(root, this.chat.frontEnd).ignores(
      pathWithin(root, file) ?? "",
      look(file)?.isDirectory() ?? false,
    );
  }

  /** Where to take these changes would lose or falsify a withheld file, warns the user, and gives what the model is told. */
  refusal(changes: readonly PathChange[], git: Changes["git"] = []): string | undefined {
    const { files } = this.now;
    if (files.size + this.standIns.size === 0) return undefined;
    const pending = this.chat.proposal?.commits.pending() ?? [];
    const staged = git.flatMap(({ top, slots }) => {
      const earlier = pending.find((it) => it.top === top)?.slots;
      const moved = Object.entries(moving(slots)).filter(
        ([slot, [, to]]) => slot.startsWith(INDEX) && earlier?.[slot]?.[1] !== to,
      );
      return moved.map(([slot]) => slashed(path.join(top, readable(slot.slice(INDEX.length)))));
    });
    const gone = changes.flatMap(({ file, before, after }) =>
      before?.kind === "folder" && after?.kind !== "folder" ? realEntry(file) : [],
    );
    const touched =
      [...staged, ...changes.map(({ file }) => realEntry(file))].map((file) => withheldAt(files, file)).find(Boolean) ??
      [...files.keys()].find((file) => gone.some((folder) => isWithin(folder, file)));
    const words = [...this.standIns].flatMap(([text, made]) =>
      (made.match(/[^\s"'=:@,\\]{8,}/g) ?? []).filter((it) => !text.includes(it)),
    );
    const holder = changes.find(
      ({ after }) => after?.kind === "file" && words.some((it) => held(after.bytes)?.includes(it)),
    );
    const name = touched ? this.shown(touched) : holder && this.shown(holder.file);
    if (!name) return undefined;
    const text = touched
      ? t("A command's changes were dropped: they rest on {0}, which commands are kept from.", name)
      : t("{0} holds a stand-in for one of your secrets, so the changes that came with it were dropped.", name);
    this.chat.view.notice("changes-dropped", text, touched ? [commandAction(t("Show it"), "show", touched)] : []);
    const why = touched
      ? `it changed, moved or staged ${name}, which it was not given`
      : `${name} holds a made-up credential`;
    return `all its changes were dropped: ${why}. If the task requires the true file, ${HOW_TO_ASK}`;
  }

  private async find(layer: Layer): Promise<Withheld> {
    const { workspace, frontEnd, log, programs } = this.chat;
    const { denied = [], secret = [], inGit = [] } = (await workspace?.secrets.list()) ?? {};
    if (denied.length + secret.length + inGit.length === 0) return NOTHING_WITHHELD;
    const roots = programs.roots();
    const isInRoot = (file: string): boolean => roots.some((root) => isWithin(real(root), file));
    const shown = readShown(frontEnd.home, roots[0]).map(real);
    const named = [...this.leaves]
      .flatMap(({ reveal = [] }) => reveal.filter(path.isAbsolute))
      .flatMap((it) => [real(it), realEntry(it)]);
    const opened = [...shown, ...named, ...(log.lastingFact(WRITTEN) ?? [])];
    const isAmong = (files: string[], file: string): boolean =>
      files.some((it) => isWithin(file, it) || (isWithin(it, file) && isInRoot(it)));

    const files = new Map<string, FileState | undefined>();
    for (const file of denied.filter((it) => !ENV_FILE.test(path.basename(it)))) files.set(realEntry(file), undefined);
    const isReaching = this.chat.reachesOut() || [...this.leaves].some(({ network }) => network);
    for (const name of isReaching ? [] : secret) {
      const file = real(name);
      const isWanted = !withheldAt(files, file) && (denied.includes(name) || (await this.isUsersOwn(name)));
      for (const standIn of isWanted ? this.inPlaceOf(name, file, layer) : []) files.set(file, standIn);
    }
    for (const file of files.keys()) if (isAmong(opened, file)) files.delete(file);

    const deniers = roots.map((root) => ({ root, top: realSpelling(root), denies: commandsDenier(root) }));
    const isDenied = (file: string): boolean =>
      !isAmong(shown, slashed(file)) &&
      deniers.some(({ root, top, denies }) => denies(path.join(root, path.relative(top, file))));
    const version = denied.length > 0 ? JSON.stringify([roots.map(versionOfRules), shown.filter(isInRoot)]) : "";
    const swaps = inGit.map((it): [string, string] => (isReaching ? [standInFor(it), it] : [it, standInFor(it)]));
    return { files, isDenied, version, swaps };
  }

  private tell(): void {
    const names = (isThere: boolean): string =>
      someOf([...this.now.files].flatMap(([file, state]) => (!!state === isThere ? this.shown(file) : [])));
    const [absent, madeUp] = [names(false), names(true)];
    const lines = [
      absent && `The user keeps these from commands, which do not find them and cannot write there: ${absent}.`,
      madeUp &&
        `Commands find made-up credentials in ${madeUp}, unless they have reach or the network. Derive nothing from them.`,
    ].filter(Boolean);
    const text = lines.length > 0 ? `${lines.join(" ")} If the task requires the true one, ${HOW_TO_ASK}.` : "";
    if (text && text !== this.told) this.chat.briefing.tell(text);
    this.told = text;
  }

  private shown(file: string): string {
    return this.chat.workspace?.display(this.chat.workspace.respell(path.normalize(file))) ?? file;
  }

  private async isUsersOwn(file: string): Promise<boolean> {
    if (!this.isUntracked.has(file)) {
      const root = this.chat.workspace?.rootOf(file) ?? path.dirname(file);
      const [name, rules] = [pathWithin(root, file) ?? "", await IgnoreRules.at(root, this.chat.frontEnd).load()];
      // Builds copy the project's test keys.
      const isBuilt = name.split("/").some((it) => GENERATED.test(it)) && !ENV_FILE.test(path.basename(file));
      this.isUntracked.set(file, !isBuilt && !rules.isTracked(name));
    }
    return this.isUntracked.get(file) === true;
  }

  /** One state for the file, or none where it can stay as it is. */
  private inPlaceOf(name: string, file: string, layer: Layer): (FileState | undefined)[] {
    const [stats, edited] = [look(file), layer.get(file)];
    if (!stats?.isFile() || (layer.has(file) && edited?.kind !== "file")) return [];
    if (stats.size > LARGEST_WITH_STAND_INS && !name.endsWith(".pem")) return [undefined];
    let text: string;
    try {
      text = (edited?.kind === "file" ? (held(edited.bytes) ?? "") : fs.readFileSync(file)).toString("latin1");
    } catch {
      return [];
    }
    // A made-up key would only fail to parse, where a missing one is as in a fresh clone.
    if (PRIVATE_KEY.test(path.basename(name)))
      return /\.pem$/.test(name) && !text.includes("PRIVATE") ? [] : [undefined];
    const made = this.standIns.get(text) ?? withStandIns(text);
    this.standIns.set(text, made);
    return made === text ? [] : [{ kind: "file", bytes: Buffer.from(made, "latin1"), mode: stats.mode & 0o777 }];
  }
}
