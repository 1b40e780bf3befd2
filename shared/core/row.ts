import type { KafkaRecord } from './record.ts';
import type { Value } from './values/types.ts';

export const ID_FIELD = 'ums_id_';
export const TIME_FIELD = 'ums_ts_';
export const OPERATION_FIELD = 'ums_op_';
export const UID_FIELD = 'ums_uid_';
/** Takes the place of `ums_op_` in a sink: 1 for a live row, 0 for a deleted one. */
export const ACTIVE_FIELD = 'ums_active_';

/** The fields that follow a row through its steps without being selected. */
export const SYSTEM_FIELDS: readonly string[] = [ID_FIELD, TIME_FIELD, OPERATION_FIELD, UID_FIELD];

/** Insert, update, delete, and the before-image of an update. */
export type Operation = 'i' | 'u' | 'd' | 'b';

export function isOperation(value: unknown): value is Operation {
  return value === 'i' || value === 'u' || value === 'd' || value === 'b';
}

/**
 * The source rows that a row was made from, by their numbers within the Flow's batch. A join or an
 * aggregate has several. This is what gives each source row exactly one outcome.
 */
export type Origin = number | readonly number[];

export interface Row {
  readonly values: readonly Value[];
  readonly origin: Origin;
}

/** The values at these positions. It runs for every row, where `map` is slow. */
export function pick(values: readonly Value[], positions: readonly number[]): Value[] {
  const picked: Value[] = new Array(positions.length);
  for (let index = 0; index < positions.length; index++)
    picked[index] = values[positions[index] as number] ?? null;
  return picked;
}

export function sourcesOf(origin: Origin): readonly number[] {
  return typeof origin === 'number' ? [origin] : origin;
}

/** More than fit in any event that Lambda delivers. */
export const MAX_ROWS_PER_MESSAGE = 1_000_000;

/** Where a source row is in Kafka, which is the same however often and by whatever way it is delivered. */
export interface SourcePosition {
  readonly record: Pick<KafkaRecord, 'cluster' | 'topic' | 'partition' | 'offset' | 'timestamp'>;
  /** Its place in the message, from 0. */
  readonly row: number;
  readonly isLastRow: boolean;
}
