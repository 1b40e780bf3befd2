import { getOrCreate, groupBy } from '../../core/collections.ts';
import { matchesNamespace, type Namespace, namesOneTable, tableAddress } from '../../core/namespace.ts';
import { UNKNOWN_TOPIC } from '../../core/record.ts';
import type { ChangeFormat } from '../../formats/change-format.ts';
import { choosesItsRecords } from '../../spec/source.ts';
import type { Reader } from '../compiled-flow.ts';

/** The Flows that a record on one topic could belong to, when its key does not say. */
export interface TopicReaders {
  /** Those of UMS and JSON. */
  readonly plain: readonly Reader[];
  /** Those of them that have rules for keys. */
  readonly renaming: readonly Reader[];
  readonly changes: ReadonlyMap<ChangeFormat, ChangeReaders>;
}

export interface ChangeReaders {
  readonly all: readonly Reader[];
  /** Those that read several tables are under undefined. */
  readonly byTable: ReadonlyMap<string | undefined, readonly Reader[]>;
}

/** Finds a message's Flows in time that does not grow with the Flows that read other tables. */
export class FlowIndex<Flow extends Reader = Reader> {
  readonly flows: readonly Flow[];
  readonly #byTable: ReadonlyMap<string | undefined, Flow[]>;
  readonly #byTopic: ReadonlyMap<string | undefined, Flow[]>;
  readonly #topics = new Map<string, TopicReaders>();

  constructor(flows: readonly Flow[]) {
    this.flows = flows;
    this.#byTable = groupBy(flows, ({ source }) =>
      namesOneTable(source) ? tableAddress(source) : undefined,
    );
    this.#byTopic = groupBy(flows, ({ topic }) => topic?.toLowerCase());
  }

  reading(namespace: Namespace): Flow[] {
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
        ...(this.#byTopic.get(undefined) ?? []),
      ];
      const byFormat = groupBy(
        topic === UNKNOWN_TOPIC ? this.flows : own,
        ({ changeFormat }) => changeFormat,
      );
      const plain = byFormat.get(undefined) ?? [];
      const changes = [...byFormat].flatMap(([format, all]) =>
        format ? [[format, { all, byTable: groupBy(all, ({ claim }) => claim.table) }] as const] : [],
      );
      return {
        plain,
        renaming: plain.filter(({ definition }) => choosesItsRecords(definition.source)),
        changes: new Map(changes),
      };
    });
  }
}
