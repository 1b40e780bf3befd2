import avsc from 'avsc';
import type { Change, Shape } from '../../core/changes/change.ts';
import { Misfit } from '../../core/errors.ts';
import { epochDays } from '../../core/values/calendar.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import type { Decimal } from '../../core/values/decimal.ts';
import { valueText } from '../../core/values/text.ts';
import type { DataType, Present } from '../../core/values/types.ts';
import { LONG } from '../../formats/schemas/avro-types.ts';

export interface AvroRows {
  /** For the registry. */
  readonly schema: string;
  write(change: Change): Buffer;
}

interface AvroType {
  readonly type: string | { readonly type: string; readonly [note: string]: unknown };
  convert(value: never): unknown;
}

const NAME = /^[A-Za-z_]\w*$/;

/**
 * Every field may be null and defaults to it, so that adding or dropping a column is a compatible change.
 * @throws Misfit
 */
export function avroRows({ columns }: Shape, table: string, time: TimeSettings): AvroRows {
  const unfit = columns.find(({ name }) => !NAME.test(name));
  if (unfit)
    throw new Misfit(
      'BAD_NAME',
      `Avro allows only letters, digits and "_" in a name, which "${unfit.name}" does not keep to. Rename it in resultFields.`,
    );
  // A column of nothing but nulls has no type yet, and a reader gives it the default.
  const typed = columns.flatMap(({ name, type }, index) =>
    type.kind === 'null' ? [] : { name, index, ...avroType(type, time) },
  );
  const record = { type: 'record', name: table.replace(/^(?=\d)|\W/g, '_'), namespace: 'wormhole' } as const;
  const fields = typed.map(({ name, type }) => ({ name, type: ['null', type], default: null }));
  const slots = typed.map(({ type }, slot) => ({
    name: `field${slot}`,
    type: ['null', wireType(typeof type === 'string' ? type : type.type)],
  }));
  const writer = avsc.Type.forSchema({ ...record, fields: slots } as avsc.Schema, { wrapUnions: true });
  return {
    schema: JSON.stringify({ ...record, fields }),
    write: ({ values }) =>
      writer.toBuffer(
        Object.fromEntries(
          typed.map(({ index, type, convert }, slot) => {
            const [value, branch] = [values[index] ?? null, typeof type === 'string' ? type : type.type];
            return [`field${slot}`, value === null ? null : { [branch]: convert(value as never) }];
          }),
        ),
      ),
  };
}

function wireType(name: string): avsc.Type | string {
  return name === 'long' ? LONG : name;
}

function avroType(type: DataType, { timeZone }: TimeSettings): AvroType {
  const same = (name: string): AvroType => ({ type: name, convert: (value) => value });
  if (['boolean', 'long', 'float', 'double'].includes(type.kind)) return same(type.kind);
  if (['byte', 'short', 'int'].includes(type.kind)) return same('int');
  if (type.kind === 'binary') return same('bytes');
  if (type.kind === 'date')
    return {
      type: { type: 'int', logicalType: 'date' },
      convert: epochDays,
    };
  if (type.kind === 'datetime')
    return {
      type: { type: 'long', logicalType: 'timestamp-micros' },
      convert: (datetime: string) => timeZone.epochMicros(datetime),
    };
  if (type.kind === 'decimal' && type.bounds) {
    const { precision, scale } = type.bounds;
    return {
      type: { type: 'bytes', logicalType: 'decimal', precision, scale },
      convert: (decimal: Decimal) => twosComplement(decimal.unscaled * 10n ** BigInt(scale - decimal.scale)),
    };
  }
  // That includes a decimal without bounds, since Avro's has one scale for all its values.
  return { type: 'string', convert: (value: Present) => valueText(value, type) };
}

function twosComplement(whole: bigint): Buffer {
  const bytes = Math.floor((whole < 0n ? ~whole : whole).toString(2).length / 8) + 1;
  return Buffer.from(
    BigInt.asUintN(bytes * 8, whole)
      .toString(16)
      .padStart(bytes * 2, '0'),
    'hex',
  );
}
