// The wall on Linux. The tree's namespaces last; within them each command gets a root folder of its own from
// bubblewrap, made of the mounts and with the credentials covered.
import path from "node:path";
import { look, namesIn } from "../files";
import { Gate } from "../gate/gate";
import { toolSettings } from "../gate/settings";
import { Access } from "./access";
import { Confiner } from "./confine";
import { Crossing } from "./crossing";
import type { Layout } from "./layout";
import { Mounts, type Stack } from "./mounts";
import type { Holder, Programs } from "./namespaces";
import { originalOf } from "./root-folder";
import { outputOf, type Allowance, type Outcome, type Program, type Site, type Wall, type WallOptions } from "./wall";

const ASKING_TIMEOUT_MS = 600_000;

export class Bubblewrap implements Wall {
  readonly access: Access;
  private confiner!: Confiner;
  private gate: Gate | undefined;
  private mountedAs = "";

  /** `prepare` comes first. Whoever started the namespaces releases them. */
  constructor(
    private readonly options: WallOptions,
    private readonly site: Site,
    private readonly stack: Stack,
    private readonly programs: Programs,
    private readonly namespaces: Holder,
  ) {
    this.access = new Access(options, site.git, path.dirname(site.top));
  }

  get mounts(): Mounts {
    return this.confiner.mounts;
  }

  get isAlive(): boolean {
    return this.mounts.isAlive;
  }

  /** Mounts anew if what is shown has changed. */
  async prepare(text: string, isBusy: boolean): Promise<void> {
    this.access.notePathsIn(text, (file) => look(this.stack.upper + file)?.isCharacterDevice() === false);
    const layout = this.access.layout();
    const copied = layout.pieces
      .flatMap(({ standIn = [] }) => standIn.map(look))
      .map((it) => it?.isFile() && it.ctimeMs);
    const key = JSON.stringify([layout, copied]);
    if (key === this.mountedAs || isBusy) return;
    if (this.mountedAs) await this.takeDown(this.confiner);
    this.confiner = await this.putUp(layout, this.stack);
    this.mountedAs = key;
  }

  run(program: Program, allowance: Allowance = {}): Promise<Outcome> {
    return this.runIn(this.confiner, program, allowance);
  }

  /** Runs it on a layer of its own above the tree, which then goes with all that it wrote. */
  async runAndForget(program: Program, allowance: Allowance): Promise<Outcome> {
    const upper = this.site.newFolder();
    const between = [this.stack.upper, ...this.stack.between];
    const confiner = await this.putUp(this.mounts.layout, { upper, between });
    try {
      return await this.runIn(confiner, program, allowance);
    } finally {
      await this.takeDown(confiner);
      this.site.discard(upper);
    }
  }

  view(file: string): string {
    return this.mounts.view(file);
  }

  original(folder: string): string {
    return originalOf(folder);
  }

  crossing(): Crossing {
    return new Crossing(this.programs.nsenter, this.namespaces.pid);
  }

  async close(): Promise<void> {
    this.gate?.close();
    await this.takeDown(this.confiner);
  }

  private async runIn(confiner: Confiner, program: Program, allowance: Allowance): Promise<Outcome> {
    const { network = false, reveal = [], isJob = false, isOurs } = allowance;
    const shown = { ...this.access.confinement(this.mounts, network, reveal), originals: this.site.originals() };
    const { env } = toolSettings(program.env, network);
    const visitor = { text: [program.file, ...program.args].join(" "), cwd: program.cwd, isJob };
    const passage = isOurs ? undefined : await this.openGate()?.admit(visitor, env, network);
    const redacted = new Map([...shown.redacted, ...(passage?.files ?? [])]);
    const notes: string[] = [];
    const onCeiling = (ceiling: string): void => void notes.push(`it was ended for taking ${ceiling}`);
    const isUsual = confiner === this.confiner && !network && shown.revealed.length === 0;
    const ending = await confiner
      .run({ ...program, env: passage?.env ?? env, onCeiling }, { ...shown, redacted, binds: passage?.binds }, isUsual)
      .finally(() => notes.push(...(passage?.end() ?? [])));
    return { ending, notes, isKeptFrom: (file) => this.access.isKeptFrom(this.mounts, shown, file) };
  }

  private openGate(): Gate | undefined {
    const { gate: policy, roots, env } = this.options;
    if (!policy || this.gate) return this.gate;
    const runInside = async (cwd: string, [file = "", ...args]: string[]): Promise<string> => {
      const program = { file, args, cwd, env: this.options.env, timeoutMs: ASKING_TIMEOUT_MS };
      return String((await outputOf(this, program)).stdout);
    };
    const project = { roots, env, runInside, view: (file: string) => this.view(file) };
    return (this.gate = new Gate(policy, project, () => this.crossing(), this.site.newFolder()));
  }

  private async putUp(layout: Layout, stack: Stack): Promise<Confiner> {
    const mounts = new Mounts(this.site.newFolder(), layout, this.programs, this.namespaces);
    await mounts.mount(stack, this.access.covered());
    return new Confiner(mounts);
  }

  private async takeDown(confiner: Confiner): Promise<void> {
    await confiner.dispose();
    if (namesIn(confiner.mounts.folder).length > 0) this.site.discard(confiner.mounts.folder);
  }
}
