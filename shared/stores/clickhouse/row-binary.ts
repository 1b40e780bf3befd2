import { Outage } from '../../core/errors.ts';

/** Each cell's bytes, without its length or its mark of being null. */
export type Cells = readonly (Buffer | null)[];

export interface Framing {
  readonly isNullable: boolean;
  readonly codec: { readonly size?: number };
}

const [PRESENT, NULL] = [Buffer.of(0), Buffer.of(1)];

export function writeRows(columns: readonly Framing[], rows: readonly Cells[]): Buffer {
  const pieces: Buffer[] = [];
  for (const row of rows) {
    for (const [index, { isNullable, codec }] of columns.entries()) {
      const cell = row[index];
      if (isNullable) pieces.push(cell ? PRESENT : NULL);
      if (cell && codec.size === undefined) pieces.push(lengthBytes(cell.length));
      if (cell) pieces.push(cell);
    }
  }
  return Buffer.concat(pieces);
}

function lengthBytes(length: number): Buffer {
  const bytes: number[] = [];
  for (let rest = length; rest > 0 || bytes.length === 0; rest >>>= 7)
    bytes.push(rest > 127 ? (rest & 127) | 128 : rest);
  return Buffer.from(bytes);
}

export function readRows(columns: readonly Framing[], reply: Buffer): Cells[] {
  let offset = 0;
  const take = (size: number): Buffer => {
    offset += size;
    if (offset <= reply.length) return reply.subarray(offset - size, offset);
    throw new Outage('BAD_REPLY', "ClickHouse's reply ends in the middle of a row.", { transient: true });
  };
  const takeLength = (): number => {
    const byte = take(1).readUInt8();
    return byte < 128 ? byte : byte - 128 + 128 * takeLength();
  };
  const rows: Cells[] = [];
  while (offset < reply.length)
    rows.push(
      columns.map(({ isNullable, codec }) =>
        isNullable && take(1)[0] ? null : take(codec.size ?? takeLength()),
      ),
    );
  return rows;
}
