import { Outage } from '../../core/errors.ts';

/** Each cell's bytes, without its length or its mark of being null. */
export type Cells = readonly (Buffer | null)[];

/** How the end of a value is found. With neither, its length goes before it, as a string's does. */
export interface Extent {
  readonly size?: number;
  /** Moves past a value whose own parts say where it ends. */
  skip?(cursor: Cursor): void;
}

export interface Framing {
  readonly isNullable: boolean;
  readonly codec: Extent;
}

export const [PRESENT, NULL] = [Buffer.of(0), Buffer.of(1)];

export function writeRows(columns: readonly Framing[], rows: readonly Cells[]): Buffer {
  const pieces: Buffer[] = [];
  for (const row of rows) {
    for (const [index, { isNullable, codec }] of columns.entries()) {
      const cell = row[index];
      if (isNullable) pieces.push(cell ? PRESENT : NULL);
      if (cell) pieces.push(...framed(codec, cell));
    }
  }
  return Buffer.concat(pieces);
}

export function framed({ size, skip }: Extent, bytes: Buffer): Buffer[] {
  return size === undefined && !skip ? [lengthBytes(bytes.length), bytes] : [bytes];
}

export function lengthBytes(length: number): Buffer {
  const bytes: number[] = [];
  for (let rest = length; rest > 0 || bytes.length === 0; rest >>>= 7)
    bytes.push(rest > 127 ? (rest & 127) | 128 : rest);
  return Buffer.from(bytes);
}

export function readRows(columns: readonly Framing[], reply: Buffer): Cells[] {
  const cursor = new Cursor(reply);
  const rows: Cells[] = [];
  while (!cursor.isAtEnd)
    rows.push(
      columns.map(({ isNullable, codec }) => (isNullable && cursor.byte() ? null : cursor.value(codec))),
    );
  return rows;
}

export class Cursor {
  readonly #bytes: Buffer;
  #offset = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  get isAtEnd(): boolean {
    return this.#offset === this.#bytes.length;
  }

  take(size: number): Buffer {
    this.#offset += size;
    if (this.#offset <= this.#bytes.length) return this.#bytes.subarray(this.#offset - size, this.#offset);
    throw new Outage('BAD_REPLY', "ClickHouse's reply ends in the middle of a row.", { transient: true });
  }

  byte(): number {
    return this.take(1).readUInt8();
  }

  length(): number {
    const byte = this.byte();
    return byte < 128 ? byte : byte - 128 + 128 * this.length();
  }

  text(): string {
    return String(this.take(this.length()));
  }

  /** A count, and then that many items. */
  list<Item>(read: () => Item): Item[] {
    const items: Item[] = [];
    for (let left = this.length(); left > 0; left--) items.push(read());
    return items;
  }

  value({ size, skip }: Extent): Buffer {
    if (!skip) return this.take(size ?? this.length());
    const start = this.#offset;
    skip(this);
    return this.#bytes.subarray(start, this.#offset);
  }
}
