import { ConfigurationError, RowError } from '../../core/errors.ts';
import { ACTIVE_FIELD, ID_FIELD, OPERATION_FIELD, SYSTEM_FIELDS, TIME_FIELD } from '../../core/row.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { valueText } from '../../core/values/text.ts';
import {
  type Column,
  columnIndex,
  isNested,
  isNumeric,
  typeName,
  type Value,
} from '../../core/values/types.ts';
import { cellReader } from '../../formats/cells.ts';
import { umsType } from '../../formats/ums/encode.ts';
import type { LookupKey } from '../../stores/lookup.ts';

type Values = readonly Value[];

/** How a row and its matches become output rows. */
export interface Combination {
  /** The columns that follow the input's. */
  readonly added: readonly Column[];
  /** `isFirst` is whether this is the batch's first row with its key. @throws RowError */
  combine(row: Values, matches: readonly Values[], isFirst: boolean): Values[];
}

export function joining(
  join: 'left' | 'inner',
  input: readonly Column[],
  fetched: readonly Column[],
  keys: readonly LookupKey[],
): Combination {
  const kept = fetched.flatMap(({ name }, index) => {
    const lower = name.toLowerCase();
    const repeatsKey = keys.some(
      ({ field, column }) => field.toLowerCase() === lower && column?.toLowerCase() === lower,
    );
    // A looked-up table may be a sink itself. The row keeps its own system fields.
    if (repeatsKey || SYSTEM_FIELDS.includes(lower) || lower === ACTIVE_FIELD) return [];
    if (columnIndex(input, name) < 0 && columnIndex(fetched, name) === index) return [index];
    throw new ConfigurationError(
      `The lookup's column "${name}" has the name of another. Rename it with "as".`,
    );
  });
  const padding = join === 'left' ? [[]] : [];
  return {
    added: fetched.filter((_, index) => kept.includes(index)),
    combine: (row, matches) =>
      (matches.length > 0 ? matches : padding).map((match: Values) =>
        row.concat(kept.map((index) => match[index] ?? null)),
      ),
  };
}

/** Appends each key's fetched rows, once, in the shape of the input. */
export function uniting(
  input: readonly Column[],
  fetched: readonly Column[],
  time: TimeSettings,
): Combination {
  const missing = [ID_FIELD, TIME_FIELD].find(
    (name) => columnIndex(input, name) >= 0 && columnIndex(fetched, name) < 0,
  );
  if (missing)
    throw new ConfigurationError(`The rows of a union lookup need their own "${missing}". Select it.`);
  const cells = input.map((column) => cellIn(column, fetched, time));
  return {
    added: [],
    combine: (row, matches, isFirst) =>
      isFirst ? [row, ...matches.map((match) => cells.map((cell) => cell(match)))] : [row],
  };
}

function cellIn(
  { name, type }: Column,
  fetched: readonly Column[],
  time: TimeSettings,
): (match: Values) => Value {
  if (name.toLowerCase() === OPERATION_FIELD) return () => 'i';
  const index = columnIndex(fetched, name);
  const source = fetched[index];
  const read = cellReader(umsType(type));
  // As in the original, a number that the lookup does not give is zero.
  if (!source) return () => (isNumeric(type) ? read('0', time) : null);
  if (isNested(type))
    throw new ConfigurationError(`A union lookup cannot fill "${name}", which is ${typeName(type)}.`);
  return (match) => {
    const value = match[index] ?? null;
    try {
      return value === null ? null : read(valueText(value, source.type), time);
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
      throw new RowError(
        'BAD_LOOKUP_VALUE',
        `The looked-up column "${name}" does not fit ${typeName(type)}. Cast it in the lookup.`,
      );
    }
  };
}
