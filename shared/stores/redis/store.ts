import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import type { Lookup, LookupTarget } from '../lookup.ts';
import type { Sink, SinkTarget } from '../sink.ts';
import { RedisConnection } from './connection.ts';
import { RedisLookup } from './lookup.ts';
import { RedisSink } from './sink.ts';

export class RedisStore implements Store {
  readonly #connection: RedisConnection;
  readonly #database: string;

  constructor(instance: Instance, database: string, secrets: Secrets) {
    this.#connection = new RedisConnection(instance, secrets);
    this.#database = database;
  }

  sink(target: SinkTarget): Sink {
    return new RedisSink(target, this.#connection);
  }

  lookup(target: LookupTarget): Lookup {
    return new RedisLookup(target, this.#database, this.#connection);
  }

  async ping(): Promise<void> {
    await this.#connection.use((client) => client.ping());
  }

  async close(): Promise<void> {
    this.#connection.close();
  }
}
