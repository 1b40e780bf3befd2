import type { Change, Shape } from '../../core/changes/change.ts';
import { isPartialUpdate } from '../../core/changes/partial-rows.ts';
import { RowError } from '../../core/errors.ts';
import { ACTIVE_FIELD, SYSTEM_FIELDS, TIME_FIELD } from '../../core/row.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import type { Decimal } from '../../core/values/decimal.ts';
import {
  asFinite,
  type Column,
  columnIndex,
  type DataType,
  typeName,
  type Value,
} from '../../core/values/types.ts';
import { cellReader } from '../../formats/cells.ts';
import { umsType } from '../../formats/ums/encode.ts';
import type { Values } from '../../sql/expression.ts';
import { fitDecimal } from '../../sql/types/decimal-types.ts';
import type { StoredRow } from '../../stores/view-state.ts';
import type { QueryTable, StoredInput } from './head.ts';

/**
 * An input's rows are stored as exact text, so that they can be read again when a column's type widens. A row is its
 * version, its event time and its id, then its columns. A deleted one has only the first two.
 */
export type InputRow = readonly (string | null)[];

/** A change that is ready to be stored. */
export interface Identified {
  readonly id: string;
  readonly change: Change;
  /** Its values as they are stored. */
  readonly texts: InputRow;
  /** It leaves a row, where a delete leaves only its version. */
  readonly isLive: boolean;
}

export const ROW_PLACES = { version: 0, time: 1, id: 2, columns: 3 } as const;

/** In a history: 0 for a delete, and 1 for any other change. */
export const ACTIVE_COLUMN: Column = { name: ACTIVE_FIELD, type: { kind: 'int' } };

/** Each kind can hold those before it. */
const WIDENINGS: readonly (readonly string[])[] = [
  ['int', 'long', 'float', 'double', 'decimal'],
  ['date', 'datetime'],
];

export function isLive(row: InputRow): boolean {
  return row.length > ROW_PLACES.id;
}

/** Without parsing the rest, which most changes only overwrite. */
export function versionIn({ payload }: StoredRow): bigint {
  return BigInt(payload.slice(2, payload.indexOf('"', 2)));
}

/** The id is not stored twice. */
export function payloadOf(row: InputRow): string {
  return JSON.stringify(isLive(row) ? row.with(ROW_PLACES.id, '') : row);
}

export function inputRowOf({ id, payload }: StoredRow): InputRow {
  const row: (string | null)[] = JSON.parse(payload);
  if (isLive(row)) row[ROW_PLACES.id] = id;
  return row;
}

/** Adds the columns that are new, and widens those whose type these do not fit. */
export function learnColumns(input: Pick<StoredInput, 'columns'>, columns: readonly Column[]): void {
  for (const { name, type: own, sentAs } of columns.map(asFinite)) {
    if (SYSTEM_FIELDS.includes(name)) continue;
    const [index, kind] = [columnIndex(input.columns, name), own.kind === 'null' ? own.kind : umsType(own)];
    const known = input.columns[index]?.type.kind ?? 'null';
    const isWider = WIDENINGS.some(
      (kinds) => kinds.includes(known) && kinds.indexOf(kind) > kinds.indexOf(known),
    );
    if (known === 'null' || isWider)
      input.columns[index < 0 ? input.columns.length : index] = { name, type: { kind }, sentAs };
  }
}

/** Makes of each change of a shape the row to store, given the one that is stored. */
export function rowMaker(
  input: StoredInput,
  shape: Shape,
): (identified: Identified, before: StoredRow | undefined) => InputRow {
  const sources = input.columns.map(({ name }) => columnIndex(shape.columns, name));
  const timeIndex = columnIndex(shape.columns, TIME_FIELD);
  const keepsOthers = (isPartialUpdate(shape) || shape.renews) && sources.includes(-1);
  return ({ id, change: { version }, texts, isLive: isKept }, before) => {
    const row = [String(version), texts[timeIndex] ?? null];
    if (!isKept) return row;
    const kept = keepsOthers && before ? inputRowOf(before) : [];
    row.push(id);
    for (const source of sources) row.push((source < 0 ? kept[row.length] : texts[source]) ?? null);
    return row;
  };
}

/** Gives a stored row the query's types. It reads only the needed columns. @throws RowError */
export function rowReader(
  { name, columns }: QueryTable,
  needed: readonly number[],
  time: TimeSettings,
): (row: Values) => Values {
  const readers = needed.flatMap((position) => {
    const column = columns[position] as QueryTable['columns'][number];
    return column.from === undefined
      ? []
      : { position, from: column.from, column, read: readerOf(column.type) };
  });
  return (row) => {
    const values = new Array<Value>(columns.length).fill(null);
    for (const { position, from, column, read } of readers) {
      const text = row[from] ?? null;
      try {
        if (text !== null) values[position] = read(text as string, time);
      } catch (error) {
        if (!(error instanceof RowError)) throw error;
        const fix = 'Give it another type in the "columns" of the input, or of its source.';
        throw new RowError(
          'BAD_VALUE',
          `Column "${column.name}" of ${name} has a value that is no ${typeName(column.type)}. ${fix}`,
          error.message,
        );
      }
    }
    return values;
  };
}

function readerOf(type: DataType): (text: string, time: TimeSettings) => Value {
  const refuse = (): never => {
    throw new RowError('BAD_VALUE', 'does not fit');
  };
  if (type.kind === 'null') return refuse;
  const read = cellReader(umsType(type));
  if (type.kind !== 'decimal' || !type.bounds) return read;
  const { scale } = type.bounds;
  return (text, time) => {
    const value = read(text, time) as Decimal | null;
    return value && ((value.fitsScale(scale) && fitDecimal(value, type)) || refuse());
  };
}
