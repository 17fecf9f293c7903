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
import { MASKED_TEXT, NOTHING_WITHHELD, withheldAt, type Withheld } from "../../run/tree/withheld";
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
import type { FileState, PathChange, PathState } from "../../workspace/path-state";
import { quoted } from "../../workspace/processes/shells";
import { ANY_NAME, commandsDenier, denier, GENERATED, versionOfRules } from "../../workspace/secrets/denied";
import { ENV_FILE, isSecretPath, PRIVATE_KEY } from "../../workspace/secrets/files";
import {
  encodings,
  environmentWithStandIns,
  LARGEST_WITH_STAND_INS,
  standInFor,
  withStandIns,
} from "../../workspace/secrets/values";
import { holderOfNewValue, variablesUsed } from "./derived";

type Needs = Services<"frontEnd" | "log" | "workspace" | "proposal" | "programs" | "briefing" | "view"> & {
  /** Whether every command can reach something that a credential opens. */
  reachesOut(): boolean;
};

/** What the user has let one command have. */
interface Leave {
  network: boolean;
  reveal?: readonly string[];
  /** Its git gets those files' true texts too, for which the tree's git folder is made anew. */
  runsGit?: boolean;
}

interface Ran {
  command: string;
  folder: string;
  unread: readonly string[] | undefined;
  read(file: string): Promise<PathState | undefined>;
}

/** The private paths where such a command has written ignored files. */
const WRITTEN = factKey<string[]>("withheldWritten");
/** The new private files that such a command has proposed, as by a merge or a move. */
const PROPOSED = factKey<string[]>("withheldProposed");
const MOST_NAMED = 30;
const HOW_TO_ASK = "A command gets a true file by naming it, which asks the user: `: FILE; COMMAND`";

const real = (file: string): string => slashed(realSpelling(file));
/** Follows no link at the path's end. */
const realEntry = (file: string): string => slashed(path.join(real(path.dirname(file)), path.basename(file)));

export class Withholding implements ChatPart {
  /** As the tree was last given it. */
  now = NOTHING_WITHHELD;
  private readonly leaves = new Set<Leave>();
  /** By a secret file's text, or a credential in git's settings. */
  private readonly standIns = new Map<string, string>();
  /** Whether each is the user's own, and not the project's test data. */
  private readonly isUntracked = new Map<string, boolean>();
  private layer: Layer = new Map();
  private madeUp: { given: string; variables: Map<string, [value: string, made: string]> } | undefined;
  private told = "";

  constructor(private readonly chat: Needs) {}

  /** Whether the model's commands get anything else than the checks do. */
  async isAtWork(): Promise<boolean> {
    const { files, swaps } = await this.find(new Map());
    return files.size + (this.chat.reachesOut() ? 0 : swaps.length + this.variables().size) > 0;
  }

  beforeMessage(): void {
    this.isUntracked.clear();
  }

  recap(): string | undefined {
    return this.told || undefined;
  }

  environment(env: Record<string, string>, network: boolean): Record<string, string> {
    const made = network ? env : environmentWithStandIns(env);
    return isDeepStrictEqual(made, env) || this.chat.reachesOut() ? env : made;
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
    return (this.now = await this.find((this.layer = layer)));
  }

  /** The secret files that hold stand-ins. */
  madeUpFiles(): string[] {
    return [...this.now.files].flatMap(([file, state]) => (state ? path.normalize(file) : []));
  }

