import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import type { Lookup, LookupTarget } from '../lookup.ts';
import type { Sink, SinkTarget } from '../sink.ts';
import { Gateway } from './gateway.ts';
import { HBaseLookup } from './lookup.ts';
import { HBaseSink } from './sink.ts';

export class HBaseStore implements Store {
  readonly #gateway: Gateway;
  readonly #database: string;

  constructor(instance: Instance, database: string, secrets: Secrets) {
    this.#gateway = new Gateway(instance, secrets);
    this.#database = database;
  }

  sink(target: SinkTarget): Sink {
    return new HBaseSink(target, this.#gateway);
  }

  lookup(target: LookupTarget): Lookup {
    return new HBaseLookup(target, this.#database, this.#gateway);
  }

  /** Unlike its own version, the gateway has to ask HBase for this one. */
  async ping(): Promise<void> {
    const reply = await this.#gateway.send({ method: 'GET', path: '/version/cluster' });
    if (reply.status !== 200) throw this.#gateway.refusal(reply);
  }

  async close(): Promise<void> {
    this.#gateway.close();
  }
}
