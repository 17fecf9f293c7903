import type { Query } from "../protocol/chat";
import type { FeatureStates } from "../protocol/state";
import type { ChatCommand, SlashCommand } from "./commands/slash";
import type { ChatPart } from "./part";
import type { ChatServices } from "./services";

/** What a feature is given. The chat's state is not among it, since that holds the other features' slices. */
export type Services<Name extends Exclude<keyof ChatServices, "state">> = Pick<ChatServices, Name>;

type Queries<Given> = Partial<Record<Query, (given: Given, argument: string, signal: AbortSignal) => Promise<string>>>;

type Slice<Own> = {
  [Key in keyof FeatureStates]: { key: Key; read(own: Own): FeatureStates[Key] };
}[keyof FeatureStates];

/** Its commands and queries get the services that it needs, together with its own parts. */
interface FeatureDefinition<Own> {
  /** Makes one chat's parts, in the order in which they are asked. */
  create?(services: ChatServices): Own;
  commands?: readonly SlashCommand<ChatServices & NoInfer<Own>>[];
  /** Its share of the chat's state. */
  slice?: Slice<NoInfer<Own>>;
  queries?: Queries<ChatServices & NoInfer<Own>>;
}

/** A feature in one chat. */
export interface OpenFeature {
  parts: ChatPart[];
  commands: ChatCommand[];
  state(): Partial<FeatureStates>;
  query(name: Query, argument: string, signal: AbortSignal): Promise<string> | undefined;
}

export interface Feature {
  commands: readonly SlashCommand<never>[];
  open(services: ChatServices): OpenFeature;
}

export function defineFeature<Own extends Record<string, object> = Record<never, object>>({
  create,
  commands = [],
  slice,
  queries,
}: FeatureDefinition<Own>): Feature {
  return {
    commands,
    open(services) {
      const own = create?.(services) ?? ({} as Own);
      const given = { ...services, ...own };
      return {
        parts: Object.values(own),
        commands: commands.map(({ run, complete, take, ...info }) => ({
          ...info,
          run: (args, signal) => run(given, args, signal),
          complete: complete && ((args) => complete(given, args)),
          take: take && ((message) => take(given, message)),
        })),
        state: () => (slice ? { [slice.key]: slice.read(own) } : {}),
        query: (name, argument, signal) => queries?.[name]?.(given, argument, signal),
      };
    },
  };
}
