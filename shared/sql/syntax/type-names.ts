import { InvalidExpression } from '../../core/errors.ts';
import { suggestion } from '../../core/suggest.ts';
import type { Column, DataType, DecimalType, ScalarKind } from '../../core/values/types.ts';
import { LIMITS } from '../limits.ts';
import { TIMESTAMP_NTZ } from '../types/coercion.ts';
import { MAX_PRECISION } from '../types/decimal-types.ts';
import { CALENDAR_INTERVAL } from '../types/intervals.ts';
import { readIntervalType } from '../types/read-interval.ts';

const ZONELESS = ['timestamp_ntz', 'timestampntz'];

const SPELLINGS: Readonly<Partial<Record<ScalarKind, readonly string[]>>> = {
  boolean: ['boolean'],
  byte: ['tinyint', 'byte'],
  short: ['smallint', 'short'],
  int: ['int', 'integer'],
  long: ['bigint', 'long'],
  float: ['float', 'real'],
  double: ['double'],
  decimal: ['decimal', 'dec', 'numeric'],
  string: ['string', 'varchar', 'char'],
  binary: ['binary'],
  date: ['date'],
  datetime: ['timestamp', 'timestamp_ltz', 'datetime', ...ZONELESS],
};

const KINDS = new Map(
  Object.entries(SPELLINGS).flatMap(([kind, names]) =>
    names.map((name) => [name, kind as ScalarKind] as const),
  ),
);

/** What Spark means by `decimal` with no precision. */
const SPARK_DECIMAL: DecimalType = { kind: 'decimal', bounds: { precision: 10, scale: 0 } };

/** Reads a type as Spark spells it: `decimal(10,2)`, `array<struct<id: int>>`. */
export function parseType(text: string, bareDecimal: DecimalType = SPARK_DECIMAL): DataType {
  const reader = new TypeReader(text, bareDecimal);
  return reader.whole(() => reader.type(0));
}

/** The type of a cast may also be an interval, which no column or parameter can have. */
export function parseCastType(text: string): DataType {
  const [isInterval, fields] = /^interval(?: (.*))?$/i.exec(text) ?? [];
  if (!isInterval) return parseType(text);
  const type = fields ? readIntervalType(fields) : CALENDAR_INTERVAL;
  if (type) return type;
  throw new InvalidExpression('Write the type like "interval day", or "interval year to month".');
}

/** Reads names and types: `id int, tags array<string>`. */
export function parseFields(text: string, bareDecimal: DecimalType = SPARK_DECIMAL): Column[] {
  const reader = new TypeReader(text, bareDecimal);
  return reader.whole(() => reader.fields(0));
}

/** Reads a nested type, or the fields of a struct without the `struct<>` around them. */
export function parseSchema(text: string): DataType {
  return /^\s*(array|map|struct)\s*</i.test(text)
    ? parseType(text)
    : { kind: 'struct', fields: parseFields(text) };
}

class TypeReader {
  readonly #words: string[];
  readonly #bareDecimal: DecimalType;

  constructor(text: string, bareDecimal: DecimalType) {
    this.#words = text.match(/`[^`]*`|[\p{L}\p{N}_]+|\S/gu) ?? [];
    this.#bareDecimal = bareDecimal;
  }

  whole<Result>(read: () => Result): Result {
    const type = read();
    if (this.#words.length > 0)
      throw new InvalidExpression(`The type has an unexpected "${this.#words[0]}".`);
    return type;
  }

  type(depth: number): DataType {
    if (depth > LIMITS.nesting)
      throw new InvalidExpression(`The type nests more than ${LIMITS.nesting} deep.`);
    const name = (this.#words.shift() ?? '').toLowerCase();
    if (!['array', 'map', 'struct'].includes(name)) return this.#scalar(name);
    this.#expect('<');
    const type = this.#nested(name, depth + 1);
    this.#expect('>');
    return type;
  }

  fields(depth: number): Column[] {
    const fields: Column[] = [];
    do {
      const name = (this.#words.shift() ?? '').replaceAll('`', '');
      this.#accept(':');
      fields.push({ name, type: this.type(depth) });
    } while (this.#accept(','));
    return fields;
  }

  #nested(name: string, depth: number): DataType {
    if (name === 'struct') return { kind: 'struct', fields: this.fields(depth) };
    const first = this.type(depth);
    if (name === 'array') return { kind: 'array', element: first };
    this.#expect(',');
    return { kind: 'map', key: first, value: this.type(depth) };
  }

  #scalar(name: string): DataType {
    const kind = KINDS.get(name);
    if (!kind) throw new InvalidExpression(`Unknown type "${name}".${suggestion(name, KINDS.keys())}`);
    const numbers: number[] = [];
    if (['decimal', 'string'].includes(kind) && this.#accept('(')) {
      do numbers.push(Number(this.#words.shift()));
      while (this.#accept(','));
      this.#expect(')');
    }
    if (ZONELESS.includes(name)) return TIMESTAMP_NTZ;
    if (kind !== 'decimal') return { kind };
    const [precision, scale = 0] = numbers;
    if (precision === undefined) return this.#bareDecimal;
    if (!(precision >= 1 && precision <= MAX_PRECISION && scale >= 0 && scale <= precision)) {
      throw new InvalidExpression(
        `A decimal has a precision from 1 to ${MAX_PRECISION}, and a scale no greater than that.`,
      );
    }
    return { kind, bounds: { precision, scale } };
  }

  #accept(symbol: string): boolean {
    return this.#words[0] === symbol && this.#words.shift() !== undefined;
  }

  #expect(symbol: string): void {
    if (!this.#accept(symbol)) throw new InvalidExpression(`The type lacks a "${symbol}".`);
  }
}
