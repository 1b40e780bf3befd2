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

export class SignalLog {
  readonly #table: ItemTable;
  readonly #partition: string;

  constructor(table: ItemTable, stream: string) {
    this.#table = table;
    this.#partition = `signals#${stream}`;
  }

  /** Kafka's timestamp is the version, so a redelivered or late signal cannot move the record back. */
  async record(signal: Signal): Promise<void> {
    const sort = `${signal.namespace}#${signal.kind}`;
    await this.#table.putIfNewer({
      partition: this.#partition,
      sort,
      version: signal.timestamp,
      body: signal,
    });
  }

  async *list(): AsyncIterable<Signal> {
    for await (const item of this.#table.list<Signal>(this.#partition)) yield item.body;
  }
}
