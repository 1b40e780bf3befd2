import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../core/collections.ts';
import { asOutage, Outage } from '../../core/errors.ts';
import { prefixFor } from '../../formats/schemas/frame.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Connections } from '../../stores/connections.ts';
import type { SinkTarget } from '../../stores/sink.ts';

const prefixes = new WeakMap<Connections, LRUCache<string, Buffer>>();

/** A schema is registered again after five minutes, in case the registry has lost it. */
export function registerWith(
  instance: Instance,
  connections: Connections,
): NonNullable<SinkTarget['register']> {
  const known = getOrCreate(
    prefixes,
    connections,
    () => new LRUCache<string, Buffer>({ max: 500, ttl: 300_000 }),
  );
  return async (topic, schema) => {
    const key = JSON.stringify([instance, topic, schema]);
    const cached = known.get(key);
    if (cached) return cached;
    const version = await connections
      .use(instance, '', async ({ registry }) => registry?.register(topic, schema))
      .catch((error: unknown) => {
        // The sink's own store is not down, and its other Flows must not wait.
        const { code, message, detail } = asOutage(error);
        throw new Outage(code, message, { detail });
      });
    if (!version) throw new TypeError(`${instance.system} is not a schema registry.`);
    known.set(key, prefixFor(version));
    return prefixFor(version);
  };
}
