import type { Address } from '../../core/address.ts';
import { getOrCreate } from '../../core/collections.ts';
import { formatNamespace } from '../../core/namespace.ts';
import type { Signal } from '../../storage/signal-log.ts';
import type { Delivery } from '../flow-batch.ts';
import type { Reader } from './reader.ts';

export interface AddressedDelivery extends Delivery {
  /** What the key, the body or the source says, if any does. */
  readonly address: Address | undefined;
  /** In a format of changes, the database's own names, from the database down to the table. */
  readonly origin?: readonly string[];
}

export interface UnmatchedKey {
  readonly topic: string;
  /** `protocol.namespace`, or `topic NAME` for records that have no address. */
  readonly address: string;
  rows: number;
}

export function labelOf({ protocol, namespace }: Address): string {
  return `${protocol}.${formatNamespace(namespace)}`;
}

/** Where the records of a batch went. */
export class Routing {
  readonly deliveries = new Map<Reader, AddressedDelivery[]>();
  /** The rows that no Flow wanted, by address. */
  readonly unmatched = new Map<string, number>();
  readonly #signals = new Map<string, Signal>();
  readonly #unmatchedKeys = new Map<string, UnmatchedKey>();
  readonly #readKeys = new Map<string, UnmatchedKey>();
  #lastRead: UnmatchedKey | undefined;

  /** The latest of each kind for each table. */
  get signals(): Signal[] {
    return [...this.#signals.values()];
  }

  /** The unmatched rows, told apart by topic too. */
  get unmatchedKeys(): UnmatchedKey[] {
    return [...this.#unmatchedKeys.values()];
  }

  /** The keys that some Flow did want. To a Flow that gets nothing, they show what its source should say. */
  get readKeys(): UnmatchedKey[] {
    return [...this.#readKeys.values()];
  }

  deliver(flow: Reader, delivery: AddressedDelivery): void {
    getOrCreate(this.deliveries, flow, (): AddressedDelivery[] => []).push(delivery);
  }

  signal(signal: Signal): void {
    const key = `${signal.kind} ${signal.namespace}`;
    if (signal.timestamp >= (this.#signals.get(key)?.timestamp ?? signal.timestamp))
      this.#signals.set(key, signal);
  }

  noteRead(topic: string, address: string): void {
    if (this.#lastRead?.address !== address || this.#lastRead.topic !== topic)
      this.#lastRead = getOrCreate(this.#readKeys, `${topic} ${address}`, () => ({
        topic,
        address,
        rows: 0,
      }));
    this.#lastRead.rows++;
  }

  noteUnmatched(topic: string, address: string, rows: number): void {
    this.unmatched.set(address, (this.unmatched.get(address) ?? 0) + rows);
    getOrCreate(this.#unmatchedKeys, `${topic} ${address}`, () => ({ topic, address, rows: 0 })).rows += rows;
  }
}
