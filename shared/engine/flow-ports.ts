import type { Caution } from '../core/changes/cautions.ts';
import type { Clock } from '../core/ports.ts';
import type { Origin } from '../core/row.ts';
import type { ItemTable } from '../storage/item-table.ts';
import type { ObjectStore } from '../storage/object-store.ts';
import type { Sink } from '../stores/sink.ts';
import type { StepPorts } from './steps/step.ts';

export interface FlowPorts extends StepPorts {
  readonly clock: Clock;
  /** When to stop and park what is left, in epoch milliseconds. */
  readonly deadlineMs?: number;
  /** Where the last TRUNCATE of a table is noted. A preview has none. */
  readonly objects?: ObjectStore;
  /** The time that SQL and views take for now, in epoch milliseconds, if that is not the clock's. */
  readonly fixedTimeMs?: number;
  /** Where a view notes how it stands. */
  readonly table?: ItemTable;
}

export interface Timings {
  transformMs: number;
  writeMs: number;
  /** For how long a view's lock was held. */
  lockMs?: number;
}

export interface SinkOptions {
  /** The time that each stage takes is added to this. */
  readonly timings?: Timings;
  /** Overwrite an equal version too, which is how corrected SQL mends a table. */
  readonly repair?: boolean;
  /** The rows come from a Job. */
  readonly isBackfill?: boolean;
  /** How long the steps may compute. By default, as long as those of a Flow that has its Stream to itself. */
  readonly budgetMs?: number;
  readonly caution?: (caution: Caution) => void;
  /** The rows were set aside before: parked because their ids went backwards, or for any other reason. */
  readonly retryOf?: 'backwards' | 'others';
  /** Hears of a source row that a view has stored, but that is among its error rows. */
  readonly onErrorRow?: (origin: Origin) => void;
}

/** Where a view's input writes, in place of a store's sink. */
export interface StateSink {
  open(ports: FlowPorts, options: SinkOptions): Promise<(overwritesEqual: boolean) => Sink>;
  /** After each batch, even one that has changed nothing. @throws Outage if the view's own sink may be behind. */
  finish(ports: FlowPorts, options: SinkOptions): Promise<void>;
}

export function sqlTimeMs({ fixedTimeMs, clock }: Pick<FlowPorts, 'fixedTimeMs' | 'clock'>): number {
  return fixedTimeMs ?? clock.now();
}
