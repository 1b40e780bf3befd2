import { orRowError, RowError } from '../../core/errors.ts';
import { parseDatetime, type TimeSettings } from '../../core/values/datetime.ts';
import type { Value } from '../../core/values/types.ts';
import { cellReader, type UmsType } from '../../formats/cells.ts';
import type { TableColumn } from './table.ts';

/** @throws RowError if the engine has no such value. */
export function lookedUpValue(text: string, kind: UmsType, column: string, time: TimeSettings): Value {
  const value = orRowError(() => cellReader(kind)(text, time));
  if (!(value instanceof RowError)) return value;
  throw new RowError(
    'BAD_LOOKUP_VALUE',
    `The looked-up column "${column}" is not a plain ${kind}. Cast it in the lookup.`,
  );
}

/** Respells a stored timestamp as UMS would, if UMS can. An instant is given in UTC, without an offset. */
export function storedText(
  { baseType }: TableColumn,
  text: string | null,
  time: TimeSettings,
): string | null {
  if (text === null || !baseType.startsWith('timestamp')) return text;
  const datetime = orRowError(() => parseDatetime(baseType === 'timestamptz' ? `${text}+00` : text, time));
  return typeof datetime === 'string' ? datetime : text;
}
