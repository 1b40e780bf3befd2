import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import type { Lookup, LookupTarget } from '../lookup.ts';
import type { Sink, SinkTarget } from '../sink.ts';
import { indexOf } from './address.ts';
import { Client } from './client.ts';
import { OpenSearchLookup } from './lookup.ts';
import { OpenSearchSink } from './sink.ts';

export class OpenSearchStore implements Store {
  readonly #client: Client;
  readonly #database: string;

  constructor(instance: Instance, database: string, secrets: Secrets) {
    this.#client = new Client(instance, secrets);
    this.#database = database;
  }

  sink(target: SinkTarget): Sink {
    return new OpenSearchSink(target, this.#client, indexOf(this.#database));
  }

  lookup(target: LookupTarget): Lookup {
    return new OpenSearchLookup(target, this.#client, indexOf(this.#database));
  }

  async ping(): Promise<void> {
    await this.#client.send({ method: 'GET', path: [], timeoutMs: 5000 });
  }

  async close(): Promise<void> {
    this.#client.close();
  }
}