  /**
   * Tells the ignored files that a command could write only since it was lent their place. They join the proposal, so
   * that the place can be withheld again.
   */
  async lentTest(ignored: readonly UnproposedFile[]): Promise<(file: UnproposedFile) => boolean> {
    const isLent = ignored.length > 0 && [...this.leaves].some(({ network, reveal }) => network || reveal?.length);
    const { files } = isLent ? await this.find(this.layer, []) : NOTHING_WITHHELD;
    return ({ file }) => isLent && !!withheldAt(files, realEntry(file)) && !withheldAt(this.now.files, realEntry(file));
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

  /** Is given the changes that were taken. */
  noteTaken(changes: readonly PathChange[]): void {
    const { log, programs } = this.chat;
    if (![...this.leaves].some(({ reveal }) => reveal?.length)) return;
    const isPrivate = (file: string): boolean =>
      isSecretPath(file) || programs.roots().some((root) => commandsDenier(root)(file));
    const made = changes.flatMap(({ file, before, after }) => (!before && after?.kind === "file" ? file : []));
    if (made.some(isPrivate)) log.setFact(PROPOSED, [...(log.lastingFact(PROPOSED) ?? []), ...made.filter(isPrivate)]);
  }

  /** Whether a change is dropped alone: an ignored file written in a denied one's place, such as a log, or cleaned away. */
  isScratch({ file, after }: PathChange): boolean {
    if (this.now.files.size === 0) return false;
    const [at, root] = [withheldAt(this.now.files, realEntry(file)), this.chat.workspace?.rootOf(file)];
    if (!at || !root || (after && (!this.now.isDenied(realEntry(file)) || this.now.files.get(at)))) return false;
    return IgnoreRules.at(root, this.chat.frontEnd).ignores(
      pathWithin(root, file) ?? "",
      look(file)?.isDirectory() ?? false,
    );
  }

  /** Where to take these changes would lose or falsify a withheld file, warns the user, and gives what the model is told. */
  async refusal(changes: readonly PathChange[], git: Changes["git"] = []): Promise<string | undefined> {
    const { view, programs } = this.chat;
    // After a reload, the user can keep a file before any command has run.
    if (this.now === NOTHING_WITHHELD) await this.find(new Map());
    const touched = this.touchedBy(changes, git);
    if (touched[0]) {
      const names = touched.slice(0, MOST_NAMED).map((it) => this.shown(it));
      const text = t(
        "A command's changes were dropped: they rest on {0}, which commands are kept from.",
        someOf(names),
      );
      view.notice("changes-dropped", text, [commandAction(t("Show it"), "show", touched[0])]);
      const isFixed = programs.roots().some((root) => touched.some(denier(realSpelling(root), "write")));
      const way = isFixed
        ? "give the user the command, since their settings deny you that change"
        : `run it again after \`:${quoted(names, "bash")};\`, which asks the user`;
      return `all its changes were dropped: it changed, moved or staged ${someOf(names)}, which it was not given. Leave that alone, or ${way}`;
    }
    const words = this.madeUpWords();
    const holder = changes.find(
      ({ after }) => after?.kind === "file" && words.some((it) => held(after.bytes)?.includes(it)),
    );
    if (!holder) return undefined;
    const name = this.shown(holder.file);
    view.notice(
      "changes-dropped",
      t("{0} holds a stand-in for one of your secrets, so the changes that came with it were dropped.", name),
    );
    return `all its changes were dropped: ${name} holds a made-up credential. ${HOW_TO_ASK}`;
  }

  /** The same where a command may have worked a value out from a stand-in. */
  async refusalOfDerived(changes: readonly PathChange[], ran: Ran): Promise<string | undefined> {
    const files = this.madeUpFiles().filter((file) => !ran.unread?.includes(file));
    const used = await variablesUsed([...this.variables().keys()], ran, ran.read);
    const isTrue = (): boolean => this.chat.reachesOut() || [...this.leaves].some(({ network }) => network);
    const variables = used.length > 0 && isTrue() ? [] : used;
    const holder = files.length + variables.length > 0 && (await holderOfNewValue(changes, ran.command));
    if (!holder) return undefined;
    const [name, names] = [this.shown(holder), files.map((it) => this.shown(it))];
    const sources = someOf([...names, ...variables.map((it) => `$${it}`)]);
    const text = t(
      "A command's changes were dropped: a value in {0} may be made from {1}, for which commands get stand-ins.",
      name,
      sources,
    );
    this.chat.view.notice("changes-dropped", text);
    const way = variables.length > 0 ? 'with needs: "network" and a reason' : `after \`:${quoted(names, "bash")};\``;
    return `all its changes were dropped: a value in ${name} may be made from the made-up credentials in ${sources}. Run it again ${way}, which asks the user`;
  }

  /** The withheld paths that these changes write, leave behind, stage or commit, and the denied ones that got a mask. */
  private touchedBy(changes: readonly PathChange[], git: NonNullable<Changes["git"]>): string[] {
    const { files, isDenied, version } = this.now;
    if (files.size === 0 && !version) return [];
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
    const masked = changes.filter(
      ({ file, after }) =>
        after?.kind === "file" && isDenied(realEntry(file)) && MASKED_TEXT.test(held(after.bytes)?.toString() ?? ""),
    );
    const touched = [
      ...[...staged, ...changes.map(({ file }) => realEntry(file))].flatMap((file) => withheldAt(files, file) ?? []),
      ...[...files.keys()].filter((file) => gone.some((folder) => isWithin(folder, file))),
      ...git.flatMap(({ standIn }) => standIn ?? []),
      ...masked.map(({ file }) => realEntry(file)),
    ];
    return [...new Set(touched)];
  }

  private madeUpWords(): string[] {
    return [...this.standIns, ...this.variables().values()].flatMap(([text, made]) =>
      (made.match(/[^\s"'=:@,\\]{8,}/g) ?? []).flatMap((it) => (text.includes(it) ? [] : [it, ...encodings(it)])),
    );
  }

  /** Those that get a stand-in, by name. The wall keeps services' tokens from the checks too. */
  private variables(): Map<string, [value: string, made: string]> {
    const given = JSON.stringify(this.chat.frontEnd.env);
    if (this.madeUp?.given === given) return this.madeUp.variables;
    const env = withoutWaysOut(this.chat.programs.environment());
    const changed = Object.entries(environmentWithStandIns(env)).filter(([name, made]) => made !== env[name]);
    this.madeUp = { given, variables: new Map(changed.map(([name, made]) => [name, [env[name] ?? "", made]])) };
    return this.madeUp.variables;
  }

  private async find(layer: Layer, leaves = [...this.leaves]): Promise<Withheld> {
    const { workspace, frontEnd, log, programs } = this.chat;
    const users = await workspace?.secrets.list();
    const inGit = users?.inGit ?? [];
    const proposed = (log.lastingFact(PROPOSED) ?? []).filter((it) => layer.get(realEntry(it)));
    const secret = [...(users?.secret ?? []), ...proposed.filter(isSecretPath)];
    const roots = programs.roots();
    const rules = roots.map(versionOfRules);
    if (secret.length + inGit.length === 0 && !rules.some(Boolean)) return NOTHING_WITHHELD;
    const isInRoot = (file: string): boolean => roots.some((root) => isWithin(real(root), file));
    const isAmong = (files: string[], file: string): boolean =>
      files.some((it) => isWithin(file, it) || (isWithin(it, file) && isInRoot(it)));
    const namedBy = (leaves: Leave[]): string[] =>
      leaves.flatMap(({ reveal = [] }) => reveal.filter(path.isAbsolute)).flatMap((it) => [real(it), realEntry(it)]);
    const deniers = roots.map((root) => ({ root, top: realSpelling(root), denies: commandsDenier(root) }));
    const isRuledOut = (file: string): boolean =>
      deniers.some(({ root, top, denies }) => denies(path.join(root, path.relative(top, file))));
    const shown = readShown(frontEnd.home, roots[0]).map(real);

    const denied = [...(users?.denied ?? []), ...proposed.filter((it) => isRuledOut(realEntry(it)))];
    const files = new Map<string, FileState | undefined>();
    // Rules name .env for its credentials, and the project needs its other lines.
    const isSettings = (file: string): boolean =>
      ENV_FILE.test(path.basename(file)) &&
      isSecretPath(file) &&
      !isRuledOut(path.join(realEntry(file), "..", ANY_NAME));
    for (const file of denied.filter((it) => !isSettings(it))) files.set(realEntry(file), undefined);
    const isReaching = this.chat.reachesOut() || leaves.some(({ network }) => network);
    for (const name of secret) {
      const file = real(name);
      const isWanted = !withheldAt(files, file) && (denied.includes(name) || (await this.isUsersOwn(name)));
      // What an earlier command made of its stand-ins has to be known in any case.
      for (const standIn of isWanted ? this.inPlaceOf(name, file, layer) : [])
        if (!isReaching) files.set(file, standIn);
    }
    const opened = [...shown, ...namedBy(leaves), ...(log.lastingFact(WRITTEN) ?? [])];
    for (const file of files.keys()) if (isAmong(opened, file)) files.delete(file);

    const forGit = [...shown.filter(isInRoot), ...namedBy(leaves.filter((it) => it.runsGit)).filter(isRuledOut)];
    const isDenied = (file: string): boolean => !isAmong(forGit, slashed(file)) && isRuledOut(file);
    const version = rules.some(Boolean) ? JSON.stringify([rules, forGit]) : "";
    for (const it of inGit) this.standIns.set(it, standInFor(it));
    const swaps = inGit.map((it): [string, string] => (isReaching ? [standInFor(it), it] : [it, standInFor(it)]));
    return { files, isDenied, version, swaps };
  }

  private tell(): void {
    const names = (isThere: boolean): string[] =>
      [...this.now.files].flatMap(([file, state]) => (!!state === isThere ? this.shown(file) : []));
    const named = [...this.variables().keys()].map((name) => `$${name}`);
    const variables = named.length > 0 && this.chat.reachesOut() ? [] : named;
    const [absent, madeUp] = [someOf(names(false)), someOf([...names(true), ...variables])];
    const lines = [
      absent && `The user keeps these from commands, which do not find them: ${absent}.`,
      madeUp && `Without reach or the network, commands find made-up credentials in ${madeUp}.`,
      this.now.files.size > 0 && `${HOW_TO_ASK}.`,
    ];
    const text = lines.filter(Boolean).join(" ");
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
    if (layer.has(file) ? edited?.kind !== "file" : !stats?.isFile()) return [];
    if ((stats?.size ?? 0) > LARGEST_WITH_STAND_INS && !name.endsWith(".pem")) return [undefined];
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
    return made === text
      ? []
      : [{ kind: "file", bytes: Buffer.from(made, "latin1"), mode: stats && stats.mode & 0o777 }];
  }
}
