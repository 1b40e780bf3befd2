import type { Caution } from '../core/changes/cautions.ts';
import type { Change, Shape } from '../core/changes/change.ts';
import { cameBefore, type TruncateBounds } from '../core/changes/truncation.ts';
import type { Outage, RowError } from '../core/errors.ts';
import type { Namespace } from '../core/namespace.ts';
import type { KafkaRecord } from '../core/record.ts';
import type { SourcePosition } from '../core/row.ts';
import type { TimeSettings } from '../core/values/datetime.ts';
import type { Column } from '../core/values/types.ts';
import type { Renames } from '../spec/renames.ts';

export interface SinkTarget {
  readonly namespace: Namespace;
  readonly mode: 'upsert' | 'append';
  /** For the connector to read with its own `sinkSettings` schema. */
  readonly settings: Readonly<Record<string, unknown>>;
  /** What the source's wall-clock datetimes mean, for stores that keep instants. */
  readonly time: TimeSettings;
  /** For a repair: an upsert also overwrites an equal version. */
  readonly overwritesEqual: boolean;
  /** The rows come from a Job, and not from live traffic. */
  readonly isBackfill?: boolean;
  /** `project/flow`, under which an append records what it has written. */
  readonly writer: string;
  /** If its settings name a `registry`: registers an Avro schema, and gives what goes before each value. */
  readonly register?: (topic: string, schema: string) => Promise<Buffer>;
  /** The former names of the source's columns, by which a table may still know them. */
  readonly renames?: Renames;
  /** Hears of a value that was written, but may have been misread. */
  readonly caution?: (caution: Caution) => void;
}

export interface SinkBatch {
  readonly shape: Shape;
  /** For an upsert: one change per key, in an order of keys that all writers share. */
  readonly changes: readonly Change[];
  /** The columns of every shape in the Flow's batch, for a sink that has to create its table. */
  readonly allColumns: readonly Column[];
  /** Also refuse a change whose stored row has a later `ums_ts_`. A sink without `canKeepLater` ignores it. */
  readonly keepsLater?: boolean;
  /** For each change, the id by which its receiver can tell a repeat, if that is not to follow from its position. */
  readonly ids?: readonly string[];
  /** Where in Kafka one of the source rows in a change's origin is. */
  positionOf(source: number): SourcePosition;
}

/** A change that is in neither collection was written. */
export interface WriteResult {
  /** The store already held an equal or greater version. */
  readonly stale: ReadonlySet<Change>;
  /** A RowError makes the change a dead letter; an Outage parks it. Its neighbours are written. */
  readonly failed: ReadonlyMap<Change, RowError | Outage>;
  /**
   * For an append that writes each source row wholly and once. If present, nothing was written, because
   * a change shares a source row with one that failed or was written before. It lists the source rows
   * that were written before. The steps then run again without those and without the failed ones.
   */
  readonly undone?: readonly number[];
}

/** How the stored row of a key stands to a change. */
export type Comparison =
  | { readonly kind: 'absent' }
  /** The store could not have taken the change. Only `compareIn` says where an earlier row of its key is. */
  | { readonly kind: 'unwritable'; readonly reason: string; readonly place?: string }
  | {
      readonly kind: 'stored';
      readonly version: bigint | null;
      readonly isLive: boolean;
      readonly differing: readonly string[];
      /** If asked for: the stored values as exact text, by the lower-case names of their columns. */
      readonly values?: Readonly<Record<string, string | null>>;
      /** If asked for: what `list` calls the row. */
      readonly place?: string;
    };

/** For a change that has not been held against a stored row: there is none, or this failure is in the way. */
export function uncompared(failure: Error | undefined): Comparison {
  return failure ? { kind: 'unwritable', reason: failure.message } : { kind: 'absent' };
}

export function whyUnwritable(comparison: Comparison): string | undefined {
  return comparison.kind === 'unwritable' ? comparison.reason : undefined;
}

export interface CompareOptions {
  readonly withValues?: boolean;
  readonly withPlace?: boolean;
}

/** A row that is not marked as deleted. */
export interface ListedRow {
  /** The store's own name for it. The engine's values could be spelt in several ways, and this has one. */
  readonly place: string;
  /** As exact text, in the order of the sink's keys. */
  readonly key: readonly string[];
  readonly version: string | null;
  /** Its `ums_ts_`. */
  readonly time: string | null;
}

export interface Listing {
  readonly rows: readonly ListedRow[];
  /** Absent on the last page. */
  readonly next?: string;
}

export interface ListOptions {
  /** Nobody will look at the rows' times, so they may be null. */
  readonly withoutTimes?: boolean;
}

export const LISTED_ROWS = 10_000;

/** What can be known of a write without making it. */
export interface SinkCheck {
  /** The statement by which the write would first create its table. */
  readonly creation?: string;
  /** The changes that the table's columns could not hold. */
  readonly failed: WriteResult['failed'];
}

/** A row is older if its event time is below `time`, and its version too if there is one. Once deleted, it has that time. */
export interface Cutoff {
  readonly version?: bigint;
  readonly time: string;
  /** For a TRUNCATE, these say instead which rows are older. */
  readonly bounds?: TruncateBounds;
}

export function isOlder(version: bigint, time: string, cutoff: Cutoff): boolean {
  if (cutoff.bounds) return cameBefore(version, time, cutoff.bounds);
  return time < cutoff.time && (cutoff.version === undefined || version < cutoff.version);
}

export type CheckedBatch = Omit<SinkBatch, 'positionOf'>;

/**
 * An upsert must compare versions and write in one atomic step inside the store, and must keep deleted
 * rows. A sink throws an Outage when the store cannot take the batch; the same batch may then come again.
 */
export interface Sink {
  readonly canKeepLater?: boolean;
  write(batch: SinkBatch): Promise<WriteResult>;
  /** Reads the rows of these changes' keys and writes nothing. The answers are in the changes' order. */
  compare?(shape: Shape, changes: readonly Change[], options?: CompareOptions): Promise<Comparison[]>;
  /**
   * Holds a batch, which may have no changes, against the table and writes nothing.
   * @throws Misfit if the table cannot take rows of this shape.
   */
  check?(batch: CheckedBatch): Promise<SinkCheck>;
  /** Marks the live rows that are older than the cutoff as deleted. Resolves to their number. Undefined if this sink cannot. */
  deleteOlder?(cutoff: Cutoff): Promise<number | undefined>;
  /** A page of the table's live rows, of which one may come twice. Undefined if this table cannot be scanned. */
  list?(
    keys: readonly string[],
    after: string | undefined,
    options?: ListOptions,
  ): Promise<Listing | undefined>;
  /** `erase` takes any columns as the shape's keys, and not only the sink's own. */
  readonly canEraseByColumn?: boolean;
  /** Really removes the rows of these keys, deleted ones too, or only counts them. Undefined if this sink cannot. */
  erase?(shape: Shape, changes: readonly Change[], isDryRun: boolean): Promise<number | undefined>;
  /** Really removes all the rows that are marked as deleted. Undefined if this sink cannot. */
  eraseDeleted?(): Promise<number | undefined>;
  /** For a routing Flow: passes records on under the sink's namespace. Resolves to those that failed. */
  forward?(records: readonly KafkaRecord[]): Promise<ReadonlyMap<KafkaRecord, RowError | Outage>>;
}
