import { getOrCreate } from '../../core/collections.ts';
import { matchesNamespace, namespaceOf, parseNamespace, tableAddress } from '../../core/namespace.ts';
import { type AnyDefinition, isView, sourcesRead } from '../../spec/flow.ts';
import type { Source } from '../../spec/source.ts';
import type { ItemTable } from '../../storage/item-table.ts';
import { readSignals, type Signal } from '../../storage/signal-log.ts';

export interface Heartbeat {
  /** Kafka's timestamp of the latest one, from any table that the Flow reads. */
  readonly lastMs?: number;
  readonly isOverdue: boolean;
}

/** Answers for many Flows at one moment, reading each Stream's signals once. */
export function heartbeatReader(
  table: ItemTable,
  nowMs: number,
): (definition: AnyDefinition) => Promise<Heartbeat> {
  const byStream = new Map<string, Promise<Signal[]>>();
  return async (definition) => {
    const { flow, move } = definition;
    const streams = move ? [move.from, move.to] : [flow.stream];
    const signals = await Promise.all(
      streams.map((stream) => getOrCreate(byStream, stream, () => readSignals(table, stream))),
    );
    const sources = isView(definition) ? sourcesRead(definition) : [definition.source];
    const all = sources.map((source) => heartbeatIn(signals.flat(), source, nowMs));
    return (
      all.find(({ isOverdue }) => isOverdue) ??
      all.find(({ lastMs }) => lastMs !== undefined) ?? { isOverdue: false }
    );
  };
}

function heartbeatIn(signals: readonly Signal[], source: Source, nowMs: number): Heartbeat {
  // A signal names only its table, so the Flow's version and partitions have no say.
  const tables = namespaceOf(tableAddress(namespaceOf(source.namespace)));
  let lastMs: number | undefined;
  for (const { namespace, timestamp } of signals.filter(({ kind }) => kind === 'heartbeat')) {
    const sender = parseNamespace(namespace);
    if (sender && matchesNamespace(tables, sender)) lastMs = Math.max(lastMs ?? timestamp, timestamp);
  }
  const seconds = source.heartbeatSeconds;
  return {
    lastMs,
    isOverdue: seconds !== undefined && (lastMs === undefined || nowMs - lastMs > seconds * 1000),
  };
}
