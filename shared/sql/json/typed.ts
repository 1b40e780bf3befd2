import { Decimal } from '../../core/values/decimal.ts';
import type { TimeZone } from '../../core/values/time-zone.ts';
import { type DataType, isInteger, isNested, isText, type Value } from '../../core/values/types.ts';
import type { TimeReader } from '../patterns/time-formats.ts';
import { fitInteger } from '../types/cast.ts';
import { fitDecimal } from '../types/decimal-types.ts';
import { type Json, plainText } from './tree.ts';

export interface JsonReading {
  readonly timeZone: TimeZone;
  readonly readTime: TimeReader;
  /** Gives the value of a field that does not fit its type. */
  readonly onMismatch: () => null;
}

/** JSON as a value of a type. Undefined if it does not fit, which makes null of the nearest field around it. */
export function typedValue(json: Json, type: DataType, reading: JsonReading): Value | undefined {
  if (json.kind === 'null') return null;
  if (isText(type)) return plainText(json);
  if (!isNested(type)) return 'text' in json ? scalarValue(json, type, reading) : undefined;

  const all = (values: (Value | undefined)[]): Value[] | undefined =>
    values.includes(undefined) ? undefined : (values as Value[]);
  if (type.kind === 'array') {
    return json.kind === 'array'
      ? all(json.items.map((item) => typedValue(item, type.element, reading)))
      : undefined;
  }
  if (json.kind !== 'object') return undefined;
  if (type.kind === 'map')
    return all(json.entries.map(([key, value]) => all([key, typedValue(value, type.value, reading)])));
  return type.fields.map((field) => {
    const values = json.entries
      .filter(([key]) => key === field.name)
      .map(([, value]) => typedValue(value, field.type, reading));
    if (values.includes(undefined)) reading.onMismatch();
    return values.findLast((value) => value !== undefined) ?? null;
  });
}

function scalarValue(
  { kind, text }: Extract<Json, { text: string }>,
  type: DataType,
  { timeZone, readTime }: JsonReading,
): Value | undefined {
  const whole = kind === 'number' && /^-?\d+$/.test(text) ? BigInt(text) : undefined;
  if (isInteger(type)) return whole === undefined ? undefined : (fitInteger(whole, type.kind) ?? undefined);
  switch (type.kind) {
    case 'boolean':
      return kind === 'boolean' ? text === 'true' : undefined;
    case 'float':
    case 'double': {
      const isNumber = kind === 'number' || /^(NaN|[+-]?Infinity)$/.test(text);
      return isNumber ? (type.kind === 'float' ? Math.fround : Number)(Number(text)) : undefined;
    }
    case 'decimal': {
      const decimal = Decimal.parse(text.replaceAll(',', ''));
      return (decimal && fitDecimal(decimal, type)) ?? undefined;
    }
    case 'date':
      return kind === 'string' ? (readTime(text, type) ?? undefined) : undefined;
    case 'datetime':
      if (whole !== undefined && !type.isZoneless) return timeZone.datetimeAt(Number(whole));
      return kind === 'string' ? (readTime(text, type) ?? undefined) : undefined;
    default:
      return kind === 'string' ? Buffer.from(text, 'base64') : undefined;
  }
}
