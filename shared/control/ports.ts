import type { Launcher, Scheduler } from '../runners/jobs/jobs.ts';
import type { MetricSeries } from '../runners/monitoring/series.ts';
import type { StreamPorts } from '../runners/stream/handler.ts';
import type { Instance } from '../spec/instance.ts';
import type { Connect } from '../stores/connections.ts';

/** What the API needs of a deployment, or of the local runtime. */
export interface ControlPorts extends StreamPorts {
  readonly launcher: Launcher;
  readonly scheduler: Scheduler;
  readonly series: MetricSeries;
  readonly connect: Connect;
  /** Absent in the local runtime, which starts a Stream for any name and has an embedded Postgres. */
  readonly deployment?: {
    readonly streams: readonly string[];
    /** It has a database for the state of views whose sink is not Postgres. */
    readonly hasViewState?: boolean;
  };
  /** The least time for which both Streams run a Flow that moves. */
  readonly minOverlapMs: number;
  writeSecret(name: string, value: string): Promise<void>;
  /** A cluster's topics, or undefined if that takes an instance. Absent in a local runtime without Kafka. */
  listTopics?(instance: Instance | undefined): Promise<readonly string[] | undefined>;
  /** Has the topics follow the Flows. */
  onPublished(): Promise<void>;
}
