import { isUtf8 } from 'node:buffer';
import { RowError } from '../../core/errors.ts';
import type { Decimal } from '../../core/values/decimal.ts';
import { shortestFloat } from '../../core/values/text.ts';
import type { DataType, NestedType, Present, Value } from '../../core/values/types.ts';
import { intervalText } from './intervals.ts';

/** A value as Spark's `cast(x as string)` spells it. */
export function sparkText(value: Present, type: DataType): string {
  switch (type.kind) {
    case 'double':
      return javaNumberText(value as number);
    case 'float':
      return javaNumberText(shortestFloat(value as number));
    case 'decimal':
      return javaDecimalText(value as Decimal);
    case 'datetime':
      return (value as string).replace(/\.?0{0,6}$/, '');
    case 'binary':
      return utf8Text(value as Buffer);
    case 'interval':
      return intervalText(value, type);
    case 'array':
    case 'map':
    case 'struct':
      return nestedText(value as readonly Value[], type);
    default:
      return String(value);
  }
}

export function utf8Text(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  throw new RowError(
    'NOT_UTF8',
    'Binary data that is not UTF-8 cannot become a string. Use base64() or hex().',
  );
}

/** `1.0`, `0.001`, `1.0E7`. */
function javaNumberText(value: number): string {
  if (!Number.isFinite(value)) return String(value);
  if (value === 0) return Object.is(value, -0) ? '-0.0' : '0.0';
  const withPoint = (digits: string): string => (digits.includes('.') ? digits : `${digits}.0`);
  if (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e7) return withPoint(String(value));
  const [mantissa = '', exponent] = value.toExponential().split('e');
  return `${withPoint(mantissa)}E${Number(exponent)}`;
}

/** Java writes very small decimals with an exponent. */
function javaDecimalText(value: Decimal): string {
  const digits = String(value.unscaled).replace('-', '');
  const exponent = digits.length - 1 - value.scale;
  if (exponent >= -6) return value.toString();
  return `${value.sign < 0 ? '-' : ''}${digits[0]}${digits.length > 1 ? '.' : ''}${digits.slice(1)}E${exponent}`;
}

function nestedText(items: readonly Value[], type: NestedType): string {
  const text = (item: Value | undefined, itemType: DataType): string =>
    item === null || item === undefined ? 'null' : sparkText(item, itemType);
  if (type.kind === 'array') return `[${items.map((item) => text(item, type.element)).join(', ')}]`;
  const members =
    type.kind === 'struct'
      ? type.fields.map((field, index) => text(items[index], field.type))
      : (items as readonly Value[][]).map(
          ([key, item]) => `${text(key, type.key)} -> ${text(item, type.value)}`,
        );
  return `{${members.join(', ')}}`;
}
