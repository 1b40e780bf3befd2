import type pg from 'pg';
import { ConfigurationError, orRowError } from '../../core/errors.ts';
import { parseDatetime, type TimeSettings } from '../../core/values/datetime.ts';
import type { Column, Value } from '../../core/values/types.ts';
import type { UmsType } from '../../formats/cells.ts';
import { lookedUpValue } from '../sql/read-values.ts';

/** Makes Postgres write values in the forms that are read here, whatever the server's defaults are. */
export const OUTPUT_SETTINGS = `
  set local datestyle = 'ISO'; set local timezone = 'UTC';
  set local bytea_output = 'hex'; set local extra_float_digits = 3`;

/** Leaves every value as Postgres's text, because the driver's numbers and dates would round. */
export const AS_TEXT = { getTypeParser: () => (text: string) => text } as pg.CustomTypesConfig;

/** `JSON.parse` interns each text of up to ten characters, which makes it ten times as slow over short keys. */
const PADDING = '.'.repeat(11);

/** For a text that travels in JSON and differs from row to row. */
export function padded(expression: string): string {
  return `'${PADDING}' || ${expression}`;
}

export function unpadded(text: string | null | undefined): string | undefined {
  return text?.slice(PADDING.length);
}

/** By type id. Any other type is read as a string. */
const KINDS = new Map<number, UmsType>([
  [16, 'boolean'],
  [17, 'binary'],
  [20, 'long'],
  [21, 'int'],
  [23, 'int'],
  [700, 'float'],
  [701, 'double'],
  [1082, 'date'],
  [1114, 'datetime'],
  [1184, 'datetime'],
  [1700, 'decimal'],
]);

const MONEY = 790;

export function columnsOf(fields: readonly pg.FieldDef[]): Column[] {
  const money = fields.find(({ dataTypeID }) => dataTypeID === MONEY);
  // Its text depends on the server's locale, and as a string it would turn to null in arithmetic.
  if (money)
    throw new ConfigurationError(`The looked-up column "${money.name}" is money. Cast it to numeric.`);
  return fields.map(({ name, dataTypeID }) => ({ name, type: { kind: KINDS.get(dataTypeID) ?? 'string' } }));
}

/** Respells Postgres's text as UMS would, so that a stored value and a Flow's can be read side by side. */
export function storedText(text: string | null, baseType: string, time: TimeSettings): string | null {
  if (text === null) return null;
  if (baseType === 'bytea') return Buffer.from(text.slice(2), 'hex').toString('base64');
  if (baseType !== 'timestamp' && baseType !== 'timestamptz') return text;
  const datetime = orRowError(() => parseDatetime(text, time));
  // UMS has no spelling for a value such as `infinity`.
  return typeof datetime === 'string' ? datetime : text;
}

/** @throws RowError for a value such as `infinity` or a numeric NaN. */
export function readRow(
  cells: readonly (string | null)[],
  columns: readonly Column[],
  time: TimeSettings,
): Value[] {
  return columns.map(({ name, type: { kind } }, index) => {
    const text = cells[index] ?? null;
    if (text === null) return null;
    if (kind === 'boolean') return text === 't';
    if (kind === 'binary') return Buffer.from(text.slice(2), 'hex');
    return lookedUpValue(text, kind as UmsType, name, time);
  });
}
