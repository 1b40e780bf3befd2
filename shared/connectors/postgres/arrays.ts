import { epochDays, microOf, SECONDS_PER_DAY, wallSeconds } from '../../values/calendar.ts';
import { bigintOf } from '../../values/digits.ts';

/**
 * Arrays in Postgres's binary form, for parameters. Against text that it has to split and parse, they save
 * the server about a quarter of an upsert's time. Nothing in them needs escaping.
 */

export interface Element {
  /** As SQL names it. */
  readonly type: string;
  readonly oid: number;
  /** Absent for text, whose size varies. */
  readonly fixed?: {
    readonly bytes: number;
    /** The cell is a `CellWriter`'s, so it is canonical and in range. */
    write(view: DataView, offset: number, cell: string): void;
  };
}

/** Postgres counts from 2000-01-01. */
const EPOCH_DAYS = 10_957;
const HEADER_BYTES = 20;
const LENGTH_BYTES = 4;
const NULL_LENGTH = -1;
const MAX_UTF8_BYTES_PER_UNIT = 3;

export const TEXT: Element = { type: 'text', oid: 25 };

const MICROSECONDS: Element['fixed'] = {
  bytes: 8,
  write(view, offset, cell) {
    const seconds = BigInt(wallSeconds(cell) - EPOCH_DAYS * SECONDS_PER_DAY);
    view.setBigInt64(offset, seconds * 1_000_000n + BigInt(microOf(cell)));
  },
};

const ELEMENTS: readonly Element[] = [
  {
    type: 'smallint',
    oid: 21,
    fixed: { bytes: 2, write: (view, offset, cell) => view.setInt16(offset, Number(cell)) },
  },
  {
    type: 'integer',
    oid: 23,
    fixed: { bytes: 4, write: (view, offset, cell) => view.setInt32(offset, Number(cell)) },
  },
  {
    type: 'bigint',
    oid: 20,
    fixed: {
      bytes: 8,
      write: (view, offset, cell) => view.setBigInt64(offset, bigintOf(cell) ?? BigInt(cell)),
    },
  },
  {
    type: 'date',
    oid: 1082,
    fixed: { bytes: 4, write: (view, offset, cell) => view.setInt32(offset, epochDays(cell) - EPOCH_DAYS) },
  },
  { type: 'timestamp without time zone', oid: 1114, fixed: MICROSECONDS },
  // Its cells are in UTC.
  { type: 'timestamp with time zone', oid: 1184, fixed: MICROSECONDS },
];

/** How cells of this type travel. Any type can be cast from text. */
export function elementFor(castType: string): Element {
  return ELEMENTS.find(({ type }) => type === castType) ?? TEXT;
}

export function binaryArray(cells: readonly (string | null)[], { oid, fixed }: Element): Buffer {
  let room = HEADER_BYTES + cells.length * (LENGTH_BYTES + (fixed?.bytes ?? 0));
  if (!fixed) for (const cell of cells) room += (cell?.length ?? 0) * MAX_UTF8_BYTES_PER_UNIT;
  const buffer = Buffer.allocUnsafe(room);
  const view = new DataView(buffer.buffer, buffer.byteOffset, room);

  // Dimensions, whether it may have nulls, the elements' type, their number, and the first index.
  for (const [index, word] of [1, 1, oid, cells.length, 1].entries()) view.setInt32(index * 4, word);
  let end = HEADER_BYTES;
  for (const cell of cells) {
    const start = end + LENGTH_BYTES;
    const length = cell === null ? NULL_LENGTH : (fixed?.bytes ?? buffer.write(cell, start));
    if (cell !== null) fixed?.write(view, start, cell);
    view.setInt32(end, length);
    end = start + Math.max(length, 0);
  }
  return buffer.subarray(0, end);
}
