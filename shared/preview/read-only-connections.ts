import type { Instance } from '../config/instance.ts';
import { Connections } from '../connectors/connections.ts';
import type { Store } from '../connectors/connector.ts';
import type { Sink, SinkBatch, SinkTarget, WriteResult } from '../connectors/sink.ts';
import type { FlowPorts } from '../pipeline/run-flow.ts';

/** A sink without its `write`, so that nothing which holds one can change a store. */
export type SinkReader = Omit<Sink, 'write'>;

/** Connects to the real sink, if it is called. */
type ReadSink = <Result>(work: (sink: SinkReader) => Promise<Result>) => Promise<Result>;

export type InPlaceOfWrite = (batch: SinkBatch, target: SinkTarget, read: ReadSink) => Promise<WriteResult>;

/** Passes lookups on to the real stores, and gives each write to a stand-in. */
export class ReadOnlyConnections extends Connections {
  readonly #real: Connections;
  readonly #inPlaceOfWrite: InPlaceOfWrite;

  constructor({ connections, clock }: FlowPorts, inPlaceOfWrite: InPlaceOfWrite) {
    super(() => Promise.reject(new Error('A preview has no connections of its own.')), clock);
    this.#real = connections;
    this.#inPlaceOfWrite = inPlaceOfWrite;
  }

  override use<Result>(
    instance: Instance,
    database: string,
    work: (store: Store) => Promise<Result>,
  ): Promise<Result> {
    return work({
      sink: (target) => ({
        write: (batch) =>
          this.#inPlaceOfWrite(batch, target, (read) =>
            this.#real.use(instance, database, (store) => read(store.sink(target))),
          ),
      }),
      lookup: (target) => ({
        fetch: (request) =>
          this.#real.use(instance, database, (store) => {
            if (!store.lookup) throw new TypeError(`The ${instance.system} connector has no lookup.`);
            return store.lookup(target).fetch(request);
          }),
      }),
      close: async () => {},
    });
  }
}
