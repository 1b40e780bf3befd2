import type { SignalKind } from '../core/protocol.ts';
import type { ItemTable } from './item-table.ts';

/** The latest heartbeat or termination message of one table. */
export interface Signal {
  readonly kind: SignalKind;
  /** Four parts, in lower case. */
  readonly namespace: string;
  /** The message's `ums_ts_`, if it had a readable one. */
  readonly eventTime: string | null;
  /** When Kafka took the message, in epoch milliseconds. */
  readonly timestamp: number;
}

/** Kafka's timestamp is the version, so a redelivered or late signal cannot move the record back. */
export async function recordSignal(table: ItemTable, stream: string, signal: Signal): Promise<void> {
  const key = { partition: partitionOf(stream), sort: `${signal.namespace}#${signal.kind}` };
  await table.putIfNewer({ ...key, version: signal.timestamp, body: signal });
}

export async function readSignals(table: ItemTable, stream: string): Promise<Signal[]> {
  const signals: Signal[] = [];
  for await (const { body } of table.list<Signal>(partitionOf(stream))) signals.push(body);
  return signals;
}

function partitionOf(stream: string): string {
  return `signals#${stream}`;
}
