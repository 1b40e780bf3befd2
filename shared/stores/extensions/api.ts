import type { Column, Value } from '../../core/values/types.ts';

/** What authors of custom steps and sinks write against. An extension is a module whose default export is one. */

/**
 * A row by column name. A long is a `bigint`, a decimal a `Decimal`, binary a `Buffer`, and a date or a
 * datetime its text: `2024-03-05` or `2024-03-05 10:20:30.000000`.
 */
export type Fields = Readonly<Record<string, Value>>;

/** The `options` of the step or sink in the manifest. */
export type Options = Readonly<Record<string, unknown>>;

export interface CustomStepContext {
  readonly options: Options;
  /** Outputs an input row with the added columns. Emit a row twice to multiply it, or never to filter it. */
  emit(row: Fields, added?: Fields): void;
  /** Makes an input row a dead letter. The reason is logged, so it must not quote the row. */
  reject(row: Fields, reason: string): void;
}

export interface CustomStep {
  /**
   * The columns that it adds or replaces, as names and SQL types: `'total decimal, note string'`. The
   * others pass through unchanged, which lets a delete that carries only its key go around the step.
   */
  readonly adds: string | ((input: readonly Column[], options: Options) => string);
  /** Gets the rows of one batch that share a schema. If it throws, they are parked. */
  run(rows: readonly Fields[], context: CustomStepContext): void | Promise<void>;
}

export interface CustomSinkContext {
  readonly options: Options;
  /** Parts 3 and 4 of the sink's namespace. */
  readonly database: string;
  readonly table: string;
  readonly mode: 'upsert' | 'append';
  readonly keys: readonly string[];
  readonly columns: readonly Column[];
  /** The rows are deletes with only their keys and system fields. */
  readonly keyOnly: boolean;
  /** The rows are updates that leave out unchanged columns, which the store has to keep. */
  readonly isPartial: boolean;
  /** From the `custom` instance with the extension's name, if the manifest has one. */
  readonly url: string | undefined;
  password(): Promise<string | undefined>;
  /** Reports that the store already had an equal or greater `ums_id_`. */
  stale(row: Fields): void;
  /** Makes a row a dead letter. The reason is logged, so it must not quote the row. */
  reject(row: Fields, reason: string): void;
}

export interface CustomSink {
  /**
   * Resolves when the rows are durable. If it throws, they are parked, and may come again. An upsert gets
   * one row per key, and must keep the greatest `ums_id_`, deletes included.
   */
  write(rows: readonly Fields[], context: CustomSinkContext): void | Promise<void>;
}

export function defineStep(step: CustomStep): CustomStep {
  return step;
}

export function defineSink(sink: CustomSink): CustomSink {
  return sink;
}
