import type { FlowPorts } from '../../engine/run-flow.ts';
import type { Instance } from '../../spec/instance.ts';
import { Connections } from '../../stores/connections.ts';
import type { Store } from '../../stores/connector.ts';
import type { Sink, SinkTarget } from '../../stores/sink.ts';

/** A sink without its `write`, so that nothing which holds one can change a store. */
export type SinkReader = Omit<Sink, 'write' | 'deleteOlder'>;

/** Connects to the real sink, if it is called. */
export type ReadSink = <Result>(work: (sink: SinkReader) => Promise<Result>) => Promise<Result>;

export type InPlaceOfSink = (target: SinkTarget, read: ReadSink) => Sink;

/** Passes lookups on to the real stores, and gives each write to a stand-in. */
export class ReadOnlyConnections extends Connections {
  readonly #real: Connections;
  readonly #inPlaceOfSink: InPlaceOfSink;

  constructor({ connections, clock }: FlowPorts, inPlaceOfSink: InPlaceOfSink) {
    super(() => Promise.reject(new Error('A preview has no connections of its own.')), clock);
    this.#real = connections;
    this.#inPlaceOfSink = inPlaceOfSink;
  }

  override use<Result>(
    instance: Instance,
    database: string,
    work: (store: Store) => Promise<Result>,
  ): Promise<Result> {
    return work({
      sink: (target) => ({
        ...this.#inPlaceOfSink(target, (read) =>
          this.#real.use(instance, database, (store) => read(store.sink(target))),
        ),
        deleteOlder: async () => 0,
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
