import { RowError } from '../core/errors.ts';
import { MAX_ROWS_PER_MESSAGE } from '../core/row.ts';

/** Well above real use: Lambda delivers at most 6 MB, MongoDB nests 100 deep, and MySQL has 4,096 columns. */
export const MAX_MESSAGE_BYTES = 32_000_000;
export const MAX_DEPTH = 256;
export const MAX_COLUMNS = 10_000;
/** Rows that share their message's other fields can make far more cells than the message has bytes. */
const MAX_CELLS = 20_000_000;

export function requireSize(rows: number, columns: number): void {
  if (rows > MAX_ROWS_PER_MESSAGE)
    throw new RowError('TOO_MANY_ROWS', `A message holds at most ${MAX_ROWS_PER_MESSAGE} rows. Split it.`);
  if (columns > MAX_COLUMNS)
    throw new RowError(
      'TOO_MANY_COLUMNS',
      `A message has at most ${MAX_COLUMNS} columns. Nest the others in a field.`,
    );
  if (rows * columns > MAX_CELLS)
    throw new RowError('TOO_MANY_ROWS', `A message's rows have at most ${MAX_CELLS} cells in all. Split it.`);
}

export const TOO_DEEP = new RowError(
  'TOO_DEEP',
  `The message nests more than ${MAX_DEPTH} levels deep. Flatten it.`,
);
