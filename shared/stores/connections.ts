import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../core/collections.ts';
import { asOutage, ConfigurationError, type Outage } from '../core/errors.ts';
import type { Clock } from '../core/ports.ts';
import type { Instance } from '../spec/instance.ts';
import type { ConnectorPorts, Store } from './connector.ts';
import { findInstanceKind } from './registry.ts';

const MAX_OPEN_STORES = 64;
const RETRY_DELAYS_MS = [25, 100, 250, 500];
/** A store that is down, or a Flow that is stuck, rests for this many times as long as the failed attempt took. */
const REST_FACTOR = 10;
const MAX_REST_MS = 60_000;

interface Connection {
  readonly store: Promise<Store>;
  down?: { readonly outage: Outage; readonly untilMs: number };
}

export type Connect = (instance: Instance, database: string) => Promise<Store>;

export function connectWith(ports: ConnectorPorts): Connect {
  return async (instance, database) => {
    const connector = findInstanceKind(instance.system);
    if (!connector) throw new ConfigurationError(`There is no connector for "${instance.system}".`);
    return connector.connect(instance, database, ports);
  };
}

/** The open stores, which live on between batches, and what is known of their health. */
export class Connections {
  readonly #connect: Connect;
  readonly #clock: Clock;
  readonly #open = new LRUCache<string, Connection>({
    max: MAX_OPEN_STORES,
    dispose: (connection, _key, reason) => {
      if (reason === 'evict') void closeQuietly(connection);
    },
  });

  constructor(connect: Connect, clock: Clock) {
    this.#connect = connect;
    this.#clock = clock;
  }

  /**
   * Does some work on a store, retrying briefly when the fault may pass.
   * @throws Outage, whatever went wrong.
   */
  async use<Result>(
    instance: Instance,
    database: string,
    work: (store: Store) => Promise<Result>,
  ): Promise<Result> {
    const connection = getOrCreate(
      this.#open,
      JSON.stringify([instance, database]),
      (): Connection => ({
        store: this.#connect(instance, database),
      }),
    );
    if (connection.down && this.#clock.now() < connection.down.untilMs) throw connection.down.outage;

    for (let attempt = 0; ; attempt++) {
      const startedMs = this.#clock.now();
      try {
        const result = await work(await connection.store);
        connection.down = undefined;
        return result;
      } catch (error) {
        const outage = asOutage(error);
        const isKnownDown = outage.storeDown && connection.down !== undefined;
        const delayMs = outage.transient && !isKnownDown ? RETRY_DELAYS_MS[attempt] : undefined;
        if (delayMs === undefined) {
          connection.down = outage.storeDown
            ? { outage, untilMs: restUntil(startedMs, this.#clock.now()) }
            : undefined;
          throw outage;
        }
        await this.#clock.sleep(delayMs);
      }
    }
  }

  async close(): Promise<void> {
    const connections = [...this.#open.values()];
    this.#open.clear();
    await Promise.all(connections.map(closeQuietly));
  }
}

/** When something that failed, after trying for this long, is worth trying again. */
export function restUntil(startedMs: number, nowMs: number): number {
  return nowMs + Math.min((nowMs - startedMs) * REST_FACTOR, MAX_REST_MS);
}

/** Every write has been awaited by now, so a failure to close loses nothing. */
async function closeQuietly(connection: Connection): Promise<void> {
  await connection.store.then((store) => store.close()).catch(() => {});
}
