import { parquetWriteBuffer } from 'hyparquet-writer';
import { RowError } from '../../core/errors.ts';
import { type Decimal, powerOfTen } from '../../core/values/decimal.ts';
import { valueText } from '../../core/values/text.ts';
import type { Column, DecimalBounds, Present, ScalarKind } from '../../core/values/types.ts';
import { wellFormed } from '../row-errors.ts';
import type { FileFormat } from './formats.ts';
import { MAX_PRECISION, type S3SinkSettings } from './settings.ts';

type SchemaElement = NonNullable<Parameters<typeof parquetWriteBuffer>[0]['schema']>[number];

interface Layout {
  readonly element: Omit<SchemaElement, 'name'>;
  readonly convert?: (value: Present) => unknown;
}

const DAY_MS = 86_400_000;

const LAYOUTS: Partial<Record<ScalarKind, Layout>> = {
  boolean: { element: { type: 'BOOLEAN' } },
  byte: { element: { type: 'INT32' } },
  short: { element: { type: 'INT32' } },
  int: { element: { type: 'INT32' } },
  long: { element: { type: 'INT64' } },
  float: { element: { type: 'FLOAT' } },
  double: { element: { type: 'DOUBLE' } },
  binary: { element: { type: 'BYTE_ARRAY' } },
  date: {
    element: { type: 'INT32', converted_type: 'DATE' },
    convert: (value) => Date.parse(`${value}T00:00:00Z`) / DAY_MS,
  },
  datetime: {
    element: {
      type: 'INT64',
      converted_type: 'TIMESTAMP_MICROS',
      logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: false, unit: 'MICROS' },
    },
    convert: (value) => microsecondsOf(value as string),
  },
};

export function parquet(columns: readonly Column[], settings: S3SinkSettings): FileFormat {
  const layouts = columns.map((column) => ({ name: column.name, ...layoutOf(column, settings) }));
  const schema: SchemaElement[] = [
    { name: 'root', num_children: columns.length },
    ...layouts.map(({ name, element }) => ({ name, repetition_type: 'OPTIONAL' as const, ...element })),
  ];
  return {
    extension: 'parquet',
    contentType: 'application/vnd.apache.parquet',
    encode: (values) =>
      layouts.map(({ convert }, index) => {
        const value = values[index] ?? null;
        return value !== null && convert ? convert(value) : value;
      }),
    file(rows) {
      const columnData = columns.map(({ name }, index) => ({
        name,
        data: rows.map((row) => row[index]),
        // Every reader knows this encoding.
        encoding: 'PLAIN' as const,
      }));
      const codec = settings.compress ? 'SNAPPY' : 'UNCOMPRESSED';
      return new Uint8Array(parquetWriteBuffer({ schema, columnData, codec, rowGroupSize: rows.length }));
    },
  };
}

/** It follows from the column alone and never from the values, so that all of a table's files agree. */
function layoutOf({ name, type }: Column, { decimalScale }: S3SinkSettings): Layout {
  if (type.kind === 'decimal') {
    const declared = type.bounds && type.bounds.precision <= MAX_PRECISION ? type.bounds : undefined;
    const bounds = declared ?? { precision: MAX_PRECISION, scale: decimalScale };
    // The fewest bytes that hold every value and its sign, which is the length that Hive expects.
    const length = Math.ceil((powerOfTen(bounds.precision).toString(2).length + 1) / 8);
    return {
      element: { type: 'FIXED_LEN_BYTE_ARRAY', type_length: length, converted_type: 'DECIMAL', ...bounds },
      convert: (value) => unscaled(value as Decimal, bounds, name),
    };
  }
  return (
    LAYOUTS[type.kind as ScalarKind] ?? {
      element: { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
      convert: (value) => wellFormed(valueText(value, type), name),
    }
  );
}

function unscaled(value: Decimal, { precision, scale }: DecimalBounds, column: string): bigint {
  const digits = (value.unscaled * powerOfTen(scale)) / powerOfTen(value.scale);
  const bound = powerOfTen(precision);
  if (value.fitsScale(scale) && digits < bound && digits > -bound) return digits;
  throw new RowError(
    'DECIMAL_DOES_NOT_FIT',
    `"${column}" does not fit decimal(${precision},${scale}) exactly. Cast it in a SQL step, or change decimalScale.`,
  );
}

function microsecondsOf(datetime: string): bigint {
  const wholeMs = Date.parse(`${datetime.slice(0, 10)}T${datetime.slice(11, 19)}Z`);
  return BigInt(wholeMs) * 1000n + BigInt(datetime.slice(20));
}
