import { epochDays, microOf, secondOfDay } from '../../core/values/calendar.ts';

/**
 * Arrays in Postgres's binary form, for parameters. Against text that it has to split and parse, they save
 * the server about a quarter of an upsert's time. Nothing in them needs escaping.
 */

/** A `CellWriter`'s text or an unchecked value, so it is canonical and in range. */
export type Cell = string | number | bigint | null;

export interface Element {
  /** As SQL names it. */
  readonly type: string;
  readonly oid: number;
  /** Absent for text, whose size varies. */
  readonly fixed?: {
    readonly bytes: number;
    write(view: DataView, offset: number, cell: NonNullable<Cell>): void;
  };
}

/** Postgres counts from 2000-01-01. */
const EPOCH_DAYS = 10_957;
const HEADER_BYTES = 20;
const LENGTH_BYTES = 4;
const NULL_LENGTH = -1;
const MAX_UTF8_BYTES_PER_UNIT = 3;
const GUESSED_TEXT_BYTES = 24;
/** Up to this length, copying ASCII by hand beats the call into Node. */
const SHORT_TEXT = 32;

export const TEXT: Element = { type: 'text', oid: 25 };

/** A date has ten characters, and a datetime more. */
const isInfinite = (cell: Cell): boolean => (cell as string).length < 10;

const MICROSECONDS: Element['fixed'] = {
  bytes: 8,
  write(view, offset, cell) {
    if (isInfinite(cell))
      return view.setBigInt64(offset, cell === 'infinity' ? 2n ** 63n - 1n : -(2n ** 63n));
    const days = BigInt((epochDays(cell as string) - EPOCH_DAYS) | 0);
    const seconds = days * 86_400n + BigInt(secondOfDay(cell as string) | 0);
    view.setBigInt64(offset, BigInt.asIntN(64, seconds * 1_000_000n + BigInt(microOf(cell as string) | 0)));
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
      write: (view, offset, cell) => view.setBigInt64(offset, typeof cell === 'bigint' ? cell : BigInt(cell)),
    },
  },
  {
    type: 'date',
    oid: 1082,
    fixed: {
      bytes: 4,
      write: (view, offset, cell) =>
        view.setInt32(
          offset,
          isInfinite(cell)
            ? cell === 'infinity'
              ? 2 ** 31 - 1
              : -(2 ** 31)
            : epochDays(cell as string) - EPOCH_DAYS,
        ),
    },
  },
  { type: 'timestamp without time zone', oid: 1114, fixed: MICROSECONDS },
  // Its cells are in UTC.
  { type: 'timestamp with time zone', oid: 1184, fixed: MICROSECONDS },
];

/** How cells of this type travel. Any type can be cast from text. */
export function elementFor(castType: string): Element {
  return ELEMENTS.find(({ type }) => type === castType) ?? TEXT;
}

export function binaryArray(cells: readonly Cell[], element: Element): Buffer {
  const array = new ArrayWriter(element, cells.length);
  for (const cell of cells) array.add(cell);
  return array.bytes();
}

export class ArrayWriter {
  readonly #element: Element;
  #buffer: Buffer;
  #view: DataView;
  #end = HEADER_BYTES;
  #count = 0;

  constructor(element: Element, expectedCount: number) {
    const cellBytes = LENGTH_BYTES + (element.fixed?.bytes ?? GUESSED_TEXT_BYTES);
    this.#element = element;
    this.#buffer = Buffer.allocUnsafe(HEADER_BYTES + expectedCount * cellBytes);
    this.#view = viewOf(this.#buffer);
  }

  add(cell: Cell): void {
    const start = this.#end + LENGTH_BYTES;
    const length = cell === null ? 0 : this.#write(cell, start);
    this.#makeRoom(start);
    this.#view.setInt32(this.#end, cell === null ? NULL_LENGTH : length);
    this.#end = start + length;
    this.#count++;
  }

  bytes(): Buffer {
    // Dimensions, whether it may have nulls, the elements' type, their number, and the first index.
    for (const [index, word] of [1, 1, this.#element.oid, this.#count, 1].entries())
      this.#view.setInt32(index * 4, word);
    return this.#buffer.subarray(0, this.#end);
  }

  /** Gives the number of bytes. */
  #write(cell: NonNullable<Cell>, start: number): number {
    const { fixed } = this.#element;
    if (!fixed) return this.#writeText(String(cell), start);
    this.#makeRoom(start + fixed.bytes);
    fixed.write(this.#view, start, cell);
    return fixed.bytes;
  }

  #writeText(text: string, start: number): number {
    this.#makeRoom(start + text.length * MAX_UTF8_BYTES_PER_UNIT);
    const buffer = this.#buffer;
    if (text.length > SHORT_TEXT) return buffer.write(text, start);
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code > 127) return buffer.write(text, start);
      buffer[start + index] = code;
    }
    return text.length;
  }

  #makeRoom(size: number): void {
    if (size <= this.#buffer.length) return;
    const larger = Buffer.allocUnsafe(Math.max(size, this.#buffer.length * 2));
    this.#buffer.copy(larger, 0, 0, this.#end);
    this.#buffer = larger;
    this.#view = viewOf(larger);
  }
}

function viewOf({ buffer, byteOffset, length }: Buffer): DataView {
  return new DataView(buffer, byteOffset, length);
}
