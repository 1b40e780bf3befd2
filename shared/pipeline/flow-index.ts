import { groupBy } from '../collections.ts';
import { matchesNamespace, type Namespace, namesOneTable, tableAddress } from '../model/namespace.ts';
import { UNKNOWN_TOPIC } from '../model/record.ts';
import type { Reader } from './compiled-flow.ts';

/** Finds a message's Flows in time that does not grow with the Flows that read other tables. */
export class FlowIndex<Flow extends Reader = Reader> {
  readonly flows: readonly Flow[];
  readonly #byTable: ReadonlyMap<string | undefined, Flow[]>;
  readonly #byTopic: ReadonlyMap<string | undefined, Flow[]>;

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

  /** The Flows that a message on this topic could belong to, when nothing else says. */
  onTopic(topic: string): readonly Flow[] {
    if (topic === UNKNOWN_TOPIC) return this.flows;
    return [...(this.#byTopic.get(topic.toLowerCase()) ?? []), ...(this.#byTopic.get(undefined) ?? [])];
  }
}
