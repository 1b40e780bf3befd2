import * as z from 'zod';
import type { Schema } from '../core/changes/change.ts';
import { at } from '../core/collections.ts';
import { RowError } from '../core/errors.ts';
import {
  ACTIVE_FIELD,
  ID_FIELD,
  OPERATION_FIELD,
  type Operation,
  SYSTEM_FIELDS,
  TIME_FIELD,
} from '../core/row.ts';
import type { TimeSettings } from '../core/values/datetime.ts';
import { fieldOf, isObject, type JsonObject, jsonTextOf } from '../core/values/json.ts';
import type { Untyped, Value } from '../core/values/types.ts';
import { type CellType, inferredType, namedType, pinnedType, TYPE_NAMES } from './cell-types.ts';
import { type DecodedMessage, fieldError, type SourceColumn, schemaOf } from './decoded.ts';
import { requireSize } from './limits.ts';
import { untypedType, withDoubt } from './untyped.ts';

/** Rows as JSON objects, which is how every change format has them. */
export interface LooseRows {
  readonly operation: Operation;
  readonly rows: readonly JsonObject[];
  /** For an update: each row's earlier values, whole or only those that changed. */
  readonly before?: readonly unknown[];
  readonly absent?: Schema['absent'];
  /** The type that the message declares for a column. */
  typeOf?(name: string): CellType | undefined;
  /** How the producer encodes the columns that have no type. */
  readonly untyped?: Untyped;
  gapOf?(name: string, cell: unknown): SourceColumn['gap'];
}

export interface RowContext {
  readonly eventTime: string;
  readonly time: TimeSettings;
  /** The source's own types, by lower-case name. */
  readonly pins: ReadonlyMap<string, Pin>;
  /** Position -1 is for the keys that the message's rows have left. */
  versionAt(position: number): bigint;
}

export const columnsSetting = z
  .record(z.string().min(1), z.string().refine(namedType, `Use one of: ${TYPE_NAMES.join(', ')}.`))
  .optional()
  .describe('Types for some columns, in place of those that are inferred or sent.');

export interface WithColumns {
  readonly columns?: z.output<typeof columnsSetting>;
}

export function pinsOf({ columns = {} }: WithColumns): RowContext['pins'] {
  return new Map(
    Object.entries(columns).map(([name, type]) => [
      name.toLowerCase(),
      { name, type: namedType(type) as CellType },
    ]),
  );
}

interface Pin {
  readonly name: string;
  readonly type: CellType;
}

interface Field {
  readonly column: SourceColumn;
  readonly type: CellType;
}

export const SYSTEM_COLUMNS: readonly SourceColumn[] = [
  { name: ID_FIELD, type: { kind: 'long' } },
  { name: TIME_FIELD, type: { kind: 'datetime' } },
  { name: OPERATION_FIELD, type: { kind: 'string' } },
];

/** A table that a Flow filled has these itself, and the change's own take their place. */
const REPLACED = new Set([...SYSTEM_FIELDS.slice(0, 3), ACTIVE_FIELD]);

export function decodeLooseRows(loose: LooseRows, context: RowContext): DecodedMessage {
  const fields = fieldsOf(loose, context);
  const { eventTime, time } = context;
  const rows = loose.rows.map((row, position) =>
    readRow([context.versionAt(position), eventTime, loose.operation], row, fields, time),
  );
  const previous = loose.before?.map((before, position) =>
    changedValues(before, loose.rows[position], fields, context),
  );
  const columns = schemaOf([...SYSTEM_COLUMNS, ...fields.map(({ column }) => column)], loose.absent);
  return { columns, rows, previous, timeOf: always(eventTime) };
}

/** Apart, so that the closure does not keep the parsed JSON alive. */
function always(time: string): () => string {
  return () => time;
}

function fieldsOf({ rows, typeOf, gapOf, untyped }: LooseRows, { pins }: RowContext): Field[] {
  const samples = new Map<string, unknown>();
  for (const row of rows)
    for (const name of Object.keys(row)) samples.set(name, samples.get(name) ?? row[name]);
  const sent = new Set([...samples.keys()].map((name) => name.toLowerCase()));
  for (const [key, { name }] of pins) if (!sent.has(key)) samples.set(name, null);
  requireSize(rows.length, samples.size);
  return [...samples].flatMap(([name, sample]) => {
    if (REPLACED.has(name.toLowerCase())) return [];
    const pin = pins.get(name.toLowerCase())?.type;
    const declared = pin ? pinnedType(pin, sample) : withDoubt(typeOf?.(name), untyped);
    const usual = declared ?? (untyped ? untypedType(sample, untyped) : inferredType(sample));
    const type = (rows.length === 1 && usual.standIn?.(sample)) || usual;
    const column = { name, type: { kind: type.kind }, gap: gapOf?.(name, sample), sentAs: type.sentAs };
    return [{ column, type }];
  });
}

function readRow(
  values: Value[],
  row: JsonObject,
  fields: readonly Field[],
  time: TimeSettings,
): Value[] | RowError {
  const systemCount = values.length;
  try {
    for (const { column, type } of fields) {
      const cell = fieldOf(row, column.name);
      values.push(cell === null || column.gap === 'unchanged' ? null : type.read(cell, time));
    }
    return values;
  } catch (error) {
    const { code, message } = fieldError(at(fields, values.length - systemCount).column, error);
    return new RowError(code, `${message} The source's "columns" can give it another type.`);
  }
}

/** No stored row has a value that cannot be read, so such a value is passed over. */
function changedValues(
  before: unknown,
  row: JsonObject | undefined,
  fields: readonly Field[],
  { time, versionAt }: RowContext,
): Map<string, Value> | undefined {
  if (!isObject(before) || !row) return undefined;
  const changed = new Map<string, Value>();
  for (const { column, type } of fields) {
    const [was, is] = [fieldOf(before, column.name), fieldOf(row, column.name)];
    const isSame = was === is || (typeof was === 'object' && jsonTextOf(was) === jsonTextOf(is));
    if (isSame || column.gap || !Object.hasOwn(before, column.name)) continue;
    try {
      changed.set(column.name, was === null ? null : type.read(was, time));
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
    }
  }
  return changed.size > 0 ? changed.set(ID_FIELD, versionAt(-1)) : undefined;
}
