import { RowError } from '../core/errors.ts';
import type { TimeSettings } from '../core/values/datetime.ts';
import { Decimal } from '../core/values/decimal.ts';
import { isNumber, isObject } from '../core/values/json.ts';
import { TimeZone } from '../core/values/time-zone.ts';
import type { Value } from '../core/values/types.ts';
import { cellReader, cellText, UMS_TYPES, type UmsType } from './cells.ts';
import type { SourceColumn } from './decoded.ts';
import { datetimeOfEpoch, EPOCH_UNITS, type EpochUnit } from './unix-time.ts';

/** How a JSON value that is not null becomes a column's value. */
export interface CellType {
  readonly kind: SourceColumn['type']['kind'];
  /** @throws RowError whose message continues the sentence `Field "name" ...`. */
  read(cell: unknown, time: TimeSettings): Value;
}

function plain(kind: UmsType): CellType {
  const read = cellReader(kind);
  return { kind, read: (cell, time) => read(typeof cell === 'string' ? cell : cellText(cell, kind), time) };
}

export const PLAIN = Object.fromEntries(UMS_TYPES.map((kind) => [kind, plain(kind)])) as Readonly<
  Record<UmsType, CellType>
>;

const UNKNOWN: CellType = { kind: 'null', read: () => null };

/** Every number is a decimal, which is exact, so that `1` and `1.5` are of one type. */
export function inferredType(cell: unknown): CellType {
  if (cell === null || cell === undefined) return UNKNOWN;
  if (isNumber(cell)) return PLAIN.decimal;
  if (typeof cell === 'boolean') return PLAIN.boolean;
  if (Array.isArray(cell)) return PLAIN.jsonarray;
  return isObject(cell) ? PLAIN.jsonobject : PLAIN.string;
}

export function wholeNumber(cell: unknown, time: TimeSettings): bigint {
  return PLAIN.long.read(cell, time) as bigint;
}

/** A number of units since 1970. A `local` one is wall-clock time that was counted as if it were UTC. */
export function epochType(unit: EpochUnit, clock: 'instant' | 'local'): CellType {
  return {
    kind: 'datetime',
    read: (cell, time) =>
      datetimeOfEpoch(
        PLAIN.decimal.read(cell, time) as Decimal,
        unit,
        clock === 'local' ? { ...time, timeZone: TimeZone.UTC } : time,
      ),
  };
}

const NANOS_PER_DAY = new Decimal(86_400_000_000_000n);

export const EPOCH_DAYS: CellType = {
  kind: 'date',
  read(cell, time) {
    const nanos = new Decimal(wholeNumber(cell, time)).multiply(NANOS_PER_DAY);
    return datetimeOfEpoch(nanos, 'nanos', { ...time, timeZone: TimeZone.UTC }).slice(0, 10);
  },
};

const MAX_DECIMAL_BYTES = 400;
const MAX_SCALE = 1000;

/** Kafka Connect's: a big-endian two's complement in Base64, or with decimal.format=numeric a bare number. */
export function base64Decimal(scale: number): CellType {
  return {
    kind: 'decimal',
    read(cell, time) {
      if (typeof cell !== 'string') return PLAIN.decimal.read(cell, time);
      const bytes = PLAIN.binary.read(cell, time) as Buffer;
      if (
        bytes.length === 0 ||
        bytes.length > MAX_DECIMAL_BYTES ||
        !Number.isInteger(scale) ||
        Math.abs(scale) > MAX_SCALE
      )
        throw new RowError('BAD_VALUE', 'is not a decimal in Base64 with a scale');
      const unscaled = BigInt.asIntN(bytes.length * 8, BigInt(`0x${bytes.toString('hex')}`));
      return scale < 0 ? new Decimal(unscaled * 10n ** BigInt(-scale)) : new Decimal(unscaled, scale);
    },
  };
}

const NAMED = new Map<string, CellType>([
  ...Object.entries(PLAIN),
  ['epoch-days', EPOCH_DAYS],
  ...EPOCH_UNITS.flatMap((unit): [string, CellType][] => [
    [`timestamp-${unit}`, epochType(unit, 'instant')],
    [`local-timestamp-${unit}`, epochType(unit, 'local')],
  ]),
]);

export const TYPE_NAMES: readonly string[] = [...NAMED.keys(), 'base64-decimal(SCALE)'];

const SQL_NAMES = new Map([
  ['integer', 'int'],
  ['bigint', 'long'],
  ['text', 'string'],
  ['numeric', 'decimal'],
  ['timestamp', 'datetime'],
]);

/** The type that a source's `columns` name. */
export function namedType(text: string): CellType | undefined {
  const name = text.trim().toLowerCase();
  const scale = /^base64-decimal\((\d{1,3})\)$/.exec(name)?.[1];
  return scale ? base64Decimal(Number(scale)) : NAMED.get(SQL_NAMES.get(name) ?? name);
}
