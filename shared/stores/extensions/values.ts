import { parseDate, parseDatetime, type TimeSettings } from '../../core/values/datetime.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { type DataType, INTEGER_BITS, isInteger, type Value } from '../../core/values/types.ts';

/** A value from an extension, as the engine holds that type. Undefined if it is not of the type. */
export function checkedValue(value: unknown, type: DataType, time: TimeSettings): Value | undefined {
  if (value === null || value === undefined) return null;
  if (isInteger(type)) {
    const whole =
      typeof value === 'bigint' || Number.isSafeInteger(value) ? BigInt(value as number) : undefined;
    if (whole === undefined || BigInt.asIntN(INTEGER_BITS[type.kind], whole) !== whole) return undefined;
    return type.kind === 'long' ? whole : Number(whole);
  }
  switch (type.kind) {
    case 'decimal': {
      if (!(value instanceof Decimal)) return undefined;
      if (!type.bounds) return value;
      const fitted = value.toScale(type.bounds.scale);
      return fitted.compare(value) === 0 && fitted.fitsDigits(type.bounds.precision) ? fitted : undefined;
    }
    case 'float':
    case 'double':
      return typeof value === 'number' ? (type.kind === 'float' ? Math.fround : Number)(value) : undefined;
    case 'binary':
      return Buffer.isBuffer(value) ? value : undefined;
    case 'date':
    case 'datetime':
      try {
        return typeof value === 'string'
          ? (type.kind === 'date' ? parseDate : parseDatetime)(value, time)
          : undefined;
      } catch {
        return undefined;
      }
    default:
      return typeof value === type.kind ? (value as Value) : undefined;
  }
}
