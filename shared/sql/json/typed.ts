import { Decimal } from '../../core/values/decimal.ts';
import type { TimeZone } from '../../core/values/time-zone.ts';
import { type DataType, isInteger, isNested, isText, type Value } from '../../core/values/types.ts';
import { fitInteger } from '../types/cast.ts';
import { fitDecimal } from '../types/decimal-types.ts';
import { readDate, readDatetime } from '../types/from-text.ts';
import { type Json, plainText } from './tree.ts';

/** JSON as a value of a type. Undefined if it does not fit, which makes null of the nearest field around it. */
export function typedValue(json: Json, type: DataType, timeZone: TimeZone): Value | undefined {
  if (json.kind === 'null') return null;
  if (isText(type)) return plainText(json);
  if (!isNested(type)) return 'text' in json ? scalarValue(json, type, timeZone) : undefined;

  const all = (values: (Value | undefined)[]): Value[] | undefined =>
    values.includes(undefined) ? undefined : (values as Value[]);
  if (type.kind === 'array') {
    return json.kind === 'array'
      ? all(json.items.map((item) => typedValue(item, type.element, timeZone)))
      : undefined;
  }
  if (json.kind !== 'object') return undefined;
  if (type.kind === 'map')
    return all(json.entries.map(([key, value]) => all([key, typedValue(value, type.value, timeZone)])));
  return type.fields.map((field) => {
    const values = json.entries
      .filter(([key]) => key === field.name)
      .map(([, value]) => typedValue(value, field.type, timeZone));
    return values.findLast((value) => value !== undefined) ?? null;
  });
}

function scalarValue(
  { kind, text }: Extract<Json, { text: string }>,
  type: DataType,
  timeZone: TimeZone,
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
      return kind === 'string' ? (readDate(text) ?? undefined) : undefined;
    case 'datetime':
      if (whole !== undefined) return timeZone.datetimeAt(Number(whole));
      return kind === 'string' ? (readDatetime(text, timeZone) ?? undefined) : undefined;
    default:
      return kind === 'string' ? Buffer.from(text, 'base64') : undefined;
  }
}
