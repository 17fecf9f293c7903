import type { FeatureIntent } from "../protocol/intents";
import type { Query, QueryHandlers, QueryKind, QueryResult } from "../protocol/queries";
import type { FeatureStates } from "../protocol/state";
import type { ChatCommand, SlashCommand } from "./commands/slash";
import type { ChatPart } from "./part";
import type { ChatServices } from "./services";

/** What a feature is given. The chat's state is not among it, since that holds the other features' slices. */
export type Services<Name extends Exclude<keyof ChatServices, "state">> = Pick<ChatServices, Name>;

type IntentOf<Kind> = Extract<FeatureIntent, { kind: Kind }> & { kind: Kind };

/** A thrown error is shown to the user. An entry that must hold the chat takes it itself. */
type IntentHandlers<Given> = {
  [Kind in FeatureIntent["kind"]]: (given: Given, intent: IntentOf<Kind>) => void | Promise<void>;
};

type Slice<Own> = {
  [Key in keyof FeatureStates]: { key: Key; read(own: Own): FeatureStates[Key] };
}[keyof FeatureStates];

/** Its commands, intents and queries get the services that it needs, together with its own parts. */
interface FeatureDefinition<Own> {
  /** Makes one chat's parts, in the order in which they are asked. */
  create?(services: ChatServices): Own;
  commands?: readonly SlashCommand<ChatServices & NoInfer<Own>>[];
  /** Its share of the chat's state. */
  slice?: Slice<NoInfer<Own>>;
  intents?: Partial<IntentHandlers<ChatServices & NoInfer<Own>>>;
  queries?: Partial<QueryHandlers<ChatServices & NoInfer<Own>>>;
}

/** A feature in one chat. */
export interface OpenFeature {
  parts: ChatPart[];
  commands: ChatCommand[];
  state(): Partial<FeatureStates>;
  /** It ignores another feature's intent. */
  carryOut<Kind extends FeatureIntent["kind"]>(intent: IntentOf<Kind>): void | Promise<void>;
  /** Gives nothing for another feature's query. */
  query<Kind extends QueryKind>(query: Query<Kind>, signal: AbortSignal): Promise<QueryResult<Kind>> | undefined;
}

export interface Feature {
  commands: readonly SlashCommand<never>[];
  open(services: ChatServices): OpenFeature;
}

export function defineFeature<Own extends Record<string, object> = Record<never, object>>({
  create,
  commands = [],
  slice,
  intents,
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
          take: take && ((message, way) => take(given, message, way)),
        })),
        state: () => (slice ? { [slice.key]: slice.read(own) } : {}),
        carryOut: (intent) => intents?.[intent.kind]?.(given, intent),
        query(query, signal) {
          const answer = queries?.[query.kind];
          return answer && Promise.resolve(answer(given, query, signal));
        },
      };
    },
  };
}
