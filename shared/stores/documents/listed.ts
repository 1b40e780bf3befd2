import { orRowError } from '../../core/errors.ts';
import { ACTIVE_FIELD, ID_FIELD, TIME_FIELD } from '../../core/row.ts';
import { parseDatetime, type TimeSettings } from '../../core/values/datetime.ts';
import { textOf } from '../../core/values/json.ts';
import type { ListedRow } from '../sink.ts';

export const LISTED_FIELDS: readonly string[] = [ID_FIELD, TIME_FIELD, ACTIVE_FIELD];

/** Nothing for a deleted row. The original marks one in Redis with -1. */
export function listedRow(
  place: string,
  key: readonly string[],
  cellOf: (field: string) => unknown,
  time: TimeSettings,
): ListedRow[] {
  const [version, moment, active] = LISTED_FIELDS.map((field) => cellOf(field) ?? null);
  if (['0', '-1'].includes(textOf(active))) return [];
  const datetime = orRowError(() => parseDatetime(textOf(moment), time));
  return [
    {
      place,
      key,
      version: version === null ? null : textOf(version),
      time: typeof datetime === 'string' ? datetime : null,
    },
  ];
}
