import { getOrCreate } from '../../core/collections.ts';
import { matchesNamespace, namespaceOf, parseNamespace, tableAddress } from '../../core/namespace.ts';
import type { AnyDefinition } from '../../spec/flow.ts';
import type { ItemTable } from '../../storage/item-table.ts';
import { type Signal, SignalLog } from '../../storage/signal-log.ts';

interface Heartbeat {
  /** Kafka's timestamp of the latest one, from any table that the Flow reads. */
  readonly lastMs?: number;
  readonly isOverdue: boolean;
}

/** Answers for many Flows at one moment, reading each Stream's signals once. */
export class Heartbeats {
  readonly #table: ItemTable;
  readonly #nowMs: number;
  readonly #byStream = new Map<string, Promise<Signal[]>>();

  constructor(table: ItemTable, nowMs: number) {
    this.#table = table;
    this.#nowMs = nowMs;
  }

  async of({ flow, source, move }: AnyDefinition): Promise<Heartbeat> {
    const streams = move ? [move.from, move.to] : [flow.stream];
    const signals = await Promise.all(
      streams.map((stream) => getOrCreate(this.#byStream, stream, () => this.#read(stream))),
    );
    // A signal names only its table, so the Flow's version and partitions have no say.
    const tables = namespaceOf(tableAddress(namespaceOf(flow.source)));
    let lastMs: number | undefined;
    for (const { namespace, timestamp } of signals.flat()) {
      const table = parseNamespace(namespace);
      if (table && matchesNamespace(tables, table)) lastMs = Math.max(lastMs ?? timestamp, timestamp);
    }
    const seconds = source.heartbeatSeconds;
    return {
      lastMs,
      isOverdue: seconds !== undefined && (lastMs === undefined || this.#nowMs - lastMs > seconds * 1000),
    };
  }

  async #read(stream: string): Promise<Signal[]> {
    const heartbeats: Signal[] = [];
    for await (const signal of new SignalLog(this.#table, stream).list()) {
      if (signal.kind === 'heartbeat') heartbeats.push(signal);
    }
    return heartbeats;
  }
}
