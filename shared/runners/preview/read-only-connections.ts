import type { FlowPorts } from '../../engine/flow-ports.ts';
import type { Instance } from '../../spec/instance.ts';
import { Connections } from '../../stores/connections.ts';
import type { Store } from '../../stores/connector.ts';
import { memoryState } from '../../stores/memory-state.ts';
import type { Sink, SinkTarget } from '../../stores/sink.ts';
import type { InState } from '../../stores/view-state.ts';

/** A sink without its `write`, so that nothing which holds one can change a store. */
export type SinkReader = Omit<Sink, 'write' | 'deleteOlder' | 'erase' | 'eraseDeleted'>;

/** Connects to the real sink, if it is called. */
export type ReadSink = <Result>(work: (sink: SinkReader) => Promise<Result>) => Promise<Result>;

export type InPlaceOfSink = (target: SinkTarget, read: ReadSink) => Sink;

export const ACCEPT_ALL: InPlaceOfSink = () => ({
  write: async () => ({ stale: new Set(), failed: new Map() }),
});

/** Passes lookups on to the real stores, gives each write to a stand-in, and keeps one view's state in memory. */
export class ReadOnlyConnections extends Connections {
  readonly #real: Connections;
  readonly #inPlaceOfSink: InPlaceOfSink;
  readonly #viewState: InState;

  constructor({ connections, clock }: FlowPorts, inPlaceOfSink: InPlaceOfSink) {
    super(() => Promise.reject(new Error('A preview has no connections of its own.')), clock);
    this.#real = connections;
    this.#viewState = memoryState(clock);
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
      viewState: () => this.#viewState,
      close: async () => {},
    });
  }
}
