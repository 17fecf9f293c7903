// The wall on Linux. The tree's namespaces last; within them each command gets a root folder of its own from
// bubblewrap, made of the mounts and with the credentials covered.
import path from "node:path";
import { look, namesIn } from "../files";
import type { Gate } from "../gate/gate";
import { toolSettings } from "../gate/settings";
import { Access } from "./access";
import { gateOf } from "./passage";
import { Confiner } from "./confine";
import { Crossing } from "./crossing";
import type { Layout } from "./layout";
import type { Mounts } from "./mounts";
import type { Namespaces } from "./namespaces";
import { originalOf } from "./root-folder";
import { type Allowance, type Outcome, type Program, type Site, type Wall, type WallOptions } from "./wall";

export abstract class Bubblewrap<M extends Mounts> implements Wall {
  readonly access: Access;
  protected abstract readonly hasOverlays: boolean;
  private confiner!: Confiner<M>;
  private gate: Gate | undefined;
  private mountedAs = "";

  /** `prepare` comes first. */
  constructor(
    protected readonly options: WallOptions,
    protected readonly site: Site,
    protected readonly namespaces: Namespaces,
  ) {
    this.access = new Access(options, site.git, path.dirname(site.top));
  }

  protected abstract plan(shown: readonly string[]): Layout;
  protected abstract mount(layout: Layout): Promise<M>;
  /** Whether the tree has made something of its own there. */
  protected abstract holds(file: string): boolean;

  get mounts(): M {
    return this.confiner.mounts;
  }

  get isAlive(): boolean {
    return this.mounts.isAlive;
  }

  /** Mounts anew if what is shown has changed. */
  async prepare(text: string, isBusy: boolean): Promise<void> {
    this.access.notePathsIn(text, (file) => this.holds(file), !this.hasOverlays);
    const layout = this.plan(this.access.shown());
    const copied = layout.pieces
      .flatMap(({ standIn = [] }) => standIn.map(look))
      .map((it) => it?.isFile() && it.ctimeMs);
    const key = JSON.stringify([layout, copied]);
    if (key === this.mountedAs || isBusy) return;
    if (this.mountedAs) await this.takeDown(this.confiner);
    this.confiner = new Confiner(await this.mount(layout));
    this.mountedAs = key;
  }

  run(program: Program, allowance: Allowance = {}): Promise<Outcome> {
    return this.runIn(this.confiner, program, allowance);
  }

  getReady(): void {
    this.confiner.getReady();
  }

  view(file: string): string {
    return this.mounts.view(file);
  }

  original(folder: string): string {
    return originalOf(folder);
  }

  crossing(): Crossing {
    return new Crossing(this.namespaces.enterWords(["-n"]));
  }

  async close(): Promise<void> {
    this.gate?.close();
    await this.takeDown(this.confiner);
  }

  protected originals(): readonly string[] {
    return this.site.originals();
  }

  protected async runIn(confiner: Confiner<M>, program: Program, allowance: Allowance): Promise<Outcome> {
    const { network = false, reveal = [], isJob = false, isOurs } = allowance;
    const shown = { ...this.access.confinement(this.mounts, network, reveal), originals: this.originals() };
    const { env } = toolSettings(program.env, network);
    const visitor = { text: [program.file, ...program.args].join(" "), cwd: program.cwd, isJob };
    const gate = isOurs
      ? undefined
      : (this.gate ??= gateOf(this, this.options, this.site, String, () => this.crossing()));
    const passage = await gate?.admit(visitor, env, network);
    const redacted = new Map([...shown.redacted, ...(passage?.files ?? [])]);
    const isUsual = confiner === this.confiner && !network && shown.revealed.length === 0;
    const lent = this.site.git.borrowed.filter((it) => shown.originals.includes(it));
    const binds = [...(passage?.binds ?? []), ...lent.map((it): [string, string] => [it, it])];
    const refusals: string[] = [];
    const { ending, notes } = await confiner
      .run({ ...program, env: passage?.env ?? env }, { ...shown, redacted, binds }, isUsual)
      .finally(() => refusals.push(...(passage?.end() ?? [])));
    return {
      ending,
      notes: [...notes, ...refusals],
      isKeptFrom: (file) => this.access.isKeptFrom(this.mounts, shown, file),
    };
  }

  protected async takeDown(confiner: Confiner<M>): Promise<void> {
    await confiner.dispose();
    if (namesIn(confiner.mounts.folder).length > 0) this.site.discard(confiner.mounts.folder);
  }
}
