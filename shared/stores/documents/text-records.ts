import { orRowError, RowError } from '../../core/errors.ts';
import { ACTIVE_FIELD, ID_FIELD } from '../../core/row.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { canonicalKey, valueText } from '../../core/values/text.ts';
import type { DataType, Present } from '../../core/values/types.ts';
import { cellReader } from '../../formats/cells.ts';
import { umsType } from '../../formats/ums/encode.ts';
import type { Matches } from '../lookup.ts';
import { wellFormed } from '../row-errors.ts';
import type { SelectedField, SimpleLookup } from '../simple-lookup.ts';
import type { CompareOptions, Comparison } from '../sink.ts';
import type { Cell } from './tree.ts';

/** A row of a key-value store, as the UMS text of its fields. A null is left out. */
export type TextRecord = ReadonlyMap<string, string>;

/** @throws RowError */
export function encodableText(name: string, value: Present, type: DataType): string {
  return wellFormed(valueText(value, type), name, 'BAD_VALUE');
}

export function compareRecord(
  stored: TextRecord | undefined,
  cells: readonly Cell[],
  time: TimeSettings,
  { withValues }: CompareOptions = {},
): Comparison {
  if (!stored) return { kind: 'absent' };
  const version = stored.get(ID_FIELD) ?? '';
  const isLive = stored.get(ACTIVE_FIELD) === '1';
  const differs = (cell: Cell): boolean =>
    cell.name === ACTIVE_FIELD ? isLive !== (cell.value === 1) : !holds(stored.get(cell.name), cell, time);
  return {
    kind: 'stored',
    version: /^-?\d+$/.test(version) ? BigInt(version) : null,
    isLive,
    differing: cells.filter(differs).map(({ name }) => name),
    ...(withValues && {
      values: Object.fromEntries(cells.map(({ name }) => [name, stored.get(name) ?? null])),
    }),
  };
}

function holds(text: string | undefined, { value, type }: Cell, time: TimeSettings): boolean {
  if (text === undefined || value === null) return text === undefined && value === null;
  if (text === valueText(value, type)) return true;
  const stored = orRowError(() => cellReader(umsType(type))(text, time));
  return !(stored instanceof RowError) && canonicalKey([stored]) === canonicalKey([value]);
}

/** The one row that a key has, in the types that the query names. */
export function selectedRow(
  fields: readonly SelectedField[],
  cellOf: (field: string) => unknown,
  time: TimeSettings,
): Matches {
  return orRowError(() => [
    fields.map(({ field, name, type }) => {
      const cell = cellOf(field) ?? null;
      const value = cell === null ? null : orRowError(() => type.read(cell, time));
      if (!(value instanceof RowError)) return value;
      throw new RowError(
        'BAD_LOOKUP_VALUE',
        `The looked-up field "${name}" does not fit ${type.kind}. Give it another type in the lookup.`,
      );
    }),
  ]);
}

export function meetsConstants(record: TextRecord, constants: SimpleLookup['constants']): boolean {
  return constants.every(({ field, text, kind }) => {
    const stored = record.get(field);
    if (stored === undefined || kind !== 'decimal') return stored === text;
    const wanted = Decimal.parse(text);
    return wanted !== undefined && Decimal.parse(stored)?.compare(wanted) === 0;
  });
}
