import { at, getOrCreate, groupBy } from '../../core/collections.ts';
import { matchesNamespace, type Namespace, namesOneTable, tableAddress } from '../../core/namespace.ts';
import { isPattern } from '../../core/pattern.ts';
import { UNKNOWN_TOPIC } from '../../core/record.ts';
import type { Format } from '../../formats/format.ts';
import { ums } from '../../formats/ums/format.ts';
import { hasKeyRules, readsTopic } from '../../spec/source.ts';
import type { RegistryUse } from '../schemas/prepare.ts';
import type { Reader } from './reader.ts';

/** The Flows that a record on one topic could belong to, when it has no address of its own. */
export interface TopicReaders {
  readonly byFormat: readonly FormatReaders[];
  /** Those that have rules for keys. */
  readonly renaming: readonly Reader[];
  /** The backups that read each record by the settings of its own source. */
  readonly wideBackups: readonly Reader[];
}

/** The Flows that see a record alike. */
export interface FormatReaders {
  readonly format: Format;
  readonly registry: string | undefined;
  readonly all: readonly Reader[];
  /** Those that read several tables are under undefined. */
  readonly byTable: ReadonlyMap<string | undefined, readonly Reader[]>;
}

/** Finds a message's Flows in time that does not grow with the Flows that read other tables. */
export class FlowIndex<Flow extends Reader = Reader> {
  readonly flows: readonly Flow[];
  readonly projects: readonly string[];
  /** Each registry in use, with the Flows that read with it. */
  readonly registries: readonly { readonly use: RegistryUse; readonly flows: readonly Reader[] }[];
  readonly #facets: readonly Reader[];
  readonly #byTable: ReadonlyMap<string | undefined, Reader[]>;
  /** Those with a pattern, or with no topic, are under undefined. */
  readonly #byTopic: ReadonlyMap<string | undefined, Reader[]>;
  readonly #topics = new Map<string, TopicReaders>();

  constructor(flows: readonly Flow[]) {
    this.flows = flows;
    this.projects = [...new Set(flows.map(({ definition }) => definition.project))];
    this.#facets = flows.flatMap(({ facets }) => facets);
    const uses = this.#facets.flatMap((flow) => flow.registries.map((use) => ({ use, flow })));
    this.registries = [...groupBy(uses, ({ use }) => use.key).values()].map((alike) => ({
      use: at(alike, 0).use,
      flows: alike.map(({ flow }) => flow),
    }));
    this.#byTable = groupBy(this.#facets, ({ source }) =>
      namesOneTable(source) ? tableAddress(source) : undefined,
    );
    this.#byTopic = groupBy(this.#facets, ({ topic }) =>
      isPattern(topic) ? undefined : topic?.toLowerCase(),
    );
  }

  reading(namespace: Namespace): Reader[] {
    const candidates = [
      ...(this.#byTable.get(tableAddress(namespace)) ?? []),
      ...(this.#byTable.get(undefined) ?? []),
    ];
    return candidates.filter(({ source }) => matchesNamespace(source, namespace));
  }

  onTopic(topic: string): TopicReaders {
    return getOrCreate(this.#topics, topic, (): TopicReaders => {
      const own = [
        ...(this.#byTopic.get(topic.toLowerCase()) ?? []),
        ...(this.#byTopic.get(undefined) ?? [])
          .filter(({ definition }) => readsTopic(definition.source, topic))
          .map((facet) => facet.on(topic)),
      ];
      const readers = topic === UNKNOWN_TOPIC ? this.#facets : own;
      // A message that names a namespace is for that one's Flows, even if they are of another topic.
      const groups = groupBy(readers, ({ format, registry }) => format.name + (registry?.key ?? ''));
      const byFormat = [...new Map([[ums.name, []], ...groups]).values()].map((all) => ({
        format: all[0]?.format ?? ums,
        registry: all[0]?.registry?.key,
        all,
        byTable: groupBy(all, ({ claim }) => claim.table),
      }));
      return {
        byFormat,
        wideBackups: readers.filter(({ isWide }) => isWide),
        renaming: readers.filter(({ definition }) => hasKeyRules(definition.source)),
      };
    });
  }
}
