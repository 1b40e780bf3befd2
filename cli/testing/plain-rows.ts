import { orRowError } from '../../shared/core/errors.ts';
import { parseDatetime, type TimeSettings } from '../../shared/core/values/datetime.ts';
import { Decimal } from '../../shared/core/values/decimal.ts';
import { isNumber, isObject, type JsonObject, jsonTextOf, textOf } from '../../shared/core/values/json.ts';
import { TimeZone } from '../../shared/core/values/time-zone.ts';
import { type DataType, isNumeric } from '../../shared/core/values/types.ts';
import type { UmsType } from '../../shared/formats/cells.ts';
import { parseExactly } from '../../shared/formats/json-text.ts';
import { umsType } from '../../shared/formats/ums/encode.ts';
import { settingFor } from '../../shared/spec/mirror.ts';

/** Rows as a person writes them, without types. */

export function cellTextOf(cell: unknown): string {
  if (cell instanceof Date) return cell.toISOString();
  return typeof cell === 'bigint' ? String(cell) : textOf(cell);
}

export function cellIn(row: JsonObject, name: string): string | null {
  const cell = Object.entries(row).find(([own]) => own.toLowerCase() === name.toLowerCase())?.[1] ?? null;
  return cell === null ? null : cellTextOf(cell);
}

/** In lower case, and in the order in which they first appear. */
export function namesIn(rows: readonly JsonObject[]): string[] {
  return [...new Set(rows.flatMap(Object.keys).map((name) => name.toLowerCase()))];
}

/** A number with a point is a decimal, so that money stays exact. Dates and times are text unless they are declared. */
export function columnsOf(
  rows: readonly JsonObject[],
  declared: Readonly<Record<string, UmsType>>,
): { name: string; type: { kind: UmsType } }[] {
  return namesIn([...rows, declared]).map((name) => {
    const cells = rows.flatMap((row) =>
      Object.entries(row).flatMap(([own, cell]) =>
        own.toLowerCase() === name && cell !== null ? [cell] : [],
      ),
    );
    return { name, type: { kind: settingFor(declared, name) ?? typeOf(cells) } };
  });
}

function typeOf(cells: readonly unknown[]): UmsType {
  const areAll = (test: (cell: unknown) => boolean): boolean => cells.length > 0 && cells.every(test);
  if (areAll((cell) => isNumber(cell) || typeof cell === 'bigint'))
    return areAll((cell) => /^-?\d{1,18}$/.test(String(cell))) ? 'long' : 'decimal';
  if (areAll((cell) => typeof cell === 'boolean')) return 'boolean';
  if (areAll((cell) => cell instanceof Date)) return 'datetime';
  if (areAll(Array.isArray)) return 'jsonarray';
  return areAll(isObject) ? 'jsonobject' : 'string';
}

/** Text that is the same for equal values of a type, so that 2.50 meets 2.5, and a time needs no microseconds. */
export function comparable(text: string | null, type: DataType | undefined): string | null {
  if (text === null || !type) return text;
  const kind = umsType(type);
  const plain = orRowError(() => {
    if (isNumeric(type)) return Decimal.parse(text)?.withoutTrailingZeros().toString();
    if (kind === 'datetime') return parseDatetime(text, IN_UTC)?.replace(/\.?0*$/, '');
    return kind === 'jsonobject' || kind === 'jsonarray' ? jsonTextOf(parseExactly(text)) : text;
  });
  return typeof plain === 'string' ? plain : text;
}

export const IN_UTC: TimeSettings = { timeZone: TimeZone.UTC, subMicroseconds: 'reject' };
