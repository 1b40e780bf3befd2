import type * as z from 'zod';
import type { Instance } from '../config/instance.ts';
import type { Namespace } from '../model/namespace.ts';
import type { Secrets } from '../ports.ts';
import type { Sink, SinkTarget } from './sink.ts';

/** Everything about one kind of store. Declaring it loads no driver; `connect` does. */
export interface Connector {
  /** Part 1 of its namespaces. */
  readonly system: string;
  /** The sink settings that this store has beyond the common ones. */
  readonly sinkSettings: z.ZodObject;
  /** @throws ConfigurationError if the instance's address cannot be used. It does not connect. */
  checkInstance(instance: Instance): void;
  /** Why the store cannot have a table at this address, if that is so. */
  namespaceProblem?(namespace: Namespace): string | undefined;
  connect(instance: Instance, database: string, secrets: Secrets): Promise<Store>;
}

/** One database of one instance. All the Flows that use it share its few connections. */
export interface Store {
  sink(target: SinkTarget): Sink;
  close(): Promise<void>;
}
