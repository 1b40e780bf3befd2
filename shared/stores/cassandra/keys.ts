import { types } from 'cassandra-driver';
import { at } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { storedText } from './codecs.ts';
import type { Field } from './layout.ts';
import { quoted } from './table.ts';

/** How rows are found by their keys. */

export type KeyPart = Pick<Field, 'column' | 'type'>;

const MAX_KEY_BYTES = 65_535;
const MAX_PLACES = 8;

/** A partition is found by its key's bytes, so another writer's 2.50 is not under 2.5. */
export function hasSpellings({ column }: KeyPart): boolean {
  return column.role === 'partition_key' && column.typeName === 'decimal';
}

export function keyCondition(parts: readonly KeyPart[]): string {
  return parts.map(({ column }) => `${quoted(column.name)} = ?`).join(' and ');
}

/** Each needs a query of its own, because `in` would take them for one. */
export function spellingsOfKey(parts: readonly KeyPart[], values: readonly unknown[]): unknown[][] {
  return values.reduce<unknown[][]>(
    (heads, value, index) => {
      const own = hasSpellings(at(parts, index))
        ? spellingsOf(Decimal.parse(String(value)) as Decimal)
        : [value];
      return heads.flatMap((head) => own.map((spelling) => [...head, spelling]));
    },
    [[]],
  );
}

function spellingsOf(shortest: Decimal): types.BigDecimal[] {
  return Array.from({ length: Math.max(MAX_PLACES - shortest.scale, 0) + 1 }, (_, zeros) =>
    types.BigDecimal.fromString(String(shortest.toScale(shortest.scale + zeros))),
  );
}

/** Why no row can have these values in its primary key, if that is so. */
export function keyFault(
  parts: readonly KeyPart[],
  values: readonly unknown[],
  time: TimeSettings,
): RowError | undefined {
  const sizes = parts.map(({ type }, index) => {
    const value = values[index];
    return Buffer.byteLength(Buffer.isBuffer(value) ? value : (storedText(value, type, time) ?? ''));
  });
  const partition = parts.filter(({ column }) => column.role === 'partition_key');
  const empty = parts.find(
    (part, index) =>
      values[index] === null || (sizes[index] === 0 && partition.length === 1 && partition[0] === part),
  );
  if (empty)
    return new RowError(
      'BAD_KEY',
      `Cassandra cannot find a row by an empty "${empty.column.name}". Give it a value in a SQL step.`,
    );
  // Each part of a composite key has its length before it, and one byte after it.
  if (sizes.reduce((sum, size) => sum + size + 3, 0) <= MAX_KEY_BYTES) return undefined;
  return new RowError('BAD_KEY', `A primary key has at most ${MAX_KEY_BYTES} bytes. Hash it in a SQL step.`);
}
