import { createHash, randomUUID } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { InvalidExpression } from '../../core/errors.ts';
import { epochDays } from '../../core/values/calendar.ts';
import type { Decimal } from '../../core/values/decimal.ts';
import type { TimeZone } from '../../core/values/time-zone.ts';
import type { DataType, Present, Value } from '../../core/values/types.ts';
import type { Expression } from '../expression.ts';
import { countsMonths, isCounted } from '../types/intervals.ts';
import { type Bind, type FunctionDefinition, scalar } from './definition.ts';
import { MANY, requireCount, strict } from './signature.ts';
import { murmur3, xxHash64 } from './spark-hashes.ts';

const SPARK_SEED = 42n;
/** Spark holds a decimal of up to this precision in a long. */
const LONG_DIGITS = 18;

const digest = (algorithm: string, bytes: Buffer): string =>
  createHash(algorithm).update(bytes).digest('hex');

function sha2(bytes: Buffer, bits: number): string | null {
  return [0, 224, 256, 384, 512].includes(bits) ? digest(`sha${bits || 256}`, bytes) : null;
}

function littleEndian(value: bigint, width: 4 | 8): Buffer {
  return Buffer.from(new BigInt64Array([value]).buffer, 0, width);
}

/** The shortest two's complement, as Java's `BigInteger.toByteArray` gives it. */
function bigEndian(value: bigint): Buffer {
  let width = 1;
  while (BigInt.asIntN(width * 8, value) !== value) width++;
  return Buffer.from(
    BigInt.asUintN(width * 8, value)
      .toString(16)
      .padStart(width * 2, '0'),
    'hex',
  );
}

/** The runs of bytes that Spark hashes for a value, in order. A null has none. */
function byteRuns(type: DataType, timeZone: TimeZone): (value: Value) => Buffer[] {
  if (type.kind === 'map')
    throw new InvalidExpression('A map cannot be hashed, because its order is not defined.');
  if (type.kind !== 'array' && type.kind !== 'struct') {
    const bytesOf = scalarBytes(type, timeZone);
    return (value) => (value === null ? [] : [bytesOf(value)]);
  }
  const inner = (type.kind === 'array' ? [type.element] : type.fields.map((field) => field.type)).map((own) =>
    byteRuns(own, timeZone),
  );
  return (items) =>
    ((items ?? []) as Value[]).flatMap((item, index) => inner[index % inner.length]?.(item) ?? []);
}

function scalarBytes(type: DataType, timeZone: TimeZone): (value: Present) => Buffer {
  switch (type.kind) {
    case 'boolean':
    case 'byte':
    case 'short':
    case 'int':
      return (value) => littleEndian(BigInt(value as number), 4);
    case 'long':
      return (value) => littleEndian(value as bigint, 8);
    case 'float':
    case 'double':
      // Adding zero turns -0 into 0, and a fresh NaN has the same bits as Java's.
      return (value) => {
        const number = Number.isNaN(value) ? Number.NaN : (value as number) + 0;
        return Buffer.from(
          (type.kind === 'float' ? new Float32Array([number]) : new Float64Array([number])).buffer,
        );
      };
    case 'interval':
      if (!isCounted(type))
        throw new InvalidExpression('An interval that mixes months with days cannot be hashed.');
      return (value) => littleEndian(value as bigint, countsMonths(type) ? 4 : 8);
    case 'date':
      return (value) => littleEndian(BigInt(epochDays(value as string)), 4);
    case 'datetime':
      return (value) => littleEndian(timeZone.epochMicros(value as string), 8);
    case 'decimal': {
      const { bounds } = type;
      if (!bounds)
        throw new InvalidExpression(
          "A decimal's hash depends on its precision. Cast it to decimal(p,s) first.",
        );
      return (value) =>
        bounds.precision > LONG_DIGITS
          ? bigEndian((value as Decimal).unscaled)
          : littleEndian((value as Decimal).unscaled, 8);
    }
    default:
      return (value) => Buffer.from(value as string);
  }
}

function typedHash(kind: 'int' | 'long', hash: (bytes: Buffer, seed: bigint) => bigint): Bind<Expression> {
  return (args, context) => {
    requireCount(args, context, 1, MANY);
    const parts = args.map(({ type, evaluate }) => ({ evaluate, runsOf: byteRuns(type, context.timeZone) }));
    return {
      type: { kind },
      evaluate(row) {
        const runs = parts.flatMap(({ evaluate, runsOf }) => runsOf(evaluate(row)));
        const result = runs.reduce((seed, bytes) => hash(bytes, seed), SPARK_SEED);
        return kind === 'int' ? Number(result) : result;
      },
    };
  };
}

export const HASHES: readonly FunctionDefinition[] = [
  scalar(
    'md5(binary)',
    'The MD5 digest in hexadecimal.',
    strict(['binary'], 'string', (bytes) => digest('md5', bytes)),
  ),
  scalar(
    'sha1(binary)',
    'The SHA-1 digest in hexadecimal.',
    strict(['binary'], 'string', (bytes) => digest('sha1', bytes)),
    { names: ['sha'] },
  ),
  scalar(
    'sha2(binary, bits)',
    'A SHA-2 digest of 224, 256, 384 or 512 bits.',
    strict(['binary', 'int'], 'string', sha2),
  ),
  scalar(
    'crc32(binary)',
    'The CRC-32 checksum.',
    strict(['binary'], 'long', (bytes) => BigInt(crc32(bytes))),
  ),
  scalar('hash(a, ...)', "Spark's 32-bit Murmur3 hash.", typedHash('int', murmur3)),
  scalar('xxhash64(a, ...)', "Spark's 64-bit hash.", typedHash('long', xxHash64)),
  scalar(
    'uuid()',
    'A random UUID.',
    strict([], 'string', () => randomUUID()),
    { isVolatile: () => true },
  ),
];
